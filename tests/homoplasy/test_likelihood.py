"""`Homoplasy` against a forward enumeration, on every pattern of five languages."""

from functools import cache
from itertools import pairwise, product
from typing import NamedTuple

import jax
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree
from oracles import pattern_laws as plain
from oracles.plain_marking import lanes_of, plain_log_likelihoods
from scipy import stats
from trees.plain import parents_of

from ppl_lang.data import Characters
from ppl_lang.data.characters import Character
from ppl_lang.distributions import Changes, Homoplasy, Outliers, Quintets
from ppl_lang.trees import Topology, Tree
from ppl_lang.trees.contacts import Contacts
from ppl_lang.trees.memo import recording, replaying

LANGUAGES, EDGES = 5, 8


class Group(NamedTuple):
    """Characters that share their parameters, and show each pattern once."""

    kind: str
    missing: tuple

    @property
    def names(self):
        return {"unknown": (), "seen, unknown": (), "two": ("h0", "h1")}.get(self.kind, ("h0",))

    @property
    def one_way(self):
        return self.seen or self.kind == "irreversible"

    @property
    def seen(self):
        return self.kind.startswith("seen")

    @property
    def states(self):
        return max(len(self.names), 1)

    def outliers(self, concentration=1.0):
        labelled = self.seen and bool(self.names)
        return plain.outlier_law(LANGUAGES, self.missing, concentration, self.names, labelled)

    def recorded(self, law):
        law = plain.as_recorded(law, self.missing)
        law = plain.given_change(law) if self.seen else law
        return plain.as_recorded(law, named=bool(self.names))

    def character(self, pattern):
        declared = () if self.kind == "none" and "h0" not in pattern else self.names or None
        return Character(
            "c", "lexical", [() if x is None else (str(x),) for x in pattern], declared
        )


class Table:
    def __init__(self, kinds, gaps=((), (1,), (0, 3))):
        self.groups = [Group(*each) for each in product(kinds, gaps)]
        self.patterns = [(k, x) for k, group in enumerate(self.groups) for x in group.outliers()]
        self.group = np.array([k for k, _ in self.patterns])
        self.data = Characters.build(
            "ABCDE", [self.groups[k].character(x) for k, x in self.patterns]
        )
        self.changed = np.array([group.seen for group in self.groups])[self.group]

    def lookup(self, laws):
        return np.array([laws[k].get(pattern, 0.0) for k, pattern in self.patterns])


# The recursion is specialised to the most homoplastic states, and to whether any are unknown.
TABLES = {
    "all": Table(["unknown", "known", "none", "two", "irreversible", "seen", "seen, unknown"]),
    "single": Table(["unknown", "known", "none", "irreversible", "seen"]),
    "declared": Table(["known", "seen"]),
}


class Case(NamedTuple):
    children: np.ndarray
    active: np.ndarray
    edges: np.ndarray
    values: dict  # all that has a gradient


def random_tree(rng, count=LANGUAGES):
    """Some of its languages are ancient."""
    ages, roots, children = list(rng.random(count) * (rng.random(count) < 0.4)), [*range(count)], []
    while len(roots) > 1:
        children.append([roots.pop(rng.integers(len(roots))) for _ in range(2)])
        roots.append(len(ages))
        ages.append(max(ages[v] for v in children[-1]) + rng.uniform(0.1, 1))
    return np.array(children), np.array(ages)


def random_case(seed, table, room=0, shape=True, outliers=False):
    rng, size = np.random.default_rng(seed), len(table.groups)
    children, ages = random_tree(rng)
    tops, edges, contact_ages = ages[parents_of(children)], [], []
    while len(edges) < room:
        age = rng.uniform(0, ages[-1])
        if len(alive := np.flatnonzero((ages[:-1] < age) & (age < tops))) > 1:
            edges.append(rng.choice(alive, 2, replace=False))
            contact_ages.append(age)
    values = {name: rng.uniform(0.05, 0.95, size) for name in ("to", "from", "root", "lent")}
    values |= {
        "ages": ages,
        "pace": rng.lognormal(0, 0.5, EDGES),
        "rate": rng.lognormal(-0.7, 0.7, size),
        "shape": rng.lognormal(0, 1, size) if shape else None,
        "contact_ages": np.array(contact_ages),
        "strengths": rng.dirichlet([2, 1, 1], room),
        "outliers": (rng.uniform(0.01, 0.3), rng.lognormal(1, 1)) if outliers else None,
    }
    return Case(children, rng.random(room) < 0.8, np.array(edges, np.int32).reshape(-1, 2), values)


