"""`ancestors`: the cognate classes and states of a common ancestor."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array

from ppl_lang.data import InputError, Traits
from ppl_lang.data.ancestors import group_named
from ppl_lang.inference import Point
from ppl_lang.inference.target import OUTCOMES
from ppl_lang.studies.reopen import OwnModel, reopen
from ppl_lang.trees.stacks import evenly_spaced

_MOST_DRAWS = 400


def ancestors(
    run: str | Path, clade: str | Sequence[str] = (), model: OwnModel = None
) -> dict[str, Any]:
    """The chance that the common ancestor of `clade` had each trait or state, over a run's draws.

    `clade` names languages or calibrations, and is by default the whole family. In a tree where
    they are not a clade, their ancestor has other descendants too.
    """
    study, points = reopen(run, model)
    target, dataset = study.target, study.dataset
    names = [clade] if isinstance(clade, str) else clade
    taxa = group_named(names, dataset.languages, dataset.calibrations) or dataset.languages
    if len(taxa) < 2:
        raise InputError("A common ancestor needs two languages or more.")
    members = np.isin(dataset.languages, taxa)

    @jax.jit
    def answers(point: Point) -> tuple[Array, dict[str, Array]]:
        topology, sites = point.tree.topology, target.sites_at(point)
        node = topology.common_ancestor(members)
        given = {target.mixture: [point.values.get(OUTCOMES)]}
        return topology.clade_sizes()[node] == len(taxa), {
            name: sites[name]["fn"].ancestral(data, node, *given.get(name, []))
            for name, data in target.observed.items()
        }

    total = len(points.tree.ages)
    chosen = evenly_spaced(total, min(total, _MOST_DRAWS))
    each = [answers(points.draw(draw)) for draw in chosen]
    is_clade, chances = jax.tree.map(lambda *x: np.mean(x, axis=0), *each)
    warnings = ["The run has no clock, so its root and this ancestor's place are loose."]
    return {
        "taxa": list(taxa),
        "clade_probability": float(is_clade),
        "draws": len(chosen),
        "states": [
            row for name, data in target.observed.items() for row in _rows(data, chances[name])
        ],
        "warnings": warnings * study.undated,
    }


def _rows(data: Any, chances: np.ndarray) -> Iterator[dict[str, Any]]:
    """A binary trait is a state of its meaning."""
    if isinstance(data, Traits):
        rows = zip(data.meanings or data.labels, data.labels, chances.tolist(), strict=True)
    else:
        rows = (  # type: ignore[assignment]
            (label, state, float(chances[rank, index]))
            for index, label in enumerate(data.labels)
            for rank, state in enumerate(data.states[index])
        )
    return ({"character": c, "state": s, "probability": p} for c, s, p in rows)
