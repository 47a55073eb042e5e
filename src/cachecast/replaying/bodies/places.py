"""The places in request bodies at which a client can put breakpoints, by their names.

A place is a rule that a client can follow in every request, with no knowledge of later ones.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from cachecast.core.arrays import Bools, Ints, sums_within
from cachecast.core.errors import InputError, unknown
from cachecast.core.roles import SYSTEM, TOOLS, USER
from cachecast.replaying.bodies.parts import BodyStops
from cachecast.replaying.links import senders_of
from cachecast.replaying.recording import Recording
from cachecast.replaying.threads import NONE

LAST_TOOL, LAST_SYSTEM = "tools", "system"
LAST_REPLY, END, HISTORY = "reply", "end", "history"
START, SHARED, MOVED = ":start", ":shared", ":moved"
"""After a path: the end of its first shared part, of its last one, and of what was moved."""


class Places:
    """The places in one recording's bodies."""

    def __init__(self, recording: Recording) -> None:
        self.body = body = BodyStops(recording.log, recording.prompts)
        self._recording = recording
        self._stops = recording.prompts.stops
        self._is_moved: Bools = np.zeros_like(body.is_content)
        if recording.is_moved is not None:
            self._is_moved = recording.is_moved
        self._stays: Bools = body.can_be_marked & ~self._is_moved
        """Only a place that says so is on a part that was moved out of the way."""

    def of_all(self, names: Iterable[str]) -> Ints:
        """Returns the stops at these places, or raises InputError for a name that is none."""
        return np.unique(np.concatenate([np.zeros(0, np.int64), *map(self.of, names)]))

    def of(self, name: str) -> Ints:
        """Returns the stop at this place in each request that has it."""
        body, roles = self.body, self._stops["role"]
        if name == LAST_TOOL:
            return body.last_of_each(self._stays & (roles == TOOLS))
        if name == LAST_SYSTEM:
            return body.last_of_each(self._is_in_head & (roles == SYSTEM))
        if name == END:
            return body.last_of_each(self._stays)
        if name == LAST_REPLY:
            return body.last_of_each(self._stays & body.is_reply)
        if name == HISTORY:
            has_reply = np.bincount(body.owner, body.is_reply) > 0
            return body.last_of_each(self._stays & has_reply[body.owner])
        path = name.removesuffix(START).removesuffix(SHARED).removesuffix(MOVED)
        at_path = self._at(path)
        if name.endswith(MOVED):
            return body.last_of_each(self._is_moved & at_path)
        in_block = self._stays & at_path
        if name.endswith(START):
            return body.first_of_each(in_block & (self._ends_shared | self._ends(in_block)))
        if name.endswith(SHARED):
            return self._last_shared(in_block)
        return body.last_of_each(in_block)

    def worth_trying(self, minimum: int, most: int) -> list[str]:
        """Returns the places after which several requests part, those that save most first."""
        stops = self._stops
        ends_moved = self._is_moved & ~np.roll(self._is_moved, -1) & (self._senders > 1)
        ends = np.flatnonzero((self._ends_shared | ends_moved) & (stops["tokens"] >= minimum))
        _, distinct = np.unique(stops["slot"][ends], return_index=True)
        named = {name: set(self.of(name).tolist()) for name in (LAST_TOOL, LAST_SYSTEM)}
        gains: Counter[str] = Counter()
        for stop in ends[distinct].tolist():
            known = (name for name, own in named.items() if stop in own)
            name = next(known, None) or self._name_in_block(stop)
            gains[name] += int(stops["tokens"][stop]) * int(self._senders[stop] - 1)
        return [name for name, _ in gains.most_common(most)]

    def holds_whole_head(self, name: str) -> bool:
        """Returns whether no tool and no system text follows a place, in any request."""
        head_ends = np.full(self.body.log.requests.size, -1)
        last = self.body.last_of_each(self._is_in_head)
        head_ends[self.body.owner[last]] = last
        stops = self.of(name)
        return bool((stops >= head_ends[self.body.owner[stops]]).all())

    def usual_path(self, name: str) -> str:
        """Returns the path of the block that a place is in, in most requests."""
        return self.body.paths[np.bincount(self.body.path[self.of(name)]).argmax()]

    def _at(self, path: str) -> Bools:
        at_path = self.body.at(path)
        if not at_path.any():
            known = [LAST_TOOL, LAST_SYSTEM, LAST_REPLY, END, HISTORY, *self.body.paths[:-1]]
            raise InputError(unknown("place", path, known), "breakpoints")
        return at_path

    def _name_in_block(self, stop: int) -> str:
        """Returns the name of the place at a stop, by its block's path."""
        body = self.body
        path, row = body.block(stop).path, body.owner[stop]
        if self._is_moved[stop]:
            return path + MOVED
        later = slice(stop + 1, body.prompts.end[row])
        if not (self._stays[later] & (body.piece[later] == body.piece[stop])).any():
            return path
        earlier = slice(body.prompts.first[row], stop)
        if (self._ends_shared[earlier] & (body.piece[earlier] == body.piece[stop])).any():
            return path + SHARED
        return path + START

    def _last_shared(self, in_block: Bools) -> Ints:
        """Returns the last shared stop of each block, or its end if it shares only its start.

        A client marks the end of a document that turns out to be sent once as well.
        """
        body = self.body
        is_later = in_block & self._ends_shared
        is_later[body.first_of_each(is_later)] = False
        has_later = np.bincount(body.owner, is_later) > 0
        return body.last_of_each(is_later | (in_block & ~has_later[body.owner]))

    def _ends(self, selected: Bools) -> Bools:
        is_last = np.zeros_like(selected)
        is_last[self.body.last_of_each(selected)] = True
        return is_last

    @cached_property
    def _is_in_head(self) -> Bools:
        is_turn = self._stays & ~np.isin(self._stops["role"], [TOOLS, SYSTEM])
        return np.asarray(self._stays & (sums_within(self.body.owner, is_turn) == 0))

    @cached_property
    def _senders(self) -> Ints:
        """Returns, for each stop, how many conversations or lone requests have its prefix."""
        opens = self._recording.extensions.parent[self.body.owner] == NONE
        return senders_of(self._stops, opens)

    @cached_property
    def _ends_shared(self) -> Bools:
        """Returns the stops after which fewer requests go on alike."""
        kept = np.flatnonzero(self._stays)
        senders = self._senders[kept]
        is_last = np.diff(self.body.owner[kept], append=-1) != 0
        ends = np.zeros_like(self._stays)
        ends[kept] = (senders > 1) & (is_last | (np.roll(senders, -1) < senders))
        # Only text can be split. A tool or an image is marked whole.
        is_text = np.array([isinstance(each.block.content, str) for each in self.body.log.pieces])
        can_be_split = is_text[self.body.piece] & np.isin(self._stops["role"], [SYSTEM, USER])
        inside = np.flatnonzero(ends & ~can_be_split & (self._stops["blocks"] == 0))
        ends[inside] = False
        block_ends = np.flatnonzero(self._stays & (self._stops["blocks"] > 0))
        before = block_ends[(block_ends.searchsorted(inside) - 1).clip(0)]
        ends[before[self.body.owner[before] == self.body.owner[inside]]] = True
        return np.asarray(ends & (self._senders > 1))
