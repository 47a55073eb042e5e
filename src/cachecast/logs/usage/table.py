"""Turns a table with a row per request into a log. Logs of bodies come this way too."""

import numpy as np

from cachecast.core.arrays import Bools, Ints, first_true
from cachecast.io.nested import parsed
from cachecast.io.rows import as_mask
from cachecast.io.tables import Table
from cachecast.logs.assembly import completed
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log, LoggedRequests, keys_of
from cachecast.logs.sketches import Sketch
from cachecast.logs.usage.audit import Audit
from cachecast.logs.usage.columns import UsageColumns
from cachecast.logs.usage.layout import Layout
from cachecast.logs.usage.normalise import ABSENT
from cachecast.logs.usage.refusals import refusal_of
from cachecast.logs.usage.requests import billed_requests, make_writes_long
from cachecast.logs.usage.skips import (
    ID_OF_A_PROVIDER,
    ONLY_A_CHARGE,
    WITHOUT_USAGE,
    not_requests,
)
from cachecast.logs.usage.spans import tie_agents_to_traces
from cachecast.logs.usage.steps import Iterations, says_more, with_steps
from cachecast.logs.usage.subtotals import rows_summed
from cachecast.logs.usage.sums import with_sums
from cachecast.logs.usage.table_models import models_in
from cachecast.logs.usage.table_times import times_in

# The number of a row or a case is not an id: it comes again in the next run.
_ROW_NUMBER = r"(?i)^((q|question|case|test|task|item|sample|problem|example|row)[-_/ ]?)?\d{0,9}$"
_ID_OF_A_REPLY = r"^(resp_|chatcmpl-|gen-)"
_UNCOUNTED_REPLIES = "answered request(s) without usage"


def log_of_table(
    table: Table, layout: Layout, sketches: list[Sketch | None], reading: Reading
) -> Log:
    """Returns the rows that are requests, and counts the others as skipped.

    `sketches` has the body of each row, or is empty if the table has no bodies.
    """
    reading.has_read_table = True
    columns = UsageColumns(table, reading.options.columns, layout)
    if not columns.size:
        return Log.empty(table.file)
    reading.room.check(table.file, columns.size)
    audit = Audit.of(table.file, columns.lines, columns.numbers(), layout, reading)
    has_body = np.zeros(columns.size, np.bool_)
    has_body[: len(sketches)] = [sketch is not None for sketch in sketches]
    audit.refuse_unreadable()
    summed = rows_summed(columns, audit.numbers.reported)
    is_request = _are_requests(columns, audit, summed, has_body)
    if not is_request.any():
        return Log.empty(table.file)
    if not is_request.all():
        columns = columns.filtered(is_request)
        audit = audit.take(is_request)
        sketches = [
            sketch for sketch, is_kept in zip(sketches, is_request, strict=False) if is_kept
        ]
        summed = rows_summed(columns, audit.numbers.reported)

    requests = _requests(columns, audit)
    audit.note_excess(summed > 0, "with just the sum of other rows, billed for its time or id")
    times = times_in(columns.table, reading)
    if times:
        requests.micros = times.micros
    log = Log(table.file, requests, has_dates=bool(times and times.dated), has_times=bool(times))
    if not any(sketches):
        log = with_sums(log, columns, audit)
    log = completed(log, _iterations(columns, audit), sketches, reading)
    if log.has_times:
        return log
    return log.take(log.requests.line.argsort(kind="stable"))  # a stream's row comes at its end


def first_prompt(table: Table, layout: Layout, reading: Reading) -> LoggedRequests:
    """Returns the first row, whether or not a log would skip it. Of several steps, the first."""
    columns = UsageColumns(table, reading.options.columns, layout)
    audit = Audit(table.file, columns.lines, columns.numbers(), layout, reading)
    audit.refuse_unreadable()
    steps, _ = with_steps(
        _requests(columns, audit), _iterations(columns, audit), table.file, reading
    )
    return steps.take(slice(1))


def _are_requests(columns: UsageColumns, audit: Audit, summed: Ints, has_body: Bools) -> Bools:
    """Returns which rows are requests. Raises InputError for one whose usage cannot be read."""
    reported = audit.numbers.reported
    has_input = reported.given_input != ABSENT
    is_billed = reported.has_counts | audit.has_strangers | columns.matches("iterations", "tokens")
    has_charge = audit.has_charge
    if columns.layout.is_totals:
        is_billed |= has_charge
    is_request = np.ones(columns.size, np.bool_)
    for reason, applies in not_requests(columns, reported, summed, is_billed, has_body).items():
        if not applies.any():
            continue
        if reason == WITHOUT_USAGE:
            audit.skip(is_request & applies & has_charge, ONLY_A_CHARGE, is_loss=True)
            is_request &= ~(applies & has_charge)
            is_uncounted = _are_uncounted_replies(columns, applies & ~has_input, is_billed)
            audit.skip(is_request & is_uncounted, _UNCOUNTED_REPLIES, is_loss=True)
            is_request &= ~is_uncounted
        audit.skip(is_request & applies, reason)
        is_request &= ~applies
    if (row := first_true(is_request & reported.has_counts & ~has_input)) is not None:
        audit.refuse_strangers()
        name = audit.name_of("input", "whole_input")
        raise audit.fault(row, f"has other token counts but none for the input; give {name}, or 0")
    # Where no body has usage beside it, a row of usage alone is the reply to one of the bodies.
    is_reply_alone = is_request & ~has_body
    if has_body.any() and not (has_body & is_billed).any() and is_reply_alone.any():
        audit.skip(is_reply_alone, "row(s) without a request body", is_loss=True)
        return np.asarray(is_request & has_body)
    return is_request


