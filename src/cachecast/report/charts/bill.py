"""The bill by class of tokens, and the misses by cause."""

from collections import defaultdict

import altair as alt

from cachecast.cache.records import CAUSES
from cachecast.report.charts import style
from cachecast.report.charts.style import Chart, Figure
from cachecast.report.words import money, per_period
from cachecast.scenario.schema import NO_CACHE
from cachecast.studies.results.findings import Row

_MOST_BARS = 30
_CLASSES = {
    "read": style.GREEN,
    "write": style.ORANGE,
    "long write": style.RED,
    "storage": style.PINK,
    "uncached": "#9aa5b1",
    "output": style.BLUE,
}
_CAUSES = dict(zip(CAUSES, [*style.PALETTE[:8][::-1], "#9aa5b1"], strict=True))


def _bars(
    amounts: list[tuple[str, dict[str, float]]], palette: dict[str, str], title: str
) -> Chart:
    parts = [
        {"name": name, "part": part, "cost": cost, "order": list(palette).index(part), "rank": rank}
        for rank, (name, costs) in enumerate(amounts)
        for part, cost in costs.items()
        if cost > 0
    ]
    totals = [
        {
            "name": name,
            "cost": sum(costs.values()),
            "text": money(sum(costs.values())),
            "rank": rank,
        }
        for rank, (name, costs) in enumerate(amounts)
    ]
    largest = max(sum(costs.values()) for _, costs in amounts)
    x = alt.X(
        "cost:Q",
        title=title,
        axis=style.dollars(largest),
        scale=alt.Scale(domain=[0, largest * 1.1 or 1]),
    )
    y = alt.Y(
        "name:N",
        title=None,
        sort=alt.EncodingSortField("rank", op="min"),
        axis=alt.Axis(ticks=False, labelPadding=8),
    )
    used = {
        part: colour for part, colour in palette.items() if any(p["part"] == part for p in parts)
    }
    bars = style.chart(parts).mark_bar().encode(x, y, style.colours("part", used), order="order:Q")
    labels = (
        style.chart(totals).mark_text(align="left", dx=5, fontSize=12).encode(x, y, text="text:N")
    )
    return (bars + labels).properties(width=style.WIDTH, height=alt.Step(28))


def bill_figure(rows: list[Row], baseline: Row, period: float | None) -> Figure:
    amounts = [
        (row["variant"], {part: row[f"{part.replace(' ', '_')}_cost"] for part in _CLASSES})
        for row in rows[:_MOST_BARS]
        if row["variant"] != NO_CACHE  # a replay has such a row already
    ]
    output = baseline["output_cost"]
    amounts.append(
        (NO_CACHE, {"uncached": baseline["cost_without_cache"] - output, "output": output})
    )
    amounts.sort(key=lambda amount: sum(amount[1].values()))
    return Figure(
        "The bill", "By class of tokens", _bars(amounts, _CLASSES, f"cost{per_period(period)}")
    )


def misses_figure(rows: list[Row], period: float | None) -> list[Figure]:
    amounts = []
    for row in rows[:_MOST_BARS]:
        costs: dict[str, float] = defaultdict(float)
        for miss in row["misses"]:
            costs[miss["cause"]] += miss["cost"]
        amounts.append((row["variant"], costs))
    if not any(costs for _, costs in amounts):
        return []
    drawn = _bars(amounts, _CAUSES, f"cost{per_period(period)}")
    return [Figure("Misses by cause", "What was paid above a read, on tokens that repeat", drawn)]
