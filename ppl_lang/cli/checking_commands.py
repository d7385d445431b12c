"""Commands that check a run against its data, and runs against each other."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import ppl_lang
from ppl_lang.cli import checking_text
from ppl_lang.cli.shared import Json, OwnModel, Run, show

app = typer.Typer()
Seed = Annotated[int | None, Option(help="Default: the run's own.")]
PriorDraws = Annotated[int | None, Option(help="Draws in each chain of the prior. Default: 5000.")]


@app.command()
def cross_validate(
    run: Run,
    calibration: Annotated[
        list[str] | None, Option(help="Test this one. Repeatable. Default: all that give an age.")
    ] = None,
    model: OwnModel = None,
    chains: Annotated[int | None, Option(help="Chains in each fold. Default: 4.")] = None,
    draws: Annotated[int | None, Option(help="Take exactly this many draws a chain.")] = None,
    max_minutes: Annotated[
        float | None, Option(help="For each fold. Default: thrice the run's time, or 10 if more.")
    ] = None,
    seed: Seed = None,
    device: Annotated[str | None, Option(help="cpu or gpu. Default: cpu.")] = None,
    workers: Annotated[int | None, Option(help="Folds at once. Default: one a core.")] = None,
    scheduler: Annotated[str | None, Option(help="Run on this Dask cluster.")] = None,
    prior_draws: PriorDraws = None,
    as_json: Json = False,
) -> None:
    """Predict each calibration from the rest, to find those that the data contradict."""
    result = ppl_lang.cross_validate(
        run,
        calibration or (),
        model,
        chains=chains,
        draws=draws,
        max_minutes=max_minutes,
        seed=seed,
        device=device,
        workers=workers,
        scheduler=scheduler,
        prior_draws=prior_draws,
    )
    show(result, checking_text.cross_validation, as_json)


@app.command()
def root_ranges(
    run: Run,
    ranges: Annotated[list[str], Argument(help="Years, such as 6000-6500 8000-9000.")],
    model: OwnModel = None,
    prior_draws: PriorDraws = None,
    as_json: Json = False,
) -> None:
    """Give Bayes factors between ranges of the root's age."""
    result = ppl_lang.root_ranges(run, ranges, model, prior_draws=prior_draws)
    show(result, checking_text.root_ranges, as_json)


@app.command()
def predict(
    run: Run,
    model: OwnModel = None,
    draws: Annotated[int, Option(help="The number of replicates.")] = 400,
    seed: Seed = None,
    as_json: Json = False,
) -> None:
    """Check whether data drawn from the posterior look like the real data."""
    show(ppl_lang.predict(run, model, draws=draws, seed=seed), checking_text.predictive, as_json)


@app.command()
def compare(
    runs: Annotated[list[Path], Argument(help="Two or more runs of the same data.")],
    model: Annotated[
        list[str] | None, Option(help="file.py:function, for each run of your own model in turn.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Say which model best predicts each meaning from the others."""
    show(ppl_lang.compare(*runs, model=model), checking_text.comparison, as_json)
