"""Names each stop of a log of bodies by what a miss there is to be blamed on.

Only a fork can be the cause of a change, and the cache blames the first one for all that it costs.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from cachecast.cache.stops import REPEATS, UNNAMED, Prompts, has_flag
from cachecast.core.arrays import Array, Bools, Ints, occurrences
from cachecast.core.roles import ASSISTANT, TOOL_USE, TOOLS
from cachecast.prompts.index import SEGMENTS
from cachecast.prompts.spots import Difference, End, Spot
from cachecast.replaying.bodies.forks import forks_in
from cachecast.replaying.bodies.parts import BodyStops, general_path
from cachecast.wire.first_change import FirstChange

_MOST_SPOTS = 64
# What repeats after a fork is a side issue if so many times more lies unmarked before it.
_MOSTLY_BEFORE = 4
_NONE = -1


class Spots(NamedTuple):
    """By the number of a segment."""

    segments: tuple[str | None, ...]
    spots: dict[int, Spot]


class _Stakes(NamedTuple):
    """For each fork, in the first request that takes it."""

    spoilt: Array
    """The tokens that repeat in vain, up to the next fork."""
    spoils_any: Bools
    spoils_most: Bools
    repeated: Array
    is_marked: Bools
    is_answered: Bools


def name_spots(body: BodyStops) -> Spots:
    """Gives each stop the segment of its spot, and lets only the forks vary. It works in place."""
    stops = body.prompts.stops
    forks, changes, fork_of_stop = forks_in(body)
    stakes = _stakes(body, forks, fork_of_stop)
    differences, difference_of_fork = _differences(body, forks, changes, stakes)
    difference_of_stop = np.append(difference_of_fork, _NONE)[fork_of_stop]
    stops["varies_by"][fork_of_stop == _NONE] = 0
    _blame_what_comes_before(body, differences, difference_of_stop)

    ends, end_of_request = _shared_ends(body)
    pairs = (difference_of_stop + 1) * len(ends) + end_of_request[body.owner]
    distinct, which = np.unique(pairs, return_inverse=True)
    # Those with the most tokens behind them are kept, and the block is that of a fork if any is.
    tokens = np.bincount(which, body.own_tokens + np.append(stakes.spoilt, 0)[fork_of_stop])
    examples = np.lexsort((fork_of_stop == _NONE, which))
    examples = examples[np.diff(which[examples], prepend=-1) != 0]
    segments: list[str | None] = [None]
    spots = {}
    segment_of_pair = np.zeros(len(distinct), np.int64)
    for index in np.argsort(-tokens, kind="stable")[:_MOST_SPOTS].tolist():
        difference, end = divmod(int(distinct[index]), len(ends))
        segment_of_pair[index] = len(segments)
        spots[len(segments)] = Spot([None, *differences][difference], ends[end])
        segments.append(SEGMENTS[stops["segment"][examples[index]]])
    stops["segment"] = segment_of_pair[which]
    stops["flags"] &= ~np.uint16(UNNAMED)
    return Spots(tuple(segments), spots)


def _blame_what_comes_before(
    body: BodyStops, differences: list[Difference], difference_of_stop: Ints
) -> None:
    """Gives the stops before a request's first harmful fork its difference, in place.

    They may be too short to cache only because of it.
    """
    is_harmful = np.array([*(each.spoils_rest for each in differences), False])
    harmful = body.first_of_each(is_harmful[difference_of_stop])
    earlier = Prompts(body.prompts.first[body.owner[harmful]], harmful, body.prompts.stops)
    stops, blamed = earlier.indices(), difference_of_stop[harmful][earlier.owners()]
    is_plain = difference_of_stop[stops] == _NONE
    difference_of_stop[stops[is_plain]] = blamed[is_plain]


def _differences(
    body: BodyStops, forks: Ints, changes: list[FirstChange], stakes: _Stakes
) -> tuple[list[Difference], Ints]:
    """Returns the ways in which requests fork, and the number of each fork's."""
    groups: defaultdict[tuple[Hashable, str, bool], list[int]] = defaultdict(list)
    for number, (change, stop) in enumerate(zip(changes, forks.tolist(), strict=True)):
        place = general_path(change.path or ""), body.block(stop).role
        # Other text is to be expected, and may only lack a breakpoint before it.
        spoils_rest = (stakes.spoils_most if change.kind == "text" else stakes.spoils_any)[number]
        groups[place, change.kind, bool(spoils_rest)].append(number)

    differences: list[Difference] = []
    difference_of_fork = np.full(len(forks), _NONE)
    for (_, kind, spoils), members in groups.items():
        difference_of_fork[members] = len(differences)
        first, change = forks[members[0]], changes[members[0]]
        paths = Counter(body.block(stop).path for stop in forks[members])
        ((usual_path, _),) = paths.most_common(1)
        block = body.block(first)
        differences.append(
            Difference(
                path=_common_path([changes[member].path or "" for member in members]),
                kind=kind,
                spoils_rest=spoils,
                repeated_tokens=int(np.median(stakes.repeated[members])),
                block_path=_common_path(list(paths)) if block.role == TOOLS else usual_path,
                role=block.role,
                is_marked=bool(stakes.is_marked[members].any()),
                is_answered=bool(stakes.is_answered[members].all()),
                follows=_end_before(body, forks[members]),
                first_sent_by=body.log.sender(int(body.owner[first])),
                before=change.before or "",
                after=change.after or "",
            )
        )
    return differences, difference_of_fork


