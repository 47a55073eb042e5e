"""A prompt as an example shows it, before it has any API's format."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cachecast.cache.kinds import kind_of
from cachecast.cache.stops import STOP, Prompts
from cachecast.core.quantities import counted
from cachecast.core.roles import USER
from cachecast.providers.markers import NO_MARK
from cachecast.providers.rules import Rules


class Passage(NamedTuple):
    """One block of an example."""

    text: str
    """A placeholder, and never a user's own text."""
    role: int = USER
    mark: int = NO_MARK
    name: str = ""
    """What sentences call it. One that is added only to make the body valid has no name."""
    tokens: int = 0
    is_exact: bool = True
    """It has that many tokens in every request."""
    recurs: bool = False
    """The prefix that ends with it can be sent again."""
    labels: Sequence[str] = ()
    """Those by which its content differs, where that is known."""
    begins_message: bool = True
    call: int = 0
    """The number that a tool's call shares with its result."""


class Draft(NamedTuple):
    """All of a request that bears on the cache."""

    passages: list[Passage]
    auto: int = NO_MARK
    """The mark of the provider's own breakpoint."""
    cache_key: str | None = None


def placeholder(name: str, *details: str) -> str:
    """Returns what stands for a text, like "<rules: 5,000 tokens, one for each tenant>"."""
    if not details:
        return f"<{name}>"
    return f"<{name}: {', '.join(details)}>"


def size_words(tokens: int, is_exact: bool) -> str:
    """Returns a length like "5,000 tokens" or "about 3,470 tokens"."""
    if not is_exact:
        return f"about {counted(tokens, 'token')}"
    return "1 token" if tokens == 1 else f"{tokens:,} tokens"


def tokens_in(passages: Sequence[Passage]) -> int:
    """Returns the usual length of these passages together."""
    return sum(passage.tokens for passage in passages)


def is_always_too_short(prefix: Sequence[Passage], rules: Rules) -> bool:
    """Returns whether no request can have this prefix cached, for being under the minimum."""
    if rules.is_off:
        return True
    return all(passage.is_exact for passage in prefix) and tokens_in(prefix) < rules.min_tokens


def as_placed(draft: Draft, rules: Rules) -> Draft:
    """Returns the draft with a marker wherever the provider writes, and no automatic breakpoint."""
    if not rules.has_breakpoints:
        return draft
    stops = np.zeros(len(draft.passages), STOP)
    stops["role"] = [passage.role for passage in draft.passages]
    stops["mark"] = [passage.mark for passage in draft.passages]
    stops["blocks"] = stops["messages"] = 1
    kind_of(rules).place(Prompts.one(stops), draft.auto)  # the plan has been through its refusals
    marks = stops["mark"].tolist()
    passages = [each._replace(mark=mark) for each, mark in zip(draft.passages, marks, strict=True)]
    return draft._replace(passages=passages, auto=NO_MARK)
