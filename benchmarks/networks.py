"""Homoplasy fits on simulated networks, scored against the truth.

python benchmarks/networks.py ../shared/reference/networks/*.csv

Beside each table lies a JSON file with the true `newick` and `contacts`. A split or a contact is
found if its probability is above a half, and a contact must have exactly the true two clades.
"""

import argparse
import json
from pathlib import Path

import ppl_lang
from ppl_lang.data.newick import names_below, parse_newick


def true_splits(newick, languages):
    tree = parse_newick(newick)
    below = map(set, names_below(tree.parents[:-1], tree.labels))
    sides = (set(languages) - clade if languages[0] in clade else clade for clade in below)
    return {frozenset(side) for side in sides if 1 < len(side) < len(languages) - 1}


def ends(contact):
    return frozenset(frozenset(contact[end]) for end in "ab")


def score(path, draws):
    summary = ppl_lang.fit(path, model="homoplasy", draws=draws, seed=1).summary
    truth = json.loads(path.with_suffix(".json").read_text())
    true = true_splits(truth["newick"], summary["taxa"])
    found = {frozenset(each["taxa"]) for each in summary["clades"] if each["probability"] > 0.5}
    chances = {ends(each): each["probability"] for each in summary["contacts"]}
    of_true = [round(chances.pop(ends(each), 0), 2) for each in truth["contacts"]]
    print(
        f"{path.stem}: {len(found & true)} of {len(true)} splits and {len(found - true)} false;",
        f"true contacts {of_true}, likeliest other {max(chances.values(), default=0):.2f};",
        "converged {converged}, {wall_seconds:.0f} s, {cpu_seconds:.0f} CPU-s".format(**summary),
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--draws", type=int, help="in each chain; by default, until converged")
    args = parser.parse_args()
    for table in args.tables:
        score(table, args.draws)
