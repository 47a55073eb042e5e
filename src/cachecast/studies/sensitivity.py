"""Which guesses in a scenario move its cost, and which of them change the best choice."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from cachecast.core import progress
from cachecast.core.errors import InputError
from cachecast.core.wording import option
from cachecast.experiment import budget
from cachecast.experiment.intervals import ratio_margin, widened
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.replications import PRECISION, Comparison, replicate
from cachecast.experiment.runner import Runner
from cachecast.experiment.sample import Sample, fits
from cachecast.scenario.document import Change
from cachecast.scenario.schema import BASELINE, Scenario
from cachecast.studies.compare.contest import model_contest
from cachecast.studies.guesses.finding import guesses_in, named_guesses
from cachecast.studies.guesses.guess import Guess
from cachecast.studies.guesses.named import on_variants_left_out, variant_contest
from cachecast.studies.guesses.turning import CLEARLY, Contest, Turning, steps, turning_of
from cachecast.studies.optimize.scenarios.contest import ConfigContest
from cachecast.studies.optimize.scenarios.study import scenario_advice
from cachecast.studies.results.columns import finished
from cachecast.studies.results.findings import Findings, Row
from cachecast.studies.results.notes import notes_on, on_unchecked
from cachecast.studies.results.ranges import replicate_with_ends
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
    compares_models: bool
    """The choices are models, each at its best."""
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


_Tries = dict[tuple[str, float], Comparison]
"""By a guess's key, and its value."""


class _Choices(NamedTuple):
    contest: Contest
    advice: list[str] | None
    """The steps to the contest's favourite, if `optimize` has chosen that."""
    left_out: list[str]
    """A sentence on each choice that does not take part throughout."""


class _Cost(NamedTuple):
    mean: float
    margin: float | None


def sensitivity(
    scenario: Scenario, vary: Vary | None, models: list[str], runner: Runner
) -> Sensitivity:
    """Returns the baseline's cost and the best choice at both ends of each guess.

    The choices are the `models`, or else the scenario's variants, or else what `optimize` chooses
    from.
    """
    baseline = scenario.changed([Change("variants", None, origin="")])
    guesses = named_guesses(baseline, vary) if vary else guesses_in(baseline)
    if not guesses:
        raise InputError(f"nothing in this scenario is a guess; name a key with {option('vary')}")
    if models and any(guess.key.endswith("token_scale") for guess in guesses):
        raise InputError(
            f"{option('vary')}: `token_scale` would replace the conversion between the models' "
            "tokens; vary `written_scale`"
        )
    present = comparison_of(baseline, [plan_scenario(baseline)])
    tries = _planned_tries(baseline, guesses, are_named=bool(vary))
    with progress.part(0.05 if scenario.variants and not models else 0.3):
        contest, advice, left_out = _choices(scenario, guesses, models, runner)
    with progress.part(0.05):
        replicate_with_ends(present, scenario_planners([baseline]), runner)
    for comparison in tries.values():
        comparison.suffices = partial(_is_precise, present=present.samples[0])
    with progress.part(0.7):
        replicate(list(tries.values()), runner)
    tries = {place: each for place, each in tries.items() if fits(each.plans[0], each.samples[0])}

    turnings = [turning_of(guess, contest) for guess in progress.each(guesses)]
    rows = [_row(turning, tries, present.samples[0]) for turning in turnings]
    order = sorted(range(len(rows)), key=lambda index: -rows[index]["effect"])
    return Sensitivity(
        rows=[rows[index] for index in order],
        turnings=[turnings[index] for index in order],
        as_written=measured_row(BASELINE, present, 0, baseline.assumed_hit_rate),
        best=contest.favourite,
        advice=advice,
        compares_models=bool(models),
        has_default_ends=not vary,
        notes=[*on_unchecked(scenario), *_on_untried(guesses, tries), *notes_on([present])],
        caveats=left_out,
        name=scenario.name,
        setup=scenario,
        period=present.plans[0].period,
        inputs=input_files(scenario),
        doubts=set(present.plans[0].doubts),
    )


def _choices(
    scenario: Scenario, guesses: list[Guess], models: list[str], runner: Runner
) -> _Choices:
    if models:
        contest, refusals = model_contest(scenario, models, runner)
        return _Choices(contest, advice=None, left_out=refusals)
    if scenario.variants:
        left_out = list(on_variants_left_out(scenario, guesses))
        return _Choices(variant_contest(scenario, runner), advice=None, left_out=left_out)
    advice = scenario_advice(scenario, runner)
    return _Choices(ConfigContest(advice, runner), advice.sentences, left_out=[])


