"""Tree priors in which lineages split, and may die out, at steady rates."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike
from jaxtyping import Float
from numpyro.distributions import constraints

from ppl_lang.data import InputError
from ppl_lang.data.names import listed
from ppl_lang.distributions.tree_priors import UNBOUNDED, TreePrior, Weighting
from ppl_lang.trees import Constraints, Tree
from ppl_lang.trees.constraints import Placement

_SHARES = ("turnover", "sampled_fraction", "attested_fraction")


class BirthDeath(TreePrior):
    """Lineages split at rate λ and die at rate μ, and a living one is in the data with chance ρ.

    `diversification_rate` is λ - μ, `turnover` is μ/λ, and `sampled_fraction` is ρ. With an
    `attested_fraction`, ψ/(μ + ψ), lineages are also recorded as ancient languages at rate ψ: this
    is the fossilised birth-death prior (Stadler 2010). The density is conditioned on the root's
    age and on both its lineages being in the data, and a factor λ makes it Yule's at μ = 0, ρ = 1.
    """

    arg_constraints = {  # noqa: RUF012
        "diversification_rate": constraints.positive,
        **dict.fromkeys(_SHARES, constraints.unit_interval),
    }
    pytree_data_fields = ("diversification_rate", "birth", "recording", *_SHARES)

    def __init__(
        self,
        calibrations: Constraints,
        diversification_rate: Any,
        turnover: Any,
        sampled_fraction: ArrayLike = 1.0,
        attested_fraction: Any = None,
        max_root_age: float = UNBOUNDED,
        uniform_on: Weighting = "labelled-histories",
    ) -> None:
        self.diversification_rate, self.sampled_fraction = diversification_rate, sampled_fraction
        self.turnover, self.attested_fraction = turnover, attested_fraction
        self.birth, self.recording = diversification_rate / (1 - turnover), None
        if attested_fraction is not None:
            self.recording = self.birth * turnover * attested_fraction / (1 - attested_fraction)
        super().__init__(calibrations, max_root_age, uniform_on)

    def log_age_density(self, tree: Tree, placement: Placement) -> Float[Array, ""]:
        table, count = self.calibrations, tree.topology.languages
        is_ancestor = np.isin(np.arange(count), table.ancestors)
        is_ancient = (table.max[:count] > 0) | is_ancestor
        if self.recording is None and is_ancient.any():
            names = listed(np.array(table.languages)[is_ancient].tolist())
            raise InputError(f"Ancient languages ({names}) need the fossilised birth-death prior.")

        birth, net, ages = self.birth, self.diversification_rate, table.with_ancestors(tree).ages
        recording = 0.0 if self.recording is None else self.recording
        speed = jnp.sqrt((net - recording) ** 2 + 4 * birth * recording)
        lean = (2 * birth * self.sampled_fraction + recording - net) / speed
        decayed = jnp.exp(-speed * ages) * (1 - lean)
        # Along an edge nothing else that is seen happens, with chance q(top) / q(bottom).
        log_q = np.log(4) - speed * ages - 2 * jnp.log(decayed + 1 + lean)
        seen = (net - recording + speed * (1 + lean - decayed) / (1 + lean + decayed)) / (2 * birth)

        edges = log_q[tree.topology.parents] - log_q[:-1]
        total = edges.sum() - edges[table.ancestors].sum()
        total += (count - 1 - is_ancestor.sum()) * jnp.log(birth)
        total += np.sum(~is_ancient) * jnp.log(self.sampled_fraction)
        if is_ancient.any():
            total += is_ancient.sum() * jnp.log(recording)
            total += jnp.log1p(-seen[np.flatnonzero(is_ancient & ~is_ancestor)]).sum()
        lineages = 2 - jnp.sum(tree.topology.parents[table.ancestors] == tree.topology.root)
        return total - lineages * jnp.log(seen[-1])

    def random_ages(self, key: Array, depths: Array, root_age: float | None) -> Array:
        """Each inner node is uniform in u(age), and the root has density u^(L-2) exp(-net age)."""
        if self.recording is not None:
            raise InputError("A fossilised birth-death tree is drawn by a fit with prior_only.")
        net, seen = self.diversification_rate, self.birth * self.sampled_fraction

        def u_of(age: ArrayLike) -> Array:
            return -seen * jnp.expm1(-net * age) / (seen + (net - seen) * jnp.exp(-net * age))

        def age_of(u: Array) -> Array:
            return jnp.log1p(net * u / (seen * (1 - u))) / net

        def attempt(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            key, draw = jax.random.split(carry[0])
            place, test = jax.random.uniform(draw, (2,))
            u = u_of(self.max_root_age) * place ** (2 / (len(depths) - 1))
            return key, u, test < jnp.exp(-net * age_of(u))

        if root_age is not None:
            return age_of(depths * u_of(root_age)).at[-1].set(root_age)
        start = key, jnp.zeros(()), jnp.array(False)
        return age_of(depths * lax.while_loop(lambda carry: ~carry[2], attempt, start)[1])


class Yule(BirthDeath):
    """Every lineage splits at `diversification_rate` (θ) a year, and none dies.

    An ancient language's lineage simply ends.
    """

    def __init__(
        self,
        calibrations: Constraints,
        diversification_rate: ArrayLike,
        max_root_age: float = UNBOUNDED,
        uniform_on: Weighting = "labelled-histories",
    ) -> None:
        super().__init__(
            calibrations,
            diversification_rate,
            0.0,
            max_root_age=max_root_age,
            uniform_on=uniform_on,
        )

    def log_age_density(self, tree: Tree, placement: Placement) -> Float[Array, ""]:
        rate, length = self.birth, self.calibrations.with_ancestors(tree).lengths.sum()
        splits = tree.topology.languages - 1 - len(self.calibrations.ancestors)
        return splits * jnp.log(rate) - rate * length
