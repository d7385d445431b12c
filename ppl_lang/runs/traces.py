"""Draws as netCDF, and as text that is laid out as BEAST's, for Tracer and FigTree."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import h5netcdf
import numpy as np
import xarray as xr

from ppl_lang.analysis.posterior import is_dated, scalar_traces
from ppl_lang.analysis.unrooted import heights
from ppl_lang.data.names import quote
from ppl_lang.runs.folder import replaced
from ppl_lang.trees.newick import to_newick
from ppl_lang.trees.tree import EFFECTIVE_LENGTHS


def write_netcdf(path: Path, data: xr.DataTree | xr.Dataset) -> None:
    """By way of memory, as HDF5 crashes on a full disk. `to_netcdf` cannot do that under Dask."""
    with h5netcdf.File(buffer := io.BytesIO(), "w") as file:
        for node in (xr.DataTree(data) if isinstance(data, xr.Dataset) else data).subtree:
            store = xr.backends.H5NetCDFStore(file, node.path, mode="w", lock=False)
            node.to_dataset(inherit=False).dump_to_store(store)
    with replaced(path) as draft:
        draft.write_bytes(buffer.getvalue())


def write_chains(folder: Path, posterior: xr.Dataset, thinning: int) -> None:
    languages = [str(name) for name in posterior["language"].values]
    numbers = [str(number) for number in range(1, len(languages) + 1)]
    translations = ",\n".join(
        f"\t\t{n} {quote(name)}" for n, name in zip(numbers, languages, strict=True)
    )
    traces, rooting = scalar_traces(posterior), _rooting(posterior)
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
        dated = is_dated(posterior)
        times = draws["ages"].values if dated else heights(parents, draws[EFFECTIVE_LENGTHS].values)
        catastrophes = draws["catastrophes"].values if "catastrophes" in draws else 0 * parents
        lines = (
            f"tree STATE_{state} = {rooting} {to_newick(links, ages, numbers, _marks(counts))}"
            for state, links, ages, counts in zip(states, parents, times, catastrophes, strict=True)
        )
        head = f"\tTranslate\n{translations}\n\t\t;\n"
        _write_trees(folder / f"chain-{chain + 1}.trees", languages, lines, head)


def write_summary_tree(folder: Path, posterior: xr.Dataset, newick: str) -> None:
    languages = [str(name) for name in posterior["language"].values]
    _write_trees(
        folder / "summary.tree", languages, [f"tree summary = {_rooting(posterior)} {newick}"]
    )


def _rooting(posterior: xr.Dataset) -> str:
    return "[&R]" if is_dated(posterior) else "[&U]"


def _write_trees(
    path: Path, languages: Sequence[str], lines: Iterable[str], head: str = ""
) -> None:
    labels = "".join(f"\t\t{quote(name)}\n" for name in languages)
    with path.open("w", encoding="utf-8") as file:
        file.write(f"#NEXUS\n\nBegin taxa;\n\tDimensions ntax={len(languages)};\n")
        file.write(f"\tTaxlabels\n{labels}\t\t;\nEnd;\n\nBegin trees;\n{head}")
        file.writelines(f"{line}\n" for line in lines)
        file.write("End;\n")


def _marks(catastrophes: np.ndarray) -> list[dict[str, str]]:
    return [{"catastrophes": f"{k:.0f}"} if k else {} for k in [*catastrophes.tolist(), 0]]
