"""The choices that are worth trying."""

from collections.abc import Iterator
from itertools import combinations, product

from cachecast.core.quantities import HOUR, MINUTE
from cachecast.providers.rules import LONG, SHORT, Marker
from cachecast.studies.optimize import layouts
from cachecast.studies.optimize.layouts import Level
from cachecast.studies.optimize.slots import (
    REFRESH,
    ROUTING,
    Choices,
    Config,
    Pings,
    Site,
    Slot,
)
from cachecast.studies.optimize.space import Space
from cachecast.traffic.calling import ping_interval
from cachecast.traffic.segment import Segment

_PING_CAPS = (1, 2, 3, 4, 6, 8, 11, 16, 30, 100)
_RENTED = (5 * MINUTE, 15 * MINUTE, HOUR, 4 * HOUR, 24 * HOUR)
_MOST_LEVELS = 4


def routings(space: Space) -> list[Choices]:
    routing, parts = space.scenario.routing, [part for site in space.sites for part in site.parts]
    labels = set.intersection(*(set(part.traffic.labels()) for part in parts)) - {"case", "run"}
    ways = (
        [routing.by, *sorted(labels), *space.scenario.populations]
        if routing.caches > 1
        else [routing.by]
    )
    return [{ROUTING: way} for way in dict.fromkeys(ways)]


def priming(space: Space, on: bool) -> Choices:
    return {slot: on for slot in space.present if slot.kind == "prime"}


def caching_off(space: Space) -> Config:
    choices: Choices = {}
    for site in space.sites:
        choices |= _marked(space, site, {}, None) | _bare(site)
    return space.with_(frozenset(), choices)


def _bare(site: Site) -> Choices:
    """No pings, and no move to the long lifetime."""
    return dict.fromkeys(site.key("keep_alive") + site.key("long_after"))


def _marked(space: Space, site: Site, marks: dict[str, Marker], last: Segment | None) -> Choices:
    """`last` ends the prompt. The provider's own breakpoint is kept if it lands on a mark."""
    if not (marks or any(model.rules.has_breakpoints for model in site.models)):
        return {slot: True for slot in site.key("auto_cache") if site.can_rent}
    choices: Choices = {
        site.segment(s.name, "cache"): marks.get(s.name, False) for s in site.prompt
    }
    for slot in site.key("auto_cache"):
        serves = (
            last
            and space.present[slot] is True
            and marks.get(last.name) is True
            and not site.can_rent
        )
        choices[slot] = bool(serves)
    if last and all(choices[slot] for slot in site.key("auto_cache")):
        choices[site.segment(last.name, "cache")] = (
            space.present[site.segment(last.name, "cache")] is True
        )
    return choices


def _markings(site: Site, own: list[Level]) -> Iterator[dict[str, Marker]]:
    names = [level.last.name for level in own[: _MOST_LEVELS - 1] + own[_MOST_LEVELS - 1 :][-1:]]
    marking = [model for model in site.models if model.rules.has_breakpoints]
    yield {}
    if site.can_rent:
        for name, lifetime in product(names, _RENTED):
            yield {name: lifetime}
    for count in range(
        1, min([len(names)] + [m.rules.max_breakpoints for m in marking]) + 1 if marking else 0
    ):
        offers_long = all(len(model.rules.lifetimes) > 1 for model in marking)
        for chosen, long in product(combinations(names, count), range(count * offers_long + 1)):
            yield {
                name: site.marker(marking[0], LONG if i < long else SHORT)
                for i, name in enumerate(chosen)
            }


def _lifetime(site: Site, marks: list[Marker]) -> float | None:
    """The shortest in use, for which pings would be timed. None if they could not help."""
    if site.can_rent and any(marks):
        return None
    lifetimes = []
    for model in site.models:
        if model.rules.has_breakpoints and any(marks):
            lifetimes.append(
                model.rules.lifetimes[0 if any(mark is True for mark in marks) else -1]
            )
        elif not model.rules.has_breakpoints:
            lifetimes.append(model.rules.safe_age)
    return min(lifetimes) if lifetimes and min(lifetimes) >= 2 else None


def prompts(space: Space, site: Site, free: bool) -> Iterator[Choices]:
    """Every layout and marking, without pings and with some. `free` may change the content."""
    traffic, scale = site.parts[0].traffic, site.parts[0].settings.token_scale
    minimum = (
        max(max(m.rules.min_tokens, m.rules.step) + m.rules.tail_tokens for m in site.models)
        / scale
    )
    unpadded: Choices = {
        site.segment(s.name, kind): None for s in site.prompt for kind in ("tokens", "breakpoints")
    }
    for order in layouts.orders(site.prompt, traffic) if free else [site.prompt]:
        own = layouts.levels(order, traffic)
        pads = layouts.paddings(order, own, minimum) if free and minimum < 1e6 else []
        for pad, marks in product([None, *pads], _markings(site, own)):
            choices = unpadded | {Slot("order", site.path): tuple(s.name for s in order)}
            choices |= {site.segment(pad[0], "tokens"): pad[1]} if pad else {}
            choices |= _marked(space, site, marks, order[-1]) | _bare(site)
            if site.can_rent:
                choices[REFRESH] = False if marks and space.present[REFRESH] else None
                yield from [choices | {REFRESH: True}] * bool(marks)
            wide = [
                s
                for s in order
                if s.adds and s.name in marks and s.block_count >= 20 and not s.breakpoints
            ]
            choices |= {site.segment(s.name, "breakpoints"): "last_two" for s in wide}
            yield choices
            if own and (lifetime := _lifetime(site, list(marks.values()))):
                yield choices | dict.fromkeys(
                    site.key("keep_alive"), Pings(ping_interval(lifetime), 8)
                )


def refinements(space: Space, site: Site, config: Config) -> Iterator[Choices]:
    """Small changes to what is chosen already."""
    marks = [space.value(config, site.segment(segment.name, "cache")) for segment in site.prompt]
    marks += [space.value(config, slot) for slot in site.key("auto_cache") if not site.can_rent]
    lifetime = _lifetime(site, marks)
    for slot in site.key("keep_alive"):
        yield {slot: None}
        by_chance = [age for m in site.models for age, alive in m.rules.curve if alive > 0]
        for every in dict.fromkeys([lifetime, *by_chance]) if lifetime else []:
            yield from ({slot: Pings(ping_interval(every or 0), cap)} for cap in _PING_CAPS)
    for segment in site.prompt:
        if segment.adds and any(marks) and not segment.breakpoints:
            yield {site.segment(segment.name, "breakpoints"): "last_two"}
            for slot in site.key("long_after") if lifetime and not site.parts[0].parent else []:
                yield {slot: float(lifetime or 0)} | dict.fromkeys(site.key("keep_alive"))
