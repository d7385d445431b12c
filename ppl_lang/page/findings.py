"""The sections for what was computed after the fit."""

from collections.abc import Callable
from typing import Any

from ppl_lang import figures
from ppl_lang.data.names import listed
from ppl_lang.figures.checks import predictions
from ppl_lang.figures.effects import effect_of, grouped
from ppl_lang.figures.results import Results
from ppl_lang.figures.rows import ROWS_ON_A_PAGE
from ppl_lang.figures.sheet import number
from ppl_lang.fitting.run import blamed
from ppl_lang.page.svg import in_sheets, inline
from ppl_lang.page.table import Table, estimate, marked

type Section = dict[str, Any]


def findings(run: Results) -> dict[str, Section]:
    """By the name of the file. Each has `alerts`, the sentences that belong beside the verdict."""
    sections = {}
    for name, build in _SECTIONS.items():
        with blamed(f"{name}.json in {run.run.folder}"):
            if (result := run.finding(name)) is not None:
                sections[name] = {"warnings": list(result["warnings"]), "alerts": []}
                sections[name] |= build(run, result)
    return sections


def _sensitivity(run: Results, result: dict[str, Any]) -> Section:
    groups = grouped(result)
    settings = [row for title in ("Calibrations", "Priors") for row in groups.get(title, [])]
    ranked = sorted(result["derivatives"], key=lambda row: -abs(row["effect"]))
    return {
        "target": result["target"],
        "mean": f"{number(result['mean'])} {result['unit']}".strip(),
        "sd": number(result["sd"], 2),
        "sentences": [row["sentence"] for row in ranked[:3]],
        "figure": inline(figures.sensitivity, run),
        "effects": {row["name"]: effect_of(row) for row in groups.get("Characters", [])},
        "table": Table.of(
            {
                "setting": "weight of " * (row["kind"] == "weight") + row["name"],
                "#value": "" if row["value"] is None else number(row["value"]),
                "#changed by": number(row["step"]),
                "#effect": effect_of(row),
            }
            for row in sorted(
                [*settings, *groups.get("Meanings", [])], key=lambda x: -abs(x["effect"])
            )
        ),
        "what_if": Table.of(
            {
                "what if": each["change"],
                "#mean (95% HPD)": estimate(each["mean"], *each["hpd95"])
                if each["trusted"]
                else marked("needs a refit", True),
                "#error of the mean": number(each["error"], 2) if each["trusted"] else "",
                "#Pareto k": "" if each["pareto_k"] is None else f"{each['pareto_k']:.2f}",
            }
            for each in result.get("what_if", [])
        ),
    }


def _cross_validation(run: Results, result: dict[str, Any]) -> Section:
    folds = result["calibrations"]
    flagged = [fold["name"] for fold in folds if fold["flagged"]]
    rows = len(predictions(result))
    return {
        "alerts": [f"The data contradict these calibrations: {listed(flagged)}."] * bool(flagged),
        "sheets": in_sheets(figures.cross_validation, run, rows, ROWS_ON_A_PAGE),
        "table": Table.of(
            {
                "calibration": fold["name"],
                "verdict": marked(fold["verdict"], fold["flagged"]),
                "#Bayes factor": _factor(fold["bayes_factor"]),
                "#root without it": _interval(fold["root_age"]),
                "problems": " ".join((fold["problems"] or [])[:1]),
            }
            for fold in folds
        ),
    }


def _root_ranges(run: Results, result: dict[str, Any]) -> Section:
    return {
        "table": Table.of(
            {
                "range of the root": each["name"],
                "#posterior": number(each["posterior"]["probability"], 2),
                "#prior": number(each["prior"]["probability"], 2),
                "#Bayes factor": _factor(each["bayes_factor"]) or "unknown",
            }
            for each in result["ranges"]
        ),
        "comparisons": Table.of(
            {
                "for": each["first"],
                "against": each["second"],
                "#Bayes factor": _factor(each["bayes_factor"]) or "unknown",
            }
            for each in result["comparisons"]
        ),
    }


def _predictive(run: Results, result: dict[str, Any]) -> Section:
    failed = [check["title"] for check in result["checks"] if check["flagged"]]
    by_language = [check for check in result["checks"] if check["name"] == "per_language"]
    columns = "x", "observed", "median", "low", "high"
    return {
        "alerts": [f"The model fails these predictive checks: {'; '.join(failed)}."] * bool(failed),
        "draws": result["draws"],
        "sheets": in_sheets(figures.predictive, run, len(result["checks"]), 3),
        "table": Table.of(
            {
                "language outside the band": name,
                "of": check["data"],
                "#observed": number(observed),
                "#simulated (central 95%)": estimate(median, low, high),
            }
            for check in by_language
            for name, observed, median, low, high in zip(*map(check.get, columns), strict=True)
            if not low <= observed <= high
        ),
    }


def _factor(factor: dict[str, Any] | None) -> str:
    if factor is None:
        return ""
    return {None: "", "upper": "under ", "lower": "over "}[factor["bound"]] + number(
        factor["value"], 2
    )


def _interval(points: list[float] | None) -> str:
    return estimate(points[1], points[0], points[2]) if points else ""


_SECTIONS: dict[str, Callable[[Results, dict[str, Any]], Section]] = {
    "sensitivity": _sensitivity,
    "cross_validation": _cross_validation,
    "root_ranges": _root_ranges,
    "predictive": _predictive,
}
