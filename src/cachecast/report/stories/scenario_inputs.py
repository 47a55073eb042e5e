"""What a page says of the scenario that was simulated."""

from typing import Any

from cachecast.core.errors import either
from cachecast.core.quantities import counted, figure, time_text
from cachecast.core.random_fields import written
from cachecast.report.stories.stated import settings_words, value_words
from cachecast.report.story import Table
from cachecast.report.words import paragraph, percent
from cachecast.scenario.parts import Part, parts_of
from cachecast.scenario.schema import Routing, Scenario
from cachecast.traffic.arrivals.poisson import BUSINESS_HOURS
from cachecast.traffic.segment import Segment

_TIMINGS = {
    "poisson": "at random times",
    "steady": "evenly spaced",
    "bursty": "in bursts",
    "mmpp": "at a rate that switches",
    "trace": "at recorded times",
}
_OTHER_KINDS = {"ci_suite": "a test suite", "workers": "workers that each wait for their reply"}
# Any other key goes by its own name.
_KEY_WORDS = {
    "cv": "variation of gaps",
    "path": "file",
    "think": "pause after a reply",
    "steps": "tool calls a turn",
    "gap": "time for a tool",
    "result": "tokens from a tool",
    "output_tokens": "tokens in a tool call",
    "run_gap": "time between runs",
    "calls": "turns in a case",
    "prime": "primed",
}
_OF_SUBAGENT = {"count", "turns", "think", "tools"}
_OF_CLIENT = {
    *("auto_cache", "keep_alive", "long_after", "cache_key", "batch", "latency"),
    *("rules", "prices", "token_scale", "written_for", "written_scale"),
}
_OF_HISTORY = {"trim", "compact", "breakpoints"}


def scenario_inputs(scenario: Scenario, with_variants: bool) -> list[Table | str | None]:
    """Returns the traffic, the prompts, and what each variant changes."""
    parts = parts_of(scenario)
    return [
        _traffic_table(parts),
        _populations(scenario) or None,
        _prompts_table(parts),
        _variants_table(scenario) if with_variants else None,
    ]


def _traffic_table(parts: list[Part]) -> Table:
    """Returns a line on each aspect of each workload. What they all share is said once, first."""
    aspects = [_aspects(part) for part in parts]
    shared = {
        name: words
        for name, words in aspects[0].items()
        if all(each.get(name) == words for each in aspects)
    }
    lines = _lines_under("all" if len(parts) > 1 else parts[0].name, shared)
    for part, own in zip(parts, aspects, strict=True):
        lines += _lines_under(part.name or "main", {n: own[n] for n in own if n not in shared})
    return Table(["workload", "", ""], lines, (0, 1, 2), "Traffic").without_empty_columns()


def _lines_under(name: str, aspects: dict[str, str]) -> list[list[str]]:
    return _named_once(name, [[aspect, words] for aspect, words in aspects.items() if words])


def _named_once(name: str, lines: list[list[str]]) -> list[list[str]]:
    """Returns the lines after a new first column, in which only the first line has the name."""
    return [["" if index else name, *line] for index, line in enumerate(lines)]


def _aspects(part: Part) -> dict[str, str]:
    settings = part.settings
    return {
        "model": _models_words(part.models),
        **_traffic_aspects(part),
        "tokens in a reply": value_words(written(settings.output_tokens)),
        "routing": _routing_words(settings.routing),
        "settings": settings_words(
            _stated(settings.model_dump(include=_OF_CLIENT, exclude_unset=True))
        ),
    }


def _stated(settings: dict[str, Any]) -> dict[str, Any]:
    """Returns the settings without the empty ones that a workload is given in place of others."""
    filled = {
        key: _stated(value) if isinstance(value, dict) else value for key, value in settings.items()
    }
    return {key: value for key, value in filled.items() if value not in (None, {})}


def _models_words(shares: dict[str, float]) -> str:
    if len(shares) == 1:
        return next(iter(shares))
    return either([f"{name} ({percent(share, 0)})" for name, share in shares.items()], "and")


