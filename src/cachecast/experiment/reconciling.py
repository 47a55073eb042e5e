"""Makes a recording agree with the reads that were billed.

The logged policy is simulated. Where it reads more than the log did, the prefix must have changed
or been dropped; where it reads less, something outside the log kept it warm. Both are noted on the
stops and hold under every other policy, which so changes only what it would really change.
"""

from dataclasses import replace

import numpy as np

from cachecast.cache import records as r
from cachecast.core.arrays import Array, Columns, Floats, Ints
from cachecast.experiment.sample import simulate
from cachecast.logs.recording import Recording
from cachecast.providers.catalogue import Model
from cachecast.scenario.schema import Replay
from cachecast.simulation.batch import Batch
from cachecast.simulation.gateway import Watchers
from cachecast.simulation.plan import Plan
from cachecast.simulation.replaying import plan_replay

# Noting one difference can bring out another, since it changes what is alive.
_PASSES = 6


def served(plan: Plan, recording: Recording) -> Ints:
    """Each request's record in the plan's first replication, in the recording's order."""
    found = np.zeros((len(recording.calls["time"]), r.RECORD_WIDTH), np.int64)
    order = recording.calls["first"].argsort()

    def note(batch: Batch, each: Ints) -> None:
        found[order[recording.calls["first"].searchsorted(batch.calls["first"], sorter=order)]] = (
            each
        )

    simulate(plan, range(1), watchers=Watchers(records=note))
    return found


def survival(calls: Columns, logged: list[Model]) -> Floats:
    """The chance that each request's last entry outlived the gap, where that is by chance."""
    alive = np.zeros(len(calls["time"]))
    for index, model in enumerate(logged):
        rows, (ages, shares) = calls["model"] == index, np.array(model.rules.curve).T
        alive[rows] = np.interp(calls["gap"][rows], ages, shares, left=1)
    return alive


def _luck(calls: Columns, logged: list[Model], lost: Array) -> Floats:
    """Draws that give each request its logged fate, and are otherwise spread evenly."""
    alive, spread = survival(calls, logged), np.arange(len(lost)) * 0.6180339887498949 % 1
    return np.where(lost & (alive < 1), alive + (1 - alive) * spread, alive * spread)


def reconciled(recording: Recording, logged: list[Model], setup: Replay) -> Recording:
    calls, stops = recording.calls, recording.stops.copy()
    by_place = calls["first"].argsort()
    owner = np.repeat(by_place, (calls["end"] - calls["first"])[by_place])
    read, on_grid = (
        calls["read"][owner],
        np.array([not m.rules.has_breakpoints for m in logged])[calls["model"]][owner],
    )
    beyond = (stops["tokens"] > read) & (stops["key"] > 0) & (read >= 0)
    rounded = on_grid & (read > 0) & (stops["tokens"] - read < r.ROUNDING)
    stops["cause"] = np.where(
        stops["flags"] & r.DENIED,
        stops["cause"],
        np.where(rounded, r.TOO_SHORT, np.where(on_grid, r.EVICTED, r.CHANGED)),
    )
    if recording.outlined:
        # Where a lifetime is a matter of chance, the log says how each request fared.
        lost = np.bincount(owner, beyond & ~rounded & (stops["flags"] & r.SENT > 0)) > 0
        calls = calls | {"luck": _luck(calls, logged, lost)}
    else:
        beyond &= ~rounded  # there is no stop at the rounded read to fall back on
    recording = replace(recording, calls=calls, stops=stops, reconciled=True)
    exact = {"step": 1, "tail_tokens": 0, "whole_units": False}
    models = [replace(m, rules=m.rules.model_copy(update=exact)) for m in logged]
    as_logged = Replay(latency=setup.latency)
    for _ in range(_PASSES):
        simulated = served(plan_replay(recording, models, as_logged), recording)[owner, r.READ]
        denied = beyond & (stops["tokens"] <= simulated)
        given = (stops["tokens"] == read) & (simulated < read) & (stops["flags"] & r.GIVEN == 0)
        if recording.outlined:
            # A length that recurs but is never read, though it could be, is not the same content.
            refuted = np.setdiff1d(
                stops["key"][denied & (stops["slot"] >= 0)], stops["key"][~beyond]
            )
            denied |= np.isin(stops["key"], refuted)
        if not (denied & (stops["flags"] & r.DENIED == 0)).any() and not given.any():
            break
        stops["flags"][denied] |= r.DENIED
        stops["flags"][given] |= r.GIVEN
        unnamed = np.flatnonzero(given & (stops["key"] == 0))
        stops["key"][unnamed], stops["slot"][unnamed] = ~unnamed.astype(np.uint64), -1
    if recording.outlined:
        # Every use of a length that is never read was denied, but the first was not evicted.
        named = np.flatnonzero(stops["slot"] >= 0)
        firsts = named[np.unique(stops["slot"][named], return_index=True)[1]]
        stops["flags"][firsts[stops["cause"][firsts] == r.EVICTED]] &= ~np.uint16(r.DENIED)
    return recording
