"""Where long blocks are cut into parts, so that what they share with others stands apart."""

from collections.abc import Sequence

import numpy as np

from cachecast.core import keys
from cachecast.core.arrays import Bools, Ints, occurrences, owners
from cachecast.wire.chunks import Chunks

# Texts share single lines by chance. So many chunks in a row are a passage.
_PASSAGE = 5


def cuts_in(texts: Sequence[Chunks], may_be_templates: Bools) -> list[Ints]:
    """Returns, for each of these different texts, the chunks that end its parts, with its last.

    A text is cut wherever another that has matched it so far stops doing so. One that may be a
    template is also cut around each passage that other such texts have too.
    """
    counts = np.array([len(each.ends) for each in texts])
    owner, last = owners(counts), counts.cumsum() - 1
    beginnings = np.concatenate([each.beginnings for each in texts])
    sharing = occurrences(beginnings)
    is_cut = sharing > np.append(sharing[1:], 1)
    is_cut[last] = sharing[last] > 1

    in_template = np.flatnonzero(may_be_templates[owner])
    words = np.concatenate([each.words for each in texts])[in_template]
    senders = _senders_of_passages(words, owner[in_template])
    ends_passage = (senders != np.roll(senders, -1)) & (np.diff(owner[in_template], append=-1) == 0)
    is_cut[in_template[ends_passage]] = True

    # Texts that begin alike must be cut alike, or their prefixes would not match.
    is_cut = np.isin(beginnings, beginnings[is_cut])
    is_cut[last] = True
    return [np.flatnonzero(own) for own in np.split(is_cut, last[:-1] + 1)]


def _senders_of_passages(words: Ints, owner: Ints) -> Ints:
    """Returns, for each chunk, how many texts have the commonest passage that it is part of."""
    in_text = keys.mix(words.view(np.uint64), owner.view(np.uint64))
    _, first, which = np.unique(in_text, return_index=True, return_inverse=True)
    senders = occurrences(words[first])[which]
    # A passage that begins at a chunk is as common as its rarest chunk.
    from_here = senders.copy()
    for step in range(1, _PASSAGE):
        is_same_text = owner == np.roll(owner, -step)
        from_here = np.minimum(from_here, np.where(is_same_text, np.roll(senders, -step), 1))
    from_here[-(_PASSAGE - 1) :] = 1
    return np.asarray(np.max([np.roll(from_here, step) for step in range(_PASSAGE)], axis=0))
