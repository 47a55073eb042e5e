"""The one normaliser of usage: it counts each token once, whichever way a provider reports it."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from cachecast.core import wording
from cachecast.core.arrays import Bools, Ints, first_true
from cachecast.io.rows import Fault
from cachecast.logs.rows import Tokens
from cachecast.providers.prices import ServiceTier

ABSENT = -1
_STANDARD = ("standard", "default", "auto", "global", "not_available")
_LONGEST_TIER = 40


class _Counts(msgspec.Struct, array_like=True, gc=False):
    """msgspec compiles a struct's type once, but that of a bare list at every call."""

    values: list[Tokens]


class ReportedUsage(NamedTuple):
    """Counts as the log has them, or ABSENT. fields.py says what each is."""

    input: Ints
    whole_input: Ints
    read_apart: Ints
    write_apart: Ints
    read_within: Ints
    write_within: Ints
    read: Ints
    write: Ints
    short_write: Ints
    long_write: Ints
    output: Ints
    thoughts: Ints
    tool_input: Ints

    @classmethod
    def of(cls, size: int, **counts: Ints) -> "ReportedUsage":
        """Returns so many rows, in which all but these counts are absent."""
        return cls(**dict.fromkeys(cls._fields, np.full(size, ABSENT)) | counts)

    @property
    def given_input(self) -> Ints:
        """Returns the count of the input, which may or may not hold the cached tokens."""
        return np.where(self.whole_input != ABSENT, self.whole_input, self.input)


class Normalised(NamedTuple):
    """Usage by request and class, and what a reader may want to say of how it was read."""

    usage: Ints
    doubt: Literal["too small", "large enough"] | None = None
    """The inputs were too small to hold the cached tokens as their names say, or large enough to
    hold them though their names say otherwise."""


def normalised(reported: ReportedUsage, stated: str | None, fault: Fault) -> Normalised:
    """Returns counts that do not overlap, or raises the fault of a row that cannot be settled.

    `stated` is "included" or "separate" if the user says whether the input holds cached tokens.
    """
    input_count = reported.given_input.clip(0) + reported.tool_input.clip(0)
    read = np.max([reported.read_apart, reported.read_within, reported.read], axis=0).clip(0)
    long = reported.long_write.clip(0)
    by_lifetime = reported.short_write.clip(0) + long
    written = np.max([reported.write_apart, reported.write_within, reported.write, by_lifetime], 0)
    cached = read + written
    included, doubt = _includes_cached(reported, input_count, cached, stated, fault)
    uncached = np.where(included, input_count - cached, input_count)
    output = reported.output.clip(0) + reported.thoughts.clip(0)
    return Normalised(np.stack([read, written - long, long, uncached, output], axis=1), doubt)


def _includes_cached(
    reported: ReportedUsage, input_count: Ints, cached: Ints, stated: str | None, fault: Fault
) -> tuple[Bools, Any]:
    """Returns which rows' inputs include their cached tokens, and any `Normalised.doubt`.

    The names of a row's fields decide, unless the user has `stated` it or the counts rule it out.
    """
    surely_within = _any_present(reported.read_within, reported.write_within)
    within = surely_within | _any_present(reported.whole_input)
    apart = ~within & _any_present(
        reported.read_apart, reported.write_apart, reported.short_write, reported.long_write
    )
    if stated:
        surely_within = within = np.full(len(input_count), stated == "included")
        apart = ~within
    too_small = ~apart & (input_count < cached)
    if (row := first_true(too_small & surely_within)) is not None:
        raise fault(
            row,
            "more tokens are cached than the input holds. If it leaves them out, add "
            + wording.setting("log.cached", "separate"),
        )
    if too_small.any():  # the name of the input misled, so it is trusted in no row
        return surely_within, "too small"
    if (row := first_true(~within & ~apart & (cached > 0))) is not None:
        raise fault(
            row,
            "its field names do not say whether the input includes the cached tokens; add "
            f"{wording.setting('log.cached', 'included')} or "
            f"{wording.setting('log.cached', 'separate')}",
        )
    # Some tracing tools keep Anthropic's names, but add the cached tokens to the input.
    doubtful = apart & (cached > 0)
    if not stated and doubtful.any() and (input_count >= cached)[doubtful].all():
        return within, "large enough"
    return within, None


def _any_present(*columns: Ints) -> Bools:
    return np.asarray(np.max(columns, axis=0) != ABSENT)


def anthropic_counts(usage: Mapping[str, Any]) -> list[int] | None:
    """Returns the six counts in an Anthropic `usage` object, or None if any is not a count.

    They are the uncached input, read, all writes, short writes, long writes, and last the output.
    """
    split = usage.get("cache_creation")
    if not isinstance(split, dict):  # old logs do not split writes, and had only 5m
        split = {}
    figures = [
        usage.get("input_tokens"),
        usage.get("cache_read_input_tokens"),
        usage.get("cache_creation_input_tokens"),
        split.get("ephemeral_5m_input_tokens"),
        split.get("ephemeral_1h_input_tokens"),
        usage.get("output_tokens"),
    ]
    return counts([figure or 0 for figure in figures])


def anthropic_usage(rows: list[list[int]], fault: Fault) -> Ints:
    """Returns tokens by request and class. Each row has the six counts of `anthropic_counts`."""
    by_request = np.array(rows, np.int64).reshape(-1, 6)  # so that no rows still give six columns
    uncached, read, all_writes, short_writes, long_writes, output = by_request.T
    reported = ReportedUsage.of(
        len(rows),
        input=uncached,
        read_apart=read,
        write_apart=all_writes,
        short_write=short_writes,
        long_write=long_writes,
        output=output,
    )
    return normalised(reported, stated=None, fault=fault).usage


def add_compaction(usage: Ints, iterations: Mapping[int, list[Any]], fault: Fault) -> None:
    """Adds the tokens of each compaction to its request's row of `usage`, in place.

    Anthropic leaves them out of a request's totals, and lists them as a step in its `iterations`,
    which are given here by row.
    """
    rows, steps = [], []
    for row, listed in iterations.items():
        for step in listed:
            if not (isinstance(step, dict) and step.get("type") == "compaction"):
                continue
            figures = anthropic_counts(step)
            if figures is None:
                raise fault(row, "the usage of its compaction is not whole, positive counts")
            rows.append(row)
            steps.append(figures)
    if rows:
        np.add.at(usage, rows, anthropic_usage(steps, fault))


def counts(values: list[Any]) -> list[int] | None:
    """Returns the values as counts of tokens, however they are written, or None if any is not."""
    try:
        return msgspec.convert([values], _Counts, strict=False).values
    except msgspec.ValidationError:
        return None


def tier_of(service_tier: object, speed: object, inference_geo: object) -> ServiceTier:
    """Returns the tier that these fields name. All the ways to say standard are the same."""
    return _tier(str(service_tier or ""), str(speed or ""), str(inference_geo or ""))


@lru_cache
def _tier(*texts: str) -> ServiceTier:
    return ServiceTier._make(map(_tier_word, texts))


def _tier_word(text: str) -> str:
    """Returns the name of a tier in lower case, or "" if it means the standard one."""
    word = text.lower()[:_LONGEST_TIER]
    if word in _STANDARD:
        return ""
    return word
