"""The plan that sends a recording through the caches, under a policy."""

from dataclasses import replace

import numpy as np

from cachecast.cache import records as r
from cachecast.core.arrays import Array, Ints, places, take
from cachecast.logs.conversations import with_conversations
from cachecast.logs.recording import Recording
from cachecast.providers.catalogue import Model
from cachecast.scenario.schema import Replay
from cachecast.simulation import checks
from cachecast.simulation.grouping import MOST_GROUPS, grouping
from cachecast.simulation.lanes import Lanes
from cachecast.simulation.marking import mark_requests
from cachecast.simulation.plan import Plan, Workload
from cachecast.simulation.recorded import Recorded, Written
from cachecast.simulation.serving import lost_tiers, serving
from cachecast.traffic.port import A_MONDAY, Context

_SENT = ("time", "delay", "output", "first", "end", "source", "conversation", "turn", "luck")


def plan_replay(
    recording: Recording, logged: list[Model], setup: Replay, by: str | None = None
) -> Plan:
    """`logged` has a model for each of the recording's names."""
    labels = ["conversation"] * ("conversation" in recording.calls)
    if (setup.keep_alive or setup.long_after) and not labels:
        recording = with_conversations(recording)
    context = Context(
        start=recording.start or A_MONDAY,
        latency=setup.latency,
        output_tokens=setup.output_tokens,
        token_scale=setup.token_scale,
    )
    calls = {name: recording.calls[name] for name in _SENT if name in recording.calls}
    stops = recording.stops.view(np.uint64).copy().view(r.STOP)
    stops["tokens"] = context.scaled(stops["tokens"])
    length, lanes = float(calls["time"][-1]), Lanes(setup.routing.caches > 1)
    calls["lane"], notes = np.zeros(len(calls["time"]), np.int64), list(recording.notes)
    for index, model in enumerate(serving(recording, logged, setup)):
        rows = np.flatnonzero(recording.calls["model"] == index)
        calls["lane"][rows] = lanes.add(model, context.start, length if recording.start else None)
        swapped, marks = model.name != logged[index].name, set()
        if recording.reconciled or recording.outlined or model.rules.has_breakpoints:
            first, end = calls["first"][rows], calls["end"][rows]
            own = np.repeat(first, end - first) + places(end - first)
            if (
                swapped
                or setup.ttl is False
                or setup.rules.model_fields_set & {"step", "min_tokens"}
            ):
                _forget_luck(stops, own, keep_warmth=setup.ttl is not False, swapped=swapped)
            if model.rules.has_breakpoints:
                mark_requests(recording, stops, rows, own, model, setup)
                marks = set(np.flatnonzero(np.bincount(stops["mark"][own])).tolist()) - {0}
        if swapped or setup.rules.model_fields_set & {"miss_rate", "survival", "retention"}:
            calls.pop("luck", None)
        asked = any(recording.markers) and not (recording.markers_assumed or recording.outlined)
        notes += checks.idle_settings(setup, model, asked) + lost_tiers(logged[index], model)
        with setup.document.locating():
            checks.check_keep_alive(setup.keep_alive, model, marks)
    if recording.markers_assumed and any(lane.model.rules.has_breakpoints for lane in lanes.all):
        notes.append(
            "Assumed: a breakpoint on each request's last whole block; the trace has none."
        )
    with setup.document.locating():
        checks.check_labels(setup, labels)

    subagent = recording.calls.get("subagent", np.zeros(len(calls["time"]), np.bool_))
    workloads = []
    for name, rows in {"main": ~subagent, "sub-agents": subagent}.items():
        if rows.any():
            traffic = Recorded(calls=calls if rows.all() else take(calls, rows))
            pings = setup.keep_alive if name == "main" else None  # a sub-agent never comes back
            workloads.append(
                Workload(
                    traffic, replace(context, name=name), Written(stops), float(rows.sum()), pings
                )
            )
    sources = [path.name for path in recording.files]
    choices: dict[str, int | list[str]] = {
        "model": [lane.model.name for lane in lanes.all],
        "source": sources,
        "workload": [workload.context.name for workload in workloads],
        "cache": setup.routing.caches,
        **({"turn": MOST_GROUPS} if "turn" in calls else {}),
    }
    notes += checks.assumptions([setup])
    groups = grouping(by, choices, length)
    return Plan(
        workloads,
        lanes.all,
        setup.routing,
        recording.segments,
        recording.slots,
        setup.seed,
        notes,
        groups,
        sources,
    )


def _forget_luck(stops: Array, own: Ints, keep_warmth: bool, swapped: bool) -> None:
    """What the client did stays. The logged cache's rounding and luck do not apply to another."""
    flags, cause = stops["flags"][own], stops["cause"][own]
    flags &= ~np.uint16(r.EXACT)
    flags[(cause == r.TOO_SHORT) | (swapped & (cause == r.EVICTED))] &= ~np.uint16(r.DENIED)
    flags[(not keep_warmth) | (swapped & (flags & r.SENT > 0))] &= ~np.uint16(r.GIVEN)
    stops["flags"][own] = flags
