"""The data as a model takes them, and notes on what that changed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ppl_lang.data import (
    MISSING,
    Characters,
    Dataset,
    InputError,
    Joint,
    Traits,
    match_languages,
    read,
)
from ppl_lang.data.errors import located
from ppl_lang.data.names import listed, spelling
from ppl_lang.data.recode import is_presence_absence
from ppl_lang.models.character_groups import irreversible, shows_change
from ppl_lang.options.commands import SHIPPED, ModelOptions

type Coded = Traits | Characters | Joint


def _traits(dataset: Dataset, options: ModelOptions) -> tuple[Traits, list[str]]:
    written = dataset.traits()
    traits, notes = written.registered(options.min_present), []
    if isinstance(dataset.coded, Characters) and not is_presence_absence(dataset.coded):
        notes.append("The characters are multistate; a binary model takes each state as one trait.")
    if dropped := written.shape[1] - traits.shape[1]:
        notes.append(
            f"Dropped {dropped} of {written.shape[1]} traits, as present in fewer than "
            f"{options.min_present} language(s) (min_present). The likelihood allows for that."
        )
    if options.missing == "absent" and (missing := np.sum(traits.cells == MISSING)):
        traits = traits.missing_as_absent()
        notes.append(f"Read {missing} missing cells as 0.")
    if options.prior_only:
        return replace(traits, cells=traits.cells[:, :0], labels=(), meanings=None), notes
    if not traits.shape[1]:
        raise InputError(f"No trait is present in {options.min_present} or more languages.")
    return traits, notes


def _characters(dataset: Dataset, options: ModelOptions) -> tuple[Characters, list[str]]:
    data = dataset.characters()
    notes: list[str] = []
    if options.prior_only:
        return replace(data, cells=tuple(((),) * len(row) for row in data.cells)), notes
    if cells := sum(len(cell) > 1 for row in data.cells for cell in row):
        treatment = {
            "inherit-one": "One state of each came down the tree, and the sampler infers which.",
            "missing": "They are read as missing.",
        }
        notes.append(f"Cells that hold several states: {cells}. {treatment[options.polymorphic]}")
    one_way = irreversible(data)
    if one_way.any() and options.model in SHIPPED:
        notes.append(f"{one_way.sum()} phonological character(s) are taken to be irreversible.")
        if options.changes_seen and shows_change(data)[one_way].all():
            notes[-1] += " All show their change, and the likelihood is conditioned on that."
    return data, notes


def _joint(dataset: Dataset, options: ModelOptions) -> tuple[Joint, list[str]]:
    """The structure is in a second table, or is all that is not lexical in the first."""
    if options.structure is None:
        characters = dataset.characters()
        lexical = np.array(characters.types) == "lexical"
        if lexical.all() or not lexical.any():
            raise InputError(
                "A joint model needs lexical characters and others. Mark their types in the data, "
                "or give the others as --structure."
            )
        structure = replace(dataset, coded=characters.columns(~lexical), notes=())
        dataset = replace(dataset, coded=characters.columns(lexical))
    else:
        structure = structure_of(dataset, options)
    (traits, notes), (characters, more) = _traits(dataset, options), _characters(structure, options)
    return Joint(traits, characters), [*notes, *structure.notes, *more]


def structure_of(dataset: Dataset, options: ModelOptions) -> Dataset:
    """The second table, with the languages of the first. Any that it lacks are all missing."""
    given = options.structure
    table = given if isinstance(given, Dataset) else read(str(given))
    with located(table.source):
        match_languages(table.languages, dataset.languages + dataset.excluded)
    rows = {spelling(name): row for row, name in enumerate(table.languages)}
    order, characters = [rows.get(spelling(name)) for name in dataset.languages], table.characters()
    arranged = (
        each._replace(cells=[() if row is None else each.cells[row] for row in order])
        for each in map(characters.character, range(len(characters.labels)))
    )
    table = replace(table, coded=Characters.build(dataset.languages, arranged))
    absent = [name for name, row in zip(dataset.languages, order, strict=True) if row is None]
    return table.noting(*[f"{table.source} has no cells for {listed(absent)}."] * bool(absent))


CODINGS: dict[str, Callable[[Dataset, ModelOptions], tuple[Coded, list[str]]]] = {
    "Traits": _traits,
    "Characters": _characters,
    "Joint": _joint,
}
