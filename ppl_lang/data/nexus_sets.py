"""Sets of characters and of taxa in a NEXUS file, and the calibrations that BEAST puts on them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ppl_lang.data.calibrations import Calibration
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.names import QUOTED, checked_name, match_languages, spelling, unquote
from ppl_lang.data.nexus_syntax import Command, entries

_NAME = rf"{QUOTED}|[^\s=()]+"
_SET = re.compile(rf"(?s)\s*\*?\s*({_NAME})\s*(\([^()]*\))?\s*=(.*)")
_RANGE = re.compile(r"([0-9]{1,18}|\.)(?:-([0-9]{1,18}|\.))?(?:\\([1-9][0-9]{0,17}))?")
# BEAST reads a line at a time, so its files often have no semicolons between these.
_CALIBRATE = re.compile(
    rf"(?i)[\s,]*(?:calibrate\s+)?(?:originate\s*\(\s*({_NAME})\s*\)|({_NAME}))"
    r"\s*=\s*(\w+\s*\([^()]*\))[\s,]*"
)


def charset_names(commands: Sequence[Command], labels: Sequence[str]) -> list[str] | None:
    """Each character's smallest CHARSET, or "". None if two overlap and neither holds the other."""
    names = [""] * len(labels)
    sets = _sets(commands, labels, "character")
    for name, members in sorted(sets.items(), key=lambda item: len(item[1])):
        inside = {names[member] for member in members} - {""}
        if any(not sets[other].keys() <= members.keys() for other in inside):
            return None
        if not inside:
            for member in members:
                names[member] = name
    return names


def calibrated_sets(
    taxsets: Sequence[Command], commands: Sequence[Command], languages: Sequence[str]
) -> list[Calibration]:
    """As in BEAST, every TAXSET is a clade, whether or not a CALIBRATE dates it."""
    found = {
        spelling(name): Calibration(name, tuple(languages[member] for member in members))
        for name, members in _sets(taxsets, languages, "language").items()
    }
    for command in commands:
        body, position = command.body, 0
        while position < len(body):
            start = len(body) - len(body[position:].lstrip())
            with located(f"line {command.line + body.count('\n', 0, start)}"):
                if not (entry := _CALIBRATE.match(body, position)):
                    raise InputError("expected CALIBRATE name = normal(mean, sd); or the like")
                name, position = unquote(entry[1] or entry[2]), entry.end()
                if (key := spelling(name)) not in found:
                    known = [*languages, *(each.name for each in found.values())]
                    found[key] = Calibration(name, match_languages([name], known))
                    found[key] = replace(found[key], name=found[key].taxa[0])
                found[key] = found[key].dated(bool(entry[1]), density=entry[3])
    return list(found.values())


def _sets(
    commands: Sequence[Command], items: Sequence[str], what: str
) -> dict[str, dict[int, None]]:
    """The positions in each set, which lists names, numbers, ranges and earlier sets."""
    positions = {spelling(item): position for position, item in enumerate(items)}
    sets: dict[str, dict[int, None]] = {}
    for command in commands:
        with located(command.place):
            if not (parts := _SET.match(command.body)):
                raise InputError(f"expected {command.name} name = members;")
            name, members = checked_name(unquote(parts[1])), list[int]()
            if name in sets:
                raise InputError(f"there is a second {command.name} called {name!r}")
            if "VECTOR" in (parts[2] or "").upper():
                raise InputError(f"a {command.name} in VECTOR form is not supported")
            body = re.sub(
                rf"({QUOTED})|(?<=[\d.])\s*([-\\])\s*(?=[\d.])", lambda m: m[1] or m[2], parts[3]
            )
            for word in (word for entry in entries(body) for word in entry):
                span = _RANGE.fullmatch(word)
                if spelling(word) in positions and not (span and what == "character"):
                    members.append(positions[spelling(word)])
                elif span:
                    members += _span(span, len(items), what)
                elif word in sets or word.upper() == "ALL":
                    members += sets.get(word, range(len(items)))
                elif word == "=":
                    raise InputError(f"{command.name} {name} has a second '='; is a ';' missing?")
                elif what == "language":
                    match_languages([word], items)
                else:
                    raise InputError(f"{word!r} is not a character's number, range or label")
            if not members:
                raise InputError(f"{command.name} {name} is empty")
            sets[name] = dict.fromkeys(members)
    return sets


def _span(span: re.Match[str], size: int, what: str) -> range:
    first, last = (size if end == "." else int(end) for end in (span[1], span[2] or span[1]))
    if not 1 <= first <= last <= size:
        raise InputError(f"{span[0]} is not within the {size} {what}s of the matrix")
    return range(first - 1, last, int(span[3] or 1))
