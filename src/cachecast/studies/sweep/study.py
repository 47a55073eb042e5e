"""How results change with one key or two, and where the best choice changes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations, product
from typing import Any

from cachecast.core.errors import InputError, shown
from cachecast.experiment.replications import PRECISION, Comparison, replicate
from cachecast.experiment.runner import Runner
from cachecast.scenario.document import Change
from cachecast.scenario.schema import NO_CACHE, Scenario
from cachecast.simulation.planning import plan_for
from cachecast.studies.results.columns import tidy
from cachecast.studies.results.findings import Findings, Row, same_work
from cachecast.studies.run import comparison_of, input_files, notes_on, scenario_rows
from cachecast.studies.sweep.axis import Axis, read_axis
from cachecast.studies.sweep.crossings import Choice, Line, Point

MOST_RESULTS = 5000
MOST_EFFORT = 20_000_000_000
Vary = Mapping[str, str | Sequence[Any]] | Sequence[str] | str


@dataclass(kw_only=True)
class Sweep(Findings):
    axes: list[Axis]
    places: list[tuple[Any, ...]] = field(default_factory=list)
    """Each row's values on the axes."""
    expected_requests: list[float] = field(default_factory=list)
    break_even: list[Row] = field(default_factory=list)
    crossovers: list[Row] = field(default_factory=list)
    cheapest: list[Row] = field(default_factory=list)

    @property
    def extras(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("break_even", "crossovers", "cheapest")}


def _axes(scenario: Scenario, vary: Vary, points: int | None) -> list[Axis]:
    if isinstance(vary, Mapping):
        pairs = list(vary.items())
    else:
        texts = [vary] if isinstance(vary, str) else vary
        pairs = [(text.partition("=")[0].strip(), text.partition("=")[2]) for text in texts]
    if len(dict(pairs)) != len(pairs) or len(pairs) not in (1, 2):
        raise InputError("--vary: give one key, or two different keys for a grid")
    if not all(key and len(values) for key, values in pairs):
        raise InputError("--vary: write KEY=A..B or KEY=a,b,c, like traffic.rate=1/h..100/h")
    if points is not None and not 2 <= points <= 1000:
        raise InputError(f"--points: {points} is not from 2 to 1,000")
    axes = [read_axis(scenario, *pair, points or (25 if len(pairs) == 1 else 9)) for pair in pairs]
    results = math.prod(len(axis.values) for axis in axes) * (len(scenario.variants) + 1)
    if results > MOST_RESULTS:
        raise InputError(
            f"{results:,} points times variants is past the limit of {MOST_RESULTS:,}; "
            "lower --points"
        )
    return sorted(axes, key=lambda axis: not axis.ordered)


class _Space:
    """The scenario's variants, at any place on the axes."""

    def __init__(self, scenario: Scenario, axes: list[Axis]) -> None:
        self.scenario, self.axes = scenario, axes
        self.unmoved: dict[str, str] = {}
        """The variants that keep their own value of a varied key."""

    def variants(self, place: Sequence[Any]) -> dict[str, Scenario]:
        changes = [axis.change(value) for axis, value in zip(self.axes, place, strict=True)]
        variants = self.scenario.changed(changes).each_variant()
        for (name, own), change in product(self.scenario.variants.items(), changes):
            if any(f"{key}.".startswith(f"{change.key}.") for key in own):
                self.unmoved[name] = change.key
            elif any(change.key.startswith(f"{key}.") for key in own):
                variants[name] = self._reapplied(name, variants[name], change)
        return variants

    def _reapplied(self, name: str, variant: Scenario, change: Change) -> Scenario:
        """A variant that replaces all of `traffic` still follows `traffic.rate`, if it has one."""
        try:
            return variant.changed([change])
        except InputError:
            self.unmoved[name] = change.key
            return variant

    def comparison(self, variants: dict[str, Scenario]) -> Comparison:
        comparison = comparison_of(next(iter(variants.values())), map(plan_for, variants.values()))
        comparison.spare_effort /= 10
        return comparison

    def measure(
        self, runner: Runner, rest: Sequence[Any], value: float, count: int, chosen: list[int]
    ) -> Point:
        variants = list(self.variants([value, *rest]).values())
        comparison = Comparison([plan_for(variants[index]) for index in chosen], count)
        replicate([comparison], runner)
        return Point(value, dict(zip(chosen, comparison.samples, strict=True)))


