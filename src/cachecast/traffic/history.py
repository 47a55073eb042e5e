"""How a conversation's history is cut back, and where its breakpoints go."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import model_validator

from cachecast.core import quantities
from cachecast.core.distribution import Distribution
from cachecast.core.errors import InputError
from cachecast.core.quantities import POSITIVE, Count, Tokens, at_most
from cachecast.core.settings import Settings

BLOCKS_PER_CALL = 2
"""What a call adds to a history unless more is known: the last reply, and a message."""

Turns = Annotated[Count, POSITIVE, at_most(1_000_000)]
Size = Annotated[Tokens, POSITIVE]


class Trim(Settings):
    """Drops the oldest turns: `drop` at a time down to `keep`, or past `at` tokens down to `to`."""

    keep: Turns | None = None
    drop: Turns = 1
    at: Size | None = None
    to: Tokens | None = None

    @model_validator(mode="after")
    def _one_measure(self) -> Self:
        """Requires a limit in turns or one in tokens, and refuses a mix of their keys."""
        by_turns = bool(self.model_fields_set & {"keep", "drop"})
        by_tokens = bool(self.model_fields_set & {"at", "to"})
        if not (self.keep or self.at) or by_turns == by_tokens:
            raise InputError("use turns, {keep: 30, drop: 10}, or tokens, {at: 100k, to: 50k}")
        if (self.to or 0) > (self.at or 0):
            raise InputError("must not be more than `at`", "to")
        return self


class Compact(Settings):
    """Past `at` tokens a call writes a summary, and the history starts again at `to` tokens."""

    at: Size
    to: Tokens
    summary: Tokens | None = None
    """How much of `to` the call writes; all of it by default. The rest is kept turns."""
    cold_at: Size | None = None
    """A lower threshold, for when the pause has outlasted the cache anyway."""

    @model_validator(mode="after")
    def _shrinks(self) -> Self:
        lowest_threshold = min(self.at, self.cold_at or self.at)
        if self.to >= lowest_threshold:
            raise InputError("must be less than `at` and `cold_at`", "to")
        if (self.summary or 0) > self.to:
            raise InputError("is a part of `to`, and so must be no more than that", "summary")
        return self


class Breakpoints(Settings):
    """On the `last` so many calls, and on the newest `strides` multiples of `stride` calls."""

    last: Annotated[Count, at_most(4)] = 1
    stride: Turns | None = None
    strides: Annotated[Count, POSITIVE, at_most(4)] | None = None

    @model_validator(mode="after")
    def _stride_if_needed(self) -> Self:
        needs_stride = self.strides or not self.last
        if needs_stride and not self.stride:
            raise InputError("needs a stride, like {stride: 8}")
        return self


def named_breakpoints(value: Any) -> Any:
    """Returns the keys that a name like `last_two` stands for. Any other value is unchanged."""
    if not isinstance(value, str):
        return value
    match quantities.word(value):
        case "last":
            return {"last": 1}
        case "last_two":
            return {"last": 2}
    raise InputError("use last, last_two, or keys like {last: 1, stride: 8}")


@dataclass(frozen=True)
class History:
    """A history segment, with all that its model and the rest of its prompt settle."""

    adds: Distribution
    blocks: int
    trim: Trim | None
    compact: Compact | None
    lifetime: float
    """A pause this long finds the history cold."""
    last: int = 0
    """How many of the last calls have a breakpoint."""
    stride: int = 0
    strides: int = 0
    """So many of the newest calls whose number is a multiple of `stride` have one too."""
