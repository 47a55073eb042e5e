"""The opening of a plan's first replication: its requests, and the lives of their entries."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cachecast.cache import records as r
from cachecast.cache.cache import Cache
from cachecast.core.arrays import Ints, take
from cachecast.experiment.sample import empty_misses, simulate
from cachecast.simulation.batch import Batch, requests_of
from cachecast.simulation.gateway import Watchers
from cachecast.simulation.plan import Plan

_LABELS = ("worker", "conversation")


class Sent(NamedTuple):
    sender: str
    start: float
    end: float
    outcome: str


class Life(NamedTuple):
    entry: str
    stored: float
    ready: float
    expiry: float


@dataclass
class Timeline:
    requests: list[Sent] = field(default_factory=list)
    lives: list[Life] = field(default_factory=list)


class _EnoughError(Exception):
    pass


def _outcome(usage: Ints) -> str:
    written = usage[r.WRITE] + usage[r.LONG_WRITE]
    if usage[r.READ]:
        return "read and write" if written else "read"
    return "write" if written else "uncached"


def timeline(plan: Plan, count: int) -> Timeline:
    """Serves the first requests once more, one by one, and looks into the caches after each."""
    found, caches = Timeline(), [Cache(lane.policy, plan.slots) for lane in plan.lanes]
    misses = empty_misses(plan)
    totals, each = (
        np.zeros((plan.rows, r.TALLY_WIDTH), np.int64),
        np.zeros((1, r.RECORD_WIDTH), np.int64),
    )
    speed = plan.workloads[0].context.latency.tokens_per_second
    names: dict[tuple[int, ...], str] = {}
    lives: dict[tuple[str, float], Life] = {}

    def look(batch: Batch, _: Ints) -> None:
        for row in range(len(batch.calls["time"])):
            call = take(batch.calls, slice(row, row + 1))
            one = {name: column[0] for name, column in call.items()}
            lane, now = int(one.get("lane", 0)), float(one["time"])
            tally = r.Tally(totals, misses, plan.lanes[lane].tariff.sizes, each)
            caches[lane].serve(requests_of(plan, lane, Batch(call, batch.stops)), tally)
            sender = next(
                (f"{name} {one[name] + 1}" for name in _LABELS if one.get(name, -1) >= 0),
                "requests",
            )
            end = now + one["delay"] + one["output"] / speed
            outcome = "ping" if one.get("ping") else _outcome(each[0])
            found.requests.append(Sent(sender, now, float(end), outcome))
            for stop in batch.stops[one["first"] : one["end"]][::-1]:
                if life := stop["key"] and caches[lane].life(stop["key"], one["cache"], now):
                    owner = stop["slot"] if stop["slot"] >= 0 else one.get("conversation", 0)
                    place = (stop["segment"], lane, one["cache"], owner)
                    name = names.setdefault(place, _entry_name(plan, stop["segment"], names))
                    stored = lives.get((name, life[0]), Life(name, now, *life)).stored
                    lives[name, life[0]] = Life(name, stored, *life)
            if len(found.requests) == count:
                raise _EnoughError

    with suppress(_EnoughError):
        simulate(plan, range(1), watchers=Watchers(records=look))
    found.lives = list(lives.values())
    return found


def _entry_name(plan: Plan, segment: int, earlier: dict[tuple[int, ...], str]) -> str:
    number = sum(place[0] == segment for place in earlier) + 1
    return f"{plan.segments[segment] or 'prefix'} entry{f' {number}' if number > 1 else ''}"
