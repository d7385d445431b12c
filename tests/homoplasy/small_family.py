"""Four languages with room for two contacts, as the oracle takes them and as the sampler does."""

from functools import cache, partial
from itertools import combinations

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from oracles.contact_posterior import ContactFamily, clade_masks
from oracles.exact_posterior import Family, States
from scipy import stats

from ppl_lang.data import Characters
from ppl_lang.data.characters import Character
from ppl_lang.distributions import (
    Changes,
    Dirichlet,
    Homoplasy,
    InheritedStates,
    Outliers,
    UniformRootAge,
    sample_contacts,
    sample_tree,
)
from ppl_lang.distributions.contacts import STRENGTHS
from ppl_lang.inference import Guide, Point, Target
from ppl_lang.inference.target import OUTCOMES
from ppl_lang.trees import Constraints, Topology, Tree
from ppl_lang.trees.contacts import Anchors
from ppl_lang.trees.tree import EFFECTIVE_LENGTHS

from ..inference import scores
from ..inference.families import calibration

TREES = Family(
    tuple("ABCD"),
    (calibration("D", 200, 1500),),
    max_root_age=6000,
    priors={
        "change_rate": stats.lognorm(0.5, scale=2e-4),
        "borrowability": stats.uniform(0.4, 0.6),
        "pace": stats.lognorm(0.7),
    },
)
# The second character conflicts with the first, and needs a loan unless it is an outlier.
FOUR = ContactFamily(
    TREES,
    characters=(
        ("known", "a a b b"),
        ("known", "a b a b"),
        ("known", "h0 a/b ? a"),
        ("unknown", "a/b a a/c/d c"),
    ),
    room=2,
    expected=1.5,
    strengths=(3.0, 2.0, 1.0),
    to_homoplastic=0.2,
    from_homoplastic=0.5,
    root_homoplastic=0.3,
    shape=1.5,
    outliers=(0.05, 2.0),
)
DATA = Characters.build(
    TREES.languages,
    [
        Character("c", "lexical", row, ("h0",) if kind == "known" else None)
        for (kind, _), row in zip(FOUR.characters, FOUR.cells, strict=True)
    ],
)


def model(data, calibrations):
    tree = sample_tree("tree", UniformRootAge(calibrations, max_root_age=TREES.max_root_age))
    rate = numpyro.sample("change_rate", dist.LogNormal(np.log(2e-4), 0.5))
    with tree.edges():
        lengths = numpyro.sample(EFFECTIVE_LENGTHS, dist.LogNormal(jnp.log(tree.lengths), 0.7))
    strengths = Dirichlet(np.array(FOUR.strengths))
    characters = Homoplasy(
        tree,
        Changes(lengths[:, None], rate, FOUR.to_homoplastic, FOUR.from_homoplastic, FOUR.shape),
        FOUR.root_homoplastic,
        contacts=sample_contacts(tree, FOUR.room, FOUR.expected, strengths),
        borrowability=numpyro.sample("borrowability", dist.Uniform(0.4, 1.0)),
        outliers=Outliers(*FOUR.outliers),
        inherited=numpyro.sample("_inherited", InheritedStates(data)),
    )
    numpyro.sample("characters", characters, obs=data)


def target_and_guide():
    constraints = Constraints(TREES.languages, TREES.calibrations)
    return Target(partial(model, DATA, constraints)), Guide.of(DATA)


@cache
def exact_draws(law, points=20_000, draws=50_000):
    """Independent states in a random order, and their weights."""
    rng = np.random.default_rng(0)
    effort = draws / points / len(TREES.topologies())
    states, weights = scores.thinned(getattr(FOUR, law)(points, rng), effort, rng)
    order = rng.permutation(len(weights))
    return take(states, order), weights[order] / weights.min()


def take(states, rows):
    return States(*(x[rows] for x in states[:2]), {n: x[rows] for n, x in states.values.items()})


