"""Where long blocks are cut into parts, so that what they share with others stands apart."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cachecast.core import keys
from cachecast.core.arrays import Bools, Ints, owners
from cachecast.wire.chunks import Chunks

# Texts share single lines by chance. So many chunks in a row are a passage.
_PASSAGE = 5
# Texts are taken in batches of about so many chunks, which keeps the scratch arrays small.
_BATCH = 100_000


class _Batch(NamedTuple):
    """The chunks of some texts, end to end."""

    beginnings: Ints
    words: Ints
    owner: Ints
    in_template: Bools

    @property
    def is_last(self) -> Bools:
        return np.asarray(np.diff(self.owner, append=-1) != 0)


class _Counts:
    """How often each hash occurs among many."""

    def __init__(self, hashes: Iterable[Ints]) -> None:
        values, counts = np.unique(np.concatenate(list(hashes)), return_counts=True)
        # Most occur once, and need no room. The last value ends every search.
        self._values = np.append(values[counts > 1], np.iinfo(np.int64).max)
        self._counts = np.append(counts[counts > 1], 1)

    def of(self, hashes: Ints) -> Ints:
        """Returns the count of each, or 1 if it has not occurred."""
        at = self._values.searchsorted(hashes)
        return np.where(self._values[at] == hashes, self._counts[at], 1)


def cuts_in(texts: Sequence[Chunks], may_be_templates: Bools) -> list[Ints]:
    """Returns, for each of these different texts, the chunks that end its parts, with its last.

    A text is cut wherever another that has matched it so far stops doing so. One that may be a
    template is also cut around each passage that other such texts have too.
    """
    beginnings = _Counts(each.beginnings for each in texts)
    words = _Counts(map(_words_once_a_text, _batches(texts, may_be_templates)))
    found = [
        batch.beginnings[_ends_sharing(batch, beginnings) | _ends_passage(batch, words)]
        for batch in _batches(texts, may_be_templates)
    ]
    # Texts that begin alike must be cut alike, or their prefixes would not match.
    wanted = _Counts(found * 2)
    cuts: list[Ints] = []
    for batch in _batches(texts, may_be_templates):
        is_cut = (wanted.of(batch.beginnings) > 1) | batch.is_last
        cuts += map(np.flatnonzero, np.split(is_cut, np.flatnonzero(batch.is_last)[:-1] + 1))
    return cuts


def _batches(texts: Sequence[Chunks], may_be_templates: Bools) -> Iterator[_Batch]:
    counts = np.array([len(each.ends) for each in texts])
    firsts = np.flatnonzero(np.diff(counts.cumsum() // _BATCH, prepend=-1)).tolist()
    for first, end in zip(firsts, [*firsts[1:], len(texts)], strict=True):
        owner = first + owners(counts[first:end])
        yield _Batch(
            beginnings=np.concatenate([each.beginnings for each in texts[first:end]]),
            words=np.concatenate([each.words for each in texts[first:end]]),
            owner=owner,
            in_template=may_be_templates[owner],
        )


def _words_once_a_text(batch: _Batch) -> Ints:
    words, owner = batch.words[batch.in_template], batch.owner[batch.in_template]
    _, first = np.unique(keys.mix(words.view(np.uint64), owner.view(np.uint64)), return_index=True)
    return np.asarray(words[first])


def _ends_sharing(batch: _Batch, beginnings: _Counts) -> Bools:
    """Returns the chunks after which fewer texts go on alike."""
    sharing = beginnings.of(batch.beginnings)
    return np.asarray(sharing > np.where(batch.is_last, 1, np.roll(sharing, -1)))


def _ends_passage(batch: _Batch, words: _Counts) -> Bools:
    """Returns the chunks after which another number of texts has the passage that follows."""
    senders = np.where(batch.in_template, words.of(batch.words), 1)
    # A passage that begins at a chunk is as common as its rarest chunk.
    from_here = senders.copy()
    for step in range(1, _PASSAGE):
        is_same_text = batch.owner == np.roll(batch.owner, -step)
        from_here = np.minimum(from_here, np.where(is_same_text, np.roll(senders, -step), 1))
    from_here[-(_PASSAGE - 1) :] = 1
    commonest = np.max([np.roll(from_here, step) for step in range(_PASSAGE)], axis=0)
    return np.asarray((commonest != np.roll(commonest, -1)) & ~batch.is_last)
