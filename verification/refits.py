"""Derivatives from one run, beside central differences between two real refits.

python verification/refits.py ../shared/data [semitic] [ringe] [chang]

Of each kind, the derivative that the table ranks first is the one that is checked.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import ppl_lang
from ppl_lang.data.names import numbered
from ppl_lang.influence.dates import redated

# The file, a calibrations file, the draws of each of two chains, and the kinds to check.
STUDIES = {
    "semitic": ("semitic-traitlab/semitic.nex", None, 8000, ["prior", "bound", "character"]),
    "ringe": ("ringe-traitlab/ringe.nex", None, 8000, ["prior", "bound", "character"]),
    "chang": ("ie-chang2015/data.nex", "ie-chang2015/calibrations.csv", 2000, ["meaning"]),
}
KINDS = {
    "prior": lambda x: x["kind"] == "prior" and x["name"].startswith("catastrophe_rate."),
    "bound": lambda x: x["kind"] == "calibration" and x["name"].endswith(("min", "max")),
    "density": lambda x: x["kind"] == "calibration" and x["name"].endswith("mean"),
    "character": lambda x: x["name"].startswith("character["),
    "meaning": lambda x: x["name"].startswith("meaning["),
}
MOST_ERRORS = 3.5


def softened(data):
    """Each range of ages becomes the normal density that has it for its central 95%."""

    def soft(each):
        fields = {}
        for on_parent, low, high, _ in each.datings:
            if 0 < low < high < np.inf and (on_parent or each.taxa[1:]) and not fields:
                prefix, density = (
                    "originate_" * on_parent,
                    f"{(low + high) / 2}, {(high - low) / 4}",
                )
                fields = {"min": 0.0, "max": np.inf, "density": f"normal({density})"}
                fields = {prefix + name: value for name, value in fields.items()}
        return replace(each, **fields)

    return replace(data, calibrations=tuple(map(soft, data.calibrations)))


def reweighted(data, name, times):
    """With a character, or all of a meaning, there so many times."""
    traits, (kind, _, label) = data.traits(), name[:-1].partition("[")
    chosen = np.array(traits.meanings if kind == "meaning" else traits.labels) == label
    columns = np.repeat(np.arange(len(chosen)), np.where(chosen, times, 1))
    labels = numbered(np.array(traits.labels)[columns].tolist())
    coded = replace(traits, cells=traits.cells[:, columns], labels=labels, meanings=None)
    return replace(data, coded=coded)


def changed(data, rows, row, side):
    """The data and options of a refit, and how far it moves the number."""
    if row["kind"] == "weight":
        return reweighted(data, row["name"], 1 + side), {}, 1.0
    if row["kind"] == "prior":
        step = 0.4 * row["value"]
        return data, {"set": {row["name"]: row["value"] + side * step}}, step
    stem = row["name"][:-3]
    bounds = [x["value"] for x in rows if x["name"] in (f"{stem}min", f"{stem}max")]
    step = min(150.0, 0.4 * np.ptp(bounds)) if len(bounds) == 2 else 100.0
    values = {row["name"]: row["value"] + side * step}
    return (
        replace(data, calibrations=tuple(redated(x, values) for x in data.calibrations)),
        {},
        step,
    )


def check(name, data, draws, kinds, seeds):
    def fit(data, **options):
        return ppl_lang.fit(data, chains=2, draws=draws, seed=next(seeds), **options)

    with tempfile.TemporaryDirectory() as folder:
        fit(data, out=Path(folder, "run"))
        tables = {
            target: ppl_lang.sensitivity(Path(folder, "run"), target)["derivatives"]
            for target in ["root_age", *["catastrophe_rate"] * ("prior" in kinds)]
        }
    for kind in kinds:
        rows, sides = tables["root_age"], []
        best = next(filter(KINDS[kind], rows))
        for side in 1, -1:
            other, options, step = changed(data, rows, best, side)
            sides.append(fit(other, **options).summary["parameters"])
        for target in tables if kind == "prior" else ["root_age"]:
            (row,) = (each for each in tables[target] if each["name"] == best["name"])
            up, down = (each[target] for each in sides)
            slope = (up["mean"] - down["mean"]) / (2 * step)
            error = np.sqrt(sum(x["sd"] ** 2 / x["ess"] for x in (up, down))) / (2 * step)
            gap = (slope - row["derivative"]) / np.hypot(error, row["error"])
            ours = "{name} | {derivative:.3g} ± {error:.2g}".format(**row)
            print(f"{name} | {target} | {ours} | {slope:.3g} ± {error:.2g} | {gap:.1f}", flush=True)
            yield abs(gap) < MOST_ERRORS


def main(folder, *names):
    print("data | mean of | with respect to | from one run | from refits | gap, in errors")
    agreed = []
    for name in names or STUDIES:
        file, calibrations, draws, kinds = STUDIES[name]
        data, seeds = ppl_lang.read(Path(folder, file)), iter(range(100))
        if calibrations:
            data = data.with_calibrations(Path(folder, calibrations))
        agreed += check(name, data, draws, kinds, seeds)
        if "bound" in kinds:
            agreed += check(name, softened(data), draws, ["density"], seeds)
    sys.exit(None if all(agreed) else "A derivative disagrees with the refits.")


if __name__ == "__main__":
    main(*sys.argv[1:])
