"""The cheapest configuration of a scenario."""

from pathlib import Path

from cachecast.experiment.runner import Runner
from cachecast.scenario.document import Change
from cachecast.scenario.schema import Scenario
from cachecast.studies.optimize.config import NO_CHANGE
from cachecast.studies.optimize.judge import Judge
from cachecast.studies.optimize.optimum import Optimum, confirmed, weigh_gamble
from cachecast.studies.optimize.scenarios.candidates import moves_in
from cachecast.studies.optimize.scenarios.fields import request_fields
from cachecast.studies.optimize.scenarios.rates import holding_range, rivals_of
from cachecast.studies.optimize.scenarios.rewriting import rewritten
from cachecast.studies.optimize.scenarios.space import ScenarioSpace
from cachecast.studies.optimize.scenarios.steps import steps_to
from cachecast.studies.optimize.search import best_configs
from cachecast.studies.results.columns import finished
from cachecast.studies.results.theory import theory_columns
from cachecast.studies.run import input_files


def optimize_scenario(
    scenario: Scenario, runner: Runner, stated: list[Change], target: Path | None
) -> Optimum:
    """Returns the optimum, with the text of its scenario as it would be saved at `target`.

    `stated` are the changes that were made to the scenario's file on loading.
    """
    space = ScenarioSpace(scenario)
    moves = moves_in(space)
    found, search = best_configs(Judge(space, runner), moves)
    caching_off = space.with_(NO_CHANGE, moves.caching_off)
    optimum = confirmed(space, found, caching_off, lambda config: steps_to(space, config), runner)

    weigh_gamble(optimum, space, search.gamble, lambda config: steps_to(space, config), runner)
    for row in optimum.rows:
        name = row["variant"]
        configured = space.configured(optimum.configs[name])
        row |= finished(theory_columns(configured, optimum.plans[name], row["elapsed"]))
    best = optimum.config
    optimum.set_request_fields(request_fields(space.configured(best), optimum.best_plan))
    rivals = [*rivals_of(best, search.seen), caching_off, NO_CHANGE]
    optimum.holds = holding_range(space, best, rivals, runner)
    optimum.inputs = input_files(scenario)
    optimum.scenario_text, notes = rewritten(space, best, scenario, stated, target)
    if scenario.variants:
        notes.append("The search starts from the baseline; the scenario's variants play no part.")
    optimum.notes = notes + optimum.notes
    return optimum
