"""Reading the data that a command is given."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ppl_lang.data import Coding, Dataset, InputError, read
from ppl_lang.data.calibrations import doubtful_units
from ppl_lang.data.coding import Synonyms, Treatment, Unjudged

type Source = str | Path | Dataset

# The draws a chain from which `check` gives the ages that the prior implies.
PRIOR_DRAWS = 100

Names = Annotated[
    list[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]


class ReadOptions(BaseModel):
    """The options of every command that reads data."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    exclude: Names = Field([], description="Leave out this language or CLDF branch. Repeatable.")
    language: Names = Field(
        [], description="Use only these languages or CLDF branches. Repeatable."
    )
    exclude_meaning: Names = Field([], description="Leave this meaning out. Repeatable.")
    meaning: Names = Field([], description="Use only the meanings named. Repeatable.")
    exclude_character: Names = Field(
        [], description="Leave out the column with this label, or those at #10:13. Repeatable."
    )
    sheet: str | None = Field(None, description="The workbook's sheet that holds the data.")
    cognates: str | None = Field(None, description="The wordlist's column of cognate classes.")
    synonyms: Synonyms = Field(
        Coding.synonyms, description="Which of a language's words for one meaning count."
    )
    loans: Treatment = Field(
        Coding.loans, description="A marked loan keeps its class, gets its own, or is left out."
    )
    uncertain: Treatment = Field(
        Coding.uncertain, description="The same, for a cognate judgement that is marked uncertain."
    )
    unjudged: Unjudged = Field(
        Coding.unjudged,
        description="A word with no class is left out, gets its own, or follows CLDF's Cognacy.",
    )
    all_zero: Literal["absent", "missing"] = Field(
        "absent", description="What it means that a language is 0 for every class of a meaning."
    )
    calibrations: Path | None = Field(
        None, description="A table of name,kind,min,max,taxa,density, in place of the data's own."
    )
    drop_calibration: Names = Field([], description="Do without this calibration. Repeatable.")
    drop_ages: Names = Field(
        [], description="Keep this calibration's clade, but not its ages. Repeatable."
    )
    backbone: Path | None = Field(None, description="A Newick tree whose clades must all hold.")
    topology: Path | None = Field(None, description="A binary Newick tree that fixes the topology.")
    # What a TraitLab file asks for in vain. With no description, it is not a flag.
    config_notes: list[str] = Field([], exclude=True)


def load(source: Source, options: ReadOptions) -> Dataset:
    coding = Coding(**{field.name: getattr(options, field.name) for field in fields(Coding)})
    if not isinstance(source, Dataset):
        source = read(source, coding, options.sheet)
    elif coding != Coding() or options.sheet:
        raise InputError("These data are already coded; give the coding choices to read().")
    data = source.noting(*options.config_notes)
    # Positions count in the files as they are, so languages are left out last.
    if options.calibrations:
        data = data.with_calibrations(options.calibrations)
    data = data.without_calibrations(options.drop_calibration, options.drop_ages)
    if options.all_zero == "missing":
        data = data.with_wordless_missing()
    data = data.without_characters(
        options.exclude_character, options.exclude_meaning, options.meaning
    ).without(options.exclude, options.language)
    if options.backbone:
        data = data.with_backbone(options.backbone)
    if options.topology:
        data = data.with_backbone(options.topology, whole=True)
    return data.noting(*doubtful_units(data.calibrations))
