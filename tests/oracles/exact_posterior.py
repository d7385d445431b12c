"""The posterior of a small family, by a sum over topologies and a quadrature over all the rest.

It is plain NumPy, written from the definitions of the model, and shares no code with the sampler.
Each point of a unit cube becomes ages, parameters and catastrophe counts, and gets a weight.
"""

from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc


class States(NamedTuple):
    """One row for each state. Leaves come first, and every child before its parent."""

    parents: np.ndarray
    ages: np.ndarray
    values: dict


def leaves(tree):
    """A tree is a leaf's number or a pair of trees."""
    return leaves(tree[0]) | leaves(tree[1]) if isinstance(tree, tuple) else frozenset([tree])


def _insertions(tree, part, parts):
    yield tree, part
    if tree not in parts:
        yield from ((new, tree[1]) for new in _insertions(tree[0], part, parts))
        yield from ((tree[0], new) for new in _insertions(tree[1], part, parts))


def _resolutions(parts, choose):
    trees = parts[:1]
    for part in parts[1:]:
        trees = choose([new for tree in trees for new in _insertions(tree, part, parts)])
    return trees


def _poisson_quantile(uniform, mean):
    counts, term, count = np.zeros_like(mean), np.exp(-mean), 0
    while ((uniform := uniform - term) > 1e-12).any():
        counts += uniform > 1e-12
        count += 1
        term = term * mean / count
    return counts


