"""The breakpoints of logged requests, under a policy."""

import numpy as np
import polars as pl

from cachecast.cache import records as r
from cachecast.cache.placement import place
from cachecast.core.arrays import Array, Columns, Ints
from cachecast.core.errors import InputError
from cachecast.logs.recording import Recording
from cachecast.providers.catalogue import Model
from cachecast.providers.rules import SHORT, Marker
from cachecast.scenario.schema import Replay
from cachecast.simulation.composer import auto_mark

_TWINS: dict[Marker, Marker] = {300.0: True, 1800.0: True, 3600.0: "long", 43200.0: "long"}


def mark_requests(
    recording: Recording, stops: Array, rows: Ints, own: Ints, model: Model, setup: Replay
) -> None:
    """Turns these requests' markers into the model's breakpoints."""
    first, end = recording.calls["first"][rows], recording.calls["end"][rows]
    owner, asked = np.repeat(np.arange(len(rows)), end - first), recording.stops["mark"][own]
    autos = (
        recording.calls["auto"][rows]
        if "auto" in recording.calls and setup.auto_cache is None
        else np.full(len(rows), -1)
    )
    marks = np.zeros(len(recording.markers) + 1, np.uint8)
    with setup.document.locating():
        marks[-1] = auto_mark(model, setup.auto_cache)
    with setup.document.locating("ttl"):
        everywhere = None if setup.ttl is None else model.mark(setup.ttl)
    for index in np.union1d(np.flatnonzero(np.bincount(asked)), autos[autos > 0]).tolist():
        try:
            marker = recording.markers[index]
            marks[index] = (
                _translated(marker, model, setup)
                if everywhere is None
                else everywhere * (index > 0)
            )
        except InputError as error:
            row = rows[owner[np.argmax(asked == index)]]
            raise InputError(f"{recording.place(row)}: {error}, or --ttl for all") from None
    marks[-1] = marks[-1] if everywhere is None or not marks[-1] else everywhere
    stops["mark"][own] = marks[asked]
    if setup.head_ttl is not None:
        marked = np.flatnonzero(asked)
        opens = np.diff(owner[marked], prepend=-1) > 0
        more = (np.diff(owner[marked], append=-1) == 0) | (marks[autos[owner[marked]]] > 0) & (
            not recording.outlined
        )
        with setup.document.locating("head_ttl"):
            stops["mark"][own[marked[opens & more]]] = model.mark(setup.head_ttl)
    if setup.long_after:
        with setup.document.locating("long_after"):
            long = model.mark("long")
        moved = _has_paused(recording.calls, setup.long_after)[rows][owner]
        stops["mark"][own[moved & (stops["mark"][own] > 0)]] = long
    if everywhere == 0:
        stops["flags"][own] &= ~np.uint16(r.LOOKUP)
    for auto in [] if recording.outlined else np.unique(autos):
        some = np.flatnonzero(autos == auto)
        if refusal := place(stops, first[some], end[some], model.rules, int(marks[auto])):
            raise InputError(f"{recording.place(rows[some[refusal[0]]])}: {refusal[1]}")


def _has_paused(calls: Columns, seconds: float) -> Array:
    """Whether each request's conversation has had so long a gap yet."""
    frame = pl.DataFrame({name: calls[name] for name in ("conversation", "time")})
    longest = pl.col("time").diff().fill_null(0).cum_max().over("conversation")
    return frame.select((longest >= seconds) & (pl.col("conversation") >= 0)).to_series().to_numpy()


def _translated(marker: Marker | None, model: Model, setup: Replay) -> int:
    """On another provider's model, a default lifetime stays the default and a long one long."""
    if marker is None:
        return 0
    if setup.model and marker not in model.rules.lifetimes:
        marker = _TWINS.get(marker, marker)
    return SHORT if marker == "long" and len(model.rules.lifetimes) == 1 else model.mark(marker)
