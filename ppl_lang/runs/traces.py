"""Draws as text, laid out as BEAST's so that Tracer, FigTree and TreeAnnotator read them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from ppl_lang.analysis.posterior import scalar_traces
from ppl_lang.data.names import quote
from ppl_lang.trees.newick import to_newick


def write_chains(folder: Path, posterior: xr.Dataset, thinning: int) -> None:
    languages = [str(name) for name in posterior["language"].values]
    numbers = [str(number) for number in range(1, len(languages) + 1)]
    translations = ",\n".join(
        f"\t\t{n} {quote(name)}" for n, name in zip(numbers, languages, strict=True)
    )
    traces = scalar_traces(posterior)
    states = np.arange(posterior.sizes["draw"]) * thinning
    for chain in range(posterior.sizes["chain"]):
        np.savetxt(
            folder / f"chain-{chain + 1}.log",
            np.column_stack([states, *(trace.values[chain] for trace in traces.values())]),
            fmt="%.12g",
            delimiter="\t",
            header="\t".join(["state", *traces]),
            comments="",
            encoding="utf-8",
        )
        draws = posterior.isel(chain=chain)
        parents = draws["parents"].values
        catastrophes = draws["catastrophes"].values if "catastrophes" in draws else 0 * parents
        lines = (
            f"tree STATE_{state} = [&R] {to_newick(links, ages, numbers, _marks(counts))}"
            for state, links, ages, counts in zip(
                states, parents, draws["ages"].values, catastrophes, strict=True
            )
        )
        head = f"\tTranslate\n{translations}\n\t\t;\n"
        write_trees(folder / f"chain-{chain + 1}.trees", languages, lines, head)


def write_trees(path: Path, languages: Sequence[str], lines: Iterable[str], head: str = "") -> None:
    labels = "".join(f"\t\t{quote(name)}\n" for name in languages)
    with path.open("w", encoding="utf-8") as file:
        file.write(f"#NEXUS\n\nBegin taxa;\n\tDimensions ntax={len(languages)};\n")
        file.write(f"\tTaxlabels\n{labels}\t\t;\nEnd;\n\nBegin trees;\n{head}")
        file.writelines(f"{line}\n" for line in lines)
        file.write("End;\n")


def _marks(catastrophes: np.ndarray) -> list[dict[str, str]]:
    return [{"catastrophes": f"{k:.0f}"} if k else {} for k in [*catastrophes.tolist(), 0]]
