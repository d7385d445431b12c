"""Where the sampler computes."""

import jax

from ppl_lang.data import InputError

# XLA keeps to half of a CPU's widest vectors unless it is told otherwise.
COMPILER_OPTIONS = {"xla_cpu_prefer_vector_width": 512}


def find_device(kind: str) -> jax.Device:
    """Call this before JAX has computed anything, or the CPU keeps the settings that it has.

    Chains are threads, and without asynchronous dispatch they do not queue behind each other. XLA's
    own pool must keep a thread for each core, or they take turns in it.
    """
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    try:
        return jax.devices(kind)[0]
    except RuntimeError:
        raise InputError(f"JAX finds no {kind.upper()} here. Use --device cpu.") from None
