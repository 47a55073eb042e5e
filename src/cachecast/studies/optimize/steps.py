"""A configuration as steps in plain words, and as the provider's own request fields."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, NamedTuple

from cachecast.core.errors import either
from cachecast.core.quantities import counted, exact_time_text
from cachecast.providers.catalogue import Model
from cachecast.providers.rules import LONG, Marker
from cachecast.scenario.parts import parts_of
from cachecast.scenario.schema import Scenario
from cachecast.simulation.plan import Plan
from cachecast.studies.optimize.slots import KINDS, Config, Site, Slot
from cachecast.studies.optimize.space import Space
from cachecast.traffic.segment import Segment

_MARKING = ("cache", "breakpoints", "auto_cache", "refresh")


class Step(NamedTuple):
    words: str
    config: Config
    """With this step and all before it."""


def _code(name: str) -> str:
    return f"`{name}`"


def steps(space: Space, config: Config) -> list[Step]:
    def topic(item: tuple[Slot, Any]) -> tuple[int, int]:
        slot = item[0]
        owners = (
            i
            for i, site in enumerate(space.sites)
            if slot.path[: len(site.path)] == site.path or slot in site.key(slot.kind)
        )
        return KINDS.index("cache" if slot.kind in _MARKING else slot.kind), next(owners, 0)

    found, done = [], Config()
    for (kind, owner), group in groupby(
        sorted(config, key=lambda item: (topic(item), item[0])), topic
    ):
        items, site = dict(group), space.sites[owner]
        done |= frozenset(items.items())
        words = " ".join(dict.fromkeys(_words(space, site, KINDS[kind], items, config)))
        named = len(space.sites) > 1 and KINDS[kind] not in ("by", "prime")
        whose = either([part.name or "the main agent" for part in site.parts], "and")
        found.append(Step(f"In {whose}: {words[0].lower()}{words[1:]}" if named else words, done))
    return found


def _words(
    space: Space, site: Site, kind: str, items: dict[Slot, Any], config: Config
) -> Iterator[str]:
    if kind == "cache":
        yield from _marking_words(space, site, items, config)
        return
    for slot, value in items.items():
        match kind:
            case "order":
                yield from _moves(space.present[slot], value)
            case "tokens":
                now = next(segment for segment in site.prompt if segment.name == slot.path[-2])
                extra = value - now.tokens.mean
                yield f"Pad {_code(now.name)} by {extra:,.0f} tokens, to reach the minimum."
            case "by":
                yield f"Route each {value} to the same cache every time."
            case "prime":
                yield "Run one case first." if value else "Start all workers together."
            case "long_after" if value:
                yield f"After a pause of {exact_time_text(value)}, move to the long lifetime."
            case "long_after":
                yield "Do not move conversations to the long lifetime."
            case "keep_alive":
                yield ping_words(*value) if value else "Stop the pings."


def ping_words(every: float, most: int) -> str:
    often = "once" if most == 1 else f"up to {most} times"
    return f"While idle, ping every {exact_time_text(every)}, {often}."


def _moves(before: tuple[str, ...], after: tuple[str, ...]) -> Iterator[str]:
    # Matching from the end leaves the later ones in place: "move `now` after `shared`".
    blocks = SequenceMatcher(None, before[::-1], after[::-1], autojunk=False).get_matching_blocks()
    stay = {name for block in blocks for name in before[::-1][block.a : block.a + block.size]}
    for index, name in enumerate(after):
        if name not in stay:
            place = f"after {_code(after[index - 1])}" if index else "to the front"
            yield f"Move {_code(name)} {place}."


def _marking_words(
    space: Space, site: Site, items: dict[Slot, Any], config: Config
) -> Iterator[str]:
    marks = {s.name: space.value(config, site.segment(s.name, "cache")) for s in site.prompt}
    auto = any(space.value(config, slot) for slot in site.key("auto_cache"))
    if not (auto or any(marks.values())):
        by_itself = any(model.auto_cache for model in site.models)
        yield (
            "Turn caching off: use explicit mode with no breakpoints."
            if by_itself
            else "Remove every breakpoint."
        )
        return
    changed = {slot.path[-2]: value for slot, value in items.items() if slot.kind == "cache"}
    had = {name for name in marks if space.present[site.segment(name, "cache")]}
    gone = [name for name, value in changed.items() if not value]
    for slot, value in items.items():
        if slot.kind == "auto_cache":
            explicit = (
                "Use an explicit cache." if site.can_rent else "Turn off the automatic breakpoint."
            )
            yield "Use the implicit cache." if value else explicit
    for name in (name for name in marks if changed.get(name)):
        lifetime = _lifetime(site, marks[name])
        if name in had:
            yield f"Give the breakpoint after {_code(name)} the {lifetime} lifetime."
            continue
        lasting = "" if marks[name] is True else f", with the {lifetime} lifetime"
        replaced = f", not after {_code(gone.pop(0))}" if gone else ""
        yield f"Put {'the' if replaced else 'a'} breakpoint after {_code(name)}{replaced}{lasting}."
    yield from (f"Remove the breakpoint after {_code(name)}." for name in gone)
    for slot, value in items.items():
        if slot.kind == "breakpoints":
            yield f"Keep a breakpoint on the last two turns of {_code(slot.path[-2])}."
        if slot.kind == "refresh" and not auto:
            yield "Extend it on each use." if value else "Do not extend it."


def _lifetime(site: Site, marker: Marker) -> str:
    if marker is True:
        return either(dict.fromkeys(exact_time_text(m.rules.lifetimes[0]) for m in site.models))
    return exact_time_text(marker) if isinstance(marker, float) else "long"


def marker_field(model: Model, long: bool) -> str:
    ttl = {"ttl": exact_time_text(model.listed_rules.lifetimes[-1])} if long else {}
    if model.rules.kind == "named":
        return f'"ttl": "{model.rules.lifetimes[0]:.0f}s" in a cachedContents object'
    if model.rules.kind == "messages":
        return f'"prompt_cache_breakpoint": {json.dumps({"mode": "explicit"} | ttl)}'
    converse = f' (Converse: "cachePoint": {json.dumps({"type": "default"} | ttl)})'
    return f'"cache_control": {json.dumps({"type": "ephemeral"} | ttl)}' + converse * (
        "bedrock" in model.name
    )


def ping_field(model: Model) -> str:
    if model.rules.kind == "messages":
        return '"prompt_cache_options": {"prewarm": true}'
    return '"max_tokens": 0' if model.name.startswith("claude") else "the smallest output limit"


def _marked_places(segment: Segment) -> str:
    name, on = _code(segment.name), segment.breakpoints
    if not on or (on.last == 1 and not on.stride):
        return f"end of {name}"
    places = [f"the last {counted(on.last, 'turn')}"] * bool(on.last)
    places += [f"the newest multiples of {on.stride} turns"] * bool(on.stride)
    return f"{either(places, 'and')} of {name}"


def request_fields(scenario: Scenario, plan: Plan) -> list[dict[str, str]]:
    fields = []
    for part, workload in zip(parts_of(scenario), plan.workloads, strict=True):
        for model in (plan.lanes[lane].model for lane in workload.context.lanes):
            asked = part.settings.auto_cache
            auto = model.auto_cache if asked is None else asked
            if model.rules.kind == "messages" and not auto:
                fields.append(("the request", '"prompt_cache_options": {"mode": "explicit"}'))
            if model.rules.kind == "blocks" and auto:
                fields.append(("the request", marker_field(model, model.mark(auto) == LONG)))
            for segment in part.prompt if model.rules.has_breakpoints else []:
                if segment.cache:
                    long = model.mark(segment.cache) == LONG
                    fields.append((_marked_places(segment), marker_field(model, long)))
            fields += [("each ping", ping_field(model))] * bool(workload.keep_alive)
    return [{"on": place, "field": field} for place, field in dict.fromkeys(fields)]
