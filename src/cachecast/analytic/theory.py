"""What a request of a scenario uses in the long run, by theory alone.

Every request either refreshes or stores the entry at each of its breakpoints, so each entry lives
as if it were alone. A readable entry implies readable shorter ones, so the tokens between two
breakpoints are read exactly when the later one's entry is readable.
"""

import math
from itertools import accumulate
from typing import NamedTuple

from cachecast.analytic.arrivals import Entry
from cachecast.analytic.prefix import hit_rate, never_repeats
from cachecast.core.arrays import INSTANT
from cachecast.providers.catalogue import Model
from cachecast.providers.rules import LONG, SHORT, Rules
from cachecast.scenario.parts import Part
from cachecast.traffic.segment import Segment


class Expected(NamedTuple):
    hit_rate: float
    tokens: list[float]
    """For each request: read, written, long-written, uncached, output, and token-minutes held."""
    lengths: tuple[float, float]
    """The shortest and the longest prompt."""


class _End(NamedTuple):
    """The end of a segment."""

    count_: int
    """Of segments up to here."""
    mean: float
    low: float
    high: float


def theory(part: Part, model: Model) -> Expected | None:
    """None where no form is exact."""
    rules, ends, delay = model.rules, _ends(part), _delay(part, model.rules)
    if delay is None or part.traffic.thread or part.settings.cache_key or rules.hidden_tokens:
        return None
    if (
        (rules.kind == "named" and rules.refresh)
        or rules.whole_units
        or part.settings.routing.failover
        or any(s.warm for s in part.prompt)
    ):
        return None
    if rules.has_breakpoints:
        marks = _marks(part, model)
    else:
        marks = {
            e.count_ - 1: SHORT for e in ends if not never_repeats(part, part.prompt[: e.count_])
        }
    counted = [ends[i] for i in sorted(marks) if ends[i].high >= max(rules.min_tokens, 1)]
    reaches = [_reach(rules, end, ends[-1]) for end in counted]
    long_count = max((end.count_ for end in counted if marks[end.count_ - 1] == LONG), default=0)
    if (
        None in reaches
        or rules.early_losses
        or (long_count and rules.lifetimes[0] > rules.lifetimes[-1])
    ):
        return None

    read = written = long_written = pinged = covered = 0.0
    rates = set()
    for end, reach in zip(counted, reaches, strict=True):
        long, segments = end.count_ <= long_count, part.prompt[: end.count_]
        curve = [(rules.lifetimes[-1], 0.0)] if long else rules.curve
        entry = Entry([(age + rules.grace, alive) for age, alive in curve], delay, rules.refresh)
        rate, pings = _pinged(part, segments, entry, rules)
        if rate is None:
            return None
        rates.add(rate and (rate, pings))
        span, covered = max((reach or 0) - covered, 0), max(reach or 0, covered)
        hits = span * rate * (1 - rules.miss_rate)
        read, pinged = read + hits, pinged + span * pings
        long_written += (span - hits) * long
        written += (span - hits) * (rules.has_breakpoints and not long)
    # Without refresh, or when a chance death leaves a write pending, a longer entry can be readable
    # while a shorter one is not. And one prefix's pings keep the shorter ones alive too.
    tangled = (len(rules.curve) > 1 and delay > 0) or not rules.refresh or part.settings.keep_alive
    if len(rates - {0}) > 1 and tangled:
        return None
    cacheable = covered if rules.has_breakpoints else _repeated(part, ends)
    uncached = ends[-1].mean - read - written - long_written
    output = _scaled(part, part.settings.output_tokens.mean, part.settings.output_tokens.fixed)
    held = written * (rules.lifetimes[0] + rules.grace) / 60 * (rules.kind == "named")
    tokens = [read + pinged, written, long_written, uncached, output, held]
    return Expected(read / cacheable if cacheable else 0.0, tokens, (ends[-1].low, ends[-1].high))


