"""How results change with one key or two, and where the best choice changes."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

from cachecast.core import progress
from cachecast.core.errors import InputError, shown
from cachecast.experiment import budget
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.replications import PRECISION, Comparison, replicate
from cachecast.experiment.runner import Runner
from cachecast.scenario.schema import NO_CACHE, Scenario
from cachecast.studies.results.columns import tidy
from cachecast.studies.results.findings import Row, same_work
from cachecast.studies.results.notes import notes_on, on_unchecked
from cachecast.studies.results.ranges import add_ends
from cachecast.studies.run import comparison_of, input_files, scenario_planners, scenario_rows
from cachecast.studies.sweep.axis import Axis
from cachecast.studies.sweep.crossings import Choice, Line, Point
from cachecast.studies.sweep.findings import Place, Sweep
from cachecast.studies.sweep.space import Space
from cachecast.studies.sweep.vary import Vary, read_axes

__all__ = ["Sweep", "Vary", "sweep"]

# Any difference from no cache counts towards a break-even, unless it is only rounding.
_ROUNDING = 1e-9
# To find the crossings of a line takes about as long as so many more points.
_POINTS_FOR_CROSSINGS = 25


class _Trial(NamedTuple):
    """The variants at one place, and the comparison that simulates them."""

    place: Place
    variants: dict[str, Scenario]
    comparison: Comparison


def sweep(scenario: Scenario, vary: Vary, points: int | None, runner: Runner) -> Sweep:
    """Returns the results of every variant at each value, and where the best choice changes.

    Raises InputError if `vary` or `points` cannot be used, or the work is past the limit.
    """
    axes = read_axes(scenario, vary, points)
    space = Space(scenario, axes)
    trials = _plan_trials(space)
    comparisons = [trial.comparison for trial in trials]
    _check_effort(comparisons)
    with progress.part(len(axes[0].values) / (len(axes[0].values) + _POINTS_FOR_CROSSINGS)):
        replicate(comparisons, runner)

    found = Sweep(
        rows=[],
        name=scenario.name,
        setup=scenario,
        period=_common_period(comparisons),
        inputs=input_files(scenario),
        axes=axes,
    )
    with progress.part(0.1):
        for trial in progress.each(trials):
            add_ends(trial.comparison, scenario_planners(trial.variants.values()), runner)
            _add_rows(found, trial)
    rivals = _rivals(found, space)
    for line_trials in progress.each(_split_into_lines(trials, axes[0])):
        other_values = line_trials[0].place[1:]
        measure = partial(_measure, space, runner, other_values)
        line = Line(axes[0], [_point(trial) for trial in line_trials], measure)
        _add_crossings(found, line, other_values, rivals)
    found.caveats += _on_fixed_values(scenario, axes)
    found.notes = _notes_on_ignored(space) + notes_on(comparisons)
    return found


def _plan_trials(space: Space) -> list[_Trial]:
    """Returns a trial for each place, not yet simulated."""
    places = space.places()
    # Plans are slow to make, so a value that the schema refuses is looked for first.
    variants_by_place = [space.variants_at(place) for place in places]
    trials = []
    for place, variants in zip(places, variants_by_place, strict=True):
        scenarios = list(variants.values())
        comparison = comparison_of(scenarios[0], map(plan_scenario, scenarios))
        comparison.spare_effort = budget.AUTO_SPARE_IN_SWEEP
        trials.append(_Trial(place, variants, comparison))
    return trials


def _check_effort(comparisons: list[Comparison]) -> None:
    if sum(budget.total_effort(each.plans) for each in comparisons) > budget.ONE_SWEEP:
        raise InputError(
            f"this sweep is past the limit of {budget.ONE_SWEEP / 1e9:g} billion requests; "
            "shorten the duration"
        )


def _common_period(comparisons: list[Comparison]) -> float | None:
    """Returns the time that the costs are for, or None if it differs from place to place."""
    periods = {comparison.plans[0].period for comparison in comparisons}
    if len(periods) == 1:
        return periods.pop()
    return None


def _add_rows(found: Sweep, trial: _Trial) -> None:
    """Adds a row for each variant of the trial, with the axes' columns after its name."""
    values = zip(found.axes, trial.place, strict=True)
    axis_cells = {axis.column: axis.cell(value) for axis, value in values}
    rows = scenario_rows(trial.variants, trial.comparison)
    for row, plan in zip(rows, trial.comparison.plans, strict=True):
        found.doubts |= plan.doubts
        found.rows.append({"variant": row["variant"]} | axis_cells | row)
        found.places.append(trial.place)
        found.expected_requests.append(plan.requests)


