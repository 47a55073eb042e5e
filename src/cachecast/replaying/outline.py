"""Prompts for a log that has sizes but no content: a head, what came before, and what is new.

The entry of a conversation's last request stands for all that it had sent, so a request has a
handful of stops whatever its length.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cachecast.cache import stops as flag
from cachecast.cache.causes import CHANGED, EVICTED
from cachecast.cache.stops import MOST_BLOCKS, NO_SLOT, STOP, Prompts
from cachecast.core import keys
from cachecast.core.arrays import Array, Bools, Ints, Keys, sums_within
from cachecast.core.roles import FRAMING, USER
from cachecast.replaying.recording import Outlined, Recording
from cachecast.replaying.situations import EVENTS, OCCASIONS
from cachecast.replaying.sizes import MARKERS, UNMARKED, Sizes
from cachecast.replaying.threads import NONE, first_tokens
from cachecast.traffic.history import BLOCKS_PER_CALL

UNNAMED, HEAD, HISTORY = range(3)
OCCASION_OF_SEGMENT = dict(enumerate(OCCASIONS, start=HISTORY + 1))
"""The history is a segment again for each thing that its miss can come after."""
HISTORY_NAME = "history"
SEGMENTS = (None, "head", HISTORY_NAME, *[HISTORY_NAME] * len(OCCASIONS))
SENT_BEFORE = flag.REPEATS | flag.SENT | flag.STORED
"""The flags of a prefix that an earlier request has stored."""
_NEVER_READ = flag.REPEATS | flag.WITHHELD
MOST_FRAMING = 32
"""So few uncached tokens after a breakpoint are the provider's own, and no part of the prompt."""

# Reads on a grid come in steps of this many tokens, or of more.
_GRID_STEP = 128
# The kinds of thing that a key can stand for. Keys of different kinds never match.
_A_LENGTH, _A_REQUEST, _A_WARM_HEAD, _A_SHARED_HEAD = range(1, 5)


class Stop(NamedTuple):
    """A stop for some requests. Each field is one value for all, or a column with one for each."""

    tokens: Array
    segment: Array | int
    key: Keys | int = 0
    mark: Array | int = UNMARKED
    flags: Array | int = 0
    cause: Array | int = 0
    role: Array | int = USER
    blocks: int = 0
    messages: int = 1
    is_shared: Array | bool = False
    """Other conversations may send it too, so its first use is remembered in a slot."""


