"""The settings are in pyproject.toml. This file only stops an older Python, in plain words.

An older pip reads `requires-python` after the dependencies, and so blames one of those.
"""

import sys

if sys.version_info < (3, 12):  # noqa: UP036
    sys.exit("ppl-lang needs Python 3.12 or later, and this is {}.{}.".format(*sys.version_info))

from setuptools import setup

setup()
