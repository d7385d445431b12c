"""`sensitivity`: what a result depends on."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ppl_lang.api.report import kept
from ppl_lang.checks.checked_run import checked_run
from ppl_lang.data import InputError, nearest_name
from ppl_lang.data.names import listed as listed_names
from ppl_lang.inference import Target
from ppl_lang.influence import derivatives
from ppl_lang.influence.batches import at_draws, batched, standard_error
from ppl_lang.influence.dates import stated_dates, tied_bounds
from ppl_lang.influence.knobs import Knob, Knobs
from ppl_lang.influence.quantities import Asked, Quantity, quantity
from ppl_lang.influence.weights import LIKELIHOOD
from ppl_lang.influence.what_if import what_if as reweighted
from ppl_lang.studies.reopen import OwnModel, reopen

type Change = str | Mapping[str, float]


def sensitivity(
    run: str | Path,
    target: Asked | None = None,
    what_if: Change | Sequence[Change] = (),
    model: OwnModel = None,
) -> dict[str, Any]:
    """The derivatives of a posterior mean in every prior, calibration and weight, ranked.

    `target` is a parameter, `age[A,B]`, `clade[A,B]` or a JAX function of a draw. Each `what_if` is
    a finite change, as `{"Celtic.max": 3000}` or `"Celtic.min=2000; Celtic.max=3000"`.
    """
    figures = checked_run(run, may_be_prior=True).summary
    study, points = reopen(run, model)
    posterior, points, warnings = study.target, batched(points), []
    if target is None and study.relative:
        target = _least_certain(figures)
        warnings.append(f"The run gives no years, so the target is {target}.")
    first = points.draw(0)
    asked = quantity(target or "root_age", posterior, first, study.relative, not study.undated)
    knobs = Knobs(posterior, points, not study.relative)
    weights = knobs.weights
    listed = knobs.listed + [Knob(name, "weight", 1.0) for name in weights.names]
    single = isinstance(what_if, str | Mapping)
    changes = [_checked(each, listed) for each in ([what_if] if single else what_if)]  # type: ignore[arg-type]

    values = at_draws(partial(asked.at, posterior), points)
    if not np.isfinite(values).all():
        raise InputError(f"{asked.name} is not a finite number in every draw.")
    estimates, spans = derivatives.by_knob(posterior, knobs, points, asked, values)
    estimates = np.hstack([estimates, derivatives.by_weight(posterior, weights, points, values)])
    spans = np.append(spans, np.ones(len(weights.names)))
    unit = "years" if asked.is_age and not study.relative else ""
    slopes, errors = estimates.mean(axis=0), standard_error(estimates)
    rows = [_row(asked, unit, *each) for each in zip(listed, spans, slopes, errors, strict=True)]
    answers = [
        {"change": "; ".join(f"{name}={x:g}" for name, x in each.items())}
        | reweighted(posterior, knobs, points, asked, each)
        for each in changes
    ]
    unknown = knobs.left_out + [x["name"] for x in rows if not np.isfinite(x["error"])]
    if unknown:
        warnings.append(
            f"The draws give no derivative in {listed_names(unknown)}. Only a refit can."
        )
    if not figures["converged"]:
        warnings.append("The run has not converged, so the errors may be far too small.")
    if not np.ptp(values):
        warnings.append(f"{asked.name} is the same in every draw, so they cannot show it change.")
    if not weights.has_meanings:
        warnings.append("The data name no meanings, so each character is its own unit.")
    warnings += [] if study.relative else _doubts_on_dates(posterior)
    rows = [each for each in rows if each["name"] not in unknown]
    result = {
        "target": asked.name,
        "unit": unit,
        "mean": float(values.mean()),
        "sd": float(values.std()),
        "draws": len(values),
        "derivatives": sorted(rows, key=lambda each: -abs(each["effect"])),
        "what_if": answers,
        "warnings": warnings,
    }
    return kept(run, "sensitivity", result)


def _doubts_on_dates(posterior: Target) -> Iterator[str]:
    if tied := tied_bounds(posterior.tree_space):
        yield f"{listed_names(tied)} are tied, so each has the mean of its slopes up and down."
    if posterior.contacts and any(each.twin for each in stated_dates(posterior.tree_space)):
        yield "A fixed age's derivatives leave out the contacts that it would pass."


def _least_certain(figures: dict[str, Any]) -> str:
    if not figures["clades"]:
        raise InputError("The run gives no years, so name a --target.")
    clade = min(figures["clades"], key=lambda each: abs(each["probability"] - 0.5))
    return f"clade[{','.join(clade['taxa'])}]"


def _checked(change: Change, listed: list[Knob]) -> dict[str, float]:
    pairs = (
        [each.rpartition("=")[::2] for each in change.split(";")]
        if isinstance(change, str)
        else change.items()
    )
    kinds, checked = {each.name: each.kind for each in listed}, {}
    for name, text in pairs:
        try:
            checked[name := name.strip()] = value = float(text)
        except (TypeError, ValueError):
            raise InputError(f"A change is NAME=NUMBER, not {change!r}.") from None
        if name not in kinds:
            raise InputError(
                f"The run has no {name!r}; did you mean {nearest_name(name, kinds)!r}?"
            )
        if np.isnan(value) or (kinds[name] == "weight" and not 0 <= value < np.inf):
            raise InputError(f"{name} cannot be {value:g}.")
    return checked


def _row(
    asked: Quantity, unit: str, knob: Knob, span: float, slope: float, error: float
) -> dict[str, Any]:
    """The derivative, and what it comes to over a step of a natural size."""
    if knob.in_years:
        step, change = 100.0, f"Raising {knob.name} by 100 years"
    elif knob.name == LIKELIHOOD:
        step, change = 0.1, "Giving the likelihood 10% more weight against the prior"
    elif knob.kind == "weight":
        step, change = -1.0, f"Leaving out {knob.name}"
    else:
        step = float(f"{min(abs(knob.value) / 10 or 0.1, span):.2g}")
        # A limit moves inwards, since beyond it there may be no values, as above a chance of 1.
        step *= -1 if knob.name.partition("[")[0].endswith(".high") else 1
        change = f"{'Lowering' if step < 0 else 'Raising'} {knob.name} by {abs(step):g}"
    effect, doubt = float(slope * step) + 0.0, float(abs(error * step))
    places = int(np.clip(1 - np.log10(doubt / 2), 0, 12)) if doubt > 0 else 3
    size = f"{abs(effect):.{places}f} ± {doubt:.{places}f} {unit}".strip()
    outcome = f"{'raises' if effect > 0 else 'lowers'} {asked.name} by {size}"
    if abs(effect) + doubt < 1e-12:
        outcome = f"leaves {asked.name} as it is"
    return {
        "name": knob.name,
        "kind": knob.kind,
        "value": float(knob.value),
        "derivative": float(slope) + 0.0,
        "error": float(error),
        "step": step,
        "effect": effect,
        "effect_error": doubt,
        "sentence": f"{change} {outcome}.",
    }
