"""The summary tree."""

import numpy as np
from matplotlib.figure import Figure

from ppl_lang.analysis.posterior import RELATIVE, UNDATED, YEARS
from ppl_lang.data import InputError
from ppl_lang.figures import tree_marks as marks
from ppl_lang.figures.results import Results
from ppl_lang.figures.sheet import FAINT, GREY, INK, WIDTH, Sheet, figure, fitted, width_of
from ppl_lang.figures.tree_contacts import CONTACT_COLUMN, contacts
from ppl_lang.figures.tree_marks import Frame

SCALES = {
    YEARS: "years before present",
    RELATIVE: "age, as a fraction of the root's",
    UNDATED: "effective length, in arbitrary units",
}
LONGEST_NAME = 170.0
# Room for a node's support, between the present and the names.
_GUTTER = 14.0
_KEY_COLUMNS = 4
# A row has at least this many points, which leaves room for a label between two branches.
_PITCH = 13.0
LANGUAGES_ON_A_PAGE = 44


@figure
def tree(run: Results, rows: range | None = None) -> Figure:
    """The summary tree, with intervals, support, calibrations, catastrophes and contacts.

    It grows with the family. `rows` draws only those, from 0 at the top, for one page.
    """
    drawn = run.tree
    whole = range(len(drawn.languages))
    rows = whole if rows is None else whole[max(rows.start, 0) : rows.stop]
    if not rows:
        raise InputError(f"The tree has the rows 0 to {whole[-1]}.")
    key = marks.key(run) if rows.start == 0 else []
    top = 11.0 * -(-len(key) // _KEY_COLUMNS) + 22
    pitch = float(np.clip(_PITCH * LANGUAGES_ON_A_PAGE / len(whole), _PITCH, 17))
    sheet = Sheet(top + pitch * (len(rows) + 0.5) + 26)
    if key:
        sheet.key(key, _KEY_COLUMNS)

    names_end = WIDTH - CONTACT_COLUMN * len(run.contacts) - 4
    names_start = names_end - min(1.04 * max(map(width_of, drawn.languages)), LONGEST_NAME)
    left, width = 14.0, names_start - 14.0 - 2
    axes = sheet.axes(left, top, width, pitch * (len(rows) + 0.5))
    start, end = (drawn.x.max(), 0.0) if run.dated else (0.0, drawn.x.max())
    if run.dated:
        start = max(start, drawn.intervals().max(), *(x.stated[0] for x in run.dated_nodes))
    per_point = (end - start) / (width - _GUTTER - 6)
    axes.set_xlim(start - 6 * per_point, end + _GUTTER * per_point)
    axes.set_ylim(rows.stop, rows.start - 0.5)
    axes.set_xticks([x for x in axes.get_xticks() if 0 <= x <= max(start, end)])
    axes.tick_params(top=True, labeltop=True, pad=3)
    axes.grid(axis="x", color=FAINT, linewidth=0.5)
    axes.set_axisbelow(True)
    axes.set_xlabel(SCALES[run.summary["age_unit"]], color=INK, labelpad=3)

    frame = Frame(sheet, axes, rows, top, pitch, per_point)
    _branches(run, frame)
    for row in rows:
        name = fitted(drawn.languages[row], names_end - names_start)
        sheet.text(names_start, frame.down(row), name, gid=f"language-{row}")
    marks.intervals(run, frame)
    marks.nodes(run, frame, marks.calibrations(run, frame))
    marks.catastrophes(run, frame)
    contacts(run, frame, names_end + 4)
    return sheet.figure


def _branches(run: Results, frame: Frame) -> None:
    drawn, rows = run.tree, frame.rows
    x, y, end = drawn.x, drawn.y, frame.axes.get_xlim()[1]
    elbows = [
        [(x[parent], y[parent]), (x[parent], y[node]), (x[node], y[node])][
            : 2 + frame.holds(y[node])
        ]
        for node, parent in enumerate(drawn.parents[:-1])
        if max(y[node], y[parent]) >= rows.start and min(y[node], y[parent]) < rows.stop
    ]
    frame.lines(elbows, color=INK, linewidth=0.7, zorder=3)
    leaders = [[(x[drawn.leaves[row]], row), (end, row)] for row in rows]
    frame.lines(leaders, color=GREY, linewidth=0.4, linestyle=(0, (1, 4)), zorder=2)
