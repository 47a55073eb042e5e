"""The first requests, and the entries that they keep alive."""

from collections.abc import Iterable
from typing import NamedTuple

import altair as alt

from cachecast.report.charts import style
from cachecast.report.charts.style import Chart, Figure
from cachecast.report.stories.misses import cost_by_cause
from cachecast.report.story import Section
from cachecast.report.words import name_words, paragraph, time_unit
from cachecast.simulation.plan import Plan
from cachecast.studies.results.findings import Row
from cachecast.studies.timeline import Timeline, timeline

_REQUESTS_PER_WORKER = 6
_FEWEST_REQUESTS = 30
_MOST_REQUESTS = 600
_MOST_SENDERS = 16
_MOST_ENTRIES = 4
_LEAST_SECONDS = 1
# A request is drawn at least one part in this many wide, or it would vanish among hours.
_PARTS_OF_WIDTH = 200
_MOST_TALL_ROWS = 6
_NAMES_WIDTH, _MOST_NAME_WIDTH = 110, 210
_TALL_ROW = 28
_SHORT_ROW = 18
_STATE_COLOURS = {
    **{name: style.CLASS_COLOURS[name] for name in ("read", "write", "uncached")},
    **style.TIMELINE_COLOURS,
}
# Misses that cost less than this share of the bill do not explain it.
_EXPLAINS = 0.05
_LESSONS = {
    "race": "Requests that start before an entry is readable each pay for the prompt again.",
    "expired": "After a long pause the entry is gone, and the next request pays for it again.",
}


class _Span(NamedTuple):
    """A time, in seconds, for which a sender or an entry was in one state."""

    row: str
    start: float
    end: float
    state: str


def timeline_figure(plan: Plan, row: Row) -> Figure | None:
    """Returns a line for each sender and each cache entry, or None if that would explain nothing.

    It explains races and expiry, in one workload with few entries. `row` is the plan's result.
    """
    cause, cost = next(iter(cost_by_cause(row).items()), ("", 0))
    if cause not in _LESSONS or cost <= _EXPLAINS * row["cost"] or len(plan.workloads) > 1:
        return None
    if cause == "expired" and plan.workloads[0].in_conversations:
        return None  # their pauses are lost among the calls between them
    opening = timeline(plan, _request_count(plan))
    entries = list(dict.fromkeys(life.entry for life in opening.lives))
    if len(entries) > _MOST_ENTRIES or not _shows(cause, opening):
        return None
    # Short names go first, so that "worker 2" comes before "worker 10".
    senders = sorted({sent.sender for sent in opening.requests}, key=lambda name: (len(name), name))
    shown = senders[:_MOST_SENDERS] + entries
    ranks = {name: rank for rank, name in enumerate(shown)}

    left_out = len(senders) + len(entries) - len(ranks)
    title = f"The first {len(opening.requests)} requests, for {name_words(row['variant'])}"
    subtitle = paragraph(_LESSONS[cause], f"Not drawn: {left_out} more rows." if left_out else None)
    return Figure(title, subtitle, _chart(opening, ranks), Section.MISSES)


def _shows(cause: str, opening: Timeline) -> bool:
    """Returns whether a miss of this cause can be seen among the first requests."""
    if cause == "expired":
        return len(opening.lives) > len({life.entry for life in opening.lives})
    return any(
        sum(life.stored <= sent.start < life.ready for sent in opening.requests) > 1
        for life in opening.lives
    )


def _request_count(plan: Plan) -> int:
    """Returns how many requests to draw: enough for each worker to send several."""
    workers = plan.workloads[0].traffic.labels().get("worker", 1)
    return min(max(_FEWEST_REQUESTS, _REQUESTS_PER_WORKER * workers), _MOST_REQUESTS)


def _chart(opening: Timeline, ranks: dict[str, int]) -> Chart:
    """Returns the chart of the rows that have a rank, from the lowest rank down."""
    first = opening.requests[0].start
    last = max(max(sent.end for sent in opening.requests), first + _LEAST_SECONDS)
    least_width = (last - first) / _PARTS_OF_WIDTH
    unit, unit_seconds = time_unit(last - first)
    bars = [
        {
            "row": span.row,
            "rank": ranks[span.row],
            "start": span.start / unit_seconds,
            "end": span.end / unit_seconds,
            "state": span.state,
        }
        for span in _spans(opening, last, least_width)
        if span.row in ranks and span.end > span.start
    ]
    domain = [first / unit_seconds, (last + least_width) / unit_seconds]
    scale = alt.Scale(domain=domain, nice=False)
    row_height = _TALL_ROW
    if len(ranks) > _MOST_TALL_ROWS:
        row_height = _SHORT_ROW
    return (
        style.chart(bars)
        .mark_bar(stroke="white", strokeWidth=0.4, binSpacing=0)
        .encode(
            alt.X(
                "start:Q", title=f"{unit} from the start", scale=scale, axis=alt.Axis(tickCount=8)
            ),
            alt.X2("end:Q"),
            _row_names(ranks),
            style.colours_in_use("state", _STATE_COLOURS, bars),
        )
        .properties(width=style.WIDTH - _NAMES_WIDTH, height=alt.Step(row_height))
    )


def _row_names(names: Iterable[str]) -> alt.Y:
    """Returns a y axis of the names in the field `row`, in the order of the field `rank`."""
    # A browser's font can be wider than the one that Vega measures with.
    extent = min(max(map(style.text_width, names)), _MOST_NAME_WIDTH) + 8
    axis = alt.Axis(ticks=False, labelPadding=8, minExtent=extent)
    return alt.Y("row:N", title=None, sort=alt.EncodingSortField("rank", op="min"), axis=axis)


def _spans(opening: Timeline, last: float, least_width: float) -> list[_Span]:
    """Returns a span for each request, and a pending and a readable one for each entry.

    A request lasts at least `least_width` seconds. Entries are cut off where the chart ends, just
    after the time `last`.
    """
    spans = []
    for sent in opening.requests:
        end = max(sent.end, sent.start + least_width)
        spans.append(_Span(sent.sender, sent.start, end, sent.outcome))
    for life in opening.lives:
        pending_until = min(life.ready, last)
        readable_until = min(life.expiry, last + least_width)
        spans.append(_Span(life.entry, life.stored, pending_until, "entry pending"))
        spans.append(_Span(life.entry, life.ready, readable_until, "entry readable"))
    return spans
