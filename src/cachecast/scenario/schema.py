"""Every key of a scenario. docs/scenarios.md says what they mean."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn, Self

from pydantic import BeforeValidator, Field, PlainValidator, PrivateAttr, model_validator

from cachecast.core import quantities, wording
from cachecast.core.errors import InputError, nearest, shown
from cachecast.core.quantities import POSITIVE, Count, Moment, Number, Seconds, Share, at_most
from cachecast.core.random_fields import Length, length
from cachecast.core.settings import Settings
from cachecast.logs.options import LogOptions
from cachecast.providers.markers import MarkerField
from cachecast.providers.prices import Prices
from cachecast.providers.rules import Rules
from cachecast.scenario.document import NO_MOVE, Change, Document, Move
from cachecast.scenario.moving import what_follows
from cachecast.traffic.client_settings import CacheKey, KeepAlive, Models
from cachecast.traffic.closed_loops.workers import MOST_WORKERS
from cachecast.traffic.context import Latency
from cachecast.traffic.history import Compact
from cachecast.traffic.kinds import AnyTraffic
from cachecast.traffic.populations import Population
from cachecast.traffic.requests import RESERVED
from cachecast.traffic.segment import Name, Names, Prompt

BASELINE, NO_CACHE = "baseline", "no cache"
MOST_REPLICATIONS = 100_000
_FOR_LOGS_ONLY = {
    "ttl": "in a scenario, each segment's `cache` gives its lifetime",
    "head_ttl": "in a scenario, each segment's `cache` gives its lifetime",
    "compact": "in a scenario it goes on the history, the segment with `adds`",
    "excerpts": "a scenario has no prompt text",
    "log": "a scenario's trace takes `column`, `unit` and `dates`",
}
_SHARED_KEYS = ("variants", "expect", "seed", "replications")


def _replications(value: object) -> int | Literal["auto"]:
    if quantities.word(value) == "auto":
        return "auto"
    count = quantities.count(value, "auto or a whole number")
    if not 1 <= count <= MOST_REPLICATIONS:
        raise InputError(f"must be auto, or from 1 to {MOST_REPLICATIONS:,}")
    return count


Scale = Annotated[Number, POSITIVE, at_most(10)]


class Routing(Settings):
    """Separate caches, and how a request finds its way to one of them."""

    caches: Annotated[Count, POSITIVE, at_most(1_000_000)] = 1
    by: Name = "random"
    failover: Share = 0.0
    """The chance that a request goes to one of the other caches instead."""

    @property
    def scatters(self) -> bool:
        """Returns whether nothing in a request says which cache it reaches."""
        return self.caches > 1 and self.by in ("random", "round_robin")

    @property
    def wanders(self) -> bool:
        """Returns whether one conversation's requests can reach several caches."""
        return self.scatters or (self.caches > 1 and self.failover > 0)


class Setup(Settings):
    """The keys that a scenario shares with the replay of a log."""

    name: Name | None = None
    model: Models | None = None
    rules: Rules = Field(default_factory=Rules)
    prices: Prices = Field(default_factory=Prices)
    auto_cache: MarkerField | None = None
    latency: Latency = Field(default_factory=Latency)
    output_tokens: Length = length(0)
    token_scale: Scale = 1.0
    routing: Routing = Field(default_factory=Routing)
    keep_alive: KeepAlive | None = None
    long_after: Annotated[Seconds, POSITIVE] | None = None
    cache_key: CacheKey | None = None
    batch: bool = False
    assumed_hit_rate: Share | None = None
    expect: dict[str, Names] = Field(default_factory=dict)
    seed: Annotated[int, Field(ge=0, lt=2**64)] = 0
    replications: Annotated[
        int | Literal["auto"], PlainValidator(_replications, json_schema_input_type=int | str)
    ] = "auto"

    _document: Document = PrivateAttr(default_factory=lambda: Document({}))

    @classmethod
    def from_document(cls, document: Document) -> Self:
        """Returns the checked settings, or raises an InputError that names the faulty line."""
        with document.locating():
            setup = cls.parse(document.data)
        setup._document = document
        return setup

    @property
    def document(self) -> Document:
        """Returns what was stated, as plain data that knows where it was written."""
        return replace(self._document, data=self.model_dump(exclude_unset=True))

    @property
    def folder(self) -> Path:
        """Returns the folder to which the paths in it are relative."""
        if self._document.file is None:
            return Path()
        return self._document.file.parent

    @contextmanager
    def locating(self, *path: str) -> Iterator[None]:
        """Adds the file and line to an InputError raised within. Its path is relative to `path`."""
        try:
            yield
        except InputError:
            # Making the document takes time, so that waits until there is an error.
            with self.document.locating(*path):
                raise

    def changed(self, changes: Iterable[Change], variant: str | None = None) -> Self:
        """Returns the settings that these changes make. Errors then name the variant."""
        document = replace(self.document, variant=variant or self._document.variant)
        return self.from_document(document.changed(changes))


class SuiteKeys(Settings):
    """Sends a log's requests as a test suite would, whatever times the log has."""

    workers: Annotated[Count, POSITIVE, at_most(MOST_WORKERS)] | None = None
    prime: bool | None = None
    setup: Seconds = 0.0
    """Before each case."""

    @model_validator(mode="before")
    @classmethod
    def _no_other_traffic(cls, data: Any) -> Any:
        for key in _keys(data):
            if key not in cls.model_fields and not nearest(key, cls.model_fields):
                _refuse_for_logs(key)
        return data


def _refuse_for_logs(key: str) -> NoReturn:
    raise InputError(
        f"is for scenarios, not logs; {wording.command('fit')} makes one of a log", key
    )


