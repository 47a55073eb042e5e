"""Running counts by key, which are forgotten when their time is up."""

import numpy as np

from cachecast.cache.table import Store, Table, claim, has_room
from cachecast.core.arrays import Array, Floats, Ints
from cachecast.core.compiled import kernel

_COUNTER = np.dtype([("key", "u8"), ("expiry", "f8"), ("count", "i8")])


class Counters:
    def __init__(self) -> None:
        self._store = Store(_COUNTER)

    def add(self, keys: Array, steps: Ints, times: Floats, expiries: Floats) -> Ints:
        """Each key's count once its step is added. `keys` are well mixed, and `times` rise."""
        counts = np.empty(len(keys), np.int64)
        self._store.run(lambda table, at: _add(table, keys, steps, expiries, counts, at), times)
        return counts


@kernel
def _add(table: Table, keys: Array, steps: Ints, expiries: Floats, counts: Ints, start: int) -> int:
    for i in range(start, len(keys)):
        if not has_room(table, 1):
            return i
        counter = claim(table, keys[i], 0)
        counter["count"] += steps[i]
        counter["expiry"], counts[i] = expiries[i], counter["count"]
    return len(keys)
