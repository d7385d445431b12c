"""Trees as flat arrays, the constraints on them, and coordinates for their ages.

Importing this package switches JAX to float64, which every likelihood here needs.
"""

import jax

from ppl_lang.trees.constraints import Constraints
from ppl_lang.trees.memo import per_topology
from ppl_lang.trees.topology import Topology
from ppl_lang.trees.tree import Tree

jax.config.update("jax_enable_x64", True)

__all__ = ["Constraints", "Topology", "Tree", "per_topology"]
