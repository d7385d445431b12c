"""Effective samples per CPU-second against BEAST 1.10.4, side by side, one core each.

    apt-get install beast-mcmc
    python benchmarks/race.py ../shared/race [--seed N] [--only semitic-dollo …]

The folder holds the matrices and the scripts that run and summarise BEAST. Both programs' traces
go through that summary's estimator, and neither is charged for its warm-up.
"""

import argparse
import json
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

COMMON = [
    *("--min-present", "1", "--missing", "ignore", "--tree-prior", "yule"),
    *("--set", "diversification_rate=5e-4"),
]
MODELS = {
    "dollo": ["--no-catastrophes", "--set", "death_rate=2e-4"],
    "ctmc": ["--set", "change_rate=2e-5"],
    "covarion": ["--set", "change_rate=2e-5"],
}
# BEAST's steps, and our chains and the draws of each.
RACES = {
    "semitic-dollo": (3_000_000, 4, 10_000),
    "indo-european-dollo": (300_000, 4, 10_000),
    "indo-european-ctmc": (2_000_000, 2, 1_500),
    "indo-european-covarion": (1_500_000, 2, 1_000),
}


def start(command, core):
    return subprocess.Popen(
        ["taskset", "-c", str(core), *map(str, command)], stdout=subprocess.DEVNULL
    )


def our_chains(run, summarise):
    """Each chain is summarised as if BEAST had written it, and charged an equal share."""
    summary = json.loads((run / "summary.json").read_text())
    seconds = summary["sampling_cpu_seconds"] / summary["chains"]
    for number in range(1, summary["chains"] + 1):
        folder = run / f"as-beast-{number}"
        folder.mkdir()
        log = (run / f"chain-{number}.log").read_text()
        renamed = {"root_age": "rootAge", "tree_length": "treeLength", "log_like": "like"}
        for ours, theirs in renamed.items():
            log = log.replace(ours, theirs, 1)
        (folder / "chain.log").write_text(log)
        shutil.copy(run / f"chain-{number}.trees", folder / "chain.trees")
        record = {"steps": summary["draws"], "cpu_seconds": seconds}
        (folder / "run.json").write_text(json.dumps(record))
        yield summarise(folder, 0.0)


def show(name, chains):
    root = np.mean([chain["root_age"]["ess_per_cpu_second"] for chain in chains])
    clade = np.mean([chain["uncertain_clades"]["median_ess_per_cpu_second"] for chain in chains])
    print(f"{name}: per CPU-second, {root:.3g} root ages and {clade:.3g} of the median clade")
    for chain in chains:
        age, fit = chain["root_age"], chain["log_likelihood"]
        print(f"  root {age['mean']} ± {age['sd']} (ESS {age['ess']}), likelihood {fit['mean']}")
    return np.array([root, clade])


def race(folder, name, seed):
    (matrix, _, model), (steps, chains, draws) = name.rpartition("-"), RACES[name]
    matrix, both = folder / f"{matrix}.nex", ["--seed", seed, "--model", model]
    print(f"{name}, seed {seed}")
    summarise = runpy.run_path(str(folder / "summarise.py"))["summarise"]
    first, second, *_ = sorted(os.sched_getaffinity(0))

    with tempfile.TemporaryDirectory() as scratch:
        theirs, ours = Path(scratch, "beast"), Path(scratch, "ours")
        beast = [sys.executable, folder / "beast.py", matrix, theirs, "--steps", steps, *both]
        fit = [Path(sys.executable).with_name("ppl-lang"), "fit", matrix, "--out", ours, *both]
        fit += [*COMMON, *MODELS[model], "--chains", chains, "--draws", draws]
        running = start(beast, first), start(fit, second)
        if running[0].wait() or running[1].wait() not in (0, 3):
            sys.exit("A program failed.")
        baseline = show("BEAST", [summarise(theirs, 0.2)])
        ratios = show("ppl-lang", list(our_chains(ours, summarise))) / baseline
        summary = json.loads((ours / "summary.json").read_text())
    print("ratio: {:.1f} for the root age, {:.1f} for the median clade".format(*ratios))
    print(f"ppl-lang took {summary['cpu_seconds']:.0f} CPU-seconds in all.", *summary["problems"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=RACES, default=list(RACES))
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    for name in args.only:
        race(args.folder, name, args.seed)
