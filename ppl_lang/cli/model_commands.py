"""Commands that fit and evaluate models."""

from pathlib import Path
from typing import Annotated, Any

import typer

import ppl_lang
from ppl_lang.cli import printing
from ppl_lang.cli.flags import with_flags
from ppl_lang.cli.shared import Data, Json, OptionalData, OwnModel, Run, show
from ppl_lang.options.commands import NOT_FOR_SIMULATE, DataOptions, FitOptions, SimulateOptions
from ppl_lang.options.config import data_file, run_folder

app = typer.Typer()
NOT_CONVERGED = 3


@app.command()
@with_flags(FitOptions)
def fit(
    data: OptionalData = None,
    out: Annotated[Path | None, typer.Option(help="A new folder for the run.")] = None,
    resume: Annotated[
        Path | None, typer.Option(help="Go on with this run. More --draws extend it.")
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Sample the posterior until it converges. Exits with 3 if it has not."""
    if resume is None:
        data, out = data_file(data, options.get("config")), run_folder(out, options.get("config"))
    run = ppl_lang.fit(data, out=out, resume=resume, **options)
    show(run.summary, printing.summary, as_json, warn=False)
    if not run.converged:
        raise typer.Exit(NOT_CONVERGED)


@app.command()
@with_flags(DataOptions)
def loglik(
    data: Data,
    tree: Annotated[Path, typer.Option(help="A Newick or NEXUS tree, with lengths in years.")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Give the log-likelihood on one tree."""
    show(ppl_lang.loglik(data, tree, **options), printing.loglik, as_json)


@app.command()
def summary(run: Run, as_json: Json = False) -> None:
    """Give the verdict, dates and tree of a stored run."""
    show(ppl_lang.summary(run), printing.summary, as_json)


@app.command()
@with_flags(SimulateOptions, NOT_FOR_SIMULATE)
def simulate(
    out: Annotated[Path, typer.Option(help="A new folder for the data and the truth.")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Draw a tree and data from a model."""
    drawn = ppl_lang.simulate(out, **options)
    if isinstance(drawn, list):
        truths = {"replicates": [each.truth for each in drawn]}
        show(truths, lambda _: f"Wrote {len(drawn)} families to {out}.", as_json, warn=False)
    else:
        text = "Wrote {} languages and {} characters to {}.".format(*drawn.data.coded.shape, out)
        show(drawn.truth, lambda _: text, as_json, warn=False)


@app.command()
def ancestors(
    run: Run,
    clade: Annotated[
        list[str] | None, typer.Argument(help="Languages or calibrations. Default: all.")
    ] = None,
    model: OwnModel = None,
    as_json: Json = False,
) -> None:
    """Give the chance that a common ancestor had each cognate class or state."""
    show(ppl_lang.ancestors(run, clade or (), model), printing.ancestors, as_json)


@app.command()
def sensitivity(
    run: Run,
    target: Annotated[
        str | None,
        typer.Option(help="A parameter, age[A,B] or clade[A,B]. Default: root_age."),
    ] = None,
    what_if: Annotated[
        list[str] | None,
        typer.Option(help="A finite change, NAME=VALUE; join several by ';'. Repeatable."),
    ] = None,
    model: OwnModel = None,
    as_json: Json = False,
) -> None:
    """Say how a result depends on each prior, calibration and word."""
    show(ppl_lang.sensitivity(run, target, what_if or (), model), printing.sensitivity, as_json)
