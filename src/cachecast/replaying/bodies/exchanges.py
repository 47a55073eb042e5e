"""Follows a conversation by its messages, where a timestamp keeps its prompts from being prefixes.

A turn is what stands between two replies. A request offers its last turn, and seeks the turn before
that. A turn is known by its content and by the reply before it.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from cachecast.cache.stops import REPEATS, has_flag
from cachecast.core import keys
from cachecast.core.arrays import Bools, Ints, Keys
from cachecast.core.roles import TOOL_RESULT, USER
from cachecast.replaying.bodies.parts import BodyStops
from cachecast.replaying.links import Clues, Matching

# A text is tried in two parts at each of its last so many line breaks.
_MOST_LINES = 4


def by_exchange(body: BodyStops) -> Matching:
    """Returns the matching of each request's last turn with the turn before another's last."""
    assert body.log.blocks
    is_spoken = body.is_reply | np.isin(body.prompts.stops["role"], [USER, TOOL_RESULT])
    # Thinking is left out, since clients and providers drop it from earlier replies.
    stops = np.flatnonzero(body.can_be_marked & is_spoken)
    rows, count = body.owner[stops], len(body.prompts.first)
    is_reply = body.is_reply[stops]
    age = _replies_from_here_on(rows, is_reply, count)
    content = keys.mix(np.uint64(0), body.log.blocks.words[stops].view(np.uint64))
    # What is sent only once, as most timestamps are, cannot tie two requests together.
    repeats = has_flag(body.prompts.stops, REPEATS)[stops]

    def sums(selected: Bools) -> Keys:
        by_request = np.zeros(count, np.uint64)
        np.add.at(by_request, rows[selected], content[selected])
        return by_request

    last, earlier = ~is_reply & (age == 0), ~is_reply & (age == 1)
    parts = last & repeats
    offered = _ends_of_turns(rows[parts], content[parts], sums(parts))
    offered = offered.joined(_last_texts(body, stops[last], _sides_of_line_breaks))
    seeking = np.unique(rows[earlier & repeats])
    sought = _last_texts(body, stops[earlier], lambda text: [text])
    sought = sought.joined(Clues(seeking, sums(earlier & repeats)[seeking]))
    return Matching(
        offered=offered.under(sums(is_reply & (age == 1))),
        sought=sought.under(sums(is_reply & (age == 2))),
    )


def _last_texts(body: BodyStops, stops: Ints, forms: Callable[[str], Iterable[str]]) -> Clues:
    """Returns keys for the forms of the text in each request's last of these stops."""
    rows, found = [], []
    for stop in body.last_among(stops).tolist():
        if isinstance(text := body.block(stop).content, str):
            for form in forms(text):
                rows.append(body.owner[stop])
                found.append(keys.named(form.strip()))
    return Clues(np.array(rows, np.int64), np.array(found, np.uint64))


def _sides_of_line_breaks(text: str) -> Iterator[str]:
    """Yields a text without its last lines, as of a time, and those alone, as after a context."""
    lines = text.rsplit("\n", _MOST_LINES)
    for cut in range(1, len(lines)):
        yield "\n".join(lines[:cut])
        yield "\n".join(lines[cut:])


def _replies_from_here_on(rows: Ints, is_reply: Bools, count: int) -> Ints:
    """Returns, for each stop, how many of its request's replies end at it or after it."""
    ends_reply = is_reply & (~np.roll(is_reply, -1) | (np.diff(rows, append=-1) != 0))
    through_request = np.bincount(rows[ends_reply], minlength=count).cumsum()
    return np.asarray(through_request[rows] - ends_reply.cumsum() + ends_reply)


def _ends_of_turns(rows: Ints, content: Keys, wholes: Keys) -> Clues:
    """Returns the sum of each turn's parts up to any of them, and from any of them on.

    A client may put text before or after a turn, and leave that out when it sends the turn again.
    """
    up_to = content.cumsum() - (wholes.cumsum() - wholes)[rows]
    from_on = wholes[rows] - up_to + content
    return Clues(rows.repeat(2), np.column_stack([up_to, from_on]).ravel())
