"""What the screen says of a sweep."""

from typing import Any

from cachecast.core.errors import either
from cachecast.core.quantities import HOUR, MONTH, figure
from cachecast.report.story import Curve, Story, Table
from cachecast.report.words import change, money, per_period, percent, quoted, time_unit
from cachecast.scenario.schema import NO_CACHE
from cachecast.studies.results.findings import Row, same_work
from cachecast.studies.sweep.study import Sweep

_MOST_VARIANTS = 4
_RATE_UNITS = {"per second": (1.0, "/s"), "per hour": (HOUR, "/h"), "per month": (MONTH, "/month")}


def axis_unit(sweep: Sweep) -> tuple[str, float]:
    """One unit for the whole of the first axis, and what turns its values into that unit."""
    axis = sweep.axes[0]
    if axis.kind == "rate":
        fitting = (name for name, (size, _) in _RATE_UNITS.items() if axis.values[0] * size >= 0.5)
        name = next(fitting, "per month")
        return name, _RATE_UNITS[name][0]
    if axis.kind == "time":
        name, size = time_unit(axis.values[-1])
        return name, 1 / size
    return "", 1


def value_text(sweep: Sweep, value: Any) -> str:
    axis = sweep.axes[0]
    if axis.kind != "rate":
        return axis.text(value)
    size, suffix = _RATE_UNITS[axis_unit(sweep)[0]]
    return figure(value * size) + suffix


def _where(sweep: Sweep, value: Any) -> str:
    axis, text = sweep.axes[0], value_text(sweep, value)
    if axis.kind == "rate" and text.endswith("month"):
        return f"{text} ({axis.text(value)})" if axis.text(value) != text else text
    return text if axis.kind == "rate" else f"{axis.key} = {text}"


def _advice(name: str) -> str:
    return "do not cache" if name == NO_CACHE else f"use {quoted(name)}"


def _ranges(sweep: Sweep, stretches: list[Row]) -> str:
    if len(stretches) == 1:
        return f"Over the whole range, {_advice(stretches[0]['variant'])}."
    first, *later = stretches
    clauses = [f"Below {_where(sweep, first['to'])}, {_advice(first['variant'])}"]
    for index, stretch in enumerate(later):
        start = "from there" if index == 0 else f"from {_where(sweep, stretch['from'])}"
        clauses.append(f"{start}, {_advice(stretch['variant'])}")
    return "; ".join(clauses) + "."


def _answer(sweep: Sweep) -> str:
    axis = sweep.axes[0]
    winners = list(dict.fromkeys(row["variant"] for row in sweep.cheapest))
    if len(sweep.axes) == 2:
        if len(winners) == 1:
            return f"Over the whole grid, {_advice(winners[0])}."
        names = [name if name == NO_CACHE else quoted(name) for name in winners]
        return f"The cheapest choice changes across the grid: {either(names)}."
    # Less traffic always costs less. Along any other key, one variant leaves the value to choose.
    lone = len(sweep.rows) == len(axis.values) and len(winners) == 1 and winners != [NO_CACHE]
    work = all(same_work(row, sweep.rows[0]) for row in sweep.rows)
    if axis.ordered and not (lone and work):
        return _ranges(sweep, sweep.cheapest)
    row, place = min(zip(sweep.rows, sweep.places, strict=True), key=lambda pair: pair[0]["cost"])
    lowest = f"The lowest bill is {money(row['cost'])}{per_period(sweep.period)}"
    where = f"with {axis.key} = {axis.text(place[0])}"
    where += f" in {quoted(row['variant'])}" * (len(sweep.rows) > len(axis.values))
    without = f" No cache costs {money(row['cost_without_cache'])}." * (row["saving"] < 0)
    return f"{lowest}, {where}.{without}"


