"""Many trees of the posterior, one upon another."""

import numpy as np
from matplotlib.figure import Figure

from ppl_lang.analysis.unrooted import heights
from ppl_lang.figures.results import Results
from ppl_lang.figures.sheet import (
    GREY,
    INK,
    WIDTH,
    Sheet,
    chain_colour,
    chain_key,
    figure,
    fitted,
    width_of,
)
from ppl_lang.figures.summary_tree import LONGEST_NAME, SCALES
from ppl_lang.trees.stacks import evenly_spaced
from ppl_lang.trees.topology import children_of

_TALLEST = 560.0
# The file grows with the number of languages over all the trees that are drawn.
_MOST_TIPS = 12_000


@figure
def tree_cloud(run: Results, trees: int | None = None) -> Figure:
    """Evenly spaced draws of the tree, coloured by chain, with the rows of the summary tree.

    It fits a page, so in a large family only some rows are named. By default there are up to 100.
    """
    run.require_chains()
    clades, languages = run.clades, run.tree.languages
    count = len(languages)
    trees = min(trees or int(np.clip(_MOST_TIPS // count, 20, 100)), len(clades.of))
    chosen = evenly_spaced(len(clades.of), trees)
    parents = clades.parents[chosen]
    x = clades.ages[chosen] if run.dated else -heights(parents, clades.lengths[chosen])
    y, each = np.zeros(x.shape), np.arange(trees)
    y[:, :count] = [run.tree.row[name] for name in clades.languages]
    for node in range(parents.shape[1]):
        y[each, parents[:, node]] += y[:, node] / 2

    height = min(12 * count, _TALLEST)
    named = range(0, count, int(np.ceil(9.5 * count / height)))
    names = [fitted(languages[row], LONGEST_NAME) for row in named]
    right = WIDTH - 1.04 * max(map(width_of, names)) - 6
    sheet = Sheet(height + 46)
    sheet.key(chain_key(clades.chains), 7)
    axes = sheet.axes(14, 18, right - 14, height)
    alpha, width = float(np.clip(12 / trees, 0.12, 0.8)), min(0.5, 0.2 * height / count)
    # Chains take turns, so that none lies on top of the rest.
    for tree in np.argsort(chosen % clades.draws, kind="stable"):
        first, second = children_of(parents[tree]).T
        forks = np.stack([first, parents[tree, first], second, np.full(count - 1, -1)], axis=1)
        points = (np.append(values[tree], np.nan)[forks.ravel()] for values in (x, y))
        colour = chain_colour(chosen[tree] // clades.draws)
        axes.plot(*points, color=colour, alpha=alpha, linewidth=width, snap=False)
    edge = 0 if run.dated else x.max()
    tips = x[:, np.argsort(y[0, :count])[named]].mean(axis=0)
    axes.hlines(named, tips, edge, GREY, linestyles=(0, (1, 4)), linewidth=0.4)
    axes.set(xlim=(1.01 * x.max(), 0) if run.dated else (0, x.max()), ylim=(count - 0.5, -0.5))
    axes.set_xlabel(SCALES[run.summary["age_unit"]], color=INK, labelpad=3)
    for row, name in zip(named, names, strict=True):
        sheet.text(right + 4, 18 + height * (row + 0.5) / count, name)
    return sheet.figure
