"""Tables of clades, catastrophes, contacts and calibrations."""

import numpy as np

from ppl_lang.figures.results import Results
from ppl_lang.figures.sheet import number
from ppl_lang.figures.tree_marks import LEAST_CATASTROPHE, imposed, splits
from ppl_lang.page.table import Table, estimate, percent

# A clade is in doubt if its probability is at least this far from both 0 and 1.
DOUBT = 0.1
_MOST_DOUBTS = 200


def clades(run: Results) -> Table:
    """Those of the summary tree, from the largest down."""
    drawn, names = run.tree, imposed(run)
    intervals = drawn.intervals() if run.dated else None

    def row(node: int) -> dict[str, str]:
        support = "imposed" if node in names else percent(drawn.support[node])
        return {
            "languages": drawn.describe(drawn.members(node)),
            "calibration": names.get(node, ""),
            "#support": "" if run.laplace else support,
            "#age (95% HPD)": ""
            if intervals is None
            else estimate(drawn.x[node], *intervals[node]),
        }

    return Table.of(
        map(row, sorted(np.flatnonzero(splits(run)).tolist(), key=lambda k: -drawn.sizes[k]))
    )


def doubts(run: Results) -> Table:
    unsure = [each for each in run.summary["clades"] if DOUBT <= each["probability"] <= 1 - DOUBT]
    return Table.of(
        {
            "languages": run.tree.describe(each["taxa"]),
            "#probability": percent(each["probability"]),
            "in the tree above": "no" if run.tree.node_of(each["taxa"]) is None else "yes",
        }
        for each in unsure[:_MOST_DOUBTS]
    )


def catastrophes(run: Results) -> Table:
    chances, means = (run.tree.annotation(f"catastrophe_{x}") for x in ("probability", "mean"))
    return Table.of(
        {
            "on the branch above": run.tree.describe(run.tree.members(node)),
            "#chance of any": percent(chances[node]),
            "#mean number": f"{means[node]:.1f}",
        }
        for node in np.argsort(-chances, kind="stable")
        if chances[node] >= LEAST_CATASTROPHE
    )


def contacts(run: Results) -> Table:
    return Table.of(
        {
            "contact": f"C{place}",
            "lineage a (dark)": run.tree.describe(each["a"]),
            "lineage b (pale)": run.tree.describe(each["b"]),
            "#probability": percent(each["probability"]),
            "#a lends": percent(each["a_to_b"]),
            "#b lends": percent(each["b_to_a"]),
            "#loans": number(each["loans"], 2),
        }
        for place, each in enumerate(run.contacts, 1)
    )


def calibrations(run: Results) -> Table:
    return Table.of(
        {
            "name": each.name,
            "languages": run.tree.describe(each.taxa),
            "age": ", ".join(str(x) for x in each.datings if not x.on_parent),
            "age of its parent": ", ".join(str(x) for x in each.datings if x.on_parent),
            "direct ancestor": each.ancestor,
            "#free languages": str(len(each.free) or ""),
        }
        for each in run.calibrations
    )
