"""Every option, once: for Python, for the command line and for a TOML file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError

from ppl_lang.api.config import read_config, read_parameters
from ppl_lang.api.loading import ReadOptions
from ppl_lang.data import InputError, nearest_name

type Value = float | list[float] | dict[str, float]


class DataOptions(ReadOptions):
    """What `loglik` takes: the data, and the likelihood."""

    model: Literal["dollo"] | Callable[..., Any] = Field("dollo", description="The model.")
    min_present: int = Field(
        2, ge=1, description="Drop traits in fewer languages, and condition on having done so."
    )
    missing: Literal["model", "ignore", "absent"] = Field(
        "model", description="Whether ? is modelled, only summed over, or read as 0."
    )
    catastrophes: bool = Field(True, description="Allow bursts of change.")
    set: dict[str, Value] = Field({}, description="Fix a parameter: NAME=VALUE. Repeatable.")
    parameters: Path | dict[str, Value] | None = Field(
        None, description="Fix the parameters in this JSON object."
    )

    @classmethod
    def resolve(cls, config: str | Path | None = None, **given: Any) -> Self:
        """The options in the TOML file `config`, overridden by those given."""
        stored = read_config(Path(config)) if config else {}
        # One file can serve every command.
        for name in FitOptions.model_fields.keys() - cls.model_fields.keys():
            stored.pop(name, None)
        merged = stored | given
        if isinstance(merged.get("parameters"), str | Path):
            merged["parameters"] = read_parameters(Path(merged["parameters"]))
        try:
            options = cls.model_validate(merged)
            fixed = cls.model_validate({"set": stored.get("set", {})}).set
        except ValidationError as error:
            raise InputError(_explained(error, list(cls.model_fields))) from None
        if isinstance(options.parameters, dict):
            fixed |= options.parameters
        return options.model_copy(update={"set": fixed | options.set, "parameters": None})


class ModelOptions(DataOptions):
    """What `check` takes: also the priors."""

    tree_prior: Literal["uniform-root-age", "yule"] = Field(
        "uniform-root-age", description="The prior on trees."
    )
    uniform_on: Literal["topologies", "labelled-histories"] | None = Field(
        None,
        description="The weight of a topology. Default: topologies; for yule, labelled-histories.",
    )
    max_root_age: float | None = Field(
        None,
        gt=0,
        le=1e9,
        description="The root's upper bound, in years. Default: 16000; for yule, none.",
    )
    catastrophe_rate_prior: Literal["gamma", "log-uniform"] = Field(
        "gamma", description="The prior on the rate of catastrophes."
    )
    prior_only: bool = Field(False, description="Ignore the traits, and sample the prior.")


class FitOptions(ModelOptions):
    """What `fit` takes: also the sampler's settings."""

    chains: int = Field(4, ge=1, le=256, description="The number of independent chains.")
    draws: int | None = Field(
        None,
        ge=1,
        description="Take exactly this many draws a chain, and do not wait for convergence.",
    )
    max_minutes: float | None = Field(None, gt=0, description="Stop after this long.")
    seed: int | None = Field(
        None,
        ge=0,
        lt=2**63,
        description="Makes the run repeatable. Default: a fresh one, kept in run.toml.",
    )
    device: Literal["cpu", "gpu"] = Field("cpu", description="Where to compute.")


def _explained(error: ValidationError, names: list[str]) -> str:
    first = error.errors()[0]
    name = str(first["loc"][0])
    if first["type"] == "extra_forbidden":
        return f"There is no option {name!r}; did you mean {nearest_name(name, names)!r}?"
    if name in ("set", "parameters") and (
        inner := [e for e in error.errors() if e["type"].startswith(("float", "finite"))]
    ):
        first = inner[0]
    return f"Option {name} cannot be {first['input']!r}: {first['msg'].lower()}."
