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
from cachecast.providers.catalogue import Model
from cachecast.providers.rules import LONG, Rules
from cachecast.scenario.schema import Scenario


class Expected(NamedTuple):
    hit_rate: float
    tokens: list[float]
    """Read, written, long-written, uncached and output, for each request."""
    lengths: tuple[float, float]
    """The shortest and the longest prompt."""


class _End(NamedTuple):
    """The end of a segment."""

    index_: int
    mean: float
    low: float
    high: float


def theory(scenario: Scenario, model: Model) -> Expected | None:
    """None where no form is exact."""
    rules, ends = model.rules, _ends(scenario)
    if not scenario.latency.first_token.fixed or rules.hidden_tokens:
        return None
    marks = _marks(scenario, model) if rules.has_breakpoints else dict.fromkeys(range(len(ends)), 0)
    counted = [
        ends[index] for index in sorted(marks) if ends[index].high >= max(rules.min_tokens, 1)
    ]
    if not rules.has_breakpoints:
        counted = [
            e for e in counted if not never_repeats(scenario, scenario.prompt[: e.index_ + 1])
        ]
    if any(e.low < rules.min_tokens or (e.low < e.high and _step(rules) > 1) for e in counted):
        return None
    last_long = max((end.index_ for end in counted if marks[end.index_] == LONG), default=-1)
    if last_long >= 0 and rules.lifetimes[0] > rules.lifetimes[-1]:
        return None

    read = written = long_written = covered = 0.0
    rates = set()
    for end in counted:
        long = end.index_ <= last_long
        rate = hit_rate(scenario, scenario.prompt[: end.index_ + 1], _entry(scenario, rules, long))
        if rate is None:
            return None
        rates.add(rate)
        reach = end.mean // rules.step * rules.step if _step(rules) > 1 else end.mean
        span, covered = (reach - covered, reach) if reach >= rules.min_tokens else (0, covered)
        hits = span * rate * (1 - rules.miss_rate)
        read += hits
        long_written += (span - hits) * long
        written += (span - hits) * (rules.has_breakpoints and not long)
    # Without refresh, or when a chance death leaves a write pending, a longer entry can be
    # readable while a shorter one is not.
    pending = len(rules.curve) > 1 and scenario.latency.first_token.mean > 0
    if len(rates - {0}) > 1 and (pending or not rules.refresh):
        return None
    cacheable = covered if rules.has_breakpoints else _repeated(scenario, ends)
    if not rules.has_breakpoints and ends[-1].low < rules.min_tokens <= ends[-1].high:
        return None
    uncached = ends[-1].mean - read - written - long_written
    output = _scaled(scenario, scenario.output_tokens.mean, scenario.output_tokens.fixed)
    tokens = [read, written, long_written, uncached, output]
    return Expected(read / cacheable if cacheable else 0.0, tokens, (ends[-1].low, ends[-1].high))


def _step(rules: Rules) -> int:
    return 1 if rules.has_breakpoints else rules.step


def _scaled(scenario: Scenario, tokens: float, whole: bool = True) -> float:
    scaled = tokens * scenario.token_scale
    return math.floor(scaled + 0.5) if whole else scaled


def _ends(scenario: Scenario) -> list[_End]:
    lengths = [segment.tokens for segment in scenario.prompt]
    means = accumulate(_scaled(scenario, length.mean, length.fixed) for length in lengths)
    lows = accumulate(_scaled(scenario, length.bounds[0]) for length in lengths)
    highs = accumulate(_scaled(scenario, length.bounds[1]) for length in lengths)
    return [_End(index, *end) for index, end in enumerate(zip(means, lows, highs, strict=True))]


def _repeated(scenario: Scenario, ends: list[_End]) -> float:
    return sum(
        end.mean - (ends[end.index_ - 1].mean if end.index_ else 0)
        for end in ends
        if not never_repeats(scenario, [scenario.prompt[end.index_]])
    )


def _entry(scenario: Scenario, rules: Rules, long: bool) -> Entry:
    curve = [(rules.lifetimes[-1], 0.0)] if long else rules.curve
    curve = [(age + rules.grace, alive) for age, alive in curve]
    return Entry(curve, scenario.latency.first_token.mean, rules.refresh)


def _marks(scenario: Scenario, model: Model) -> dict[int, int]:
    """The breakpoints that are written, by segment."""
    marks = {i: model.mark(s.cache) for i, s in enumerate(scenario.prompt) if s.cache}
    auto = model.mark(model.auto_cache if scenario.auto_cache is None else scenario.auto_cache)
    roles = [segment.role for segment in scenario.prompt]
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
