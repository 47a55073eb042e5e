"""What it means for two ways of asking to give the same answer."""

import contextlib
import tempfile
from pathlib import Path

import pytest

from cachecast import InputError
from support.helpers import USAGE, rows

COLUMNS = ("requests", "pings", *USAGE, "output_tokens", "cost", "cost_without_cache")
REFUSED = {"refused": True}


@contextlib.contextmanager
def new_folder():
    """Hypothesis runs many examples in one test, and each needs files of its own."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def answer(call, source, changes=None, columns=COLUMNS):
    """Return the baseline's counts and costs, or REFUSED."""
    try:
        row = rows(call(source, changes, jobs=1))["baseline"]
    except InputError:
        return REFUSED
    return {name: row[name] for name in columns}


def same_as(expected):
    """Sums in another order may differ in their last digits."""
    return pytest.approx(expected, rel=1e-9)
