"""Turns a scenario's segments into the stops of each request."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cachecast.arrays import INSTANT, Array, Columns, Floats, Ints, zeros
from cachecast.cache import keys, records
from cachecast.cache.placement import place
from cachecast.cache.records import STOP
from cachecast.errors import InputError, unknown
from cachecast.providers.catalogue import Model
from cachecast.providers.rules import NO_MARK, Marker
from cachecast.quantities import MOST_TOKENS
from cachecast.simulation.plan import Prompts
from cachecast.traffic.base import Traffic
from cachecast.traffic.port import Context, Port
from cachecast.traffic.segment import Segment

# Past this many different prefixes for a segment, some that expired are reported as cold.
_MOST_SLOTS = 1 << 24
_ALL_SLOTS = 1 << 28


@dataclass
class Registry:
    """Numbers for the segments and prefixes that workloads share."""

    segments: list[str | None] = field(default_factory=lambda: [None])
    slots: int = 0
    _ranges: dict[tuple[int, int], tuple[int, int]] = field(default_factory=dict)

    def segment(self, name: str) -> int:
        if name not in self.segments:
            self.segments.append(name)
        return self.segments.index(name)

    def slot_range(self, prefix: int, versions: int) -> tuple[int, int]:
        if (prefix, versions) not in self._ranges:
            size = max(min(versions, _MOST_SLOTS, _ALL_SLOTS - self.slots), 1)
            self._ranges[prefix, versions] = self.slots, size
            self.slots += size
        return self._ranges[prefix, versions]


@dataclass(frozen=True)
class _Part:
    segment: Segment
    content: Array
    """The key of its name and length, as an array of one."""
    unique: bool
    """Its own content never repeats."""
    versions: dict[str, int]
    """The labels that tell its prefixes apart, and their sizes."""
    slots: tuple[int, int] | None
    """The first and the number. None if its prefix never repeats."""


def auto_mark(model: Model, wanted: Marker | None) -> int:
    """The mark of the provider's own breakpoint."""
    if not model.rules.has_breakpoints:
        return NO_MARK
    try:
        return model.mark(model.auto_cache if wanted is None else wanted)
    except InputError as error:
        raise error.under("auto_cache") from None


class SegmentComposer:
    def __init__(
        self,
        prompt: list[Segment],
        traffic: Traffic,
        context: Context,
        model: Model,
        auto_cache: Marker | None,
        registry: Registry,
    ) -> None:
        sizes = traffic.labels() | {name: p.count for name, p in context.populations.items()}
        self._parts = _parts(prompt, traffic, sizes, registry)
        self._template = _template(self._parts, list(sizes), context, registry)
        for index, segment in enumerate(prompt if model.rules.has_breakpoints else []):
            try:
                self._template["mark"][index] = model.mark(segment.cache)
            except InputError as error:
                raise error.under("prompt", index, "cache") from None
        whole, auto = np.array([0, len(prompt)]), auto_mark(model, auto_cache)
        if refusal := place(self._template, whole[:1], whole[1:], model.rules, auto):
            raise InputError(refusal[1], "prompt")
        # What comes before the first part that varies is in the template already.
        self._steady_keys = next((i for i, p in enumerate(self._parts) if _varies(p)), len(prompt))
        random = (i for i, segment in enumerate(prompt) if not segment.tokens.fixed)
        self._steady_lengths = next(random, len(prompt))

    @property
    def marks(self) -> list[int]:
        return [int(mark) for mark in self._template["mark"]]

    def prompts(self, calls: Columns, port: Port) -> Prompts:
        count, width = len(calls["time"]), len(self._parts)
        keyed = [part for part in self._parts[self._steady_keys :] if part.slots]
        if not keyed and self._steady_lengths == width:
            return Prompts(zeros(count), np.full(count, width), self._template)
        stops = np.tile(self._template.view(np.uint64), (count, 1)).view(STOP)
        key = self._template["key"][: self._steady_keys][-1:] if self._steady_keys else _ROOT
        for index, part in enumerate(keyed, self._steady_keys):
            key = keys.mix(key, _content(part, calls, port))
            stops["key"][:, index] = key
            stops["slot"][:, index] = _slot(part, calls)
        total = self._template["tokens"][self._steady_lengths - 1] if self._steady_lengths else 0
        for index in range(self._steady_lengths, width):
            total = total + port.context.scaled(_lengths(self._parts[index], calls, port))
            stops["tokens"][:, index] = np.minimum(total, 10 * MOST_TOKENS)
        first = np.arange(0, count * width, width)
        return Prompts(first, first + width, stops.reshape(-1))


