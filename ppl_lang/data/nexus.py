"""A NEXUS file with a matrix, binary or multistate, and its meanings, and its calibrations."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import inf

import numpy as np

from ppl_lang.data.ages import parse_age
from ppl_lang.data.calibrations import Calibration, uniquely_named
from ppl_lang.data.characters import TYPES, Character, Characters, types_from_labels
from ppl_lang.data.dataset import Dataset
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.files import check_size
from ppl_lang.data.meanings import as_meanings, infer_meanings
from ppl_lang.data.names import (
    QUOTED,
    check_distinct,
    checked_name,
    listed,
    match_languages,
    unquote,
)
from ppl_lang.data.nexus_matrix import Format, Row, parse_format, parse_matrix
from ppl_lang.data.nexus_sets import calibrated_sets, charset_names
from ppl_lang.data.nexus_syntax import Command, entries, parse_commands, settings, single, words
from ppl_lang.data.recode import to_characters
from ppl_lang.data.traits import MISSING, Traits

MULTISTATE_BLOCK = "PPL_LANG"
_READ = ("DIMENSIONS", "FORMAT", "TAXLABELS", "CHARLABELS", "CHARSTATELABELS", "MATRIX")
# The blocks in which each command is read. MrBayes gives CALIBRATE's numbers other meanings.
_BLOCKS = dict.fromkeys(_READ, ("DATA", "CHARACTERS", "TAXA")) | {
    "CHARSET": ("SETS", "ASSUMPTIONS", "MRBAYES", "PAUP"),
    "TAXSET": ("SETS", "ASSUMPTIONS"),
    "CALIBRATE": ("ASSUMPTIONS",),
    "OPTIONS": ("ASSUMPTIONS",),
    "CHARACTER": (MULTISTATE_BLOCK,),
}
# The names of a character's states follow a slash, but one within a word is part of its label.
_STATE_NAMES = re.compile(rf"({QUOTED})|(?:(?<![^\s'])/|/(?!\S))(?:{QUOTED}|[^,])*")
_HARMLESS = ("TITLE", "LINK", "STATELABELS")


def parse_nexus(text: str) -> Dataset:
    found: dict[str, list[Command]] = {name: [] for name in (*_BLOCKS, "CLADE")}
    unused: list[Command] = []
    for command in parse_commands(text):
        if command.name == "CLADE" or command.block in _BLOCKS.get(command.name, ()):
            found[command.name].append(command)
        elif command.block == "CLADES":
            raise InputError(f"{command.place}: expected CLADE, but found {command.name!r}")
        elif command.name not in _HARMLESS:
            unused.append(command)
    if not found["MATRIX"]:
        raise InputError("there is no MATRIX in a DATA or CHARACTERS block")
    for name in _READ[1:]:
        if len(found[name]) > 1:
            raise InputError(f"{found[name][1].place}: a second {name}; a file holds one matrix")
    rows, width = _rows(found)
    labels = _labels(found["CHARLABELS"] + found["CHARSTATELABELS"], width)
    coded, notes = _coded(rows, labels)

    meanings = None
    if isinstance(coded, Traits):
        names = charset_names(found["CHARSET"], labels)
        meanings = as_meanings(names, coded.cells) if names else None
        coded = replace(coded, meanings=meanings or infer_meanings(labels, coded.cells))
        if found["CHARACTER"]:
            coded = _multistate(coded, found["CHARACTER"])
    unused += [] if meanings else found["CHARSET"]

    clades = [_clade(command, coded.languages) for command in found["CLADE"]]
    unused += [command for command in found["OPTIONS"] if not _gives_scale(command)]
    if found["CALIBRATE"]:
        clades += calibrated_sets(found["TAXSET"], found["CALIBRATE"], coded.languages)
    else:
        unused += found["TAXSET"]
    if idle := dict.fromkeys(f"{command.name!r} in {command.block}" for command in unused):
        notes.append(f"These NEXUS commands are not applied: {listed(idle, 12)}.")
    return Dataset(coded, uniquely_named(clades), tuple(notes))


def _gives_scale(options: Command) -> bool:
    scale = re.search(r"(?i)scale\s*=\s*(\w+)", options.body)
    if scale and scale[1].lower() not in ("year", "years"):
        raise InputError(f"{options.place}: the SCALE is {scale[1]!r}, but ages must be in years")
    return bool(scale)


def _rows(found: dict[str, list[Command]]) -> tuple[dict[str, Row], int]:
    """The matrix and its width, which agree with every size that the file declares."""
    matrix, form, taxa = found["MATRIX"][0], Format(), []
    sizes: dict[str, int] = {}
    for command in found["DIMENSIONS"]:
        with located(command.place):
            given = settings(command, ("NTAX", "NCHAR"), ("NEWTAXA",))
            for key in sorted(given.keys() - {"NEWTAXA"}):
                if not re.fullmatch(r"0*[1-9][0-9]{0,17}", value := single(given, key)):
                    raise InputError(f"{key} is {value!r}, which is not a positive whole number")
                if sizes.setdefault(key, int(value)) != int(value):
                    raise InputError(f"{key} is {value} here, but {sizes[key]} above")
            check_size(sizes.get("NTAX", 1), sizes.get("NCHAR", 1))
    if "NCHAR" not in sizes:
        raise InputError(f"{matrix.place}: the matrix needs DIMENSIONS with NCHAR")
    for command in found["FORMAT"]:
        with located(command.place):
            form = parse_format(command)
    for command in found["TAXLABELS"]:
        with located(command.place):
            taxa = [checked_name(name) for entry in entries(command.body) for name in entry]
            check_distinct(taxa)
    rows = parse_matrix(matrix, form, sizes["NCHAR"], taxa)
    with located(matrix.place):
        if absent := [repr(name) for name in taxa if name not in rows]:
            raise InputError(f"the matrix has no row for {listed(absent)}")
        if not rows:
            raise InputError("the matrix is empty")
        if sizes.get("NTAX", len(rows)) != len(rows):
            raise InputError(f"the matrix has {len(rows)} languages, but NTAX is {sizes['NTAX']}")
    return rows, sizes["NCHAR"]


def _labels(commands: Sequence[Command], width: int) -> tuple[str, ...]:
    """A character without a label goes by its number."""
    labels = [str(number) for number in range(1, width + 1)]
    for command in commands:
        with located(command.place):
            if command.name == "CHARLABELS":
                labels = [unquote(word) for word in words(command.body) if word != ","]
                if len(labels) != width:
                    raise InputError(f"CHARLABELS has {len(labels)} labels, but NCHAR is {width}")
            else:
                for number, *rest in entries(_STATE_NAMES.sub(lambda m: m[1] or "", command.body)):
                    if not (re.fullmatch(r"[0-9]{1,18}", number) and 1 <= int(number) <= width):
                        raise InputError(
                            f"CHARSTATELABELS has {number!r} where a number from 1 to {width} "
                            "should be"
                        )
                    if rest:
                        labels[int(number) - 1] = rest[0]
            labels = [checked_name(label or str(n)) for n, label in enumerate(labels, 1)]
    return tuple(labels)


def _coded(rows: dict[str, Row], labels: tuple[str, ...]) -> tuple[Traits | Characters, list[str]]:
    """Traits if every cell is 0, 1 or missing."""
    notes = []
    distinct = set[str]().union(*rows.values())
    if uncertain := {cell for cell in distinct if cell[0] == "{"}:
        count = sum(cell in uncertain for row in rows.values() for cell in row)
        notes.append(f"Uncertain cells such as {min(uncertain)} are read as missing: {count}.")
    states = {cell: () if cell[0] in "?{" else tuple(cell.strip("()")) for cell in distinct}
    if set(states.values()) <= {(), ("0",), ("1",)}:
        value = {cell: int(state[0]) if state else MISSING for cell, state in states.items()}
        cells = np.empty((len(rows), len(labels)), np.int8)
        for target, row in zip(cells, rows.values(), strict=True):
            target[:] = np.fromiter(map(value.__getitem__, row), np.int8, len(labels))
        return Traits(tuple(rows), cells, labels), notes
    types, type_notes = types_from_labels(labels)
    characters = (
        Character(label, kind, [states[cell] for cell in column])
        for label, kind, *column in zip(labels, types, *rows.values(), strict=True)
    )
    return Characters.build(tuple(rows), characters), notes + type_notes


def _multistate(traits: Traits, commands: Sequence[Command]) -> Characters:
    """Our own block lists the characters that the matrix recodes, with what 0 and 1 cannot say."""
    recoded = to_characters(traits)
    known = {label: recoded.character(index) for index, label in enumerate(recoded.labels)}
    characters = []
    for command in commands:
        with located(command.place):
            found = settings(command, ("NAME", "TYPE", "HOMOPLASTIC"))
            name, kind = checked_name(single(found, "NAME")), single(found, "TYPE", "lexical")
            if kind not in TYPES:
                raise InputError(f"the TYPE is {kind!r}; it must be one of {', '.join(TYPES)}")
            cells = known.pop(name).cells if name in known else [()] * len(traits.languages)
            homoplastic = tuple(found["HOMOPLASTIC"]) if "HOMOPLASTIC" in found else None
            characters.append(Character(name, kind, cells, homoplastic))
    if known:
        raise InputError(f"the block {MULTISTATE_BLOCK} has no CHARACTER for {listed(known)}")
    return Characters.build(traits.languages, characters)


def _clade(command: Command, languages: Sequence[str]) -> Calibration:
    with located(command.place):
        found = settings(
            command, ("NAME", "TAXA", "ROOTMIN", "ROOTMAX", "ORIGINATEMIN", "ORIGINATEMAX")
        )
        if not found.get("NAME"):
            raise InputError("the CLADE has no NAME")
        return Calibration(
            checked_name(" ".join(found["NAME"])),
            match_languages(found.get("TAXA", ()), languages),
            parse_age(single(found, "ROOTMIN"), 0.0),
            # To TraitLab a maximum of 0 is no maximum.
            parse_age(single(found, "ROOTMAX"), inf) or inf,
            parse_age(single(found, "ORIGINATEMIN"), 0.0),
            parse_age(single(found, "ORIGINATEMAX"), inf) or inf,
        )
