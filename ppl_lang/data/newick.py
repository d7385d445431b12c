"""Trees as text: Newick, alone or in a NEXUS file. Nothing here recurses."""

import re
from collections.abc import Iterable, Iterator, Sequence
from math import isfinite
from pathlib import Path
from typing import NamedTuple

from ppl_lang.data.errors import InputError, located
from ppl_lang.data.files import check_size, read_text
from ppl_lang.data.names import QUOTED, check_distinct, checked_name, quote, unquote
from ppl_lang.data.nexus_syntax import comment_end, entries, is_nexus, parse_commands

_TOKEN = re.compile(rf"{QUOTED}|[^\s(),:;\[\]]+|\S")
_ANNOTATION = re.compile(r"""([^,=]+)(?:=((?:"[^"]*"|\{(?:[^{}]|\{[^{}]*\})*\}|[^,])*))?""")


class NewickTree(NamedTuple):
    """One entry a node. Every child comes before its parent; the root is last, with parent -1.

    A node without a label has "". The values of annotations are text, as written.
    """

    parents: list[int]
    labels: list[str]
    lengths: list[float | None]
    annotations: list[dict[str, str]]

    def _repr_svg_(self) -> str:
        from ppl_lang.display import tree_svg

        return tree_svg(self)


def read_tree(path: str | Path, number: int | None = None) -> NewickTree:
    """The one tree in a file, or the NEXUS tree with this number. Leaves have distinct names."""
    with located(path):
        text = read_text(path)
        if not is_nexus(text) and number not in (None, 1):
            raise InputError(f"only a NEXUS file can have a tree number {number}")
        tree = _nexus_tree(text, number) if is_nexus(text) else parse_newick(text)
        names = [tree.labels[leaf] for leaf in leaves(tree)]
        check_size(len(names), 1)
        if not all(names):
            raise InputError("a leaf of the tree has no name")
        check_distinct(names)
        return tree


def parse_newick(text: str) -> NewickTree:
    """Nodes are numbered in the order that they end. Underscores stay as they are."""
    tree = NewickTree([], [], [], [])
    unclosed: list[list[int]] = []
    children: list[int] = []
    label: str | None = None
    length: float | None = None
    annotations: dict[str, str] = {}
    after_colon = done = False
    for token, position in _tokens(text):
        try:
            if token[0] == "[":
                if token.startswith("[&") and token.upper() not in ("[&R]", "[&U]"):
                    annotations |= _annotations(token)
            elif done:
                if position < len(text):
                    raise InputError("there is more after the tree's ';'; give one tree only")
            elif after_colon:
                length, after_colon = _length(token), False
            elif token in (",", ")", ";"):
                if token == ";" and unclosed:
                    raise InputError("a '(' is never closed")
                if token != ";" and not unclosed:
                    raise InputError(f"{token!r} stands outside all parentheses")
                node = len(tree.parents)
                for child in children:
                    tree.parents[child] = node
                tree.parents.append(-1)
                tree.labels.append(label or "")
                tree.lengths.append(length)
                tree.annotations.append(annotations)
                if unclosed:
                    unclosed[-1].append(node)
                children = unclosed.pop() if token == ")" else []
                label, length, annotations, done = None, None, {}, token == ";"
            elif token == ":" and length is None:
                after_colon = True
            elif token == "(" and not children and label is None and length is None:
                unclosed.append([])
                annotations = {}
            elif token not in ("(", ":", "]") and label is None and length is None:
                label = unquote(token) and checked_name(unquote(token))
            else:
                raise InputError(
                    f"unexpected {token!r}; is a comma missing, or are a name's 'quotes'?"
                )
        except InputError as error:
            line, column = (
                text.count("\n", 0, position) + 1,
                position - text.rfind("\n", 0, position),
            )
            raise InputError(f"line {line}, column {column}: {error}") from None
    if tree.labels == [""]:
        raise InputError("there is no tree")
    return tree


def format_newick(tree: NewickTree) -> str:
    """The tree on one line, with its ';'. Children come in the order of their numbers."""
    below: list[list[str]] = [[] for _ in tree.parents]
    text = ""
    for node, (parent, label, length, annotations) in enumerate(zip(*tree, strict=True)):
        text = quote(label) if label else ""
        if below[node]:
            text = f"({','.join(below[node])}){text}"
            below[node].clear()
        if annotations:
            pairs = (f"{key}={value}" if value != "" else key for key, value in annotations.items())
            text += f"[&{','.join(pairs)}]"
        if length is not None:
            text += ":" + repr(float(length)).removesuffix(".0")
        below[parent].append(text)
    return text + ";"


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    """Each token with its position. A comment is one token, and a ';' is added at the end."""
    position = 0
    while token := _TOKEN.search(text, position):
        position = comment_end(text, token.start()) if token[0] == "[" else token.end()
        yield text[token.start() : position], token.start()
    yield ";", len(text)


def _annotations(comment: str) -> dict[str, str]:
    return {key.strip(): value.strip() for key, value in _ANNOTATION.findall(comment[2:-1])}


def _length(token: str) -> float:
    try:
        if isfinite(length := float(token)):
            return length
    except ValueError:
        pass
    raise InputError(f"the edge length {token!r} is not a number")


def leaves(tree: NewickTree) -> list[int]:
    return sorted(set(range(len(tree.parents))).difference(tree.parents))


def names_below(parents: Iterable[int], labels: Sequence[str]) -> list[list[str]]:
    """For each node, the labels of its leaves. `parents` leaves out the root, which is last."""
    parents = list(parents)
    below: list[list[str]] = [[] for _ in range(len(parents) + 1)]
    for node, parent in enumerate(parents):
        below[node] = below[node] or [labels[node]]
        below[parent] += below[node]
    return below


def _nexus_tree(text: str, number: int | None) -> NewickTree:
    commands = parse_commands(text)
    trees = [command for command in commands if command.name in ("TREE", "UTREE")]
    if number is not None and not 1 <= number <= len(trees):
        raise InputError(f"the file holds {len(trees)} trees, so none has the number {number}")
    if number is None and len(trees) != 1:
        raise InputError(f"the file holds {len(trees)} trees; give exactly one")
    names: dict[str, str] = {}
    for command in commands:
        with located(command.place):
            if command.name == "TAXLABELS":
                taxa = [checked_name(name) for entry in entries(command.body) for name in entry]
                names = {str(n): name for n, name in enumerate(taxa, 1)} | {t: t for t in taxa}
            elif command.name == "TRANSLATE":
                for entry in entries(command.body):
                    if len(entry) != 2:
                        raise InputError(f"TRANSLATE has {' '.join(entry)!r}, not a key and a name")
                    names[entry[0]] = checked_name(entry[1])
    command = trees[(number or 1) - 1]
    if not (head := re.match(rf"(?:{QUOTED}|[^=])*+=", command.body)):
        raise InputError(f"{command.place}: TREE needs a name and '=' before the tree")
    line = command.line + head[0].count("\n")
    tree = parse_newick("\n" * (line - 1) + command.with_comments[head.end() :])
    for leaf in leaves(tree):
        tree.labels[leaf] = names.get(tree.labels[leaf], tree.labels[leaf])
    return tree
