import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pytest

from ppl_lang.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status in (0, 3), self.err
        return json.loads(self.out)


@pytest.fixture(scope="session")
def command():
    """Runs `ppl-lang` in this process. Whatever would print a traceback is raised."""

    def run(*arguments):
        with (
            patch.object(sys, "argv", ["ppl-lang", *map(str, arguments)]),
            redirect_stdout(io.StringIO()) as out,
            redirect_stderr(io.StringIO()) as err,
            pytest.raises(SystemExit) as ending,
        ):
            main()
        return Outcome(ending.value.code or 0, out.getvalue(), err.getvalue())

    return run


@pytest.fixture(scope="session")
def example():
    return Path(str(files("ppl_lang.examples") / "simulated.nex"))


@pytest.fixture(scope="session")
def write_nexus():
    def write(path, rows):
        matrix = "".join("'{}' {}\n".format(n.replace("'", "''"), row) for n, row in rows.items())
        width = len(next(iter(rows.values())))
        path.write_text(
            f"#NEXUS\nBEGIN DATA;\nDIMENSIONS NTAX={len(rows)} NCHAR={width};\n"
            f"FORMAT DATATYPE=BINARY MISSING=?;\nMATRIX\n{matrix};\nEND;\n",
            encoding="utf-8",
        )
        return path

    return write
