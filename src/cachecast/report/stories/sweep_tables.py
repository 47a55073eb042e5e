"""The tables of a sweep's results."""

from cachecast.core.money import money
from cachecast.report.stories.ranges import RANGE_HEADER, cost_range, has_range, saving_columns
from cachecast.report.stories.sweep_advice import advice_along
from cachecast.report.story import Table
from cachecast.report.words import change, per_period, percent
from cachecast.scenario.schema import NO_CACHE
from cachecast.studies.sweep.findings import Sweep

_MOST_VARIANTS_SIDE_BY_SIDE = 4
_MOST_GRID_COLUMNS = 9


def points_table(sweep: Sweep) -> Table:
    """Returns the cost and the hit rate of each variant at each value of a single axis."""
    if len(sweep.variants) > _MOST_VARIANTS_SIDE_BY_SIDE or any(map(has_range, sweep.rows)):
        return _line_per_variant(sweep)
    return _line_per_value(sweep)


def _line_per_variant(sweep: Sweep) -> Table:
    """Returns a long table, with a line for each variant at each value."""
    axis = sweep.axes[0]
    lines = [
        [
            axis.text(value),
            row["variant"],
            percent(row["hit_rate"]),
            money(row["cost"]),
            cost_range(row),
            change(row["saving"]),
        ]
        for row, (value,) in sweep.placed_rows
    ]
    headers = [axis.key, "variant", "hit rate", "cost", RANGE_HEADER, "vs no cache"]
    caption = f"Cost{per_period(sweep.period)}"
    return Table(headers, lines, text_columns=(1,), caption=caption).without_empty_columns()


def _line_per_value(sweep: Sweep) -> Table:
    """Returns a wide table, with a line for each value and the variants side by side."""
    axis = sweep.axes[0]
    headers = [axis.key, NO_CACHE]
    for variant in sweep.variants:
        headers += [variant, "hits"]

    rows_by_variant = [sweep.rows_of(variant) for variant in sweep.variants]
    lines = []
    for value, *rows in zip(axis.values, *rows_by_variant, strict=True):
        line = [axis.text(value), money(rows[0]["cost_without_cache"])]
        for row in rows:
            line += [money(row["cost"]), percent(row["hit_rate"], 0)]
        lines.append(line)
    caption = f"Cost{per_period(sweep.period)}, and hit rate"
    return Table(headers, lines, text_columns=(), caption=caption)


def advice_table(sweep: Sweep) -> Table | None:
    """Returns the advice along a grid's first axis at each value of its second.

    Returns None if the values of the first axis have no order.
    """
    first, second = sweep.axes
    if not first.ordered:
        return None
    lines = []
    for value in second.values:
        stretches = [row for row in sweep.cheapest if row[second.key] == second.cell(value)]
        lines.append([second.text(value), advice_along(first, stretches)])
    return Table([second.key, f"along {first.key}"], lines, text_columns=(1,))


def grid_tables(sweep: Sweep) -> list[Table]:
    """Returns a table for each variant, of its cost against no cache over the grid.

    A variant with a range gets one for each end too.
    """
    return [
        _grid_table(sweep, variant, name, column)
        for variant in sweep.variants
        for name, column in saving_columns(variant, sweep.rows_of(variant)).items()
    ]


def _grid_table(sweep: Sweep, variant: str, name: str, saving: str) -> Table:
    down, across = sweep.axes
    rows = sweep.rows_of(variant)
    columns = _evenly_spread(len(across.values))
    lines = []
    for line, value in enumerate(down.values):
        # The first axis changes fastest, so its values repeat in a cycle through the rows.
        results = rows[line :: len(down.values)]
        cells = [change(results[column][saving]) for column in columns]
        lines.append([down.text(value), *cells])
    return Table(
        headers=["", *(across.text(across.values[column]) for column in columns)],
        rows=lines,
        text_columns=(),
        caption=f"{name} against no cache, by {down.key} down and {across.key} across",
    )


def _evenly_spread(count: int) -> list[int]:
    """Returns the indexes of as many of `count` columns as fit, from the first to the last."""
    gaps = _MOST_GRID_COLUMNS - 1
    return sorted({round(step * (count - 1) / gaps) for step in range(_MOST_GRID_COLUMNS)})
