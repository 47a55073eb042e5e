"""Puts a recording's estimates into its stops, as they are under one outlook."""

import numpy as np

from cachecast.cache import stops as flag
from cachecast.cache.causes import EVICTED, TOO_SHORT
from cachecast.cache.stops import NO_SLOT, Prompts, clear_flag, has_flag
from cachecast.core.arrays import Floats, spread_out
from cachecast.core.outlook import Outlook
from cachecast.providers.markers import LONG
from cachecast.replaying import sizes
from cachecast.replaying.lone_prefixes import made_up_keys
from cachecast.replaying.recording import Estimates, Recording


def drop_chance_misses(prompts: Prompts, staying: Floats) -> None:
    """Lets these prompts read what the logged cache lost by chance.

    `staying` has, for each prompt, the share of such misses that is kept.
    """
    stops, indices, owners = prompts.stops, prompts.indices(), prompts.owners()
    is_miss = (stops["cause"][indices] == EVICTED) & has_flag(stops, flag.WITHHELD)[indices]
    has_missed = np.bincount(owners, is_miss, minlength=len(staying)) > 0
    stays = spread_out(staying * has_missed)
    clear_flag(stops, indices[is_miss & ~stays[owners]], flag.WITHHELD | flag.ESTIMATED)


def drop_edits(prompts: Prompts) -> None:
    """Lets these prompts read every prefix that was alive, and that the log shows as unread."""
    stops, indices = prompts.stops, prompts.indices()
    could_be_read = (stops["key"][indices] != 0) | has_flag(stops, flag.ESTIMATED)[indices]
    is_loss = could_be_read & (stops["cause"][indices] != TOO_SHORT)
    clear_flag(stops, indices[is_loss], flag.WITHHELD | flag.ESTIMATED)


def shorten_histories(
    recording: Recording, prompts: Prompts, model: int, minimum: int, outlook: Outlook
) -> None:
    """Moves the share of each history that is expected to be lost to the stop that follows it.

    That is done for one logged `model`. `minimum` is the shortest prefix that is read on it now.
    """
    assert recording.estimates
    tokens = prompts.stops["tokens"]
    indices, owners = recording.estimated_stops
    is_estimate = prompts.stops["flags"][indices] & flag.ESTIMATED > 0  # a setting may void it
    is_estimate &= recording.log.requests.model[owners] == model
    history, owners = indices[is_estimate] - 1, owners[is_estimate]

    whole = tokens[history].astype(np.int64)
    kept = recording.estimates.kept_tokens(owners, whole, outlook)
    # A share is the mean of all and nothing, so it must not be lost for being under the minimum.
    kept = np.maximum(kept, np.minimum(whole, minimum))
    # A large share reaches into the head too.
    up_to_history = Prompts(prompts.first[owners], history + 1, prompts.stops)
    shortened = up_to_history.indices()
    tokens[shortened] = np.minimum(tokens[shortened], kept[up_to_history.owners()])


def scale_warm_heads(estimates: Estimates, prompts: Prompts, outlook: Outlook) -> None:
    """Lengthens or shortens the part of each head that a forecast takes to be warm."""
    if estimates.warmth.is_known:
        return
    tokens = prompts.stops["tokens"]
    warm = np.flatnonzero(has_flag(prompts.stops, flag.WARM))
    scaled = (tokens[warm] * estimates.warmth.at(outlook)).round()
    tokens[warm] = np.minimum(scaled, tokens[warm + 1])  # the rest of the head comes next


def warm_possible_reads(prompts: Prompts) -> None:
    """Makes readable each prefix that a forecast holds possible, but not likely."""
    possible = np.flatnonzero(has_flag(prompts.stops, flag.POSSIBLE))
    prompts.stops["key"][possible] = made_up_keys(possible)
    prompts.stops["flags"][possible] = flag.WARM | flag.LOOKUP


def release_guessed_heads(recording: Recording, prompts: Prompts) -> None:
    """Lets a longer lifetime read the guessed heads that seemed alive, and went unread.

    The true head was probably another one, which had expired. The prompts must have their marks.
    """
    if recording.has_guessed_head is None:
        return
    stops, heads = prompts.stops, recording.guessed_heads
    is_longer = stops["mark"][heads] == LONG
    is_longer &= recording.prompts.stops["mark"][heads] != sizes.LONG
    clear_flag(stops, heads[is_longer], flag.WITHHELD)


def follow_other_sessions(recording: Recording, prompts: Prompts, outlook: Outlook) -> None:
    """Lets an agent's unlogged sessions change their lifetime too, at the two ends of the range.

    They share its head. With a longer lifetime they may keep that warm wherever the log found it
    cold, and with a shorter one nowhere. The prompts must have their final marks.
    """
    requests = recording.log.requests
    if not requests.is_from_agent.any():
        return
    stops, owners = prompts.stops, prompts.owners()
    is_head = (stops["slot"] != NO_SLOT) & requests.is_from_agent[owners] & (stops["mark"] > 0)
    is_long = stops["mark"] == LONG
    was_long = recording.prompts.stops["mark"] == sizes.LONG
    if outlook.is_best:
        stops["flags"][is_head & is_long & ~was_long] |= flag.WARM
    elif outlook.is_worst:
        clear_flag(stops, is_head & was_long & ~is_long, flag.WARM)