def sweep(scenario: Scenario, vary: Vary, points: int | None, runner: Runner) -> Sweep:
    axes = _axes(scenario, vary, points)
    space = _Space(scenario, axes)
    places = [place[::-1] for place in product(*(axis.values for axis in reversed(axes)))]
    variants = [space.variants(place) for place in places]
    comparisons = list(map(space.comparison, variants))
    if sum(plan.effort for each in comparisons for plan in each.plans) > MOST_EFFORT:
        raise InputError(
            "this sweep is past the limit of 20 billion requests; shorten the duration"
        )
    replicate(comparisons, runner)

    periods = {comparison.plans[0].period for comparison in comparisons}
    period = periods.pop() if len(periods) == 1 else None
    found = Sweep(
        rows=[], name=scenario.name, period=period, inputs=input_files(scenario), axes=axes
    )
    for place, named, comparison in zip(places, variants, comparisons, strict=True):
        cells = {axis.column: axis.cell(value) for axis, value in zip(axes, place, strict=True)}
        found.rows += [{"variant": None} | cells | row for row in scenario_rows(named, comparison)]
        found.places += [place] * len(named)
        found.expected_requests += [plan.requests for plan in comparison.plans]

    names, size = list(variants[0]), len(axes[0].values) if axes[0].ordered else 1
    baselines = found.rows[:: len(names)]
    rivals = [
        index
        for index, name in enumerate(names)
        if name not in space.unmoved
        and all(map(same_work, found.rows[index :: len(names)], baselines))
    ]
    for start in range(0, len(places), size):
        pairs = zip(places[start : start + size], comparisons[start : start + size], strict=True)
        line = Line(
            axes[0],
            [Point(place[0], dict(enumerate(comparison.samples))) for place, comparison in pairs],
            partial(space.measure, runner, places[start][1:]),
        )
        _describe(found, line, places[start][1:], names, rivals)
    found.notes = [
        f"The variant {shown(name)} keeps its own {key}." for name, key in space.unmoved.items()
    ]
    found.notes += ["Only `run` checks `expect`."] * bool(scenario.expect) + notes_on(comparisons)
    return found


def _describe(
    found: Sweep, line: Line, rest: Sequence[Any], names: list[str], rivals: list[int]
) -> None:
    axis = line.axis
    others = {
        other.key: other.cell(value) for other, value in zip(found.axes[1:], rest, strict=True)
    }

    def number(value: Any) -> Any:
        return tidy(value) if axis.kind in ("rate", "time", "number") else axis.cell(value)

    for index, name in enumerate(names):
        for value, above in line.crossings(Choice(index), Choice(index, cached=False), 1e-9):
            pays = "above" if above else "below"
            found.break_even.append(
                {"variant": name, axis.key: number(value), **others, "pays": pays}
            )
    for one, other in combinations(rivals, 2):
        for value, above in line.crossings(Choice(one), Choice(other), PRECISION):
            ahead, behind = (one, other) if above else (other, one)
            pair = {"variant": names[ahead], "overtakes": names[behind]}
            found.crossovers.append(pair | {axis.key: number(value), **others})
    for choice, start, end in line.cheapest([Choice(0, cached=False), *map(Choice, rivals)]):
        name = names[choice.variant] if choice.cached else NO_CACHE
        found.cheapest.append({"variant": name, "from": number(start), "to": number(end), **others})
