"""The experiments of Ryder and Nicholls's supplement: default fits to data that break the model.

One tree of 20 languages has its traits drawn in each way, with 8 calibrated clades chosen afresh.
Only the fit within the model is a check that can fail. The others measure a bias.
"""

import ppl_lang
from ppl_lang.data.newick import names_below, parse_newick

FAMILY = {"languages": 20, "clades": 8, "characters": 600, "seed": 1}
PARAMETERS = {
    "root_age": 7600.0,
    "death_rate": 2.23e-4,
    "catastrophe_strength": 0.2,
    "catastrophe_rate": 2e-4,
}
EXPERIMENTS = {
    "within the model": {},
    "global, b = 0.1": {"borrowing": 0.1},
    "local, b = 0.1": {"borrowing": 0.1, "borrowing_depth": 1000},
    "global, b = 0.5": {"borrowing": 0.5},
    "local, b = 0.5": {"borrowing": 0.5, "borrowing_depth": 1000},
    "ν = 2κλ/μ": {"catastrophe_births": 2},
    "ν = κλ/2μ": {"catastrophe_births": 0.5},
}


def clades_of(newick):
    tree = parse_newick(newick)
    below = names_below(tree.parents[:-1], tree.labels)
    return {frozenset(clade) for clade in below[:-1] if len(clade) > 1}


def experiment(name, departure):
    family = ppl_lang.simulate(set=PARAMETERS, **FAMILY, **departure)
    summary = ppl_lang.fit(family.data, seed=1, max_minutes=5).summary
    true = clades_of(family.truth["newick"])
    found = {frozenset(each["taxa"]) for each in summary["clades"] if each["probability"] > 0.5}
    figures = [summary["parameters"][each] for each in PARAMETERS]
    print(
        name,
        f"converged {summary['converged']}",
        f"{len(found & true)} of {len(true)} clades, {len(found - true)} false",
        *("{mean:.4g} ({hpd95[0]:.4g}–{hpd95[1]:.4g})".format(**each) for each in figures),
        sep=" | ",
        flush=True,
    )
    if not departure:
        for value, each in zip(PARAMETERS.values(), figures, strict=True):
            assert abs(each["mean"] - value) < 3.5 * each["sd"]


if __name__ == "__main__":
    print("truth:", PARAMETERS)
    for name, departure in EXPERIMENTS.items():
        experiment(name, departure)
