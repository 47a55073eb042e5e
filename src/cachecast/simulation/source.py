"""What a scenario, a log or a live client must say of itself to be planned."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NamedTuple, Protocol

from cachecast.billing.peaks import hour_is_in_doubt, timed_for
from cachecast.billing.tariff import Calendar, tariff_of
from cachecast.client.policy import ClientPolicy
from cachecast.core.errors import InputError
from cachecast.core.outlook import Doubt, Outlook
from cachecast.prompts.composer import PromptSource
from cachecast.prompts.spots import Spot
from cachecast.providers.model import Model
from cachecast.scenario.schema import LogSetup, Setup
from cachecast.simulation.grouping import Groups
from cachecast.simulation.plan import PlannedModel, Workload


def client_of(setup: Setup) -> ClientPolicy:
    """Returns the client policy that these settings state."""
    policy = ClientPolicy(
        auto_cache=setup.auto_cache,
        long_after=setup.long_after,
        keep_alive=setup.keep_alive,
        cache_key=setup.cache_key,
    )
    if isinstance(setup, LogSetup):
        return replace(policy, ttl=setup.ttl, head_ttl=setup.head_ttl)
    return policy


class ModelList:
    """Gathers the models of a plan, each once, as they are under one outlook."""

    def __init__(self, outlook: Outlook) -> None:
        self.outlook = outlook
        self.planned: list[PlannedModel] = []
        self.doubts: set[Doubt] = set()

    def add(self, model: Model, calendar: Calendar) -> int:
        """Adds the model if it is new, and returns its number.

        Raises InputError if it was added before with other rules or prices.
        """
        model = model.under(self.outlook)
        for number, known in enumerate(self.planned):
            if known.model.identity != model.identity:
                continue
            if (known.model.rules, known.model.prices) != (model.rules, model.prices):
                raise InputError(
                    f"{model.name} has other rules, prices or lifetimes elsewhere in the "
                    "scenario; workloads share its cache, so give them the same",
                    "model",
                )
            return number
        first_band = sum(known.tariff.prices.bands for known in self.planned)
        listed_tariff = tariff_of(model, calendar)
        tariff = timed_for(self.outlook, listed_tariff, calendar)
        miss_rates = model.rules.miss_rate, model.miss_rate(self.outlook, in_conversation=True)
        self.planned.append(PlannedModel(model, tariff, first_band, miss_rates))
        self.doubts |= doubts_of(model)
        if hour_is_in_doubt(listed_tariff, calendar):
            self.doubts.add(Doubt.TIME_OF_DAY)
        return len(self.planned) - 1


def doubts_of(model: Model) -> set[Doubt]:
    """Returns what is not known of the model's cache."""
    if model.chance_misses is None or model.chance_misses.is_known:
        return set()
    if model.identity.batch:
        return {Doubt.BATCH_HITS}
    return {Doubt.CHANCE_MISSES}


class Sender(NamedTuple):
    """A workload, and what is needed to check it."""

    workload: Workload
    settings: Setup
    locating: Callable[[], AbstractContextManager[None]]
    """Gives errors about its settings their file and line."""
    marks: Sequence[set[int]]
    """For each of its models, the lifetimes that its breakpoints have."""
    has_markers: bool
    """The user wrote markers, and so should hear if a model ignores them."""
    has_warm_segment: bool = False


class Description(NamedTuple):
    """All that is particular to a source."""

    senders: list[Sender]
    prompts: PromptSource
    groups: dict[str, Groups]
    """Its own labels by which results can be broken down."""
    seconds: float
    """The time within which all requests are sent, which may be infinite."""
    notes: Sequence[str] = ()
    log_files: Sequence[str] = ()
    doubts: frozenset[Doubt] = frozenset()
    """What has a range, besides what its models add."""
    occasions: Mapping[int, str] = {}
    """For some segments by number, what a change in them came after."""
    spots: Mapping[int, Spot] = {}
    shows_excerpts: bool = False
    histories: frozenset[str] = frozenset()
    """These three are as in `Plan`."""


class Source(Protocol):
    """Where requests come from."""

    @property
    def setup(self) -> Setup:
        """Returns the settings that hold for all its workloads."""

    def describe(self, models: ModelList, by: str | None) -> Description:
        """Adds its models to the list, whose outlook it takes. `by` breaks the results down."""
