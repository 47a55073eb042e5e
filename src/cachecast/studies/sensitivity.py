"""Which guesses in a scenario move its cost, and which of them change the best choice."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from cachecast.core.errors import InputError
from cachecast.core.wording import option
from cachecast.experiment import budget
from cachecast.experiment.intervals import ratio_margin
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.replications import Comparison, replicate
from cachecast.experiment.runner import Runner
from cachecast.experiment.sample import Sample
from cachecast.scenario.document import Change
from cachecast.scenario.schema import BASELINE, Scenario
from cachecast.studies.guesses.finding import guesses_in, named_guesses
from cachecast.studies.guesses.guess import Guess
from cachecast.studies.guesses.turning import Contest, Turning, turning_of
from cachecast.studies.guesses.variants import VariantContest
from cachecast.studies.optimize.scenarios.contest import ConfigContest
from cachecast.studies.optimize.scenarios.study import scenario_advice
from cachecast.studies.results.columns import finished
from cachecast.studies.results.findings import Findings, Row
from cachecast.studies.results.notes import notes_on
from cachecast.studies.results.ranges import add_ends
from cachecast.studies.results.rows import measured_row
from cachecast.studies.run import comparison_of, input_files, scenario_planners
from cachecast.studies.sweep.vary import Vary

END_NAMES = ("low", "high")


@dataclass(kw_only=True)
class Sensitivity(Findings):
    """A row for each guess, the largest effect first."""

    turnings: list[Turning]
    """In the order of the rows."""
    as_written: Row
    """The baseline's row, with no guess changed."""
    best: str
    """The choice that is best then."""
    advice: list[str] | None
    """The steps to that, if it is what `optimize` found and not one of the user's variants."""
    has_default_ends: bool

    @property
    def totals(self) -> list[Row]:
        """Returns the baseline's row alone."""
        return [self.as_written]

    @property
    def extras(self) -> dict[str, Any]:
        """Returns what the rows are relative to, and each turn of the best choice."""
        return {
            "baseline": self.as_written,
            "best": self.best,
            "changes": self.advice or [],
            "depends_on": [row for each in self.turnings for row in each.turn_rows],
        }


class _Cost(NamedTuple):
    mean: float
    margin: float | None


def sensitivity(scenario: Scenario, vary: Vary | None, runner: Runner) -> Sensitivity:
    """Returns the baseline's cost and the best choice at both ends of each guess.

    The choices are the scenario's variants or, if it has none, what `optimize` chooses from.
    """
    baseline = scenario.changed([Change("variants", None, origin="")])
    guesses = named_guesses(baseline, vary) if vary else guesses_in(baseline)
    if not guesses:
        raise InputError(f"nothing in this scenario is a guess; name a key with {option('vary')}")
    present = comparison_of(baseline, [plan_scenario(baseline)])
    ends, notes = _planned_ends(baseline, guesses, are_named=bool(vary))
    replicate([present, *ends.values()], runner)
    add_ends(present, scenario_planners([baseline]), runner)

    contest, advice = _contest(scenario, runner)
    turnings = [turning_of(guess, contest) for guess in guesses]
    rows = [_row(turning, ends, present.samples[0]) for turning in turnings]
    order = sorted(range(len(rows)), key=lambda index: -rows[index]["effect"])
    return Sensitivity(
        rows=[rows[index] for index in order],
        turnings=[turnings[index] for index in order],
        as_written=measured_row(BASELINE, present, 0, baseline.assumed_hit_rate),
        best=contest.favourite,
        advice=advice,
        has_default_ends=not vary,
        notes=notes + notes_on([present]),
        name=scenario.name,
        setup=scenario,
        period=present.plans[0].period,
        inputs=input_files(scenario),
        doubts=set(present.plans[0].doubts),
    )


def _contest(scenario: Scenario, runner: Runner) -> tuple[Contest, list[str] | None]:
    """Returns the contest, and the steps to its favourite if `optimize` has chosen that."""
    if scenario.variants:
        return VariantContest(scenario, runner), None
    advice = scenario_advice(scenario, runner)
    return ConfigContest(advice, runner), advice.sentences


def _planned_ends(
    baseline: Scenario, guesses: list[Guess], are_named: bool
) -> tuple[dict[tuple[str, float], Comparison], list[str]]:
    """Returns a comparison by key and value for each end, and a note on any that cannot be tried.

    An end that the user named raises InputError instead.
    """
    comparisons, notes = {}, []
    for guess in guesses:
        for value in (value for value in guess.values if value != guess.present):
            try:
                plan = plan_scenario(baseline.changed([guess.change(value)]))
            except InputError:
                if are_named:
                    raise
                notes.append(
                    f"{guess.key} is past a limit at {guess.text(value)}, and was not tried."
                )
                continue
            comparison = comparison_of(baseline, [plan])
            comparison.metered, comparison.spare_effort = 0, budget.AUTO_SPARE_IN_SWEEP
            comparisons[guess.key, value] = comparison
    for comparison in comparisons.values():
        comparison.most_effort = min(budget.ALL_GUESSES / len(comparisons), budget.AUTO_MOST)
    return comparisons, notes


def _row(turning: Turning, ends: dict[tuple[str, float], Comparison], present: Sample) -> Row:
    guess = turning.guess
    row: Row = {"key": guess.key, "present": guess.present}
    costs = [present.mean_cost]
    for name, value, end in zip(END_NAMES, guess.values, turning.ends, strict=True):
        cost = None
        if value == guess.present:
            cost = _Cost(present.mean_cost, _margin(present))
        elif (guess.key, value) in ends:
            cost = _cost(ends[guess.key, value].samples[0], present)
        if cost:
            costs.append(cost.mean)
        row |= {
            name: value,
            f"cost_at_{name}": cost and cost.mean,
            f"margin_at_{name}": cost and cost.margin,
            f"best_at_{name}": end and end.best,
            f"saving_at_{name}": end and end.saving,
            f"turns_at_{name}": end.turns[0].turns_at if end and end.turns else None,
        }
    return finished(row | {"effect": max(costs) - min(costs)})


def _margin(sample: Sample) -> float | None:
    return sample.cost_margin if sample.random else 0.0


def _cost(end: Sample, present: Sample) -> _Cost:
    """Returns the cost at an end, from its own replications or from their ratio to the present.

    Both meet the same random streams, so the ratio is often known far better than the cost.
    """
    alone = _Cost(end.mean_cost, _margin(end))
    count = len(end.costs)
    are_paired = end.random and present.random and 1 < count == end.count <= present.count
    if not (are_paired and alone.margin and present.costs[:count].any()):
        return alone
    paired = present.costs[:count]
    ratio = end.costs.sum() / paired.sum()
    of_ratio = (ratio_margin(end.costs, paired) or 0) * present.mean_cost
    if of_ratio >= alone.margin:
        return alone
    margin = math.hypot(of_ratio, ratio * (present.cost_margin or 0))
    return _Cost(ratio * present.mean_cost, margin)
