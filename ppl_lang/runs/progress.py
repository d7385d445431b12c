"""How far a run has come: all that it needs to go on, and nothing of its model."""

from dataclasses import dataclass

import numpy as np

type Draws = dict[str, np.ndarray]  # each with the axes chain, draw, …

# The field of a record that numbers it within its chain.
ITERATION = "_iteration"


@dataclass
class Progress:
    states: list[dict[str, np.ndarray]]
    records: list[np.ndarray]  # for each chain, a structured array with a row for each kept draw
    goal: int = 0  # the number of draws at which the judge is next asked
    thinning: int = 1
    sampling_cpu_seconds: float = 0.0  # after warm-up, and without the judge's
    cpu_seconds: float = 0.0
    wall_seconds: float = 0.0

    @property
    def count(self) -> int:
        return min(map(len, self.records))

    @property
    def iterations(self) -> int:
        return min(int(state["iterations"]) for state in self.states)

    def figures(self) -> dict[str, float]:
        names = "thinning", "sampling_cpu_seconds", "cpu_seconds", "wall_seconds"
        return {name: getattr(self, name) for name in names}

    def draws(self) -> Draws:
        count, names = self.count, self.records[0].dtype.names or ()
        return {
            name: np.array([each[name][:count] for each in self.records])
            for name in names
            if name != ITERATION
        }