def by_group(table, values):
    """The chances of homoplasy, which an irreversible character does not get to choose."""
    one_way = np.array([group.one_way for group in table.groups])
    return values["to"] * ~one_way + one_way, values["from"] * ~one_way, values["root"] * ~one_way


def distribution(table, case, **extras):
    values, group = case.values, table.group
    tree = Tree(Topology.from_children(case.children), values["ages"])
    to_h, from_h, root = (each[group] for each in by_group(table, values))
    shape = None if values["shape"] is None else values["shape"][group]
    length = (tree.lengths * values["pace"])[:, None]
    return Homoplasy(
        tree,
        Changes(length, values["rate"][group], to_h, from_h, shape),
        root,
        contacts=Contacts(case.active, case.edges, values["contact_ages"], values["strengths"]),
        borrowability=values["lent"][group],
        outliers=values["outliers"] and Outliers(*values["outliers"]),
        changed=table.changed,
        **extras,
    )


@cache
def compiled(table):
    return jax.jit(lambda case: distribution(table, case).per_character(table.data))


def root_law(group, root):
    return [*[root / group.states] * group.states, 1 - root]


def enumerated(table, case):
    values, parents = case.values, parents_of(case.children)
    ages = values["ages"]
    lengths = (ages[parents] - ages[:-1]) * values["pace"]

    def law(k, group):
        to_h, from_h, root = (each[k] for each in by_group(table, values))
        process = plain.Process(to_h, from_h, group.states)
        shape = None if values["shape"] is None else values["shape"][k]
        decays = process.log_decays(values["rate"][k] * lengths, shape)
        places = zip(case.edges, values["contact_ages"], values["strengths"], strict=True)
        contacts = [plain.Contact(*e, age, *values["lent"][k] * s[1:]) for e, age, s in places]
        law = plain.pattern_law(
            parents,
            ages,
            lambda edge, share: process.transitions(share * decays[:, edge]),
            root_law(group, root),
            [each for each, active in zip(contacts, case.active, strict=True) if active],
        )
        if not values["outliers"]:
            return group.recorded(law)
        weight, concentration = values["outliers"]
        return plain.mixed(group.recorded(law), group.outliers(concentration), weight)

    return [law(*each) for each in enumerate(table.groups)]


def assert_same_laws(table, logs, laws):
    expected = table.lookup(laws)
    # The oracle's matrices come from eigenvectors, so their zeros are only right to rounding.
    np.testing.assert_allclose(np.exp(logs), expected, rtol=1e-9, atol=1e-14)
    np.testing.assert_allclose(np.bincount(table.group, np.exp(logs)), 1, rtol=1e-12)
    assert np.isneginf(logs[np.array([x not in laws[k] for k, x in table.patterns])]).all()


SETTINGS = {
    "tree": ("all", 6, {"shape": False}),
    "one contact": ("declared", 6, {"room": 1, "shape": False, "outliers": True}),
    "two contacts": ("single", 16, {"room": 2}),
    "everything": ("all", 6, {"room": 2, "outliers": True}),
}


def cases_of(setting):
    name, count, options = SETTINGS[setting]
    return TABLES[name], [random_case(seed, TABLES[name], **options) for seed in range(count)]


@pytest.mark.parametrize("setting", SETTINGS)
def test_every_pattern_has_its_enumerated_chance_and_they_sum_to_one(setting):
    table, cases = cases_of(setting)
    for case in cases:
        assert_same_laws(table, np.asarray(compiled(table)(case)), enumerated(table, case))


def test_the_cases_have_inactive_contacts_and_contacts_that_share_edges():
    cases = cases_of("two contacts")[1]
    assert {tuple(case.active) for case in cases} >= {(True, False), (False, True), (True, True)}
    assert {len(np.unique(case.edges)) for case in cases if case.active.all()} == {2, 3, 4}


@pytest.mark.parametrize("silent", [[0], [1], [0, 1]], ids=str)
def test_a_contact_of_strength_zero_changes_no_likelihood(silent):
    table, cases = cases_of("two contacts")
    for case in cases:
        strengths, active = case.values["strengths"].copy(), case.active.copy()
        strengths[silent], active[silent] = [1, 0, 0], False
        weak = case._replace(values=case.values | {"strengths": strengths})
        absent = case._replace(active=active)
        np.testing.assert_allclose(compiled(table)(weak), compiled(table)(absent), rtol=1e-10)


