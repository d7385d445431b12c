"""One fold of cross-validation: a fit with one calibration relaxed."""

import sys
import time
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ppl_lang.analysis.bayes_factors import interval
from ppl_lang.analysis.calibration_check import Ages, checked_calibration, stated_calibration
from ppl_lang.analysis.convergence import MIN_ESS, Mixing, mixing, scalar_faults
from ppl_lang.data import Calibration
from ppl_lang.fitting.progress_bar import UNSETTLED
from ppl_lang.inference.devices import find_device
from ppl_lang.inference.launch import launch
from ppl_lang.inference.prior_sampler import prior_ages
from ppl_lang.inference.sampler import Judgement
from ppl_lang.inference.workers import workers_for
from ppl_lang.options.commands import FitOptions
from ppl_lang.runs.progress import Draws
from ppl_lang.studies.reopen import Inputs
from ppl_lang.studies.study import Study
from ppl_lang.trees.relaxation import relaxed_places
from ppl_lang.trees.stacks import common_ancestors

# Chains that mix worse than this give no verdict at all.
_ROUGH = Mixing(ess=100, r_hat=1.05)


class Fold(NamedTuple):
    """All that a fold needs, so that it can run anywhere."""

    inputs: Inputs
    calibration: Calibration
    sampling: FitOptions
    prior_draws: int
    drop_ages: str = ""  # another calibration, which is not to be believed


def run_fold(fold: Fold) -> dict[str, Any]:
    """The fold's entry in `cross_validation.json`."""
    find_device(fold.sampling.device)
    study = fold.inputs.study(fold.calibration, fold.drop_ages)
    if study.relative:
        reason = "No other calibration gives an age and the rate is free, so nothing predicts it."
        return stated_calibration(fold.calibration) | {"problems": [reason]}
    draws, table = _sample(study, fold), study.target.tree_space.calibrations
    predicted = _relaxed_ages(study, fold.calibration, draws)
    prior = prior_ages(study.target, *relaxed_places(table), fold.prior_draws)
    entry = checked_calibration(fold.calibration, predicted, prior)

    mixings = _mixings(fold.calibration, predicted, draws)
    problems = scalar_faults(mixings)
    if len(predicted) == 1:
        problems.append("One chain cannot show convergence.")
    converged = not problems
    if any(map(_is_rough, mixings.values())):
        entry["verdict"] = "unconverged"
    problems += prior_faults(prior)
    if study.one_sided:
        problems.append("The others bound ages from one side, so predictions rest on the priors.")
    return entry | {
        "flagged": entry["verdict"] == "contradicted",
        "root_age": interval(draws["root_age"]),
        "converged": converged,
        "problems": problems,
        "chains": predicted.shape[0],
        "draws": predicted.shape[1],
    }


def prior_faults(ages: Ages) -> list[str]:
    if any(_is_rough(mixing(xr.DataArray(each))) for each in np.moveaxis(ages, -1, 0)):
        return ["The prior's chains mix poorly, so Bayes factors are rough. Raise --prior-draws."]
    return []


def _is_rough(mixed: Mixing | None) -> bool:
    return mixed is not None and (mixed.ess < _ROUGH.ess or mixed.r_hat > _ROUGH.r_hat)


def _sample(study: Study, fold: Fold) -> Draws:
    calibration, options = fold.calibration, fold.sampling
    deadline = time.monotonic() + 60 * (options.max_minutes or np.inf)

    def judge(draws: Draws) -> Judgement:
        mixings = _mixings(calibration, _relaxed_ages(study, calibration, draws), draws)
        ess = min((each.ess for each in mixings.values() if each), default=MIN_ESS)
        print(f"{calibration.name}: least ESS {ess:.0f} of {MIN_ESS}", file=sys.stderr)
        climbing = (level := mixings["log_likelihood"]) is not None and level.r_hat > UNSETTLED
        return Judgement(not scalar_faults(mixings), climbing, min(ess / MIN_ESS, 1), "")

    others = fold.drop_ages and f", or those of {fold.drop_ages}"
    print(f"{calibration.name}: fitting without its ages{others}", file=sys.stderr)
    with workers_for(options.chains, options.workers, None, options.device) as workers:
        sampler = launch(study.target, study.data, options.chains, options.seed, workers)
        sampler.run(judge, options.draws, deadline)
    return sampler.progress.draws()


def _mixings(calibration: Calibration, ages: Ages, draws: Draws) -> dict[str, Mixing | None]:
    """The relaxed ages, and the two numbers that best show chains in different modes."""
    traces = {name: draws[name] for name in ("log_likelihood", "root_age")}
    for index, dating in enumerate(calibration.testable):
        traces["its parent's age" if dating.on_parent else "its age"] = ages[..., index]
    return {name: mixing(xr.DataArray(trace)) for name, trace in traces.items()}


def _relaxed_ages(study: Study, calibration: Calibration, draws: Draws) -> Ages:
    parents, ages = (np.concatenate(draws[name]) for name in ("parents", "ages"))
    trees = np.arange(len(ages))
    own = common_ancestors(parents, np.isin(study.dataset.languages, calibration.taxa))
    nodes = [parents[trees, own] if each.on_parent else own for each in calibration.testable]
    return ages[trees, nodes].T.reshape(*draws["root_age"].shape, -1)
