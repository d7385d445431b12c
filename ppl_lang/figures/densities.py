"""Prior against posterior, for the root's age and the parameters."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ppl_lang.analysis.posterior import YEARS
from ppl_lang.figures.results import NoFigure, Results
from ppl_lang.figures.sheet import BLUE, GREY, INK, PALE_BLUE, WIDTH, Sheet, figure, fitted, sample
from ppl_lang.figures.summary_tree import SCALES

_COLUMNS, _PANEL = 3, 74.0
_MOST_PANELS = 24
# The scale ends at this multiple of the oldest root in the posterior, if the prior goes further.
_REACH = 3.0
# A histogram leaves out the farthest draws, which would squeeze the rest.
_SHOWN = 0.002, 0.998


@figure
def root_age(run: Results) -> Figure:
    """The root's posterior with its 95% HPD interval, and its prior under all the calibrations."""
    if not run.in_years or "root_age" not in run.traces:
        raise NoFigure("The root has no age in years that varies in this run.")
    draws, summary = run.traces["root_age"].values.ravel(), run.summary["parameters"]["root_age"]
    sheet = Sheet(140)
    axes = sheet.axes(20, 18, WIDTH - 40, 96)
    top = _histogram(axes, draws, summary["hpd95"])
    axes.plot([summary["mean"]] * 2, [0, 1.04 * top], color=BLUE, linewidth=1)
    name = "prior" if run.options["prior_only"] else "posterior"
    key = [(Patch(color=PALE_BLUE), f"{name}, 95% HPD"), (sample(BLUE, linewidth=1), "mean")]
    low, high = np.quantile(draws, _SHOWN)
    if "root_age" in run.prior:
        prior = run.prior["root_age"].values.ravel()
        least, most = np.quantile(prior, _SHOWN)
        low, high = min(low, least), max(high, min(most, _REACH * high))
        counts, edges = np.histogram(prior, 14, (min(least, high), min(most, high)))
        density = counts / len(prior) / np.diff(edges)
        axes.stairs(density, edges, color=GREY, linewidth=1, zorder=3)
        top, beyond = max(top, density.max()), np.mean(prior > high)
        label = "prior" + f", of which {beyond:.0%} is older than the scale" * int(beyond >= 0.01)
        key.append((sample(GREY, linewidth=1), label))
    margin = 0.02 * (high - low)
    axes.set(xlim=(high + margin, max(low - margin, 0)), ylim=(0, 1.06 * top))
    axes.set_xlabel(f"age of the root, in {SCALES[YEARS]}", color=INK, labelpad=3)
    sheet.key(key)
    return sheet.figure


@figure
def parameters(run: Results) -> Figure:
    """Each parameter's posterior, and on the same scale the prior that the model declares."""
    curves = run.prior["parameter"].values.tolist() if "parameter" in run.prior else []
    names = [name for name in curves if name in run.traces][:_MOST_PANELS]
    if not names:
        raise NoFigure("No parameter of this run both varies and has a prior of its own.")
    sheet, width = Sheet(16 + _PANEL * -(-len(names) // _COLUMNS)), WIDTH / _COLUMNS
    kind = "draws" if run.options["prior_only"] else "posterior"
    sheet.key([(Patch(color=PALE_BLUE), f"{kind}, 95% HPD"), (sample(GREY), "declared prior")])
    for place, name in enumerate(names):
        left, top = width * (place % _COLUMNS), 16 + _PANEL * (place // _COLUMNS)
        sheet.text(left + width / 2, top + 7, fitted(name, width - 8), ha="center")
        axes = sheet.axes(left + 16, top + 15, width - 32, _PANEL - 32)
        peak = _histogram(axes, run.traces[name].values, run.summary["parameters"][name]["hpd95"])
        values, density = (run.prior[x].sel(parameter=name).values for x in ("value", "density"))
        inside = np.flatnonzero(density > 0)
        axes.plot(values[inside], density[inside], color=GREY, linewidth=1.2, zorder=3)
        ends = (
            np.clip([inside[0] - 1, inside[-1] + 1], 0, len(values) - 1) if len(inside) else [0, -1]
        )
        highest = np.median(density[inside]) if len(inside) else 0
        axes.set(xlim=values[ends], ylim=(0, 1.08 * max(peak, highest)))
        axes.locator_params(axis="x", nbins=3)
    return sheet.figure


def _histogram(axes: Axes, draws: np.ndarray, interval: list[float]) -> float:
    """As a density, filled within the interval. Gives its peak."""
    bins = int(np.clip(np.sqrt(draws.size), 5, 36))
    counts, edges = np.histogram(draws, bins, tuple(np.quantile(draws, _SHOWN)))
    density = counts / draws.size / np.diff(edges)
    axes.stairs(density, edges.clip(interval[0], interval[1]), fill=True, color=PALE_BLUE)
    axes.stairs(density, edges, color=BLUE, linewidth=0.6)
    return density.max()
