"""What the screen says of a sweep."""

from cachecast.core.errors import either
from cachecast.report.stories.headline import with_name
from cachecast.report.stories.ranges import range_sentence
from cachecast.report.stories.sweep_advice import answer, at_the_ends, other_crossings
from cachecast.report.stories.sweep_tables import advice_table, grid_tables, points_table
from cachecast.report.story import Curve, Section, Story
from cachecast.report.units import axis_title, axis_unit
from cachecast.report.words import paragraph
from cachecast.studies.sweep.findings import Sweep

_FEWEST_POINTS_OF_CURVE = 3


def sweep_story(sweep: Sweep) -> Story:
    """Returns which choice is cheapest where, and then the results at each point."""
    story = Story(_title(sweep), paragraph(answer(sweep), at_the_ends(sweep)))
    if sweep.has_two_keys:
        story.add(advice_table(sweep), Section.BREAKDOWN, *grid_tables(sweep))
    else:
        story.add(other_crossings(sweep), _curve(sweep), Section.BREAKDOWN, points_table(sweep))
    story.add(range_sentence(sweep.rows, sweep.doubts))
    return story


def _title(sweep: Sweep) -> str:
    models = {row["model"] for row in sweep.rows}
    if len(models) == 1:
        (subject,) = models
    else:
        subject = f"{len(models)} models"
    if keys := [axis.key for axis in sweep.axes if axis.key != "model"]:
        subject += f", by {either(keys, 'and')}"
    return with_name(sweep, subject)


def _curve(sweep: Sweep) -> Curve | None:
    """Returns each variant's cost against no cache, if the values are fit to draw a line along."""
    axis = sweep.axes[0]
    if not axis.ordered or len(axis.values) < _FEWEST_POINTS_OF_CURVE:
        return None
    lines: dict[str, list[float]] = {}
    for row in sweep.rows:
        lines.setdefault(row["variant"], []).append(-100 * row["saving"])
    factor = axis_unit(axis).factor
    return Curve(
        caption=f"Cost against no cache, by {axis_title(axis)}",
        x=[value * factor for value in axis.values],
        lines=lines,
        logarithmic=axis.logarithmic,
    )
