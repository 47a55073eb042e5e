"""The first requests, and the entries that they keep alive."""

import altair as alt

from cachecast.experiment.timeline import timeline
from cachecast.report.charts import style
from cachecast.report.charts.style import Figure
from cachecast.report.words import time_unit
from cachecast.simulation.plan import Plan

_MOST_SENDERS, _MOST_ENTRIES = 16, 10
_STATES = {
    "read": style.GREEN,
    "read and write": style.SKY,
    "write": style.ORANGE,
    "uncached": "#7b8794",
    "ping": style.PINK,
    "entry pending": "#f6dfae",
    "entry readable": "#b7e4d3",
}


def timeline_figure(plan: Plan, variant: str) -> list[Figure]:
    workers = plan.workloads[0].traffic.labels().get("worker", 1)
    found = timeline(plan, min(max(30, 6 * workers), 600))
    if not found.requests:
        return []
    senders = sorted({sent.sender for sent in found.requests}, key=lambda name: (len(name), name))
    entries = list(dict.fromkeys(life.entry for life in found.lives))
    ranks = {
        name: rank for rank, name in enumerate(senders[:_MOST_SENDERS] + entries[:_MOST_ENTRIES])
    }
    first = found.requests[0].start
    last = max(max(sent.end for sent in found.requests), first + 1)
    unit, size = time_unit(last - first)
    # A request is drawn at least this wide, or it would vanish among hours.
    thin = (last - first) / 200
    spans = [(s.sender, s.start, max(s.end, s.start + thin), s.outcome) for s in found.requests]
    for life in found.lives:
        spans.append((life.entry, life.stored, min(life.ready, last), "entry pending"))
        spans.append((life.entry, life.ready, min(life.expiry, last + thin), "entry readable"))
    bars = [
        {"row": row, "rank": ranks[row], "start": start / size, "end": end / size, "state": state}
        for row, start, end, state in spans
        if row in ranks and end > start
    ]
    used = {
        state: colour for state, colour in _STATES.items() if any(b["state"] == state for b in bars)
    }
    scale = alt.Scale(domain=[first / size, (last + thin) / size], nice=False)
    drawn = (
        style.chart(bars)
        .mark_bar(stroke="white", strokeWidth=0.4, binSpacing=0)
        .encode(
            alt.X("start:Q", title=unit, scale=scale, axis=alt.Axis(tickCount=8)),
            alt.X2("end:Q"),
            alt.Y(
                "row:N",
                title=None,
                sort=alt.EncodingSortField("rank", op="min"),
                axis=alt.Axis(ticks=False, labelPadding=8),
            ),
            style.colours("state", used),
        )
        .properties(width=style.WIDTH, height=alt.Step(18 if len(ranks) > 6 else 28))
    )
    hidden = len(senders) + len(entries) - len(ranks)
    subtitle = f"The first {len(found.requests)} requests of {variant}"
    return [
        Figure(
            "Timeline", subtitle + (f"; {hidden} more rows are left out" if hidden else ""), drawn
        )
    ]
