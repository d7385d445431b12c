"""The experiments of Ryder and Nicholls's supplement: default fits to data that break the model."""

from pathlib import Path
from typing import Any, NamedTuple

import ppl_lang
from ppl_lang.data import InputError, nearest_name
from ppl_lang.data.newick import names_below, parse_newick

TRAITS = 600
RATES = {"death_rate": 2.23e-4, "catastrophe_strength": 0.2, "catastrophe_rate": 2e-4}
# The family that is drawn where no tree is given.
LANGUAGES, CLADES, ROOT_AGE = 20, 8, 7600.0
CONTROL = "within the model"
EXPERIMENTS: dict[str, dict[str, Any]] = {
    CONTROL: {},
    "global, b = 0.1": {"borrowing": 0.1},
    "local, b = 0.1": {"borrowing": 0.1, "borrowing_depth": 1000},
    "global, b = 0.5": {"borrowing": 0.5},
    "local, b = 0.5": {"borrowing": 0.5, "borrowing_depth": 1000},
    "ν = 2κλ/μ": {"catastrophe_births": 2},
    "ν = κλ/2μ": {"catastrophe_births": 0.5},
}


class Outcome(NamedTuple):
    name: str
    run: "ppl_lang.Run"
    truth: dict[str, float]  # the root's age and the rates
    true_clades: set[frozenset[str]]

    @property
    def found_clades(self) -> set[frozenset[str]]:
        clades = self.run.summary["clades"]
        return {frozenset(each["taxa"]) for each in clades if each["probability"] > 0.5}

    def __str__(self) -> str:
        found, true = self.found_clades, self.true_clades
        estimate = "  {}: {mean:.4g} ({hpd95[0]:.4g}–{hpd95[1]:.4g}), truly {:.4g}".format
        figures = self.run.summary["parameters"]
        return "\n".join([
            f"{self.name}: {'converged' if self.run.converged else 'NOT CONVERGED'}",
            f"  {len(found & true)} of {len(true)} clades found, and {len(found - true)} false",
            *(estimate(name, value, **figures[name]) for name, value in self.truth.items()),
        ])  # fmt: skip


def experiment(name: str, tree: str | Path | None = None, seed: int = 1, **options: Any) -> Outcome:
    """Draw traits as one of `EXPERIMENTS` says, calibrate some clades, and fit with `options`.

    `tree` is a file with lengths in years. Without one, the seed decides a tree of 20 languages.
    The calibrated clades are chosen afresh in each experiment.
    """
    if name not in EXPERIMENTS:
        nearest = nearest_name(name, EXPERIMENTS)
        raise InputError(f"There is no experiment {name!r}; did you mean {nearest!r}?")
    drawn = {"languages": LANGUAGES, "clades": CLADES, "set": {"root_age": ROOT_AGE} | RATES}
    setting: dict[str, Any] = drawn if tree is None else {"tree": tree, "set": RATES}
    family = ppl_lang.simulate(characters=TRAITS, seed=seed, **(setting | EXPERIMENTS[name]))
    true_tree = parse_newick(family.truth["newick"])
    below = names_below(true_tree.parents[:-1], true_tree.labels)
    return Outcome(
        name,
        ppl_lang.fit(family.data, seed=seed, **options),
        {"root_age": family.truth["parameters"]["root_age"]} | RATES,
        {frozenset(clade) for clade in below[:-1] if len(clade) > 1},
    )
