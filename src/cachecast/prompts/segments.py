"""Fills in a layout for each request: the keys and the lengths of what varies."""

import math
from collections.abc import Sequence

import numpy as np

from cachecast.cache import stops as flag
from cachecast.cache.stops import STOP, Prompts
from cachecast.core import keys
from cachecast.core.arrays import INSTANT, Array, Ints, Keys, zeros
from cachecast.core.quantities import MOST_TOKENS
from cachecast.prompts.layout import ROOT, PlacedSegment
from cachecast.prompts.revisions import Revisions
from cachecast.traffic.context import Context
from cachecast.traffic.draws import Draws
from cachecast.traffic.requests import Requests

# Far past the limit on a prompt, for which the run is then refused, and still a 32-bit number.
_LONGEST = 10 * MOST_TOKENS


class SegmentPrompts:
    """The prompts of one workload, with a stop for each segment."""

    def __init__(
        self, segments: list[PlacedSegment], templates: Array, draws_needed: Sequence[float]
    ) -> None:
        """`templates` has the stops for each of the workload's models, with their marks.

        `draws_needed` is by segment, for its length to be seen on both sides of every limit.
        """
        self._draws_needed = draws_needed
        self._segments = segments
        self._templates = templates
        # Before these positions, every request has the keys and the lengths of the templates.
        width = len(segments)
        self._first_varying = next((i for i, s in enumerate(segments) if s.varies), width)
        self._first_random = next(
            (i for i, s in enumerate(segments) if not s.segment.tokens.fixed), width
        )
        # The positions whose keys must be worked out for each request.
        self._keyed = [i for i in range(self._first_varying, width) if segments[i].slots]

    def prompts(self, requests: Requests, draws: Draws, revisions: Revisions) -> Prompts:
        """Returns the requests' prompts. Where nothing varies, they share the templates' stops."""
        width = len(self._segments)
        nothing_varies = not self._keyed and self._first_random == width
        if nothing_varies:
            first = zeros(requests.size)
            if len(self._templates) > 1:
                first = requests.model * width
            return Prompts(first, first + width, self._templates.reshape(-1))
        stops = self._copies(requests)
        self._fill_keys(stops, requests, draws.context, revisions)
        self._fill_lengths(stops, requests, draws, revisions)
        for position, placed in enumerate(self._segments):
            if placed.is_displaced:
                _flag_first_uses(stops["flags"][:, position], placed, requests, draws.context)
        first = np.arange(0, requests.size * width, width)
        return Prompts(first, first + width, stops.reshape(-1))

    def _copies(self, requests: Requests) -> Array:
        """Returns a copy of its model's template for each request, by request and segment."""
        # numpy copies plain words many times as fast as records.
        words = self._templates.view(np.uint64)
        if len(words) == 1:
            return words.repeat(requests.size, axis=0).view(STOP)
        return words.take(requests.model, axis=0).view(STOP)

    def _fill_keys(
        self, stops: Array, requests: Requests, context: Context, revisions: Revisions
    ) -> None:
        """Sets the keys and the slots that vary in `stops`."""
        key = ROOT
        if self._first_varying:
            key = self._templates["key"][:1, self._first_varying - 1]
        for position in self._keyed:
            placed = self._segments[position]
            revision = revisions.get(position)
            key = keys.mix(key, _content(placed, placed.key_labels, requests, context, revision))
            stops["key"][:, position] = key
            if not placed.segment.adds:
                stops["slot"][:, position] = _slots(placed, requests, context)

    def _fill_lengths(
        self, stops: Array, requests: Requests, draws: Draws, revisions: Revisions
    ) -> None:
        """Sets the tokens in `stops`, from the first segment of random length on."""
        total = zeros(1)
        if self._first_random:
            total = total + self._templates["tokens"][0, self._first_random - 1]
        for position in range(self._first_random, len(self._segments)):
            placed = self._segments[position]
            name = f"tokens/{placed.segment.name}"
            needed = self._draws_needed[position]
            if placed.is_unique or placed.segment.tokens.fixed:
                total = total + draws.tokens(placed.segment.tokens, name, requests.size)
                draws.streams.count_draws(
                    draws.stream_name(f"{name}/limits"), requests.size, needed
                )
            else:
                # Content that repeats must have the same length each time.
                revision = revisions.get(position)
                content = _content(placed, placed.labels, requests, draws.context, revision)
                total = total + _lengths_of_content(placed, content, draws)
                is_revised = revision is not None
                _count_contents(placed, content, is_revised, draws, name, needed)
            stops["tokens"][:, position] = np.minimum(total, _LONGEST)


def _content(
    placed: PlacedSegment,
    labels: list[str],
    requests: Requests,
    context: Context,
    revision: Ints | None,
) -> Keys:
    """Returns a key for the segment's own content in each request, or one for them all."""
    values = [context.label(requests, label) for label in labels]
    if revision is not None:
        values.append(revision)
    if every := placed.segment.every:
        since_tick = context.since_monday % every + INSTANT
        ticks = ((requests.time + since_tick) / every).astype(np.int64)
        values.append(ticks)
    content = placed.content
    for value in values[:-1]:
        content = keys.mix(content, value.view(np.uint64))
    if values:  # the last needs no mixing, since the content is mixed into its prefix
        content = content + values[-1].view(np.uint64)
    return content


def _flag_first_uses(
    flags: Array, placed: PlacedSegment, requests: Requests, context: Context
) -> None:
    """Flags a displaced segment as new where a suite first sends its content, which is no miss.

    No slot remembers such a segment, but each content has one job in which the other loops are 0.
    """
    loops = {"run", "case", *context.across}
    if not placed.labels or not loops.issuperset(placed.labels):
        return
    is_first = np.ones(requests.size, np.bool_)
    for loop in loops.difference(placed.labels):
        is_first &= context.label(requests, loop) == 0
    flags[is_first] ^= flag.REPEATS | flag.NEW


def _slots(placed: PlacedSegment, requests: Requests, context: Context) -> Ints:
    """Returns the slot of each request's version of the prefix that ends with this segment."""
    assert placed.slots
    version = zeros(1)
    # The labels' values are the digits of one number.
    for label, count in placed.versions.items():
        version = version * count + context.label(requests, label)
    too_many = math.prod(placed.versions.values()) > placed.slots.size
    if too_many or "conversation" in placed.versions:
        version = version % placed.slots.size
    return placed.slots.first + version


def _count_contents(
    placed: PlacedSegment, content: Keys, is_revised: bool, draws: Draws, name: str, needed: float
) -> None:
    """Adds a batch's contents to the coverage of their length, which is drawn once for each."""
    needed = max(needed, placed.segment.tokens.draws_needed)
    stream = draws.stream_name(name)
    if not needed or draws.streams.coverage.get(stream, 0) >= 1:
        return  # counting takes a sort
    most = math.inf if is_revised or placed.segment.every else math.prod(placed.versions.values())
    draws.streams.count_draws(stream, len(np.unique(content)), needed, most)


def _lengths_of_content(placed: PlacedSegment, content: Keys, draws: Draws) -> Ints:
    """Returns a random length for each content key, which is the same whenever the key is.

    The draw is a hash of the key, so no record of the lengths is needed.
    """
    bits = keys.mix(draws.streams.salt, content) >> np.uint64(12)
    uniform = (bits + 0.5) / 2**52
    return draws.context.scaled(placed.segment.tokens.quantile(uniform))
