"""`against`: how a cost differs from that of an earlier result, or of other logs."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from cachecast.core.errors import InputError
from cachecast.io import files
from cachecast.scenario.schema import BASELINE
from cachecast.studies.results.columns import finished
from cachecast.studies.results.findings import Findings, Row

AGAINST_COLUMNS = ["cost_change", "cost_per_request_change"]

_LARGEST_RESULT = 256 * files.MEBIBYTE
# A miss is named as the cause of a change only if it explains this share of it.
_MAIN_CAUSE = 0.25


class _Miss(msgspec.Struct):
    cause: str
    cost: float
    segment: str | None = None
    path: str | None = None
    kind: str | None = None


class _Totals(msgspec.Struct):
    variant: str
    cost: float | None
    requests: float | None
    cost_without_cache: float | None = None
    model: str | None = None
    unpriced_requests: float | None = None
    summary_requests: float | None = None
    misses: list[_Miss] = []


class _Result(msgspec.Struct):
    results: list[_Totals]
    format: int
    totals: list[_Totals] | None = None


class Earlier(NamedTuple):
    """The baseline that another is held against."""

    path: Path
    totals: _Totals


def is_result(path: Path) -> bool:
    """Returns whether a file is the JSON of a report."""
    if not path.is_file():
        return False
    with files.reading(path), path.open("rb") as file:
        opening = b"".join(file.read(200).split())
    if b'"format":1,"results":' in opening:
        return True
    # A tool may have sorted its keys. A log of many lines is no single document, and fails early.
    if not opening.startswith(b"{") or path.stat().st_size > _LARGEST_RESULT:
        return False
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Result).format == 1
    except (msgspec.ValidationError, msgspec.DecodeError):
        return False


def read_result(path: Path) -> Earlier:
    """Returns the baseline of a saved result, or raises InputError if it has none with a cost."""
    try:
        result = msgspec.json.decode(files.read_text(path, _LARGEST_RESULT), type=_Result)
    except (msgspec.ValidationError, msgspec.DecodeError) as error:
        raise InputError(f"{path}: is no result with a baseline to compare with: {error}") from None
    baselines = [row for row in result.totals or result.results if row.variant == BASELINE]
    if len(baselines) != 1:
        raise InputError(f"{path}: needs one baseline to compare with, and has {len(baselines)}")
    return _checked(path, baselines[0])


def earlier_of(path: Path, baseline: Row) -> Earlier:
    """Returns the baseline that a log was found to have."""
    return _checked(path, msgspec.convert(baseline, _Totals))


def _checked(path: Path, totals: _Totals) -> Earlier:
    if not totals.cost or totals.cost < 0:
        raise InputError(f"{path}: has no cost to compare with")
    return Earlier(path, totals)


def hold_against(found: Findings, earlier: Earlier) -> None:
    """Adds the change to each of the findings' totals, and says what explains the baseline's."""
    before = earlier.totals
    assert before.cost
    for row in found.rows:
        row |= dict.fromkeys(AGAINST_COLUMNS)
    for row in found.totals:
        if _leave_out_the_same(row, before):
            row |= finished(_changes(row, before))
    found.against = {
        "file": earlier.path.name,
        "cost": before.cost,
        "cost_without_cache": before.cost_without_cache,
        "requests": before.requests,
        "unpriced_requests": before.unpriced_requests,
        "summary_requests": before.summary_requests,
        "model": before.model,
        "miss": _main_cause(found.baseline, before),
    }
    found.inputs = [*found.inputs, earlier.path]
    if before.unpriced_requests:
        found.caveats.append(
            f"{earlier.path.name} has requests without a price, which its cost leaves out."
        )


def own_requests(row: Row) -> float:
    """Returns a row's requests that have a price, without the summaries that a replay adds."""
    others = (row.get("summary_requests") or 0) + (row.get("unpriced_requests") or 0)
    return float((row["requests"] or 0) - others)


def _leave_out_the_same(row: Row, before: _Totals) -> bool:
    """Returns whether both have a cost, and as many requests that it does not cover.

    Otherwise a request that has moved to a model without a price would count as a saving.
    """
    unpriced = row.get("unpriced_requests") or 0
    return row["cost"] is not None and unpriced == (before.unpriced_requests or 0)


def _changes(row: Row, before: _Totals) -> Row:
    assert before.cost
    ratio = row["cost"] / before.cost
    per_request = None
    requests, requests_before = own_requests(row), own_requests(msgspec.structs.asdict(before))
    if requests and requests_before:
        per_request = ratio * requests_before / requests - 1
    return {"cost_change": ratio - 1, "cost_per_request_change": per_request}


def _main_cause(row: Row, before: _Totals) -> Row | None:
    """Returns the miss whose cost has moved most in the way that the bill has, if it matters."""
    assert before.cost
    rise = (row["cost"] or 0) - before.cost
    # More requests, longer prompts and higher prices make every miss dearer, and are not its doing.
    growth = 1.0
    if row["cost_without_cache"] and before.cost_without_cache:
        growth = row["cost_without_cache"] / before.cost_without_cache
    moved: dict[tuple[Any, ...], float] = {}
    rows: dict[tuple[Any, ...], Row] = {}
    for weight, own in ((-growth, map(msgspec.structs.asdict, before.misses)), (1, row["misses"])):
        for miss in own:
            key = miss["cause"], miss["path"] or miss["segment"], miss["kind"]
            moved[key] = moved.get(key, 0) + weight * miss["cost"]
            rows[key] = miss
    if not moved or not rise:
        return None
    key = max(moved, key=lambda key: moved[key] / rise)
    return rows[key] if moved[key] / rise >= _MAIN_CAUSE else None
