"""The contest between models, each set up as is best for the scenario as written."""

from typing import NamedTuple

from cachecast.experiment.runner import Runner
from cachecast.scenario.document import Change
from cachecast.scenario.parts import parts_of
from cachecast.scenario.schema import Scenario
from cachecast.studies.compare.moving import moved_to
from cachecast.studies.compare.names import check_names
from cachecast.studies.compare.ranking import each_that_fits
from cachecast.studies.guesses.guess import Guess
from cachecast.studies.guesses.named import Costs, NamedContest, quoted_alike
from cachecast.studies.optimize.scenarios.study import scenario_advice

_OF_ONE_MODEL = {"rules", "prices"}


class _Entrant(NamedTuple):
    """A model at its best."""

    name: str
    scenario: Scenario
    cost: float
    was_moved: bool
    padded_to: dict[str, int]
    """The lengths that its steps give to segments, by their keys."""

    def at(self, guess: Guess, value: float) -> Scenario:
        """Returns its scenario with that value of the guess, as far as that bears on it."""
        is_of_one_model = not _OF_ONE_MODEL.isdisjoint(guess.key.split("."))
        if (
            is_of_one_model
            and self.was_moved
            and self.scenario.document.value_at(guess.key) is None
        ):
            return self.scenario
        if guess.key in self.padded_to and value <= self.padded_to[guess.key]:
            return self.scenario
        return self.scenario.changed([guess.change(value)])


def model_contest(
    scenario: Scenario, names: list[str], runner: Runner
) -> tuple[NamedContest, list[str]]:
    """Returns the contest, and a sentence on each model that cannot take the traffic."""
    baseline = scenario.changed([Change("variants", None, origin="")])
    check_names(names, parts_of(baseline))
    entrants, refusals = each_that_fits(names, lambda name: _entrant(baseline, name, runner))

    def costs_at(guess: Guess, value: float) -> Costs:
        scenarios = {each.name: each.at(guess, value) for each in entrants}
        return {name: quote.mean_cost for name, quote in quoted_alike(scenarios, runner).items()}

    cheapest = min(entrants, key=lambda each: each.cost)
    return NamedContest(cheapest.name, costs_at), refusals


def _entrant(baseline: Scenario, name: str, runner: Runner) -> _Entrant:
    moved = moved_to(baseline, name)
    advice = scenario_advice(moved.scenario, runner)
    return _Entrant(
        name=name,
        scenario=advice.space.configured(advice.config),
        cost=advice.outcome.kept[0]["cost"],
        was_moved=bool(moved.changes),
        padded_to={slot.key: value for slot, value in advice.config if slot.kind == "tokens"},
    )
