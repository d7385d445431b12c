"""One iteration as a portable program, which a worker runs without the model or its data."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import numpy as np

from ppl_lang.data import InputError
from ppl_lang.inference import catastrophe_kernel, contact_kernel, nuts_kernel, tree_kernel
from ppl_lang.inference.adaptation import Adaptation
from ppl_lang.inference.chain import Iterate, Request
from ppl_lang.inference.devices import COMPILER_OPTIONS, cache_folder
from ppl_lang.inference.guide import Guide
from ppl_lang.inference.iteration import Info, Tuning, iterate
from ppl_lang.inference.metropolis import Reports
from ppl_lang.inference.target import Point, Target
from ppl_lang.runs.folder import replaced
from ppl_lang.trees import Topology, Tree
from ppl_lang.trees.layout import wide

_MOST_CACHED = 100

for _kind in (
    *(Point, Tree, Topology, Tuning, Info, Reports, tree_kernel.TreeTuning, tree_kernel.TreeInfo),
    *(nuts_kernel.NutsTuning, nuts_kernel.NutsInfo, contact_kernel.ContactTuning),
    catastrophe_kernel.CatastropheTuning,
):
    jax.export.register_namedtuple_serialization(
        _kind, serialized_name=f"ppl_lang.{_kind.__name__}"
    )


class Program(NamedTuple):
    code: bytes
    device: str
    lanes: int | None  # how many chains it takes in lockstep, or `None` for one at a time


def first_arguments(point: Point) -> Request:
    return np.zeros(2, np.uint32), point, Adaptation.of(point).tuning()


def traced(
    target: Target, guide: Guide, point: Point, device: str, lanes: int | None = None
) -> bytes:
    """With `lanes`, it is in the wide layout, and every argument has a first axis of chains."""
    step: Callable = partial(iterate, target, guide)
    arguments = first_arguments(point)
    if lanes:
        step = jax.vmap(step)
        arguments = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct((lanes, *x.shape), x.dtype), arguments
        )
    export = jax.export.export(jax.jit(step), platforms=[{"gpu": "cuda"}.get(device, device)])
    try:
        with wide(bool(lanes)):
            return bytes(export(*arguments).serialize())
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
    program = trace()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replaced(path) as draft:
            draft.write_bytes(program)
        for old in sorted(path.parent.iterdir(), key=lambda x: x.stat().st_mtime)[:-_MOST_CACHED]:
            old.unlink()
    return program


@lru_cache(maxsize=2)
def compiled(program: bytes, device: Any) -> Iterate:
    exported = jax.export.deserialize(bytearray(program))
    arguments, _ = jax.tree.unflatten(exported.in_tree, exported.in_avals)
    with jax.default_device(device):
        return jax.jit(exported.call).lower(*arguments).compile(COMPILER_OPTIONS)
