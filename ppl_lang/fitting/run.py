"""A finished run, as `fit` returns it or as its folder holds it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from ppl_lang.data import Dataset, InputError
from ppl_lang.data.newick import format_newick, read_tree
from ppl_lang.fitting.unfinished import results_so_far
from ppl_lang.runs.folder import is_finished, opened, read_summary
from ppl_lang.runs.stored_data import read_data

PRIOR_FILE = "prior.nc"
# What that file calls the site of the tree.
TREE_SITE = "the tree"


class Run(NamedTuple):
    draws: xr.DataTree  # as in posterior.nc, for ArviZ
    summary: dict[str, Any]  # as in summary.json
    newick: str  # as in summary.tree
    record: dict[str, Any]  # as in run.toml
    tables: list[Dataset]  # as in data.json
    prior: Callable[[], xr.Dataset]  # as in prior.nc, and computed only when it is called
    folder: Path | None

    @property
    def converged(self) -> bool:
        return self.summary["converged"]

    def __repr__(self) -> str:
        model, languages = Path(self.record["options"]["model"]).name, len(self.summary["taxa"])
        verdict = "converged" if self.converged else "NOT CONVERGED"
        return f"<Run of {model} on {languages} languages: {verdict}>"

    def _repr_html_(self) -> str:
        from ppl_lang.display import run_html

        return run_html(self)


def stored_run(folder: Path) -> Run:
    if is_finished(folder):
        summary = read_summary(folder)
        with opened(folder):
            newick = format_newick(read_tree(folder / "summary.tree"))
            draws = _netcdf(xr.load_datatree, folder / "posterior.nc")
    else:
        draws, summary, newick = results_so_far(folder)
    with opened(folder, finished=False) as record:
        prior = partial(stored_prior, folder)
        return Run(draws, summary, newick, record, read_data(folder), prior, folder)


def stored_prior(folder: Path) -> xr.Dataset:
    """Empty if the fit was stopped before it wrote the file."""
    path = folder / PRIOR_FILE
    return _netcdf(xr.load_dataset, path) if path.exists() else xr.Dataset()


@contextmanager
def blamed(what: str) -> Iterator[None]:
    """Take a value of the wrong form, or the lack of one, for damage to this file or folder."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{what} is damaged: {reason}") from error


def _netcdf[T](load: Callable[..., T], path: Path) -> T:
    try:
        return load(path, engine="h5netcdf")
    except (OSError, RuntimeError):
        raise InputError(f"{path} is {'damaged' if path.exists() else 'missing'}.") from None
