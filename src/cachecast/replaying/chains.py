"""Finds conversations in rows of usage that have no conversation id.

A cache with breakpoints counts to the token. So a request that reads just as much as an earlier one
had cached, and then writes more, continues it. The chain breaks wherever the cache was missed.
"""

import numpy as np

from cachecast.cache.usage import READ
from cachecast.core import keys
from cachecast.core.arrays import Bools, Ints, Keys, previous_alike
from cachecast.logs.rows import LoggedRequests
from cachecast.replaying.threads import NONE


def with_chains(requests: LoggedRequests, is_exact: Bools) -> Keys:
    """Returns the key of each request's conversation: the logged one, that of its chain, or 0.

    `is_exact` says which requests went to a cache with breakpoints.
    """
    rows = np.flatnonzero(is_exact & (requests.thread == 0))
    if not len(rows):
        return requests.thread
    parent = _parents(requests.take(rows))
    is_linked = parent != NONE
    is_linked[parent[is_linked]] = True
    thread_keys = requests.thread.copy()
    thread_keys[rows[is_linked]] = keys.mix(np.uint64(1), _roots(parent)[is_linked].view(np.uint64))
    return thread_keys


def _parents(requests: LoggedRequests) -> Ints:
    """Returns the row that each request continues, or NONE. No row is continued twice."""
    read = requests.usage[:, READ]
    cached = requests.cached_tokens
    has_written = cached > read
    # Each request is two events: it reads one length on its model, and then leaves another.
    lengths = np.stack([read, cached], axis=1).ravel().view(np.uint64)
    events = keys.mix(requests.model.repeat(2).view(np.uint64), lengths)
    is_read = np.stack([read > 0, np.zeros_like(has_written)], axis=1).ravel()
    is_write = np.stack([np.zeros_like(has_written), has_written], axis=1).ravel()

    # A length that is read more often than it is written is a head, which many requests share.
    _, length = np.unique(events, return_inverse=True)
    is_head = np.bincount(length, is_read) > np.bincount(length, is_write)
    counted = np.flatnonzero((is_read | is_write) & ~is_head[length])
    before = previous_alike(events[counted])
    follows_write = (before != NONE) & is_read[counted] & is_write[counted[before]]

    parent = np.full(requests.size, NONE)
    parent[counted[follows_write] // 2] = counted[before[follows_write]] // 2
    return np.where(has_written, parent, NONE)


def _roots(parent: Ints) -> Ints:
    """Returns the first row of each row's chain. Every pass doubles the distance covered."""
    roots = np.where(parent == NONE, np.arange(len(parent)), parent)
    while (roots != roots[roots]).any():
        roots = roots[roots]
    return roots
