"""What a notebook shows of data, trees and runs, in the tables and the look of the report."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ppl_lang.analysis.wording import verdict
from ppl_lang.data import Characters, Dataset, Traits
from ppl_lang.data.names import listed
from ppl_lang.data.newick import NewickTree, names_below
from ppl_lang.figures.results import Results
from ppl_lang.figures.sheet import GREY, INK, SMALL, WIDTH, Sheet, fitted, width_of
from ppl_lang.figures.summary_tree import LONGEST_NAME
from ppl_lang.fitting.run import Run
from ppl_lang.page import data_tables, methods, tree_tables
from ppl_lang.page.render import card
from ppl_lang.page.svg import inline
from ppl_lang.page.table import Table, counted, estimate
from ppl_lang.reconstruction import Reconstruction

_MOST_LANGUAGES, _MOST_COLUMNS, _MOST_CHARACTERS = 12, 8, 8
_ROW = 13.0


def data_html(data: Dataset | Traits | Characters) -> str:
    """The size, the reader's notes, a corner of the matrix, and the calibrations."""
    dataset = data if isinstance(data, Dataset) else Dataset(data, source="")
    coded, is_binary = dataset.coded, isinstance(dataset.coded, Traits)
    languages, columns = coded.shape
    kind = "binary trait" if is_binary else "multistate character"
    calibrations = Table.of(
        {
            "name": each.name,
            "languages": listed(each.taxa),
            "age": ", ".join(str(x) for x in each.datings if not x.on_parent),
            "age of its parent": ", ".join(str(x) for x in each.datings if x.on_parent),
        }
        for each in dataset.calibrations
    )
    is_whole = languages <= _MOST_LANGUAGES and columns <= _MOST_COLUMNS
    return card(
        PurePath(dataset.source).name,
        f"{counted(languages, 'language')} by {counted(columns, kind)}",
        dataset.notes,
        {
            "The matrix" if is_whole else "The first corner of the matrix": _corner(coded),
            "Calibrations, in years before present": calibrations,
        },
    )


def _corner(coded: Traits | Characters) -> Table:
    def column(index: int) -> list[str]:
        if isinstance(coded, Traits):
            return ["01?"[cell] for cell in coded.cells[:, index]]
        return ["/".join(cell) or "?" for cell in coded.character(index).cells]

    labels = coded.labels[:_MOST_COLUMNS]
    rows = zip(coded.languages[:_MOST_LANGUAGES], *map(column, range(len(labels))), strict=False)
    # A table takes a `#` at the start of a heading for its own mark, but not one after a space.
    return Table(["language", *(f" {label}" for label in labels)], list(rows))


def run_html(run: Run) -> str:
    """The verdict first, so that no figure is read without it."""
    results, summary = Results(run), run.summary
    ignored = results.options["prior_only"]
    sentences = [*summary["problems"], *summary["warnings"]]
    if results.in_years:
        root = summary["parameters"]["root_age"]
        age = estimate(root["mean"], *root["hpd95"])
        sentences.insert(0, f"Root age, with its 95% HPD interval: {age} years before present.")
    if results.laplace:
        draws = "a Laplace approximation on one tree"
    else:
        draws = f"{counted(summary['chains'], 'chain')} of {counted(summary['draws'], 'draw')}"
    characters = Table([], []) if ignored else data_tables.characters(results, {})
    return card(
        f"{verdict(summary)}.",
        f"The {PurePath(results.options['model']).name} model on "
        f"{counted(len(summary['taxa']), 'language')}, "
        f"{'prior only' if ignored else methods.units(results)}; {draws}.",
        sentences,
        {
            "Contacts": tree_tables.contacts(results),
            "The characters that are likeliest not to follow the tree": characters._replace(
                rows=characters.rows[:_MOST_CHARACTERS]
            ),
            "Estimates": data_tables.parameters(results),
        },
    )


def reconstruction_svg(result: Reconstruction) -> str:
    conflicts = counted(len(result.conflicts), "character")
    contacts = (f"Contact of {listed(a)} with {listed(b)}." for a, b in result.contacts)
    return tree_svg(result.tree, [f"Unrooted, with {conflicts} in conflict.", *contacts])


def tree_svg(tree: NewickTree, captions: Sequence[str] = ()) -> str:
    """Any tree, resolved or not. It is to scale if every edge has a length."""
    subject: Any = tree
    svg = str(inline(_outline, subject, captions))
    return svg.replace("<svg ", '<svg font-family="DejaVu Sans, Verdana, sans-serif" ', 1)


def _outline(tree: NewickTree, captions: Sequence[str]) -> Figure:
    edges = list(enumerate(tree.parents[:-1]))
    below = names_below(tree.parents[:-1], [str(node) for node in range(len(tree.parents))])
    leaves, children = list(map(int, below[-1])), Counter(tree.parents)
    to_scale = None not in tree.lengths[:-1] and any(tree.lengths[:-1])
    x, y = np.zeros((2, len(tree.parents)))
    y[leaves] = range(len(leaves))
    for node, parent in edges:
        y[parent] += y[node] / children[parent]
        x[parent] = min(x[parent], x[node] - 1)
    if to_scale:
        for node, parent in reversed(edges):
            x[node] = x[parent] + (tree.lengths[node] or 0)
    x = x.max() - x

    names = [fitted(tree.labels[leaf], LONGEST_NAME) for leaf in leaves]
    right, top = WIDTH - 1.04 * max(map(width_of, names)) - 8, _ROW * len(captions) + 2
    sheet = Sheet(top + _ROW * len(leaves) + (18 if to_scale else 2))
    axes = sheet.axes(14, top, right - 14, _ROW * len(leaves))
    axes.set(xlim=(1.01 * x.max() or 1, 0), ylim=(len(leaves) - 0.5, -0.5))
    if not to_scale:
        axes.set_axis_off()
    nodes, parents = np.array(edges, int).reshape(-1, 2).T
    axes.hlines(y[nodes], x[parents], x[nodes], INK, linewidth=0.7)
    axes.vlines(x[parents], y[parents], y[nodes], INK, linewidth=0.7)
    axes.hlines(y[leaves], x[leaves], 0, GREY, linestyles=(0, (1, 4)), linewidth=0.4)
    for row, name in enumerate(names):
        sheet.text(right + 4, top + _ROW * (row + 0.5), name, parse_math=False)
    for row, caption in enumerate(captions):
        text = fitted(caption, WIDTH - 16, SMALL)
        sheet.text(14, _ROW * (row + 0.5), text, SMALL, color=GREY, parse_math=False)
    return sheet.figure
