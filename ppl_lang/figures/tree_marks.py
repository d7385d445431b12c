"""What is drawn on the summary tree. Each inner node has its own line, so labels never meet."""

import re
from collections import defaultdict
from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ppl_lang.figures import sheet as look
from ppl_lang.figures.results import DatedNode, Results
from ppl_lang.figures.sheet import Sheet, fitted, sample

# Edges that are less likely than this to have a catastrophe are not marked.
LEAST_CATASTROPHE = 0.25
_LABEL = 6.0
# The clades of a backbone are numbered, unless its file names them.
_NO_NAME = re.compile(r"|(backbone|topology) \d+")
_DOT: dict[str, Any] = {"markersize": 3.6, "markeredgecolor": look.INK, "markeredgewidth": 0.6}
_SUPPORTS = [
    (0.95, inf, look.INK, "support 95% or more"),
    (0.5, 0.95, "#aeb4bd", "support 50–95%"),
    (0.0, 0.5, "white", "support under 50%"),
]
_BURST: dict[str, Any] = {"marker": "D", "markersize": 3.8, "markeredgecolor": look.RED}
_BURSTS = [
    (0.5, inf, look.RED, "catastrophe, 50% or more"),
    (LEAST_CATASTROPHE, 0.5, "white", f"catastrophe, {100 * LEAST_CATASTROPHE:.0f}–50%"),
]


class Frame(NamedTuple):
    """The part of a sheet that holds some rows of the tree."""

    sheet: Sheet
    axes: Axes
    rows: range
    top: float
    pitch: float  # the points from one row to the next
    per_point: float  # the change in x for one point to the right

    def down(self, row: float) -> float:
        """Where this row is on the sheet."""
        return self.top + self.pitch * (row - self.rows.start + 0.5)

    def holds(self, y: Any) -> Any:
        return (self.rows.start <= y) & (y < self.rows.stop)

    def lines(self, lines: Sequence[Sequence[tuple[float, float]]], **style: Any) -> None:
        """As one path, which keeps the file small."""
        if points := [point for line in lines for point in [*line, (np.nan, np.nan)]]:
            self.axes.plot(*np.transpose(points), solid_capstyle="butt", snap=False, **style)

    def dots(self, x: np.ndarray, y: np.ndarray, **style: Any) -> None:
        if (shown := self.holds(y)).any():
            self.axes.plot(x[shown], y[shown], linestyle="", zorder=5, clip_on=False, **style)


def key(run: Results) -> list[tuple[Artist, str]]:
    entries: list[tuple[Artist, str]] = []
    if not run.laplace:
        entries += [(sample(fill, marker="o", **_DOT), text) for *_, fill, text in _SUPPORTS]
    if run.calibrations:
        entries.append((sample(look.ORANGE, marker="s", **_DOT), "imposed clade"))
    if run.dated:
        entries.append((Patch(color=look.PALE_BLUE), "95% HPD of the age"))
    if run.dated_nodes:
        band = Patch(facecolor=look.PALE_ORANGE, edgecolor=look.ORANGE, linewidth=0.6)
        entries.append((band, "calibration"))
    if "catastrophes" in run.posterior:
        entries += [(sample(fill, **_BURST), text) for *_, fill, text in _BURSTS]
    if run.contacts:
        entries.append((sample(look.PURPLE, linestyle="--", linewidth=0.9), "contact"))
    return entries


def intervals(run: Results, frame: Frame) -> None:
    if run.dated:
        bars = zip(run.tree.intervals(), run.tree.y, strict=True)
        lines = [[(low, y), (high, y)] for (low, high), y in bars if frame.holds(y) and low < high]
        frame.lines(lines, color=look.PALE_BLUE, linewidth=4, zorder=2.5)


