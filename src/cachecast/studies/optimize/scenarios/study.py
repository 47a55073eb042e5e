"""The cheapest configuration of a scenario."""

from functools import partial
from pathlib import Path

from cachecast.core import progress
from cachecast.experiment.runner import Runner
from cachecast.scenario.document import Change
from cachecast.scenario.parts import parts_of
from cachecast.scenario.schema import Scenario
from cachecast.studies.guesses.finding import guesses_in
from cachecast.studies.guesses.turning import turning_of
from cachecast.studies.optimize.advice import Advice, advised
from cachecast.studies.optimize.batching import OtherWay, add_other_way
from cachecast.studies.optimize.examples.scenarios import scenario_examples
from cachecast.studies.optimize.optimum import Optimum, optimum_of
from cachecast.studies.optimize.scenarios.candidates import moves_in
from cachecast.studies.optimize.scenarios.contest import ConfigContest
from cachecast.studies.optimize.scenarios.fields import request_fields
from cachecast.studies.optimize.scenarios.rates import holding_range, stated_rate
from cachecast.studies.optimize.scenarios.rewriting import rewritten
from cachecast.studies.optimize.scenarios.space import ScenarioSpace
from cachecast.studies.optimize.scenarios.steps import steps_to
from cachecast.studies.results.columns import finished
from cachecast.studies.results.theory import theory_columns
from cachecast.studies.run import input_files
from cachecast.traffic.closed_loops.ci_suite import CiSuite


def scenario_advice(scenario: Scenario, runner: Runner) -> Advice[ScenarioSpace]:
    """Returns the cheapest configuration of the scenario's baseline."""
    space = ScenarioSpace(scenario)
    return advised(space, moves_in(space), partial(steps_to, space), runner)


def optimize_scenario(
    scenario: Scenario, runner: Runner, stated: list[Change], target: Path | None
) -> Optimum:
    """Returns the optimum, with the text of its scenario as it would be saved at `target`.

    `stated` are the changes that were made to the scenario's file on loading.
    """
    with progress.part(0.5):
        advice = scenario_advice(scenario, runner)
    space, best = advice.space, advice.config
    with progress.part(0.25):
        optimum = optimum_of(advice, runner)
    for row in optimum.rows:
        name = row["variant"]
        configured = space.configured(optimum.configs[name])
        row |= finished(theory_columns(configured, optimum.plans[name], row["elapsed"]))
    optimum.set_request_fields(request_fields(space.configured(best), optimum.best_plan))
    pings, costs = optimum.by_workload("pings"), optimum.by_workload("cost")
    optimum.examples = scenario_examples(optimum.best_plan, pings, costs)
    if _could_be_a_batch(space.setup):
        keys = dict.fromkeys(part.dotted("batch") for part in space.parts)
        miss_rates = dict.fromkeys(
            f"{part.dotted('rules')}.miss_rate"
            for part in space.parts
            if "miss_rate" in part.settings.rules.model_fields_set
        )
        search = partial(scenario_advice, runner=runner)
        with progress.part(0.5):
            add_other_way(optimum, advice, OtherWay(list(keys), list(miss_rates), search), runner)

    contest = ConfigContest(advice, runner)
    with progress.part(0.4):
        optimum.holds = holding_range(contest)
    optimum.stated_rate = stated_rate(space.setup)
    guesses = guesses_in(space.setup)
    optimum.guesses = [turning_of(guess, contest) for guess in progress.each(guesses)]
    optimum.inputs = input_files(scenario)
    optimum.scenario_text, notes = rewritten(space, best, scenario, stated, target)
    if scenario.variants:
        notes.append("The search starts from the baseline, and does not try your variants.")
    optimum.notes = notes + optimum.notes
    return optimum


def _could_be_a_batch(scenario: Scenario) -> bool:
    """Returns whether all its traffic is suites in which no request needs another's reply."""
    traffics = [part.traffic for part in parts_of(scenario)]
    return all(isinstance(each, CiSuite) and each.mean_calls_in_all == 1 for each in traffics)
