"""Every option, once: for Python, for the command line and for a TOML file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from ppl_lang.api.config import read_config, read_parameters
from ppl_lang.api.loading import ReadOptions
from ppl_lang.data import InputError, nearest_name

# A run's cost grows as 3 to this power.
MOST_CONTACTS = 6


class Contact(BaseModel, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True):
    """For `loglik`: the nodes below the two edges, by label."""

    a: str
    b: str
    age: float
    a_to_b: float = Field(ge=0, le=1)
    b_to_a: float = Field(ge=0, le=1)


type Value = float | list[float] | dict[str, float] | list[Contact]


class CommandOptions(ReadOptions):
    """What every command that reads data takes."""

    @classmethod
    def resolve(cls, config: str | Path | None = None, **given: Any) -> Self:
        """The options in the file `config`, overridden by those given."""
        stored = read_config(Path(config)) if config else {}
        # One file can serve every command.
        for name in FitOptions.model_fields.keys() - cls.model_fields.keys():
            stored.pop(name, None)
        if "out" in stored:
            raise InputError(f"{config}: give the run's folder as --out, not in this file.")
        fixed: dict[str, Any] = {}
        try:
            for layer in stored, given:
                if isinstance(layer.get("parameters"), str | Path):
                    layer["parameters"] = read_parameters(Path(layer["parameters"]))
                checked = dict(cls.model_validate(layer))
                fixed |= (checked.get("parameters") or {}) | checked.get("set", {})
            merged = stored | given | ({"set": fixed, "parameters": None} if fixed else {})
            return cls.model_validate(merged)
        except ValidationError as error:
            raise InputError(_explained(error, list(cls.model_fields))) from None


class DataOptions(CommandOptions):
    """What `loglik` takes: also the likelihood."""

    model: Literal["dollo", "homoplasy"] | Callable[..., Any] = Field(
        "dollo", description="The model: dollo or homoplasy."
    )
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
    clock: Literal["none", "strict", "relaxed"] = Field(
        "none", description="Homoplasy model: with a clock and calibrations, it gives dates."
    )
    mechanism: Literal["no-common", "rates-across-sites", "explicit"] = Field(
        "no-common", description="Homoplasy model: how rates vary by edge and character."
    )
    max_contacts: int = Field(
        3, ge=0, le=MOST_CONTACTS, description="Homoplasy model: the most contact edges."
    )
    free_root: bool = Field(
        False, description="Homoplasy model: never hold root_homoplastic at its equilibrium."
    )
    changes_seen: bool = Field(
        True, description="Homoplasy model: sound changes were listed because they are seen."
    )
    polymorphic: Literal["inherit-one", "missing"] = Field(
        "inherit-one", description="Homoplasy model: what a cell with several states means."
    )
    prior_only: bool = Field(False, description="Ignore the characters, and sample the prior.")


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
    if name in ("set", "parameters"):
        # Every kind of value was tried, and the one that got furthest says most.
        first = max(error.errors(), key=lambda each: len(each["loc"]))
        if first["type"] == "missing":
            return f"Option {name}: {first['input']!r} has no {first['loc'][-1]}."
    return f"Option {name} cannot be {first['input']!r}: {first['msg'].lower()}."
