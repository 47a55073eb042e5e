"""cachecast's side of each benchmark, with prices and causes. Only the public API is timed."""

import random
from functools import partial

import workloads

import cachecast

_TIMES = {"duration", "first_token", "think", "gap"}


def with_units(node, is_time=False):
    """Returns a scenario, or a part of one, with its seconds written as cachecast wants them."""
    if isinstance(node, dict):
        return {key: with_units(value, is_time or key in _TIMES) for key, value in node.items()}
    if is_time:
        return f"{node}s"
    return node


def _totals(report):
    row = report.findings.rows[0]
    return {name: row[name] for name in ("requests", "read_tokens", "cost")}


def scenario(source):
    source = with_units(source) | {"replications": 1}
    cachecast.run(source | {"duration": "1h"}, jobs=1)  # loads the compiled code
    return lambda seed: _totals(cachecast.run(source | {"seed": seed}, jobs=1))


def mooncake():
    if not workloads.MOONCAKE.exists():
        raise FileNotFoundError("set CACHECAST_DATA to the folder that holds mooncake/")
    rules = {"min_tokens": 0, "step": 1, "lifetime": "1d"}
    changes = {"rules": rules, "latency.first_token": 0}
    replay = partial(cachecast.replay, workloads.MOONCAKE, changes, model="gpt-4o", jobs=1)
    replay()
    return lambda seed: _totals(replay())


class SharedPauses(random.Random):
    """Gives a peer the very draws from which cachecast makes its workers' pauses."""

    def __init__(self, seed):
        from cachecast.core.streams import Streams

        super().__init__()
        self._stream = Streams(seed, replication=0)["/pause"]

    def random(self):
        return self._stream.random()
