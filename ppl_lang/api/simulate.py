"""`simulate`: a tree and data from a model, with the truth."""

import secrets
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ppl_lang.inference.workers import workers_for
from ppl_lang.options.commands import SimulateOptions
from ppl_lang.runs.simulated import check_unused, write_simulation
from ppl_lang.simulation.family import Simulation, drawn_family


def simulate(out: str | Path | None = None, **options: Any) -> Any:
    """Draw a family, and write it into the new folder `out`, if given.

    Parameters are realistic ones, or those in `set`. With `from_prior` the rest come from the
    prior, and with `run` they, the tree and the data's size come from one draw of a posterior.
    Gives a `Simulation`, or with `replicates` a list of them, each with a seed of its own.
    """
    asked = SimulateOptions.resolve(**options)
    seed = secrets.randbits(32) if asked.seed is None else asked.seed
    if out is not None:
        check_unused(Path(out))
    if asked.replicates is None:
        return _stored(drawn_family(asked, seed), out)
    seeds = np.random.default_rng(seed).integers(1 << 63, size=asked.replicates).tolist()
    with workers_for(asked.replicates, asked.workers, asked.scheduler) as workers:
        drawn = enumerate(workers.map(partial(drawn_family, asked), seeds), 1)
        return [_stored(each, out and Path(out, f"replicate-{number}")) for number, each in drawn]


def _stored(simulation: Simulation, out: str | Path | None) -> Simulation:
    if out is not None:
        write_simulation(Path(out), simulation.data, simulation.structure, simulation.truth)
    return simulation
