"""From draws to results. That needs a few facts of the model, but not its code."""

from typing import Any, NamedTuple, Self

import xarray as xr

from ppl_lang.analysis.borrowing import character_answers
from ppl_lang.analysis.clades import Clades
from ppl_lang.analysis.posterior import RELATIVE, UNDATED, YEARS, to_datatree
from ppl_lang.analysis.summaries import leaning_root, replaced_clock, summarise
from ppl_lang.analysis.summary_tree import summary_newick
from ppl_lang.data import Characters
from ppl_lang.runs.progress import Draws
from ppl_lang.studies.study import Study
from ppl_lang.trees.constraints import FIXED_WIDTH


class Outline(NamedTuple):
    """Every field is plain enough for JSON."""

    axes: dict[str, dict[str, int]]
    labels: dict[str, Any]
    fixed: list[str]
    age_unit: str
    root_range: list[float] | None  # if the root could lean on its top
    prior_only: bool
    characters: dict[str, Any] | None  # the multistate data, without cells
    traits: int
    warnings: list[str]

    @classmethod
    def of(cls, study: Study, prior_only: bool) -> Self:
        target, table = study.target, study.target.tree_space.calibrations
        low = float(table.min[table.family])
        high = float(min(table.max[table.family], target.tree_space.max_root_age))
        characters = target.observed.get(target.mixture)
        return cls(
            target.axes,
            target.labels,
            [*target.fixed, *["log_likelihood"] * prior_only],
            UNDATED if study.undated else RELATIVE if study.relative else YEARS,
            None if prior_only or high - low < 2 * FIXED_WIDTH else [low, high],
            prior_only,
            characters and vars(characters) | {"cells": ()},
            study.data.shape[1],
            study.warnings,
        )

    def labelled(self, draws: Draws) -> xr.DataTree:
        return to_datatree(draws, self.axes, self.labels, self.fixed, self.age_unit)

    def results(
        self, draws: xr.DataTree, ending: list[str], verdict: list[str] | None = None
    ) -> tuple[dict[str, Any], str]:
        """The summary and its tree. `ending` says why a run that has not converged is over.

        With a `verdict`, those are the faults, and the draws are not tested as chains.
        """
        posterior = draws["posterior"].to_dataset()
        clades = Clades(posterior)
        summary = summarise(posterior, clades)
        if verdict is not None:
            summary |= {"converged": not verdict, "problems": verdict}
        if not summary["converged"]:
            summary["problems"] = ending + summary["problems"]
        if self.root_range:
            summary["problems"] += leaning_root(posterior, *self.root_range)
        if not self.prior_only:
            summary["problems"] += replaced_clock(posterior)
        if self.characters:
            summary |= character_answers(posterior, Characters(**self.characters))
        summary |= {
            "method": "mcmc" if verdict is None else "map",
            "warnings": list(self.warnings),
            "age_unit": self.age_unit,
            "taxa": clades.languages,
            "traits": self.traits,
            "chains": clades.chains,
            "draws": clades.draws,
        }
        return summary, summary_newick(posterior, clades, with_support=verdict is None)
