"""Spend over time: as a log was billed, or as a run is simulated."""

from datetime import date, timedelta

from cachecast.core.money import money
from cachecast.core.quantities import counted
from cachecast.replaying.groups import REST
from cachecast.report.charts.columns import Column, column_chart
from cachecast.report.charts.style import Figure
from cachecast.report.story import Section
from cachecast.report.words import name_words, paragraph, period_noun
from cachecast.studies.over_time import OverTime, over_time
from cachecast.studies.results.findings import Row
from cachecast.studies.run import Run


def logged_days_figure(rows: list[Row], title: str) -> Figure | None:
    """Returns a column for each day from a log's first to its last, or None if it has only one.

    Each row has its `day`, counted from 1, and its `date` if the log has dates.
    """
    days = {row["day"]: row for row in rows if row["day"] != REST and row["cost"]}
    if len(days) < 2:
        return None
    first, last = min(days), max(days)
    numbers = range(first, last + 1)
    names, time_title = [str(number) for number in numbers], "day"
    if days[first]["date"]:
        start = date.fromisoformat(days[first]["date"])
        dates = [start + timedelta(days=number - first) for number in numbers]
        names = [f"{each.day} {each:%b}" for each in dates]
        time_title = f"{dates[0]} to {dates[-1]}, in UTC"
    columns = [Column(name, days.get(number)) for name, number in zip(names, numbers, strict=True)]
    later = sum(row["cost"] for row in rows if row["day"] == REST)
    subtitle = paragraph(
        f"{len(days):,} of these {len(columns):,} days had a cost."
        if len(days) < len(columns)
        else None,
        f"Not drawn: {money(later)} on later days." if later else None,
    )
    return Figure(title, subtitle, column_chart(columns, time_title), Section.OVER_TIME)


def billed_days_figure(rows: list[Row], title: str) -> Figure | None:
    """Returns the same for the rows of totals, whose `day` is a date."""
    try:
        dates = [date.fromisoformat(row["day"]) for row in rows]
    except ValueError:  # the export has no dates
        return None
    numbered = [
        row | {"day": (each - min(dates)).days + 1, "date": row["day"]}
        for row, each in zip(rows, dates, strict=True)
    ]
    return logged_days_figure(numbered, title)


def simulated_figure(run: Run, rows: list[Row]) -> Figure | None:
    """Returns the first row's cost by hour or day, with a line for any second row's.

    Returns None if that would say nothing, or take long.
    """
    first, *others = [row["variant"] for row in rows]
    spent = over_time(run, [first, *others])
    if spent is None:
        return None
    # A clock starts at hour 0, and a calendar at day 1.
    start = 0 if spent.unit == "hour" else 1
    columns = [Column(str(number), row) for number, row in enumerate(spent.steps[first], start)]
    aid = None
    for other in others:
        pairs = zip(columns, spent.steps[other], strict=True)
        columns = [column._replace(other_cost=row["cost"] or None) for column, row in pairs]
        aid = f"The black marks are the cost with {name_words(other)}."
    later = None
    if spent.later[first]:
        later = f"Not drawn: {money(spent.later[first])} that is spent after the last {spent.unit}."
    return Figure(
        title=f"Cost in each {spent.unit}, for {name_words(first)}",
        subtitle=paragraph(_basis(run, spent), aid, later),
        chart=column_chart(columns, f"{spent.unit}, counted from the start"),
        section=Section.OVER_TIME,
    )


def _basis(run: Run, spent: OverTime) -> str:
    """Returns what the costs are, and whether they add up to the report's."""
    noun = period_noun(run.period)
    if run.is_logged:
        basis = (
            "The logged requests as simulated, without any searches or calls that are only summed"
        )
    elif spent.replications == 1:
        basis = f"One simulated {noun}"
    else:
        basis = f"The mean of {counted(spent.replications, f'simulated {noun}')}"
    everything = run.baseline["replications"]
    if spent.replications < everything:
        return f"{basis}. The totals above are the mean of {everything:,}, and can differ."
    return f"{basis}."
