"""Work that depends on the topology alone is done once, not at every leapfrog step.

The sampler runs a model once under `recording`, and then under `replaying` for as long as the
topology stands. Anywhere else, `per_topology` just computes.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

type _Source = Callable[[Callable[[], Any]], Any]

_source: ContextVar[_Source] = ContextVar("source", default=lambda compute: compute())


def per_topology[T](compute: Callable[[], T]) -> T:
    """The arrays that `compute()` returns. They must depend on no age and no parameter."""
    return _source.get()(compute)


@contextmanager
def _served_by(source: _Source) -> Iterator[None]:
    token = _source.set(source)
    try:
        yield
    finally:
        _source.reset(token)


@contextmanager
def recording() -> Iterator[list[Any]]:
    """Collect the results of `per_topology`, in the order of the calls."""
    memo: list[Any] = []

    def keep(compute: Callable[[], Any]) -> Any:
        with _served_by(lambda nested: nested()):
            memo.append(compute())
        return memo[-1]

    with _served_by(keep):
        yield memo


@contextmanager
def replaying(memo: list[Any]) -> Iterator[None]:
    """Answer the same calls from what `recording` collected."""
    results = iter(memo)
    with _served_by(lambda _: next(results)):
        yield
