"""Tables of characters, languages and parameters."""

from dataclasses import replace
from typing import Any

import numpy as np

from ppl_lang.analysis.convergence import MAX_R_HAT, MIN_ESS
from ppl_lang.analysis.losses import fewest_losses
from ppl_lang.data import MISSING, Traits
from ppl_lang.data.audit import coverage
from ppl_lang.figures.results import Results
from ppl_lang.figures.sheet import number, span
from ppl_lang.page.table import Table, estimate, marked, percent


def characters(run: Results, effects: dict[str, str]) -> Table:
    """Multistate characters, with those first that are likeliest not to follow the tree."""

    def chance(value: float) -> str:
        return marked(percent(value), value > 0.5)

    def row(each: dict[str, Any]) -> dict[str, str]:
        states = (f"{x} ({percent(p)})" for x, p in each["homoplastic_states"].items() if p > 0.1)
        over = (x["contact"] for x in each["borrowed_over"] if x["probability"] > 0.1)
        return {
            "character": each["name"],
            "type": each["type"],
            "#homoplastic": chance(each["homoplastic"]),
            "which state": ", ".join(states),
            "#borrowed": chance(each["borrowed"]) if "contact_count" in run.posterior else "",
            "over": ", ".join(f"C{k + 1}" for k in over if k < len(run.contacts)),
            "#outlier": chance(each["outlier"]),
            "#effect of dropping it": effects.get(f"character[{each['name']}]", ""),
        }

    def oddness(each: dict[str, Any]) -> tuple[float, float]:
        return round(max(each["borrowed"], each["outlier"]), 1), each["homoplastic"]

    return Table.of(map(row, sorted(run.summary.get("characters", []), key=oddness, reverse=True)))


def traits(run: Results, effects: dict[str, str]) -> Table:
    """Binary traits, with those first that fit the summary tree worst."""
    if (data := _traits(run)) is None:
        return Table([], [])
    losses = fewest_losses(run.tree, data)
    present, unknown = ((data.cells == value).sum(axis=0) for value in (1, MISSING))
    return Table.of(
        {
            "trait": data.labels[k],
            "meaning": data.meanings[k] if data.meanings else "",
            "#languages with it": str(present[k]),
            "#unknown": str(unknown[k]),
            "#fewest losses": str(losses[k]),
            "#effect of dropping it": effects.get(f"character[{data.labels[k]}]", ""),
        }
        for k in np.argsort(-losses, kind="stable")
    )


def _traits(run: Results) -> Traits | None:
    """The traits that the model saw, if it saw any."""
    multistate = len(run.summary.get("characters", []))
    if not (count := run.summary["traits"] - multistate):
        return None
    dataset, *structure = run.run.tables
    if multistate and not structure:
        both = dataset.characters()
        dataset = replace(dataset, coded=both.columns(kind == "lexical" for kind in both.types))
    data = dataset.traits().registered(run.options["min_present"])
    data = data.missing_as_absent() if run.options["missing"] == "absent" else data
    return data if data.shape[1] == count else None


def languages(run: Results) -> Table:
    drawn, known = run.tree, coverage(run.run.tables[0])
    intervals = drawn.intervals() if run.dated else np.zeros((drawn.root, 2))
    return Table.of(
        {
            "language": name,
            "#coverage": percent(known[name]),
            "#age (95% HPD)": estimate(drawn.x[leaf], *intervals[leaf]) * bool(intervals[leaf, 1]),
        }
        for name, leaf in zip(drawn.languages, drawn.leaves, strict=True)
    )


def parameters(run: Results) -> Table:
    """In the order of the summary, which has those for each language last."""

    def row(name: str, each: dict[str, Any]) -> dict[str, str]:
        ess, r_hat = (None, None) if run.laplace else (each["ess"], each["r_hat"])
        varies = each["hpd95"][0] < each["hpd95"][1]
        is_constant = name not in run.traces and run.summary["draws"] > 1
        return {
            "quantity": name,
            "#mean": number(each["mean"]),
            "#s.d.": number(each["sd"], 2) if varies else "constant" * is_constant,
            "#95% HPD": span(*each["hpd95"]) * varies,
            "#ESS": "" if ess is None else marked(f"{ess:,.0f}", ess < MIN_ESS),
            "#R-hat": "" if r_hat is None else marked(f"{r_hat:.3f}", r_hat > MAX_R_HAT),
        }

    return Table.of(row(*each) for each in run.summary["parameters"].items())
