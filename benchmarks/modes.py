"""Do eight chains from random trees reach one mode, and agree on clades within Monte Carlo error?

python benchmarks/modes.py DATA [OPTIONS OF FIT]

Each chain is cut into batches, and an analysis of variance sets the differences between the chains
against those between one chain's batches.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats

import ppl_lang
from ppl_lang.analysis.clades import Clades
from ppl_lang.data.names import listed

CHAINS, BATCHES = 8, 5
# The batch means of a rarer clade are far from normal.
RARE = 0.02


def show(run):
    posterior = run.draws["posterior"].to_dataset()
    for name in "log_likelihood", "root_age":
        values = posterior[name].values
        means = np.array([x.mean(axis=1) for x in np.array_split(values, BATCHES, axis=1)]).T
        print(f"{name}: {means.mean(axis=1).round(1)}, p = {stats.f_oneway(*means).pvalue:.2g}")
    clades = Clades(posterior)
    batches = clades.by_part(CHAINS * BATCHES).reshape(CHAINS, BATCHES, -1)
    gaps, overall = np.ptp(batches.mean(axis=1), axis=0), batches.mean(axis=(0, 1))
    tested = np.flatnonzero((overall > RARE) & (overall < 1 - RARE))
    chances = stats.f_oneway(*batches[..., tested]).pvalue
    worst = tested[chances.argmin()]
    print(f"{len(tested)} uncertain clades, of which {np.sum(chances < 0.05)} have p < 0.05.")
    print(f"The least p is {chances.min():.2g}, for {listed(clades.members(worst))}:")
    print(batches[..., worst].mean(axis=1).round(2))
    print(f"The widest gap between two chains is {gaps.max():.2f}.", *run.summary["problems"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fit = [Path(sys.executable).with_name("ppl-lang"), "fit", "--out", Path(scratch, "run")]
        done = subprocess.run([*fit, "--chains", str(CHAINS), *sys.argv[1:]], check=False)
        if done.returncode not in (0, 3):
            sys.exit("The fit failed.")
        show(ppl_lang.load_run(Path(scratch, "run")))
