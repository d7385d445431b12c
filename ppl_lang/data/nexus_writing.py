"""Data as binary NEXUS, in the forms that BEAST, MrBayes and TraitLab read."""

import re
from collections.abc import Iterator, Sequence
from math import inf

import numpy as np

from ppl_lang.data.ages import format_age
from ppl_lang.data.calibrations import Calibration
from ppl_lang.data.characters import Characters
from ppl_lang.data.dataset import Dataset
from ppl_lang.data.names import quote
from ppl_lang.data.nexus import MULTISTATE_BLOCK
from ppl_lang.data.recode import to_characters
from ppl_lang.data.traits import Traits


def nexus_lines(data: Dataset) -> Iterator[str]:
    traits = data.traits()
    yield "#NEXUS"
    yield from _block("DATA", _matrix(traits))
    # TraitLab's CLADES can hold neither a density nor a maximum of 0.
    datings = [dating for each in data.calibrations for dating in each.datings]
    for_beast = data.calibrations if any(x.density or not x.max for x in datings) else ()
    taxsets = [
        f"TAXSET {_word(each.name)} = {' '.join(map(_word, each.taxa))};"
        for each in for_beast
        if each.taxa != (each.name,) or not each.datings
    ]
    yield from _block("SETS", taxsets)
    charsets = [
        f"CHARSET {_word(meaning)} = {_ranges(columns)};"
        for meaning, columns in traits.by_meaning().items()
    ]
    yield from _block("ASSUMPTIONS", charsets + [x for each in for_beast for x in _dates(each)])
    yield from _block("CLADES", [] if for_beast else list(map(_clade, data.calibrations)))
    if isinstance(data.coded, Characters):
        yield from _block(MULTISTATE_BLOCK, _characters(data.coded, to_characters(traits)))


def _word(name: str) -> str:
    """An underscore stays bare, since BEAST and TraitLab keep it, and TraitLab has no quotes."""
    return name if re.fullmatch(r"\w+", name) else quote(name)


def _block(name: str, lines: Sequence[str]) -> list[str]:
    return ["", f"BEGIN {name};", *lines, "END;"] if lines else []


def _matrix(traits: Traits) -> list[str]:
    languages, width = traits.shape
    lines = [
        f"DIMENSIONS NTAX={languages} NCHAR={width};",
        'FORMAT DATATYPE=STANDARD MISSING=? GAP=- SYMBOLS="01";',
    ]
    if any(label != str(number) for number, label in enumerate(traits.labels, 1)):
        entries = (f"  {n} {_word(label)}" for n, label in enumerate(traits.labels, 1))
        lines += ["CHARSTATELABELS", ",\n".join(entries), ";"]
    names = list(map(_word, traits.languages))
    longest = max(map(len, names))
    rows = traits.rows()
    return [
        *lines,
        "MATRIX",
        *(f"{x:{longest}} {row}" for x, row in zip(names, rows, strict=True)),
        ";",
    ]


def _ranges(columns: list[int]) -> str:
    runs = np.split(np.add(columns, 1), np.flatnonzero(np.diff(columns) > 1) + 1)
    return " ".join(f"{run[0]}-{run[-1]}" for run in runs)


def _clade(each: Calibration) -> str:
    bounds = [
        f"{node}MIN={format_age(dating.min)} {node}MAX={format_age(dating.max)}"
        for dating in each.datings
        for node in ["ORIGINATE" if dating.on_parent else "ROOT"]
    ]
    taxa = ",".join(map(_word, each.taxa))
    return " ".join([f"CLADE NAME={_word(each.name)}", *bounds, f"TAXA={taxa};"])


def _dates(each: Calibration) -> Iterator[str]:
    for on_parent, low, high, density in each.datings:
        node = f"originate({_word(each.name)})" if on_parent else _word(each.name)
        if density:
            yield f"CALIBRATE {node} = {density.replace(' ', '')};"
        if low > 0 or high < inf:
            yield f"CALIBRATE {node} = uniform({format_age(low)},{format_age(high)});"


def _characters(characters: Characters, implied: Characters) -> list[str]:
    """Nothing, if the binary matrix says it all."""
    if all(
        getattr(characters, x) == getattr(implied, x) for x in ("labels", "types", "homoplastic")
    ):
        return []
    lines = []
    for label, kind, _, known in map(characters.character, range(len(characters.labels))):
        states = "" if known is None else f" HOMOPLASTIC={' '.join(map(_word, known))}"
        lines.append(f"CHARACTER NAME={_word(label)} TYPE={kind}{states};")
    return lines
