"""The words that a reader of a page may not know, each explained in a line."""

import re
from typing import NamedTuple


class Term(NamedTuple):
    """A word, the pattern by which its uses are found, and what it means."""

    word: str
    pattern: str
    meaning: str


_TERMS = [
    Term("Baseline", "baseline", "the setup as it was given, with which the rest is compared."),
    Term(
        "Read, write",
        "reads?|writes?",
        "a prompt's beginning is written to the provider's cache, often at a surcharge, and later "
        "read at a discount. A long write costs more and lasts longer.",
    ),
    Term(
        "Hit rate",
        "hit rates?|hits",
        "the share of the tokens that could be cached that were read.",
    ),
    Term("Token", "tokens?", "the unit in which text is billed, most of a short word."),
    Term(
        "Breakpoint",
        "breakpoints?",
        "a mark in a prompt that asks to cache all before it. Some models need none.",
    ),
    Term("Lifetime", "lifetimes?", "how long the cache keeps a prompt that is not used."),
    Term("Ping", "pings?", "a tiny request that is sent only to keep a prompt in the cache."),
    Term(
        "Prefix", "prefix(es)?", "the beginning of a prompt, which is all that a cache can reuse."
    ),
    Term("Entry", "entry|entries", "one prompt's beginning, as the cache holds it."),
    Term("Workload", "workloads?", "the requests of one kind of client."),
    Term("Compaction", "compact(ion|ing)?", "replacing a long conversation by a summary of it."),
    Term(
        "Guess", "guess(es)?", "an input that is seldom known exactly, such as a rate or a pause."
    ),
    Term("Break-even", "break-even", "where caching costs as much as no cache."),
]


def terms_in(text: str) -> list[Term]:
    """Returns the terms that the text uses."""
    return [term for term in _TERMS if re.search(rf"\b({term.pattern})\b", text, re.IGNORECASE)]
