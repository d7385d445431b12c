"""Time default fits through the command line, and give their figures.

python benchmarks/default_fits.py DATA [OPTIONS OF FIT]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def main(arguments):
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(sys.executable).with_name("ppl-lang")
        began = time.monotonic()
        done = subprocess.run(
            [program, "fit", "--out", Path(scratch, "run"), "--json", *arguments],
            stdout=subprocess.PIPE,
            check=False,
        )
    seconds, usage = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    summary = json.loads(done.stdout)
    cpu_seconds = usage.ru_utime + usage.ru_stime
    print(
        f"exit {done.returncode} after {seconds:.0f} s, {cpu_seconds:.0f} CPU-s,"
        f" {usage.ru_maxrss / 2**20:.2f} GiB in the largest process",
        *summary["problems"],
    )
    for name, each in summary["parameters"].items():
        if "[" not in name and each["ess"]:
            figures = "{mean:.6g} ± {sd:.3g}, HPD {hpd95[0]:.5g} to {hpd95[1]:.5g}, ESS {ess:.0f}"
            print(f"  {name}: {figures.format(**each)}")


if __name__ == "__main__":
    main(sys.argv[1:])
