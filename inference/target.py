"""A NumPyro model as the sampler sees it: its density at a point."""

from contextlib import nullcontext
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float
from numpyro.distributions import biject_to

from ppl_lang.data.names import listed
from ppl_lang.distributions.dollo_histories import Histories
from ppl_lang.distributions.homoplasy import log_sum
from ppl_lang.inference.sites import Site, log_prob
from ppl_lang.inference.survey import Survey
from ppl_lang.trees import Tree
from ppl_lang.trees.contacts import Anchors
from ppl_lang.trees.coordinates import AgeCoordinates
from ppl_lang.trees.memo import recording, replaying

# Not a site: what each contact does to each character. The model sums over all of these, at the
# cost of 3^K trees. The sampler does so once in an iteration, draws one, and then holds it given.
OUTCOMES = "_outcomes"
# Nor is this: where the Dollo model's traits were born and lost, while the topology is held.
HISTORIES = "_ histories"
# A private site with more entries than this is left out of the draws.
_LARGEST_PRIVATE = 10_000


class Point(NamedTuple):
    """A tree, and the value of every other site that is sampled."""

    tree: Tree
    values: dict[str, Array]

    def draw(self, index: int | np.integer | np.ndarray) -> "Point":
        """One or some of the points, where every array has a first axis of draws."""
        return jax.tree.map(lambda x: np.asarray(x)[index], self)


class Density(NamedTuple):
    log_prior: Float[Array, ""]
    log_likelihood: Float[Array, ""]

    def tempered(self, heat: Array | float = 1.0) -> Float[Array, ""]:
        """A heat below 1 weakens the likelihood, and one above sharpens the whole posterior."""
        return jnp.maximum(heat, 1.0) * self.log_prior + heat * self.log_likelihood


