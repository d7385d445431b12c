"""Contacts, on the summary tree and beside its names."""

import numpy as np

from ppl_lang.figures.results import Results
from ppl_lang.figures.sheet import PURPLE, SMALL
from ppl_lang.figures.tree_marks import Frame

CONTACT_COLUMN = 17.0


def contacts(run: Results, frame: Frame, left: float) -> None:
    """Each has a column, with a bar beside the languages of either end.

    That shows even an end which is no clade of this tree. If both are, a line joins their edges.
    """
    if not run.contacts:
        return
    rows, count = frame.rows, len(run.contacts)
    axes = frame.sheet.axes(
        left, frame.top, CONTACT_COLUMN * count, frame.pitch * (len(rows) + 0.5)
    )
    axes.set(xlim=(-0.5, count - 0.5), ylim=frame.axes.get_ylim())
    axes.set_axis_off()
    columns = frame._replace(axes=axes)
    for number, contact in enumerate(run.contacts):
        middle = left + CONTACT_COLUMN * (number + 0.5)
        frame.sheet.text(middle, frame.top - 7, f"C{number + 1}", SMALL, color=PURPLE, ha="center")
        ends = [run.tree.runs(contact[end]) for end in "ab"]
        reach = [row for end in ends for each in end for row in (each[0], each[-1])]
        columns.lines([[(number, min(reach)), (number, max(reach))]], color=PURPLE, linewidth=0.5)
        for end, colour in zip(ends, (PURPLE, "#c9a6e4"), strict=True):
            bars = [[(number, each[0] - 0.38), (number, each[-1] + 0.38)] for each in end]
            columns.lines(bars, color=colour, linewidth=6)
        _link(run, frame, number)


def _link(run: Results, frame: Frame, number: int) -> None:
    drawn, contact = run.tree, run.contacts[number]
    ends = [node for end in "ab" if (node := drawn.node_of(contact[end])) not in (None, drawn.root)]
    if len(ends) < 2:
        return
    nodes = np.array(ends)
    below, above = drawn.x[nodes], drawn.x[drawn.parents[nodes]]
    x = (below + above) / 2
    if run.dated:
        ages = run.posterior["contact_ages"].values.reshape(run.contact_draws.of.shape)
        x = np.clip(ages[run.contact_draws.of == number].mean(), below, above)
    link = list(zip(x, drawn.y[nodes], strict=True))
    alpha = 0.3 + 0.6 * contact["probability"]
    frame.lines([link], color=PURPLE, linestyle="--", linewidth=0.9, alpha=alpha, zorder=2.8)
    frame.dots(x, drawn.y[nodes], color=PURPLE, marker="o", markersize=2.6)
