"""The look that all figures share. Layout is by hand, in points: that is fast, and never clips."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache, wraps
from io import BytesIO
from pathlib import Path
from typing import Any, Concatenate

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ppl_lang.figures.results import Results
from ppl_lang.fitting.run import Run, blamed

type Source = str | Path | Run | Results

# The text of an A4 or a Letter page is about this wide.
WIDTH = 518.0
_SCREEN_DPI = 100
TEXT, SMALL = 7.5, 6.5
INK, GREY, FAINT = "#1f2328", "#6b7280", "#e5e7eb"
BLUE, PALE_BLUE, ORANGE, PALE_ORANGE = "#1f5fa8", "#b5d1ee", "#b45309", "#fde3bd"
RED, PURPLE = "#c81e3a", "#7e3fb0"
# Okabe and Ito's colours, which the colour-blind can tell apart.
_CHAINS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"
_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": TEXT,
    "axes.grid": False,
}


def figure[**P](
    draw: Callable[Concatenate[Results, P], Figure],
) -> Callable[Concatenate[Source, P], Figure]:
    """Let `draw` take a folder or a `Run`, and never read a name as mathematics."""

    @wraps(draw)
    def styled(run: Source, /, *arguments: P.args, **options: P.kwargs) -> Figure:
        stored = blamed(f"The run in {run}") if isinstance(run, str | Path) else nullcontext()
        with stored, mpl.rc_context(_STYLE), any_glyphs():
            results = run if isinstance(run, Results) else Results(run)
            return draw(results, *arguments, **options)

    return styled


@contextmanager
def any_glyphs() -> Iterator[None]:
    """Measuring a name needs no glyph for it, and neither does writing it as text."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class _Shown(Figure):
    """A notebook shows it without pyplot, at twice the screen's resolution."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        self.savefig(picture := BytesIO(), format="png", dpi=2 * _SCREEN_DPI)
        return picture.getvalue(), {"width": round(self.get_figwidth() * _SCREEN_DPI)}


class Sheet:
    """A figure on which places are points from the top left corner."""

    def __init__(self, height: float) -> None:
        self.height = height
        self.figure = _Shown((WIDTH / 72, height / 72), facecolor="white")
        self.figure.set_layout_engine("none")

    def axes(self, left: float, top: float, width: float, height: float, y: bool = False) -> Axes:
        """With a scale at the bottom and, if `y`, one on the left."""
        box = left / WIDTH, 1 - (top + height) / self.height, width / WIDTH, height / self.height
        axes = self.figure.add_axes(box, facecolor="none")
        for side, spine in axes.spines.items():
            spine.set(visible=side == "bottom" or (y and side == "left"), color=GREY, linewidth=0.5)
        axes.tick_params(labelsize=SMALL, colors=GREY, labelcolor=INK, length=2, width=0.5, pad=2)
        _scale(axes.xaxis, width // 55)
        if y:
            _scale(axes.yaxis, height // 25)
        else:
            axes.yaxis.set_visible(False)
        return axes

    def text(self, x: float, y: float, text: str, size: float = TEXT, **style: Any) -> None:
        """The middle of its small letters is at `y`."""
        baseline = 1 - (y + 0.33 * size) / self.height
        style.setdefault("color", INK)
        self.figure.text(x / WIDTH, baseline, text, size=size, **style)

    def key(self, entries: Sequence[tuple[Artist, str]], columns: int = 4) -> None:
        """Along the top, in rows of 11 points."""
        handles, labels = zip(*entries, strict=True)
        self.figure.legend(
            handles,
            labels,
            loc="upper left",
            ncols=columns,
            frameon=False,
            fontsize=SMALL,
            labelcolor=INK,
            borderpad=0,
            handlelength=1.6,
            columnspacing=1.6,
        )


def sample(colour: str, **style: Any) -> Line2D:
    """A line or a marker for a key."""
    style.setdefault("linestyle", "" if "marker" in style else "-")
    return Line2D([], [], color=colour, **style)


def chain_colour(chain: int) -> str:
    return _CHAINS[chain % len(_CHAINS)]


def chain_key(chains: int) -> list[tuple[Artist, str]]:
    more = ", …" * (chains > len(_CHAINS))
    return [(sample(c), f"chain {k + 1}{more}") for k, c in enumerate(_CHAINS[:chains])]


def width_of(text: str, size: float = TEXT) -> float:
    return _measured(text, FontProperties(size=size))


@lru_cache(4096)
def _measured(text: str, font: FontProperties) -> float:
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def fitted(text: str, room: float, size: float = TEXT) -> str:
    """On one line, and without its middle if it is too wide: names often differ at the end."""
    whole = shown = " ".join(text.split())
    kept = len(whole)
    while kept and (width := width_of(shown, size)) > room:
        kept = max(0, min(kept - 1, int(kept * room / width)))
        shown = whole[: kept - kept // 3] + "…" + whole[len(whole) - kept // 3 :]
    return shown


def number(value: float, digits: int = 3) -> str:
    """So many significant digits, or else the nearest whole number."""
    text = f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value + 0.0:,.{digits}g}"
    if "e" in text and abs(value) >= 1e-6:
        text = np.format_float_positional(float(text), trim="-")
    return text.replace("e-0", "e-").replace("-", "−")


def span(low: float, high: float) -> str:
    return f"{number(low)}{' to ' if low < 0 else '–'}{number(high)}"


def _scale(axis: Axis, steps: float) -> None:
    def label(value: float, _: int) -> str:
        return number(0.0 if abs(value) < 1e-9 * np.ptp(axis.get_view_interval()) else value, 6)

    axis.set_major_locator(MaxNLocator(max(2, int(steps)), steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(label))
