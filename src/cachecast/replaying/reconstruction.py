"""Outlines prompts from a log's own reads, which show where a prefix was shared."""

import numpy as np

from cachecast.cache import stops as flag
from cachecast.cache.causes import IN_A_PAUSE
from cachecast.cache.usage import LONG_WRITE, READ, WRITE
from cachecast.core import keys, wording
from cachecast.core.arrays import Bools, Ints, occurrences
from cachecast.core.notes import Topic, noted
from cachecast.core.roles import SYSTEM
from cachecast.replaying.head_guesses import (
    LoggedHeads,
    are_unrelated,
    fitted_to_size,
    guessed_heads,
)
from cachecast.replaying.outline import HEAD, HISTORY, SENT_BEFORE, Outline, Stop, segments_after
from cachecast.replaying.recording import Recording
from cachecast.replaying.situations import OCCASIONS, situations
from cachecast.replaying.sizes import DEFAULT, IF_ASKED, LONG, UNMARKED, Sizes, filled

ROUNDING = 2200
"""A grid's read falls short of the shared prefix by less than this."""


def heads(sizes: Sizes) -> LoggedHeads:
    """Returns the length of each prompt's head, which other conversations share, or 0.

    Only some requests show their head. The others are taken to have that of their conversation, or
    else one that is guessed.
    """
    shown, shows_head = _shown_heads(sizes)
    of_conversation = filled(shown, shows_head, sizes.requests.model, sizes.threads.opener)
    of_request = np.where(shows_head, shown, -1)
    own = np.where(sizes.in_conversation, of_conversation, of_request)
    head, is_guess = guessed_heads(sizes, own, _borrowed_heads(sizes, shown, shows_head))
    head = np.where(are_unrelated(sizes, own > 0), 0, fitted_to_size(sizes, own, head))
    is_lone_and_marked = ~sizes.in_conversation & ~sizes.on_grid
    if is_lone_and_marked.any():
        head = np.where(is_lone_and_marked, _heads_of_lone_requests(sizes, shown), head)
    fits = head <= np.minimum(sizes.opening, sizes.extent)
    return LoggedHeads(np.where((head > 0) & fits, head, 0), is_guess)


def _shown_heads(sizes: Sizes) -> tuple[Ints, Bools]:
    """Returns the length that each request's usage suggests for its head, and where that holds.

    A request that did not read its own history can only have read its head. One that read nothing
    and wrote for both lifetimes is taken to have written its head for the long one.
    """
    usage = sizes.requests.usage
    read = usage[:, READ]
    shown = np.where((read == 0) & _wrote_both_lifetimes(sizes), usage[:, LONG_WRITE], read)
    rounding = ROUNDING * sizes.on_grid
    read_no_history = ~sizes.follows | (read + rounding < sizes.earlier)
    return shown, (shown > 0) & read_no_history & (shown <= sizes.opening)


def _borrowed_heads(sizes: Sizes, shown: Ints, shows_head: Bools) -> Ints:
    """Returns, for each request, a head that a request nearby has shown, or -1."""
    # Without an id, a request may have read a history. It lends only a length that recurs.
    is_shown_again = occurrences(shown * shows_head) > 1
    can_lend = shows_head & ((sizes.requests.thread != 0) | is_shown_again)
    return _nearest(sizes, shown, can_lend)


def _heads_of_lone_requests(sizes: Sizes, shown: Ints) -> Ints:
    """Returns the heads that requests have if they are lone and have breakpoints.

    A request that read a part and cached more after it has a head, and so have all that cached as
    much. The others get one only if such parts are the rule. Else all that they read is their head.
    """
    model = sizes.requests.model
    shows_part = ~sizes.in_conversation & (shown > 0) & (shown < sizes.extent)
    part = filled(shown, shows_part, model, sizes.extent)
    borrows = (part < 0) & _parts_are_the_rule(sizes, shows_part)
    part = np.where(borrows, _nearest(sizes, shown, shows_part), part)
    return np.where((part > 0) & (part < sizes.extent), part, shown)


def _parts_are_the_rule(sizes: Sizes, shows_part: Bools) -> Bools:
    """Returns whether most of the lone requests that wrote to each request's model read a part."""
    model = sizes.requests.model
    has_written = ~sizes.in_conversation & (sizes.extent > sizes.requests.usage[:, READ])
    return np.asarray(
        (2 * np.bincount(model, shows_part) >= np.bincount(model, has_written))[model]
    )


def _nearest(sizes: Sizes, lengths: Ints, known: Bools) -> Ints:
    """Returns the next known length, or else the last, among like requests; -1 if there is none.

    Requests are alike if they have the same model, and both or neither are from sub-agents.
    """
    requests = sizes.requests
    return filled(lengths, known, requests.model, requests.is_subagent, prefer_later=True)


def reconstructed(sizes: Sizes, head: Ints) -> Recording:
    """Returns prompts that can give the log's reads. They are not reconciled with those yet."""
    outline = Outline(sizes)
    # A lone request's breakpoint is its head, and needs no second stop.
    ends_at_head = ~sizes.on_grid & (head == sizes.extent)
    needs_no_head_stop = ends_at_head & ~sizes.in_conversation
    _add_head(outline, sizes, np.where(needs_no_head_stop, 0, head))
    _add_history(outline, sizes, head)
    # In a conversation, a prompt that ends at its head has both stops. Only the head's is marked.
    end_mark = np.where(ends_at_head & sizes.in_conversation, UNMARKED, sizes.mark)
    return outline.recording(sizes.extent, end_mark, _recurs(outline, sizes), _notes(sizes))


