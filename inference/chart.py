"""All that is continuous at a point, as one vector of unconstrained numbers."""

from typing import Any

from jax import Array
from jax.flatten_util import ravel_pytree
from jaxtyping import Float

from ppl_lang.inference.target import Density, Point, Target


class Chart:
    """It holds the topology and the discrete sites of `point`, which lies at `position`."""

    def __init__(self, target: Target, point: Point, memo: list[Any]) -> None:
        self._target, self._point, self._memo = target, point, memo
        self.space, self.values = target.coordinates(point), target.unconstrain(point)
        ages = self.space.from_ages(point.tree.ages)
        self.position, self._unravel = ravel_pytree((ages, self.values))

    def locate(self, position: Float[Array, " coordinates"]) -> tuple[Point, Density]:
        """The point at a position, and the position's density."""
        coordinates, values = self._unravel(position)
        tree = self._point.tree._replace(ages=self.space.to_ages(coordinates))
        point, density = self._target.constrain(self._point._replace(tree=tree), values, self._memo)
        log_jacobian = self.space.log_jacobian(coordinates, tree.ages)
        return point, Density(density.log_prior + log_jacobian, density.log_likelihood)
