"""Turns a scenario's segments into the stops of each request."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from cachecast.cache import records
from cachecast.cache.placement import place
from cachecast.cache.records import STOP
from cachecast.core import keys
from cachecast.core.arrays import INSTANT, Array, Columns, Floats, Ints, zeros
from cachecast.core.errors import InputError, unknown
from cachecast.core.quantities import MOST_TOKENS
from cachecast.providers.catalogue import Model
from cachecast.providers.rules import NO_MARK, Marker
from cachecast.simulation.counters import Counters
from cachecast.simulation.plan import Prompts
from cachecast.traffic.base import Traffic
from cachecast.traffic.port import OPEN_ENDED, Context, Port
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
    labels: list[str]
    content: Array
    """The key of its name and length, as an array of one."""
    unique: bool
    """Its own content never repeats."""
    versions: dict[str, int]
    """The labels that tell its prefixes apart, and their sizes."""
    slots: tuple[int, int] | None
    """The first and the number. None if its prefix never repeats."""

    @property
    def varies(self) -> bool:
        return bool(self.labels or self.segment.every or self.segment.changes)


def auto_mark(model: Model, wanted: Marker | None) -> int:
    """The mark of the provider's own breakpoint."""
    if not model.rules.has_breakpoints:
        return NO_MARK
    try:
        return model.mark(model.auto_cache if wanted is None else wanted)
    except InputError as error:
        raise error.under("auto_cache") from None


class SegmentComposer:
    """A history gets one stop of no length here, and its breakpoints are left to be placed."""

    def __init__(
        self,
        prompt: list[Segment],
        traffic: Traffic,
        context: Context,
        models: dict[int, Model],
        lanes: int,
        auto_cache: Marker | None,
        registry: Registry,
    ) -> None:
        sizes = traffic.labels() | {name: p.count for name, p in context.populations.items()}
        self._parts = _parts(prompt, traffic, context, sizes, registry)
        self.models = {
            lane: (model, auto_mark(model, auto_cache)) for lane, model in models.items()
        }
        self.templates = np.tile(_template(self._parts, list(sizes), context, registry), (lanes, 1))
        for lane, (model, auto) in self.models.items():
            _mark(self.templates[lane], prompt, model)
            whole = np.array([0, len(prompt)])
            if not context.history and (
                refusal := place(self.templates[lane], whole[:1], whole[1:], model.rules, auto)
            ):
                raise InputError(refusal[1], "prompt")
        # What comes before the first part that varies is in the templates already.
        self._steady_keys = next((i for i, p in enumerate(self._parts) if p.varies), len(prompt))
        random = (i for i, segment in enumerate(prompt) if not segment.tokens.fixed)
        self._steady_lengths = next(random, len(prompt))
        self._keyed = [part for part in self._parts[self._steady_keys :] if part.slots]

    def prompts(self, calls: Columns, port: Port) -> Prompts:
        count, width, steady = len(calls["time"]), len(self._parts), self.templates[0]
        lanes = calls.get("lane")
        if not self._keyed and self._steady_lengths == width:
            first = zeros(count) if lanes is None else lanes * width
            return Prompts(first, first + width, self.templates.reshape(-1))
        words = self.templates.view(np.uint64)
        stops = (words.repeat(count, axis=0) if lanes is None else words.take(lanes, axis=0)).view(
            STOP
        )
        contents: dict[int, Array] = {}
        key = steady["key"][: self._steady_keys][-1:] if self._steady_keys else _ROOT
        for index, part in enumerate(self._keyed, self._steady_keys):
            contents[index] = _content(part, calls, port)
            stops["key"][:, index] = key = keys.mix(key, contents[index])
            if not part.segment.adds:
                stops["slot"][:, index] = _slot(part, calls)
        total = steady["tokens"][self._steady_lengths - 1] if self._steady_lengths else 0
        for index in range(self._steady_lengths, width):
            lengths = _lengths(self._parts[index], contents.get(index), calls, port)
            total = total + port.context.scaled(lengths)
            stops["tokens"][:, index] = np.minimum(total, 10 * MOST_TOKENS)
        first = np.arange(0, count * width, width)
        return Prompts(first, first + width, stops.reshape(-1))


_ROOT = np.zeros(1, np.uint64)


def _mark(stops: Array, prompt: list[Segment], model: Model) -> None:
    for index, segment in enumerate(prompt if model.rules.has_breakpoints else []):
        try:
            stops["mark"][index] = model.mark(segment.cache)
        except InputError as error:
            raise error.under("prompt", index, "cache") from None


