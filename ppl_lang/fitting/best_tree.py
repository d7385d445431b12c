"""`fit --method map`: a best tree and parameters, and a Laplace approximation on that tree."""

import math
import sys
import time

import jax
import numpy as np

from ppl_lang.analysis.posterior import scalar_traces
from ppl_lang.data import InputError
from ppl_lang.fitting.job import Job
from ppl_lang.fitting.sampling import ENDINGS, Clock, Results
from ppl_lang.inference import Guide
from ppl_lang.inference.devices import find_device
from ppl_lang.inference.start import start_points
from ppl_lang.runs.progress import Progress

_DRAWS = 500
_LABEL = (
    "This is the best tree that was found, with a Laplace approximation on that tree alone. It "
    "gives no support for clades, and its intervals leave out all doubt about the tree and about "
    "discrete events. Use the default method for results to publish."
)


def best_tree(job: Job, clock: Clock) -> Results:
    """One search for each of `chains`, from a random tree."""
    # optax takes a while to import, and only this method needs it.
    from ppl_lang.inference.laplace import MOST_COORDINATES, laplace
    from ppl_lang.inference.optimiser import Optimiser

    settings, target = job.settings, job.study.target
    size = sum(math.prod(target.shapes[name]) for name in target.continuous)
    if (size := size + job.study.data.shape[0]) > MOST_COORDINATES:
        raise InputError(f"--method map takes {MOST_COORDINATES} parameters at most, not {size}.")
    if settings.scheduler:
        raise InputError("--method map runs in this process, so leave out --scheduler.")
    warnings = [*job.outline.warnings, _LABEL]
    print(*warnings, sep="\n", file=sys.stderr)
    deadline = clock.deadline(settings.max_minutes)
    *rngs, last = np.random.default_rng(settings.seed).spawn(settings.chains + 1)
    with jax.default_device(find_device(settings.device)):
        optimiser, points = Optimiser(target, Guide.of(job.study.data)), start_points(target, rngs)
        if not np.isfinite(optimiser.climb(points[0], 0).log_density):
            raise InputError(target.why_impossible(points[0]))
        peaks = [
            optimiser.search(*each, lambda: time.monotonic() > deadline)
            for each in zip(points, rngs, strict=True)
        ]
        best, faults = max(peaks, key=lambda each: each.log_density), []
        faults += ENDINGS["time"] * (time.monotonic() > deadline)
        normal = laplace(target, optimiser, best.point, settings.draws or _DRAWS, last)
    faults += ["The optimiser was still climbing when it stopped."] * (not best.is_reached)
    faults += ["The density is not curved down in every direction."] * (not normal.is_concave)

    draws = job.outline.labelled(normal.draws)
    summary, newick = job.outline.results(draws, [], faults)
    both = {name: np.hstack([x, normal.draws[name]]) for name, x in normal.peak.items()}
    modes = scalar_traces(job.outline.labelled(both)["posterior"].to_dataset())
    for name, each in summary["parameters"].items():
        each |= {"ess": None, "r_hat": None, "mode": float(modes[name][0, 0])}
    clock.charge(progress := Progress([], []))
    searches = sorted((each.log_density for each in peaks), reverse=True)
    return (
        draws,
        summary | progress.figures() | {"warnings": warnings, "searches": searches},
        newick,
    )
