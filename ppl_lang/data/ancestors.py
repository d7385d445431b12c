"""Ancient languages that are held to be direct ancestors, as calibrations."""

from collections.abc import Sequence
from dataclasses import replace

from ppl_lang.data.calibrations import Calibration, uniquely_named
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.names import match_languages, spelling

# An ancestor hangs from its lineage by an edge of so many years. With none, one word that it lacks
# and its descendants inherited would be impossible under the Dollo model.
ANCESTOR_EDGE = 1.0


def group_named(
    names: Sequence[str], languages: Sequence[str], calibrations: Sequence[Calibration]
) -> tuple[str, ...]:
    """The languages with these names, and those of the calibrations with these names."""
    clades = {spelling(each.name): each.taxa for each in calibrations}
    clades |= {spelling(name): (name,) for name in languages}
    return match_languages(
        (x for name in names for x in clades.get(spelling(name), [name])), languages
    )


def with_ancestors(
    calibrations: Sequence[Calibration], languages: Sequence[str], claims: Sequence[str]
) -> tuple[Calibration, ...]:
    """Each claim is `Latin=French,Spanish`. The ancestor's date moves to the node that it is."""
    result, lines = list(calibrations), {}
    for claim in claims:
        name, _, rest = claim.partition("=")
        with located(f"the ancestor {claim!r}"):
            if not rest.strip():
                raise InputError("write it as LANGUAGE=DESCENDANTS")
            (ancestor,) = match_languages([name.strip()], languages)
            if ancestor in lines:
                raise InputError("it is given twice")
            names = [each.strip() for each in rest.split(",")]
            lines[ancestor] = {*group_named(names, languages, calibrations)} - {ancestor}
            if not lines[ancestor]:
                raise InputError("a language cannot descend from itself")
    for ancestor, descendants in lines.items():
        below = tuple(name for name in languages if name in descendants)
        dates = [each for each in result if each.taxa == (ancestor,)]
        if not any(not x.on_parent and x.max > 0 for each in dates for x in each.datings):
            raise InputError(f"{ancestor!r} can be an ancestor only if a calibration dates it.")
        result = [each for each in result if each not in dates]
        result += [Calibration(f"descendants of {ancestor}", below)] * (len(below) > 1)
        for each in dates:
            is_dated = any(not x.on_parent for x in each.datings)
            low, high = each.min + ANCESTOR_EDGE * is_dated, each.max + ANCESTOR_EDGE
            result.append(
                replace(each, taxa=(ancestor, *below), min=low, max=high, ancestor=ancestor)
            )
    return uniquely_named(result)
