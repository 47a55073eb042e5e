"""Where replications run when this process is not enough."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from cachecast.core.errors import InputError

# A forked worker starts with the libraries and the compiled code loaded. Any other takes a second.
FORKS = sys.platform == "linux"
_RETRIES = 3


def cores() -> int:
    if multiprocessing.current_process().daemon:  # it may have no children
        return 1
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _follow_parent() -> None:
    """The parent handles Ctrl-C, and no worker outlives it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.set_wakeup_fd(-1)

    def end_with(parent: Any) -> None:
        parent.join()
        os._exit(1)

    if FORKS:
        threading.Thread(
            target=end_with, args=[multiprocessing.parent_process()], daemon=True
        ).start()


@contextmanager
def local_pool(size: int) -> Iterator[Executor]:
    others = set(multiprocessing.active_children())
    if FORKS:
        pool: Executor = ProcessPoolExecutor(
            size, multiprocessing.get_context("fork"), _follow_parent
        )
        # Python warns of a fork beside other threads. Workers use no library that has any.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            pool.submit(int)
    else:
        import loky  # unlike spawn, it does not run the user's script again

        pool = loky.ProcessPoolExecutor(size, initializer=_follow_parent)
    try:
        yield pool
    except BaseException:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()
        raise
    finally:
        pool.shutdown()


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """A Dask cluster. It runs again the work of a worker that dies."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs the dask extra: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler: cannot reach {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError:
            raise InputError(f"--scheduler: no worker has joined {address} in a minute") from None
        yield client.get_executor(retries=_RETRIES, pure=False)
