"""A scenario's prompt as stops, in all that is the same for every request."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cachecast.cache import stops as flag
from cachecast.cache.stops import NO_SLOT, STOP
from cachecast.core import keys
from cachecast.core.arrays import Array, Keys
from cachecast.core.errors import InputError, unknown
from cachecast.core.quantities import MOST_TOKENS
from cachecast.core.roles import ROLES
from cachecast.traffic.base import Traffic
from cachecast.traffic.context import Context
from cachecast.traffic.segment import Segment

ROOT = np.zeros(1, np.uint64)
"""The key of the empty prefix."""
# Past this many different prefixes for a segment, some that expired are reported as cold.
_MOST_SLOTS = 1 << 24
_ALL_SLOTS = 1 << 28
# A stop has a bit for each label, and one for `request`.
_MOST_LABELS = 8 * STOP["varies_by"].itemsize - 1


class Slots(NamedTuple):
    """A range of slots, one for each version of a prefix. If they are too few, versions share."""

    first: int
    size: int


@dataclass
class Shared:
    """What the workloads of a scenario have in common."""

    changing: set[int] = field(default_factory=set)
    """The keys of the contents that any workload's requests can replace."""
    segments: list[str | None] = field(default_factory=lambda: [None])
    slots: int = 0
    _ranges: dict[tuple[int, int], Slots] = field(default_factory=dict)

    def segment_number(self, name: str) -> int:
        """Returns the number by which the misses of a segment are counted."""
        if name not in self.segments:
            self.segments.append(name)
        return self.segments.index(name)

    def slots_for(self, prefix: int, versions: int) -> Slots:
        """Returns the slots of a prefix that has so many versions, and reserves any new ones."""
        if (prefix, versions) not in self._ranges:
            size = max(min(versions, _MOST_SLOTS, _ALL_SLOTS - self.slots), 1)
            self._ranges[prefix, versions] = Slots(self.slots, size)
            self.slots += size
        return self._ranges[prefix, versions]


@dataclass(frozen=True)
class PlacedSegment:
    """A segment, and what follows from its place in the prompt."""

    segment: Segment
    labels: list[str]
    """Those by which its own content differs."""
    content: Keys
    """The key of its content before any label or time is mixed in, as an array of one."""
    is_unique: bool
    """Its own content never repeats."""
    is_displaced: bool
    """Every content up to here repeats, but never all of them together."""
    changes: bool
    """Requests of this workload or of another can replace its content."""
    versions: dict[str, int]
    """The labels that tell the prefixes up to here apart, and their sizes."""
    slots: Slots | None
    """None if the prefix up to here never repeats."""

    @property
    def varies(self) -> bool:
        """Returns whether two requests can differ in its key."""
        return bool(self.key_labels) or self.drifts

    @property
    def key_labels(self) -> list[str]:
        """Returns the labels in its key. A history gets its conversation once it is expanded."""
        if self.segment.adds:
            return []
        return self.labels

    @property
    def drifts(self) -> bool:
        """Returns whether two calls of one conversation can differ in its content."""
        return bool(self.segment.every or self.changes)


class Layout(NamedTuple):
    """A prompt's segments, and a stop for each, with no marks and an empty history so far."""

    segments: list[PlacedSegment]
    template: Array


def content_key(segment: Segment, context: Context) -> int:
    """Returns the same key for segments that are the same content.

    Workloads share a segment of one name, unless it varies by something of their own.
    """
    labels = _labels(segment)
    owner: str | bool = False
    labels_of_workload = set(labels) - context.populations.keys()
    if labels_of_workload:
        owner = context.name
    return keys.named(repr((segment.name, segment.tokens, labels, segment.every, owner)))


def lay_out(prompt: list[Segment], traffic: Traffic, context: Context, shared: Shared) -> Layout:
    """Returns the layout of one workload's prompt, or raises InputError if it cannot be sent."""
    sizes = traffic.labels() | {name: each.count for name, each in context.populations.items()}
    _check_labels(prompt, sizes)
    mean_length = sum(segment.tokens.mean for segment in prompt) * context.token_scale
    is_empty = not mean_length and not context.history
    if mean_length > MOST_TOKENS or is_empty:
        raise InputError(f"needs between 1 and {MOST_TOKENS:,} tokens in all", "prompt")
    segments = _placed(prompt, traffic, context, sizes, shared)
    return Layout(segments, _template(segments, context, shared))


