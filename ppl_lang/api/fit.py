"""`fit`: sample the posterior, judge it, and store it."""

import hashlib
import secrets
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import xarray as xr
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from ppl_lang.analysis.clades import Clades
from ppl_lang.analysis.convergence import MIN_ESS, clade_faults, mixing, scalar_faults
from ppl_lang.analysis.posterior import RELATIVE, YEARS, scalar_traces, to_datatree
from ppl_lang.analysis.summaries import leaning_root, replaced_clock, summarise
from ppl_lang.analysis.summary_tree import summary_newick
from ppl_lang.api.loading import Source
from ppl_lang.api.options import FitOptions
from ppl_lang.api.study import Study, prepare
from ppl_lang.data import InputError
from ppl_lang.inference import Guide, Sampler
from ppl_lang.inference.sampler import Draws, Judgement, Sampling
from ppl_lang.runs.folder import claimed, write_summary
from ppl_lang.runs.traces import write_chains, write_trees
from ppl_lang.trees.constraints import FIXED_WIDTH

_ENDINGS = {
    "finished": [],
    "time": ["The run stopped at its limit of max_minutes."],
    "interrupt": ["The run was interrupted."],
}
# An R-hat of the log-likelihood above this suggests that a chain was still climbing.
_UNSETTLED = 1.05


class Run(NamedTuple):
    draws: xr.DataTree  # as in posterior.nc, for ArviZ
    summary: dict[str, Any]  # as in summary.json
    newick: str  # as in summary.tree

    @property
    def converged(self) -> bool:
        return self.summary["converged"]


def fit(
    data: Source | Callable[..., Any],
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
    study = prepare(data, settings)
    device = _device(settings.device)

    with nullcontext() if out is None else claimed(Path(out), _record(study, settings)):
        deadline = began + 60 * (settings.max_minutes or np.inf)
        sampling = _sample(study, settings, device, deadline)
        draws = _datatree(study, sampling.draws)
        posterior = draws["posterior"].to_dataset()
        if out is not None:
            draws.to_netcdf(Path(out) / "posterior.nc", engine="h5netcdf")
            write_chains(Path(out), posterior, sampling.thinning)
        clades = Clades(posterior)
        summary, newick = summarise(posterior, clades), summary_newick(posterior, clades)
        if not summary["converged"]:
            summary["problems"] = _ENDINGS[sampling.ending] + summary["problems"]
        if not settings.prior_only:
            summary["problems"] += _root_problems(study, posterior) + replaced_clock(posterior)
        summary |= {
            "warnings": study.warnings,
            "age_unit": posterior.attrs["age_unit"],
            "taxa": clades.languages,
            "traits": study.traits.shape[1],
            "chains": clades.chains,
            "draws": clades.draws,
            "sampling_cpu_seconds": sampling.cpu_seconds,
            "cpu_seconds": time.process_time() - cpu_began,
            "wall_seconds": time.monotonic() - began,
        }
        if out is not None:
            line = f"tree summary = [&R] {newick}"
            write_trees(Path(out) / "summary.tree", clades.languages, [line])
            write_summary(Path(out), summary)
    return Run(draws, summary, newick)


def _sample(study: Study, settings: FitOptions, device: jax.Device, deadline: float) -> Sampling:
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    for warning in study.warnings:
        console.print(warning)
    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, refresh_per_second=2) as bar:
        task = bar.add_task("compiling", total=None)

        def judge(draws: Draws) -> Judgement:
            judgement = _judge(_datatree(study, draws)["posterior"].to_dataset())
            if not console.is_terminal:
                console.print(f"{judgement.progress:4.0%} {judgement.status}")
            return judgement

        def show(status: str, progress: float | None) -> None:
            bar.update(
                task, description=status, total=None if progress is None else 1, completed=progress
            )

        with jax.default_device(device):
            sampler = Sampler(
                study.target, Guide(study.traits.cells), settings.chains, settings.seed, device
            )
            return sampler.run(judge, settings.draws, deadline, show)


def _judge(posterior: xr.Dataset) -> Judgement:
    """The verdict of `summarise`, with the many per-language scalars left until the rest pass."""
    traces = scalar_traces(posterior)
    mixings = {name: mixing(trace) for name, trace in traces.items() if "[" not in name}
    free = [each for each in mixings.values() if each]
    ess, r_hat = (
        min((m.ess for m in free), default=MIN_ESS),
        max((m.r_hat for m in free), default=1),
    )
    status = f"least ESS {ess:.0f} of {MIN_ESS}, greatest R-hat {r_hat:.3f}"
    faults = scalar_faults(mixings)
    if not faults and (faults := clade_faults(Clades(posterior))):
        status += ", clades not yet agreed"
    faults = faults or scalar_faults({n: mixing(x) for n, x in traces.items() if n not in mixings})
    likelihood = mixings["log_likelihood"]
    unsettled = likelihood is not None and likelihood.r_hat > _UNSETTLED
    return Judgement(not faults, unsettled, min(ess / MIN_ESS, 0.95 if faults else 1), status)


def _datatree(study: Study, draws: Draws) -> xr.DataTree:
    target = study.target
    axes = {"edge": target.edge_axes, "language": target.language_axes}
    unit = RELATIVE if study.relative else YEARS
    return to_datatree(draws, study.traits.languages, axes, list(target.fixed), unit)


def _root_problems(study: Study, posterior: xr.Dataset) -> list[str]:
    space = study.target.tree_space
    table = space.calibrations
    lowest, highest = table.min[table.family], min(table.max[table.family], space.max_root_age)
    return [] if highest - lowest < 2 * FIXED_WIDTH else leaning_root(posterior, lowest, highest)


def _device(kind: str) -> jax.Device:
    try:
        return jax.devices(kind)[0]
    except RuntimeError:
        raise InputError(f"JAX finds no {kind.upper()} here. Use --device cpu.") from None


def _record(study: Study, settings: FitOptions) -> dict[str, Any]:
    """What `run.toml` holds."""
    space, written = study.target.tree_space, study.dataset.traits()
    options = settings.model_dump(mode="json", exclude_none=True, exclude={"model"})
    options["model"] = getattr(settings.model, "__name__", str(settings.model))
    options |= {"max_root_age": space.max_root_age, "uniform_on": space.uniform_on}
    digest = hashlib.sha256("\n".join(written.languages).encode() + written.cells.tobytes())
    return {
        "options": options,
        "data": {"source": study.dataset.source, "sha256": digest.hexdigest()},
        "versions": {name: version(name) for name in ("ppl-lang", "jax", "numpyro", "arviz")},
        "calibrations": [asdict(each) for each in study.dataset.calibrations],
    }
