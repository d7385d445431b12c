"""Every command, from the shell and from Python, on small and large data.

python benchmarks/features.py ../shared/data [--only SET…] [--commands NAME…] [--shell-only]

Each call has a new process and an empty cache of compilations, but for the later fits. Its
time includes Python's start, and memory is the largest process's. Simulations have fresh seeds.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# The file, its calibrations, and the draws of each of two chains.
SETS = {
    "semitic": ("semitic-traitlab/semitic.nex", None, 2000),
    "indo-european": ("ie-bouckaert2012/data.nex", "ie-bouckaert2012/calibrations.csv", 1000),
    "bantu": ("bantu-grollemund2015/data.nex", "bantu-grollemund2015/calibrations.csv", 500),
    "simulated-15": (15, None, 1000),
    "simulated-150": (150, None, 500),
}
IN_PYTHON = """
import json, sys, ppl_lang
name, arguments, options = json.loads(sys.argv[1])
getattr(ppl_lang, name.replace("-", "_"))(*arguments, **options)
"""


def calls(folder, name, scratch):
    """Each call's label, command, arguments and options. Later ones use the earlier ones' files."""
    source, calibrations, draws = SETS[name]
    if isinstance(source, int):
        yield "simulate", "simulate", [], {"out": scratch / "family", "languages": source}
        data, dates = scratch / "family/data.nex", scratch / "family/calibrations.csv"
    else:
        data, dates = folder / source, calibrations and folder / calibrations
    dated, run = {"calibrations": dates} if dates else {}, scratch / "run"
    sampled = dated | {"chains": 2, "draws": draws, "seed": 1}
    yield "check", "check", [data], dated
    yield "convert", "convert", [data, scratch / "data.csv"], {}
    yield "fit", "fit", [data], sampled | {"out": run}
    yield "second-fit", "fit", [data], sampled | {"out": scratch / "second"}
    yield "resume", "fit", [], {"resume": scratch / "second", "draws": draws + 100}
    yield "map", "fit", [data], dated | {"out": scratch / "map", "method": "map"}
    for command in "summary", "report", "sensitivity", "ancestors", "predict":
        yield command, command, [run], {}
    yield "root-ranges", "root-ranges", [run, ["4000-6000", "6000-8000"]], {}
    yield "compare", "compare", [run, scratch / "second"], {}
    if name in ("semitic", "simulated-15"):
        yield "cross-validate", "cross-validate", [run], {"chains": 2, "draws": 500}


def timed(command, arguments, options, in_python, cache):
    if in_python:
        line = [
            sys.executable,
            "-c",
            IN_PYTHON,
            json.dumps([command, arguments, options], default=str),
        ]
    else:
        words = [
            word for each in arguments for word in (each if isinstance(each, list) else [each])
        ]
        flags = [f"--{name}={value}" for name, value in options.items()]
        line = [Path(sys.executable).with_name("ppl-lang"), command, *words, *flags]
    began, environment = time.monotonic(), os.environ | {"PPL_LANG_CACHE": str(cache)}
    with tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=errors, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 3):
            errors.seek(0)
            sys.exit(errors.read())
    seconds, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    return f"{seconds:.1f} s | {cpu:.1f} CPU-s | {usage.ru_maxrss / 2**20:.2f} GiB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--commands", nargs="+")
    parser.add_argument("--shell-only", action="store_true")
    args = parser.parse_args()
    for name in args.only:
        for where in ["shell"] if args.shell_only else ["shell", "python"]:
            with tempfile.TemporaryDirectory() as scratch:
                for label, *call in calls(args.folder, name, Path(scratch)):
                    if label in (args.commands or [label]):
                        cache = Path(scratch, "cache", "fit" if call[0] == "fit" else label)
                        figures = timed(*call, where == "python", cache)
                        print(name, where, label, figures, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
