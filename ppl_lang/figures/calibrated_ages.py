"""Prior against posterior, for the calibrated nodes."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ppl_lang.analysis.summaries import hpd95
from ppl_lang.figures.results import NoFigure, Results
from ppl_lang.figures.rows import AgeRow, Range, age_rows, some
from ppl_lang.figures.sheet import BLUE, GREY, INK, PALE_ORANGE, figure, number, sample, span


@figure
def calibrations(run: Results, rows: range | None = None) -> Figure:
    """Each dated node as stated, under the joint prior, and in the posterior.

    Each has its own scale, and fixed ages are left out.
    `rows` draws only those, from 0 at the top, for one page.
    """
    places = some(uncertain_nodes(run), rows)
    if not places:
        raise NoFigure("No calibration of this run gives a range of years.")
    has_prior, lines = "dated_age" in run.prior, []
    for place in places:
        node = run.dated_nodes[place]
        ranges = [_range(run.prior["dated_age"].values[..., place], GREY)] if has_prior else []
        ranges.append(found := _range(run.ages(node), BLUE))
        note = f"{number(found.middle)} ({span(found.low, found.high)})"
        lines.append(AgeRow(node.name, node.stated, ranges, note, INK))
    kind = "prior" if run.options["prior_only"] else "posterior"
    key = [
        (Patch(color=PALE_ORANGE), "as stated"),
        *[(sample(GREY), "joint prior: mean and 95% HPD")] * has_prior,
        (sample(BLUE), f"{kind}: mean and 95% HPD"),
    ]
    return age_rows(lines, key, f"{kind}, in years")


def uncertain_nodes(run: Results) -> list[int]:
    return [k for k, node in enumerate(run.dated_nodes) if node.dating.min < node.dating.max]


def _range(draws: np.ndarray, colour: str) -> Range:
    low, high = hpd95(draws)
    return Range(low, float(draws.mean()), high, colour)
