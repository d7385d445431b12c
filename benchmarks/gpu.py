"""A GPU against the CPU: the same posterior, and how many effective samples a second.

    python benchmarks/gpu.py ../shared/race/indo-european.nex --chains 4 32 128

Seconds are on the wall clock, after warm-up. The CPU runs four chains on all its cores. A gap is
in standard errors, which come from the spread between chains: one above about 5 needs explaining,
unless the chains of either run disagree among themselves.
"""

import argparse
import time
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import xarray as xr

from ppl_lang.analysis.clades import Clades
from ppl_lang.analysis.convergence import mixing
from ppl_lang.fitting.job import new_job
from ppl_lang.inference.devices import find_device
from ppl_lang.inference.launch import launch
from ppl_lang.inference.sampler import LEAST_DRAWS
from ppl_lang.inference.workers import workers_for
from ppl_lang.options.commands import FitOptions


class Timed(NamedTuple):
    posterior: xr.Dataset
    seconds: float


def timed(job, device, chains, draws, seed):
    began = time.monotonic()
    with workers_for(chains, device=device) as workers:
        sampler = launch(job.study.target, job.study.data, chains, seed, workers)
        compiled = time.monotonic()
        sampler.run(None, LEAST_DRAWS)
        warm, start = time.monotonic(), deepcopy(sampler.progress)
        sampler.run(None, LEAST_DRAWS + draws)
        seconds, whole = time.monotonic() - warm, sampler.progress.draws()
        sampler.progress = start
        sampler.run(None, 2 * LEAST_DRAWS)
    again = sampler.progress.draws()["ages"]
    print(
        f"{find_device(device).device_kind}, {chains} chains: {compiled - began:.0f} s to compile, "
        f"{warm - compiled:.0f} s to warm up, {1e3 * seconds / draws:.1f} ms for a draw of each. "
        f"Resumes to the same draws: {np.array_equal(again, whole['ages'][:, : again.shape[1]])}."
    )
    kept = {name: x[:, LEAST_DRAWS:] for name, x in whole.items()}
    return Timed(job.outline.labelled(kept)["posterior"].to_dataset(), seconds)


def traces(both):
    """The root's age, the log-likelihood, and then the presence of each uncertain clade."""
    clades = Clades(both)
    found = [both["root_age"].values, both["log_likelihood"].values]
    for clade in np.flatnonzero(abs(clades.probabilities - 0.5) < 0.4):
        found.append((clades.of == clade).any(axis=1).reshape(found[0].shape))
    return np.array(found, float)


def compare(cpu, gpu):
    both = traces(xr.concat([cpu.posterior, gpu.posterior], "chain", data_vars="minimal"))
    rates, means, variances = [], [], []
    for run, own in zip((cpu, gpu), np.split(both, [cpu.posterior.sizes["chain"]], 1), strict=True):
        mixings = [mixing(xr.DataArray(trace)) for trace in own]
        sizes = np.array([each.ess if each else np.nan for each in mixings])
        rates.append(np.array([sizes[0], np.nanmedian(sizes[2:])]) / run.seconds)
        means.append(own.mean(axis=(1, 2)))
        variances.append(own.mean(axis=2).var(axis=1, ddof=1) / own.shape[1])
        print(
            f"  {'CPU' if run is cpu else 'GPU'}: root age {means[-1][0]:.0f}, log-likelihood "
            f"{means[-1][1]:.1f}, greatest R-hat {max(x.r_hat for x in mixings if x):.3f}; "
            "a second, {:.3g} root ages and {:.3g} of the median clade".format(*rates[-1])
        )
    gaps = abs(means[1] - means[0]) / np.sqrt(sum(variances))
    print(
        f"  gaps: {gaps[0]:.1f} for the root age, {gaps[1]:.1f} for the log-likelihood, "
        f"at most {gaps[2:].max(initial=0):.1f} for {len(gaps) - 2} clades"
    )
    print(
        "  ratio: {:.2f} for the root age, {:.2f} for the median clade".format(*rates[1] / rates[0])
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--model", default="dollo")
    parser.add_argument("--chains", type=int, nargs="+", default=[32], help="on the GPU")
    parser.add_argument("--draws", type=int, default=1000, help="in each chain")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    find_device("gpu")
    job = new_job(args.data, FitOptions.resolve(model=args.model))
    cpu = timed(job, "cpu", 4, args.draws, args.seed)
    for chains in args.chains:
        compare(cpu, timed(job, "gpu", chains, args.draws, args.seed + 1))


if __name__ == "__main__":
    main()
