"""A conversation asks for the long lifetime after a pause."""

from support import saved, usage
from support.scenarios import chat

import cachecast


def test_the_move_to_the_long_lifetime():
    served = saved(cachecast.run, chat(turns=3, think="10m") | {"long_after": "5m"})
    assert usage(served) == [(0, 5500, 0, 0), (0, 0, 6300, 0), (6300, 0, 800, 0)]
