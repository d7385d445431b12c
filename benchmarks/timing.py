"""What the benchmarks share."""

import sys
import time
from pathlib import Path

import jax

# The slow, plainly right routines of the tests are the baselines.
sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))


def microseconds(function, *arguments, seconds=1.0):
    """The CPU time of one call of a jitted function, once compiled."""
    jax.block_until_ready(function(*arguments))
    calls, began = 0, time.process_time()
    while (spent := time.process_time() - began) < seconds:
        jax.block_until_ready(function(*arguments))
        calls += 1
    return 1e6 * spent / calls
