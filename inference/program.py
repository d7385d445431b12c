"""One iteration as a portable program, which a worker runs without the model or its data."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import jax
import numpy as np

from ppl_lang.data import InputError
from ppl_lang.inference import catastrophe_kernel, contact_kernel, nuts_kernel, tree_kernel
from ppl_lang.inference.adaptation import Adaptation
from ppl_lang.inference.chain import Iterate
from ppl_lang.inference.devices import COMPILER_OPTIONS, cache_folder
from ppl_lang.inference.guide import Guide
from ppl_lang.inference.iteration import Info, Tuning, iterate
from ppl_lang.inference.metropolis import Reports
from ppl_lang.inference.target import Point, Target
from ppl_lang.trees import Topology, Tree

_MOST_CACHED = 100

for _kind in (
    *(Point, Tree, Topology, Tuning, Info, Reports, tree_kernel.TreeTuning, tree_kernel.TreeInfo),
    *(nuts_kernel.NutsTuning, nuts_kernel.NutsInfo, contact_kernel.ContactTuning),
    catastrophe_kernel.CatastropheTuning,
):
    jax.export.register_namedtuple_serialization(
        _kind, serialized_name=f"ppl_lang.{_kind.__name__}"
    )


def first_arguments(point: Point) -> tuple[np.ndarray, Point, Tuning]:
    return np.zeros(2, np.uint32), point, Adaptation.of(point).tuning()


def traced(target: Target, guide: Guide, point: Point, device: str) -> bytes:
    platform = {"gpu": "cuda"}.get(device, device)
    export = jax.export.export(jax.jit(partial(iterate, target, guide)), platforms=[platform])
    try:
        return bytes(export(*first_arguments(point)).serialize())
    except NotImplementedError as error:
        if "callback" not in str(error):
            raise
        raise InputError(
            "A model cannot call back into Python, as jax.debug.print does."
        ) from error


def cached(key: str | None, trace: Callable[[], bytes]) -> bytes:
    """Tracing takes seconds, so its result is kept under a key that determines it, if any does."""
    if key is None:
        return trace()
    path = cache_folder() / "programs" / key
    with suppress(OSError):
        return path.read_bytes()
    program, draft = trace(), path.with_suffix(f".{os.getpid()}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(program)
        draft.replace(path)
        for old in sorted(path.parent.iterdir(), key=lambda x: x.stat().st_mtime)[:-_MOST_CACHED]:
            old.unlink()
    return program


@lru_cache(maxsize=2)
def compiled(program: bytes, device: Any) -> Iterate:
    exported = jax.export.deserialize(bytearray(program))
    arguments, _ = jax.tree.unflatten(exported.in_tree, exported.in_avals)
    with jax.default_device(device):
        return jax.jit(exported.call).lower(*arguments).compile(COMPILER_OPTIONS)
