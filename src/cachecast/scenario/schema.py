"""Every key of a scenario. docs/scenarios.md says what they mean."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, PrivateAttr, model_validator

from cachecast.core import quantities
from cachecast.core.distributions import Length, length
from cachecast.core.errors import InputError, shown
from cachecast.core.quantities import POSITIVE, Count, Moment, Number, Seconds, Share, at_most
from cachecast.core.settings import Settings
from cachecast.logs.options import LogOptions
from cachecast.providers.prices import Prices
from cachecast.providers.rules import MarkerField, Rules
from cachecast.scenario.document import Change, Document
from cachecast.traffic.calling import CacheKey, KeepAlive, Models
from cachecast.traffic.kinds import AnyTraffic
from cachecast.traffic.populations import Population
from cachecast.traffic.port import Latency
from cachecast.traffic.segment import Name, Names, Prompt

BASELINE, NO_CACHE = "baseline", "no cache"
MOST_REPLICATIONS = 100_000
# A population is a column of requests, so it cannot share a name with the others.
RESERVED = frozenset(
    "request conversation worker run case random round_robin time delay output first end cache "
    "row chance lane ping call turn day hour workload model variant source group cause cost place "
    "ready prefill ticket pause history epoch kept final load owner pinged requests misses".split()
)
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
    caches: Annotated[Count, POSITIVE, at_most(1_000_000)] = 1
    by: Name = "random"
    failover: Share = 0.0
    """The chance that a request goes to one of the other caches instead."""

    @property
    def scatters(self) -> bool:
        """Whether nothing in a request says which cache it reaches."""
        return self.caches > 1 and self.by in ("random", "round_robin")

    @property
    def wanders(self) -> bool:
        """Whether one conversation's requests can reach several caches."""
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
    assumed_hit_rate: Share | None = None
    expect: dict[str, Names] = Field(default_factory=dict)
    seed: Annotated[int, Field(ge=0, lt=2**64)] = 0
    replications: Annotated[
        int | Literal["auto"], PlainValidator(_replications, json_schema_input_type=int | str)
    ] = "auto"

    _document: Document = PrivateAttr(default_factory=lambda: Document({}))

    @classmethod
    def from_document(cls, document: Document) -> Self:
        with document.locating():
            setup = cls.parse(document.data)
        setup._document = document
        return setup

    @property
    def document(self) -> Document:
        """What was stated, as plain data."""
        return replace(self._document, data=self.model_dump(exclude_unset=True))

    @property
    def folder(self) -> Path:
        return self._document.file.parent if self._document.file else Path()

    def changed(self, changes: Iterable[Change], variant: str | None = None) -> Self:
        document = replace(self.document, variant=variant or self._document.variant)
        return self.from_document(document.changed(changes))


class Replay(Setup):
    ttl: MarkerField | None = None
    head_ttl: MarkerField | None = None
    """For the first of several breakpoints."""
    long_after: Annotated[Seconds, POSITIVE] | None = None
    log: LogOptions = Field(default_factory=LogOptions)


Variant = Annotated[dict[str, Any], BeforeValidator(lambda value: {} if value is None else value)]


class Workload(Settings):
    """What it leaves out, it takes from the top of the scenario."""

    traffic: AnyTraffic | None = None
    prompt: Prompt | None = None
    model: Models | None = None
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


class Scenario(Setup):
    traffic: AnyTraffic | None = None
    prompt: Prompt | None = None
    long_after: Annotated[Seconds, POSITIVE] | None = None
    cache_key: CacheKey | None = None
    batch: bool = False
    workloads: Annotated[dict[Name, Workload], Field(max_length=50)] = Field(default_factory=dict)
    duration: Annotated[Seconds, POSITIVE] | None = None
    start: Moment | None = None
    populations: Annotated[dict[Name, Population], Field(max_length=8)] = Field(
        default_factory=dict
    )
    variants: Annotated[dict[Name, Variant], Field(max_length=100)] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for key in ("model", "traffic", "prompt"):
            for name, workload in self.workloads.items() or [("", Workload())]:
                if getattr(self, key) is None and getattr(workload, key) is None:
                    raise InputError(
                        f"needs the key {key!r}", *(["workloads", name] if name else [])
                    )
        for name in self.populations.keys() & RESERVED:
            raise InputError(f"{shown(name)} has its own meaning; rename it", "populations", name)
        for name in self.variants.keys() & {BASELINE, NO_CACHE}:
            raise InputError("every report has this row already; rename it", "variants", name)
        for name, changes in self.variants.items():
            for key in changes:
                if key.partition(".")[0] in _SHARED_KEYS:
                    raise InputError("is shared by all variants; move it up", "variants", name, key)
        return self

    def each_variant(self) -> dict[str, Self]:
        """The baseline first."""
        origin, variants = self._document.origin, {BASELINE: self}
        for name, values in self.variants.items():
            changes = [Change(k, v, origin(("variants", name, k))) for k, v in values.items()]
            variants[name] = self.changed([Change("variants", None, ""), *changes], name)
        return variants
