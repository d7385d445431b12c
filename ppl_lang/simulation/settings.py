"""What a simulated family is like, where nothing else is asked for."""

import numpy as np

from ppl_lang.data import Calibration, Character, Characters, Traits
from ppl_lang.data.newick import names_below
from ppl_lang.trees import Tree

ROOT_AGE = 6_000.0
MEANINGS = 200
# Parameters of the size that real families show. A model takes those that it has.
REALISTIC = {
    **{"death_rate": 2e-4, "catastrophe_strength": 0.2, "catastrophe_rate": 1e-4},
    **{"observed_fraction": 0.95, "edge_spread": 0.3, "meaning_spread": 0.5},
    **{"frequency": 0.05, "alpha": 0.1, "switching": 0.1, "gamma_shape": 2.0},
    **{"gain_ratio": 0.05, "root_present": 0.05},
    **{"rate_spread": 0.4, "change_shape": 4.0, "borrowability": 0.9},
    **{"to_homoplastic": 0.05, "from_homoplastic": 0.5, "root_homoplastic": 0.1},
    **{"outlier_weight": 0.01, "outlier_concentration": 5.0},
    **{"turnover": 0.3, "sampled_fraction": 0.8},
}
CHANGE_RATES = {"binary": 2e-5, "multistate": 1.5e-4}
# A calibration's bounds lie this far on each side of its node's age.
_SLACK = 0.1


def blank_traits(languages: tuple[str, ...], count: int, meanings: int) -> Traits:
    """Data that have only a size and kinds, for a model to be run on."""
    traits = Traits.of(languages, np.ones((len(languages), count)))
    names = tuple(f"meaning{number * min(meanings, count) // count + 1}" for number in range(count))
    return Traits(languages, traits.cells, traits.labels, names)


def blank_characters(languages: tuple[str, ...], **counts: int) -> Characters:
    """So many of each type, all with one homoplastic state."""
    cells = [(str(min(row, 1)),) for row in range(len(languages))]
    prefixes = {"lexical": "meaning", "morphological": "M", "phonological": "P"}
    characters = (
        Character(f"{prefixes[kind]}{number + 1}", kind, cells, ("0",))
        for kind, count in counts.items()
        for number in range(count)
    )
    return Characters.build(languages, characters)


def with_ancient(tree: Tree, count: int, rng: np.random.Generator) -> Tree:
    """Some languages end part of the way down their edges."""
    leaves, ages = rng.permutation(tree.topology.languages)[:count], np.array(tree.ages)
    ages[leaves] += rng.uniform(0.3, 0.8, count) * (
        ages[tree.topology.parents[leaves]] - ages[leaves]
    )
    return tree._replace(ages=ages)  # type: ignore[arg-type]


def calibrations_on(
    tree: Tree, languages: tuple[str, ...], clades: int, rng: np.random.Generator
) -> tuple[Calibration, ...]:
    """Bounds around the true ages of some clades below the root, and of every ancient language."""
    count, below = len(languages), names_below(np.asarray(tree.topology.parents), languages)
    nodes = [
        *np.flatnonzero(tree.ages[:count] > 1e-6),
        *count + rng.permutation(count - 2)[:clades],
    ]
    return tuple(
        Calibration(
            below[node][0] if node < count else f"clade{node - count + 1}",
            tuple(below[node]),
            float(np.floor(tree.ages[node] * (1 - _SLACK))),
            float(np.ceil(tree.ages[node] * (1 + _SLACK))),
        )
        for node in nodes
    )
