"""All that a replication needs, checked and worked out once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from cachecast.billing.prices import PriceTable
from cachecast.billing.tariff import Tariff
from cachecast.cache.usage import UNCACHED, Outcomes
from cachecast.client.policy import ClientPolicy
from cachecast.core.arrays import Floats, Ints
from cachecast.core.outlook import Doubt
from cachecast.prompts.composer import PromptSource
from cachecast.prompts.spots import Spot
from cachecast.providers.model import Model
from cachecast.providers.rules import Rules
from cachecast.scenario.schema import Routing
from cachecast.simulation.grouping import Grouping
from cachecast.traffic.base import Traffic
from cachecast.traffic.context import Context


@dataclass(frozen=True)
class PlannedModel:
    """A model, whose caches and prices all workloads that use it share."""

    model: Model
    tariff: Tariff
    first_band: int
    """Where its bands begin in the plan's prices."""
    miss_rates: tuple[float, float]
    """The chance of missing a live prefix: for a lone request, and for one with a history."""

    @property
    def rules(self) -> Rules:
        """Returns the rules of its cache."""
        return self.model.rules

    @property
    def bands(self) -> slice:
        """Returns its bands among the plan's."""
        return slice(self.first_band, self.first_band + self.tariff.prices.bands)


@dataclass(frozen=True)
class Workload:
    """A stream of requests from one kind of client."""

    traffic: Traffic
    context: Context
    client: ClientPolicy
    models: tuple[int, ...]
    """For each of its models, that model's number in the plan."""
    requests: float
    """Expected in one replication."""
    labels: tuple[str, ...] = ()
    """What its requests can be routed by, and what a cache key can be made of."""
    segments: int = 1
    """How many segments a prompt has, which the work grows with."""
    may_miss_last_call: bool = False
    """Even with one cache, a call may be unable to read what the call before it wrote."""
    parent: int | None = None
    """A sub-agent's requests are sent by its parent's process."""
    role: str | None = None
    routing: Routing = field(default_factory=Routing)
    """How it chooses among the caches. If it knows fewer than the plan has, they are the first."""

    @property
    def name(self) -> str:
        """Returns the name by which reports show it."""
        return self.context.name or "main"

    @property
    def in_conversations(self) -> bool:
        """Returns whether its requests say which conversation they are part of."""
        return "conversation" in self.labels

    @property
    def runs_out(self) -> bool:
        """Returns whether its prefixes fall silent for good, and not just when the period ends."""
        return self.traffic.ends_by_itself or self.in_conversations


@dataclass(frozen=True)
class Plan:
    """Workloads, their prompts, and the caches that they meet."""

    workloads: list[Workload]
    models: list[PlannedModel]
    prompts: PromptSource
    seed: int
    notes: list[str]
    grouping: Grouping | None = None
    log_files: Sequence[str] = ()
    """The names of the files from which its requests come, if they are logged."""
    doubts: frozenset[Doubt] = frozenset()
    """What has a range. Without any, the plan is the same under every outlook."""
    occasions: Mapping[int, str] = field(default_factory=dict)
    """For some segments by number, what a change in them came after."""
    spots: Mapping[int, Spot] = field(default_factory=dict)
    """For the segments of request bodies, where in the bodies they are."""
    shows_excerpts: bool = False
    """The user has asked for prompt text beside each difference."""
    histories: frozenset[str] = frozenset()
    """The names of the segments that grow with a conversation."""
    kept_labels: tuple[str, ...] = ()
    """The labels that requests take along to the caches, for whoever watches them there."""

    @cached_property
    def price_steps(self) -> dict[int, float]:
        """Returns, for each length at which prices rise, the most that such a prompt can cost."""
        steps: dict[int, float] = {}
        for planned in self.models:
            prices = planned.tariff.prices
            for step in planned.tariff.long_prompts.tolist():
                per_million = max(prices.quoted(band)[UNCACHED] for band in range(prices.bands))
                steps[step] = max(step * per_million / 1e6, steps.get(step, 0))
        return steps

    @cached_property
    def prices(self) -> PriceTable:
        """Returns the bands of every model, in turn."""
        return PriceTable.joined([planned.tariff.prices for planned in self.models])

    @property
    def tally_shape(self) -> tuple[int, int, int]:
        """Returns the axes of a tally's rows: group, requests (0) or pings (1), and band."""
        groups = len(self.grouping.names) if self.grouping else 1
        return groups, 2, self.prices.bands

    @property
    def tally_rows(self) -> int:
        """Returns the number of rows in a tally."""
        return math.prod(self.tally_shape)

    def bands_of(self, outcomes: Outcomes) -> Ints:
        """Returns the band in which each of some served requests is priced."""
        return outcomes.row % self.prices.bands

    def groups_of(self, outcomes: Outcomes) -> Ints:
        """Returns the group in which each of some served requests is counted."""
        return self.groups_in(outcomes.row)

    def groups_in(self, rows: Ints) -> Ints:
        """Returns the group that each of these rows of the tally belongs to."""
        return rows // (2 * self.prices.bands)

    def costs_of(self, outcomes: Outcomes) -> Floats:
        """Returns what each of some served requests cost."""
        return self.prices.cost_of_each(outcomes.tokens, self.bands_of(outcomes))

    @cached_property
    def caches(self) -> int:
        """Returns the number of the user's separate caches."""
        return max(workload.routing.caches for workload in self.workloads)

    @cached_property
    def has_pings(self) -> bool:
        """Returns whether any workload sends pings."""
        return any(workload.client.pings for workload in self.workloads)

    @cached_property
    def has_cache_keys(self) -> bool:
        """Returns whether any workload sends a cache key."""
        return any(workload.client.cache_key for workload in self.workloads)

    @cached_property
    def tracks_visits(self) -> bool:
        """Returns whether a call may have to read an entry older than its previous call's."""
        return any(
            self.has_cache_keys or workload.routing.wanders or workload.may_miss_last_call
            for workload in self.workloads
            if workload.in_conversations
        )

    @cached_property
    def waits_for_prefill(self) -> bool:
        """Returns whether the time of any reply depends on what the cache served."""
        return any(workload.context.waits_for_prefill for workload in self.workloads)

    @cached_property
    def period(self) -> float | None:
        """Returns the length of the run, or None if all its traffic ends by itself."""
        periods = [w.context.until for w in self.workloads if not w.traffic.ends_by_itself]
        return max(periods, default=None)

    @cached_property
    def longest_lifetime(self) -> float:
        """Returns the longest that any entry can sit idle."""
        return max(max(each.rules.lifetimes) + each.rules.grace for each in self.models)

    @property
    def memory(self) -> float:
        """Returns the longest that a request can keep an entry alive, by its pings too."""
        return self.longest_lifetime + max(w.client.pinged_seconds for w in self.workloads)

    @property
    def requests(self) -> float:
        """Returns the requests that are expected in one replication."""
        return sum(workload.requests for workload in self.workloads)