@dataclass
class Family:
    """`priors` are SciPy's, and so are `spacings`, which replace them in laying out the points.

    A `pace` multiplies one edge's death rate.
    """

    languages: tuple
    calibrations: tuple = ()
    max_root_age: float = 16_000
    priors: dict = field(default_factory=dict)
    spacings: dict = field(default_factory=dict)
    traits: tuple = ()  # strings of 0, 1 and ?, with one character for each language
    min_present: int = 2

    @cached_property
    def _calibrated(self):
        return {frozenset(map(self.languages.index, each.taxa)): each for each in self.calibrations}

    def topologies(self, choose=list):
        """All that have the calibrated clades, unless `choose` thins the options at each step."""

        def within(group):
            if len(group) == 1:
                return list(group)
            inner = {each for each in self._calibrated if each < group}
            inner |= {frozenset([leaf]) for leaf in group}
            parts = sorted((x for x in inner if not any(x < y for y in inner)), key=min)
            choices = product(*map(within, parts))
            return [tree for each in choices for tree in _resolutions(list(each), choose)]

        return within(frozenset(range(len(self.languages))))

    def random_topology(self, rng):
        return self.topologies(lambda options: [options[rng.integers(len(options))]])[0]

    def sobol(self, points, rng):
        return qmc.Sobol(self.dimensions, rng=rng).random(points)

    @property
    def dimensions(self):
        return 2 * len(self.languages) - 1 + sum(self._sizes.values())

    @cached_property
    def _sizes(self):
        count = len(self.languages)
        sizes = {"observed_fraction": count, "pace": 2 * count - 2}
        sizes = {name: sizes.get(name, 1) for name in self.priors}
        return sizes | ({"catastrophes": 2 * count - 2} if "catastrophe_rate" in sizes else {})

    def weigh(self, topologies, cube):
        """For each topology, the states at these points of the cube, and their weights."""
        count = len(self.languages)
        ends = np.cumsum([2 * count - 1, *self._sizes.values()])
        for_ages, *columns, _ = np.split(cube.T.copy(), ends)
        uniforms = dict(zip(self._sizes, columns, strict=True))
        drawn = {name: x.ppf(uniforms[name]) for name, x in (self.priors | self.spacings).items()}
        spread = 1.0
        for name, spacing in self.spacings.items():
            spread *= np.prod(self.priors[name].pdf(drawn[name]) / spacing.pdf(drawn[name]), axis=0)
        for topology in topologies:
            clades, children = _numbered(topology, count)
            parents = np.argsort(np.ravel(children[count:])) // 2 + count
            ages, weights = self._ages(clades, children, for_ages)
            weights = spread * weights * self._tree_prior(clades, children, ages)
            lengths, values = ages[parents] - ages[:-1], dict(drawn)
            if "catastrophes" in uniforms:
                means = values["catastrophe_rate"] * lengths
                values["catastrophes"] = _poisson_quantile(uniforms["catastrophes"], means)
            if self.traits:
                weights = weights * self._likelihood(clades, children, lengths, values)
            values = {name: x[0] if len(x) == 1 else x.T for name, x in values.items()}
            yield States(np.tile(parents, (len(cube), 1)), ages.T, values), weights

    def weigh_at_random(self, topologies, points, rng):
        """As `weigh`, with all the points independent."""
        for topology in topologies:
            yield from self.weigh([topology], rng.random((points, self.dimensions)))

    def _ages(self, clades, children, uniforms):
        """Ages inside all their bounds, and the volume that each point stands for."""
        lower, upper, squeezed = [], [], []
        for clade, pair in zip(clades, children, strict=True):
            ranges = [(lower[child], np.inf) for child in pair]
            below = filter(None, (self._calibrated.get(clades[child]) for child in pair))
            ranges += [(each.originate_min, each.originate_max) for each in below]
            own = self._calibrated.get(clade)
            if own and (own.min > 0 or own.max < np.inf):
                ranges.append((own.min, own.max))
            lows, highs = zip(*ranges or [(0, 0)], strict=True)
            lower.append(max(lows))
            upper.append(min(highs))
            squeezed.append(1 + sum(squeezed[v] for v in pair if upper[v] == np.inf))

        ages, volume = np.full(uniforms.shape, float(self.max_root_age)), 1.0
        for node in reversed(range(len(clades))):
            # A node that shares its room with n - 1 descendants is like the oldest of n uniform
            # ages, so the points are spread evenly over its n-th power.
            n = squeezed[node] if node < len(clades) - 1 else 1
            floor = float(lower[node]) ** n
            room = np.maximum(np.minimum(ages[node], upper[node]) ** n - floor, 0)
            ages[[node, *children[node]]] = (floor + uniforms[node] * room) ** (1 / n)
            if lower[node] != upper[node]:
                volume = volume * room / (n * ages[node] ** (n - 1))
        return ages, volume

    def _tree_prior(self, clades, children, ages):
        """Uniform on topologies, and nearly so on the root's age."""
        count, bound, floors = len(self.languages), self.max_root_age, {}
        for clade, each in self._calibrated.items():
            node = clades.index(clade)
            if each.originate_max < bound:
                parent = next(v for v, pair in enumerate(children) if node in pair)
                floors[parent] = max(floors.get(parent, 0), each.originate_min, each.min)
            elif each.max < bound:
                floors[node] = max(floors.get(node, 0), each.min)

        def least(node):
            if node in floors:
                return floors[node]
            return np.maximum(*map(least, children[node])) if children[node] else ages[node]

        density = np.prod([len(clade) - 1.0 for clade in clades[count:]])
        if not floors:
            return density / (ages[-1] - ages[:count].min(axis=0)) ** (count - 2)
        for node in range(count, len(clades) - 1):
            if not any(clades[node] <= clades[capped] for capped in floors):
                density = density * (bound - least(node)) / (ages[-1] - least(node))
        return density

    def _likelihood(self, clades, children, lengths, values):
        count = len(self.languages)
        survival = np.exp(-values["death_rate"] * values.get("pace", 1) * lengths)
        survival *= (1 - values["catastrophe_strength"]) ** values["catastrophes"]
        survival = [*survival, 0]
        shown = values.get("observed_fraction", np.ones(count))

        def mass(cells):
            """The expected number of traits that look so, where - is a 0 or a ?."""
            alive, dead = [], []
            for cell, chance in zip(cells, shown, strict=True):
                hidden = 1 - chance
                alive.append({"1": chance, "0": 0, "?": hidden, "-": hidden}[cell])
                dead.append({"1": 0, "0": chance, "?": hidden, "-": 1}[cell])
                if cell == "?" and "observed_fraction" not in values:
                    alive[-1] = dead[-1] = 1
            for pair in children[count:]:
                a, b = (survival[v] * alive[v] + (1 - survival[v]) * dead[v] for v in pair)
                alive.append(a * b)
                dead.append(dead[pair[0]] * dead[pair[1]])
            total, ones = 0, {leaf for leaf in range(count) if cells[leaf] == "1"}
            for node, clade in enumerate(clades):
                if ones <= clade:
                    outside = [dead[leaf] for leaf in range(count) if leaf not in clade]
                    total += reduce(np.multiply, outside, (1 - survival[node]) * alive[node])
            return total

        patterns = product("1-", repeat=count)
        registered = sum(mass(cells) for cells in patterns if cells.count("1") >= self.min_present)
        # Where no trait survives two edges, the data are impossible to within rounding.
        registered = np.maximum(registered, 1e-300)
        return reduce(np.multiply, (mass(cells) / registered for cells in self.traits))


def _numbered(tree, count):
    """The clade and the children of every node."""
    clades, children = [frozenset([leaf]) for leaf in range(count)], [()] * count

    def visit(subtree):
        if not isinstance(subtree, tuple):
            return subtree
        children.append((visit(subtree[0]), visit(subtree[1])))
        clades.append(leaves(subtree))
        return len(clades) - 1

    visit(tree)
    return clades, children
