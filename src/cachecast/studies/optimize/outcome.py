"""Confirms what a search found, on seeds that it did not see."""

from dataclasses import dataclass, replace
from typing import Any

from cachecast.core.outlook import Outlook
from cachecast.experiment.replications import Comparison
from cachecast.experiment.runner import Runner
from cachecast.scenario.schema import BASELINE
from cachecast.studies.optimize.config import NO_CHANGE, Config
from cachecast.studies.optimize.space import Space
from cachecast.studies.results.findings import Row
from cachecast.studies.results.ranges import replicate_with_ends
from cachecast.studies.results.rows import measured_row
from cachecast.studies.results.workloads import by_workload, workload_rows
from cachecast.studies.run import comparison_of

BEST, SAME_PROMPT = "optimized", "same prompt"


@dataclass(frozen=True)
class Outcome:
    """The baseline and some configurations, measured on the same traffic."""

    comparison: Comparison
    configs: dict[str, Config]
    """By the name of their row, in the order of the comparison's plans."""
    rows: list[Row]
    """In that order too."""
    kept: list[Row]
    """The baseline's row and those that are worth taking, from the cheapest on."""

    @property
    def best_index(self) -> int:
        """Returns where the cheapest that is kept stands among the comparison's plans."""
        return list(self.configs).index(self.kept[0]["variant"])

    @property
    def workloads(self) -> list[Row]:
        """Returns the rows of the workloads under each configuration that is kept."""
        names = {row["variant"] for row in self.kept}
        return [row for row in workload_rows(self.rows, self.comparison) if row["variant"] in names]


def confirmed(
    space: Space[Any], found: dict[str, Config], caching_off: Config, runner: Runner
) -> Outcome:
    """Returns the baseline, and those of the configurations whose saving fresh seeds bear out.

    The advice is never dearer than another row, that for no cache included.
    """
    outcome = measured(space, found, runner)
    best, baseline = outcome.kept[0], outcome.rows[0]
    caching_loses = best["cost"] > baseline["cost_without_cache"]
    if caching_loses and caching_off and space.candidate(caching_off):
        outcome = measured(space, {BEST: caching_off}, runner)
        return replace(outcome, kept=sorted(outcome.rows, key=lambda row: row["cost"]))
    if best["variant"] == SAME_PROMPT:  # another prompt gains nothing after all
        return confirmed(space, {BEST: found[SAME_PROMPT]}, caching_off, runner)
    return outcome


def measured(space: Space[Any], found: dict[str, Config], runner: Runner) -> Outcome:
    """Returns the baseline and these configurations, each with its range."""
    configs = {BASELINE: NO_CHANGE} | {name: config for name, config in found.items() if config}
    planners = [by_workload(space.planner(config)) for config in configs.values()]
    comparison = comparison_of(space.setup, [planner(Outlook.LIKELY) for planner in planners])
    replicate_with_ends(comparison, planners, runner)
    rows = [
        measured_row(name, comparison, index, space.setup.assumed_hit_rate)
        for index, name in enumerate(configs)
    ]
    return Outcome(comparison, configs, rows, kept=_borne_out(rows))


def _borne_out(rows: list[Row]) -> list[Row]:
    """Returns the baseline and the rows that surely save, from the cheapest on.

    Of two that cost the same, the one that keeps the prompt comes first.
    """
    kept = [row for row in rows if row["variant"] == BASELINE or _surely_saves(row)]
    return sorted(kept, key=lambda row: (row["cost"], row["variant"] == BEST))


def _surely_saves(row: Row) -> bool:
    """Returns whether the row is cheaper than the baseline, over all of any interval it has."""
    if row["cost_difference_high"] is None:
        return bool(row["cost_difference"] < 0)
    return bool(row["cost_difference_high"] < 0)
