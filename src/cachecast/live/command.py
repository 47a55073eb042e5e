"""Runs the user's command against the endpoint, and leaves nothing of it behind if interrupted."""

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import psutil

from cachecast.core import ending
from cachecast.core.errors import InputError, shown
from cachecast.live.environment import ENDPOINT, redirection

_STANDARD_ERROR = 2
# Processes get so long to end by themselves, and as long again after they are told to.
_GRACE_SECONDS = 1.0


def run_command(command: Sequence[str], address: str) -> int:
    """Runs the command with its output on standard error, and returns its exit status."""
    stop = partial(_stop_all, address)
    environment = os.environ | redirection(address, os.environ)
    with ending.before_forced_exit(stop):
        try:
            process = subprocess.Popen(command, env=environment, stdout=_STANDARD_ERROR)
        except OSError as error:
            raise InputError(f"cannot run {shown(command[0])}: {error.strerror}") from None
        try:
            return process.wait()
        except BaseException:
            stop()
            raise


def _stop_all(address: str) -> None:
    """Ends every process that the command has started. Ctrl-C has usually reached them already."""
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        _, alive = psutil.wait_procs(_started(address), _GRACE_SECONDS)
        for process in {*alive, *_started(address)}:
            with suppress(psutil.Error):
                stop(process)


def _started(address: str) -> list[psutil.Process]:
    """Returns the processes that have the endpoint's address, even orphans, and their children."""
    found = set()
    for process in psutil.process_iter(["environ"]):
        if (process.info["environ"] or {}).get(ENDPOINT) == address:
            with suppress(psutil.Error):
                found |= {process, *process.children(recursive=True)}
    return list(found)