def test_what_is_remembered_of_a_topology_serves_other_ages_and_parameters():
    """As in a NUTS trajectory, the outcomes are given. Over all choices, they sum to the law."""
    table, cases = cases_of("one contact")

    @jax.jit
    def replayed(first, second, outcomes):
        with recording() as memo:
            distribution(table, first).log_terms(table.data, outcomes)
        with replaying(memo):
            return distribution(table, second).log_terms(table.data, outcomes)[0]

    rng = np.random.default_rng(0)
    for case, other in pairwise(cases):
        ages = {name: case.values[name] ** 1.5 for name in ("ages", "contact_ages")}
        moved = case._replace(values=other.values | ages)
        choices = (rng.integers(3, size=len(table.group)) + np.arange(3)[:, None]) % 3
        terms = [replayed(case, moved, each[None, None]) for each in choices]
        assert_same_laws(table, np.logaddexp.reduce(terms), enumerated(table, moved))


def test_explicit_quintets_for_each_edge_and_character():
    table = Table(["unknown", "known", "none", "two"])

    @jax.jit
    def per_character(children, ages, quintets, root):
        tree = Tree(Topology.from_children(children), ages)
        return Homoplasy(tree, quintets, root).per_character(table.data)

    for seed in range(4):
        rng, size = np.random.default_rng(seed), len(table.groups)
        (children, ages), roots = random_tree(rng), rng.random(size)
        kept, redrawn, hn = rng.dirichlet([1, 1, 1], (EDGES, size)).T
        nh, nn, new = rng.dirichlet([1, 1, 1], (EDGES, size)).T
        laws = []
        for k, group in enumerate(table.groups):
            count = group.states
            matrices = np.zeros((EDGES, count + 2, count + 2))
            matrices[:, :count, :count] = np.multiply.outer(kept[k], np.eye(count))
            matrices[:, :count, :count] += redrawn[k, :, None, None] / count
            matrices[:, :count, plain.NEW] = hn[k, :, None]
            matrices[:, plain.SAME] = np.column_stack([*[nh[k] / count] * count, nn[k], new[k]])
            law = plain.pattern_law(
                parents_of(children), ages, lambda e, _, m=matrices: m[e], root_law(group, roots[k])
            )
            laws.append(group.recorded(law))
        quintets = Quintets(*(x[table.group].T for x in (1 - hn, hn, nh, nn, new, redrawn)))
        logs = per_character(children, ages, quintets, roots[table.group])
        assert_same_laws(table, np.asarray(logs), laws)


@pytest.mark.parametrize("treatment", ["inherited", "missing"])
@pytest.mark.parametrize("kind", ["known", "unknown"])
def test_a_polymorphic_cell_counts_as_its_inherited_state_or_as_missing(kind, treatment):
    """A state that only polymorphic cells hold may then be shown by one language, or by none."""
    rng, table = np.random.default_rng(0), Table([kind], gaps=[()])
    (group,), states = table.groups, ["h0", "a", "b", "c", "d"]
    rows = [
        [tuple(rng.choice(states, rng.choice([1, 1, 2, 3]), replace=False)) for _ in "ABCDE"]
        for _ in table.patterns
    ]
    data = Characters.build(
        "ABCDE", [Character("c", "lexical", x, group.names or None) for x in rows]
    )
    sizes = [len(cell) for row in data.cells for cell in row if len(cell) > 1]
    per_character = jax.jit(
        lambda case, chosen: distribution(table, case, inherited=chosen).per_character(data)
    )
    for seed in range(4):
        case = random_case(seed, table, outliers=True)
        chosen = rng.integers(sizes) if treatment == "inherited" else None
        picks, expected = iter(() if chosen is None else chosen), []
        for row, labels in zip(data.cells, data.states, strict=True):
            picked = [next(picks, None) if len(cell) > 1 else 0 for cell in row]
            shown = [None if k is None else cell[k] for cell, k in zip(row, picked, strict=True)]
            shown = ["h0" if x is not None and labels[x] == "h0" else x for x in shown]
            table.groups = [Group(kind, tuple(v for v, x in enumerate(shown) if x is None))]
            expected.append(enumerated(table, case)[0][plain.canonical(shown, bool(group.names))])
        np.testing.assert_allclose(np.exp(per_character(case, chosen)), expected, rtol=1e-9)


