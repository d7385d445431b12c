"""A NumPyro model as the sampler sees it: its sites, and its density at a point."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float
from numpyro import handlers
from numpyro.distributions import biject_to

from ppl_lang.data import InputError, nearest_name
from ppl_lang.data.names import listed
from ppl_lang.distributions import Catastrophes, Homoplasy, InheritedStates, TreePrior
from ppl_lang.distributions.contacts import ContactPlaces
from ppl_lang.distributions.homoplasy import log_sum
from ppl_lang.distributions.lanes import lay_out
from ppl_lang.distributions.plates import CHARACTER_PLATE, CONTACT_PLATE
from ppl_lang.inference.sites import (
    Site,
    fixed_value,
    is_continuous,
    is_latent,
    log_prob,
    plate_axes,
)
from ppl_lang.trees import Tree
from ppl_lang.trees.contacts import Anchors
from ppl_lang.trees.coordinates import AgeCoordinates
from ppl_lang.trees.memo import recording, replaying
from ppl_lang.trees.tree import EDGE_PLATE, LANGUAGE_PLATE

# Not a site: what each contact does to each character. The model sums over all of these, at the
# cost of 3^K trees. The sampler does so once in an iteration, draws one, and then holds it given.
OUTCOMES = "_outcomes"


class Point(NamedTuple):
    """A tree, and the value of every other site that is sampled."""

    tree: Tree
    values: dict[str, Array]


class Density(NamedTuple):
    log_prior: Float[Array, ""]
    log_likelihood: Float[Array, ""]

    def tempered(self, heat: Array) -> Float[Array, ""]:
        return self.log_prior + heat * self.log_likelihood


class Target:
    """The posterior of `model`, a function of no arguments, with the sites in `fixed` held.

    `catastrophes`, `contacts` and `inherited` name the discrete sites that have kernels, and
    `mixture` names an observed `Homoplasy`. Each is "" if the model has none.
    """

    def __init__(self, model: Callable[[], Any], fixed: Mapping[str, Any] | None = None) -> None:
        self.model = model
        self.fixed: dict[str, np.ndarray] = {}
        jax.eval_shape(lambda: self._survey(fixed or {}))

    def _survey(self, fixed: Mapping[str, Any]) -> None:
        sites = self.trace(None, lambda site: jnp.ones(site["fn"].shape()))

        def only(kind: type, among: Mapping[str, Site]) -> str:
            names = [name for name, site in among.items() if isinstance(site.get("fn"), kind)]
            if len(names) > 1:
                raise InputError(f"A model can have one {kind.__name__}, not {listed(names)}.")
            return "".join(names)

        latent = {name: site for name, site in sites.items() if is_latent(site)}
        if not (tree := only(TreePrior, latent)):
            raise InputError("A model must call sample_tree.")
        prior = latent.pop(tree)["fn"]
        self.tree_space = TreePrior(prior.calibrations, float(prior.max_root_age), prior.uniform_on)
        self.axes = plate_axes(sites)
        self.edge_axes = self.axes[EDGE_PLATE]
        self.labels = {LANGUAGE_PLATE: prior.calibrations.languages}
        for site in sites.values():
            self.labels |= site.get("labels", {})

        public = [name for name in latent if not name.startswith("_")]
        for name, value in fixed.items():
            if name not in public:
                hint = f" The nearest is {nearest_name(name, public)!r}." if public else ""
                raise InputError(f"The model has no parameter {name!r} to fix.{hint}")
            labels = [each for plate, each in self.labels.items() if name in self.axes[plate]]
            self.fixed[name] = fixed_value(latent.pop(name), value, labels[0] if labels else ())
            if name in self.edge_axes and self.fixed[name].ndim:
                raise InputError(f"Edges change with the tree, so fix {name!r} to one number.")

        self.shapes = {name: jnp.shape(site["value"]) for name, site in latent.items()}
        self.continuous = [name for name, site in latent.items() if is_continuous(site)]
        self.catastrophes = only(
            Catastrophes, {n: latent[n] for n in self.edge_axes if n in latent}
        )
        self.contacts, self.inherited = only(ContactPlaces, latent), only(InheritedStates, latent)
        for name in latent.keys() - {
            *self.continuous,
            self.catastrophes,
            self.contacts,
            self.inherited,
        }:
            raise InputError(f"The site {name!r} is discrete, and no kernel can move it.")

        self.mixture = only(Homoplasy, sites)
        self.outcomes_shape = None
        if self.mixture:
            site = sites[self.mixture]
            if site["scale"] is not None:
                raise InputError(f"The site {self.mixture!r} cannot be scaled.")
            self.outcomes_shape = len(site["fn"].contacts.active), site["value"].shape[1]
            self.polymorphic = lay_out(site["value"]).polymorphic
            self.labels[CHARACTER_PLATE] = site["value"].labels
            self.axes[CHARACTER_PLATE] |= dict.fromkeys(
                ["borrowed", "homoplastic_state", "outlier"], -1
            )
            self.axes[CONTACT_PLATE]["borrowed"] = -2
        elif self.contacts or self.inherited:
            raise InputError(
                "Contacts and inherited states need an observed Homoplasy, outside plates."
            )

    def density(self, point: Point, memo: list[Any] | None = None) -> Density:
        """The log density. `memo` must be of this point's topology and discrete sites."""
        with nullcontext() if memo is None else replaying(memo):
            return self._density(self._sites_at(point), point)

    def density_and_terms(self, point: Point, choices: Array) -> tuple[Density, Array]:
        """The density summed over these choices of outcomes, and its terms for each."""
        sites = self._sites_at(point)
        terms = sites[self.mixture]["fn"].log_terms(sites[self.mixture]["value"], choices)
        return self._total(sites, log_sum(terms).sum()), terms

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
        sites = self._sites_at(point)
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

        Sites whose names start with an underscore are private.
        """
        draw = {}
        with nullcontext() if self.mixture else replaying(memo):
            sites = self._sites_at(point)
            mixture = None
            if site := sites.get(self.mixture):
                mixture, (outcomes, state, outlier) = site["fn"].explain(key, site["value"])
                point = point._replace(values=point.values | {OUTCOMES: outcomes})
                draw = {
                    "borrowed": outcomes * ~outlier,
                    "homoplastic_state": state,
                    "outlier": outlier,
                }
            prior, likelihood = self._total(sites, mixture)
        tree = point.tree
        tree = tree._replace(ages=self.tree_space.coordinates(tree.topology).snapped(tree.ages))
        draw |= {
            "parents": tree.topology.parents,
            "ages": tree.ages,
            "log_posterior": prior + likelihood,
            "log_likelihood": likelihood,
            "root_age": tree.root_age,
            "tree_length": tree.lengths.sum(),
        }
        return point, draw | {
            name: site["value"]
            for name, site in sites.items()
            if (site["type"] == "deterministic" or name in self.shapes or name in self.fixed)
            and not name.startswith("_")
        }

    def per_character(self, point: Point) -> Float[Array, " characters"]:
        """The log-likelihood of each character of the observed data."""
        sites = self._sites_at(point).values()
        observed = [site for site in sites if hasattr(site.get("fn"), "per_character")]
        return jnp.concatenate([site["fn"].per_character(site["value"]) for site in observed])

    def why_impossible(self, point: Point) -> str:
        """A sentence that names the sites without a finite density."""

        def log_probs() -> dict[str, Array]:
            sites = self._sites_at(point).items()
            return {name: log_prob(site) for name, site in sites if site["type"] == "sample"}

        names = [name for name, each in jax.jit(log_probs)().items() if not np.isfinite(each)]
        return f"The model gives no probability to {listed(names)}. Check any fixed parameters."

    def trace(self, tree: Tree | None, value_of: Callable[[Site], Array]) -> dict[str, Site]:
        """Run the model on this tree, taking each sampled site's value from `value_of`."""

        def substitute(site: Site) -> Array | None:
            if not is_latent(site) or site["value"] is not None:
                return None
            name, shape = site["name"], site["fn"].shape()
            if isinstance(site["fn"], TreePrior):
                return jnp.zeros(shape) if tree is None else tree.pack()
            if name not in self.fixed:
                return value_of(site)
            return jnp.broadcast_to(self.fixed[name], shape)

        return handlers.trace(handlers.substitute(self.model, substitute_fn=substitute)).get_trace()

    def _sites_at(self, point: Point) -> dict[str, Site]:
        return self.trace(point.tree, lambda site: point.values[site["name"]])

    def _density(self, sites: dict[str, Site], point: Point) -> Density:
        if not (site := sites.get(self.mixture)):
            return self._total(sites, None)
        return self._total(
            sites, site["fn"].log_terms(site["value"], point.values[OUTCOMES][None]).sum()
        )

    def _total(self, sites: dict[str, Site], mixture: Array | None) -> Density:
        """The sum over the sites, with this value for the one named `self.mixture`."""
        terms = {False: jnp.zeros(()), True: jnp.zeros(())}
        for name, site in sites.items():
            if site["type"] == "sample":
                terms[site["is_observed"]] += mixture if name == self.mixture else log_prob(site)
        return Density(terms[False], terms[True])
