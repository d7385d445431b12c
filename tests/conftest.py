import gc
import os
from pathlib import Path
from unittest.mock import patch

import jax
import pytest
import xarray as xr
from hypothesis import settings

TESTS = Path(__file__).resolve().parent
# These run as a user's command does: fully optimised, and with a worker process for each core.
AS_SHIPPED = ("api/test_example.py", "api/test_resume.py")
# These sample for long enough to repay LLVM's optimisations. For the rest, compiling costs most.
OPTIMISED = (
    *AS_SHIPPED,
    "api/test_race.py",
    "api/test_variants.py",
    "checks/test_commands.py",
    "data/test_densities.py",
    "homoplasy/test_kernels.py",
    "homoplasy/test_posterior.py",
    "inference/test_calibration.py",
    "inference/test_kernels.py",
    "inference/test_modes.py",
    "inference/test_posterior.py",
    "inference/test_prior.py",
    "test_manual.py",
    "wide/test_lockstep.py",
)
# The long files start first, so that xdist's workers end together.
LONG = (
    *OPTIMISED,
    "homoplasy/test_short_fits.py",
    "report/test_report.py",
    "test_notebooks.py",
    "test_packaging.py",
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Each of xdist's workers has one core, as each of the sampler's has.
os.environ.setdefault("PJRT_NPROC", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
jax.config.update("jax_cpu_enable_async_dispatch", False)
# Tracing makes millions of small objects, which the collector would go through again and again.
gc.set_threshold(100_000)


def _name(node):
    return node.path.relative_to(TESTS).as_posix()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: _name(item) not in LONG)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory, worker_id):
    """New for each session, and shared by its workers and their subprocesses."""
    folder = tmp_path_factory.getbasetemp()
    session = folder if worker_id == "master" else folder.parent
    os.environ.setdefault("PPL_LANG_CACHE", str(session / "cache"))


@pytest.fixture(scope="module", autouse=True)
def _effort(request):
    """Chains run in this process unless a test asks for workers, which would each load JAX."""
    jax.config.update("jax_disable_most_optimizations", _name(request) not in OPTIMISED)
    with pytest.MonkeyPatch.context() as environment:
        if _name(request) not in AS_SHIPPED:
            environment.setenv("LOKY_MAX_CPU_COUNT", "1")
        yield


@pytest.fixture(scope="module")
def no_pages():
    """Fits draw no report, which has its own tests and takes seconds."""
    with (
        patch("ppl_lang.api.fit.run_prior", return_value=xr.Dataset()),
        patch("ppl_lang.api.fit.report"),
    ):
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of published data and reference values, which lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        if os.environ.get("CI"):
            pytest.fail(f"CI needs the reference material in {folder}")
        pytest.skip("the reference material in ../shared is absent")
    return folder
