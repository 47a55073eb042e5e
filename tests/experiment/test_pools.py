"""Worker processes and clusters give what one process does."""

import os
import signal

import pytest
from support import block, request, rows, scenario, write_lines

import cachecast
from cachecast.experiment import budget, pools


@pytest.mark.parametrize("forks", sorted({pools.FORKS, False}))
def test_jobs_change_nothing(forks, monkeypatch):
    monkeypatch.setattr(pools, "FORKS", forks)
    monkeypatch.setattr(pools, "cores", lambda: 2)
    monkeypatch.setattr(budget, "WORTH_FORKING", 0)
    monkeypatch.setattr(budget, "WORTH_SPAWNING", 0)
    source = scenario(duration="3d", variants={"grid": {"model": "gpt-4o"}})
    assert rows(cachecast.run(source, jobs=2)) == rows(cachecast.run(source, jobs=1))


def test_a_long_log_is_not_copied_to_other_processes(tmp_path, monkeypatch):
    monkeypatch.setattr(pools, "cores", lambda: 2)
    monkeypatch.setattr(pools, "local_pool", None)  # to start one would fail
    monkeypatch.setattr(budget, "WORTH_FORKING", 0)
    monkeypatch.setattr(budget, "WORTH_SHARING", 0)
    lines = [request(time, block("head", 2000, cache=True)) for time in range(5000)]
    report = cachecast.replay(write_lines(tmp_path / "a.jsonl", lines), model="claude-sonnet-4-6")
    assert rows(report)["baseline"]["read_tokens"] == 4999 * 2000


posix = pytest.mark.skipif(os.name != "posix", reason="uses process groups")


@posix
def test_a_cluster_gives_the_same_results_though_a_worker_dies():
    from distributed import LocalCluster

    source = scenario(traffic={"kind": "poisson", "rate": "1M/month"}, replications=60)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options, silence_logs=50) as cluster:
        victims = [next(iter(cluster.workers.values())).pid]

        def kill_once(done, whole):
            if victims and 0 < done < whole / 2:
                os.kill(victims.pop(), signal.SIGKILL)

        remote = cachecast.run(source, scheduler=cluster.scheduler_address, progress=kill_once)
    assert not victims and rows(remote) == rows(cachecast.run(source))
