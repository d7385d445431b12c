"""What a result depends on."""

from typing import Any

from matplotlib.figure import Figure

from ppl_lang.figures import sheet as look
from ppl_lang.figures.results import NoFigure, Results
from ppl_lang.figures.sheet import INK, SMALL, WIDTH, Sheet, figure, fitted, number

_ROW, _NAMES, _NOTES = 12.0, 200.0, 84.0


@figure
def sensitivity(run: Results, most: int = 10) -> Figure:
    """The greatest effects on the target of `sensitivity`, with their Monte Carlo errors.

    All bars are on one scale, and there are up to `most` of each kind.
    """
    result = run.needed("sensitivity")
    groups = {title: rows[:most] for title, rows in grouped(result).items()}
    if not groups:
        raise NoFigure("The run's sensitivity.json has no derivatives.")
    count = sum(len(rows) + 1.5 for rows in groups.values())
    sheet = Sheet(_ROW * count + 30)
    axes = sheet.axes(_NAMES, 2, WIDTH - _NAMES - _NOTES, _ROW * count)
    place = 0.0
    for title, rows in groups.items():
        sheet.text(2, 2 + _ROW * (place + 1), title, weight="bold")
        places = [place + 2 + rank for rank in range(len(rows))]
        effects, errors = ([row[key] for row in rows] for key in ("effect", "effect_error"))
        colours = [look.PALE_BLUE if effect < 0 else "#f5c08a" for effect in effects]
        axes.barh(places, effects, 0.72, color=colours)
        axes.errorbar(effects, places, xerr=errors, fmt="none", ecolor=INK, elinewidth=0.7)
        for y, row in zip(places, rows, strict=True):
            sheet.text(10, 2 + _ROW * y, fitted(_change(row), _NAMES - 14))
            sheet.text(WIDTH - 2, 2 + _ROW * y, effect_of(row), SMALL, ha="right")
        place += len(rows) + 1.5
    reach = max(map(abs, axes.get_xlim()))
    axes.set(xlim=(-reach, reach), ylim=(count, 0))
    axes.axvline(0, color=look.GREY, linewidth=0.5)
    label = f"change in the mean of {fitted(result['target'], 150)}"
    axes.set_xlabel(label + f", in {result['unit']}" * bool(result["unit"]), color=INK, labelpad=3)
    return sheet.figure


def grouped(result: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """The derivatives by kind, from the greatest effect down."""
    groups: dict[str, list[dict[str, Any]]] = {
        title: [] for title in ("Calibrations", "Priors", "Meanings", "Characters")
    }
    for row in sorted(result["derivatives"], key=lambda row: -abs(row["effect"])):
        unit = row["name"].partition("[")[0] if row["kind"] == "weight" else row["kind"]
        titles = {"calibration": "Calibrations", "meaning": "Meanings", "character": "Characters"}
        groups[titles.get(unit, "Priors")].append(row)
    return {title: rows for title, rows in groups.items() if rows}


def effect_of(row: dict[str, Any]) -> str:
    return (
        f"{'+' * (row['effect'] > 0)}{number(row['effect'], 2)} ± {number(row['effect_error'], 2)}"
    )


def _change(row: dict[str, Any]) -> str:
    name, step = row["name"], row["step"]
    if row["kind"] == "weight" and step == -1 and "[" in name:
        return f"without {name.partition('[')[2][:-1]}"
    return f"{'weight of ' * (row['kind'] == 'weight')}{name} {'+−'[step < 0]} {number(abs(step))}"
