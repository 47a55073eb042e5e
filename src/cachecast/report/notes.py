"""Picks the notes that a reader must see: each warning, and the assumptions that matter most."""

from cachecast.core.notes import ASSUMED, Topic, topic_of
from cachecast.studies.results.columns import ratio
from cachecast.studies.results.findings import Findings, Row

_MOST_ASSUMPTIONS = 2
# What is at stake is a share of the bill. For some topics it can only be judged.
_WORTH_SHOWING = 0.01
_OF_PRICES, _OF_NO_TOPIC, _OF_GUESSED_LIFETIME, _OF_UPKEEP = 1.0, 0.1, 0.05, 0.02


def main_notes(findings: Findings) -> list[str]:
    """Returns the warnings, and then the one or two assumptions that could change the answer."""
    notes = [note for note in findings.notes if topic_of(note) is not Topic.BACKGROUND]
    rows = [row for row in [*findings.totals, *findings.trade_offs] if "cost_best" in row]
    rows = [row for row in rows if row["cost"]]
    # Of several notes on one topic, the first is about the row that comes first.
    first_by_topic: dict[Topic | str, str] = {}
    for note in notes:
        if note.startswith(ASSUMED):
            first_by_topic.setdefault(topic_of(note) or note, note)
    stakes = {note: _at_stake(topic_of(note), rows) for note in first_by_topic.values()}
    weighty = [note for note, stake in stakes.items() if stake >= _WORTH_SHOWING]
    weighty.sort(key=stakes.__getitem__, reverse=True)
    warnings = [note for note in notes if not note.startswith(ASSUMED)]
    return warnings + weighty[:_MOST_ASSUMPTIONS]


def _at_stake(topic: Topic | None, rows: list[Row]) -> float:
    """Returns about what share of the bill rests on an assumption of this topic."""
    if topic is Topic.PRICES:
        return _OF_PRICES
    if topic is None or not rows:
        return _OF_NO_TOPIC
    cheapest = min(rows, key=lambda row: row["cost"])
    match topic:
        case Topic.GUESSED_LIFETIME:
            return max(_OF_GUESSED_LIFETIME, *map(_share_expired, rows))
        case Topic.PROMISED_LIFETIME if cheapest["long_write_tokens"] or cheapest["pings"]:
            return _OF_UPKEEP
        case Topic.PINGS if cheapest["pings"]:
            return _OF_UPKEEP
        case Topic.CHANCE_MISSES | Topic.TOKEN_COUNTS | Topic.HIDDEN_EDITS:
            return max(ratio(row["cost_worst"] - row["cost_best"], row["cost"]) for row in rows)
    return 0


def _share_expired(row: Row) -> float:
    lost = sum(miss["cost"] for miss in row["misses"] if miss["cause"] in ("expired", "evicted"))
    return ratio(lost, row["cost"])
