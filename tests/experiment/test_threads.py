"""Runs in several threads of one process leave each other alone."""

import multiprocessing
import os
import threading
import time

import numba
import pytest
from numba.core.compiler_lock import global_compiler_lock

from cachecast.experiment import pools

PATIENCE = 20


class CancelledError(Exception):
    pass


@pytest.mark.parametrize("forks", sorted({pools.FORKS, False}))
def test_an_error_ends_its_own_workers_and_no_others(forks, monkeypatch):
    monkeypatch.setattr(pools, "FORKS", forks)
    first_has_started, second_has_started = threading.Event(), threading.Event()
    cancelled_workers = []

    def cancelled():
        with pytest.raises(CancelledError), pools.local_pool(1) as pool:
            cancelled_workers.append(pool.submit(os.getpid).result(PATIENCE))
            pool.submit(time.sleep, 2 * PATIENCE)
            first_has_started.set()
            second_has_started.wait(PATIENCE)
            raise CancelledError

    thread = threading.Thread(target=cancelled)
    thread.start()
    assert first_has_started.wait(PATIENCE)
    with pools.local_pool(1) as pool:
        worker = pool.submit(os.getpid).result(PATIENCE)
        second_has_started.set()
        thread.join(PATIENCE)
        assert not thread.is_alive()
        assert cancelled_workers[0] not in [each.pid for each in multiprocessing.active_children()]
        assert pool.submit(os.getpid).result(PATIENCE) == worker


def compiles():
    return numba.njit(lambda: 7)()


@pytest.mark.skipif(not pools.FORKS, reason="only a fork copies a lock")
def test_workers_can_compile_though_another_thread_did_as_they_started():
    is_compiling = threading.Event()

    def compile_slowly():
        with global_compiler_lock:
            is_compiling.set()
            time.sleep(0.3)

    thread = threading.Thread(target=compile_slowly)
    thread.start()
    assert is_compiling.wait(PATIENCE)
    with pools.local_pool(1) as pool:
        assert pool.submit(compiles).result(PATIENCE) == 7
    thread.join()
