"""NEXUS as a list of commands, and their words and settings."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ppl_lang.data.errors import InputError
from ppl_lang.data.names import QUOTED, nearest_name, unquote

_MARK = re.compile(rf"(?=[\[;'\"])(?:[\[;]|{QUOTED})")
_BRACKET = re.compile(r"[\[\]]")
_WORD = re.compile(rf"{QUOTED}|[=,]|[^\s=,]+")


class Command(NamedTuple):
    """`block` and `name` are in upper case. `body` starts on `line`, with its comments blanked."""

    block: str
    name: str
    body: str
    line: int
    with_comments: str

    @property
    def place(self) -> str:
        return f"line {self.line}"


def is_nexus(text: str) -> bool:
    return bool(re.search(r"(?im)^[ \t]*(?:#NEXUS|begin\s+(?:data|taxa|trees)\s*;)", text))


def comment_end(text: str, start: int) -> int:
    """The position after the comment that opens at `start`. Comments nest."""
    depth = 0
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket[0] == "[" else -1
        if depth == 0:
            return bracket.end()
    raise InputError(f"line {text.count('\n', 0, start) + 1}: a comment's '[' is never closed")


def parse_commands(text: str) -> list[Command]:
    """The commands inside blocks. Text between blocks is free, and blocks are not checked."""
    commands, block, next_line = [], "", 1
    for blanked, raw, closed in _statements(text):
        line, next_line = next_line, next_line + raw.count("\n")
        if not block and (begin := re.search(r"(?i)(?<!\S)begin\s+(\w+)\s*\Z", blanked)):
            block = begin[1].upper()
            continue
        if not (first := re.search(r"\S+", blanked)):
            continue
        name, body = first[0].upper(), blanked[first.end() :]
        line += blanked.count("\n", 0, first.start())
        if name in ("END", "ENDBLOCK", "BEGIN"):
            if len(body.split()) != (name == "BEGIN"):
                raise InputError(f"line {line}: a ';' is missing after {name}")
            block = body.strip().upper()
        elif not block:
            if name in ("MATRIX", "CLADE"):
                raise InputError(f"line {line}: {name} stands outside any BEGIN ... END block")
        elif not closed and name not in ("MATRIX", "TREE", "CALIBRATE"):
            raise InputError(f"line {line}: the file ends in the middle of {name!r}, with no ';'")
        else:
            # Published files often close the matrix, or BEAST's calibrations, with END alone.
            rows, _, last = body.rstrip().rpartition("\n")
            ended = name in ("MATRIX", "CALIBRATE") and last.strip().upper() in ("END", "ENDBLOCK")
            commands.append(Command(block, name, rows if ended else body, line, raw[first.end() :]))
            block = "" if ended else block
    return commands


def _statements(text: str) -> Iterator[tuple[str, str, bool]]:
    """The text up to each semicolon: with comments blanked, as it is, and whether one ended it."""
    start = copied = position = 0
    pieces: list[str] = []
    while mark := _MARK.search(text, position):
        position = mark.end()
        if mark[0] == "[":
            position = comment_end(text, mark.start())
            lines = text[mark.start() : position].split("\n")
            pieces += text[copied : mark.start()], "\n".join(" " * len(line) for line in lines)
            copied = position
        elif mark[0] == ";":
            yield "".join([*pieces, text[copied : mark.start()]]), text[start : mark.start()], True
            start, copied, pieces = position, position, []
    yield "".join([*pieces, text[copied:]]), text[start:], False


def words(body: str) -> list[str]:
    """Words with their quotes still on. Each comma and equals sign is a word."""
    return _WORD.findall(body)


def entries(body: str) -> list[list[str]]:
    """The words of each entry in a list with commas, unquoted."""
    groups: list[list[str]] = [[]]
    for word in words(body):
        if word == ",":
            groups.append([])
        else:
            groups[-1].append(unquote(word))
    return [group for group in groups if group]


def settings(
    command: Command, keys: Collection[str], flags: Collection[str] = ()
) -> dict[str, list[str]]:
    """The words after each `KEY =`. A flag may stand alone."""
    found: dict[str, list[str]] = {}
    values = None
    tokens = words(command.body)
    for word, following in zip(tokens, [*tokens[1:], ""], strict=False):
        key = word.upper()
        if following == "=" or key in flags:
            if key in found:
                raise InputError(f"{command.name} has {key} twice; is a ';' missing?")
            if key not in keys and key not in flags:
                raise InputError(
                    f"{command.name} has the unknown or unsupported setting {word!r}; "
                    f"did you mean {nearest_name(key, [*keys, *flags])}?"
                )
            values = found[key] = []
        elif values is None:
            raise InputError(f"{command.name} has {word!r} where KEY=value should be")
        elif word not in "=,":
            values.append(unquote(word))
    return found


def single(found: dict[str, list[str]], key: str, default: str = "") -> str:
    """The one value of a setting."""
    values = found.get(key, [default])
    if len(values) != 1:
        raise InputError(f"{key} takes one value, but has {' '.join(values[:4])!r}")
    return values[0]
