"""What the screen says of misses in request bodies: where they are, and what to do."""

from cachecast.core.money import money
from cachecast.report.story import Evidence, Table
from cachecast.studies.results.findings import Row

_MOST_ADVICE = 3
# A miss that costs a smaller share of the input is not worth a change to the code.
_WORTH_MENDING = 0.02
# The cost of these is more than mending them would save, since that adds writes.
_NEVER_WRITTEN = ("unmarked", "too_short")
_DIFFERENCES = {
    "timestamp": "a timestamp",
    "id": "an id",
    "setting": "a setting",
    "model": "the model",
    "image": "a first image",
    "thinking": "dropped thinking",
}
_VARYING = {
    "tool order": "tools in another order",
    "tool set": "another set of tools",
    "key order": "keys in another order",
    "item order": "a list in another order",
    "whitespace": "other white space",
    "setting": "a setting that varies",
    "structure": "an edited conversation",
    "text": "text that varies",
}
_CAUSES = {
    "too_short": "a prefix that is too short",
    "changed": "a change that the bodies do not show",
    "unmarked": "a missing breakpoint",
    "lookback": "an entry too many blocks back",
    "race": "requests sent before the first write could be read",
    "routed": "a prefix in another cache",
    "evicted": "chance misses",
    "expired": "an entry that expires",
    "cold": "first uses",
}


def difference_words(kind: str) -> str:
    """Returns what differs, like "a timestamp"."""
    return _DIFFERENCES.get(kind, kind)


def varying_words(kind: str) -> str:
    """Returns the same for a kind of difference that many requests have."""
    return _VARYING.get(kind) or difference_words(kind)


def miss_words(miss: Row) -> str:
    """Returns a phrase like "a timestamp at system[0].text, first sent by test_refund"."""
    words = _CAUSES[miss["cause"]]
    if miss["kind"]:
        words = varying_words(miss["kind"])
    elif miss["cause"] == "changed" and miss["segment"]:
        words = "a change"
    if place := miss["path"] or miss["segment"]:
        words += f" at {place}"
    if sender := miss.get("first_sent_by"):
        words += f", first sent by {sender}"
    return words


def worth_mending(row: Row) -> list[Row]:
    """Returns the row's misses in bodies that a change could prevent, and that cost enough."""
    return [
        miss
        for miss in row["misses"]
        if miss["advice"]
        and miss["cause"] not in ("cold", "evicted")
        and miss["cost"] > _WORTH_MENDING * row["input_cost"]
    ]


def root_cause(row: Row) -> str | None:
    """Returns sentences on the dearest miss that can be mended, if the row has one."""
    misses = worth_mending(row)
    if not misses:
        return None
    return _loss_and_advice(misses[0])


def _loss_and_advice(miss: Row) -> str:
    if miss["cause"] in _NEVER_WRITTEN:
        return f"Repeated text goes unread because of {miss_words(miss)}. {miss['advice']}"
    return f"{money(miss['cost'])} is lost to {miss_words(miss)}. {miss['advice']}"


def advice_evidence(row: Row) -> list[Evidence]:
    """Returns what to do about the dearest misses after the first, and then any excerpts."""
    others = worth_mending(row)[1:_MOST_ADVICE]
    return [*map(_loss_and_advice, others), *excerpts_evidence(row)]


def excerpts_evidence(row: Row) -> list[Evidence]:
    """Returns a table of the words at each dear difference, if the user has asked for them."""
    lines = [
        [place, excerpt]
        for miss in [miss for miss in row["misses"] if miss["excerpts"]][:_MOST_ADVICE]
        for place, excerpt in zip((miss["path"], ""), miss["excerpts"], strict=True)
    ]
    if not lines:
        return []
    return [Table(["at", "two requests have"], lines, text_columns=(0, 1))]
