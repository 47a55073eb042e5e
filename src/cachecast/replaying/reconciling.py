"""Makes a recording agree with the reads that were billed.

The logged policy is simulated. Where it reads more than the log did, the prefix must have changed
or been dropped; where it reads less, something outside the log kept it warm. Both are noted on the
stops, as WITHHELD and WARM. They hold under every other policy too, so that a replay differs from
the log only by what the policy changes.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cachecast.cache.causes import CHANGED, EVICTED, TOO_SHORT
from cachecast.cache.stops import NO_SLOT, STOP, WARM, WITHHELD, clear_flag, has_flag
from cachecast.cache.usage import READ
from cachecast.core import keys
from cachecast.core.arrays import Array, Bools, Floats, Ints, Keys
from cachecast.logs.events import PART_CHANGED
from cachecast.providers.model import Model
from cachecast.replaying.by_row import reads_by_row
from cachecast.replaying.exposure import Exposure
from cachecast.replaying.hidden import is_known_loss, went_unread
from cachecast.replaying.lone_prefixes import made_up_keys
from cachecast.replaying.models import are_grids
from cachecast.replaying.outline import segments_after
from cachecast.replaying.reconstruction import ROUNDING
from cachecast.replaying.recording import Recording
from cachecast.replaying.replayer import Replayer
from cachecast.replaying.sifting import are_among, owners_of, requests_with
from cachecast.replaying.situations import EVENTS, occasions, situations
from cachecast.replaying.sizes import Sizes
from cachecast.scenario.schema import LogSetup

# Noting one difference can bring out another, since it changes what is alive.
_MOST_PASSES = 6
_GOLDEN_RATIO = 0.6180339887498949


def reconciled(recording: Recording, logged: Sequence[Model], exposure: Exposure) -> Recording:
    """Returns a recording whose requests read, under the logged policy, what the log says.

    It takes over the stops of the one that is given, and changes them.
    """
    evidence = _Evidence(recording, logged)
    draws = _fated_draws(exposure.alive, went_unread(recording, exposure, logged))
    draws *= exposure.tokens > 0
    recording = replace(recording, miss_draws=draws)
    # Without rounding, a simulated read ends at a stop, and so can be compared with the log's.
    # The log has its own chance misses, so the simulation adds none.
    unrounded = [
        model.with_rules(
            model.rules.changed(step=1, tail_tokens=0, miss_rate=0.0)
        ).without_chance_misses()
        for model in logged
    ]
    for _ in range(_MOST_PASSES):
        simulated = reads_by_row(Replayer(recording, unrounded).plan(LogSetup()))
        if not evidence.note_differences(simulated):
            break
    if recording.outlined is None:
        return recording
    evidence.release_first_uses()
    is_edited = recording.outlined.is_edited | evidence.edited_history()
    return replace(recording, outlined=replace(recording.outlined, is_edited=is_edited))


def name_occasions(recording: Recording, sizes: Sizes) -> None:
    """Gives each history that an agent is known to have lost the segment of what it came after.

    After an event, a loss on a best-effort cache is an edit too, and no matter of chance.
    """
    prompts, requests = recording.prompts, sizes.requests
    stops = prompts.stops
    losses = np.flatnonzero(is_known_loss(stops) & (stops["cause"] != TOO_SHORT))
    lost_history = requests_with(prompts, losses[stops["slot"][losses] == NO_SLOT])
    losses = losses[lost_history[owners_of(prompts, losses)]]
    owners = owners_of(prompts, losses)
    stops["cause"][losses[np.isin(situations(sizes)[owners], EVENTS)]] = CHANGED

    edits = losses[(stops["cause"][losses] == CHANGED) & requests.is_from_agent[owners]]
    # An expired prefix that the provider found changed needs no estimate, so its stop is named too.
    estimated, owners = recording.estimated_stops
    named = np.append(edits, estimated[np.isin(requests.miss_reason[owners], PART_CHANGED)])
    stops["segment"][named] = segments_after(occasions(sizes)[owners_of(prompts, named)])


def _fated_draws(alive: Floats, was_lost: Bools) -> Floats:
    """Returns draws that give each request its logged fate, and are otherwise spread evenly.

    An entry survives if the request's draw is below its chance of being `alive`.
    """
    evenly_spread = np.arange(len(alive)) * _GOLDEN_RATIO % 1
    surviving_draws = alive * evenly_spread
    losing_draws = alive + (1 - alive) * evenly_spread
    return np.where(was_lost & (alive < 1), losing_draws, surviving_draws)


class _Evidence:
    """What the log's reads say of each stop. It changes the recording's stops in place."""

    def __init__(self, recording: Recording, logged: Sequence[Model]) -> None:
        """Also gives each stop the cause that its miss will have, should it be withheld."""
        requests = recording.log.requests
        self._stops = stops = recording.prompts.stops
        self._is_outlined = recording.outlined is not None
        self._prompts, self._models = recording.prompts, requests.model
        # Each of the arrays below has an element for each stop.
        read = np.where(requests.is_billed, requests.usage[:, READ], -1)
        self._read = self._by_stop(read.astype(STOP["tokens"]))
        """The logged read of the stop's request, or -1 if that has no usage."""
        on_grid = self._by_stop(are_grids(logged)[requests.model])
        self._unread = (stops["tokens"] > self._read) & (stops["key"] != 0) & (self._read >= 0)
        """The stop could have an entry, but the logged read ended before it."""
        # The logged read fell short of the stop by no more than a grid rounds off.
        rounded_off = on_grid & (self._read > 0) & (stops["tokens"] - self._read < ROUNDING)
        if not self._is_outlined:
            self._unread &= ~rounded_off  # there is no stop at the read to fall back on
        is_best_effort = np.array([model.chance_misses is not None for model in logged])
        cause = np.full(len(stops), CHANGED, np.uint8)
        cause[on_grid | self._by_stop(is_best_effort[requests.model])] = EVICTED
        cause[rounded_off] = TOO_SHORT
        stops["cause"] = np.where(has_flag(stops, WITHHELD), stops["cause"], cause)

    def _by_stop(self, by_request: Array) -> Array:
        return by_request.repeat(self._prompts.end - self._prompts.first)

    def edited_history(self) -> Bools:
        """Returns which requests have turned out to differ from what they had sent before."""
        stops = self._stops
        is_changed = is_known_loss(stops) & (stops["cause"] == CHANGED)
        is_history = stops["slot"] == NO_SLOT  # only what conversations share has a slot
        return requests_with(self._prompts, np.flatnonzero(is_changed & is_history))

    def note_differences(self, simulated: Ints) -> bool:
        """Flags where these simulated reads differ from the log's, and returns whether any did."""
        stops = self._stops
        simulated_read = self._by_stop(simulated.astype(STOP["tokens"]))
        # The simulation read these stops, and the log did not.
        withheld = self._unread & (stops["tokens"] <= simulated_read)
        if self._is_outlined:
            withheld |= self._alike_only_in_length(withheld)
        withheld &= ~has_flag(stops, WITHHELD)
        # The log's read ended at these stops, and the simulation's fell short of them.
        ends_logged_read = stops["tokens"] == self._read
        warm = ends_logged_read & (simulated_read < self._read) & ~has_flag(stops, WARM)
        stops["flags"][withheld] |= WITHHELD
        stops["flags"][warm] |= WARM
        keyless = np.flatnonzero(warm & (stops["key"] == 0))  # a stop needs a key to be read
        stops["key"][keyless] = made_up_keys(keyless)
        return bool(withheld.any() or warm.any())

    def release_first_uses(self) -> None:
        """Takes WITHHELD from the first use of each shared prefix, where it is blamed on eviction.

        All uses of a length that is never read were withheld, but nothing can have been evicted
        before the first.
        """
        stops = self._stops
        shared = np.flatnonzero(stops["slot"] != NO_SLOT)
        _, first_uses = np.unique(self._keys_with_model(shared), return_index=True)
        firsts = shared[first_uses]
        clear_flag(stops, firsts[stops["cause"][firsts] == EVICTED], WITHHELD)

    def _alike_only_in_length(self, withheld: Bools) -> Bools:
        """Returns all stops of each shared prefix that is `withheld` somewhere and read nowhere.

        An outline takes prefixes of one length to be the same. If the log never reads one, though
        it could have, they were different content.
        """
        suspects = withheld & (self._stops["slot"] != NO_SLOT)
        if not suspects.any():
            return np.zeros_like(withheld)
        # Only stops with a suspect's key can be of its prefix, and those are few.
        keys_of_stops = self._stops["key"]
        related = np.flatnonzero(are_among(keys_of_stops, keys_of_stops[suspects]))
        prefixes = self._keys_with_model(related)
        never_read = np.setdiff1d(prefixes[suspects[related]], prefixes[~self._unread[related]])
        are_alike = np.zeros_like(withheld)
        are_alike[related] = are_among(prefixes, never_read)
        return are_alike

    def _keys_with_model(self, indices: Ints) -> Keys:
        """Returns these stops' keys, changed so that one prefix has another key on each model."""
        models = self._models[owners_of(self._prompts, indices)]
        return np.asarray(keys.mix(self._stops["key"][indices], models.view(np.uint64)))
