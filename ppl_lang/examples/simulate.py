"""Simulate the bundled family: `python -m ppl_lang.examples.simulate` rewrites its two files."""

import json
from pathlib import Path

import jax
import numpy as np

from ppl_lang.data import Traits
from ppl_lang.data.newick import parse_newick
from ppl_lang.distributions import StochasticDollo
from ppl_lang.trees.newick import from_newick

SEED, TRAITS = 0, 600
DEATH_RATE, CATASTROPHE_STRENGTH = 2e-4, 0.3
NEWICK = (
    "((((Alder:900,Birch:900):1100,Cedar:2000):1800,"
    "((Elm:1200,Fir:1200):200,Hazel:1400)[&catastrophes=1]:2400):2200,"
    "(((Juniper:700,Larch:700):1900,(Maple:1600,Oak[&catastrophes=1]:1600):1000):1900,"
    "(Rowan:3300,Yew:1100):1200):1500);"
)
OBSERVED_FRACTION = {"Cedar": 0.9, "Larch": 0.95, "Yew": 0.7}
CLADES = """\
BEGIN CLADES;
CLADE NAME=Yew ROOTMIN=2000 ROOTMAX=2400 TAXA=Yew;
CLADE NAME=northern ROOTMIN=1800 ROOTMAX=2200 TAXA=Alder,Birch,Cedar;
CLADE NAME=coastal ROOTMIN=600 ROOTMAX=800 TAXA=Juniper,Larch;
CLADE NAME=highland ORIGINATEMIN=2300 ORIGINATEMAX=2900 TAXA=Maple,Oak;
END;
"""


def write_example(folder: Path) -> None:
    """Write `simulated.nex`, and in `truth.json` the tree and parameters behind it."""
    newick = parse_newick(NEWICK)
    languages = [label for label in newick.labels if label]
    tree, annotations = from_newick(newick, languages)
    counts = np.array([int(each.get("catastrophes", 0)) for each in annotations])
    shown = {name: OBSERVED_FRACTION.get(name, 1.0) for name in languages}
    process = StochasticDollo(
        tree,
        log_survival=-DEATH_RATE * tree.lengths + counts * np.log1p(-CATASTROPHE_STRENGTH),
        observed_fraction=np.array(list(shown.values())),
    )
    like = Traits.of(languages, np.ones((len(languages), TRAITS)), min_present=1)
    cells = np.asarray(process.simulate(jax.random.key(SEED), like))
    rows = np.array(["0", "1", "?"])[cells]
    matrix = "".join(f"{name:8}{''.join(row)}\n" for name, row in zip(languages, rows, strict=True))
    (folder / "simulated.nex").write_text(
        "#NEXUS\n[Invented languages, simulated under the Dollo model by simulate.py. "
        "The true tree is in truth.json.]\n\n"
        f"BEGIN DATA;\nDIMENSIONS NTAX={len(languages)} NCHAR={TRAITS};\n"
        f'FORMAT DATATYPE=STANDARD SYMBOLS="01" MISSING=?;\nMATRIX\n{matrix};\nEND;\n\n{CLADES}'
    )
    parameters = {
        "root_age": float(tree.root_age),
        "death_rate": DEATH_RATE,
        "catastrophe_strength": CATASTROPHE_STRENGTH,
        "observed_fraction": shown,
    }
    truth = json.dumps({"newick": NEWICK, "parameters": parameters}, indent=1)
    (folder / "truth.json").write_text(truth + "\n")


if __name__ == "__main__":
    write_example(Path(__file__).parent)
