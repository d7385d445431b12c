"""Simulate the bundled families: `python -m ppl_lang.examples.simulate` rewrites their files."""

import json
from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from ppl_lang.data import Characters, Dataset, Traits
from ppl_lang.data.newick import parse_newick
from ppl_lang.data.writing import write
from ppl_lang.distributions import Changes, Homoplasy, StochasticDollo
from ppl_lang.examples import CHARACTERS, CHARACTERS_TREE, COGNATES, COGNATES_TREE
from ppl_lang.simulation.recording import recorded_characters
from ppl_lang.simulation.settings import blank_characters
from ppl_lang.trees.contacts import Contacts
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

MEANINGS, CHANGE_RATE, CHANGE_SHAPE = 80, 1.5e-4, 4.0
TO_HOMOPLASTIC, FROM_HOMOPLASTIC, ROOT_HOMOPLASTIC = 0.15, 0.5, 0.1
CONTACT_NEWICK = (
    "(((Crane:1500,Egret:1500):1800,(Finch:1800,Heron:1800):1500):1200,"
    "((Lark:1400,Owl:1400):1700,(Swift:1700,Wren:1700):1400):1400);"
)
LENDER, BORROWER, CONTACT_AGE, LOAN_CHANCE = "Heron", "Lark", 500.0, 0.2


def write_example(folder: Path) -> None:
    """Write the cognates and their tree, and in `truth.json` the parameters too."""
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
    (folder / COGNATES.name).write_text(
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
    _write_tree(folder / COGNATES_TREE.name, NEWICK)


def write_contact(folder: Path) -> None:
    """Write the multistate characters and their tree."""
    newick = parse_newick(CONTACT_NEWICK)
    languages = tuple(label for label in newick.labels if label)
    tree, _ = from_newick(newick, languages)
    contact = Contacts(
        jnp.array([True]),
        jnp.array([[languages.index(LENDER), languages.index(BORROWER)]]),
        jnp.array([CONTACT_AGE]),
        jnp.array([[1 - LOAN_CHANCE, LOAN_CHANCE, 0]]),
    )
    changes = Changes(
        tree.lengths[:, None], CHANGE_RATE, TO_HOMOPLASTIC, FROM_HOMOPLASTIC, CHANGE_SHAPE
    )
    like = blank_characters(languages, lexical=MEANINGS)
    process = Homoplasy(tree, changes, ROOT_HOMOPLASTIC, like=like, contacts=contact)
    cells = jax.jit(Homoplasy.simulate, static_argnums=2)(process, jax.random.key(SEED), like)
    characters = recorded_characters(
        np.asarray(cells), like, np.ones(len(languages)), np.random.default_rng(SEED)
    )
    states = tuple(tuple("h" if x == "0" else x for x in each) for each in characters.states)
    lettered = replace(characters, states=states)
    characters = Characters.build(languages, map(lettered.character, range(MEANINGS)))
    write(Dataset(characters), folder / CHARACTERS.name, overwrite=True)
    _write_tree(folder / CHARACTERS_TREE.name, CONTACT_NEWICK)


def _write_tree(path: Path, newick: str) -> None:
    path.write_text(f"#NEXUS\nBEGIN TREES;\nTREE truth = [&R] {newick}\nEND;\n")


if __name__ == "__main__":
    write_example(Path(__file__).parent)
    write_contact(Path(__file__).parent)
