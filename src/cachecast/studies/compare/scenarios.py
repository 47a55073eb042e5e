"""Which of several models is cheapest for a scenario."""

from functools import partial
from pathlib import Path

from cachecast.experiment.runner import Runner
from cachecast.providers import catalogue
from cachecast.scenario.document import Change
from cachecast.scenario.parts import parts_of
from cachecast.scenario.schema import Scenario
from cachecast.simulation.plan import Plan
from cachecast.studies.compare.findings import Compared
from cachecast.studies.compare.limits import allow_for_same_counts
from cachecast.studies.compare.moving import is_on, moved_to
from cachecast.studies.compare.names import check_names
from cachecast.studies.compare.ranking import Entry, each_that_fits, ranked
from cachecast.studies.optimize.outcome import measured
from cachecast.studies.optimize.scenarios.rewriting import rewritten
from cachecast.studies.optimize.scenarios.space import ScenarioSpace
from cachecast.studies.optimize.scenarios.study import scenario_advice
from cachecast.studies.results.columns import ratio
from cachecast.studies.results.notes import on_unchecked
from cachecast.studies.run import input_files

_WITHOUT_VARIANTS = Change("variants", None, origin="")
_NO_VARIANTS = "Your variants are not tried, and are not in the scenario that is saved."


def compare_scenario(
    scenario: Scenario, names: list[str], runner: Runner, stated: list[Change], target: Path | None
) -> Compared:
    """Returns each model at its best, with the scenario of the cheapest as it would be saved.

    `stated` and `target` are as for `optimize_scenario`.
    """
    baseline = scenario.changed([_WITHOUT_VARIANTS])
    parts = parts_of(baseline)
    check_names(names, parts)
    texts = {}

    def entry(name: str) -> Entry:
        moved = moved_to(baseline, name)
        advice = scenario_advice(moved.scenario, runner)
        changes = [*stated, _WITHOUT_VARIANTS, *moved.changes]
        texts[name] = partial(
            rewritten, advice.space, advice.config, moved.scenario, changes, target
        )
        found = Entry.advised(name, advice, runner)
        found.row["changes"][:0] = moved.sentences
        found.row["token_scale"] = _token_scale(advice.space.baseline)
        return found

    entries, refusals = each_that_fits(names, entry)
    today = next((e for e in entries if all(is_on(p, e.row["variant"]) for p in parts)), None)
    space = ScenarioSpace(baseline)
    found = ranked(entries, today or Entry.as_it_is(measured(space, {}, runner)), refusals)
    if not all(catalogue.is_listed(name) for part in parts for name in part.written_for):
        allow_for_same_counts(found)
    found.name, found.period = scenario.name, space.baseline.period
    found.setup, found.inputs = baseline, input_files(scenario)
    found.scenario_text, _ = texts[found.rows[0]["variant"]]()
    found.notes[:0] = on_unchecked(scenario)
    if scenario.variants:
        found.notes.insert(0, _NO_VARIANTS)
    return found


def _token_scale(plan: Plan) -> float:
    """Returns what the sizes in a mean request are multiplied by."""
    scales = sum(each.context.token_scale * each.requests for each in plan.workloads)
    return ratio(scales, plan.requests) or 1
