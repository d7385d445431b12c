"""How many characters the quartet method needs to recover the whole tree (Theorem 7.1).

Run it as `python benchmarks/quartets.py`. It fails if a split is ever false, or if the need
grows faster than the logarithm of the number of languages.
"""

import sys
from bisect import bisect_left

import numpy as np

from ppl_lang.data import Character, Characters
from ppl_lang.reconstruction import quartets
from ppl_lang.reconstruction.splits import as_split, is_inner

SIZES = (8, 16, 32, 64, 128, 256)
TREES = 25
MOST_CHARACTERS = 255
CHANGE = (0.1, 0.3)
HOMOPLASTIC_SHARE = 0.1


def simulate(count: int, characters: int, seed: int) -> tuple[list[Character], set[int]]:
    """Characters and the splits of their Yule tree. No two edges or characters share a rate."""
    rng = np.random.default_rng([count, seed])
    # A lineage is its states, and the lineages that it descends from.
    lineages = [(np.ones(characters, int), ())]
    for birth in range(1, count):
        states, ancestors = lineages.pop(rng.integers(birth))
        for node in (2 * birth, 2 * birth + 1):
            changes = rng.random(characters) < rng.uniform(*CHANGE, characters)
            # The root's two edges are one edge of the unrooted tree, so only one of them changes.
            changes &= node != 2
            recurs = (rng.random(characters) < HOMOPLASTIC_SHARE) & (states != 0)
            lineages.append((np.where(changes, node * ~recurs, states), (*ancestors, node)))
    lineages = [lineages[i] for i in rng.permutation(count)]
    clades = [0] * (2 * count)
    for language, (_, ancestors) in enumerate(lineages):
        for node in ancestors:
            clades[node] |= 1 << language
    table = np.array([states for states, _ in lineages]).T.tolist()
    return (
        [
            Character(f"c{index}", "lexical", [(str(state),) for state in row], ("0",))
            for index, row in enumerate(table)
        ],
        {as_split(clade, count) for clade in clades if is_inner(clade, count)},
    )


def characters_needed(count: int, seed: int) -> int:
    """The point, found by bisection, at which one more character completes the tree."""
    characters, truth = simulate(count, MOST_CHARACTERS, seed)
    languages = [f"L{language}" for language in range(count)]

    def recovers(number: int) -> bool:
        found = set(quartets(Characters.build(languages, characters[:number])).support)
        if found - truth:
            sys.exit(f"A false split: {count} languages, {number} characters, seed {seed}")
        return found == truth

    needed = bisect_left(range(MOST_CHARACTERS + 1), True, lo=1, key=recovers)
    if needed > MOST_CHARACTERS:
        sys.exit(f"{MOST_CHARACTERS} characters are too few: {count} languages, seed {seed}")
    return needed


def main() -> None:
    print("| languages | mean | standard error | most | mean / log2 n |\n|---|---|---|---|---|")
    means = []
    for count in SIZES:
        needed = np.array([characters_needed(count, seed) for seed in range(TREES)])
        means.append(mean := needed.mean())
        error = needed.std(ddof=1) / np.sqrt(TREES)
        cells = f"{mean:.1f} | {error:.1f} | {needed.max()} | {mean / np.log2(count):.1f}"
        print(f"| {count} | {cells} |", flush=True)
    doublings = np.log2(SIZES)
    slope, intercept = np.polyfit(doublings, means, 1)
    fit = np.corrcoef(doublings, means)[0, 1] ** 2
    print(f"characters = {intercept:.1f} + {slope:.1f} log2 n, R² = {fit:.3f}")
    # Under log n every doubling costs the same. Under √n the last two cost 2.8 times the first two.
    early, late = means[2] - means[0], means[-1] - means[-3]
    print(f"the first two doublings cost {early:.1f} characters and the last two {late:.1f}")
    if late > 2 * early:
        sys.exit("The need grows faster than log n")


if __name__ == "__main__":
    main()