def _wrote_both_lifetimes(sizes: Sizes) -> Bools:
    usage = sizes.requests.usage
    return np.asarray((usage[:, WRITE] > 0) & (usage[:, LONG_WRITE] > 0))


def _long_end(sizes: Sizes) -> Ints:
    """Returns where each request's long write ends. It follows the read, before any short write."""
    return np.asarray(sizes.requests.usage[:, READ] + sizes.requests.usage[:, LONG_WRITE])


def _add_head(outline: Outline, sizes: Sizes, head: Ints) -> None:
    """Adds a stop at the end of each head. Heads of one length are taken to be the same."""
    was_read = head == sizes.requests.usage[:, READ]
    stop = Stop(
        tokens=head,
        segment=HEAD,
        key=outline.length_key(head),
        mark=_head_marks(sizes, head),
        flags=flag.REPEATS | np.where(was_read, flag.MEASURED, 0),
        role=SYSTEM,
        is_shared=True,
    )
    outline.add(head > 0, stop)


def _head_marks(sizes: Sizes, head: Ints) -> Ints:
    """Returns the number of the marker on each request's head."""
    wrote_both, long_end = _wrote_both_lifetimes(sizes), _long_end(sizes)
    # A request that wrote for both lifetimes shows which of the two parts its head ends in.
    by_position = np.where(head <= long_end, LONG, DEFAULT)
    # Any other has the marker of its own end, unless it read a head that was written as long.
    long_heads = head[wrote_both & (head == long_end)]
    was_read = head <= sizes.requests.usage[:, READ]
    is_known_long = np.isin(head, long_heads) & was_read & (sizes.mark == DEFAULT)
    inferred = np.where(is_known_long, LONG, sizes.mark)
    return np.where(wrote_both, by_position, inferred)


def _add_history(outline: Outline, sizes: Sizes, head: Ints) -> None:
    """Adds stops at the ends of each read, of the history sent before, and of a long write."""
    read, was_compacted = sizes.requests.usage[:, READ], sizes.requests.was_compacted
    # A read that is not of the head came from the last call's entry, or from a prefix that long.
    read_key = np.where(sizes.follows, outline.before_key, outline.length_key(read))
    outline.add(read != head, Stop(read, HISTORY, read_key, flags=SENT_BEFORE | flag.MEASURED))

    # A prompt that shrank was edited. A grid also misses by chance, so there it is left open.
    is_edited = sizes.shrunk & ~sizes.on_grid
    has_unread = (sizes.earlier > np.maximum(read, head)) & ~was_compacted
    unread = Stop(sizes.earlier, HISTORY, outline.before_key, flags=SENT_BEFORE)
    outline.add(has_unread & ~is_edited, unread)
    outline.add_edit(has_unread & is_edited)
    in_a_pause = segments_after(OCCASIONS.index(IN_A_PAUSE))
    may_have_expired = (
        has_unread & ~is_edited & (sizes.earlier > read + ROUNDING * sizes.on_grid * (read > 0))
    )
    outline.add_estimate(may_have_expired, situations(sizes), in_a_pause)

    # A request that wrote for both lifetimes had a breakpoint between the two parts.
    long_end = _long_end(sizes)
    long_stop = Stop(long_end, HISTORY, outline.length_key(long_end), mark=LONG)
    outline.add(_wrote_both_lifetimes(sizes) & (long_end != head), long_stop)


def _recurs(outline: Outline, sizes: Sizes) -> Bools:
    """Returns whether each extent is sent again: some request read it, or several marked it."""
    if sizes.in_conversation.all():
        return sizes.in_conversation  # the answer matters only for lone requests
    read, model = sizes.requests.usage[:, READ], sizes.requests.model.view(np.uint64)
    extents = keys.mix(outline.length_key(sizes.extent), model)
    was_read = np.isin(extents, keys.mix(outline.length_key(read), model)[read > 0])
    return was_read | ((occurrences(extents) > 1) & ~sizes.on_grid)


def _notes(sizes: Sizes) -> list[str]:
    notes = [
        noted(
            "The baseline is a reconstruction: it is built from the log's own reads, so its match "
            f"with the bill proves nothing. {wording.option('blind')} makes a real prediction.",
            Topic.BACKGROUND,
        ),
        noted(
            "Assumed: a prefix that had expired was edited as often as the live ones were in like "
            "situations, since the log has no content to show it. What traffic outside the log "
            "kept in the cache stays there.",
            Topic.HIDDEN_EDITS,
        ),
    ]
    if not sizes.requests.thread.all():
        notes.append(
            "Some rows have no conversation id, so the costs of other policies can be far off. "
            "Such rows are taken to share a prefix if it has the same length, and a conversation "
            "among them is followed only until it misses. If a column has the ids, name it with "
            f"{wording.setting('log.columns.conversation', 'NAME')}."
        )
    if (sizes.mark == IF_ASKED).all() and not sizes.in_conversation.any():
        notes.append(
            "Nothing was cached, so the log cannot show what repeats. Use `fit`, and edit its "
            "prompt."
        )
    return notes
