"""The search and its confirmation: what every study that optimizes starts from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from cachecast.core import progress
from cachecast.experiment.runner import Runner
from cachecast.studies.optimize.config import NO_CHANGE, Config
from cachecast.studies.optimize.judge import Judge
from cachecast.studies.optimize.outcome import Outcome, confirmed
from cachecast.studies.optimize.search import best_configs
from cachecast.studies.optimize.space import Moves, Space
from cachecast.studies.optimize.words import Step
from cachecast.studies.results.findings import Row

AnySpace = TypeVar("AnySpace", bound=Space[Any])


@dataclass(frozen=True)
class Advice(Generic[AnySpace]):
    """The cheapest safe configuration of a space."""

    space: AnySpace
    outcome: Outcome
    steps_to: Callable[[Config], list[Step]]
    caching_off: Config
    seen: dict[Config, float]
    gamble: Config | None
    """These two are as in `Search`."""

    @property
    def config(self) -> Config:
        """Returns the configuration that is advised, which may be no change."""
        return self.outcome.configs[self.outcome.kept[0]["variant"]]

    @property
    def sentences(self) -> list[str]:
        """Returns the steps to it, in words."""
        return [step.words for step in self.steps_to(self.config)]

    def row_named(self, name: str) -> Row:
        """Returns its row, with its steps, for a table in which it has this name."""
        return (
            {"variant": name, "changes": self.sentences} | self.outcome.kept[0] | {"variant": name}
        )


def advised(
    space: AnySpace, moves: Moves, steps_to: Callable[[Config], list[Step]], runner: Runner
) -> Advice[AnySpace]:
    """Searches the space by these moves, and confirms what it finds."""
    with progress.part(0.7):
        found, search = best_configs(Judge(space, runner), moves)
    caching_off = space.with_(NO_CHANGE, moves.caching_off)
    outcome = confirmed(space, found, caching_off, runner)
    return Advice(space, outcome, steps_to, caching_off, search.seen, search.gamble)
