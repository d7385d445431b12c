"""Reading the data that a command is given."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ppl_lang.data import Dataset, read

type Source = str | Path | Dataset

_ONE_OR_MORE = BeforeValidator(lambda names: [names] if isinstance(names, str) else names)


class ReadOptions(BaseModel):
    """The options of every command that reads data."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    exclude: Annotated[list[str], _ONE_OR_MORE] = Field(
        [], description="Leave this language out. Repeatable."
    )
    calibrations: Path | None = Field(
        None, description="A CSV of name,kind,min,max,taxa, used in place of a CLADES block."
    )


def load(source: Source, options: ReadOptions) -> Dataset:
    dataset = (source if isinstance(source, Dataset) else read(source)).without(options.exclude)
    return dataset.with_calibrations(options.calibrations) if options.calibrations else dataset
