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
from ppl_lang.distributions import Catastrophes, TreePrior
from ppl_lang.trees import Tree
from ppl_lang.trees.memo import recording, replaying
from ppl_lang.trees.tree import EDGE_PLATE, LANGUAGE_PLATE

type Site = dict[str, Any]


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
    """The posterior of `model`, a function of no arguments, with the sites in `fixed` held."""

    def __init__(self, model: Callable[[], Any], fixed: Mapping[str, Any] | None = None) -> None:
        self.model = model
        self.fixed = {name: np.asarray(value, float) for name, value in (fixed or {}).items()}
        sites: dict[str, Site] = {}
        jax.eval_shape(lambda: sites.update(self.trace(None, lambda x: jnp.ones(x["fn"].shape()))))
        latent = {name: site for name, site in sites.items() if _is_latent(site)}

        trees = [name for name, site in latent.items() if isinstance(site["fn"], TreePrior)]
        if len(trees) != 1:
            raise InputError(f"A model must call sample_tree once, not {len(trees)} times.")
        prior = latent.pop(trees[0])["fn"]
        self.tree_space = TreePrior(prior.calibrations, float(prior.max_root_age), prior.uniform_on)

        for name in self.fixed:
            if name not in latent:
                raise InputError(
                    f"The model has no parameter {name!r} to fix. "
                    f"The nearest is {nearest_name(name, list(latent))!r}."
                )
        sampled = {name: site for name, site in latent.items() if name not in self.fixed}
        self.continuous = [n for n, site in sampled.items() if not site["fn"].support.is_discrete]
        discrete = [name for name in sampled if name not in self.continuous]
        self.catastrophes = next((n for n in discrete if _is_catastrophes(sampled[n])), "")
        for name in discrete:
            if name != self.catastrophes:
                raise InputError(f"The site {name!r} is discrete, and no kernel can move it.")

        self.shapes = {name: jnp.shape(site["value"]) for name, site in sampled.items()}
        self.edge_axes = _plate_axes(sites, EDGE_PLATE)
        self.language_axes = _plate_axes(sites, LANGUAGE_PLATE)
        for name in self.edge_axes.keys() & self.fixed.keys():
            if self.fixed[name].ndim:
                raise InputError(f"Edges change with the tree, so fix {name!r} to one number.")

    def density(self, point: Point, memo: list[Any] | None = None) -> Density:
        """The log density. `memo` must be of this point's topology."""
        with nullcontext() if memo is None else replaying(memo):
            return _density(self._sites_at(point))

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
            prior, likelihood = _density(self.trace(point.tree, value_of))
        return Point(point.tree, values), Density(prior + sum(log_jacobians), likelihood)

    def report(self, point: Point, memo: list[Any] | None = None) -> dict[str, Array]:
        """What a draw records. Sites whose names start with an underscore are private."""
        with nullcontext() if memo is None else replaying(memo):
            sites = self._sites_at(point)
            prior, likelihood = _density(sites)
        tree = point.tree
        tree = tree._replace(ages=self.tree_space.coordinates(tree.topology).snapped(tree.ages))
        return {
            "parents": tree.topology.parents,
            "ages": tree.ages,
            "log_posterior": prior + likelihood,
            "log_likelihood": jnp.asarray(likelihood, float),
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
        sites = self._sites_at(point).values()
        observed = [site for site in sites if hasattr(site.get("fn"), "per_character")]
        return jnp.concatenate([site["fn"].per_character(site["value"]) for site in observed])

    def why_impossible(self, point: Point) -> str:
        """A sentence that names the sites without a finite density."""
        sites = {n: site for n, site in self._sites_at(point).items() if site["type"] == "sample"}
        names = [name for name, site in sites.items() if not jnp.isfinite(_log_prob(site))]
        return f"The model gives no probability to {listed(names)}. Check any fixed parameters."

    def trace(self, tree: Tree | None, value_of: Callable[[Site], Array]) -> dict[str, Site]:
        """Run the model on this tree, taking each sampled site's value from `value_of`."""

        def substitute(site: Site) -> Array | None:
            if not _is_latent(site) or site["value"] is not None:
                return None
            name, shape = site["name"], site["fn"].shape()
            if isinstance(site["fn"], TreePrior):
                return jnp.zeros(shape) if tree is None else tree.pack()
            if name not in self.fixed:
                return value_of(site)
            if self.fixed[name].shape not in [(), shape]:
                raise InputError(f"Fix {name!r} to one number, or to an array of shape {shape}.")
            _check_support(name, site["fn"].support, self.fixed[name])
            return jnp.broadcast_to(self.fixed[name], shape)

        return handlers.trace(handlers.substitute(self.model, substitute_fn=substitute)).get_trace()

    def _sites_at(self, point: Point) -> dict[str, Site]:
        return self.trace(point.tree, lambda site: point.values[site["name"]])


def _check_support(name: str, support: Any, value: np.ndarray) -> None:
    """A support that depends on sampled sites is left to the density."""
    with jax.ensure_compile_time_eval():
        inside = jnp.all(support(value))
    if not isinstance(inside, jax.core.Tracer) and not inside:
        raise InputError(f"{name} cannot be {value}: its prior's range is {support}.")


def _is_latent(site: Site) -> bool:
    return site["type"] == "sample" and not site["is_observed"]


def _is_catastrophes(site: Site) -> bool:
    plates = [frame.name for frame in site["cond_indep_stack"]]
    return isinstance(site["fn"], Catastrophes) and plates == [EDGE_PLATE]


def _plate_axes(sites: dict[str, Site], plate: str) -> dict[str, int]:
    """The sites inside a plate, each with the axis of its value that the plate spans."""
    return {
        name: frame.dim - (site["fn"].event_dim if site["type"] == "sample" else 0)
        for name, site in sites.items()
        if site["type"] in ("sample", "deterministic")
        for frame in site["cond_indep_stack"]
        if frame.name == plate
    }


def _log_prob(site: Site) -> Float[Array, ""]:
    log_prob = site["fn"].log_prob(site["value"])
    if not site["is_observed"] and not isinstance(site["fn"], TreePrior):
        # Moves may step outside a support, where not every distribution says so.
        log_prob = jnp.where(site["fn"].support(site["value"]), log_prob, -jnp.inf)
    return jnp.sum(log_prob if site["scale"] is None else site["scale"] * log_prob)


def _density(sites: dict[str, Site]) -> Density:
    terms = {False: jnp.zeros(()), True: jnp.zeros(())}
    for site in sites.values():
        if site["type"] == "sample":
            terms[site["is_observed"]] += _log_prob(site)
    return Density(terms[False], terms[True])
