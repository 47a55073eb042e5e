"""Serves whatever the user runs by hand, until Ctrl-C."""

import logging
import os
import shlex
import time
from collections.abc import Callable
from contextlib import suppress

from cachecast.core import ending
from cachecast.live.environment import redirection

_NAP_SECONDS = 3600


def wait_for_interrupt(address: str, announce: Callable[[str], None]) -> None:
    """Has `announce` show the variables to set, as a shell takes them, and returns at Ctrl-C."""
    variables = redirection(address, os.environ)
    with suppress(KeyboardInterrupt):
        ending.await_signal()
        announce(
            "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
        )
        logging.getLogger("cachecast").info("Set these, run your program, then press Ctrl-C here.")
        while True:
            time.sleep(_NAP_SECONDS)