def _are_uncounted_replies(columns: UsageColumns, lacks_usage: Bools, is_billed: Bools) -> Bools:
    """Returns which rows show a reply whose usage no row has, as a stream may lack it."""
    if not lacks_usage.any():
        return lacks_usage
    ids = keys_of(columns.text("id"))
    is_reply = columns.matches("id", _ID_OF_A_REPLY)
    return np.asarray(lacks_usage & is_reply & ~np.isin(ids, ids[is_billed]))


def _requests(columns: UsageColumns, audit: Audit) -> LoggedRequests:
    """Returns every row as a request, without its time."""
    requests = billed_requests(
        audit,
        models_in(columns, audit.reading),
        has_own_key=columns.is_true("own_key"),
    )
    if columns.has("id") or columns.has("span"):
        ids = columns.text("id")
        if columns.has("span"):
            ids = ids.fill_null(columns.text("span"))
        requests.id = keys_of(ids)
        requests.id[as_mask(ids.str.contains(_ROW_NUMBER))] = 0
        if not columns.has("span"):
            requests.has_loose_id = ~columns.matches("id", ID_OF_A_PROVIDER)
    if columns.has("scope") or columns.has("key"):
        requests.scope = keys_of(columns.text("scope").fill_null(columns.text("key")))
    if columns.has("trace") and columns.has("operation"):
        tie_agents_to_traces(requests, columns, audit.reading)
    if columns.has("conversation"):
        requests.thread = keys_of(columns.text("conversation"))
    is_refused = columns.matches("stop_reason", "^refusal$")
    if is_refused.any():
        categories = columns.text("refusal_category")
        requests.refusal = np.array(list(map(refusal_of, categories))) * is_refused
    make_writes_long(requests, columns.matches("ttl", r"(?i)^(1 ?h|60 ?m|3600|12 ?h)"))
    has_more = columns.is_true("has_more")
    is_alone = audit.reading.file_count == 1 and bool(has_more.all())
    audit.note(has_more, "on a page that says that there are more pages", is_loss=is_alone)
    is_hit = columns.matches("gateway_cache", "(?i)hit")
    # In a table of the user's own, it may mean a hit in the prompt cache.
    is_hit &= (requests.cached_tokens == 0) | columns.has("id")
    audit.note_excess(
        is_hit, "with a cache_status of hit, billed though a gateway may have answered"
    )
    is_hit = columns.is_true("cache_hit") | columns.matches("cache_hit", "(?i)^hit$")
    audit.note_excess(
        is_hit & (requests.cached_tokens == 0),
        "with cache_hit and no cached tokens, billed though a gateway may have answered",
    )
    _note_marked_ids(columns, audit)
    return requests


def _note_marked_ids(columns: UsageColumns, audit: Audit) -> None:
    """A # before some rows' ids may be part of them, or may comment those rows out."""
    is_marked = columns.matches("id", "^#") | columns.matches("conversation", "^#")
    if not is_marked.all():
        audit.note_excess(is_marked, "with a # before the id, billed though it may be a comment")


def _iterations(columns: UsageColumns, audit: Audit) -> dict[int, Iterations]:
    """Returns, by row, the list of steps of each request that has several."""
    has_steps = columns.matches("iterations", "tokens")
    if not has_steps.any():
        return {}
    # A gateway that gives the whole input has added the steps already.
    is_summed = has_steps & (audit.numbers.reported.whole_input != ABSENT)
    audit.note(
        is_summed & columns.matches("iterations", "advisor|fallback"),
        "with iterations on another model that a gateway has summed, billed at one model's prices",
        is_loss=True,
    )
    rows = np.flatnonzero(has_steps & ~is_summed).tolist()
    iterations = {}
    for row, text in zip(rows, columns.text("iterations").gather(rows), strict=True):
        steps = parsed(text)
        if not isinstance(steps, list):
            raise audit.fault(row, "iterations is not a JSON list")
        if says_more(steps):
            iterations[row] = Iterations(steps)
    return iterations
