"""The cost of an effective root age under each variant, after warm-up.

python benchmarks/variants.py DRAWS DATA [CALIBRATIONS]
"""

import resource
import sys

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


PLAIN = {"catastrophes": False}
VARIANTS = {
    "Dollo, no catastrophes": PLAIN,
    "a user's copy of that": {"model": copy_of_dollo},
    "with a relaxed clock": PLAIN | {"clock": "relaxed"},
    "with the fossilised birth-death prior": PLAIN | {"tree_prior": "fossilised-birth-death"},
    "CTMC": {"model": "ctmc"},
    "covarion": {"model": "covarion"},
    "pseudo-Dollo": {"model": "pseudo-dollo"},
}


def main(draws, data, calibrations=None):
    for name, options in VARIANTS.items():
        common = {"calibrations": calibrations, "draws": int(draws), "chains": 2, "seed": 1}
        summary = ppl_lang.fit(data, **common, **options).summary
        root = summary["parameters"]["root_age"]
        print(
            f"{name}: {1000 * summary['sampling_cpu_seconds'] / root['ess']:.1f} CPU-ms a root;",
            "root {mean:.0f} ± {sd:.0f}, ESS {ess:.0f}, R-hat {r_hat:.3f};".format(**root),
            f"{summary['cpu_seconds']:.0f} CPU-s in all",
            flush=True,
        )
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GiB")


if __name__ == "__main__":
    main(*sys.argv[1:])
