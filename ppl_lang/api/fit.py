"""`fit`: sample the posterior, judge it, and store it."""

import hashlib
import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np
import xarray as xr

from ppl_lang.analysis.borrowing import character_answers
from ppl_lang.analysis.clades import Clades
from ppl_lang.analysis.posterior import RELATIVE, UNDATED, YEARS, to_datatree
from ppl_lang.analysis.summaries import leaning_root, replaced_clock, summarise
from ppl_lang.analysis.summary_tree import summary_newick
from ppl_lang.api.config import data_file
from ppl_lang.api.loading import Source
from ppl_lang.api.model_data import structure_of
from ppl_lang.api.options import SHIPPED, FitOptions
from ppl_lang.api.progress import run_with_progress
from ppl_lang.api.report import report
from ppl_lang.api.run import PRIOR_FILE, Run, stored_prior
from ppl_lang.api.run_prior import run_prior
from ppl_lang.api.study import Study, prepare
from ppl_lang.data import Characters, InputError
from ppl_lang.inference import Guide, Sampler
from ppl_lang.inference.devices import find_device
from ppl_lang.inference.sampler import Draws
from ppl_lang.inference.vetting import refuse_numbered_nodes
from ppl_lang.runs.folder import claimed, write_result
from ppl_lang.runs.stored_data import write_data
from ppl_lang.runs.traces import write_chains, write_summary_tree
from ppl_lang.trees.constraints import FIXED_WIDTH

_ENDINGS = {
    "finished": [],
    "time": ["The run stopped at its limit of max_minutes."],
    "interrupt": ["The run was interrupted."],
}


def fit(
    data: Source | Callable[..., Any] | None = None,
    source: Source | None = None,
    /,
    *,
    out: str | Path | None = None,
    **options: Any,
) -> Run:
    """Sample until the chains converge, and store the run in the new folder `out`, if given.

    Call it as `fit(data, …)`, or as `fit(model, data, …)` with a NumPyro function of your own.
    """
    began, cpu_began = time.monotonic(), time.process_time()
    if callable(data):
        if source is None:
            raise InputError("fit needs the data after the model.")
        data, options = source, options | {"model": data}
    elif source is not None:
        raise InputError("Give the folder for the run by name, as out=….")
    settings = FitOptions.resolve(**options)
    if settings.seed is None:
        settings = settings.model_copy(update={"seed": secrets.randbits(32)})
    device = find_device(settings.device)
    study = prepare(
        data or data_file(None, options.get("config") and Path(options["config"])), settings
    )
    target = study.target
    if settings.model not in SHIPPED:
        refuse_numbered_nodes(target)
    unit = UNDATED if study.undated else RELATIVE if study.relative else YEARS
    fixed = [*target.fixed, *["log_likelihood"] * settings.prior_only]

    def labelled(draws: Draws) -> xr.DataTree:
        return to_datatree(draws, target.axes, target.labels, fixed, unit)

    record = _record(study, settings)
    structure = [] if settings.structure is None else [structure_of(study.dataset, settings)]
    tables = [study.dataset, *structure]
    folder = nullcontext() if out is None else claimed(Path(out), record)
    with folder, ExitStack() as stack, jax.default_device(device):
        sampling = run_with_progress(
            lambda: Sampler(target, Guide.of(study.data), settings.chains, settings.seed, device),
            labelled,
            settings.draws,
            began + 60 * (settings.max_minutes or np.inf),
            study.warnings,
            stack,
        )
        draws = labelled(sampling.draws)
        posterior = draws["posterior"].to_dataset()
        if out is not None:
            write_data(Path(out), tables)
            draws.to_netcdf(Path(out) / "posterior.nc", engine="h5netcdf")
            write_chains(Path(out), posterior, sampling.thinning)
        clades = Clades(posterior)
        summary, newick = summarise(posterior, clades), summary_newick(posterior, clades)
        if not summary["converged"]:
            summary["problems"] = _ENDINGS[sampling.ending] + summary["problems"]
        if not settings.prior_only:
            summary["problems"] += _root_problems(study, posterior) + replaced_clock(posterior)
        if target.mixture:
            summary |= character_answers(posterior, target.observed[target.mixture])
        summary |= {
            "warnings": study.warnings,
            "age_unit": unit,
            "taxa": clades.languages,
            "traits": study.data.shape[1],
            "chains": clades.chains,
            "draws": clades.draws,
            "sampling_cpu_seconds": sampling.cpu_seconds,
            "cpu_seconds": time.process_time() - cpu_began,
            "wall_seconds": time.monotonic() - began,
        }
        prior = partial(run_prior, study, posterior, settings.prior_only)
        run = Run(draws, summary, newick, record, tables, prior, None)
        return run if out is None else _stored(run, Path(out))


def _stored(run: Run, folder: Path) -> Run:
    """The results come first, so that nothing that goes wrong with the page can lose them."""
    write_summary_tree(folder, run.draws["posterior"].to_dataset(), run.newick)
    write_result(folder, "summary", run.summary)
    run.prior().to_netcdf(folder / PRIOR_FILE, engine="h5netcdf")
    run = run._replace(prior=partial(stored_prior, folder.resolve()), folder=folder.resolve())
    report(run)
    return run


def _root_problems(study: Study, posterior: xr.Dataset) -> list[str]:
    space = study.target.tree_space
    table = space.calibrations
    lowest, highest = table.min[table.family], min(table.max[table.family], space.max_root_age)
    return [] if highest - lowest < 2 * FIXED_WIDTH else leaning_root(posterior, lowest, highest)


def _record(study: Study, settings: FitOptions) -> dict[str, Any]:
    """What `run.toml` holds."""
    space, coded = study.target.tree_space, study.dataset.coded
    options = settings.model_dump(mode="json", exclude_none=True, exclude={"model", "structure"})
    model = settings.model
    options["model"] = model if isinstance(model, str) else getattr(model, "__name__", "own")
    if settings.model in SHIPPED:
        options["uniform_on"] = space.uniform_on
        options["clock"] = settings.clock or ("none" if study.undated else "strict")
        options |= {} if study.relative else {"max_root_age": space.max_root_age}
    cells = (
        repr((coded.cells, coded.homoplastic, coded.types)).encode()
        if isinstance(coded, Characters)
        else coded.cells.tobytes()
    )
    digest = hashlib.sha256("\n".join(coded.languages).encode() + cells)
    return {
        "options": options,
        "data": {"source": study.dataset.source, "sha256": digest.hexdigest()},
        "versions": {name: version(name) for name in ("ppl-lang", "jax", "numpyro", "arviz")},
        "calibrations": [
            {name: value for name, value in asdict(each).items() if value is not None}
            for each in study.dataset.calibrations
        ],
    }
