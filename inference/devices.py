"""Where the sampler computes."""

import os

import jax

from ppl_lang.data import InputError

# XLA keeps to half of a CPU's widest vectors unless it is told otherwise.
COMPILER_OPTIONS = {"xla_cpu_prefer_vector_width": 512}


def find_device(kind: str) -> jax.Device:
    """Call this before JAX has computed anything, or the CPU keeps the settings that it has.

    Chains are the unit of parallel work. With a pool of threads, XLA hands a sweep's tiny steps
    from core to core, at up to twice the cost. With none, each chain runs in its own thread.
    """
    os.environ.setdefault("PJRT_NPROC", "1")
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    try:
        return jax.devices(kind)[0]
    except RuntimeError:
        raise InputError(f"JAX finds no {kind.upper()} here. Use --device cpu.") from None
