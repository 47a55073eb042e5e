"""Outlines prompts from a log's own reads, which show where a prefix was shared."""

import numpy as np

from cachecast.cache import records as r
from cachecast.core.arrays import Ints
from cachecast.logs.outline import DEFAULT, HEAD, HISTORY, IF_ASKED, KNOWN, LONG, Outline, filled
from cachecast.logs.recording import Recording


def heads(outline: Outline) -> Ints:
    """The part that a prompt shares with other conversations. A request that read less than it had
    sent before shows it, and its neighbours are taken to have the same."""
    calls, read = outline.calls, outline.calls["read"]
    mixed = (read == 0) & (calls["write"] > 0) & (calls["long_write"] > 0)
    size = np.where(mixed, calls["long_write"], read)
    fell_back = ~outline.follows | (read + r.ROUNDING * outline.on_grid < outline.earlier)
    shows = (size > 0) & fell_back & (size <= outline.first)
    own = filled(size, shows, calls["model"], calls["conversation"])
    own = np.where(outline.threaded, own, np.where(shows, size, -1))
    _, kinds, counts = np.unique(size * shows, return_inverse=True, return_counts=True)
    usual = shows & (outline.threaded | (counts[kinds] > 1))
    borrowed = filled(size, usual, calls["model"], calls["subagent"], backward_first=True)
    # A breakpoint's own length says which prefix a lone request wrote.
    head = np.where(own >= 0, own, np.where(outline.threaded | outline.on_grid, borrowed, 0))
    return np.where((head > 0) & (head <= outline.extent), head, 0)


def reconstructed(outline: Outline) -> Recording:
    """Its stops still need to be reconciled with the reads, which takes a simulation."""
    calls, read, head = outline.calls, outline.calls["read"], heads(outline)
    long_end = read + calls["long_write"]
    mixed = (calls["write"] > 0) & (calls["long_write"] > 0)
    head_mark = np.where(mixed, np.where(head <= long_end, LONG, DEFAULT), outline.mark)
    exact = r.EXACT * (head == read)
    outline.add(
        head > 0,
        head,
        HEAD,
        key=outline.size_key(head),
        mark=head_mark,
        flags=r.REPEATS | exact,
        named=1,
    )
    seen = np.where(outline.follows, outline.before_key, outline.size_key(read))
    outline.add(read != head, read, HISTORY, key=seen, flags=KNOWN | r.EXACT)

    # A prompt that shrank was edited, unless a best-effort cache's other misses show otherwise.
    edited = calls["reset"] | (outline.shrunk & ~outline.on_grid)
    unread = outline.earlier > np.maximum(read, head)
    outline.add(unread & ~edited, outline.earlier, HISTORY, key=outline.before_key, flags=KNOWN)
    outline.add_edit(unread & edited & ~calls["reset"], outline.earlier)
    outline.add(
        mixed & (long_end != head), long_end, HISTORY, key=outline.size_key(long_end), mark=LONG
    )

    sizes = outline.size_key(outline.extent)
    _, kinds, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    recurs = np.isin(sizes, outline.size_key(read)[read > 0]) | (
        (counts[kinds] > 1) & ~outline.on_grid
    )
    notes = [
        "The baseline is a reconstruction: the log's own reads show where prefixes were shared, so "
        "its match with the bill proves nothing. --blind makes a prediction.",
        "The log has no content. It cannot show what changed in a prompt, whether one that had "
        "expired had changed too (taken as not), or what unlogged traffic kept warm (taken as warm "
        "under every policy).",
    ]
    if not outline.threaded.all():
        notes.append(
            "Rows without a conversation id are taken to share a prefix when its length is the "
            "same. A conversation that went cold cannot be followed, so a longer lifetime may save "
            "more than is shown. Name the id with --set log.columns.conversation=NAME."
        )
    if (outline.mark == IF_ASKED).all() and not outline.threaded.any():
        notes.append(
            "Nothing was cached, so the log cannot show what repeats. Use `fit`, and edit its "
            "prompt."
        )
    return outline.recording(recurs, notes)