def calibrations(run: Results, frame: Frame) -> dict[int, list[DatedNode]]:
    """Draw a bracket at each bound, and give the calibrations of each node."""
    drawn, by_node, brackets, bands = run.tree, defaultdict(list), [], []
    for each in run.dated_nodes:
        node = drawn.ancestor(each.calibration.taxa)
        node = int(drawn.parents[node]) if each.dating.on_parent else node
        (low, high), y = each.stated, drawn.y[node]
        if high == 0 or not frame.holds(y):
            continue
        by_node[node].append(each)
        lip, half = min(-2.5 * frame.per_point, (high - low) / 2), 2.8 / frame.pitch
        for x, inward in (low, lip), (high, -lip):
            if 0 < x < inf:
                corners = (inward, -half), (0, -half), (0, half), (inward, half)
                brackets.append([(x + across, y + down) for across, down in corners])
        if high < inf:
            bands.append([(low, y), (high, y)])
    frame.lines(bands, color=look.PALE_ORANGE, linewidth=5.6, zorder=2.2)
    frame.lines(brackets, color=look.ORANGE, linewidth=0.8, zorder=4)
    return by_node


def splits(run: Results) -> np.ndarray:
    """The nodes that not every tree has. With no clock, all but the first language are no split."""
    sizes = run.tree.sizes
    return (sizes > 1) & (sizes < sizes[-1] - (not run.dated))


def imposed(run: Results) -> dict[int, str]:
    """The nodes that every tree must have, with the name of a calibration of each."""
    found = ((run.tree.node_of(x.taxa), x.name) for x in reversed(run.calibrations) if not x.free)
    return {node: name for node, name in found if node is not None and run.tree.sizes[node] > 1}


def nodes(run: Results, frame: Frame, dated: dict[int, list[DatedNode]]) -> None:
    """A dot for each clade, and beside it any support under 100% and any calibration's name."""
    drawn, names = run.tree, imposed(run)
    free = splits(run) & (not run.laplace)
    free[list(names)] = False
    for low, high, fill, _ in _SUPPORTS:
        chosen = free & (low <= drawn.support) & (drawn.support < high)
        frame.dots(drawn.x[chosen], drawn.y[chosen], color=fill, marker="o", **_DOT)
    if run.dated:
        frame.dots(drawn.x[-1:], drawn.y[-1:], color=look.INK, marker="_", markersize=5)
    frame.dots(drawn.x[list(names)], drawn.y[list(names)], color=look.ORANGE, marker="s", **_DOT)

    youngest = drawn.intervals()[:, 0] if run.dated else drawn.x
    for node in np.flatnonzero((drawn.sizes > 1) & frame.holds(drawn.y)).tolist():
        own, y = dated.get(node, []), drawn.y[node]
        x, bounds = drawn.x[node], [bound for each in own for bound in each.stated if bound]
        if free[node] and (support := f"{100 * drawn.support[node]:.0f}") != "100":
            in_the_way = any(0 < (bound - x) / frame.per_point < 15 for bound in bounds)
            x = _label(frame, min(bounds) if in_the_way else x, y, support, look.INK)
        named = dict.fromkeys([names.get(node, ""), *(each.name for each in own)])
        if text := ", ".join(name for name in named if not _NO_NAME.fullmatch(name)):
            _label(frame, min(x, youngest[node], *bounds) if run.dated else x, y, text, look.ORANGE)


def _label(frame: Frame, x: float, y: float, text: str, colour: str) -> float:
    """Write just right of `x`, unless too little of the text would fit. Gives where it ends."""
    x += 3.5 * frame.per_point
    shown = fitted(text, max((frame.axes.get_xlim()[1] - x) / frame.per_point, 8), _LABEL)
    if shown == text or len(shown) > 8:
        frame.axes.text(
            x, y + 0.36 * _LABEL / frame.pitch, shown, size=_LABEL, color=colour, zorder=6
        )
    return x + look.width_of(shown, _LABEL) * frame.per_point


def catastrophes(run: Results, frame: Frame) -> None:
    drawn = run.tree
    chances = drawn.annotation("catastrophe_probability")
    middles = (drawn.x + drawn.x[drawn.parents]) / 2
    for low, high, fill, _ in _BURSTS:
        chosen = (low <= chances) & (chances < high)
        frame.dots(middles[chosen], drawn.y[chosen], color=fill, markeredgewidth=0.7, **_BURST)