def point_of(target, state):
    values = state.values
    tree = Tree(Topology.from_children(state.parents.argsort().reshape(-1, 2)), state.ages)
    return Point(
        tree,
        {
            "change_rate": values["change_rate"],
            "borrowability": values["borrowability"],
            EFFECTIVE_LENGTHS: values["pace"] * tree.lengths,
            STRENGTHS: values["strengths"],
            OUTCOMES: values["outcomes"].astype(jnp.int8),
            target.contacts: Anchors(*(values[n] for n in _ANCHORS)).pack(),
            target.inherited: 1.0 * values["inherited"],
        },
    )


def state_of(target, point):
    tree, values = point
    anchors = Anchors.unpack(values[target.contacts])
    found = dict(zip(_ANCHORS, anchors, strict=True)) | {
        "ends": anchors.edges(tree),
        "change_rate": values["change_rate"],
        "borrowability": values["borrowability"],
        "pace": values[EFFECTIVE_LENGTHS] / tree.lengths,
        "strengths": values[STRENGTHS],
        "outcomes": values[OUTCOMES],
        "inherited": values[target.inherited],
    }
    return States(tree.topology.parents, tree.ages, found)


_ANCHORS = "active", "anchors", "contact_ages"


def statistics(states):
    """Those of the Dollo model, with contacts' ends in place of catastrophes, and more."""
    parents, ages, values = states
    active, ends, rows = values["active"], values["ends"], np.arange(len(ages))[:, None, None]
    on_edges = (active[..., None, None] & (ends[..., None] == np.arange(parents.shape[1]))).sum(
        (1, 2)
    )
    shared = {name: values[name] for name in TREES.priors} | {"catastrophes": on_edges}
    found = scores.statistics(TREES, States(parents, ages, shared))
    found = {name.replace("catastrophe", "contact end"): x for name, x in found.items()}

    def by_contact(name, each):
        found[name] = np.where(active, each, 0).sum(axis=1)

    lengths = np.take_along_axis(ages, parents, 1) - ages[:, :-1]
    logs, at_root = np.log(values["pace"] * lengths), parents == parents.shape[1]
    found |= {"log effective": logs.sum(1), "log effective at the root": (logs * at_root).sum(1)}
    found["log pace at the root"] = (np.log(values["pace"]) * at_root).sum(1)
    clades, depth = clade_masks(parents)[rows, ends], values["contact_ages"] / ages[:, -1:]
    room = ages[rows, parents[rows, ends]].min(axis=2) - ages[rows, ends].max(axis=2)
    by_contact("depth", depth)
    by_contact("depth²", depth**2)
    by_contact("contact's age", values["contact_ages"])
    by_contact("contact's room", room / ages[:, -1:])
    by_contact("contacts by root", np.log(ages[:, -1:] / 3000))
    by_contact("languages in contact", np.bitwise_count(clades).sum(axis=2) - 2)
    by_contact("anchor is not the first", (clades % (1 << values["anchors"]) > 0).sum(axis=2))
    for a, b in combinations(range(len(TREES.languages)), 2):
        for pair in [a, b], [b, a]:
            by_contact(f"contact of {pair}", (clades == 1 << np.array(pair)).all(axis=2))
    for k in range(3):
        by_contact(f"log strength {k}", np.log(values["strengths"][..., k]))
        found[f"all log strengths {k}"] = np.log(values["strengths"][..., k]).sum(axis=1)
    found |= {f"contact {k} is active": active[:, k] for k in range(FOUR.room)}
    if "outcomes" not in values:
        return found
    for cell, inherited in enumerate(values["inherited"].T):
        found |= {f"cell {cell} inherits {k}": inherited == k for k in range(2)}
    for character, outcomes in enumerate(values["outcomes"].T):
        found[f"{character} is lent twice"] = (outcomes > 0).all(axis=0)
        for k in 1, 2:
            by_contact(f"{character} has outcome {k}", k == outcomes.T)
    return found
