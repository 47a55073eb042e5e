"""Calls as a format finds them among a tool's own objects, and the log that they make."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cachecast.core.arrays import Bools
from cachecast.io.inputs import InputFile
from cachecast.logs.assembly import completed
from cachecast.logs.call_times import call_times
from cachecast.logs.format import Format, Json, one_by_one
from cachecast.logs.models import LoggedModel
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log, LoggedRequests, keys_of
from cachecast.logs.sketches import Sketch, sketch_of
from cachecast.logs.usage.audit import Audit
from cachecast.logs.usage.layout import Layout
from cachecast.logs.usage.normalise import ABSENT
from cachecast.logs.usage.numbers import numbers_in
from cachecast.logs.usage.requests import as_habit, billed_requests
from cachecast.logs.usage.skips import ONLY_A_CHARGE, WITHOUT_USAGE
from cachecast.logs.usage.steps import Iterations, says_more
from cachecast.logs.usage.tiers import BATCH
from cachecast.providers.prices import ServiceTier


class Call(NamedTuple):
    """One call to a model. `LoggedRequests` says what most fields mean.

    Names, ids and times may be whatever JSON value the log has for them.
    """

    line: int
    usage: Mapping[str, Any]
    """As the log has it, with any stated cost. The format's `Layout` says what its fields are."""
    model: Any = None
    host: Any = None
    tier: ServiceTier = ServiceTier()
    includes_cached: bool | None = None
    """Takes the place of the layout's word on it."""
    id: Any = None
    parent: Any = None
    """In an agent's log, None stands for the call before it in its thread."""
    thread: Any = None
    session: Any = None
    copy_of: Any = None
    batch_id: Any = None
    sent: Any = None
    replied: Any = None
    body: Any = None
    is_sum: bool = False
    is_human: bool = False
    was_compacted: bool = False
    is_subagent: bool = False
    events: int = 0
    miss_reason: int = 0
    refusal: int = 0
    declined_for: Any = None
    """As in `Iterations`."""

    def in_batch(self) -> "Call":
        """Returns the call at a batch's prices, whatever tier its reply names."""
        return self._replace(tier=self.tier._replace(service_tier=BATCH))


# The fields of a call that become columns of the same names.
_IDS = ("id", "parent", "thread", "session", "copy_of", "batch_id")
_AS_THEY_ARE = "is_sum is_human was_compacted is_subagent events miss_reason refusal".split()

Calls = Callable[[InputFile, Reading], Iterable[Call]]


def call_format(
    name: str, recognises: Callable[[Json], bool], calls: Calls, layout: Layout
) -> Format:
    """Returns the format whose files hold these calls."""

    def read(file: InputFile, reading: Reading) -> Log:
        return log_of_calls(file, calls(file, reading), layout, reading)

    return Format(name, recognises, one_by_one(read))


def log_of_calls(file: InputFile, found: Iterable[Call], layout: Layout, reading: Reading) -> Log:
    """Returns the log of a file's calls, and counts those that cannot be billed as skipped."""
    calls: list[Call] = []
    sketches: list[Sketch | None] = []
    for call in found:
        if call.body is None:
            sketches.append(None)
            calls.append(call)
        else:  # a body that repeats is let go at once
            logged = LoggedModel(_name(call.model), host=_name(call.host) or layout.host)
            place = f"{file}:{call.line}"
            sketches.append(sketch_of(call.body, logged, bool(call.usage), place, reading))
            calls.append(call._replace(body=None))
    if not calls:
        return Log.empty(file)
    numbers = numbers_in([call.usage for call in calls], layout)
    audit = Audit.of(file, np.array([call.line for call in calls]), numbers, layout, reading)
    has_steps = np.array([says_more(call.usage.get("iterations")) for call in calls])
    has_body = np.array([sketch is not None for sketch in sketches])
    kept = np.flatnonzero(_can_be_billed(audit, has_steps | has_body))
    if not len(kept):
        return Log.empty(file)
    if len(kept) < len(calls):
        calls, sketches = [calls[row] for row in kept], [sketches[row] for row in kept]
        audit = audit.take(kept)

    columns = Call._make(zip(*calls, strict=True))._asdict()
    log = _timed(file, _requests(columns, audit), columns, audit)
    iterations = {
        int(row): Iterations(calls[row].usage["iterations"], calls[row].declined_for)
        for row in np.flatnonzero(has_steps[kept])
    }
    return completed(log, iterations, sketches, reading)


