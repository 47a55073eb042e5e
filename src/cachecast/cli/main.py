"""The program's entry, and how it ends: 0 done, 1 an `expect` failed, 2 bad input."""

import gc
import io
import logging
import os
import signal
import socket
import sys
import threading
import time

from cachecast.cli.commands import app
from cachecast.cli.output import tell
from cachecast.cli.wording import CommandLine
from cachecast.core import wording
from cachecast.core.errors import InputError
from cachecast.io import files

_INTERRUPTED = 130


def main() -> None:
    try:
        with wording.using(CommandLine()):
            app(prog_name="cachecast")
    except InputError as error:
        tell(f"error: {error}")
        sys.exit(2)
    except MemoryError:
        tell("error: out of memory. Try a shorter duration, smaller populations or fewer logs")
        sys.exit(2)
    except OSError as error:
        tell(f"error: {error}")
        sys.exit(2)


def _stop_when_told() -> None:
    """Python hears Ctrl-C only between its own steps, so a thread ends a long step in a library."""
    heard, told = socket.socketpair()
    told.setblocking(False)
    signal.set_wakeup_fd(told.fileno())
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def stop() -> None:
        with heard, told:
            while heard.recv(1)[0] not in (signal.SIGINT, signal.SIGTERM):
                pass
            time.sleep(0.5)
            files.remove_drafts()
            os._exit(_INTERRUPTED)

    threading.Thread(target=stop, daemon=True).start()


def program() -> None:
    """As a process of its own."""
    # Most of a short run is imports, whose objects are never garbage.
    gc.set_threshold(200_000)
    # Nothing here is helped by threads of linear algebra, which spin on the workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("cachecast")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    _stop_when_told()
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        gc.freeze()