class Target(Survey):
    """The posterior of a model."""

    def density(self, point: Point, memo: list[Any] | None = None) -> Density:
        """The log density. `memo` must be of this point's topology and discrete sites."""
        with nullcontext() if memo is None else replaying(memo):
            return self._density(self.sites_at(point), point)

    def density_and_terms(self, point: Point, choices: Array) -> tuple[Density, Array]:
        """The density summed over these choices of outcomes, and its terms for each."""
        sites = self.sites_at(point)
        terms = sites[self.mixture]["fn"].log_terms(sites[self.mixture]["value"], choices)
        return self.total(sites, {self.mixture: log_sum(terms).sum()}), terms

    def with_histories(self, key: Array, point: Point) -> Point:
        """A Gibbs step. At the point that it gives, the density is joint with the histories."""
        ((name, data),) = self.observed.items()
        histories = self.sites_at(point)[name]["fn"].draw_histories(key, data)
        return point._replace(values=point.values | {HISTORIES: jnp.stack(histories)})

    def coordinates(self, point: Point) -> AgeCoordinates:
        """Coordinates for the ages in which every contact stays on its edges."""
        space = self.tree_space.coordinates(point.tree.topology)
        if not self.contacts:
            return space
        lower, upper = Anchors.unpack(point.values[self.contacts]).age_bounds(point.tree)
        return space._replace(
            lower=jnp.maximum(space.lower, lower), upper=jnp.minimum(space.upper, upper)
        )

    def memo(self, point: Point) -> list[Any]:
        """All that the density derives from the topology alone."""
        with recording() as memo:
            self.density(point)
        return memo

    def unconstrain(self, point: Point) -> dict[str, Array]:
        sites = self.sites_at(point)
        return {n: biject_to(sites[n]["fn"].support).inv(point.values[n]) for n in self.continuous}

    def constrain(
        self, point: Point, unconstrained: dict[str, Array], memo: list[Any]
    ) -> tuple[Point, Density]:
        """The point with these continuous values, and their density, Jacobian included.

        Each site is transformed as the model runs, since its support may depend on earlier sites.
        """
        values, log_jacobians = dict(point.values), []

        def value_of(site: Site) -> Array:
            name = site["name"]
            if name in unconstrained:
                transform, free = biject_to(site["fn"].support), unconstrained[name]
                values[name] = transform(free)
                log_jacobians.append(transform.log_abs_det_jacobian(free, values[name]).sum())
            return values[name]

        with replaying(memo):
            prior, likelihood = self._density(self.trace(point.tree, value_of), point)
        return Point(point.tree, values), Density(prior + sum(log_jacobians), likelihood)

    def report(self, key: Array, point: Point, memo: list[Any]) -> tuple[Point, dict[str, Array]]:
        """What a draw records, and the point with its outcomes drawn afresh.

        Sites whose names start with an underscore are private: they are kept, but not reported.
        """
        draw, given = {}, {}
        with nullcontext() if self.mixture else replaying(memo):
            sites = self.sites_at(point)
            if site := sites.get(self.mixture):
                given[self.mixture], explained = site["fn"].explain(key, site["value"])
                outcomes, state, outlier = explained
                point = point._replace(values=point.values | {OUTCOMES: outcomes})
                draw = {
                    "borrowed": outcomes * ~outlier,
                    "homoplastic_state": state,
                    "outlier": outlier,
                }
            prior, likelihood = self.total(sites, given)
        draw |= {
            n: x for n, x in point.values.items() if n[0] == "_" and x.size <= _LARGEST_PRIVATE
        }
        draw |= {"log_posterior": prior + likelihood, "log_likelihood": likelihood}
        return point, draw | self.recorded(point, sites)

    def recorded(self, point: Point, sites: dict[str, Site]) -> dict[str, Array]:
        """The tree, and the value of every public site."""
        tree = point.tree
        tree = tree._replace(ages=self.tree_space.coordinates(tree.topology).snapped(tree.ages))
        tree = self.tree_space.calibrations.with_ancestors(tree)
        return {
            "parents": tree.topology.parents,
            "ages": tree.ages,
            "root_age": tree.root_age,
            "tree_length": tree.lengths.sum(),
        } | {
            name: site["value"]
            for name, site in sites.items()
            if (site["type"] == "deterministic" or name in self.shapes or name in self.fixed)
            and not name.startswith("_")
        }

    def per_character(self, point: Point) -> Float[Array, " characters"]:
        """The log-likelihood of each character of the observed data."""
        sites = self.sites_at(point)
        return jnp.concatenate([sites[n]["fn"].per_character(x) for n, x in self.observed.items()])

    def why_impossible(self, point: Point) -> str:
        """A sentence that names the sites without a finite density."""

        def log_probs() -> dict[str, Array]:
            sites = self.sites_at(point).items()
            return {name: log_prob(site) for name, site in sites if site["type"] == "sample"}

        names = [name for name, each in jax.jit(log_probs)().items() if not np.isfinite(each)]
        return f"The model gives no probability to {listed(names)}. Check any fixed parameters."

    def sites_at(self, point: Point) -> dict[str, Site]:
        return self.trace(point.tree, lambda site: point.values[site["name"]])

    def total(self, sites: dict[str, Site], given: dict[str, Array]) -> Density:
        """The sum over the sites, of which some have their log probability `given`."""
        terms = {False: jnp.zeros(()), True: jnp.zeros(())}
        for name, site in sites.items():
            if site["type"] == "sample":
                terms[site["is_observed"]] += given[name] if name in given else log_prob(site)
        return Density(terms[False], terms[True])

    def _density(self, sites: dict[str, Site], point: Point) -> Density:
        if HISTORIES in point.values:
            ((name, data),) = self.observed.items()
            joint = sites[name]["fn"].log_prob_with(Histories(*point.values[HISTORIES]), data)
            return self.total(sites, {name: joint})
        if not (site := sites.get(self.mixture)):
            return self.total(sites, {})
        terms = site["fn"].log_terms(site["value"], point.values[OUTCOMES][None])
        return self.total(sites, {self.mixture: terms.sum()})
