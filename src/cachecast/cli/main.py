"""The program's entry, and how it ends: 0 done, 1 an `expect` failed, 2 bad input."""

import gc
import io
import os
import sys

from cachecast.cli.commands import app
from cachecast.cli.output import tell
from cachecast.errors import InputError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="cachecast")
    except InputError as error:
        tell(f"error: {error}")
        sys.exit(2)
    except MemoryError:
        tell("error: out of memory. Try a shorter duration, smaller populations or fewer logs")
        sys.exit(2)


def program() -> None:
    """As a process of its own. Most of a short run is imports, whose objects are never garbage."""
    gc.set_threshold(200_000)
    # Nothing here is helped by threads of linear algebra, which spin on the workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        main()
    finally:
        gc.freeze()