def _rivals(found: Sweep, space: Space) -> list[int]:
    """Returns the indexes of the variants that can fairly be compared along the axes.

    Those take every varied value, and send about as many requests as the baseline.
    """
    names = found.variants
    baseline_rows = found.rows_of(names[0])
    return [
        index
        for index, name in enumerate(names)
        if name not in space.kept_key_by_variant
        and all(map(same_work, found.rows_of(name), baseline_rows))
    ]


def _split_into_lines(trials: list[_Trial], first_axis: Axis) -> list[list[_Trial]]:
    """Returns the trials of each line along the first axis.

    Nothing lies between choices, so on an axis without order each trial is a line of its own.
    """
    if not first_axis.ordered:
        return [[trial] for trial in trials]
    length = len(first_axis.values)
    return [trials[start : start + length] for start in range(0, len(trials), length)]


def _point(trial: _Trial) -> Point:
    return Point(trial.place[0], dict(enumerate(trial.comparison.samples)))


def _measure(
    space: Space,
    runner: Runner,
    other_values: Place,
    value: float,
    replications: int,
    chosen: list[int],
) -> Point:
    """Returns the point of the variants of these indexes, at any value of the first axis."""
    variants = list(space.variants_at((value, *other_values)).values())
    comparison = Comparison([plan_scenario(variants[index]) for index in chosen], replications)
    with progress.part(1 / _POINTS_FOR_CROSSINGS):
        replicate([comparison], runner)
    return Point(value, dict(zip(chosen, comparison.samples, strict=True)))


def _add_crossings(found: Sweep, line: Line, other_values: Place, rivals: list[int]) -> None:
    """Adds the break-evens, the crossovers and the cheapest stretches of one line."""
    names = found.variants
    values = zip(found.axes[1:], other_values, strict=True)
    other_cells = {axis.key: axis.cell(value) for axis, value in values}
    found.break_even += _break_evens(line, names, other_cells)
    found.crossovers += _crossovers(line, names, rivals, other_cells)
    found.cheapest += _cheapest_stretches(line, names, rivals, other_cells)


def _break_evens(line: Line, names: list[str], other_cells: Row) -> list[Row]:
    """Returns a row for each value at which a variant crosses its own cost without a cache."""
    rows = []
    for index, name in enumerate(names):
        for crossing in line.crossings(Choice(index), Choice(index, cached=False), _ROUNDING):
            where = {line.axis.key: _cell(line.axis, crossing.value), **other_cells}
            pays = "above" if crossing.cheaper_above.cached else "below"
            rows.append({"variant": name, **where, "pays": pays})
    return rows


def _crossovers(line: Line, names: list[str], rivals: list[int], other_cells: Row) -> list[Row]:
    """Returns a row for each value at which one rival becomes cheaper than another."""
    rows = []
    for one, other in combinations(rivals, 2):
        for crossing in line.crossings(Choice(one), Choice(other), PRECISION):
            rows.append(
                {
                    "variant": names[crossing.cheaper_above.variant],
                    "overtakes": names[crossing.cheaper_below.variant],
                    line.axis.key: _cell(line.axis, crossing.value),
                    **other_cells,
                }
            )
    return rows


def _cheapest_stretches(
    line: Line, names: list[str], rivals: list[int], other_cells: Row
) -> list[Row]:
    """Returns a row for each stretch, with the cheapest of the rivals and no cache at all."""
    names_by_choice = {Choice(0, cached=False): NO_CACHE}
    names_by_choice |= {Choice(index): names[index] for index in rivals}
    return [
        {
            "variant": names_by_choice[stretch.choice],
            "from": _cell(line.axis, stretch.start),
            "to": _cell(line.axis, stretch.end),
            **other_cells,
        }
        for stretch in line.cheapest(list(names_by_choice))
    ]


def _cell(axis: Axis, value: Any) -> Any:
    """Returns a value for the results, without the noise in its last digits if it was solved."""
    if axis.kind in ("count", "choice"):
        return axis.cell(value)
    return tidy(value)


def _on_fixed_values(scenario: Scenario, axes: list[Axis]) -> Iterator[str]:
    """Yields a sentence for each axis whose numbers take the place of a distribution."""
    for axis in axes:
        written = scenario.document.value_at(axis.key)
        if axis.ordered and isinstance(written, dict):
            remedy = "list whole distributions"
            if "exponential" in written:
                remedy = f"vary {axis.key}.exponential"
            yield (
                f"{axis.key} is random in your scenario but fixed here, which can change the "
                f"answer. To keep it random, {remedy}."
            )


def _notes_on_ignored(space: Space) -> list[str]:
    """Returns the notes on what in the scenario the sweep did not act on."""
    notes = [
        f"The variant {shown(name)} keeps its own {key}, and so is left out of the choice."
        for name, key in space.kept_key_by_variant.items()
    ]
    return notes + on_unchecked(space.scenario)