def _labels(segment: Segment) -> list[str]:
    """Returns the labels by which the segment's content differs."""
    if segment.adds:
        return ["conversation"]
    return sorted(set(segment.per))


def _check_labels(prompt: list[Segment], sizes: Mapping[str, int]) -> None:
    known = ["request", *sizes]
    for index, segment in enumerate(prompt):
        for label in _labels(segment):
            if label not in known:
                raise InputError(
                    f"{unknown('label', label, known)}. Others need a population, like "
                    f"populations: {{{label}: {{count: 9}}}}, or another kind of traffic, or a "
                    "suite's `across`",
                    *("prompt", index, "per"),
                )


def _placed(
    prompt: list[Segment],
    traffic: Traffic,
    context: Context,
    sizes: Mapping[str, int],
    shared: Shared,
) -> list[PlacedSegment]:
    """Returns each segment with what follows from those before it, and reserves their slots.

    `sizes` has the number of values of each label.
    """
    placed = []
    versions: dict[str, int] = {}
    prefix = ROOT
    prefix_labels: set[str] = set()
    prefix_repeats = contents_repeat = True
    for segment in prompt:
        labels = _labels(segment)
        content = np.array([content_key(segment, context)], np.uint64)
        prefix = keys.mix(prefix, content)
        prefix_labels.update(labels)
        is_unique = traffic.never_repeats(set(labels))
        prefix_is_unique = traffic.never_repeats(prefix_labels)
        contents_repeat &= not is_unique
        prefix_repeats &= not prefix_is_unique
        slots = None
        if prefix_repeats:
            versions = _with_versions(versions, labels, sizes)
            slots = Slots(NO_SLOT, 1)  # a history's flags say what was sent
            if not segment.adds:
                slots = shared.slots_for(int(prefix[0]), math.prod(versions.values()))
        placed.append(
            PlacedSegment(
                segment=segment,
                labels=labels,
                content=content,
                is_unique=is_unique,
                is_displaced=contents_repeat and prefix_is_unique,
                changes=int(content[0]) in shared.changing,
                versions=versions,
                slots=slots,
            )
        )
        # What follows a history comes at another place in each call.
        prefix_repeats &= not segment.adds
    return placed


def _with_versions(
    versions: dict[str, int], labels: list[str], sizes: Mapping[str, int]
) -> dict[str, int]:
    """Returns `versions` with these labels added, each with its number of values."""
    versions = versions | {label: sizes[label] for label in labels}
    if "conversation" in versions:  # it settles all the others
        return {"conversation": sizes["conversation"]}
    return versions


def _label_bits(segments: list[PlacedSegment]) -> dict[str, int]:
    """Returns a bit for each label in use, or raises InputError if they are too many."""
    labels = {label for placed in segments for label in placed.labels} - {"request"}
    if len(labels) > _MOST_LABELS:
        raise InputError(f"is past the limit of {_MOST_LABELS} different values of `per`", "prompt")
    return {label: 1 << number for number, label in enumerate(["request", *sorted(labels)])}


def _template(segments: list[PlacedSegment], context: Context, shared: Shared) -> Array:
    """Returns a stop for each segment, with its mean length and its key before anything varies."""
    bits = _label_bits(segments)
    stops = np.zeros(len(segments), STOP)
    key = ROOT
    for stop, placed in zip(stops, segments, strict=True):
        key = keys.mix(key, placed.content)
        stop["slot"] = NO_SLOT
        if placed.slots:
            stop["key"] = key[0]
            stop["slot"] = placed.slots.first
        stop["blocks"] = placed.segment.block_count
        stop["messages"] = 1
        stop["segment"] = shared.segment_number(placed.segment.name)
        stop["varies_by"] = stop["first_use_by"] = sum(bits[label] for label in placed.labels)
        if "conversation" in placed.labels:
            # A new conversation's content is a first use, whichever other labels are new with it.
            stop["first_use_by"] = sum(bits.values()) - bits["request"]
        stop["flags"] = _flags(placed)
        stop["role"] = ROLES.index(placed.segment.role)
    lengths = np.array([round(placed.segment.tokens.mean) for placed in segments])
    stops["tokens"] = context.scaled(lengths).cumsum()
    return stops


def _flags(placed: PlacedSegment) -> int:
    flags = flag.NEW if placed.is_unique else flag.REPEATS
    if placed.segment.every or placed.changes:
        flags |= flag.CLOCK
    if placed.is_displaced:
        flags |= flag.REPLACED
    if placed.segment.warm:
        flags |= flag.WARM
    return flags
