"""The choices that a user controls, and the scenario that each set of them makes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any, NamedTuple

from cachecast.errors import InputError, KeyPath
from cachecast.providers import catalogue
from cachecast.providers.catalogue import Model, Use
from cachecast.providers.rules import LONG, SHORT, Marker
from cachecast.quantities import HOUR, MINUTE, exact_time_text
from cachecast.scenario.document import Change
from cachecast.scenario.parts import Part, parts_of
from cachecast.scenario.schema import Scenario
from cachecast.simulation.plan import Plan
from cachecast.simulation.planning import plan_for
from cachecast.studies.optimizing import layouts
from cachecast.studies.optimizing.layouts import Level
from cachecast.traffic.calling import ping_interval
from cachecast.traffic.ci_suite import CiSuite
from cachecast.traffic.segment import Segment

# In the order in which the steps are told.
KINDS = (
    "order",
    "tokens",
    "cache",
    "breakpoints",
    "auto_cache",
    "refresh",
    "long_after",
    "by",
    "prime",
    "keep_alive",
)
CHANGES_CONTENT = ("order", "tokens")
PING_CAPS = (1, 2, 3, 4, 6, 8, 11, 16, 30, 100)
_RENTED = (5 * MINUTE, 15 * MINUTE, HOUR, 4 * HOUR, 24 * HOUR)
_MOST_LEVELS = 4


class Slot(NamedTuple):
    kind: str
    path: tuple[str, ...]


class Pings(NamedTuple):
    every: float
    most: int


_ROUTING, _REFRESH = Slot("by", ("routing", "by")), Slot("refresh", ("rules", "refresh"))

Config = frozenset[tuple[Slot, Any]]
"""What differs from the scenario as it is."""
Choices = dict[Slot, Any]


def _names(path: KeyPath) -> tuple[str, ...]:
    return tuple(map(str, path))


def _home(part: Part) -> tuple[str, ...]:
    """Where a key that is this part's alone is written."""
    if part.parent:
        return (*_names(part.path("traffic")), "subagents", part.role or "")
    return ("workloads", part.name) if part.name else ()


def written(slot: Slot, value: Any) -> Any:
    """The value as a scenario spells it. None removes the key."""
    if isinstance(value, Pings):
        return {"every": exact_time_text(value.every), "max_pings": value.most}
    if slot.kind == "keep_alive" and len(slot.path) > 1:
        return {"every": "1m", "max_pings": 0}  # over one that it would inherit
    return exact_time_text(value) if isinstance(value, float) else value


@dataclass
class Site:
    """A prompt, and the workloads that send it."""

    path: tuple[str, ...]
    parts: list[Part]
    models: list[Model]

    @property
    def prompt(self) -> list[Segment]:
        return self.parts[0].prompt

    def key(self, kind: str) -> list[Slot]:
        return [Slot(kind, (*_home(part), kind)) for part in self.parts]

    def segment(self, name: str, kind: str) -> Slot:
        return Slot(kind, (*self.path, name, kind))

    def marker(self, model: Model, mark: int) -> Marker:
        """A long lifetime by its own name, where the models agree on it."""
        same = len({m.rules.lifetimes[-1] for m in self.models}) == 1
        if mark != LONG:
            return bool(mark)
        return float(model.rules.lifetimes[-1]) if same else "long"