def _other_crossings(sweep: Sweep) -> list[str]:
    """Those that the answer does not name."""
    key, edges = sweep.axes[0].key, [row["from"] for row in sweep.cheapest]
    words = [
        f"{quoted(row['variant'])} pays only {row['pays']} {_where(sweep, row[key])}."
        for row in sweep.break_even
        if row[key] not in edges
    ]
    words += [
        f"{quoted(row['variant'])} overtakes {quoted(row['overtakes'])} "
        f"at {_where(sweep, row[key])}."
        for row in sweep.crossovers
        if row[key] not in edges
    ]
    return [" ".join(words)] if words else []


def _by_place(sweep: Sweep) -> list[tuple[tuple[Any, ...], list[Row]]]:
    size = len({row["variant"] for row in sweep.rows})
    return [
        (sweep.places[at], sweep.rows[at : at + size]) for at in range(0, len(sweep.rows), size)
    ]


def _points_table(sweep: Sweep) -> Table:
    groups = _by_place(sweep)
    names = [row["variant"] for row in groups[0][1]]
    if len(names) > _MOST_VARIANTS:
        lines = [
            [
                value_text(sweep, place[0]),
                row["variant"],
                percent(row["hit_rate"]),
                money(row["cost"]),
                change(row["saving"]),
            ]
            for row, place in zip(sweep.rows, sweep.places, strict=True)
        ]
        return Table([sweep.axes[0].key, "variant", "hit rate", "cost", "vs no cache"], lines, (1,))
    lines = []
    for place, rows in groups:
        cells = [cell for row in rows for cell in (money(row["cost"]), percent(row["hit_rate"], 0))]
        lines.append([value_text(sweep, place[0]), money(rows[0]["cost_without_cache"]), *cells])
    headers = [sweep.axes[0].key, NO_CACHE, *(cell for name in names for cell in (name, "hits"))]
    return Table(headers, lines, (), f"Cost{per_period(sweep.period)}, and hit rate")


def _grid_tables(sweep: Sweep) -> list[Table]:
    across, down = sweep.axes
    groups, size = _by_place(sweep), len(across.values)
    advice = [
        [
            down.text(value),
            _ranges(sweep, [r for r in sweep.cheapest if r[down.key] == down.cell(value)]),
        ]
        for value in down.values
        if across.ordered
    ]
    tables = [Table([down.key, f"along {across.key}"], advice, (1,))] if advice else []
    shown = sorted({round(i * (len(down.values) - 1) / 8) for i in range(9)})
    for index, first in enumerate(groups[0][1]):
        lines = [
            [
                value_text(sweep, x),
                *(change(groups[y * size + i][1][index]["saving"]) for y in shown),
            ]
            for i, x in enumerate(across.values)
        ]
        headers = ["", *(down.text(down.values[y]) for y in shown)]
        caption = f"{first['variant']} against no cache, by {across.key} down and {down.key} across"
        tables.append(Table(headers, lines, (), caption))
    return tables


def _curve(sweep: Sweep) -> list[Curve]:
    axis, (unit, factor) = sweep.axes[0], axis_unit(sweep)
    if not axis.ordered or len(axis.values) < 3:
        return []
    lines: dict[str, list[float]] = {}
    for row in sweep.rows:
        lines.setdefault(row["variant"], []).append(-100 * row["saving"])
    caption = f"Cost against no cache, by {axis.key}{f' ({unit})' if unit else ''}"
    return [Curve(caption, [value * factor for value in axis.values], lines, axis.logarithmic)]


def sweep_story(sweep: Sweep) -> Story:
    models = {row["model"] for row in sweep.rows}
    subject = models.pop() if len(models) == 1 else f"{len(models)} models"
    title = f"{subject}, by {either([axis.key for axis in sweep.axes], 'and')}"
    story = Story(f"{sweep.name}: {title}" if sweep.name else title, _answer(sweep))
    story.evidence += (
        [*_other_crossings(sweep), *_curve(sweep), _points_table(sweep)]
        if len(sweep.axes) == 1
        else _grid_tables(sweep)
    )
    return story
