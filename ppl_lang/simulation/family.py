"""One family, drawn from a model."""

from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from ppl_lang.data import Characters, Dataset, InputError, Traits
from ppl_lang.distributions import BinaryLikelihood, Likelihood, StochasticDollo
from ppl_lang.inference.sites import Site
from ppl_lang.options.commands import SimulateOptions
from ppl_lang.simulation import departures, settings
from ppl_lang.simulation.plan import Plan, plan_simulation
from ppl_lang.simulation.recording import Source, recorded_characters, recorded_traits
from ppl_lang.simulation.truth import describe
from ppl_lang.trees import Tree


class Simulation(NamedTuple):
    data: Dataset  # with its calibrations
    truth: dict[str, Any]  # as in truth.json
    structure: Dataset | None  # of a joint model


def drawn_family(asked: SimulateOptions, seed: int) -> Simulation:
    rng = np.random.default_rng(seed)
    plan = plan_simulation(asked, rng)
    tree, values, likelihoods = _drawn(plan, rng)

    tables: list[Traits | Characters] = []
    for name, likelihood in likelihoods.items():
        like, shown = (
            plan.target.observed[name],
            np.broadcast_to(plan.shown, tree.topology.languages),
        )
        if isinstance(likelihood, BinaryLikelihood):
            if likelihood.observed_fraction is not None:
                shown = np.asarray(likelihood.shown())
            source = _source(likelihood, like, tree, values, asked, rng)
            tables.append(recorded_traits(source, like, shown, asked.missing_by == "meaning", rng))
        else:
            cells = jax.jit(type(likelihood).simulate, static_argnums=2)(
                likelihood, _key(rng), like
            )
            tables.append(recorded_characters(np.asarray(cells), like, shown, rng))
    if not tables:
        raise InputError(
            "The model observes no likelihood of ppl-lang's, so it has no data to draw."
        )

    languages = tables[0].languages
    clades = min(8, len(languages) // 3) if asked.clades is None else asked.clades
    calibrations = plan.calibrations or settings.calibrations_on(tree, languages, clades, rng)
    truth = describe(tree, values, plan.target.axes, plan.target.labels) | {"seed": seed}
    return Simulation(
        Dataset(tables[0], calibrations),
        truth | {"departures": _departures(asked)._asdict()} if _departs(asked) else truth,
        Dataset(tables[1]) if tables[1:] else None,
    )


def _key(rng: np.random.Generator) -> Array:
    return jax.random.key(rng.integers(1 << 63))


def _drawn(
    plan: Plan, rng: np.random.Generator
) -> tuple[Tree, dict[str, Any], dict[str, Likelihood]]:
    """The tree, the value of every site, and the likelihoods that they lead to."""
    target = plan.target

    def run(key: Array, tree: Tree | None) -> tuple[Tree, dict[str, Any], dict[str, Likelihood]]:
        keys = iter(jax.random.split(key, 1 + len(target.shapes)))
        trees, tree_key = [tree], next(keys)

        def grow(prior: Any) -> Tree:
            trees.append(prior.draw(tree_key, plan.root_age) if tree is None else tree)
            return trees[-1]  # type: ignore[return-value]

        def value_of(site: Site) -> Array:
            given = plan.values.get(site["name"])
            return site["fn"].sample(next(keys)) if given is None else given

        sites = target.trace(grow, value_of)
        values = {
            name: site["value"]
            for name, site in sites.items()
            if site["type"] == "deterministic" or name in target.shapes or name in target.fixed
        }
        return trees[-1], values, {name: sites[name]["fn"] for name in target.observed}  # type: ignore[return-value]

    key, tree = _key(rng), plan.tree
    if plan.ancient:
        drawn = jax.device_get(jax.jit(lambda key: run(key, plan.tree)[0])(key))
        tree = settings.with_ancient(drawn, plan.ancient, rng)
    drawn, values, likelihoods = jax.jit(run)(key, tree)
    drawn, values = jax.device_get((target.tree_space.calibrations.with_ancestors(drawn), values))
    # The likelihoods keep the model's order, which a dictionary loses on its way out of JAX.
    return drawn, values, {name: likelihoods[name] for name in target.observed}


def _departures(asked: SimulateOptions) -> departures.Departures:
    depth = asked.borrowing_depth or 1e9
    return departures.Departures(asked.borrowing, depth, asked.catastrophe_births)


def _departs(asked: SimulateOptions) -> bool:
    return asked.borrowing > 0 or asked.catastrophe_births != 1


def _source(
    likelihood: BinaryLikelihood,
    like: Traits,
    tree: Tree,
    values: dict[str, Any],
    asked: SimulateOptions,
    rng: np.random.Generator,
) -> Source:
    meanings = max(len(like.by_meaning()), 1)
    if not _departs(asked):
        evolve = jax.jit(type(likelihood).evolve)

        def in_model() -> tuple[np.ndarray, np.ndarray]:
            numbers = rng.integers(meanings, size=max(like.shape[1], 1000))
            return np.asarray(evolve(likelihood, jax.random.split(_key(rng)), numbers)), numbers

        return in_model

    parents, ages = np.asarray(tree.topology.parents), np.asarray(tree.ages)
    counts, strength = (
        values.get("catastrophes", 0 * parents),
        values.get("catastrophe_strength", 0),
    )
    plain = counts * np.log1p(-strength) - values.get("death_rate", np.nan) * tree.lengths
    given = likelihood.log_survival if isinstance(likelihood, StochasticDollo) else np.zeros(1)
    if given.shape != plain.shape or not np.allclose(given, plain):
        raise InputError("Borrowing and catastrophe_births need the Dollo model with one rate.")
    edges = np.repeat(np.arange(len(parents)), np.asarray(counts, int))
    times = rng.uniform(ages[edges], ages[parents[edges]])
    history = departures.History(
        parents,
        ages,
        float(values["death_rate"]),
        list(zip(times.tolist(), edges.tolist(), strict=True)),
        float(strength),
        float(values.get("catastrophe_rate", 0)),
    )

    def departing() -> tuple[np.ndarray, np.ndarray]:
        held = departures.evolve(history, _departures(asked), settings.MEANINGS, rng)
        return held, rng.integers(meanings, size=len(held.T))

    return departing
