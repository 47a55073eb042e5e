"""What a request of a scenario uses in the long run, by theory alone.

Every request either refreshes or stores the entry at each of its breakpoints, so each entry lives
as if it were alone. A readable entry implies readable shorter ones, so the tokens between two
breakpoints are read exactly when the later one's entry is readable. This is the form for nested
prefixes in docs/model.md, "Closed forms".
"""

from typing import NamedTuple

from cachecast.analytic.arrivals import Entry
from cachecast.analytic.lengths import Prefix, mean_tokens, prefixes_of, whole_tokens
from cachecast.analytic.pings import Reads, reads_of
from cachecast.analytic.prefix import never_repeats
from cachecast.analytic.stored import Stored, stored_prefixes
from cachecast.core.quantities import MINUTE
from cachecast.providers.model import Model
from cachecast.providers.rules import Rules
from cachecast.scenario.parts import Part

# Listed here, so that a new kind of cache has no theory until someone has checked that one holds.
_KNOWN_KINDS = ("blocks", "messages", "named", "grid")


class Expected(NamedTuple):
    """Holds what theory expects of a request in the long run."""

    hit_rate: float
    """The share of cacheable tokens that are read."""
    tokens: list[float]
    """For each request: read, written, long-written, uncached, output, and token-minutes held."""
    lengths: tuple[float, float]
    """The shortest and the longest prompt."""


class _Span(NamedTuple):
    """The tokens from one stored prefix's end to the next one's, which share the later entry."""

    start: float
    end: float
    long: bool
    reads: Reads


def theory(part: Part, model: Model) -> Expected | None:
    """Returns what a request of the part is expected to use, or None if no closed form is exact."""
    rules = model.rules
    if not _covers_rules(rules) or not _covers_part(part):
        return None
    delay = _delay(part, rules)
    if delay is None:
        return None
    prefixes = prefixes_of(part)
    stored = stored_prefixes(part, model, prefixes)
    if stored is None or not _covers_lifetimes(rules, stored):
        return None
    spans = _spans(part, rules, stored, delay)
    if spans is None or _entries_interfere(part, rules, spans, delay):
        return None
    return _expected(part, model, prefixes, spans)


def _covers_rules(rules: Rules) -> bool:
    """Returns whether the closed forms model everything that these rules do."""
    if rules.kind not in _KNOWN_KINDS:
        return False
    if rules.kind == "named" and rules.refresh:
        return False
    return not (rules.hidden_tokens or rules.whole_units)


def _covers_part(part: Part) -> bool:
    """Returns whether the part has no conversations, cache key, failover or warm segment."""
    settings = part.settings
    if part.traffic.thread or settings.cache_key or settings.routing.failover:
        return False
    return not any(segment.warm for segment in part.prompt)


def _covers_lifetimes(rules: Rules, stored: list[Stored]) -> bool:
    """Returns whether promised lifetimes are kept, and the long one is no shorter if it is used."""
    if rules.early_losses:
        return False
    uses_long = any(prefix.long for prefix in stored)
    return not uses_long or rules.lifetimes[-1] >= rules.lifetimes[0]


def _delay(part: Part, rules: Rules) -> float | None:
    """Returns D, the seconds until a write can be read, or None unless it is always the same."""
    latency = part.settings.latency
    if latency.prefill_tokens_per_second:
        return None
    if not (latency.first_token.fixed and latency.write_delay.fixed):
        return None
    delay = latency.first_token.mean + latency.write_delay.mean
    if not rules.ready_after_reply:
        return delay
    output = part.settings.output_tokens
    if not output.fixed:
        return None
    return delay + whole_tokens(part, output.mean) / latency.tokens_per_second


def _entry(rules: Rules, long: bool, delay: float) -> Entry:
    """Returns how an entry with the default or the long lifetime lives, its grace included."""
    curve = rules.curve
    if long:
        curve = [(rules.lifetimes[-1], 0.0)]
    with_grace = [(age + rules.grace, alive) for age, alive in curve]
    return Entry(curve=with_grace, delay=delay, refresh=rules.refresh)


def _spans(part: Part, rules: Rules, stored: list[Stored], delay: float) -> list[_Span] | None:
    """Returns the span that each stored prefix adds, or None if one has no closed form."""
    spans = []
    start = 0.0
    for prefix in stored:
        reads = reads_of(part, prefix.segments, _entry(rules, prefix.long, delay), rules)
        if reads is None:
            return None
        end = max(prefix.readable_tokens, start)
        spans.append(_Span(start=start, end=end, long=prefix.long, reads=reads))
        start = end
    return spans


def _entries_interfere(part: Part, rules: Rules, spans: list[_Span], delay: float) -> bool:
    """Returns whether the entries cannot each be taken as if it were alone."""
    distinct_reads = {span.reads for span in spans if span.reads.hit_rate}
    if len(distinct_reads) <= 1:
        return False
    # Without refresh, or when a chance death leaves a write pending, a longer entry can be readable
    # while a shorter one is not.
    dies_by_chance = len(rules.curve) > 1
    if not rules.refresh or (dies_by_chance and delay > 0):
        return True
    # One prefix's pings keep the shorter ones alive too.
    return part.settings.keep_alive is not None


def _expected(part: Part, model: Model, prefixes: list[Prefix], spans: list[_Span]) -> Expected:
    """Returns what a request uses, by adding up the tokens read and missed in each span."""
    rules = model.rules
    read = pinged = written = long_written = 0.0
    for span in spans:
        size = span.end - span.start
        hits = size * span.reads.hit_rate * (1 - rules.miss_rate)
        read += hits
        pinged += size * span.reads.pings
        # Without breakpoints a write is free, so a miss counts as uncached.
        if span.long:
            long_written += size - hits
        elif rules.has_breakpoints:
            written += size - hits

    whole = prefixes[-1]
    uncached = whole.mean - read - written - long_written
    output = mean_tokens(part, part.settings.output_tokens)
    pings = max((span.reads.pings for span in spans if span.end > span.start), default=0.0)
    output += pings * model.ping_reply_tokens
    token_minutes = 0.0
    if rules.kind == "named":  # it pays rent until it expires
        token_minutes = written * (rules.lifetimes[0] + rules.grace) / MINUTE

    cacheable = _cacheable_tokens(part, rules, prefixes, spans)
    hit_rate = 0.0
    if cacheable:
        hit_rate = read / cacheable
    return Expected(
        hit_rate=hit_rate,
        tokens=[read + pinged, written, long_written, uncached, output, token_minutes],
        lengths=(whole.low, whole.high),
    )


def _cacheable_tokens(
    part: Part, rules: Rules, prefixes: list[Prefix], spans: list[_Span]
) -> float:
    """Returns the tokens up to the last breakpoint, or without breakpoints all that come again."""
    if rules.has_breakpoints:
        return max((span.end for span in spans), default=0.0)
    repeated = []
    start = 0.0
    for segment, prefix in zip(part.prompt, prefixes, strict=True):
        if not never_repeats(part, [segment]):
            repeated.append(prefix.mean - start)
        start = prefix.mean
    return sum(repeated)
