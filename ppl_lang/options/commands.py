"""Every option, once: for Python, for the command line and for a TOML file."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, InstanceOf, ValidationError

from ppl_lang.data import Dataset, InputError, nearest_name
from ppl_lang.options.config import read_config, read_parameters
from ppl_lang.options.loading import Names, ReadOptions

# A run's cost grows as 3 to this power.
MOST_CONTACTS = 6
SHIPPED = ("dollo", "homoplasy", "ctmc", "covarion", "pseudo-dollo", "joint")


class Contact(BaseModel, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True):
    """For `loglik`: the nodes below the two edges, by label."""

    a: str
    b: str
    age: float
    a_to_b: float = Field(ge=0, le=1)
    b_to_a: float = Field(ge=0, le=1)


type Value = float | list[float] | dict[str, float] | list[Contact]

Seed = Annotated[
    int | None,
    Field(ge=0, lt=2**63, description="Makes it repeatable. Default: a fresh one, which is kept."),
]
Workers = Annotated[
    int | None, Field(ge=1, description="The most tasks that run at once. Default: one a core.")
]
Scheduler = Annotated[str | None, Field(description="Run on the Dask cluster at this address.")]


def _known_model(model: str | Callable[..., Any]) -> str | Callable[..., Any]:
    if isinstance(model, str) and model not in SHIPPED and ".py:" not in model:
        raise ValueError(f"it is one of {', '.join(SHIPPED)}, or file.py:function")
    return model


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

    model: Annotated[str | Callable[..., Any], AfterValidator(_known_model)] = Field(
        "dollo", description=f"The model: {', '.join(SHIPPED)}, or file.py:function."
    )
    structure: Path | InstanceOf[Dataset] | None = Field(
        None, description="Joint model: a table of morphological and phonological characters."
    )
    min_present: int = Field(
        2, ge=1, description="Drop traits in fewer languages, and condition on having done so."
    )
    missing: Literal["model", "ignore", "absent"] = Field(
        "model", description="Whether ? is modelled, only summed over, or read as 0."
    )
    catastrophes: bool = Field(True, description="Allow bursts of change.")
    gamma_categories: int = Field(
        1, ge=1, le=16, description="CTMC, covarion, pseudo-Dollo: rates vary in so many classes."
    )
    ascertainment: Literal["overall", "meaning"] = Field(
        "overall",
        description="CTMC, covarion, pseudo-Dollo: how unrecorded traits are allowed for.",
    )
    set: dict[str, Value] = Field({}, description="Fix a parameter: NAME=VALUE. Repeatable.")
    parameters: Path | dict[str, Value] | None = Field(
        None, description="Fix the parameters in this JSON object."
    )


class ModelOptions(DataOptions):
    """What `check` takes: also the priors."""

    tree_prior: Literal["uniform-root-age", "yule", "birth-death", "fossilised-birth-death"] = (
        Field("uniform-root-age", description="The prior on trees.")
    )
    uniform_on: Literal["topologies", "labelled-histories"] | None = Field(
        None,
        description="The weight of a topology. Default: topologies under the flat prior only.",
    )
    max_root_age: float | None = Field(
        None,
        gt=0,
        le=1e9,
        description="The root's upper bound, in years. Default: 16000 under the flat prior only.",
    )
    catastrophe_rate_prior: Literal["gamma", "log-uniform"] = Field(
        "gamma", description="The prior on the rate of catastrophes."
    )
    ancestor: Names = Field(
        [], description="LANGUAGE=DESCENDANTS: an ancient language is their ancestor. Repeatable."
    )
    clock: Literal["none", "strict", "relaxed"] | None = Field(
        None, description="Default: strict; for the homoplasy model none, which gives no dates."
    )
    meaning_rates: bool = Field(False, description="Dollo model: each meaning has its own rate.")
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

    @property
    def is_undated(self) -> bool:
        return self.model == "homoplasy" and self.clock in (None, "none")


class FitOptions(ModelOptions):
    """What `fit` takes: also the sampler's settings."""

    method: Literal["mcmc", "map"] = Field(
        "mcmc", description="Sample the posterior, or find a best tree and approximate about it."
    )
    chains: int = Field(4, ge=1, le=256, description="The number of independent chains.")
    draws: int | None = Field(
        None,
        ge=1,
        description="Take exactly this many draws a chain, and do not wait for convergence.",
    )
    max_minutes: float | None = Field(None, gt=0, description="Stop after this long.")
    seed: Seed = None
    device: Literal["cpu", "gpu"] = Field("cpu", description="Where to compute.")
    workers: Workers = None
    scheduler: Scheduler = None


# The options that `simulate` inherits and refuses, since it reads no data.
NOT_FOR_SIMULATE = frozenset([*ReadOptions.model_fields, "ancestor", "prior_only", "structure"])


class SimulateOptions(ModelOptions):
    """What `simulate` takes: also the size of the family, and how it departs from the model."""

    languages: int = Field(20, ge=3, description="The number of languages.")
    characters: int | None = Field(
        None, ge=1, description="The number of traits or characters. Default: to suit the family."
    )
    meanings: int = Field(200, ge=1, description="The most meanings that the traits fall into.")
    ancient: int = Field(0, ge=0, description="So many languages are ancient, and calibrated.")
    clades: int | None = Field(
        None, ge=0, description="The number of calibrated clades. Default: up to 8."
    )
    tree: Path | None = Field(None, description="Use this tree, with lengths in years.")
    from_prior: bool = Field(False, description="Draw all that is not fixed from the prior.")
    run: Path | None = Field(None, description="Take everything from one draw of this run.")
    missing_by: Literal["cell", "meaning"] = Field("cell", description="What goes missing at once.")
    borrowing: float = Field(
        0.0, ge=0, le=100, description="Dollo: a trait is lent at this multiple of its death rate."
    )
    borrowing_depth: float | None = Field(
        None, gt=0, description="Only lineages that split less than so many years ago borrow."
    )
    catastrophe_births: float = Field(
        1.0, ge=0, le=100, description="Dollo: a catastrophe's births, over the reversible number."
    )
    seed: Seed = None
    replicates: int | None = Field(
        None, ge=1, le=100_000, description="Draw so many families, each in its own folder."
    )
    workers: Workers = None
    scheduler: Scheduler = None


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
    reason = first["msg"].lower().removeprefix("value error, ")
    return f"Option {name} cannot be {first['input']!r}: {reason}."
