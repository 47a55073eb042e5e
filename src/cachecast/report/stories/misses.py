"""Why requests missed the cache, which writes were never read, and what that cost."""

from cachecast.cache.causes import IN_A_PAUSE
from cachecast.core.errors import either
from cachecast.core.money import money
from cachecast.core.quantities import counted
from cachecast.report.stories.bodies import varying_words
from cachecast.report.story import Table
from cachecast.report.words import amount, paragraph
from cachecast.scenario.schema import BASELINE
from cachecast.studies.results.findings import Row

_MOST_LINES = 6
_MOST_OCCASIONS = 6
# A smaller share of the input's cost needs no sentence.
_WORTH_A_SENTENCE = 0.02
_WHAT_HAPPENED = {
    "too_short": "{} was under the minimum, or rounded off",
    "changed": "{} differed from what was cached",
    "unmarked": "{} repeats, but has no breakpoint",
    "lookback": "{} was cached too many blocks back",
    "race": "{} was still being written",
    "routed": "{} was in another cache",
    "evicted": "{} was dropped by chance",
    "expired": "{} had expired",
    "cold": "{} was sent for the first time",
}
_PARTS_OF_A_LOGGED_PROMPT = {"head": "the shared prefix", "history": "the conversation so far"}


def avoidable(misses: list[Row]) -> list[Row]:
    """Returns the misses without the first uses, which no cache could have served."""
    return [miss for miss in misses if miss["cause"] != "cold"]


def cost_by_cause(row: Row) -> dict[str, float]:
    """Returns what the row's avoidable misses cost, by cause, with the dearest first."""
    costs: dict[str, float] = {}
    for miss in avoidable(row["misses"]):
        costs[miss["cause"]] = costs.get(miss["cause"], 0) + miss["cost"]
    return dict(sorted(costs.items(), key=lambda pair: pair[1], reverse=True))


def waste_evidence(row: Row, is_logged: bool) -> list[Table | str | None]:
    """Returns a table of the row's dearest misses, and a sentence on its unread writes."""
    lines = [_line(miss, is_logged) for miss in _joined(avoidable(row["misses"]))[:_MOST_LINES]]
    subject = "requests" if row["variant"] == BASELINE else f"requests in {row['variant']}"
    table = Table(
        headers=["cause", "what happened", "requests", "extra cost"],
        rows=lines,
        text_columns=(0, 1),
        caption=f"Why {subject} missed, and how much more that cost than a hit",
    ).without_empty_columns()
    sentences = paragraph(_first_uses(row), _unread_writes(row, has_misses=bool(lines)))
    return [table if lines else None, sentences or None]


def _first_uses(row: Row) -> str | None:
    """Returns a sentence on the prefixes that were sent for the first time, if they cost much."""
    cost = sum(miss["cost"] for miss in row["misses"] if miss["cause"] == "cold")
    if cost <= _WORTH_A_SENTENCE * row["input_cost"]:
        return None
    return f"A prefix cannot hit on its first use, which costs {money(cost)} more."


def _unread_writes(row: Row, has_misses: bool) -> str | None:
    cost = row["unread_write_cost"]
    if cost <= _WORTH_A_SENTENCE * row["input_cost"]:
        return None
    overlap = ", partly in the misses above" if has_misses else ""
    return f"Writes that were never read cost {money(cost)} more than plain input{overlap}."


def _joined(misses: list[Row]) -> list[Row]:
    """Returns the misses, dearest first, with one row for a cause, whatever it came after."""
    named = {(miss["cause"], miss["segment"]) for miss in misses if miss["after"]}
    occasioned = [miss for miss in misses if (miss["cause"], miss["segment"]) in named]
    if not occasioned:
        return misses
    # An estimate is a share of many requests, most of which lost nothing.
    seen = [miss for miss in occasioned if miss["after"] != IN_A_PAUSE]
    sums = {
        "cost": sum(miss["cost"] for miss in occasioned),
        "requests": sum(miss["requests"] for miss in seen),
    }
    others = [miss for miss in misses if miss not in occasioned]
    return sorted([occasioned[0] | sums, *others], key=lambda miss: miss["cost"], reverse=True)


def _line(miss: Row, is_logged: bool) -> list[str]:
    requests = amount(miss["requests"]) if miss["requests"] else ""
    return [miss["cause"], _what_happened(miss, is_logged), requests, money(miss["cost"])]


def _what_happened(miss: Row, is_logged: bool) -> str:
    if miss["kind"]:
        return f"{varying_words(miss['kind'])} at {miss['path']}"
    return _WHAT_HAPPENED[miss["cause"]].format(_part_words(miss, is_logged))


def _part_words(miss: Row, is_logged: bool) -> str:
    """Returns the part of the prompt that went unread, as the subject of a sentence."""
    if miss["path"]:
        return f"the prefix up to {miss['path']}"
    segment = miss["segment"]
    if not segment:
        return "the prefix"
    if not is_logged:
        return f"`{segment}`"
    return _PARTS_OF_A_LOGGED_PROMPT.get(segment, f"{segment} of the prompt")


def occasions_sentence(row: Row) -> str | None:
    """Returns a sentence on what the changes to a history came after, where the log shows that."""
    occasioned = [miss for miss in row["misses"] if miss["after"]]
    if not occasioned:
        return None
    parts = [f"{money(m['cost'])} after {m['after']}" for m in occasioned[:_MOST_OCCASIONS]]
    if rest := occasioned[_MOST_OCCASIONS:]:
        parts.append(f"{money(sum(miss['cost'] for miss in rest))} at other times")
    return f"Changes to the conversation cost {either(parts, 'and')}."


def dearest_miss_sentence(row: Row, is_logged: bool) -> str:
    """Returns a sentence on the dearest cause of misses in a row that has some."""
    miss = _joined(avoidable(row["misses"]) or row["misses"])[0]
    sender = f", first sent by {miss['first_sent_by']}" if miss["first_sent_by"] else ""
    return (
        f"The dearest miss ({miss['cause']}) cost {money(miss['cost'])} in "
        f"{counted(miss['requests'], 'request')}: {_what_happened(miss, is_logged)}{sender}."
    )
