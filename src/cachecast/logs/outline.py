"""Prompts for a log that has sizes but no content: a head, what came before, and what is new.

The entry of a conversation's last request stands for all that it had sent, so a request has a
handful of stops whatever its length.
"""

from typing import Any

import numpy as np
import polars as pl

from cachecast.cache import records as r
from cachecast.core import keys
from cachecast.core.arrays import Array, Columns, Ints, starts
from cachecast.logs.recording import Recording
from cachecast.logs.threads import Threads

# Marks, as indices into MARKERS. A request that cached nothing is marked only by a policy.
MARKERS: list[Any] = [False, True, "long", None]
UNMARKED, DEFAULT, LONG, IF_ASKED = range(4)
HEAD, HISTORY = 1, 2
KNOWN = r.REPEATS | r.SENT | r.STORED


def filled(values: Array, known: Array, *groups: Array, backward_first: bool = False) -> Ints:
    """Each unknown value takes its nearest known one within the groups; -1 if there is none."""
    frame = pl.DataFrame(
        {
            "value": values.astype(np.int64),
            "known": known,
            **{str(i): g for i, g in enumerate(groups)},
        }
    )
    value: pl.Expr = pl.when("known").then("value")
    value = (
        value.backward_fill().forward_fill()
        if backward_first
        else value.forward_fill().backward_fill()
    )
    return frame.select(value.over(frame.columns[2:]).fill_null(-1)).to_series().to_numpy().copy()


class Outline:
    """What both a reconstruction and a forecast know of each request: no read counts."""

    def __init__(self, threads: Threads, on_grid: Array, whole: Array) -> None:
        """`on_grid` says which requests had a cache that needs no breakpoints."""
        self.threads, self.on_grid = threads, on_grid
        calls = self.calls = threads.calls
        self.threaded = calls["conversation"] >= 0
        cached = calls["total"] - calls["uncached"]
        idle = (cached == 0) & ~on_grid & ~whole
        self.extent: Ints = np.where(
            on_grid | whole | (idle & self.threaded), calls["total"], cached
        )
        """How much of the prompt could be cached."""
        self.follows = calls["before"] >= 0
        parent = np.where(
            calls["model"][calls["parent"]] == calls["model"], calls["parent"], calls["before"]
        )
        earlier = self.extent[np.where(calls["parent"] >= 0, parent, calls["before"])]
        self.earlier: Ints = np.where(self.follows, np.minimum(earlier, self.extent), 0)
        """How much of it was sent before, if nothing was edited."""
        self.shrunk = self.follows & (earlier > self.extent)
        self.gap = np.where(self.follows, calls["time"] - calls["time"][calls["before"]], np.inf)
        # The lifetime shows only on writes.
        wrote = calls["write"] + calls["long_write"] > 0
        asked = np.where(calls["write"] > 0, DEFAULT, LONG)
        owner = np.where(self.threaded, calls["conversation"], -1 - self.extent)
        marks = filled(asked, wrote, calls["model"], owner)
        marks = np.where(marks < 0, filled(asked, wrote, calls["model"], calls["subagent"]), marks)
        self.mark: Ints = np.where(idle, IF_ASKED, np.maximum(marks, DEFAULT))
        self.first: Ints = self.extent[
            np.where(self.threaded, calls["conversation"], np.arange(len(cached)))
        ]
        self._stops: list[Columns] = []

    def key(self, kind: int, values: Ints) -> Array:
        """Prefixes of one kind are the same if their model and these values agree."""
        kinds = (self.calls["model"] * 8 + kind).view(np.uint64)
        return np.asarray(keys.mix(kinds, values.astype(np.uint64)))

    def size_key(self, tokens: Ints) -> Array:
        """Without content, prefixes of one length are taken to be the same."""
        return self.key(1, np.where(self.on_grid, tokens // 128, tokens))

    @property
    def end_key(self) -> Array:
        own = self.key(2, np.arange(len(self.extent)))
        return np.where(self.threaded, own, self.size_key(self.extent))

    @property
    def before_key(self) -> Array:
        return self.end_key[self.calls["before"]]

    def add(self, where: Array, tokens: Array, segment: Ints | int, **fields: Any) -> None:
        """A stop for some of the requests. `named` stops remember their first use."""
        rows = np.flatnonzero(where & (tokens > 0))
        fields |= {"tokens": tokens, "segment": segment, "row": np.arange(len(where))}
        blank = dict.fromkeys(["key", "mark", "flags", "cause", "role", "named"], 0)
        stop = {
            name: np.broadcast_to(value, len(where))[rows]
            for name, value in (blank | fields).items()
        }
        self._stops.append(stop | {"key": stop["key"].astype(np.uint64)})

    def add_edit(self, where: Array, tokens: Array, cause: Any = r.CHANGED) -> None:
        self.add(where, tokens, HISTORY, flags=r.REPEATS | r.DENIED, cause=cause)

    def recording(self, recurs: Array, notes: list[str]) -> Recording:
        """`recurs` says which prompts outside any thread are sent again."""
        calls, followed = self.calls, np.zeros(len(self.extent), np.bool_)
        followed[calls["before"][self.follows]] = True
        flags = r.NEW * (self.threaded | ~recurs) | r.REPEATS * np.where(
            self.threaded, followed, recurs
        )
        segment = np.where(self.threaded, HISTORY, HEAD)
        everywhere = np.ones(len(flags), np.bool_)
        self.add(
            everywhere,
            self.extent,
            segment,
            key=self.end_key,
            mark=self.mark,
            flags=flags,
            named=~self.threaded,
        )
        # A conversation sends its uncached tail again, so its entry stands for the whole prompt.
        tail = np.where(self.threaded, r.FRAMING, r.USER)
        self.add(calls["total"] > self.extent, calls["total"], 0, flags=r.NEW, role=tail)

        columns = {
            name: np.concatenate([stop[name] for stop in self._stops]) for name in self._stops[0]
        }
        order = (columns["row"] << 32 | columns["tokens"].astype(np.int64)).argsort(kind="stable")
        stops = np.zeros(len(order), r.STOP)
        for name in ("key", "tokens", "segment", "mark", "flags", "cause", "role"):
            stops[name] = columns[name][order]
        named = columns["named"][order] > 0
        distinct, slots = np.unique(stops["key"][named], return_inverse=True)
        stops["slot"] = -1
        stops["slot"][named] = slots
        stops["flags"] |= r.LOOKUP
        counts = np.bincount(columns["row"], minlength=len(flags))
        return Recording(
            calls | {"first": starts(counts), "end": counts.cumsum(), "gap": self.gap},
            stops,
            MARKERS,
            self.threads.models,
            self.threads.files,
            self.threads.start,
            [None, "head", "history"],
            len(distinct),
            self.threads.notes + notes,
            outlined=True,
        )
