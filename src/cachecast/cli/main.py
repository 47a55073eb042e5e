"""The program's entry, and how it ends."""

import gc
import io
import logging
import os
import signal
import socket
import sys
import threading
import time

from cachecast.cli import status
from cachecast.cli.commands import app
from cachecast.cli.output import tell
from cachecast.cli.wording import CommandLine
from cachecast.core import ending, wording
from cachecast.core.errors import InputError
from cachecast.io import files

_ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000
# After a signal, the main thread has this long to stop by itself.
_GRACE_SECONDS = 0.5


def main() -> None:
    """Runs the command in `sys.argv` and exits. Bad input gets a message and no traceback."""
    try:
        with wording.using(CommandLine()):
            app(prog_name="cachecast")
    except (InputError, OSError) as error:
        tell(f"error: {error}")
        sys.exit(status.BAD_INPUT)
    except MemoryError:
        tell("error: out of memory. Try a shorter duration, smaller populations or fewer logs")
        sys.exit(status.BAD_INPUT)


def program() -> None:
    """Runs `main` as the whole program, and so may change the process's settings and signals."""
    # Most of a short run is imports, whose objects are never garbage.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    # Nothing here is helped by threads of linear algebra, which spin on the workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _set_up_output()
    logger = logging.getLogger("cachecast")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    _exit_on_signal()
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(status.INTERRUPTED)
    finally:
        _discard_unwritten()
        # The process is ending, so a last collection would only cost time.
        gc.freeze()


def _set_up_output() -> None:
    """Makes standard output escape what it cannot encode, and never lose text in silence."""
    if not isinstance(sys.stdout, io.TextIOWrapper):
        return
    # With PYTHONUNBUFFERED there is no buffer, and a write that partly fails raises nothing.
    if isinstance(sys.stdout.buffer, io.RawIOBase):
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(sys.stdout.buffer), sys.stdout.encoding)
    sys.stdout.reconfigure(errors="backslashreplace")


def _discard_unwritten() -> None:
    """Flushes both output streams, and points one that fails at the null device.

    Otherwise Python would try the write again as it ends, and complain.
    """
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _exit_on_signal() -> None:
    """Makes Ctrl-C and SIGTERM end the process promptly.

    Both raise KeyboardInterrupt, but Python cannot do that during a long call into a library. So a
    thread also waits for them, and ends the process if it is still there a moment later.
    """
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    # Python writes the number of each signal here as soon as it arrives.
    signal.set_wakeup_fd(sender.fileno())
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def wait_and_exit() -> None:
        with receiver, sender:
            endings = signal.SIGINT, signal.SIGTERM
            while receiver.recv(1)[0] not in endings or ending.was_awaited():
                pass
            time.sleep(_GRACE_SECONDS)
            ending.do_last_acts()
            files.remove_drafts()
            os._exit(status.INTERRUPTED)

    threading.Thread(target=wait_and_exit, daemon=True).start()
