"""The plan that sends a recording through the caches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cachecast.arrays import Array, Columns, Ints, places, take
from cachecast.cache.placement import place
from cachecast.cache.records import STOP
from cachecast.errors import InputError
from cachecast.logs.recording import Numbering, Recording
from cachecast.providers import catalogue
from cachecast.providers.catalogue import Model
from cachecast.providers.rules import Marker
from cachecast.scenario.schema import Replay
from cachecast.simulation import checks
from cachecast.simulation.composer import auto_mark
from cachecast.simulation.grouping import grouping
from cachecast.simulation.lanes import Lanes
from cachecast.simulation.plan import Plan, Prompts, Workload
from cachecast.traffic import port as ports
from cachecast.traffic.base import OpenTraffic
from cachecast.traffic.port import A_MONDAY, Context, Port


class Recorded(OpenTraffic, arbitrary_types_allowed=True):
    kind: str = "recorded"
    calls: dict[str, np.ndarray]
    stops: int

    @property
    def ends_by_itself(self) -> bool:
        return True

    def extra_effort(self, context: Context) -> float:
        return self.stops

    def batches(self, port: Port) -> Iterator[Columns]:
        for at in range(0, len(self.calls["time"]), ports.BATCH):
            calls = take(self.calls, slice(at, at + ports.BATCH))
            calls["output"] = np.where(
                calls["output"] < 0, -1, port.context.scaled(calls["output"])
            )
            for name, default in port.replies(len(calls["time"])).items():
                calls[name] = np.where(calls[name] < 0, default, calls[name])
            yield calls


@dataclass(frozen=True)
class _Written:
    stops: Array

    def prompts(self, calls: Columns, port: Port) -> Prompts:
        return Prompts(calls["first"], calls["end"], self.stops)


def models_of(recording: Recording, setup: Replay) -> tuple[list[Model], Ints]:
    """The models that serve the requests, and which serves each."""
    models: dict[str, Model] = {}
    numbers, lanes = Numbering(), np.zeros(len(recording.models), np.int64)
    used, rows = np.unique(recording.calls["model"], return_index=True)
    for index, row in zip(used, rows, strict=True):
        name = setup.model or recording.models[index]
        if name is None:
            raise InputError(f"{recording.place(row)}: names no model; give one with --model")
        try:
            model = catalogue.resolve(
                str(name),
                setup.rules,
                setup.prices,
                catalogue.Use(recording.markers, setup.auto_cache),
            )
        except InputError as error:
            if setup.model:
                raise setup.document.located(error) from None
            raise InputError(f"{recording.place(row)}: {error}") from None
        models[model.name], lanes[index] = model, numbers[model.name]
    return list(models.values()), lanes[recording.calls["model"]]


def plan_replay(recording: Recording, setup: Replay, by: str | None) -> Plan:
    models, lanes = models_of(recording, setup)
    context = Context(
        start=recording.start or A_MONDAY,
        latency=setup.latency,
        output_tokens=setup.output_tokens,
        token_scale=setup.token_scale,
    )
    calls = {
        name: recording.calls[name]
        for name in ("time", "delay", "output", "first", "end", "source")
    }
    stops = recording.stops.view(np.uint64).copy().view(STOP)
    if setup.token_scale != 1:
        stops["tokens"] = context.scaled(stops["tokens"])
    notes = list(recording.notes)
    for lane, model in enumerate(models):
        rows = np.flatnonzero(lanes == lane)
        if model.rules.has_breakpoints:
            _mark(recording, stops, rows, model, setup)
        asked = setup.ttl is not None or (
            len(recording.markers) > 1 and not recording.markers_assumed
        )
        notes += checks.idle_settings(setup, model, asked)
    if recording.markers_assumed and any(model.rules.has_breakpoints for model in models):
        notes.append(
            "Assumed: a breakpoint on each request's last whole block; the trace has none."
        )
    with setup.document.locating():
        checks.check_labels(setup, [])
    length, priced = float(calls["time"][-1]), Lanes(setup.routing.caches > 1)
    for model in models:
        priced.add(model, context.start, length if recording.start else None)
    traffic = Recorded(calls=calls | {"lane": lanes}, stops=len(stops))
    return Plan(
        workloads=[Workload(traffic, context, _Written(stops), len(lanes), setup.keep_alive)],
        lanes=priced.all,
        routing=setup.routing,
        segments=recording.segments,
        slots=recording.slots,
        seed=setup.seed,
        notes=notes,
        grouping=grouping(by, {"model": [model.name for model in models]}, length),
        sources=[path.name for path in recording.files],
    )


def _mark(recording: Recording, stops: Array, rows: Ints, model: Model, setup: Replay) -> None:
    """Turns these requests' markers into the model's breakpoints."""
    first, end = recording.calls["first"][rows], recording.calls["end"][rows]
    own = np.repeat(first, end - first) + places(end - first)
    asked = recording.stops["mark"][own]
    marks = np.zeros(len(recording.markers), np.uint8)
    with setup.document.locating():
        auto = auto_mark(model, setup.auto_cache)
    with setup.document.locating("ttl"):
        everywhere = None if setup.ttl is None else model.mark(setup.ttl)
    if everywhere is not None:
        marks[1:], auto = everywhere, everywhere if auto else auto
    for index in np.flatnonzero(np.bincount(asked)) if everywhere is None else []:
        try:
            marks[index] = _translated(recording.markers[index], model, bool(setup.model))
        except InputError as error:
            row = rows[np.searchsorted((end - first).cumsum(), np.argmax(asked == index), "right")]
            raise InputError(f"{recording.place(row)}: {error}, or --ttl for all") from None
    stops["mark"][own] = marks[asked]
    if refusal := place(stops, first, end, model.rules, auto):
        raise InputError(f"{recording.place(rows[refusal[0]])}: {refusal[1]}")


def _translated(marker: Marker, model: Model, replaced: bool) -> int:
    """On another provider's model, a default lifetime stays the default and a long one long."""
    twins: dict[Marker, Marker] = {300.0: True, 1800.0: True, 3600.0: "long", 43200.0: "long"}
    if replaced and marker in twins and marker not in model.rules.lifetimes:
        return model.mark(twins[marker])
    return model.mark(marker)
