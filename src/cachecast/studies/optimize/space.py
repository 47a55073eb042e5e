"""A scenario's present choices, and the scenario that any other set of them makes."""

from typing import Any

from cachecast.core.errors import InputError
from cachecast.providers import catalogue
from cachecast.providers.catalogue import Use
from cachecast.scenario.document import Change
from cachecast.scenario.parts import Part, parts_of
from cachecast.scenario.schema import Scenario
from cachecast.simulation.plan import Plan
from cachecast.simulation.planning import plan_for
from cachecast.studies.optimize.slots import (
    KINDS,
    REFRESH,
    ROUTING,
    Choices,
    Config,
    Pings,
    Site,
    Slot,
    home_of,
    key_names,
    written,
)
from cachecast.traffic.closed_loops.ci_suite import CiSuite


class Space:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario.changed([Change("variants", None, "")])
        self.present: Choices = {ROUTING: scenario.routing.by}
        sites: dict[tuple[str, ...], Site] = {}
        for part in parts_of(self.scenario):
            path, settings = key_names(part.path("prompt")), part.settings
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
        settings, home, model = part.settings, home_of(part), site.models[-1]
        pings = settings.keep_alive
        self.present |= {
            Slot("order", site.path): tuple(segment.name for segment in part.prompt),
            Slot("auto_cache", (*home, "auto_cache")): (model.auto_cache or site.can_rent)
            if settings.auto_cache is None
            else settings.auto_cache,
            Slot("keep_alive", (*home, "keep_alive")): Pings(pings.every, pings.max_pings)
            if pings and pings.max_pings
            else None,
            Slot("long_after", (*home, "long_after")): settings.long_after,
            REFRESH: settings.rules.refresh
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
            self.present[Slot("prime", (*key_names(part.path("traffic")), "prime"))] = (
                part.traffic.prime
            )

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
