"""Where replications run when this process is not enough."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from multiprocessing.connection import Connection, wait

from numba.core.compiler_lock import global_compiler_lock

from cachecast.core import wording
from cachecast.core.errors import InputError

# A forked worker starts with the libraries and the compiled code loaded. Any other takes a second.
FORKS = sys.platform == "linux"
_RETRIES = 3


def cores() -> int:
    """Returns how many workers this process can keep busy."""
    if multiprocessing.current_process().daemon:  # it may have no children
        return 1
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def local_pool(size: int) -> AbstractContextManager[Executor]:
    """Returns a pool of processes. An error in its `with` ends its own workers at once."""
    if FORKS:
        return _forked_pool(size)
    return _spawned_pool(size)


@contextmanager
def _forked_pool(size: int) -> Iterator[Executor]:
    """Gives a pool of forked workers, which an error tells through a pipe to end."""
    stop_heard, stop = multiprocessing.Pipe(duplex=False)
    fork = multiprocessing.get_context("fork")
    with stop_heard, stop, ProcessPoolExecutor(size, fork, _start_worker, (stop_heard,)) as pool:
        try:
            _fork_workers(pool)
            yield pool
        except BaseException:
            stop.send(None)
            raise


def _fork_workers(pool: Executor) -> None:
    """Makes the pool fork its workers now, once no thread is compiling.

    A worker that was forked during a compilation would inherit a lock that nobody releases.
    """
    # Python warns of a fork beside other threads. Workers use no library that has any.
    no_warning = warnings.catch_warnings(action="ignore", category=DeprecationWarning)
    with global_compiler_lock, no_warning:
        pool.submit(int)  # a pool forks on its first task, and this one does nothing


@contextmanager
def _spawned_pool(size: int) -> Iterator[Executor]:
    import loky  # unlike spawn, it does not run the user's script again

    with loky.ProcessPoolExecutor(size, initializer=_leave_signals_to_parent) as pool:
        try:
            yield pool
        except BaseException:
            pool.shutdown(kill_workers=True)
            raise


def _leave_signals_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.set_wakeup_fd(-1)


def _start_worker(stop_heard: Connection) -> None:
    """Makes a forked worker end as soon as its parent ends, or tells it to through the pipe."""
    _leave_signals_to_parent()
    parent = multiprocessing.parent_process()
    assert parent

    def end_when_told() -> None:
        wait([parent.sentinel, stop_heard])
        os._exit(1)

    threading.Thread(target=end_when_told, daemon=True).start()


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """Gives the workers of a Dask cluster, which runs again the work of one that dies."""
    option = wording.option("scheduler")
    try:
        from distributed import Client
    except ImportError:
        raise InputError(f'{option} needs the dask extra: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{option}: cannot reach {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError:
            raise InputError(f"{option}: no worker has joined {address} in a minute") from None
        yield client.get_executor(retries=_RETRIES, pure=False)
