"""Picking things by name or by position."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ppl_lang.data.errors import InputError
from ppl_lang.data.names import checked_name, nearest_name, spelling

_POSITIONS = re.compile(r"#(\d{1,9})(?:(?::([1-9]\d{0,8}))??:(\d{1,9}|end))?")


type Groups = Mapping[str, tuple[str, ...]]


def pick(
    wanted: Iterable[str], names: Sequence[str], what: str, groups: Groups | None = None
) -> set[int]:
    """The positions of the wanted names. `#3`, `#10:13` and `#1:2:end` count from 1.

    A group stands for its members, unless one of `names` is spelt as it is.
    """
    positions = defaultdict(list)
    for position, name in enumerate(names):
        positions[spelling(name)].append(position)
    for group, members in (groups or {}).items():
        if spelling(group) not in positions:
            positions[spelling(group)] = [at for at, name in enumerate(names) if name in members]
    picked: set[int] = set()
    for name in [wanted] if isinstance(wanted, str) else wanted:
        if spelling(checked_name(name)) in positions:
            picked.update(positions[spelling(name)])
        elif span := _POSITIONS.fullmatch(name):
            last = len(names) if span[3] == "end" else int(span[3] or span[1])
            if int(span[1]) < 1 or last > len(names) or (span[3] != "end" and last < int(span[1])):
                raise InputError(f"{name} is not within the {len(names)} {what}s")
            picked.update(range(int(span[1]) - 1, last, int(span[2] or 1)))
        else:
            known = [*names, *(groups or ())]
            hint = f"did you mean {nearest_name(name, known)!r}?" if known else "there are none"
            raise InputError(f"no {what} is called {name!r}; {hint}")
    return picked
