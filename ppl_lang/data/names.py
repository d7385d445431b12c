"""Names of languages, characters and calibrations: checking, matching and quoting them."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from ppl_lang.data.errors import InputError

# A quote opens a name only at the start of a word, which leaves Ge'ez and K'iche' alone.
QUOTED = r"""(?<![^\s(),;=\]])(?:'(?:[^'\n]|'')*+'|"[^"\n]*+")"""
_PLAIN = re.compile(r"(?:[^\W_]|\.)+")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\ud800-\udfff]")


def quote(name: str) -> str:
    """The name as Newick and NEXUS need it. Other programs read a bare underscore as a space."""
    return name if _PLAIN.fullmatch(name) else "'" + name.replace("'", "''") + "'"


def unquote(word: str) -> str:
    if not re.fullmatch(QUOTED, word):
        return word
    return word[1:-1].replace("''", "'") if word[0] == "'" else word[1:-1]


def checked_name(name: str) -> str:
    """The name, if it can be written to every output."""
    if not name.strip():
        raise InputError("a name is empty")
    if bad := _UNPRINTABLE.search(name):
        if bad[0] < " ":
            raise InputError(f"the name {name!r} holds a line break or another control character")
        raise InputError(f"{_UNPRINTABLE.sub('?', name)!r} is not UTF-8; save the file as UTF-8")
    return name


def spelling(name: str) -> str:
    """What two spellings of one name share: NEXUS writes a space as an underscore."""
    return unicodedata.normalize("NFC", name).replace("_", " ").replace("\xa0", " ")


def check_distinct(languages: Iterable[str]) -> None:
    seen = set()
    for name in languages:
        if spelling(name) in seen:
            raise InputError(f"the language {name!r} appears twice")
        seen.add(spelling(name))


def nearest_name(name: str, names: Iterable[str]) -> str:
    """The one of `names`, which must not be empty, that is most like `name`."""
    folded = {spelling(other).casefold(): other for other in names}
    return folded[difflib.get_close_matches(spelling(name).casefold(), folded, 1, 0)[0]]


def match_languages(names: Iterable[str], languages: Sequence[str]) -> tuple[str, ...]:
    """The names as `languages` spells them, each once."""
    known = {spelling(language): language for language in languages}
    matched = []
    for name in names:
        if spelling(checked_name(name)) not in known:
            nearest = nearest_name(name, languages)
            raise InputError(f"no language is called {name!r}; did you mean {nearest!r}?")
        matched.append(known[spelling(name)])
    return tuple(dict.fromkeys(matched))


def numbered(labels: Iterable[str]) -> tuple[str, ...]:
    """Unique labels: a second `day` becomes `day (2)`."""
    uses: Counter[str] = Counter()
    unique: dict[str, None] = {}
    for label in labels:
        candidate = label
        while candidate in unique:
            uses[label] += 1
            candidate = f"{label} ({uses[label] + 1})"
        unique[candidate] = None
    return tuple(unique)


def listed(names: Iterable[str], most: int = 5) -> str:
    """A few of the names, for a sentence."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
