"""Each calibration as stated, beside what the joint prior implies for its node."""

from math import inf
from typing import Any

import numpy as np

from ppl_lang.data.calibrations import Calibration, Dating
from ppl_lang.data.names import listed
from ppl_lang.inference.prior_sampler import prior_ages
from ppl_lang.studies.study import Study
from ppl_lang.trees.age_densities import quantiles

_CHANCES = np.array([0.025, 0.5, 0.975])
# A median that moves by this share of the stated interval's width is worth a warning.
_NOTABLE_SHIFT = 0.25


def implied_ages(study: Study, draws: int) -> tuple[list[dict[str, Any]], list[str]]:
    """A row for each dated node and for the root, and a warning where the two disagree.

    `stated` and `implied` hold the 2.5%, 50% and 97.5% points, and `error` is the Monte Carlo
    standard error of the implied median. With no `draws`, nothing is implied.
    """
    table = study.target.tree_space.calibrations
    dated = [(each, dating) for each in study.dataset.calibrations for dating in each.datings]
    if not dated:
        return [], []
    if not any(len(each.taxa) == len(table.languages) for each, _ in dated):
        dated.append((Calibration("root", table.languages), Dating(False, 0, inf, "")))
    rows: list[dict[str, Any]] = [
        {
            "name": each.name,
            "node": "parent" if dating.on_parent else "language" if not each.taxa[1:] else "clade",
            "prior": str(dating),
            "stated": _stated(dating),
            "implied": None,
            "error": None,
        }
        for each, dating in dated
    ]
    if not draws:
        return rows, []
    groups = np.array([table.group_of(each.taxa) for each, _ in dated])
    ages = prior_ages(study.target, groups, np.array([x.on_parent for _, x in dated]), draws)
    points = np.quantile(ages, _CHANCES, axis=(0, 1)).T.round(1)
    halves = np.concatenate([np.median(half, axis=1) for half in np.array_split(ages, 2, axis=1)])
    errors = halves.std(axis=0, ddof=1) / np.sqrt(len(halves))
    shifted = []
    for row, implied, error in zip(rows, points.tolist(), errors.tolist(), strict=True):
        row |= {"implied": implied, "error": round(error, 1)}
        if row["stated"]:
            low, middle, high = row["stated"]
            if abs(implied[1] - middle) > _NOTABLE_SHIFT * (high - low) + 2 * error:
                node = f"{row['name']}'s parent" if row["node"] == "parent" else row["name"]
                shifted.append(f"{node} (median {implied[1]:.0f}, not {middle:.0f})")
    warning = (
        f"The joint prior moves these calibrations from what they state: {listed(shifted, 8)}."
    )
    return rows, [warning] if shifted else []


def _stated(dating: Dating) -> list[float] | None:
    """Bounds stand for a uniform density, and an open range or a bounded density for none."""
    if not dating.density:
        points = dating.min + _CHANCES * (dating.max - dating.min)
        return points.round(1).tolist() if dating.max < inf else None
    if dating.min > 0 or dating.max < inf:
        return None
    return quantiles(dating.density, _CHANCES).round(1).tolist()
