"""cachecast's side of each benchmark, through the public API, with prices and causes."""

from functools import partial

import workloads

import cachecast


def _counted(report):
    row = report.findings.rows[0]
    return row["requests"] * row["replications"], row


def scenario(source):
    cachecast.run(source | {"duration": "1m"})  # loads the compiled code
    return lambda: _counted(cachecast.run(source | {"replications": 1}, jobs=1))


def on_poisson_times():
    """The same arrivals as the peers get, to compare answers."""
    source = workloads.scenario({"kind": "trace", "path": workloads.times_file()}, "1000d")
    return lambda: _counted(cachecast.run(source))


def mooncake():
    rules = {"min_tokens": 0, "step": 1, "lifetime": "1d"}
    changes = {"rules": rules, "latency.first_token": 0}
    replay = partial(cachecast.replay, workloads.MOONCAKE, changes, model="gpt-4o", jobs=1)
    replay()
    return lambda: _counted(replay())
