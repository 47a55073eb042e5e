"""The choices in a scenario, and where each is written."""

from dataclasses import dataclass, field
from typing import Any

from cachecast.core.outlook import Doubt, Outlook
from cachecast.experiment.plans import plan_scenario
from cachecast.providers import catalogue
from cachecast.providers.catalogue import Use
from cachecast.providers.markers import LONG, SHORT, Marker
from cachecast.providers.model import Model
from cachecast.scenario.document import Change
from cachecast.scenario.parts import Part, parts_of
from cachecast.scenario.schema import Scenario
from cachecast.simulation.plan import Plan
from cachecast.studies.optimize.config import REFRESH, ROUTING, Choices, Config, Slot
from cachecast.studies.optimize.scenarios.schedules import Matrix
from cachecast.studies.optimize.space import Space, pings_of
from cachecast.studies.results.theory import analytic_cost
from cachecast.traffic.closed_loops.ci_suite import CiSuite
from cachecast.traffic.segment import Segment

# Theory is for the long run, so it is used only where the cold start is a small part of the whole.
# A plan's memory is the longest that one request can keep an entry alive.
_MEMORIES_IN_PERIOD, _FEWEST_REQUESTS, _MOST_PREFIXES = 100, 500, 10_000


@dataclass
class Site:
    """A prompt where it is written, and the parts of the scenario that send it."""

    path: tuple[str, ...]
    parts: list[Part] = field(default_factory=list)
    models: list[Model] = field(default_factory=list)

    @property
    def prompt(self) -> list[Segment]:
        """Returns the prompt as it is."""
        return self.parts[0].prompt

    @property
    def can_rent(self) -> bool:
        """Returns whether any of its models has an explicit cache to rent."""
        return any(model.can_rent for model in self.models)

    @property
    def matrices(self) -> list[Matrix]:
        """Returns the suites with `across` that send the prompt."""
        return [matrix for part in self.parts if (matrix := Matrix.of(part))]

    @property
    def order_slot(self) -> Slot:
        """Returns the slot for the order of the segments."""
        return Slot("order", self.path)

    def part_slots(self, key: str) -> list[Slot]:
        """Returns the slot of a key for each part that sends the prompt."""
        return [Slot.at(*part.home, key) for part in self.parts]

    def owns(self, slot: Slot) -> bool:
        """Returns whether the slot is in the prompt, or in a part that sends it."""
        return slot.path[: len(self.path)] == self.path or slot in self.part_slots(slot.kind)

    def segment_slot(self, name: str, key: str) -> Slot:
        """Returns the slot of a key of one segment."""
        return Slot.at(*self.path, name, key)

    def marker(self, model: Model, mark: int) -> Marker:
        """Returns the marker by which a scenario asks for this mark.

        A long lifetime is written as its time if all the site's models agree on that.
        """
        if mark != LONG:
            return mark == SHORT
        if len({each.rules.lifetimes[-1] for each in self.models}) > 1:
            return "long"
        return float(model.rules.lifetimes[-1])


class ScenarioSpace(Space[Scenario]):
    """The configurations of a scenario's baseline."""

    def __init__(self, scenario: Scenario) -> None:
        baseline = scenario.changed([Change("variants", None, origin="")])
        present: Choices = {ROUTING: scenario.routing.by}
        sites: dict[tuple[str, ...], Site] = {}
        self.parts = parts_of(baseline)
        for part in self.parts:
            path = tuple(map(str, part.path("prompt")))
            site = sites.setdefault(path, Site(path))
            site.parts.append(part)
            site.models += _models_of(part)
            present |= _present_choices(site, part)
        super().__init__(baseline, present)
        self.sites = list(sites.values())
        self.matrices = [matrix for site in self.sites for matrix in site.matrices]

    def plan_of(self, setup: Scenario, outlook: Outlook = Outlook.LIKELY) -> Plan:
        """Returns the plan of a scenario, or raises InputError."""
        return plan_scenario(setup, outlook=outlook)

    def exact_cost(self, setup: Scenario, plan: Plan) -> float | None:
        """Returns the cost by theory, where that is exact and the run is long."""
        is_long = plan.period is not None and plan.period >= _MEMORIES_IN_PERIOD * plan.memory
        # Theory knows no limit to a prefix, and only the likely size of a token.
        is_long &= not any(planned.model.longest_prefix for planned in plan.models)
        is_long &= Doubt.TOKEN_COUNTS not in plan.doubts
        if is_long and plan.requests >= _FEWEST_REQUESTS and plan.prompts.slots <= _MOST_PREFIXES:
            return analytic_cost(setup, plan)
        return None

    def changes(self, config: Config) -> list[Change]:
        """Returns the changes. A file's segment that is padded gets a length in place of it."""
        changes = super().changes(config)
        files = {
            site.segment_slot(segment.name, "tokens"): site.segment_slot(segment.name, "file")
            for site in self.sites
            for segment in site.prompt
            if segment.file
        }
        padded = sorted(files[slot].key for slot, _ in config if slot in files)
        return changes + [Change(key, None, origin="") for key in padded]

    def written(self, slot: Slot, value: Any) -> Any:
        """Returns the value as a scenario spells it. An order is the whole prompt."""
        if slot.kind != "order":
            return super().written(slot, value)
        segments = {segment["name"]: segment for segment in self.setup.document.value_at(slot.key)}
        return [segments[name] for name in value]


def routing_slot(part: Part) -> Slot:
    """Returns the slot for a workload's own way to route. None there means the scenario's way."""
    return Slot.at(*part.home, "routing", "by")


def _models_of(part: Part) -> list[Model]:
    """Returns the part's models as they would be with a breakpoint, whether or not it has one."""
    settings = part.settings
    use = Use(markers=[True], batch=settings.batch)
    with part.locating():
        return [catalogue.resolve(n, settings.rules, settings.prices, use) for n in part.models]


def _present_choices(site: Site, part: Part) -> Choices:
    """Returns what the scenario has now in each slot of this part and of its prompt."""
    settings, home, model = part.settings, part.home, site.models[-1]
    auto_cache = settings.auto_cache
    if auto_cache is None:
        auto_cache = model.auto_cache or site.can_rent
    present: Choices = {
        site.order_slot: tuple(segment.name for segment in part.prompt),
        Slot.at(*home, "auto_cache"): auto_cache,
        Slot.at(*home, "keep_alive"): pings_of(settings.keep_alive),
        Slot.at(*home, "long_after"): settings.long_after,
        REFRESH: settings.rules.given().get("refresh"),
    }
    for segment in part.prompt:
        present[site.segment_slot(segment.name, "cache")] = _present_marker(site, model, segment)
    if part.name and not part.parent:
        own = settings.workloads[part.name].routing
        present[routing_slot(part)] = own.given().get("by") if own else None
    if isinstance(part.traffic, CiSuite) and not (part.parent or settings.batch):
        present[Slot.at(*map(str, part.path("traffic")), "prime")] = part.traffic.prime
    if matrix := Matrix.of(part):
        present[matrix.order_slot] = matrix.suite.loop_order
    return present


def _present_marker(site: Site, model: Model, segment: Segment) -> Marker:
    """Returns a segment's marker as candidates spell it, so that the same choice is no change."""
    mark = model.offered_mark(segment.cache)
    if mark is None or not model.rules.has_breakpoints:
        return segment.cache
    return site.marker(model, mark)