def _can_be_billed(audit: Audit, has_more: Bools) -> Bools:
    """Returns which calls have readable usage, or else `has_more`, and counts the others."""
    numbers = audit.numbers
    is_kept = np.ones(numbers.size, np.bool_)
    for field, rows in numbers.unreadable():
        audit.skip(rows & is_kept, f"row(s) whose {field.name} is not a count", is_loss=True)
        is_kept &= ~rows
    if audit.layout.is_settled:
        within = (numbers.values("read_within"), numbers.values("write_within"))
        is_impossible = np.nansum(within, axis=0) > numbers.values("whole_input")
        audit.skip(is_kept & is_impossible, "row(s) with more cached tokens than input", True)
        is_kept &= ~is_impossible
    readable = np.flatnonzero(is_kept)
    of_readable = audit.take(readable)
    of_readable.refuse_strangers()
    reported = of_readable.numbers.reported
    has_counts, has_input = np.zeros((2, numbers.size), np.bool_)
    has_counts[readable], has_input[readable] = reported.has_counts, reported.given_input != ABSENT
    name = audit.name_of("input", "whole_input")
    audit.skip(has_counts & ~has_input, f"row(s) with {name} null or missing", is_loss=True)
    is_empty = is_kept & ~has_counts & ~has_more
    audit.skip(is_empty & audit.has_charge, ONLY_A_CHARGE, is_loss=True)
    audit.skip(is_empty & ~audit.has_charge, WITHOUT_USAGE)
    return np.asarray(is_kept & np.where(has_counts, has_input, has_more))


def _requests(columns: dict[str, Any], audit: Audit) -> LoggedRequests:
    """Returns the requests of these columns of calls, without their times."""
    layout, reading = audit.layout, audit.reading
    named = zip(columns["model"], columns["tier"], columns["host"], strict=True)
    models = [
        reading.models[LoggedModel(_name(model), tier, _name(host) or layout.host)]
        for model, tier, host in named
    ]
    habits = [
        layout.includes_cached if each is None else each for each in columns["includes_cached"]
    ]
    requests = billed_requests(
        audit,
        np.array(models),
        usually_included=np.array(list(map(as_habit, habits))),
        has_own_key=np.array([usage.get("is_byok") is True for usage in columns["usage"]]),
    )
    if layout.is_agent:
        columns["parent"] = _parents(columns["id"], columns["parent"], columns["thread"])
        requests.is_from_agent = np.ones(requests.size, np.bool_)
    # Several columns at once, since a folder holds many short files.
    named_columns = [name for name in _IDS if any(columns[name])]
    ids = [each for name in named_columns for each in columns[name]]
    texts = pl.Series([None if each is None else str(each) for each in ids], dtype=pl.String)
    for name, keys in zip(named_columns, keys_of(texts).reshape(-1, requests.size), strict=True):
        setattr(requests, name, keys)
    for name in _AS_THEY_ARE:
        if any(columns[name]):
            setattr(requests, name, np.array(columns[name]))
    return requests


def _name(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def _parents(ids: list[Any], named: list[Any], threads: list[Any]) -> list[Any]:
    """Returns the parent that each call names, or else the call before it in its thread."""
    latest: dict[str, Any] = {}
    parents = []
    for own, parent, thread in zip(ids, named, map(str, threads), strict=True):
        parents.append(parent or latest.get(thread))
        latest[thread] = own
    return parents


def _timed(file: InputFile, requests: LoggedRequests, columns: dict[str, Any], audit: Audit) -> Log:
    """Returns the log of the requests, with whatever times their calls have."""
    times = call_times(columns["sent"], columns["replied"], audit)
    if times is None:
        return Log(file, requests, has_dates=False, has_times=False)
    requests.micros = times.sent
    requests.first_token, requests.has_first_token = times.first_token, times.has_first_token
    return Log(file, requests, has_dates=times.dated)
