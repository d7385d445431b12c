"""The cost of an effective root age under each variant, after warm-up.

python benchmarks/variants.py ../shared/data small|large [VARIANT…]

Each is one chain in a new process, so run it on one core. Where data have no calibrations, or a
prior allows no ancient languages, the rate is fixed.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpyro
import numpyro.distributions as dist

import ppl_lang
from ppl_lang.distributions import StochasticDollo, UniformRootAge, sample_tree


def copy_of_dollo(data, calibrations):
    tree = sample_tree("tree", UniformRootAge(calibrations))
    death_rate = numpyro.sample("death_rate", dist.LogUniform(1e-7, 1e-1))
    with tree.languages():
        shown = numpyro.sample("observed_fraction", dist.Uniform(0.0, 1.0))
    traits = StochasticDollo(tree, log_survival=-death_rate * tree.lengths, observed_fraction=shown)
    numpyro.sample("traits", traits, obs=data)


PLAIN, FIXED = {"catastrophes": False}, {"set": {"death_rate": 2e-4}}
VARIANTS = {
    "dollo": ("dated", {}),
    "no-catastrophes": ("dated", PLAIN),
    "copy": ("dated", {"model": copy_of_dollo}),
    "relaxed": ("dated", PLAIN | {"clock": "relaxed"}),
    "birth-death": ("undated", PLAIN | FIXED | {"tree_prior": "birth-death"}),
    "fossilised": ("dated", PLAIN | {"tree_prior": "fossilised-birth-death"}),
    "ancestor": ("ancestor", PLAIN),
    "meaning-rates": ("meanings", PLAIN | FIXED | {"meaning_rates": True}),
    "joint": ("joint", PLAIN | {"model": "joint"}),
    "ctmc": ("dated", {"model": "ctmc"}),
    "ctmc-by-meaning": (
        "meanings",
        {"model": "ctmc", "ascertainment": "meaning", "set": {"change_rate": 2e-5}},
    ),
    "ctmc-gamma-relaxed": ("dated", {"model": "ctmc", "gamma_categories": 4, "clock": "relaxed"}),
    "covarion": ("dated", {"model": "covarion"}),
    "pseudo-dollo": ("dated", {"model": "pseudo-dollo"}),
}
# The languages of the Ringe table, in its order, as the large matrix names them.
RINGE = (
    "Hittite Classical_Armenian Ancient_Greek Albanian_Top Tocharian_B Vedic_Sanskrit Avestan "
    "Old_Church_Slavonic Lithuanian_ST Old_English Old_Irish Latin Luvian Lycian Tocharian_A "
    "Old_Persian Old_Prussian Latvian Gothic Old_Norse Old_High_German Welsh_N Oscan Umbrian"
)


def inputs(folder, is_large, kind):
    """The data, and the options that go with them."""
    ringe, large = folder / "ringe-screened/characters.csv", folder / "ie-bouckaert2012"
    if kind == "meanings":
        return folder / ("cldf-dyen" if is_large else "chapacuran-birchall2016/data.nex"), {}
    if kind == "joint" and not is_large:
        return ringe, FIXED
    data = ppl_lang.read(
        large / "data.nex" if is_large else folder / "semitic-traitlab/semitic.nex"
    )
    data, options = data.with_calibrations(large / "calibrations.csv") if is_large else data, {}
    if kind == "undated":
        data = replace(data, calibrations=())
    if kind == "ancestor":
        claim = "Old_Irish=Irish_A,Scots_Gaelic" if is_large else "Gehez=Tigre,Tigrinya"
        options["ancestor"] = claim
    if kind == "joint":
        table = ppl_lang.read(ringe)
        structure = table.coded.columns(each != "lexical" for each in table.coded.types)
        structure = replace(structure, languages=tuple(RINGE.split()))
        options["structure"] = replace(table, coded=structure)
    return data, options


def measure(folder, size, name):
    kind, options = VARIANTS[name]
    data, more = inputs(Path(folder), size == "large", kind)
    is_slow = size == "large" and name.startswith(("ctmc", "covarion", "pseudo"))
    draws = 400 if is_slow else 2500
    summary = ppl_lang.fit(data, draws=draws, chains=1, seed=1, **options | more).summary
    root = summary["parameters"]["root_age"]
    print(
        f"{name}: {1000 * summary['sampling_cpu_seconds'] / root['ess']:.1f} CPU-ms a root;",
        "root {mean:.0f} ± {sd:.0f}, ESS {ess:.0f}, R-hat {r_hat:.3f};".format(**root),
        f"{len(summary['taxa'])} × {summary['traits']};",
        f"{summary['cpu_seconds']:.0f} CPU-s in all;",
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB",
        flush=True,
    )


def main(folder, size, *names):
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        list(pool.map(partial(measure, folder, size), names or VARIANTS))


if __name__ == "__main__":
    main(*sys.argv[1:])
