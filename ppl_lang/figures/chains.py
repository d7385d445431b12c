"""Whether the chains have mixed, and agree."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ppl_lang.analysis.convergence import MAX_CLADE_GAP, MAX_R_HAT, MIN_ESS
from ppl_lang.analysis.summaries import hpd95
from ppl_lang.data.names import listed
from ppl_lang.figures import sheet as look
from ppl_lang.figures.results import NoFigure, Results
from ppl_lang.figures.sheet import INK, RED, SMALL, WIDTH, Sheet, chain_colour, figure, sample

_HEADLINES = "log_posterior", "log_likelihood", "root_age", "tree_length"
_PANELS, _PANEL = 8, 92.0
# A panel has about this many points, over all its chains.
_POINTS = 1_600


@figure
def traces(run: Results, names: list[str] | None = None) -> Figure:
    """The draws of these scalars. By default: the densities, the dates, and the slowest others."""
    run.require_chains()
    figures = run.summary["parameters"]
    if names is None:
        slowest = sorted(run.traces, key=lambda name: figures[name]["ess"] or 0)
        names = list(dict.fromkeys([*(x for x in _HEADLINES if x in run.traces), *slowest]))
        names = names[:_PANELS]
    if not names or not set(names) <= run.traces.keys():
        raise NoFigure(f"Choose among the scalars that vary: {listed(run.traces, 12)}.")
    chains, draws = run.summary["chains"], run.summary["draws"]
    kept = np.arange(0, draws, -(-draws // max(_POINTS // chains, 20)))
    sheet = Sheet(26 + _PANEL * -(-len(names) // 2))
    sheet.key(look.chain_key(chains), 7)
    for place, name in enumerate(names):
        left, top = WIDTH / 2 * (place % 2), 16 + _PANEL * (place // 2)
        axes = sheet.axes(left + 42, top + 18, WIDTH / 2 - 54, _PANEL - 34, y=True)
        for chain, values in enumerate(run.traces[name].values):
            axes.plot(kept + 1, values[kept], color=chain_colour(chain), linewidth=0.4, alpha=0.8)
        axes.set_xlim(1, draws)
        axes.locator_params(axis="x", integer=True)
        ess, r_hat = figures[name]["ess"] or 0, figures[name]["r_hat"] or np.inf
        note = f"ESS {ess:,.0f}" + f", R-hat {r_hat:.3f}" * bool(r_hat < np.inf)
        colour = look.GREY if ess >= MIN_ESS and r_hat <= MAX_R_HAT else RED
        sheet.text(left + WIDTH / 2 - 12, top + 7, note, SMALL, color=colour, ha="right")
        room = WIDTH / 2 - 24 - look.width_of(note, SMALL)
        sheet.text(left + 4, top + 7, look.fitted(name, room))
    sheet.text(WIDTH / 2, sheet.height - 6, "draws after warm-up", ha="center")
    return sheet.figure


@figure
def agreement(run: Results) -> Figure:
    """Each clade's and contact's least and greatest probability over the chains, and each chain's
    root age or log posterior. A single chain is set against itself, by halves.
    """
    run.require_chains()
    chains = run.summary["chains"]
    parts, part = (chains, "chain") if chains > 1 else (2, "half")
    sheet = Sheet(222)
    axes = sheet.axes(36, 20, 174, 174, y=True)
    axes.fill_between([0, 1], [0, 1], [MAX_CLADE_GAP, 1 + MAX_CLADE_GAP], color=look.FAINT, lw=0)
    _extremes(axes, run.clades.by_part(parts), "o", look.BLUE)
    key = [(sample(look.BLUE, marker="o", markersize=3), "clade" if run.dated else "split")]
    if run.contacts:
        presence = run.contact_draws.presence()
        pieces = np.array_split(presence.reshape(-1, presence.shape[-1]), parts)
        _extremes(axes, np.array([piece.mean(axis=0) for piece in pieces]), "^", look.PURPLE)
        key.append((sample(look.PURPLE, marker="^", markersize=3), "contact"))
    sheet.key([*key, (sample(RED, marker="o", markersize=3), f"over {MAX_CLADE_GAP} apart")])
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.set_xlabel(f"least probability in any {part}", color=INK, labelpad=3)
    axes.set_ylabel(f"greatest probability in any {part}", color=INK, labelpad=3)

    name = "root_age" if "root_age" in run.traces else "log_posterior"
    axes = sheet.axes(282, 20, WIDTH - 302, 174, y=True)
    for place, piece in enumerate(np.array_split(run.posterior[name].values.ravel(), parts), 1):
        colour = chain_colour(place - 1)
        axes.plot(hpd95(piece), [place] * 2, color=colour, linewidth=1.5)
        axes.plot(piece.mean(), place, color=colour, marker="o", markersize=4)
    axes.set_ylim(parts + 0.7, 0.3)
    axes.locator_params(axis="y", integer=True)
    axes.set_xlabel(f"{name}: mean and 95% HPD", color=INK, labelpad=3)
    axes.set_ylabel(part, color=INK, labelpad=3)
    return sheet.figure


def _extremes(axes: Axes, probabilities: np.ndarray, marker: str, colour: str) -> None:
    """Points that would lie on one another are drawn once."""
    low, high = probabilities.min(axis=0), probabilities.max(axis=0)
    for apart, shade in (False, colour), (True, RED):
        chosen = (high - low > MAX_CLADE_GAP) == apart
        points = np.unique(np.round(np.stack([low, high])[:, chosen] * 200), axis=1) / 200
        axes.plot(*points, marker, color=shade, ms=3, mew=0, alpha=0.7, clip_on=False)
