"""The plan that sends a recording through the caches, under a policy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cachecast.arrays import Array, Ints, places, take
from cachecast.cache import records as r
from cachecast.cache.placement import place
from cachecast.errors import InputError
from cachecast.logs.conversations import with_conversations
from cachecast.logs.recording import ModelName, Recording
from cachecast.providers.catalogue import Model, Use
from cachecast.providers.rules import SHORT, Marker
from cachecast.scenario.schema import Replay
from cachecast.simulation import checks
from cachecast.simulation.composer import auto_mark
from cachecast.simulation.grouping import MOST_GROUPS, grouping
from cachecast.simulation.lanes import Lanes
from cachecast.simulation.logged_models import chosen_model, logged_models
from cachecast.simulation.plan import Plan, Workload
from cachecast.simulation.recorded import Recorded, Written
from cachecast.traffic.port import A_MONDAY, Context

_SENT = ("time", "delay", "output", "first", "end", "source", "conversation", "turn", "luck")
_TWINS: dict[Marker, Marker] = {300.0: True, 1800.0: True, 3600.0: "long", 43200.0: "long"}


def use_of(recording: Recording, setup: Replay) -> Use:
    """A log without content does not say how a cache was asked for."""
    return Use(
        () if recording.outlined or recording.markers_assumed else recording.markers,
        setup.auto_cache,
    )


def _chosen(recording: Recording, logged: list[Model], setup: Replay) -> Sequence[Model | None]:
    """That of --model, in the tier of each logged model if it has that tier."""
    use = use_of(recording, setup)
    chosen = chosen_model(setup, use)
    if chosen is None or not any(tier for _, tier in recording.models):
        return [chosen] * len(logged)
    names = []
    for (_, tier), model in zip(recording.models, logged, strict=True):
        # The surcharge for a region is one provider's own.
        alike = (
            model.listing and chosen.listing and model.listing.provider == chosen.listing.provider
        )
        kept = [part for part in (tier or "").split(",") if alike or "inference_geo" not in part]
        names.append(ModelName(None, ",".join(kept)))
    places = {name: recording.calls[name] for name in ("model", "source", "line")}
    return logged_models(names, places, recording.files, setup, use)


def _lost_tiers(logged: Model, model: Model) -> list[str]:
    return [
        f"{model.name} has no listed {tier} price, so that tier of the log is not kept."
        for tier in sorted(tiers_of(logged) - tiers_of(model))
    ]


def tiers_of(model: Model) -> set[str]:
    """What sets a logged model's prices apart from the standard ones."""
    return {*model.context.values(), *["US-only"] * (model.defaults.get("surcharge", 1) != 1)}


def _serving(recording: Recording, logged: list[Model], setup: Replay) -> list[Model]:
    models = []
    for model, chosen in zip(logged, _chosen(recording, logged, setup), strict=True):
        if chosen and chosen.name != model.name:
            model = chosen
        elif recording.reconciled and recording.outlined and model.rules.has_breakpoints:
            # The log shows what was long enough to cache.
            rules = model.rules.model_copy(update={"min_tokens": 0})
            model = replace(model, rules=rules.overridden(setup.rules))
        else:
            model = replace(model, rules=model.rules.overridden(setup.rules))
        if setup.ttl is False and not model.rules.has_breakpoints:
            model = replace(model, rules=model.rules.model_copy(update={"min_tokens": 1 << 40}))
        elif isinstance(setup.ttl, float) and not model.rules.has_breakpoints:
            rules = model.rules.model_copy(update={"lifetime": setup.ttl})
            note = f"{model.name} offers no choice of lifetime; --ttl is taken as a fixed one"
            model = replace(model, rules=rules, assumed=(note,))
        models.append(model)
    return [next(other for other in models if other.name == model.name) for model in models]


def plan_replay(
    recording: Recording, logged: list[Model], setup: Replay, by: str | None = None
) -> Plan:
    """`logged` has a model for each of the recording's names."""
    labels = ["conversation"] * ("conversation" in recording.calls)
    if setup.keep_alive and not labels:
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
    for index, model in enumerate(_serving(recording, logged, setup)):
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
                _mark(recording, stops, rows, own, model, setup)
                marks = set(np.flatnonzero(np.bincount(stops["mark"][own])).tolist()) - {0}
        if swapped or setup.rules.model_fields_set & {"miss_rate", "survival", "retention"}:
            calls.pop("luck", None)
        asked = any(recording.markers) and not (recording.markers_assumed or recording.outlined)
        notes += checks.idle_settings(setup, model, asked) + _lost_tiers(logged[index], model)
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


def _mark(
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
    if everywhere == 0:
        stops["flags"][own] &= ~np.uint16(r.LOOKUP)
    for auto in [] if recording.outlined else np.unique(autos):
        some = np.flatnonzero(autos == auto)
        if refusal := place(stops, first[some], end[some], model.rules, int(marks[auto])):
            raise InputError(f"{recording.place(rows[some[refusal[0]]])}: {refusal[1]}")


def _translated(marker: Marker | None, model: Model, setup: Replay) -> int:
    """On another provider's model, a default lifetime stays the default and a long one long."""
    if marker is None:
        return 0
    if setup.model and marker not in model.rules.lifetimes:
        marker = _TWINS.get(marker, marker)
    return SHORT if marker == "long" and len(model.rules.lifetimes) == 1 else model.mark(marker)