def _parts(
    prompt: list[Segment],
    traffic: Traffic,
    context: Context,
    sizes: Mapping[str, int],
    registry: Registry,
) -> list[_Part]:
    parts: list[_Part] = []
    versions: dict[str, int] = {}
    prefix, repeats = _ROOT, True
    for index, segment in enumerate(prompt):
        labels = ["conversation"] if segment.adds else sorted(set(segment.per))
        for label in labels:
            if label != "request" and label not in sizes:
                message = unknown("label", label, ["request", *sizes])
                message += (
                    f". Others need a population, like populations: {{{label}: {{count: 9}}}}"
                )
                raise InputError(f"{message}, or another kind of traffic", "prompt", index, "per")
        unique = any(label == "request" or traffic.never_repeats(label) for label in labels)
        repeats = repeats and not unique
        versions = versions | {label: sizes[label] for label in labels if repeats}
        if "conversation" in versions:  # it settles all the others
            versions = {"conversation": sizes["conversation"]}
        # Workloads share a segment of one name, unless it varies by something of their own.
        private = segment.changes or set(labels) - context.populations.keys()
        identity = (
            segment.name,
            segment.tokens,
            labels,
            segment.every,
            bool(private) and context.name,
        )
        content = np.array([keys.named(repr(identity))], np.uint64)
        prefix = keys.mix(prefix, content)
        size = math.prod(versions.values())
        slots = (
            None
            if not repeats
            else (-1, 1)
            if segment.adds
            else registry.slot_range(int(prefix[0]), size)
        )
        parts.append(_Part(segment, labels, content, unique, versions, slots))
        repeats = repeats and not segment.adds
    return parts


def _template(parts: list[_Part], labels: list[str], context: Context, registry: Registry) -> Array:
    """The stops of a request, right in all that is the same for every request."""
    longest = sum(part.segment.tokens.mean for part in parts) * context.token_scale
    if not 0 < longest + bool(context.history) <= MOST_TOKENS:
        raise InputError(f"needs between 1 and {MOST_TOKENS:,} tokens in all", "prompt")
    bits = {label: 1 << number for number, label in enumerate(["request", *labels])}
    stops, key = np.zeros(len(parts), STOP), _ROOT
    for stop, part in zip(stops, parts, strict=True):
        segment = part.segment
        key = keys.mix(key, part.content)
        stop["key"], stop["slot"] = (key[0], part.slots[0]) if part.slots else (0, -1)
        stop["blocks"], stop["messages"] = segment.block_count, 1
        stop["segment"] = registry.segment(segment.name)
        stop["varies"] = stop["scope"] = sum(bits[label] for label in part.labels)
        if "conversation" in part.labels:
            stop["scope"] = sum(bits.values()) - bits["request"]
        stop["flags"] = records.NEW if part.unique else records.REPEATS
        stop["flags"] |= records.CLOCK if segment.every or segment.changes else 0
        stop["flags"] |= records.GIVEN if segment.warm else 0
        stop["role"] = records.ROLES.index(segment.role)
    lengths = np.array([round(part.segment.tokens.mean) for part in parts])
    stops["tokens"] = context.scaled(lengths).cumsum()
    return stops


def _ticks(time: Floats, every: float, context: Context) -> Ints:
    return ((time + (context.since_monday % every + INSTANT)) / every).astype(np.int64)


def _content(part: _Part, calls: Columns, port: Port) -> Array:
    """A key for the part's own content in each request."""
    values = [calls[label] for label in part.labels]
    if part.segment.changes:
        values.append(_revisions(part, calls, port))
    if part.segment.every:
        values.append(_ticks(calls["time"], part.segment.every, port.context))
    content = part.content
    for value in values[:-1]:
        content = keys.mix(content, value.view(np.uint64))
    return content + values[-1].view(np.uint64) if values else content


def _revisions(part: _Part, calls: Columns, port: Port) -> Ints:
    """How often each request's own version of the content has been replaced so far."""
    name, count = f"changes/{part.segment.name}", len(calls["time"])
    owner = part.content.repeat(count)
    for label in part.labels:
        value = calls[label] % OPEN_ENDED if label == "conversation" else calls[label]
        owner = keys.mix(owner, value.view(np.uint64))
    steps = (port.rng(name).random(count) < part.segment.changes).astype(np.int64)
    counters: Counters = port.memory.setdefault(name, Counters())
    return counters.add(owner, steps, calls["time"], np.full(count, np.inf))


def _slot(part: _Part, calls: Columns) -> Array:
    first, size = part.slots or (0, 1)
    version = zeros(1)
    for label, count in part.versions.items():
        version = version * count + calls[label]
    wraps = "conversation" in part.versions or math.prod(part.versions.values()) > size
    return first + (version % size if wraps else version)


def _lengths(part: _Part, content: Array | None, calls: Columns, port: Port) -> Array:
    """The same content has the same length, without a record of it: its key is the draw."""
    tokens = part.segment.tokens
    if part.unique or tokens.fixed:
        return port.draw(tokens, f"tokens/{part.segment.name}", len(calls["time"]))
    draw = keys.mix(port.streams.salt, _content(part, calls, port) if content is None else content)
    return tokens.quantile(((draw >> np.uint64(12)) + 0.5) / 2**52)