def _delay(part: Part, rules: Rules) -> float | None:
    """Until a write can be read, if that is always the same."""
    latency, output = part.settings.latency, part.settings.output_tokens
    waits = [latency.first_token, latency.write_delay, *[output] * rules.ready_after_reply]
    if latency.prefill_tokens_per_second or not all(wait.fixed for wait in waits):
        return None
    reply = _scaled(part, output.mean) / latency.tokens_per_second * rules.ready_after_reply
    return latency.first_token.mean + latency.write_delay.mean + reply


def _reach(rules: Rules, end: _End, whole: _End) -> float | None:
    """The mean tokens that a hit at this end reads. None if rounding a random length decides."""
    if rules.has_breakpoints or (rules.step == 1 and not rules.tail_tokens):
        return end.mean if end.low >= rules.min_tokens else None
    short_tails = {
        tail < rules.tail_tokens for tail in (whole.low - end.low, whole.high - end.high)
    }
    if end.low < end.high or len(short_tails) > 1:
        return None
    reach = (end.mean - rules.tail_tokens * short_tails.pop()) // rules.step * rules.step
    return reach if reach >= rules.min_tokens else 0


def _pinged(
    part: Part, segments: list[Segment], entry: Entry, rules: Rules
) -> tuple[float | None, float]:
    """The hit rate, and the pings for each request. K pings add K intervals to the lifetime."""
    keep_alive, routing = part.settings.keep_alive, part.settings.routing
    if not keep_alive or not keep_alive.max_pings or never_repeats(part, segments):
        return hit_rate(part, segments, entry), 0
    every, most = keep_alive.every, keep_alive.max_pings
    plain = entry.fixed and rules.has_breakpoints and not rules.miss_rate and routing.caches == 1
    quick = most <= 20 or not any(segment.per for segment in segments)
    endless = not (part.traffic.ends_by_itself or any(segment.every for segment in segments))
    if not (plain and quick and endless and entry.delay < every):
        return None, 0
    within = [
        hit_rate(part, segments, Entry([(n * every + 2 * INSTANT, 0)], 0, True))
        for n in range(1, most + 1)
    ]
    extended = entry._replace(curve=[(most * every + entry.curve[0][0], 0)])
    if None in within:
        return None, 0
    return hit_rate(part, segments, extended), sum(1 - (share or 0) for share in within)


def _scaled(part: Part, tokens: float, whole: bool = True) -> float:
    scaled = tokens * part.settings.token_scale
    return math.floor(scaled + 0.5) if whole else scaled


def _ends(part: Part) -> list[_End]:
    lengths = [segment.tokens for segment in part.prompt]
    means = accumulate(_scaled(part, length.mean, length.fixed) for length in lengths)
    lows = accumulate(_scaled(part, length.bounds[0]) for length in lengths)
    highs = accumulate(_scaled(part, length.bounds[1]) for length in lengths)
    return [_End(count, *end) for count, end in enumerate(zip(means, lows, highs, strict=True), 1)]


def _repeated(part: Part, ends: list[_End]) -> float:
    return sum(
        end.mean - before
        for segment, end, before in zip(
            part.prompt, ends, [0, *(e.mean for e in ends)], strict=False
        )
        if not never_repeats(part, [segment])
    )


def _marks(part: Part, model: Model) -> dict[int, int]:
    """The breakpoints that are written, by segment."""
    marks = {i: model.mark(s.cache) for i, s in enumerate(part.prompt) if s.cache}
    asked = part.settings.auto_cache
    auto = model.mark(model.auto_cache if asked is None else asked)
    roles = [segment.role for segment in part.prompt]
    eligible = list(range(len(roles)))
    if model.rules.kind == "messages":
        kept = model.rules.max_breakpoints - bool(auto)
        marks = dict(list(marks.items())[-kept:] if kept else [])
        eligible = [
            index
            for index, role in enumerate(roles)
            if role in ("user", "tool_result")
            or (role == "system" and set(roles[:index]) <= {"tools", "system"})
        ]
    if auto and eligible:
        marks[eligible[-1]] = max(marks.get(eligible[-1], 0), auto)
    return marks
