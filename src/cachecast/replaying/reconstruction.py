"""Outlines prompts from a log's own reads, which show where a prefix was shared."""

import numpy as np

from cachecast.cache import stops as flag
from cachecast.cache.usage import LONG_WRITE, READ, WRITE
from cachecast.core import keys, wording
from cachecast.core.arrays import Bools, Ints, occurrences
from cachecast.replaying.outline import HEAD, HISTORY, SENT_BEFORE, Outline, Stop
from cachecast.replaying.recording import Recording
from cachecast.replaying.sizes import DEFAULT, IF_ASKED, LONG, UNMARKED, Sizes, filled

ROUNDING = 2200
"""A grid's read falls short of the shared prefix by less than this."""


def heads(sizes: Sizes) -> Ints:
    """Returns the part of each prompt that is shared with other conversations, or 0.

    A request that read less than it had sent before shows it, and its neighbours are taken to have
    the same. So does a cold request that wrote for both lifetimes.
    """
    requests, threaded = sizes.requests, sizes.in_conversation
    read = requests.usage[:, READ]
    shown = np.where((read == 0) & _wrote_both(sizes), requests.usage[:, LONG_WRITE], read)
    fell_back = ~sizes.follows | (read + ROUNDING * sizes.on_grid < sizes.earlier)
    shows_head = (shown > 0) & fell_back & (shown <= sizes.opening)

    in_own_conversation = filled(shown, shows_head, requests.model, sizes.threads.opener)
    own = np.where(threaded, in_own_conversation, np.where(shows_head, shown, -1))
    is_usual = shows_head & (threaded | (occurrences(shown * shows_head) > 1))
    borrowed = _nearest(sizes, shown, is_usual)
    # A breakpoint's own length says which prefix a lone request wrote. It has a head within that
    # only where others read one and cached more after it.
    is_lone_write = ~threaded & ~sizes.on_grid
    if is_lone_write.any():
        inner = _nearest(sizes, shown, is_usual & ~threaded & (shown < sizes.extent))
        borrowed = np.where(is_lone_write, inner, borrowed)
    head = np.where(own >= 0, own, borrowed)
    return np.where((head > 0) & (head <= sizes.extent), head, 0)


def _nearest(sizes: Sizes, lengths: Ints, known: Bools) -> Ints:
    """Returns the nearest known length among each request's like, or -1 if there is none."""
    requests = sizes.requests
    return filled(lengths, known, requests.model, requests.is_subagent, prefer_later=True)


def reconstructed(sizes: Sizes) -> Recording:
    """Returns prompts that can give the log's reads. They are not reconciled with those yet."""
    outline = Outline(sizes)
    head = heads(sizes)
    # A lone request's breakpoint is its head, and needs no second stop.
    ends_at_head = ~sizes.on_grid & (head == sizes.extent)
    is_own_end = ends_at_head & ~sizes.in_conversation
    _add_head(outline, sizes, np.where(is_own_end, 0, head))
    _add_history(outline, sizes, head)
    # In a conversation it has both stops, but still only one breakpoint.
    end_mark = np.where(ends_at_head & sizes.in_conversation, UNMARKED, sizes.mark)
    return outline.recording(sizes.extent, end_mark, _recurs(outline, sizes), _notes(sizes))


def _wrote_both(sizes: Sizes) -> Bools:
    usage = sizes.requests.usage
    return np.asarray((usage[:, WRITE] > 0) & (usage[:, LONG_WRITE] > 0))


def _long_end(sizes: Sizes) -> Ints:
    return np.asarray(sizes.requests.usage[:, READ] + sizes.requests.usage[:, LONG_WRITE])


def _add_head(outline: Outline, sizes: Sizes, head: Ints) -> None:
    was_read = head == sizes.requests.usage[:, READ]
    stop = Stop(
        tokens=head,
        segment=HEAD,
        key=outline.length_key(head),
        mark=_head_marks(sizes, head),
        flags=flag.REPEATS | np.where(was_read, flag.MEASURED, 0),
        role=flag.SYSTEM,
        is_shared=True,
    )
    outline.add(head > 0, stop)


def _head_marks(sizes: Sizes, head: Ints) -> Ints:
    """A head that was written long before a short history is long for those that only read it."""
    wrote_both, long_end = _wrote_both(sizes), _long_end(sizes)
    is_known_long = np.isin(head, head[wrote_both & (head == long_end)]) & (sizes.mark == DEFAULT)
    unwritten = np.where(is_known_long, LONG, sizes.mark)
    by_position = np.where(head <= long_end, LONG, DEFAULT)
    return np.where(wrote_both, by_position, unwritten)


def _add_history(outline: Outline, sizes: Sizes, head: Ints) -> None:
    read, was_compacted = sizes.requests.usage[:, READ], sizes.requests.was_compacted
    read_key = np.where(sizes.follows, outline.before_key, outline.length_key(read))
    outline.add(read != head, Stop(read, HISTORY, read_key, flags=SENT_BEFORE | flag.MEASURED))

    # A prompt that shrank was edited, unless a best-effort cache's other misses show otherwise.
    is_edited = sizes.shrunk & ~sizes.on_grid
    has_unread = (sizes.earlier > np.maximum(read, head)) & ~was_compacted
    unread = Stop(sizes.earlier, HISTORY, outline.before_key, flags=SENT_BEFORE)
    outline.add(has_unread & ~is_edited, unread)
    outline.add_edit(has_unread & is_edited)

    long_end = _long_end(sizes)
    long = Stop(long_end, HISTORY, outline.length_key(long_end), mark=LONG)
    outline.add(_wrote_both(sizes) & (long_end != head), long)


def _recurs(outline: Outline, sizes: Sizes) -> Bools:
    """Returns whether each extent is one that was read, or that several requests marked."""
    if sizes.in_conversation.all():
        return sizes.in_conversation
    read, model = sizes.requests.usage[:, READ], sizes.requests.model.view(np.uint64)
    extents = keys.mix(outline.length_key(sizes.extent), model)
    was_read = np.isin(extents, keys.mix(outline.length_key(read), model)[read > 0])
    return was_read | ((occurrences(extents) > 1) & ~sizes.on_grid)


def _notes(sizes: Sizes) -> list[str]:
    notes = [
        "The baseline is a reconstruction: the log's own reads show where prefixes were shared, so "
        f"its match with the bill proves nothing. {wording.option('blind')} makes a prediction.",
        "The log has no content. It cannot show what changed in a prompt, whether one that had "
        "expired had changed too (taken as not), or what unlogged traffic kept warm (taken as warm "
        "under every policy).",
    ]
    if not sizes.in_conversation.all():
        notes.append(
            "Rows without a conversation id are taken to share a prefix when its length is the "
            "same. A conversation that went cold cannot be followed, so a longer lifetime may save "
            "more than is shown. Name the id with "
            f"{wording.setting('log.columns.conversation', 'NAME')}."
        )
    if (sizes.mark == IF_ASKED).all() and not sizes.in_conversation.any():
        notes.append(
            "Nothing was cached, so the log cannot show what repeats. Use `fit`, and edit its "
            "prompt."
        )
    return notes
