"""Where tasks run: in this process, in local processes, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NamedTuple

import loky

from ppl_lang.data import InputError

_ENVIRONMENT = {
    # XLA's pool would wake threads for every small loop, at a third more CPU for no more speed.
    "PJRT_NPROC": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # loky would take the memory of a compilation for a leak, and restart the worker.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e12",
}
_IDLE_SECONDS = 120


class Workers(NamedTuple):
    executor: Executor
    width: int  # how many tasks to keep going
    are_elsewhere: bool
    device: str

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """For long tasks. Here they run in the calling thread, where Ctrl-C can reach them."""
        return (self.executor.map if self.are_elsewhere else map)(function, items)


@contextmanager
def workers_for(
    tasks: int, most: int | None = None, scheduler: str | None = None, device: str = "cpu"
) -> Iterator[Workers]:
    """By default a process for each core. A single worker is a thread here.

    A GPU always has one, since a process claims most of its memory.
    """
    count = min(tasks, most or loky.cpu_count()) if device == "cpu" else 1
    if scheduler:
        with _client(scheduler) as client:
            yield Workers(client.get_executor(pure=False), min(tasks, most or tasks), True, device)
    elif count <= 1:
        with ThreadPoolExecutor(1) as thread:
            yield Workers(thread, 1, False, device)
    else:
        pool = loky.get_reusable_executor(
            count, timeout=_IDLE_SECONDS, initializer=_start, env=_ENVIRONMENT
        )
        pool.submit(int)
        try:
            yield Workers(pool, count, True, device)
        except BrokenExecutor as error:
            raise InputError(
                "A worker process died, perhaps for want of memory. Try fewer --workers; "
                "`fit --resume` goes on with a stored run."
            ) from error
        except KeyboardInterrupt:
            pool.shutdown(wait=False, kill_workers=True)
            raise


def _start() -> None:
    """Ctrl-C reaches every process of the terminal, and only the first should act on it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    import_module("ppl_lang.inference.stretches")


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'ppl-lang[dask]'.") from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
