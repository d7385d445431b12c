"""One run of a model, to learn its sites and which kernel moves each, or why none can."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import handlers
from numpyro.distributions import biject_to, constraints

from ppl_lang.data import InputError, nearest_name
from ppl_lang.data.names import listed
from ppl_lang.distributions import Catastrophes, Homoplasy, InheritedStates, Likelihood, TreePrior
from ppl_lang.distributions.contacts import ContactPlaces
from ppl_lang.distributions.dollo import StochasticDollo
from ppl_lang.distributions.lanes import lay_out
from ppl_lang.distributions.plates import CHARACTER_PLATE, CONTACT_PLATE
from ppl_lang.inference.hyperparameters import (
    check_hyperparameters,
    hyperparameters,
    with_hyperparameters,
)
from ppl_lang.inference.sites import Site, fixed_value, is_continuous, is_latent, plate_axes, shaped
from ppl_lang.trees import Tree
from ppl_lang.trees.tree import EDGE_PLATE, LANGUAGE_PLATE

# The most values that a site can have for a Gibbs update.
_FEW = 32


class Survey:
    """`model` is a function of no arguments, and the sites in `fixed` are held at those values.
    `fixed` may also change hyperparameters.

    `catastrophes`, `contacts` and `inherited` name the discrete sites that have kernels, and
    `mixture` names an observed `Homoplasy`. Each is "" if the model has none. `enumerable` gives
    the values of the sites for Gibbs updates, and `observed` the data of each likelihood.
    """

    def __init__(
        self,
        model: Callable[[], Any],
        fixed: Mapping[str, Any] | None = None,
        moves: Sequence[Any] = (),
    ) -> None:
        self.model, self.moves = model, tuple(moves)
        self.fixed: dict[str, np.ndarray] = {}
        jax.eval_shape(lambda: self._survey(fixed or {}))

    def trace(
        self, tree: Tree | Callable[[TreePrior], Tree] | None, value_of: Callable[[Site], Array]
    ) -> dict[str, Site]:
        """Run the model on this tree, taking each sampled site's value from `value_of`."""

        def substitute(site: Site) -> Array | None:
            if site["type"] == "sample" and site["value"] is not None:
                site["is_given"] = True
            if not is_latent(site):
                return None
            name, shape = site["name"], site["fn"].shape()
            if isinstance(site["fn"], TreePrior):
                given = tree(site["fn"]) if callable(tree) else tree
                return jnp.zeros(shape) if given is None else given.pack()
            if name not in self.fixed:
                return value_of(site)
            return jnp.broadcast_to(self.fixed[name], shape)

        return handlers.trace(handlers.substitute(self.model, substitute_fn=substitute)).get_trace()

    def _first_trace(self) -> dict[str, Site]:
        names = ["the tree"]

        def ones(site: Site) -> Array:
            names.append(repr(site["name"]))
            return jnp.ones(site["fn"].shape(), float if is_continuous(site) else int)

        try:
            return self.trace(None, ones)
        except (jax.errors.ConcretizationTypeError, jax.errors.TracerArrayConversionError) as error:
            raise InputError(
                f"After sampling {names[-1]}, the model uses a sampled value in Python's `if` or "
                "in NumPy, where it has no number. Use jax.numpy, and jnp.where in place of `if`."
            ) from error

    def _survey(self, fixed: Mapping[str, Any]) -> None:
        sites = self._first_trace()
        known = {name: x for site in sites.values() for name, x in hyperparameters(site).items()}
        if changed := {name: fixed[name] for name in fixed if name in known}:
            sites = self._change_priors(changed, known)
        latent = {name: site for name, site in sites.items() if is_latent(site)}
        if not (tree := _only(TreePrior, latent)):
            if given := _only(TreePrior, sites):
                raise InputError(f"The site {given!r} cannot be held. Use --topology.")
            raise InputError("A model must call sample_tree.")
        for name, site in sites.items():
            if site["type"] == "plate" and len(site["value"]) != site["args"][0]:
                raise InputError(f"The plate {name!r} is subsampled, so the density is not exact.")
        prior = latent.pop(tree)["fn"]
        if isinstance(prior.max_root_age, jax.core.Tracer):
            raise InputError(f"The max_root_age of {tree!r} must be a fixed number.")
        self.tree_space = TreePrior(prior.calibrations, float(prior.max_root_age), prior.uniform_on)
        self.axes = plate_axes(sites)
        self.edge_axes = self.axes[EDGE_PLATE]
        self.labels = {LANGUAGE_PLATE: prior.calibrations.languages}
        for site in sites.values():
            self.labels |= site.get("labels", {})
        self.observed = {
            name: site["value"]
            for name, site in sites.items()
            if isinstance(site.get("fn"), Likelihood) and not is_latent(site)
        }
        self.gradient_is_dear = any(sites[name]["fn"].gradient_is_dear for name in self.observed)

        public = [name for name in latent if not name.startswith("_")]
        for name, value in fixed.items():
            if name in changed:
                continue
            if name not in public:
                names = [*public, *known]
                hint = f" The nearest is {nearest_name(name, names)!r}." if names else ""
                raise InputError(f"The model has no parameter {name!r} to fix.{hint}")
            labels = [each for plate, each in self.labels.items() if name in self.axes[plate]]
            self.fixed[name] = fixed_value(latent.pop(name), value, labels[0] if labels else ())
            if name in self.edge_axes and self.fixed[name].ndim:
                raise InputError(f"Edges change with the tree, so fix {name!r} to one number.")
        self._assign_kernels(latent)
        self._find_mixture(sites)
        edges = 2 * len(prior.calibrations.languages) - 2
        are_plain = [_is_plain_dollo(sites[name], edges) for name in self.observed]
        self.has_histories = bool(self.catastrophes) and are_plain == [True]

    def _change_priors(self, given: Mapping[str, Any], old: Mapping[str, Any]) -> dict[str, Site]:
        values = {name: shaped(name, x, jnp.shape(old[name])) for name, x in given.items()}
        values = {name: np.broadcast_to(x, jnp.shape(old[name])) for name, x in values.items()}
        self.model = with_hyperparameters(self.model, values)
        sites = self._first_trace()
        for site in sites.values():
            check_hyperparameters(site, given)
        return sites

    def _assign_kernels(self, latent: dict[str, Site]) -> None:
        self.shapes = {name: jnp.shape(site["value"]) for name, site in latent.items()}
        self.continuous = [name for name, site in latent.items() if is_continuous(site)]
        for name in self.continuous:
            try:
                biject_to(latent[name]["fn"].support)
            except NotImplementedError:
                raise InputError(f"NUTS has no coordinates for the site {name!r}.") from None
        by_edge = {name: latent[name] for name in self.edge_axes if name in latent}
        self.catastrophes = _only(Catastrophes, by_edge)
        self.contacts, self.inherited = _only(ContactPlaces, latent), _only(InheritedStates, latent)
        claimed = {name for move in self.moves for name in move.sites}
        moved = {*self.continuous, self.catastrophes, self.contacts, self.inherited, *claimed}
        self.enumerable = {
            name: _values(site) for name, site in latent.items() if name not in moved
        }

    def _find_mixture(self, sites: dict[str, Site]) -> None:
        self.mixture = _only(Homoplasy, sites)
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


def _only(kind: type, among: Mapping[str, Site]) -> str:
    names = [name for name, site in among.items() if isinstance(site.get("fn"), kind)]
    if len(names) > 1:
        raise InputError(f"A model can have one {kind.__name__}, not {listed(names)}.")
    return "".join(names)


def _is_plain_dollo(site: Site, edges: int) -> bool:
    """A subclass may have another density, of which the histories know nothing."""
    is_dollo = type(site["fn"]) is StochasticDollo and site["scale"] is None
    return is_dollo and site["fn"].log_survival.shape == (edges,)


def _values(site: Site) -> range:
    support = site["fn"].support
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    bounds = (0, 1) if isinstance(support, type(constraints.boolean)) else None
    if isinstance(support, constraints.integer_interval):
        bounds = support.lower_bound, support.upper_bound
    if bounds and not any(isinstance(each, jax.core.Tracer) for each in bounds):
        values = range(int(np.min(bounds[0])), int(np.max(bounds[1])) + 1)
        if len(values) <= _FEW:
            return values
    raise InputError(
        f"The site {site['name']!r} is discrete, and has no fixed range of at most {_FEW} values "
        "for a Gibbs update. Give the model a Move for it, with with_moves."
    )