_ROOT = np.zeros(1, np.uint64)


def _varies(part: _Part) -> bool:
    return bool(part.segment.per or part.segment.every)


def _parts(
    prompt: list[Segment], traffic: Traffic, sizes: Mapping[str, int], registry: Registry
) -> list[_Part]:
    parts: list[_Part] = []
    versions: dict[str, int] = {}
    prefix, repeats = _ROOT, True
    for index, segment in enumerate(prompt):
        for label in segment.per:
            if label != "request" and label not in sizes:
                message = unknown("label", label, ["request", *sizes])
                message += (
                    f". Others need a population, like populations: {{{label}: {{count: 9}}}}"
                )
                raise InputError(f"{message}, or another kind of traffic", "prompt", index, "per")
        unique = any(label == "request" or traffic.never_repeats(label) for label in segment.per)
        repeats = repeats and not unique
        versions = versions | {label: sizes[label] for label in segment.per if repeats}
        identity = (segment.name, segment.tokens, sorted(segment.per), segment.every)
        content = np.array([keys.named(repr(identity))], np.uint64)
        prefix = keys.mix(prefix, content)
        slots = registry.slot_range(int(prefix[0]), math.prod(versions.values()))
        parts.append(_Part(segment, content, unique, versions, slots if repeats else None))
    return parts


def _template(parts: list[_Part], labels: list[str], context: Context, registry: Registry) -> Array:
    """The stops of a request, right in all that is the same for every request."""
    longest = sum(part.segment.tokens.mean for part in parts) * context.token_scale
    if not 0 < longest <= MOST_TOKENS:
        raise InputError(f"needs between 1 and {MOST_TOKENS:,} tokens in all", "prompt")
    bits = {label: 1 << number for number, label in enumerate(["request", *labels])}
    stops, key = np.zeros(len(parts), STOP), _ROOT
    for stop, part in zip(stops, parts, strict=True):
        segment = part.segment
        key = keys.mix(key, part.content)
        stop["key"], stop["slot"] = (key[0], part.slots[0]) if part.slots else (0, -1)
        stop["blocks"], stop["messages"] = segment.blocks, 1
        stop["segment"] = registry.segment(segment.name)
        stop["varies"] = stop["scope"] = sum(bits[label] for label in set(segment.per))
        stop["flags"] = records.NEW if part.unique else records.REPEATS
        stop["flags"] |= records.CLOCK if segment.every else 0
        stop["role"] = records.ROLES.index(segment.role)
    lengths = np.array([round(part.segment.tokens.mean) for part in parts])
    stops["tokens"] = context.scaled(lengths).cumsum()
    return stops


def _ticks(time: Floats, every: float, context: Context) -> Ints:
    return ((time + (context.since_monday % every + INSTANT)) / every).astype(np.int64)


def _content(part: _Part, calls: Columns, port: Port) -> Array:
    """A key for the part's own content in each request."""
    values = [calls[label] for label in sorted(part.segment.per)]
    if part.segment.every:
        values.append(_ticks(calls["time"], part.segment.every, port.context))
    content = part.content
    for value in values[:-1]:
        content = keys.mix(content, value.view(np.uint64))
    return content + values[-1].view(np.uint64) if values else content


def _slot(part: _Part, calls: Columns) -> Array:
    first, size = part.slots or (0, 1)
    version = zeros(1)
    for label, count in part.versions.items():
        version = version * count + calls[label]
    return first + (version % size if math.prod(part.versions.values()) > size else version)


def _lengths(part: _Part, calls: Columns, port: Port) -> Array:
    """The same content has the same length, without a record of it: its key is the draw."""
    tokens = part.segment.tokens
    if part.unique or tokens.fixed:
        return port.draw(tokens, f"tokens/{part.segment.name}", len(calls["time"]))
    draw = keys.mix(port.streams.salt, _content(part, calls, port))
    return tokens.quantile(((draw >> np.uint64(12)) + 0.5) / 2**52)