def _planned_tries(baseline: Scenario, guesses: list[Guess], are_named: bool) -> _Tries:
    """Returns a comparison for each value that the scenario can take.

    Raises InputError if it cannot take one in a range that the user named.
    """
    comparisons = {}
    for guess in guesses:
        for value in _values_to_try(guess):
            try:
                plan = plan_scenario(baseline.changed([guess.change(value)]))
            except InputError:
                if are_named:
                    raise
                continue
            comparison = comparison_of(baseline, [plan])
            comparison.metered, comparison.spare_effort = 0, budget.AUTO_SPARE_IN_SWEEP
            comparison.is_trial = True
            comparisons[guess.key, value] = comparison
    for comparison in comparisons.values():
        comparison.most_effort = min(budget.ALL_GUESSES / len(comparisons), budget.AUTO_MOST)
    return comparisons


def _on_untried(guesses: list[Guess], tries: _Tries) -> list[str]:
    return [
        f"{guess.key} is past a limit at {guess.text(value)}, and was not tried."
        for guess in guesses
        for value in guess.values
        if value != guess.present and (guess.key, value) not in tries
    ]


def _values_to_try(guess: Guess) -> list[float]:
    """Returns its ends, and values between those of a wide range, where the cost may peak."""
    low, high = guess.values
    between = [guess.nearest(guess.rounded(value)) for value in steps(guess, low, high)[:-1]]
    values = {low, high, *(value for value in between if low < value < high)}
    return sorted(values - {guess.present})


def _row(turning: Turning, tries: _Tries, present: Sample) -> Row:
    guess = turning.guess
    now = _Cost(present.mean_cost, _margin(present))
    costs = {
        value: _cost(comparison.samples[0], present)
        for (key, value), comparison in tries.items()
        if key == guess.key
    }
    row: Row = {"key": guess.key, "present": guess.present}
    for name, value, end in zip(END_NAMES, guess.values, turning.ends, strict=True):
        cost = now if value == guess.present else costs.get(value)
        row |= {
            name: value,
            f"cost_at_{name}": cost and cost.mean,
            f"margin_at_{name}": cost and cost.margin,
            f"best_at_{name}": end and end.best,
            f"saving_at_{name}": end and end.saving,
            f"turns_at_{name}": end.turns[0].turns_at if end and end.turns else None,
        }
    outer = [now, *(cost for value, cost in costs.items() if value in guess.values)]
    peak = _peak_beyond(outer, costs)
    row |= {"peak": peak, "cost_at_peak": None}
    if peak is not None:
        row["cost_at_peak"] = costs[peak].mean
        outer.append(costs[peak])
    means = [cost.mean for cost in outer]
    return finished(row | {"effect": max(means) - min(means)})


def _peak_beyond(outer: list[_Cost], costs: dict[float, _Cost]) -> float | None:
    """Returns the dearest value, if it clearly costs more than all of the `outer` costs."""
    peak = max(costs, key=lambda value: costs[value].mean, default=None)
    if peak is None:
        return None
    highest = max(outer, key=lambda cost: cost.mean)
    doubt = math.hypot(costs[peak].margin or 0, highest.margin or 0)
    return peak if costs[peak].mean - highest.mean > max(doubt, CLEARLY * highest.mean) else None


def _margin(sample: Sample) -> float | None:
    return sample.cost_margin if sample.random else 0.0


def _is_precise(end: Sample, present: Sample) -> bool:
    cost = _cost(end, present)
    return cost.margin is not None and cost.margin <= PRECISION * cost.mean


def _cost(end: Sample, present: Sample) -> _Cost:
    """Returns the cost at an end, from its own replications or from their ratio to the present.

    Both meet the same random streams, so the ratio is often known far better than the cost.
    """
    alone = _Cost(end.mean_cost, _margin(end))
    count = len(end.bills)
    are_paired = end.random and present.random and 1 < count == end.count <= present.count
    if not (are_paired and alone.margin and present.bills[:count].any()):
        return alone
    paired = present.bills[:count]
    ratio = end.bills.sum() / paired.sum()
    of_ratio = (ratio_margin(end.bills, paired) or 0) * present.mean_cost
    of_ratio = widened(of_ratio, end.unseen_cost)
    margin = math.hypot(of_ratio, ratio * (present.cost_margin or 0))
    if of_ratio >= alone.margin or margin > max(alone.margin, PRECISION * alone.mean):
        return alone
    return _Cost(ratio * present.mean_cost, margin)
