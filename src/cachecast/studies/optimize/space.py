"""All the configurations of a scenario or of a log."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from cachecast.core.errors import InputError
from cachecast.core.outlook import Outlook
from cachecast.experiment.quoting import Candidate
from cachecast.scenario.document import Change
from cachecast.scenario.schema import Setup
from cachecast.simulation.plan import Plan
from cachecast.studies.optimize.advisable import Wish, wishes_of_batches
from cachecast.studies.optimize.config import KINDS, Choices, Config, Pings, Slot, written
from cachecast.studies.results.ranges import Planner
from cachecast.traffic.client_settings import KeepAlive

Settings = TypeVar("Settings", bound=Setup)


class Space(ABC, Generic[Settings]):
    """The present choices, and the settings and the plan that any others make."""

    def __init__(self, setup: Settings, present: Choices) -> None:
        self.setup = setup
        self.present = present

    @abstractmethod
    def plan_of(self, setup: Settings, outlook: Outlook = Outlook.LIKELY) -> Plan:
        """Returns the plan of these settings, or raises InputError."""

    def wishes(self, setup: Settings, plan: Plan) -> set[Wish]:
        """Returns what the plan of these settings relies on, that no client can bring about."""
        return wishes_of_batches(plan)

    @cached_property
    def _own_wishes(self) -> set[Wish]:
        return self.wishes(self.setup, self.baseline)

    def exact_cost(self, setup: Settings, plan: Plan) -> float | None:
        """Returns what a replication costs, if that is known without simulating it."""
        return None

    @cached_property
    def baseline(self) -> Plan:
        """Returns the plan of the present choices."""
        return self.plan_of(self.setup)

    def with_(self, config: Config, choices: Choices) -> Config:
        """Returns the configuration after these further choices."""
        merged = dict(config) | choices
        return Config(item for item in merged.items() if not self._is_present(*item))

    def _is_present(self, slot: Slot, value: Any) -> bool:
        present = self.present.get(slot)
        return type(value) is type(present) and value == present  # True equals 1.0

    def value(self, config: Config, slot: Slot) -> Any:
        """Returns what is chosen at a slot, under this configuration."""
        return dict(config).get(slot, self.present.get(slot))

    def changes(self, config: Config) -> list[Change]:
        """Returns the changes to the settings that make this configuration."""
        in_order = sorted(config, key=lambda item: (KINDS.index(item[0].kind), item[0].path))
        return [Change(slot.key, self.written(slot, value), origin="") for slot, value in in_order]

    def written(self, slot: Slot, value: Any) -> Any:
        """Returns the value as the settings spell it."""
        return written(slot, value)

    def configured(self, config: Config, further: Sequence[Change] = ()) -> Settings:
        """Returns the settings of a configuration, after any further changes."""
        if not (config or further):
            return self.setup
        return self.setup.changed([*self.changes(config), *further])

    def planner(self, config: Config) -> Planner:
        """Returns what makes a configuration's plan under any outlook."""
        return partial(self.plan_of, self.configured(config))

    def candidate(
        self, config: Config, outlook: Outlook = Outlook.LIKELY, further: Sequence[Change] = ()
    ) -> Candidate | None:
        """Returns a configuration's settings and plan, after any further changes.

        Returns None if it would be refused, or has a wish that the user's settings have not.
        """
        try:
            setup = self.configured(config, further)
            plan = self.plan_of(setup, outlook)
        except InputError:
            return None
        if not self.wishes(setup, plan) <= self._own_wishes:
            return None
        return Candidate(setup, plan, outlook)


class Area(Protocol):
    """Choices that depend on one another, such as a prompt's order, breakpoints and pings."""

    def openings(self, may_change_content: bool) -> Iterable[Choices]:
        """Returns every way to choose that is worth a first look."""

    def refinements(self, config: Config) -> Iterable[Choices]:
        """Returns small changes to what is chosen already."""

    def is_pinged(self, config: Config) -> bool:
        """Returns whether the configuration has pings here."""


class OwnRoutings(NamedTuple):
    """The ways in which the workloads of one area could be routed, apart from the others."""

    ways: Sequence[Choices] = ()
    markings: Sequence[Choices] = ()
    """Those that cache the most. The ways differ only where something is read from the cache."""


class Moves(NamedTuple):
    """What is worth trying in a space."""

    areas: Sequence[Area]
    routings: list[Choices]
    caching_off: Choices
    own_routings: Mapping[int, OwnRoutings] = {}
    """By the number of their area."""
    primers: Sequence[Slot] = ()
    """The `prime` slot of each test suite, which runs one case before the others."""
    rounds: int = 1
    """How often a refinement may be refined again."""
    leaders: int = 1
    """How many of a prompt's leading layouts, and of its leading markings, are refined."""
    slower: Sequence[Change] = ()
    """What makes replies slower, where a schedule's saving may depend on their speed."""


def pings_of(keep_alive: KeepAlive | None) -> Pings | None:
    """Returns the value of a slot for `keep_alive` under this setting."""
    if keep_alive and keep_alive.max_pings:
        return Pings(keep_alive.every, keep_alive.max_pings)
    return None