class LogSetup(Setup):
    """The keys for a log, whose own requests take the place of a scenario's traffic and prompt."""

    ttl: MarkerField | None = None
    head_ttl: MarkerField | None = None
    """For the first of several breakpoints."""
    log: LogOptions = Field(default_factory=LogOptions)
    traffic: SuiteKeys | None = None
    compact: Compact | None = None
    sort: Names | None = None
    move: Names | None = None
    breakpoints: Names | None = None
    """These three name places in request bodies."""
    excerpts: bool = False
    """Reports may show a few words of the prompt at each difference."""

    @model_validator(mode="before")
    @classmethod
    def _no_scenario_keys(cls, data: Any) -> Any:
        for key in _keys(data):
            if key in Scenario.model_fields and key not in cls.model_fields:
                _refuse_for_logs(key)
        return data

    def check_lifetimes_agree(self) -> None:
        """Raises InputError if `ttl` would overrule what the user asks of `auto_cache`."""
        if self.ttl is None or not self.auto_cache:
            return
        follows_ttl = self.auto_cache is True or self.auto_cache == self.ttl
        if self.ttl is False or not follows_ttl:
            mend = "Set `auto_cache` to true, and `ttl` to the lifetime"
            if self.ttl is False:
                mend = "Leave one of the two out"
            with self.locating("auto_cache"):
                raise InputError(
                    "`ttl` is for every breakpoint, the automatic one too, and says otherwise. "
                    + mend
                )


def _keys(data: Any) -> list[Any]:
    if isinstance(data, dict):
        return list(data)
    return []


def _empty_if_none(value: Any) -> Any:
    if value is None:
        return {}
    return value


Variant = Annotated[dict[str, Any], BeforeValidator(_empty_if_none)]


class Workload(Settings):
    """Named traffic. What it leaves out, it takes from the top of the scenario."""

    traffic: AnyTraffic | None = None
    prompt: Prompt | None = None
    model: Models | None = None
    written_for: Models | None = None
    written_scale: Scale | None = None
    rules: Rules | None = None
    prices: Prices | None = None
    auto_cache: MarkerField | None = None
    latency: Latency | None = None
    output_tokens: Length | None = None
    token_scale: Scale | None = None
    keep_alive: KeepAlive | None = None
    long_after: Annotated[Seconds, POSITIVE] | None = None
    cache_key: CacheKey | None = None
    batch: bool | None = None
    routing: Routing | None = None


class Scenario(Setup):
    """Traffic to simulate, its prompts, and the variants to compare."""

    written_for: Models | None = None
    """The model whose tokens the sizes are in. On any other, they are converted."""
    written_scale: Scale = 1.0
    """Multiplies the sizes before that conversion. `token_scale` replaces both."""
    traffic: AnyTraffic | None = None
    prompt: Prompt | None = None
    workloads: Annotated[dict[Name, Workload], Field(max_length=50)] = Field(default_factory=dict)
    duration: Annotated[Seconds, POSITIVE] | None = None
    scale: Annotated[Number, POSITIVE, at_most(1_000_000)] = 1.0
    """Multiplies the rate of every workload that has one."""
    start: Moment | None = None
    populations: Annotated[dict[Name, Population], Field(max_length=8)] = Field(
        default_factory=dict
    )
    variants: Annotated[dict[Name, Variant], Field(max_length=100)] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _no_log_keys(cls, data: Any) -> Any:
        for key in _keys(data):
            if key in _FOR_LOGS_ONLY:
                raise InputError(f"is for logs; {_FOR_LOGS_ONLY[key]}", key)
        return data

    @model_validator(mode="after")
    def _complete(self) -> Self:
        """Requires a model, traffic and a prompt, either at the top or in every workload."""
        for key in ("model", "traffic", "prompt"):
            if getattr(self, key) is not None:
                continue
            if not self.workloads:
                raise InputError(f"needs the key {key!r}")
            for name, workload in self.workloads.items():
                if getattr(workload, key) is None:
                    raise InputError(f"needs the key {key!r}", "workloads", name)
        return self

    @model_validator(mode="after")
    def _nothing_reserved(self) -> Self:
        """Refuses reserved names for populations and variants, and shared keys in a variant."""
        for name in self.populations:
            if name in RESERVED:
                message = f"{shown(name)} has its own meaning; rename it"
                raise InputError(message, "populations", name)
        for name, changes in self.variants.items():
            if name in (BASELINE, NO_CACHE):
                raise InputError("every report has this row already; rename it", "variants", name)
            for key in changes:
                if key.partition(".")[0] in _SHARED_KEYS:
                    raise InputError("is shared by all variants; move it up", "variants", name, key)
        return self

    @property
    def move(self) -> Move:
        """Returns what is remembered of any change of model that was made to it."""
        return self._document.move

    def changed(self, changes: Iterable[Change], variant: str | None = None) -> Self:
        """Returns the scenario that these changes make, with all that a change of model brings."""
        changes = list(changes)
        after = super().changed(changes, variant)
        if any({"model", "batch"} & set(change.key.split(".")) for change in changes):
            return after.moved_from(self, changes)
        return after

    def moved_from(self, before: "Scenario", stated: list[Change]) -> Self:
        """Returns this scenario, which the changes made of another, with what it takes over."""
        changes, move = what_follows(before, self, stated)
        if not changes and move == NO_MOVE:
            return self
        return self.from_document(replace(self.document, move=move).changed(changes))

    def each_variant(self) -> dict[str, Self]:
        """Returns the scenario of each variant by its name, the baseline first."""
        variants = {BASELINE: self}
        for name, values in self.variants.items():
            # A variant's scenario has no variants of its own.
            changes = [Change("variants", value=None, origin="")]
            for key, value in values.items():
                changes.append(Change(key, value, self._document.origin(("variants", name, key))))
            variants[name] = self.changed(changes, name)
        return variants
