"""The program's entry, and how it ends: 0 done, 1 an `expect` failed, 2 bad input."""

import io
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
