"""What a command, or the same call in Python, takes in a process of its own."""

import os
import subprocess
import sys
from functools import cache
from statistics import median
from typing import NamedTuple

# The first call loads the libraries and the compiled code, as a notebook has done before.
_CALL = """
import os, cachecast
cachecast.{warming}
before = sum(os.times()[:4])
cachecast.{call}
print(sum(os.times()[:4]) - before)
"""


class Taken(NamedTuple):
    seconds: float
    """Of CPU time, on all cores together."""
    mebibytes: float
    """The peak of the largest process."""


def process(*arguments):
    child = subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, child.returncode, used = os.wait4(child.pid, 0)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    per_mebibyte = 2**20 if sys.platform == "darwin" else 2**10
    return Taken(used.ru_utime + used.ru_stime, used.ru_maxrss / per_mebibyte)


def command(*arguments):
    return process("-m", "cachecast", *arguments)


def call(text, warming):
    """Returns the CPU seconds of a call of the API, which follows a small one like it."""
    program = _CALL.format(call=text, warming=warming)
    done = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
    return float(done.stdout)


@cache
def unit():
    """Returns the CPU seconds of `import numba, polars`, by which machines can be compared."""
    return median(process("-c", "import numba, polars").seconds for _ in range(9))


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_head(labels, figures):
    print()
    print_row(*labels, *figures)
    print("|" + "---|" * len(labels) + "--:|" * len(figures))
