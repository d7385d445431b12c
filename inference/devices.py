"""Where the sampler computes, and where it keeps what it has compiled."""

import os
from pathlib import Path

import jax
from jax.experimental.compilation_cache import compilation_cache
from platformdirs import user_cache_path

from ppl_lang.data import InputError

COMPILER_OPTIONS: dict[str, str | bool | int] = {
    # XLA keeps to half of a CPU's widest vectors unless it is told otherwise.
    "xla_cpu_prefer_vector_width": 512,
    # With several rate categories, YNNPACK's kernels take gigabytes, and are slower.
    "xla_cpu_experimental_ynn_fusion_type": "",
}
_CACHE_BYTES = 1 << 30
# Where all the chains run in one vectorised program, in the wide layout.
IN_LOCKSTEP = {"gpu"}


def cache_folder() -> Path:
    return Path(os.environ.get("PPL_LANG_CACHE") or user_cache_path("ppl-lang"))


def find_device(kind: str = "cpu") -> jax.Device:
    """Call this before JAX has computed anything, or the CPU keeps the settings that it has.

    Each iteration waits for the last, so asynchronous dispatch would only add to its cost.
    """
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    if not jax.config.jax_compilation_cache_dir:
        _keep_compilations(cache_folder() / "compiled")
    try:
        return jax.devices(kind)[0]
    except RuntimeError:
        raise InputError(f"JAX finds no {kind.upper()} here. Use --device cpu.") from None


def _keep_compilations(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_compilation_cache_max_size", _CACHE_BYTES)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    compilation_cache.reset_cache()
