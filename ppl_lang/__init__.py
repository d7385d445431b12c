"""Infer and date the family trees of languages.

The public names are imported when first used, so that `ppl-lang --help` need not load JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ppl_lang.api.ancestors import ancestors
    from ppl_lang.api.check import check
    from ppl_lang.api.compare import compare
    from ppl_lang.api.convert import convert
    from ppl_lang.api.cross_validate import cross_validate
    from ppl_lang.api.fit import fit
    from ppl_lang.api.loglik import loglik
    from ppl_lang.api.predict import predict
    from ppl_lang.api.reconstruct import reconstruct, screen
    from ppl_lang.api.report import report
    from ppl_lang.api.root_ranges import root_ranges
    from ppl_lang.api.run import load_run
    from ppl_lang.api.sensitivity import sensitivity
    from ppl_lang.api.simulate import simulate
    from ppl_lang.api.summary import summary
    from ppl_lang.data import Coding, InputError, read
    from ppl_lang.data.newick import read_tree
    from ppl_lang.fitting.run import Run

__all__ = [
    "Coding",
    "InputError",
    "Run",
    "ancestors",
    "check",
    "compare",
    "convert",
    "cross_validate",
    "fit",
    "load_run",
    "loglik",
    "predict",
    "read",
    "read_tree",
    "reconstruct",
    "report",
    "root_ranges",
    "screen",
    "sensitivity",
    "simulate",
    "summary",
]

_HOMES = {
    "Coding": "data",
    "InputError": "data",
    "read": "data",
    "read_tree": "data.newick",
    "Run": "fitting.run",
    "load_run": "api.run",
    "screen": "api.reconstruct",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'ppl_lang' has no attribute {name!r}")
    return getattr(import_module(f"ppl_lang.{_HOMES.get(name, f'api.{name}')}"), name)


def __dir__() -> list[str]:
    return __all__
