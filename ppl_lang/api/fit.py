"""`fit`: sample the posterior, judge it, and store it."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from ppl_lang.api.report import report
from ppl_lang.data import InputError
from ppl_lang.fitting.best_tree import best_tree
from ppl_lang.fitting.job import new_job, stored_job
from ppl_lang.fitting.run import PRIOR_FILE, Run, stored_prior
from ppl_lang.fitting.run_prior import run_prior
from ppl_lang.fitting.sampling import Clock, sample
from ppl_lang.inference.devices import find_device
from ppl_lang.options.commands import FitOptions
from ppl_lang.options.config import data_file
from ppl_lang.options.loading import Source
from ppl_lang.runs.folder import claimed, locked, write_result
from ppl_lang.runs.traces import write_chains, write_netcdf, write_summary_tree


def fit(
    data: Source | Callable[..., Any] | None = None,
    source: Source | None = None,
    /,
    *,
    out: str | Path | None = None,
    resume: str | Path | None = None,
    **options: Any,
) -> Run:
    """Sample until the chains converge, and store the run in the new folder `out`, if given.

    Call it as `fit(data, …)`, or as `fit(model, data, …)` with a NumPyro function of your own.
    `fit(resume=folder)` goes on with a stored run, and with more `draws` extends a finished one.
    """
    clock = Clock()
    if callable(data):
        if source is None and resume is None:
            raise InputError("fit needs the data after the model.")
        data, options = source, options | {"model": data}
    elif source is not None:
        raise InputError("Give the folder for the run by name, as out=….")
    if resume is not None and out is not None and Path(out) != Path(resume):
        raise InputError("A resumed run stays in its folder, so leave out --out.")
    settings = FitOptions.resolve(**options)
    find_device("cpu" if settings.scheduler else settings.device)
    folder = None if (resume or out) is None else Path(resume or out or "")

    with ExitStack() as stack:
        if resume is not None:
            job = stored_job(Path(resume), data, settings)
            stack.enter_context(locked(Path(resume)))
        else:
            config = options.get("config") and Path(options["config"])
            job = new_job(data or data_file(None, config), settings)
            if folder is not None:
                stack.enter_context(claimed(folder, job.record))
                job.store(folder)
        is_map = job.settings.method == "map"
        draws, summary, newick = (
            best_tree(job, clock) if is_map else sample(job, folder, clock, stack)
        )
        prior = partial(
            run_prior, job.study, draws["posterior"].to_dataset(), job.settings.prior_only
        )
        run = Run(draws, summary, newick, job.record, job.study.tables, prior, None)
        return run if folder is None else _stored(run, folder)


def _stored(run: Run, folder: Path) -> Run:
    """`summary.json` marks the results as whole, and no fault of the page can lose them."""
    posterior = run.draws["posterior"].to_dataset()
    write_netcdf(folder / "posterior.nc", run.draws)
    write_chains(folder, posterior, run.summary["thinning"])
    write_summary_tree(folder, posterior, run.newick)
    write_result(folder, "summary", run.summary)
    write_netcdf(folder / PRIOR_FILE, run.prior())
    run = run._replace(prior=partial(stored_prior, folder.resolve()), folder=folder.resolve())
    report(run)
    return run