class Outline:
    """Gathers the stops of a log's requests. Keys need no model, since each has its own cache."""

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        self._rows: list[Ints] = []
        """The requests that each stop was added to."""
        self._fields: dict[str, list[Array]] = {name: [] for name in Stop._fields}
        """For each field, its values in those requests."""
        by_row = _key(_A_REQUEST, np.arange(len(sizes.extent)))
        self.end_key: Keys = np.where(sizes.in_conversation, by_row, self.length_key(sizes.extent))
        """The key of each request's extent."""
        self.before_key: Keys = self.end_key[sizes.threads.before]
        """The key of the entry that each request could read."""

    def length_key(self, tokens: Ints) -> Keys:
        """Returns keys by which prefixes of one length are the same, for want of their content."""
        on_grid = self._sizes.on_grid
        return _key(_A_LENGTH, np.where(on_grid, tokens // _GRID_STEP * _GRID_STEP, tokens))

    def head_key(self, is_warm: bool) -> Keys:
        """Returns the key of a head that all main conversations share, or all sub-agents."""
        kind = _A_WARM_HEAD if is_warm else _A_SHARED_HEAD
        return _key(kind, self._sizes.requests.is_subagent)

    def add(self, where: Bools, stop: Stop) -> None:
        """Adds a stop to the requests that `where` selects, unless it has no tokens there.

        Among a request's stops of one length, the first added comes first.
        """
        self._add_to(np.flatnonzero(where & (stop.tokens > 0)), stop)

    def _add_to(self, rows: Ints, stop: Stop) -> None:
        for name, value in stop._asdict().items():
            dtype = np.bool_ if name == "is_shared" else STOP[name]
            own = value[rows] if isinstance(value, np.ndarray) and value.ndim else np.asarray(value)
            self._fields[name].append(np.broadcast_to(own.astype(dtype), len(rows)))
        self._rows.append(rows)

    def add_edit(self, where: Bools) -> None:
        """Adds a stop that is never read, at the end of what these requests had sent before."""
        self.add(where, Stop(self._sizes.earlier, HISTORY, flags=_NEVER_READ, cause=CHANGED))

    def add_estimate(self, where: Bools, situation: Ints, segment: Ints | int) -> None:
        """Adds a stop for the share of a history that is expected to be lost.

        It must follow the history's own stop, and holds no tokens until that one is shortened.
        """
        by_chance = self._sizes.on_grid & ~np.isin(situation, EVENTS)
        stop = Stop(
            tokens=self._sizes.earlier,
            segment=np.where(by_chance, HISTORY, segment),
            flags=_NEVER_READ | flag.ESTIMATED,
            cause=np.where(by_chance, EVICTED, CHANGED),
            messages=0,
        )
        self.add(where, stop)

    def recording(
        self, extent: Ints, end_mark: Ints, recurs: Bools, notes: Sequence[str]
    ) -> Recording:
        """Adds the end of each prompt, and returns the finished recording.

        The part that can be cached ends at `extent`, with the marker `end_mark`. `recurs` says, of
        each lone request, whether that part is sent again.
        """
        sizes = self._sizes
        self._add_other_models_turns(extent)
        self._add_ends(extent, end_mark, recurs)
        prompts, slots = self._prompts()
        has_tail = sizes.total > extent
        return Recording(
            log=sizes.log,
            prompts=prompts,
            markers=MARKERS,
            segments=SEGMENTS,
            slots=slots,
            first_token=first_tokens(sizes.requests, sizes.log.time, sizes.threads),
            outlined=Outlined(
                threads=sizes.threads,
                history_stop=prompts.end - prompts.first - 1 - has_tail,
                is_edited=self._is_edited(extent),
            ),
            notes=tuple(notes),
        )

    def _is_edited(self, extent: Ints) -> Bools:
        """Returns which prompts do not begin with all that their conversation sent last."""
        threads = self._sizes.threads
        is_rewound = (threads.parent != NONE) & (threads.parent != threads.previous)
        has_shrunk = extent < extent[threads.previous]
        return np.asarray(self._sizes.requests.was_compacted | is_rewound | has_shrunk)

    def _add_other_models_turns(self, extent: Ints) -> None:
        """Adds a stop for the history that a conversation last sent to another model.

        It cannot be read, unless the settings send all requests to one model.
        """
        sizes = self._sizes
        previous, model = sizes.threads.previous, sizes.requests.model
        has_switched = (previous != NONE) & (model[previous] != model) & ~self._is_edited(extent)
        known_to_this_model = np.maximum(sizes.earlier, self._longest_so_far())
        stop = Stop(
            tokens=extent[previous],
            segment=HISTORY,
            key=self.end_key[previous],
            flags=SENT_BEFORE | flag.ELSEWHERE,
            blocks=BLOCKS_PER_CALL,
        )
        self.add(has_switched & (extent[previous] > known_to_this_model), stop)

    def _longest_so_far(self) -> Ints:
        """Returns the tokens of the longest stop that each request has been given yet."""
        longest = np.zeros(len(self._sizes.extent), np.int64)
        for rows, tokens in zip(self._rows, self._fields["tokens"], strict=True):
            longest[rows] = np.maximum(longest[rows], tokens)
        return longest

    def _add_ends(self, extent: Ints, mark: Ints, recurs: Bools) -> None:
        """Adds a stop at each prompt's extent, and another for any tail that follows it."""
        sizes = self._sizes
        in_conversation = sizes.in_conversation
        is_followed = np.zeros(len(extent), np.bool_)
        is_followed[sizes.threads.previous[sizes.threads.previous != NONE]] = True
        repeats = np.where(in_conversation, is_followed, recurs)
        # A ping needs a key. A client cannot know which lone request will come back, so it is taken
        # to ping them all if most of those to its model do.
        is_lone, model = ~in_conversation, sizes.requests.model
        recurring, lone = np.bincount(model, is_lone & recurs), np.bincount(model, is_lone)
        ends_mostly_recur = (2 * recurring >= lone)[model]
        has_key = in_conversation | recurs | ends_mostly_recur
        is_new = in_conversation | ~recurs
        end = Stop(
            tokens=extent,
            segment=np.where(in_conversation, HISTORY, HEAD),
            key=np.where(has_key, self.end_key, np.uint64(0)),
            # On a model with breakpoints, nobody would pay to write what never comes back.
            mark=np.where(sizes.on_grid & ~has_key, UNMARKED, mark),
            flags=np.where(is_new, flag.NEW, 0) | np.where(repeats, flag.REPEATS, 0),
            blocks=BLOCKS_PER_CALL,
            is_shared=is_lone & has_key,
        )
        self.add(extent > 0, end)
        is_framing = in_conversation & (sizes.total - extent <= MOST_FRAMING)
        role = np.where(is_framing, FRAMING, USER)
        tail = Stop(sizes.total, UNNAMED, flags=flag.NEW, role=role, blocks=1)
        self.add(sizes.total > extent, tail)
        # Even an empty prompt needs one stop, which `add` would leave out.
        self._add_to(np.flatnonzero(sizes.total == 0), tail)

    def _prompts(self) -> tuple[Prompts, int]:
        """Returns the prompts, each with its stops by length, and the number of their slots."""
        places, counts = self._places_and_counts()
        size = sum(map(len, places))
        stops, is_shared = np.zeros(size, STOP), np.zeros(size, np.bool_)
        while self._fields:  # each is let go once it is copied
            name, parts = self._fields.popitem()
            column = is_shared if name == "is_shared" else stops[name]
            for own_places, part in zip(places, parts, strict=True):
                if part.any():
                    column[own_places] = part
        # Shared stops get a slot for each distinct key.
        distinct, slots = np.unique(stops["key"][is_shared], return_inverse=True)
        stops["slot"] = NO_SLOT
        stops["slot"][is_shared] = slots
        prompts = Prompts.end_to_end(counts, stops)
        self._count_earlier_blocks(prompts)
        return prompts, len(distinct)

    def _places_and_counts(self) -> tuple[list[Ints], Ints]:
        """Returns where the stops of each `add` go, by row and length, and each row's count."""
        ends = np.cumsum(list(map(len, self._rows)))
        rows = np.concatenate(self._rows)
        self._rows.clear()
        counts = np.bincount(rows, minlength=len(self._sizes.extent))
        rows <<= 32
        rows |= np.concatenate(self._fields["tokens"])
        order = rows.argsort(kind="stable")
        places = rows  # its memory is used again
        places[order] = np.arange(len(order), dtype=np.int32)
        return np.split(places, ends[:-1]), counts

    def _count_earlier_blocks(self, prompts: Prompts) -> None:
        """Counts the blocks of all earlier calls in each prompt's first stop after the head.

        Those calls have no stops, but a provider looks back over only so many blocks.
        """
        threads, stops = self._sizes.threads, prompts.stops
        counts = prompts.end - prompts.first
        calls_before = sums_within(threads.opener, threads.in_conversation.astype(np.int64)) - 1
        head_stops = np.add.reduceat(stops["segment"] == HEAD, prompts.first, dtype=np.int64)
        rows = np.flatnonzero((calls_before > 0) & (head_stops < counts))
        after_head = prompts.first[rows] + head_stops[rows]
        stops["blocks"][after_head] = np.minimum(BLOCKS_PER_CALL * calls_before[rows], MOST_BLOCKS)


def segments_after(occasions: Ints | int) -> Ints:
    """Returns the segment of a history that was lost after each of these numbers in OCCASIONS."""
    return np.asarray(HISTORY + 1 + occasions)


def _key(kind: int, values: Array) -> Keys:
    return np.asarray(keys.mix(np.full(1, kind, np.uint64), values.astype(np.uint64)))