def _traffic_aspects(part: Part) -> dict[str, str]:
    """Returns what kind of traffic the part has, and then each other key that is stated of it."""
    if part.role is None:
        stated = part.traffic.model_dump(exclude_unset=True, exclude={"subagents"})
        arrivals = stated.pop("arrivals", {})
        kind, timing = stated.pop("kind"), arrivals.pop("kind", None)
        stated = arrivals | stated
        traffic = _kind_words(kind, timing, stated.pop("rate", None), stated.pop("profile", None))
    else:
        assert part.traffic.thread
        subagent = part.traffic.thread.subagents[part.role]
        stated = subagent.model_dump(exclude_unset=True, include=_OF_SUBAGENT)
        traffic = f"sub-agents, started in {percent(subagent.chance, 0)} of turns"
    stated |= stated.pop("tools", {})
    others = {_KEY_WORDS.get(key, key): value_words(value, key) for key, value in stated.items()}
    return {"traffic": traffic} | others


def _kind_words(
    kind: str, timing: str | None, rate: str | None, profile: list[float] | None
) -> str:
    """Returns words like "conversations, 60/day, at random times". `timing` is how they start."""
    noun = _OTHER_KINDS.get(kind, kind)
    if kind in _TIMINGS:
        noun, timing = "requests", kind
    hours = None
    if profile:
        hours = "in business hours" if profile == BUSINESS_HOURS else "with busy and quiet times"
    phrases = [noun, rate and value_words(rate), timing and _TIMINGS.get(timing, timing), hours]
    return ", ".join(filter(None, phrases))


def _routing_words(routing: Routing) -> str:
    if routing.caches == 1:
        return "one cache"
    choice = {"random": "at random", "round_robin": "in turn"}.get(routing.by, f"by {routing.by}")
    words = f"{routing.caches:,} separate caches, chosen {choice}"
    if routing.failover:
        return f"{words}; {percent(routing.failover)} of requests go to another"
    return words


def _populations(scenario: Scenario) -> str:
    sentences = []
    for name, population in scenario.populations.items():
        popularity = "all equally busy"
        if population.zipf:
            popularity = f"of which the busiest has {percent(population.shares[0])} of the traffic"
        sentences.append(f"`{name}` has {counted(population.count, 'member')}, {popularity}.")
    return paragraph(*sentences)


def _prompts_table(parts: list[Part]) -> Table:
    lines = []
    for part in parts:
        own = [
            [segment.name, _size(segment), _sharing(segment), _breakpoint(segment)]
            for segment in part.prompt
        ]
        lines += _named_once(part.name or ("main" if len(parts) > 1 else ""), own)
    headers = ["workload", "segment", "tokens", "content", "breakpoint"]
    caption = "The prompt, in the order sent"
    return Table(headers, lines, (0, 1, 2, 3, 4), caption).without_empty_columns()


def _size(segment: Segment) -> str:
    if segment.adds:
        return f"{value_words(written(segment.adds))} more each turn, and the reply"
    return value_words(written(segment.tokens))


def _sharing(segment: Segment) -> str:
    """Returns which requests have the same text in a segment, and when that changes."""
    if segment.adds:
        limits = segment.model_dump(exclude_unset=True, include=_OF_HISTORY)
        return "; ".join(filter(None, ["the conversation so far", settings_words(limits)]))
    if "request" in segment.per:
        return "new in each request"
    phrases = [f"one for each {either(segment.per, 'and')}" if segment.per else "the same for all"]
    if segment.every:
        phrases.append(f"changes every {time_text(segment.every)}")
    if segment.changes:
        phrases.append(f"changes in {figure(100 * segment.changes)}% of requests")
    if segment.warm:
        phrases.append("kept cached by other traffic")
    return "; ".join(phrases)


def _breakpoint(segment: Segment) -> str:
    if isinstance(segment.cache, bool):
        return value_words(segment.cache)
    lifetime = "long" if segment.cache == "long" else time_text(segment.cache)
    return f"yes, {lifetime}"


def _variants_table(scenario: Scenario) -> Table | None:
    lines = [
        [name, settings_words(changes) or "nothing"] for name, changes in scenario.variants.items()
    ]
    if not lines:
        return None
    return Table(["variant", "what it changes"], lines, (0, 1), "Variants of the baseline")
