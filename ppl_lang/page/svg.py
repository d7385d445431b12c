"""Figures as inline SVG. Their text stays text, which a browser can show in any script."""

import io
import re
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.figure import Figure

from ppl_lang.figures.results import NoFigure, Results
from ppl_lang.figures.sheet import any_glyphs

# Every `<` in a name has been escaped, so these match only markup.
_PATH = re.compile(r'(?<=<path d=")[^"]*')
_NUMBERED = re.compile(r'(?<=<g) id="[\w.]+_\d+"')
_FONT = re.compile(r'(<text style="[^"]*?)font-family: [^;"]*(?:; )?')
_BETWEEN = re.compile(r">\n\s*<")


def inline(draw: Callable[..., Figure], run: Results, *arguments: Any) -> Markup:
    """Empty if the run has no such figure. The user's own style of Matplotlib has no effect."""
    salt = f"{draw.__name__}{arguments}"
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": salt, "font.family": "DejaVu Sans"}
    with style.context("default"), mpl.rc_context(settings), any_glyphs():
        try:
            figure = draw(run, *arguments)
        except NoFigure:
            return Markup()
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(file := io.StringIO(), format="svg", metadata=metadata)
    text = file.getvalue()
    text = re.sub(
        r"\s*<defs>\s*<style.*?</defs>", "", text[text.index("<svg") :], count=1, flags=re.S
    )
    text = _PATH.sub(lambda path: " ".join(re.sub(r"(\.\d\d)\d+", r"\1", path[0]).split()), text)
    return Markup(_BETWEEN.sub("><", _FONT.sub(r"\1", _NUMBERED.sub("", text))))


def in_sheets(draw: Callable[..., Figure], run: Results, rows: int, most: int) -> list[Markup]:
    """A figure of many rows in equal parts, each of which fits a printed page."""
    parts = np.array_split(range(rows), -(-rows // most)) if rows else []
    return [inline(draw, run, range(part[0], part[-1] + 1)) for part in parts]