class Space:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario.changed([Change("variants", None, "")])
        self.present: Choices = {_ROUTING: scenario.routing.by}
        sites: dict[tuple[str, ...], Site] = {}
        for part in parts_of(self.scenario):
            path, settings = _names(part.path("prompt")), part.settings
            site = sites.setdefault(path, Site(path, [], []))
            site.parts.append(part)
            site.models += [
                catalogue.resolve(
                    name, settings.rules, settings.prices, Use([True], None, settings.batch)
                )
                for name in part.models
            ]
            self._note_present(site, part)
        self.sites = list(sites.values())

    def _note_present(self, site: Site, part: Part) -> None:
        settings, home, model = part.settings, _home(part), site.models[-1]
        pings = settings.keep_alive
        self.present |= {
            Slot("order", site.path): tuple(segment.name for segment in part.prompt),
            Slot("auto_cache", (*home, "auto_cache")): (model.auto_cache or self.can_rent(site))
            if settings.auto_cache is None
            else settings.auto_cache,
            Slot("keep_alive", (*home, "keep_alive")): Pings(pings.every, pings.max_pings)
            if pings and pings.max_pings
            else None,
            Slot("long_after", (*home, "long_after")): settings.long_after,
            _REFRESH: settings.rules.refresh
            if "refresh" in settings.rules.model_fields_set
            else None,
        }
        for segment in part.prompt:
            known = model.rules.has_breakpoints
            self.present[site.segment(segment.name, "cache")] = (
                site.marker(model, model.mark(segment.cache, quiet=True))
                if known
                else segment.cache
            )
        if isinstance(part.traffic, CiSuite) and not part.parent:
            self.present[Slot("prime", (*_names(part.path("traffic")), "prime"))] = (
                part.traffic.prime
            )

    @staticmethod
    def can_rent(site: Site) -> bool:
        return all("storage" in model.defaults for model in site.models)

    def with_(self, config: Config, choices: Choices) -> Config:
        merged = dict(config) | choices
        # True equals 1.0, so types are compared too.
        return frozenset(
            (s, v)
            for s, v in merged.items()
            if (type(v), v) != (type(self.present.get(s)), self.present.get(s))
        )

    def value(self, config: Config, slot: Slot) -> Any:
        return dict(config).get(slot, self.present.get(slot))

    def changes(self, config: Config) -> list[Change]:
        data, changes = self.scenario.document, []
        for slot, value in sorted(
            config, key=lambda item: (KINDS.index(item[0].kind), item[0].path)
        ):
            key = ".".join(slot.path)
            if slot.kind == "order":
                segments = {segment["name"]: segment for segment in data.value_at(key)}
                changes.append(Change(key, [segments[name] for name in value], ""))
            else:
                changes.append(Change(key, written(slot, value), ""))
        return changes

    def configured(self, config: Config) -> Scenario:
        return self.scenario.changed(self.changes(config)) if config else self.scenario

    def plan(self, config: Config) -> Plan | None:
        """None if the provider would refuse it."""
        try:
            return plan_for(self.configured(config))
        except InputError:
            return None

    def routings(self) -> list[Choices]:
        routing, parts = self.scenario.routing, [part for site in self.sites for part in site.parts]
        labels = set.intersection(*(set(part.traffic.labels()) for part in parts)) - {"case", "run"}
        ways = (
            [routing.by, *sorted(labels), *self.scenario.populations]
            if routing.caches > 1
            else [routing.by]
        )
        return [{_ROUTING: way} for way in dict.fromkeys(ways)]

    def priming(self, on: bool) -> Choices:
        return {slot: on for slot in self.present if slot.kind == "prime"}

    def caching_off(self) -> Config:
        choices: Choices = {}
        for site in self.sites:
            choices |= self._marked(site, {}, None) | self._bare(site)
        return self.with_(frozenset(), choices)

    def _bare(self, site: Site) -> Choices:
        """No pings, and no move to the long lifetime."""
        return dict.fromkeys(site.key("keep_alive") + site.key("long_after"))

    def _marked(self, site: Site, marks: dict[str, Marker], last: Segment | None) -> Choices:
        """`last` ends the prompt. The provider's own breakpoint is kept if it lands on a mark."""
        if not (marks or any(model.rules.has_breakpoints for model in site.models)):
            return {slot: True for slot in site.key("auto_cache") if self.can_rent(site)}
        choices: Choices = {
            site.segment(s.name, "cache"): marks.get(s.name, False) for s in site.prompt
        }
        for slot in site.key("auto_cache"):
            serves = (
                last
                and self.present[slot] is True
                and marks.get(last.name) is True
                and not self.can_rent(site)
            )
            choices[slot] = bool(serves)
        if last and all(choices[slot] for slot in site.key("auto_cache")):
            choices[site.segment(last.name, "cache")] = (
                self.present[site.segment(last.name, "cache")] is True
            )
        return choices

    def _markings(self, site: Site, own: list[Level]) -> Iterator[dict[str, Marker]]:
        names = [
            level.last.name for level in own[: _MOST_LEVELS - 1] + own[_MOST_LEVELS - 1 :][-1:]
        ]
        marking = [model for model in site.models if model.rules.has_breakpoints]
        yield {}
        if self.can_rent(site):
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

    def lifetime(self, site: Site, marks: list[Marker]) -> float | None:
        """The shortest in use, for which pings would be timed. None if they could not help."""
        if self.can_rent(site) and any(marks):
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

    def prompts(self, site: Site, free: bool) -> Iterator[Choices]:
        """Every layout and marking, without pings and with some. `free` may change the content."""
        traffic, scale = site.parts[0].traffic, site.parts[0].settings.token_scale
        minimum = (
            max(max(m.rules.min_tokens, m.rules.step) + m.rules.tail_tokens for m in site.models)
            / scale
        )
        unpadded: Choices = {
            site.segment(s.name, kind): None
            for s in site.prompt
            for kind in ("tokens", "breakpoints")
        }
        for order in layouts.orders(site.prompt, traffic) if free else [site.prompt]:
            own = layouts.levels(order, traffic)
            pads = layouts.paddings(order, own, minimum) if free and minimum < 1e6 else []
            for pad, marks in product([None, *pads], self._markings(site, own)):
                choices = unpadded | {Slot("order", site.path): tuple(s.name for s in order)}
                choices |= {site.segment(pad[0], "tokens"): pad[1]} if pad else {}
                choices |= self._marked(site, marks, order[-1]) | self._bare(site)
                if self.can_rent(site):
                    choices[_REFRESH] = False if marks and self.present[_REFRESH] else None
                    yield from [choices | {_REFRESH: True}] * bool(marks)
                wide = [
                    s
                    for s in order
                    if s.adds and s.name in marks and s.block_count >= 20 and not s.breakpoints
                ]
                choices |= {site.segment(s.name, "breakpoints"): "last_two" for s in wide}
                yield choices
                if own and (lifetime := self.lifetime(site, list(marks.values()))):
                    yield choices | dict.fromkeys(
                        site.key("keep_alive"), Pings(ping_interval(lifetime), 8)
                    )

    def refinements(self, site: Site, config: Config) -> Iterator[Choices]:
        """Small changes to what is chosen already."""
        marks = [self.value(config, site.segment(segment.name, "cache")) for segment in site.prompt]
        marks += [
            self.value(config, slot) for slot in site.key("auto_cache") if not self.can_rent(site)
        ]
        lifetime = self.lifetime(site, marks)
        for slot in site.key("keep_alive"):
            yield {slot: None}
            by_chance = [age for m in site.models for age, alive in m.rules.curve if alive > 0]
            for every in dict.fromkeys([lifetime, *by_chance]) if lifetime else []:
                yield from ({slot: Pings(ping_interval(every or 0), cap)} for cap in PING_CAPS)
        for segment in site.prompt:
            if segment.adds and any(marks) and not segment.breakpoints:
                yield {site.segment(segment.name, "breakpoints"): "last_two"}
                for slot in site.key("long_after") if lifetime and not site.parts[0].parent else []:
                    yield {slot: float(lifetime or 0)} | dict.fromkeys(site.key("keep_alive"))
