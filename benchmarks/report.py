"""The cost of `ppl-lang report`, and of the prior that a fit computes for it.

python benchmarks/report.py RUN [DRAWS]

With DRAWS, a copy of the run has its draws repeated until each chain has so many. The run must be
of a shipped model, and is left as it is.
"""

import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path


def lengthen(folder, count):
    import numpy as np
    import xarray as xr

    draws = xr.load_datatree(folder / "posterior.nc")
    for group in "posterior", "sample_stats":
        old = draws[group].to_dataset()
        places = np.arange(count)
        draws[group] = old.isel(draw=places % old.sizes["draw"]).assign_coords(draw=places)
    draws.to_netcdf(folder / "posterior.nc", engine="h5netcdf")
    summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    (folder / "summary.json").write_text(json.dumps(summary | {"draws": count}))


def time_page(folder):
    program = Path(sys.executable).with_name("ppl-lang")
    subprocess.run([program, "report", folder], check=True, stdout=subprocess.DEVNULL)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    print(
        "{} languages, {chains} chains of {draws} draws:".format(len(summary["taxa"]), **summary),
        f"the command takes {usage.ru_utime + usage.ru_stime:.1f} CPU-s",
        f"and {usage.ru_maxrss / 1024:.0f} MiB,",
        f"and writes {(folder / 'report.html').stat().st_size / 1e6:.2f} MB",
    )


def time_prior(folder):
    from ppl_lang.api.run import load_run
    from ppl_lang.fitting.run_prior import run_prior
    from ppl_lang.studies.reopen import reopen

    study, run = reopen(folder).study, load_run(folder)
    began = time.process_time()
    run_prior(study, run.draws["posterior"].to_dataset(), run.record["options"]["prior_only"])
    print(f"the prior takes {time.process_time() - began:.1f} CPU-s, once in the fit")


def apart(function, *arguments):
    """In a process of its own, so that no step's memory counts as another's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(function, *arguments).result()


def main(run, draws=None):
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(run, Path(scratch, "run"))
        if draws:
            apart(lengthen, folder, int(draws))
        apart(time_page, folder)
    if not draws:
        time_prior(Path(run))


if __name__ == "__main__":
    main(*sys.argv[1:])
