"""Which part of a prompt a ping sends, and the words for where it goes.

These follow client/pings.py and simulation/routing.py, which simulate it.
"""

from collections.abc import Iterator

from cachecast.providers.model import Model
from cachecast.providers.rules import Rules
from cachecast.simulation.plan import Workload
from cachecast.studies.optimize.examples.passages import Passage, is_always_too_short, tokens_in


def pinged_prefix(passages: list[Passage], rules: Rules) -> list[Passage]:
    """Returns the longest prefix that is cached and can recur, which is empty if there is none."""
    end = 0
    for position, passage in enumerate(passages, start=1):
        if passage.recurs and (passage.mark or not rules.has_breakpoints):
            end = position
    if is_always_too_short(passages[:end], rules):
        return []
    return passages[:end]


def conversation_words(prefix: list[Passage], prompt: list[Passage]) -> str:
    """Returns what a conversation pings, if that is this prefix of its prompt."""
    if prefix[-1].text == prompt[-1].text:
        return "each conversation's whole prompt as last sent"
    return f"each conversation's prompt as last sent, up to the end of `{prefix[-1].name}`"


def size_notes(prefix: list[Passage], rules: Rules) -> Iterator[str]:
    """Yields a sentence on the minimum, if the prefix can be under it."""
    certain = tokens_in([passage for passage in prefix if passage.is_exact])
    if certain < rules.min_tokens:
        yield f"Skip a prefix under {rules.min_tokens:,} tokens, which is not cached."


def routing_words(workload: Workload, model: Model, prefix: list[Passage]) -> str | None:
    """Returns where a ping of this prefix must go, or None if all requests go to one place."""
    # A prefix that does not settle where its requests go has an entry in each such place.
    settled = {label for passage in prefix for label in passage.labels}
    routing, cache_key = workload.routing, workload.client.cache_key
    sentences = []
    timed_by = []
    if routing.scatters:
        sentences.append(
            f"Route it like any request, so that it reaches only one of the {routing.caches:,} "
            "caches."
        )
    elif routing.caches > 1:
        sentences.append(f"Route it by {routing.by}, to the cache that its request went to.")
        if routing.by not in settled:
            timed_by.append("cache")
    if cache_key and model.takes_cache_key:
        sentences.append("Send its request's `prompt_cache_key`.")
        if not settled.issuperset(cache_key.by):
            timed_by.append("key")
    if timed_by and not workload.in_conversations:
        sentences.append(f"Time a prefix's silence apart for each {' and '.join(timed_by)}.")
    return " ".join(sentences) or None
