from itertools import combinations, product
from math import log
from random import Random

import dendropy
import numpy as np
import pytest
from reconstruct import plain

from ppl_lang.data import InputError
from ppl_lang.reconstruction import lexical_distance, phonological_distance
from ppl_lang.reconstruction.distances import lexical_distances, phonological_distances
from ppl_lang.reconstruction.evidence import gather
from ppl_lang.reconstruction.neighbour_joining import neighbour_joining


def bits(side, count):
    return sum(1 << x for x in range(count) if (x in side) != (0 in side))


@pytest.mark.parametrize("seed", range(20))
def test_path_lengths_give_back_the_tree_with_its_unresolved_nodes(seed):
    rng, count = Random(seed), 11
    inner = sorted(plain.splits_of(plain.random_clades(rng, count), count), key=sorted)
    sides = [*rng.sample(inner, rng.randint(0, len(inner))), *({x} for x in range(count))]
    lengths = [rng.uniform(0.1, 2) for _ in sides]
    rows = np.array([plain.row_of(side, count) for side in sides])
    distances = np.tensordot(lengths, rows[:, None] != rows[..., None], 1)
    expected = {bits(side, count): length for side, length in zip(sides, lengths, strict=True)}
    assert neighbour_joining(distances, 1e-9) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_any_distances_give_dendropy_s_tree(seed, tmp_path):
    count = 10
    upper = np.triu(np.random.default_rng(seed).uniform(1, 2, (count, count)), 1)
    distances = upper + upper.T
    lines = [["", *range(count)], *([x, *row] for x, row in enumerate(distances.tolist()))]
    (path := tmp_path / "d.csv").write_text("\n".join(",".join(map(str, x)) for x in lines))
    with path.open() as file:
        tree = dendropy.PhylogeneticDistanceMatrix.from_csv(file).nj_tree()
    expected = {}
    for node in tree.preorder_node_iter(lambda node: node.parent_node):
        split = bits({int(leaf.taxon.label) for leaf in node.leaf_iter()}, count)
        expected[split] = expected.get(split, 0) + node.edge.length
    assert neighbour_joining(distances, -np.inf) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("method", "kind"), [(lexical_distance, "lexical"), (phonological_distance, "phonological")]
)
def test_the_exact_law_gives_the_exact_edge_lengths(method, kind):
    """Every history once, when each edge changes with probability ½ and so has length log 2."""
    edges = [{0, 1}, {2, 3, 4}, {3, 4}, {0}, {1}, {2}, {3}, {4}]
    rows = []
    for changed in product([False, True], repeat=len(edges)):
        rows.append(row := [0] * 5)
        for state, edge in enumerate(edges, 1):
            for language in edge if changed[state - 1] else ():
                row[language] = state if kind == "lexical" else 1
    result = method(plain.table(rows, kind, () if kind == "lexical" else ("1",)))
    expected = {bits(edge, 5): log(2) for edge in edges} | {bits({0, 1}, 5): 2 * log(2)}
    assert result.lengths == pytest.approx(expected, abs=1e-12)
    assert result.splits == (("3", "4"), ("2", "3", "4"))
    assert not result.conflicts and not result.notes


@pytest.mark.parametrize("seed", range(5))
def test_pairs_are_compared_where_both_are_known(seed):
    rng = Random(seed)
    rows = [rng.choices(["0", "1", "2", "?", "0/1"], [5, 2, 1, 1, 1], k=5) for _ in range(60)]
    evidence = gather(plain.table(rows))
    lexical, phonological = lexical_distances(evidence)[0], phonological_distances(evidence)[0]
    for i, j in combinations(range(5), 2):
        x, y = np.array([(r[i], r[j]) for r in rows if {r[i], r[j]} <= set("012")]).T
        assert lexical[i, j] == pytest.approx(-log(np.mean(x == y)))
        both = np.mean((x == "0") & (y == "0"))
        assert phonological[i, j] == pytest.approx(
            -log(both**2 / np.mean(x == "0") / np.mean(y == "0"))
        )


def test_the_ancestral_state_is_declared_or_else_the_commonest():
    rows = ["00001", "00011", "11000", "00000"]
    lettered = [row.translate(str.maketrans("01", "ba")) for row in rows]
    expected, notes = phonological_distances(gather(plain.table(rows)))
    guessed, guess_notes = phonological_distances(gather(plain.table(lettered)))
    assert np.array_equal(guessed, expected)
    assert not notes and guess_notes[0].endswith("taken as ancestral: 4.")
    declared = plain.table([*lettered, "aaaab", "aaaaa"], homoplastic=("a",))
    expected = phonological_distances(gather(plain.table([*rows, "11110", "11111"])))
    assert np.array_equal(phonological_distances(gather(declared))[0], expected[0])


def test_a_tie_stays_unresolved_and_a_minority_is_named():
    assert not lexical_distance(plain.table(["0011", "0101", "0000"])).splits
    result = lexical_distance(plain.table(["0011", "0101", "0011", "0000"]))
    assert (result.splits, result.conflicts) == ((("2", "3"),), ("c1",))


def test_languages_that_never_agree_stay_finite_and_are_counted():
    result = lexical_distance(plain.table(["0012", "0011"]))
    assert np.isfinite(list(result.lengths.values())).all()
    assert "agree in no character" in result.notes[0] and result.notes[0].endswith(": 4.")


@pytest.mark.parametrize(
    ("characters", "message"),
    [
        (plain.table(["001?"]), "known in '3'; exclude '3'"),
        (plain.table(["001?", "00?1"]), "known in '2' and '3'"),
        (plain.table(["001h"], homoplastic=("h",)), "'quartets' can use them"),
        (plain.table(["0011"], "phonological"), "needs lexical or morphological"),
    ],
)
def test_data_without_a_distance_are_refused(characters, message):
    with pytest.raises(InputError, match=message):
        lexical_distance(characters)
