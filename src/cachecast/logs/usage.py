"""Logs that hold the provider's usage figures, as one table of requests."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import polars as pl

from cachecast.cache.records import CLASS_NAMES
from cachecast.core.quantities import MOST_TOKENS

TOKENS = list(CLASS_NAMES)
Tokens = Annotated[int, msgspec.Meta(ge=0, le=MOST_TOKENS)]
_COUNTS = list[Tokens]
_ANTHROPIC_COUNTS = [
    f"{kind}_tokens" for kind in ("cache_read_input", "cache_creation_input", "input", "output")
]


class Request(NamedTuple):
    """A row of the table. Its token counts are disjoint."""

    line: int
    id: str | None
    """Rows with the same id are one request, across files too."""
    parent: str | None
    """The request whose prompt this one continues."""
    thread: str | None
    time: Any
    replied: Any
    model: str | None
    tier: str | None
    """What changes its price, like service_tier=flex."""
    human: bool
    """It begins a turn, and is not a step in a tool loop."""
    reset: bool
    """The history before it was compacted."""
    subagent: bool
    read: int
    write: int
    long_write: int
    uncached: int
    output: int


SCHEMA = {
    name: pl.Int64 if kind is int else pl.Boolean if kind is bool else pl.String
    for name, kind in Request.__annotations__.items()
}


@dataclass
class Skipped:
    """What was left out, by reason, and where it was first met."""

    counts: Counter[str] = field(default_factory=Counter)
    places: dict[str, str] = field(default_factory=dict)

    def add(self, reason: str, path: Path, line: int | None = None, count: int = 1) -> None:
        self.counts[reason] += count
        self.places.setdefault(reason, f"{path.name}:{line}" if line else path.name)

    @property
    def notes(self) -> list[str]:
        return [
            f"Skipped {count:,} {reason.replace('(s)', 's' * (count > 1))}, "
            f"{'first ' * (count > 1)}at {self.places[reason]}."
            for reason, count in self.counts.items()
        ]


@dataclass(frozen=True)
class UsageLog:
    path: Path
    frame: pl.DataFrame
    """With the columns of Request; `time` and `replied` are microseconds."""
    dated: bool = True
    whole_prompts: bool = False
    """The client is known to put a breakpoint at the end of every prompt."""
    notes: tuple[str, ...] = ()


def counts(values: list[Any]) -> list[int] | None:
    """None unless all are counts of tokens, however they are written."""
    try:
        return msgspec.convert(values, _COUNTS, strict=False)
    except msgspec.ValidationError:
        return None


def tier_of(usage: dict[str, Any]) -> str | None:
    plain = (None, "standard", "default", "auto", "global", "not_available", "")
    keys = ("service_tier", "speed", "inference_geo")
    return ",".join(f"{k}={usage[k]}"[:40] for k in keys if usage.get(k) not in plain) or None


def anthropic_tokens(usage: dict[str, Any]) -> list[int] | None:
    """None if the figures are not counts. Old logs do not split writes, and had only 5m."""
    split = usage.get("cache_creation")
    long = split.get("ephemeral_1h_input_tokens") or 0 if isinstance(split, dict) else 0
    found = counts([long, *[usage.get(name) or 0 for name in _ANTHROPIC_COUNTS]])
    if found is None:
        return None
    long, read, written, uncached, output = found
    tokens = [read, max(written - long, 0), long, uncached, output]
    for step in usage["iterations"] if isinstance(usage.get("iterations"), list) else []:
        # The top-level figures leave out the provider's own compaction.
        if isinstance(step, dict) and step.get("type") == "compaction":
            tokens = [a + b for a, b in zip(tokens, anthropic_tokens(step) or [0] * 5, strict=True)]
    return tokens
