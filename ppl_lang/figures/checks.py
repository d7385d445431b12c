"""Cross-validation of the calibrations, and posterior predictive checks."""

from math import inf
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ppl_lang.figures import sheet as look
from ppl_lang.figures.results import NoFigure, Results
from ppl_lang.figures.rows import AgeRow, Range, age_rows, some
from ppl_lang.figures.sheet import BLUE, INK, PALE_BLUE, RED, SMALL, WIDTH, Sheet, figure, sample

_PANEL = 138.0
_VERDICTS = {"contradicted": RED, "doubtful": look.ORANGE, "unconverged": look.GREY}


@figure
def cross_validation(run: Results, rows: range | None = None) -> Figure:
    """Each calibration as stated, and the age that is predicted without it.

    Each has its own scale. `rows` draws only those, from 0 at the top, for one page.
    """
    if not (lines := some(predictions(run.needed("cross_validation")), rows)):
        raise NoFigure("No calibration of this run could be tested.")
    key = [
        (Patch(color=look.PALE_ORANGE), "as stated"),
        (sample(BLUE), "predicted without it: median and central 95%"),
    ]
    return age_rows(lines, key, "verdict")


def predictions(result: dict[str, Any]) -> list[AgeRow]:
    return [
        AgeRow(
            "parent of " * (age["node"] == "parent") + fold["name"],
            (age["stated"][0], inf if age["stated"][1] is None else age["stated"][1]),
            [Range(*age["predicted"][:3], BLUE)],  # type: ignore[call-arg]
            fold["verdict"],
            _VERDICTS.get(fold["verdict"], INK),
        )
        for fold in result["calibrations"]
        for age in fold["ages"]
        if age.get("predicted")
    ]


@figure
def predictive(run: Results, rows: range | None = None) -> Figure:
    """The data, against data that the posterior simulates. `rows` draws only those checks."""
    checks = some(run.needed("predictive")["checks"], rows)
    sheet = Sheet(16 + _PANEL * len(checks))
    sheet.key([
        (Patch(color=PALE_BLUE), "simulated: central 95%"),
        (sample(BLUE, linewidth=0.8), "simulated: median"),
        (sample(INK, marker="o", markersize=2.5), "observed"),
        (sample(RED, marker="o", markersize=2.5), "observed, and outside"),
    ])  # fmt: skip
    for place, check in enumerate(checks):
        top = 16 + _PANEL * place
        sheet.text(2, top + 8, look.fitted(check["title"], WIDTH - 150), weight="bold")
        note = f"p = {look.number(check['p_value'], 2)}" + ": not reproduced" * check["flagged"]
        sheet.text(WIDTH - 8, top + 8, note, ha="right", color=RED if check["flagged"] else INK)
        _curve(sheet.axes(46, top + 18, WIDTH - 58, _PANEL - 48, y=True), check)
    return sheet.figure


def _curve(axes: Axes, check: dict[str, Any]) -> None:
    observed, median, low, high = (
        np.array(check[key], float) for key in ("observed", "median", "low", "high")
    )
    x, label = np.array(check["x"]), check["x_label"]
    if x.dtype.kind == "U":
        # Hundreds of names would not fit, and the page's table has those that stand out.
        x, label = (
            np.argsort(np.argsort(median, kind="stable")) + 1,
            f"{label}, by simulated median",
        )
    axes.locator_params(axis="x", integer=bool(np.all(x == x.round())))
    order = np.argsort(x)
    axes.fill_between(x[order], low[order], high[order], color=PALE_BLUE, linewidth=0.8)
    axes.plot(x[order], median[order], color=BLUE, linewidth=0.8)
    outside = (observed < low) | (observed > high)
    for chosen, colour in (~outside, INK), (outside, RED):
        axes.plot(x[chosen], observed[chosen], "o", color=colour, markersize=2.5, markeredgewidth=0)
    axes.set_xlabel(label, color=INK, labelpad=3, size=SMALL)
    axes.set_ylabel(look.fitted(check["y_label"], _PANEL - 20, SMALL), color=INK, size=SMALL)