def _common_path(paths: Sequence[str]) -> str:
    """Returns the one path that all these are, or else their general one."""
    if len(set(paths)) == 1:
        return paths[0]
    return general_path(paths[0])


def _stakes(body: BodyStops, forks: Ints, fork_of_stop: Ints) -> _Stakes:
    """Returns what each fork keeps from being shared."""
    stops, owner = body.prompts.stops, body.owner
    assert body.log.blocks
    # Content is spoilt where more requests have it than have its prefix.
    is_spoilt = occurrences(body.log.blocks.words) > occurrences(stops["slot"])
    spoilt = body.own_tokens * is_spoilt
    index = np.arange(len(stops))
    last_fork = np.maximum.accumulate(np.where(fork_of_stop != _NONE, index, _NONE))
    follows_fork = last_fork >= body.prompts.first[owner]
    by_last_fork = np.bincount(last_fork[follows_fork], spoilt[follows_fork], len(stops))

    begins_run = np.roll(stops["mark"] > 0, 1)
    begins_run[body.prompts.first] = True
    before = body.own_tokens.cumsum() - body.own_tokens
    unmarked_before = before - np.maximum.accumulate(before * begins_run)

    def from_fork_on(values: Array) -> Array:
        so_far = values.cumsum()
        return np.asarray(so_far[body.prompts.end[owner[forks]] - 1] - (so_far - values)[forks])

    return _Stakes(
        spoilt=by_last_fork[forks],
        spoils_any=from_fork_on(spoilt) > 0,
        spoils_most=_MOSTLY_BEFORE * by_last_fork[forks] > unmarked_before[forks],
        repeated=np.bincount(owner, body.own_tokens * has_flag(stops, REPEATS))[owner[forks]],
        is_marked=from_fork_on(is_spoilt & (stops["mark"] > 0)) > 0,
        is_answered=from_fork_on(np.isin(stops["role"], [ASSISTANT, TOOL_USE])) > 0,
    )


def _shared_ends(body: BodyStops) -> tuple[list[End | None], Ints]:
    """Returns the places at which requests stop sharing, and the number of each request's."""
    stops = body.prompts.stops
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for stop in body.last_of_each(body.can_be_marked & (stops["key"] != 0)).tolist():
        block = body.block(stop)
        groups[general_path(block.path), block.role, not stops["blocks"][stop]].append(stop)
    end_of_request = np.zeros(body.log.requests.size, np.int64)
    for number, members in enumerate(groups.values(), 1):
        end_of_request[body.owner[members]] = number
    return [None, *(_end_at(body, members) for members in groups.values())], end_of_request


def _end_before(body: BodyStops, forks: Ints) -> End | None:
    """Returns the last place for a breakpoint that most of these forks have before them."""
    markable = np.flatnonzero(body.can_be_marked)
    before = markable[(markable.searchsorted(forks) - 1).clip(0)] if len(markable) else forks
    before = before[(before < forks) & (body.owner[before] == body.owner[forks])].tolist()
    if not before:
        return None
    paths = [general_path(body.block(stop).path) for stop in before]
    ((usual, _),) = Counter(paths).most_common(1)
    return _end_at(body, [stop for stop, path in zip(before, paths, strict=True) if path == usual])


def _end_at(body: BodyStops, stops: list[int]) -> End:
    is_inside = body.prompts.stops["blocks"][stops] == 0
    return End(
        _common_path([body.block(stop).path for stop in stops]), bool(is_inside.mean() > 0.5)
    )
