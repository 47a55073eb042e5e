"""Requests as their source sends them, before they have prompts."""

from collections.abc import Callable

import numpy as np

from cachecast.core.arrays import Array, Bools, Floats, Ints
from cachecast.core.columns import TimedColumns, zero


class Requests(TimedColumns):
    """Some requests of one workload. Numbers count from 0."""

    time: Floats = zero(np.float64)
    first_token: Floats
    """Seconds until the reply begins, besides any prefill."""
    output: Ints
    model: Ints = zero()
    """Which of the workload's models."""
    members: Ints = zero()
    """By request and population, in the order of the context's populations."""
    conversation: Ints = zero()
    """Negative for a logged request that is part of none."""
    turn: Ints = zero()
    worker: Ints = zero()
    case: Ints = zero()
    combination: Ints = zero()
    """Of the values in a suite's `across`, which are its digits in the order written."""
    run: Ints = zero()
    test: Ints = zero()
    """The number of the name of the test that sent it, in a measured suite."""
    ticket: Ints = zero()
    """Above 0 if the sender waits to hear how long the prefill took."""
    log_row: Ints = zero()
    """Where the request is in its recording."""
    log_file: Ints = zero()
    longest_reply: Floats = zero(np.float64)
    """If above 0, a log shows that the whole reply took no more seconds than this."""

    calls: Array = zero()
    """In a history: the call itself and the earlier ones that can matter. See growth.py."""
    epoch: Array = zero()
    """How often the history has been cut back."""
    kept: Array = zero()
    """Tokens that a cut just now has kept of the old history."""
    final: Bools = zero(np.bool_)
    """No call of this conversation follows, so what is remembered of it can go."""


LABELS: dict[str, Callable[[Requests], Ints]] = {
    "conversation": lambda requests: requests.conversation,
    "turn": lambda requests: requests.turn,
    "worker": lambda requests: requests.worker,
    "case": lambda requests: requests.case,
    "run": lambda requests: requests.run,
    "test": lambda requests: requests.test,
}
"""The columns that users can name, besides their own populations and loops."""

RESERVED = frozenset(
    "request conversation worker run case turn random round_robin "
    "workload model cache day hour source".split()
)
"""The words that `per`, `routing.by` and `by` take already, so no population or loop has them."""
