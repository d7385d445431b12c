"""What `check` found, as text for a terminal."""

from collections.abc import Iterator

from ppl_lang.cli.printing import Result, aligned, central

_WIDTH = 100


def check(result: Result) -> str:
    return "\n".join(_check_lines(result))


def _check_lines(result: Result) -> Iterator[str]:
    is_binary, cells = result["coding"] == "binary", len(result["taxa"]) * result["characters"]
    columns = "traits" if is_binary else "multistate characters"
    columns += f" in {result['meanings']} meanings" if is_binary and result["meanings"] else ""
    yield (
        f"{len(result['taxa'])} languages and {result['characters']} {columns}, of which "
        f"{result['kept']} are kept.\n{result['present']} cells are "
        f"{'present' if is_binary else 'known'}, and {result['missing']} "
        f"({result['missing'] / cells:.1%}) are missing.\n\nCoverage by language:"
    )
    shares = sorted(result["coverage"].items(), key=lambda item: item[1])
    entries = [f"{min(share, 0.99) if share < 1 else 1:5.0%} {name}" for name, share in shares]
    width = max(map(len, entries)) + 1
    lines = -(-len(entries) // max(_WIDTH // width, 1))
    for line in range(lines):
        yield "".join(entry.ljust(width) for entry in entries[line::lines]).rstrip()
    count = result["calibrations"]
    yield f"\n{count} calibration(s), which can all hold." if count else "\nNo calibrations."
    if result["ages"]:
        yield from _age_lines(result["ages"])


def _age_lines(ages: list[Result]) -> Iterator[str]:
    yield "Ages as median (central 95%); ± is the Monte Carlo error of the implied median."
    rows = [["calibration", "of", "prior", "stated", "implied", "±"]]
    for age in ages:
        error = "" if age["error"] is None else f"{age['error']:.0f}"
        points = central(age["stated"]), central(age["implied"])
        rows.append([age["name"], age["node"], age["prior"], *points, error])
    yield from aligned(rows)
