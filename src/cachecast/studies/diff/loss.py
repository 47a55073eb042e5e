"""What the second of two requests reads, and what it could have read. A session serves both."""

from typing import NamedTuple

import numpy as np

from cachecast.billing.tariff import tariff_of
from cachecast.cache import usage
from cachecast.client.breakpoints import RefusedError
from cachecast.core.arrays import Array
from cachecast.core.errors import InputError
from cachecast.prompts.index import Blocks
from cachecast.providers.markers import LONG
from cachecast.providers.model import Model
from cachecast.simulation.live import LiveRequest, LiveSession
from cachecast.simulation.session import Reply
from cachecast.studies.diff.overlap import shared_weights
from cachecast.studies.diff.pair import Side
from cachecast.wire.first_change import FirstChange


class Loss(NamedTuple):
    """What a change costs the second request, in its tokens and in dollars."""

    stops: Array
    """Its stops, with the breakpoints that count."""
    shared: int
    """The beginning that the two have alike."""
    read: int
    lost: int
    """What it could have read too, had all that the two have in common come first."""
    cost: float


def loss_of(
    first: Side, second: Side, change: FirstChange, model: Model, shares_cache: bool
) -> Loss:
    """Returns what the change costs the second request, or raises InputError if one is refused."""
    session = LiveSession(model)
    first_stops = _served(session, first.request, "first").stops
    if not shares_cache:
        session = LiveSession(model)
    reply = _served(session, second.request, "second")
    read = int(reply.tokens[usage.READ])

    shared, in_common = _shared_and_common(first, second, change, reply.stops)
    if model.rules.has_breakpoints:
        in_common = min(in_common, _marked_end(first_stops), _marked_end(reply.stops))
    elif in_common == shared and shares_cache:
        # A cache can match text only up to a stop, so what is alike after the last is no loss.
        in_common = _matched(first_stops, reply.stops)
    lost = max(_best_read(model, in_common, first_stops, reply.stops) - read, 0)
    cost = _cost_of_loss(model, reply.stops, read, lost)
    return Loss(stops=reply.stops, shared=shared, read=read, lost=lost, cost=cost)


def _cost_of_loss(model: Model, stops: Array, read: int, lost: int) -> float:
    """Returns how much more the `lost` tokens, which follow those read, cost than a read would."""
    # Tokens up to the last long breakpoint are written for the long lifetime.
    is_long = (stops["mark"] == LONG) & (stops["tokens"] >= model.rules.min_tokens)
    long_end = stops["tokens"][is_long].max(initial=0)
    missed = np.zeros((1, usage.CLASSES))
    missed[0, usage.LONG_WRITE] = np.clip(long_end - read, 0, lost)
    missed[0, usage.WRITE] = lost - missed[0, usage.LONG_WRITE]
    return float(tariff_of(model).mean_prices(stops["tokens"][-1]).cost_above_read(missed))


def _served(session: LiveSession, request: LiveRequest, which: str) -> Reply:
    try:
        return session.serve(request)
    except RefusedError as error:
        raise InputError(f"the {which} request would be refused: {error}") from None


def _shared_and_common(
    first: Side, second: Side, change: FirstChange, stops: Array
) -> tuple[int, int]:
    """Returns how many tokens the two begin with alike, and how many they have in common in all.

    The second count takes in text after the change too, up to the second request's last breakpoint
    if it has one.
    """
    pieces = second.pieces
    shared = before_block = np.append(0, second.weights)[change.block]
    if change.shared_characters:
        block, counter = pieces[change.block].block, pieces[change.block].counter
        shared += counter.scale(block) * counter.of_text(block.text[: change.shared_characters])
    marked = [index for index, stop in block_ends(second, stops) if stop["mark"]]
    cached = pieces[change.block : max(marked, default=len(pieces)) + 1]
    weights = shared_weights(first.blocks[change.block :], cached)
    through_changed_block = max(shared, before_block + sum(weights[:1]))
    in_common = through_changed_block + sum(weights[1:])
    return round(second.tokens_within(shared)), round(second.tokens_within(in_common))


def block_ends(side: Side, stops: Array) -> list[tuple[int, Array]]:
    """Returns the index of each block of content in the body, and the stop at its end."""
    content = [index for index, block in enumerate(side.blocks) if not block.is_setting]
    return list(zip(content, stops[stops["blocks"] > 0], strict=False))


def _marked_end(stops: Array) -> int:
    """Returns the tokens up to the last breakpoint, or 0 if there is none."""
    return int(stops["tokens"][stops["mark"] > 0].max(initial=0))


def _matched(first: Array, second: Array) -> int:
    """Returns the tokens of the longest prefix that both prompts have a stop for."""
    is_shared = np.isin(second["key"], first["key"]) & (second["key"] != 0)
    return int(second["tokens"][is_shared].max(initial=0))


def _best_read(model: Model, in_common: int, first: Array, second: Array) -> int:
    """Returns what the second request would read if all that is in common came first.

    Each prompt is sent as two blocks: the common tokens with a breakpoint, and a rest of its own.
    """
    session = LiveSession(model)
    for number, stops in enumerate([first, second]):
        rest = max(int(stops["tokens"][-1]) - in_common, 0)
        sizes = np.array([in_common, rest] if rest else [in_common])
        ones = np.ones(len(sizes), np.int64)
        blocks = Blocks(
            id=np.array([0, 1 + number])[: len(sizes)],
            tokens=sizes,
            marker=np.array([1, 0])[: len(sizes)],
            blocks=ones,
            messages=ones,
        )
        request = LiveRequest(time=number, blocks=blocks, markers=[False, True], auto=0)
        reply = session.serve(request)
    return int(reply.tokens[usage.READ])
