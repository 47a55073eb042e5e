"""The first requests, and the entries that they keep alive."""

from typing import NamedTuple

import altair as alt

from cachecast.report.charts import style
from cachecast.report.charts.style import Chart, Figure
from cachecast.report.words import time_unit
from cachecast.simulation.plan import Plan
from cachecast.studies.timeline import Timeline, timeline

_REQUESTS_PER_WORKER = 6
_FEWEST_REQUESTS = 30
_MOST_REQUESTS = 600
_MOST_SENDERS = 16
_MOST_ENTRIES = 10
_LEAST_SECONDS = 1
# A request is drawn at least one part in this many wide, or it would vanish among hours.
_PARTS_OF_WIDTH = 200
_MOST_TALL_ROWS = 6
_TALL_ROW = 28
_SHORT_ROW = 18
_STATE_COLOURS = {
    "read": style.GREEN,
    "read and write": style.SKY,
    "write": style.ORANGE,
    "uncached": style.GREY,
    "ping": style.PINK,
    "entry pending": "#f6dfae",
    "entry readable": "#b7e4d3",
}


class _Span(NamedTuple):
    """A time, in seconds, for which a sender or an entry was in one state."""

    row: str
    start: float
    end: float
    state: str


def timeline_figure(plan: Plan, variant: str) -> Figure | None:
    """Returns a row for each sender and each cache entry, or None if no request is sent."""
    opening = timeline(plan, _request_count(plan))
    if not opening.requests:
        return None
    # Short names go first, so that "worker 2" comes before "worker 10".
    senders = sorted({sent.sender for sent in opening.requests}, key=lambda name: (len(name), name))
    entries = list(dict.fromkeys(life.entry for life in opening.lives))
    shown = senders[:_MOST_SENDERS] + entries[:_MOST_ENTRIES]
    ranks = {name: rank for rank, name in enumerate(shown)}

    subtitle = f"The first {len(opening.requests)} requests of {variant}"
    left_out = len(senders) + len(entries) - len(ranks)
    if left_out:
        subtitle += f"; {left_out} more rows are left out"
    return Figure("Timeline", subtitle, _chart(opening, ranks))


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
            alt.X("start:Q", title=unit, scale=scale, axis=alt.Axis(tickCount=8)),
            alt.X2("end:Q"),
            style.ranked_labels("row"),
            style.colours_in_use("state", _STATE_COLOURS, bars),
        )
        .properties(width=style.WIDTH, height=alt.Step(row_height))
    )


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
