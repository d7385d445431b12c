"""What the figures and tables of one run share, each computed once."""

import json
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ppl_lang.analysis.borrowing import ContactDraws
from ppl_lang.analysis.clades import Clades
from ppl_lang.analysis.drawn_tree import DrawnTree
from ppl_lang.analysis.posterior import UNDATED, YEARS, scalar_traces
from ppl_lang.data import Calibration, InputError
from ppl_lang.data.calibrations import Dating
from ppl_lang.fitting.run import Run, stored_run
from ppl_lang.runs.stored_data import stored_calibrations
from ppl_lang.trees.age_densities import quantiles
from ppl_lang.trees.stacks import common_ancestors

# Contacts that are less likely than this are not shown, nor are more than so many.
_LEAST_CONTACT, _MOST_CONTACTS = 0.1, 8


class NoFigure(InputError):
    """The run has nothing for this figure to show."""


class DatedNode(NamedTuple):
    calibration: Calibration
    dating: Dating

    @property
    def name(self) -> str:
        return "parent of " * self.dating.on_parent + self.calibration.name

    @property
    def stated(self) -> tuple[float, float]:
        """The bounds, within the central 95% of any density."""
        _, low, high, density = self.dating
        least, most = quantiles(density, [0.025, 0.975]) if density else (0, inf)
        return (max(low, least), min(high, most)) if least < high and low < most else (low, high)


class Results:
    def __init__(self, run: str | Path | Run) -> None:
        self.run = run if isinstance(run, Run) else stored_run(Path(run))
        self.summary, self.options = self.run.summary, self.run.record["options"]
        self.posterior = self.run.draws["posterior"].to_dataset()
        self.laplace = self.summary.get("method") == "map"
        self.dated = self.summary["age_unit"] != UNDATED
        self.in_years = self.summary["age_unit"] == YEARS
        self.contacts = [
            each
            for each in self.summary.get("contacts", [])[:_MOST_CONTACTS]
            if each["probability"] > _LEAST_CONTACT
        ]

    @cached_property
    def tree(self) -> DrawnTree:
        return DrawnTree(self.run.newick)

    @cached_property
    def clades(self) -> Clades:
        return Clades(self.posterior)

    @cached_property
    def contact_draws(self) -> ContactDraws:
        return ContactDraws(self.posterior)

    @cached_property
    def prior(self) -> xr.Dataset:
        return self.run.prior()

    @cached_property
    def traces(self) -> dict[str, xr.DataArray]:
        """The scalars that vary."""
        traces = scalar_traces(self.posterior).items()
        return {n: x for n, x in traces if np.ptp(x.values) > 1e-9 * np.abs(x.values).max()}

    @cached_property
    def calibrations(self) -> list[Calibration]:
        return list(stored_calibrations(self.run.record))

    @cached_property
    def dated_nodes(self) -> list[DatedNode]:
        """In the order of the prior's `dating`."""
        used = self.calibrations if self.in_years else []
        return [DatedNode(each, dating) for each in used for dating in each.datings]

    def ages(self, node: DatedNode) -> np.ndarray:
        """One for each draw. Every tree has the clade, so the first tree tells which it is."""
        clades, taxa = self.clades, node.calibration.taxa
        (first,) = common_ancestors(clades.parents[:1], np.isin(clades.languages, taxa))
        trees, nodes = clades.places(clades.of[0, first])
        nodes = clades.parents[trees, nodes] if node.dating.on_parent else nodes
        return clades.ages[trees, nodes]

    def finding(self, name: str) -> dict[str, Any] | None:
        """What a later command has stored as `name.json`, if it has."""
        if self.run.folder is None or not (path := self.run.folder / f"{name}.json").exists():
            return None
        return json.loads(path.read_text(encoding="utf-8"))

    def needed(self, name: str) -> dict[str, Any]:
        if (result := self.finding(name)) is None:
            raise NoFigure(f"The run has no {name}.json: compute that first.")
        return result

    def require_chains(self) -> None:
        if self.laplace:
            raise NoFigure("The run is a Laplace approximation on one tree, and has no chains.")
        if self.summary["draws"] < 2:
            raise NoFigure("The run has only one draw in each chain.")