def test_explanations_are_drawn_with_their_enumerated_chances():
    """Counts over all patterns, of each outcome, of outliers and of each homoplastic state."""
    table, draws = Table(["unknown"], gaps=[(1,)]), 4_000
    case = random_case(0, table, room=1, outliers=True)._replace(active=np.array([True]))
    values, (group,) = case.values, table.groups
    explain = jax.vmap(lambda x, key: distribution(table, x).explain(key, table.data), (None, 0))
    keys = jax.random.split(jax.random.key(0), draws)
    totals, drawn = jax.device_get(jax.jit(explain)(case, keys))
    whole = table.lookup(enumerated(table, case))
    np.testing.assert_allclose(totals, np.log(whole).sum())

    weight, concentration = values["outliers"]
    events = [(drawn.outlier, weight * table.lookup([group.outliers(concentration)]))]
    for k in 1, 2:
        sure = values | {"lent": np.ones(1), "strengths": np.eye(3)[[k]]}
        given = table.lookup(enumerated(table, case._replace(values=sure)))
        events.append(
            (drawn.outcomes[:, 0] == k, values["lent"] * values["strengths"][0, k] * given)
        )
    named = Table(["known"], gaps=[(1,)])
    (law,) = enumerated(named, case._replace(values=values | {"outliers": None}))
    for state in 0, 1:
        chances = [
            (x.count(state) > 1)
            * law.get(plain.canonical(["h0" if v == state else v for v in x]), 0)
            for _, x in table.patterns
        ]
        events.append((drawn.homoplastic_state == state, (1 - weight) * np.array(chances)))
    for happened, joint in events:
        low, high = stats.binom.interval(1 - 1e-7, draws, np.minimum(joint / whole, 1))
        assert happened.any()
        assert np.all((low <= happened.sum(axis=0)) & (happened.sum(axis=0) <= high))


def test_gradients_match_finite_differences():
    """Along each parameter in turn, where many lanes are impossible and some contacts inactive."""
    table, cases = cases_of("everything")
    gradient = jax.jit(
        jax.grad(lambda x, case: distribution(table, case._replace(values=x)).log_prob(table.data))
    )
    rng, step = np.random.default_rng(0), 1e-6
    for case in cases:
        slopes = gradient(case.values, case)
        for name, value in case.values.items():
            flat, unravel = ravel_pytree(value)
            direction = rng.normal(size=flat.shape)
            moved = [case.values | {name: unravel(flat + h * direction)} for h in (step, -step)]
            up, down = (compiled(table)(case._replace(values=jax.device_get(x))) for x in moved)
            slope = ravel_pytree(slopes[name])[0] @ direction
            difference = np.sum(up - down) / 2 / step
            np.testing.assert_allclose(slope, difference, rtol=1e-5, atol=1e-4, err_msg=name)


def test_no_underflow_at_a_thousand_languages():
    """On a balanced tree, equal subtrees grow faint together. Rates sweep how faint they get."""
    count, rng = 1024, np.random.default_rng(0)
    patterns = [np.arange(count), np.arange(count) // 2, np.arange(count) % 2 * np.arange(count)]
    # At the last, subtrees of distinct states stay just too faint for one fixed rescaling a node.
    rates = np.append(np.geomspace(1e-6, 1, 40), 4.5e-5)
    characters = [
        Character("c", "lexical", [(str(x),) for x in pattern], ("0",) if k else ())
        for k, pattern in enumerate(patterns)
        for _ in rates
    ]
    data = Characters.build([f"L{k}" for k in range(count)], characters)
    children = np.arange(2 * count - 2).reshape(-1, 2)
    others = [np.full(len(characters), x) for x in (0.1, 0.3, 2.0, 0.2)]
    parameters = np.tile(rates, len(patterns)), *others

    @jax.jit
    def ours(length):
        tree = Tree(Topology.from_children(children), 1.0 * np.arange(2 * count - 1))
        process = Changes(length[:, None], *parameters[:-1])
        return Homoplasy(tree, process, parameters[-1]).per_character(data)

    lanes = lanes_of(data, children)
    for length in np.ones(2 * count - 2), rng.lognormal(0, 1, 2 * count - 2):
        expected = jax.jit(plain_log_likelihoods)(lanes, children, length, *parameters)
        assert np.isfinite(expected).all()
        assert np.median(expected) < 2 * np.log(np.finfo(float).tiny)
        np.testing.assert_allclose(ours(length), expected, rtol=1e-9)
