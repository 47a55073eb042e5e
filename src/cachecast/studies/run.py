"""What a scenario's traffic hits and costs, under each variant."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from cachecast.core import wording
from cachecast.core.errors import InputError
from cachecast.core.outlook import Outlook
from cachecast.experiment import budget
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.replications import Comparison
from cachecast.experiment.runner import Runner
from cachecast.io import files
from cachecast.providers.model import Model
from cachecast.scenario.parts import parts_of
from cachecast.scenario.schema import Scenario, Setup
from cachecast.simulation.grouping import MOST_GROUPS, OTHERS
from cachecast.simulation.plan import Plan
from cachecast.studies.results.against import AGAINST_COLUMNS, Earlier, hold_against
from cachecast.studies.results.columns import COLUMNS, finished
from cachecast.studies.results.expect import Condition, checked, conditions
from cachecast.studies.results.findings import Findings, Row
from cachecast.studies.results.notes import notes_on
from cachecast.studies.results.ranges import Planner, replicate_with_ends
from cachecast.studies.results.rows import group_column, grouped_rows, measured_row
from cachecast.studies.results.theory import theory_columns
from cachecast.studies.results.workloads import by_workload, workload_rows


@dataclass(kw_only=True)
class Run(Findings):
    """The findings of any study that compares plans."""

    plans: dict[str, Plan]
    by: str | None = None
    """The column of the groups into which `rows` are broken down."""
    whole: list[Row] | None = None
    """The variants' own rows, where `rows` are their groups."""

    def __post_init__(self) -> None:
        self.doubts = {doubt for plan in self.plans.values() for doubt in plan.doubts}

    @property
    def totals(self) -> list[Row]:
        """Returns a row per variant."""
        return self.whole or self.rows

    @property
    def extras(self) -> dict[str, Any]:
        """Returns the variants' own rows too, if `rows` are their groups."""
        if self.whole:
            return super().extras | {"totals": self.whole}
        return super().extras

    @property
    def is_logged(self) -> bool:
        """Returns whether its requests come from logs."""
        return any(plan.log_files for plan in self.plans.values())

    @property
    def models(self) -> list[Model]:
        """Returns the models of all its plans."""
        return [planned.model for plan in self.plans.values() for planned in plan.models]

    def break_down(self, comparison: Comparison) -> None:
        """Replaces each variant's row by those of its groups, if the plans have any."""
        grouping = comparison.plans[0].grouping
        if grouping is None:
            return
        self.by, self.whole = group_column(grouping.by), self.rows
        groups = [grouped_rows(row, comparison, index) for index, row in enumerate(self.whole)]
        self.rows = [row for rows in groups for row in rows] or self.whole
        if any(row.get(self.by) in (MOST_GROUPS, OTHERS) for row in self.rows):
            self.notes.insert(
                0,
                (
                    f"There are too many groups to list, so group {MOST_GROUPS:,} holds all later "
                    "ones too."
                ),
            )


def run(
    scenario: Scenario,
    runner: Runner,
    by: str | None,
    requests_file: Path | None,
    earlier: Earlier | None = None,
) -> Run:
    """Simulates the baseline and each variant on the same traffic."""
    variants = scenario.each_variant()
    planners = [by_workload(each) for each in scenario_planners(variants.values(), by)]
    plans = {name: plan(Outlook.LIKELY) for name, plan in zip(variants, planners, strict=True)}
    inputs = input_files(scenario)
    expected = expectations(scenario, COLUMNS, earlier)
    save_requests(plans, requests_file, inputs)
    comparison = comparison_of(scenario, plans.values())
    replicate_with_ends(comparison, planners, runner)
    rows = scenario_rows(variants, comparison)
    found = Run(
        rows=rows,
        notes=notes_on([comparison]),
        name=scenario.name,
        setup=scenario,
        period=comparison.plans[0].period,
        inputs=inputs,
        plans=plans,
    )
    if by:
        found.break_down(comparison)
    else:
        found.workloads = workload_rows(rows, comparison)
    conclude(found, expected, earlier)
    return found


def conclude(found: Findings, expected: list[Condition], earlier: Earlier | None) -> None:
    """Holds the findings against any earlier ones, and then to the conditions of `expect`."""
    if earlier:
        hold_against(found, earlier)
    found.expect = checked(expected, found.baseline)


def comparison_of(setup: Setup, plans: Iterable[Plan]) -> Comparison:
    """Returns the comparison of these plans, with as many replications as the settings ask for."""
    if setup.replications == "auto":
        return Comparison(list(plans), metered=budget.METERED)
    return Comparison(list(plans), wanted=setup.replications, metered=budget.METERED)


def scenario_planners(scenarios: Iterable[Scenario], by: str | None = None) -> list[Planner]:
    """Returns what makes each scenario's plan under any outlook."""
    return [partial(plan_scenario, scenario, by) for scenario in scenarios]


def scenario_rows(variants: dict[str, Scenario], comparison: Comparison) -> list[Row]:
    """Returns the row of each variant, with theory beside what was measured."""
    rows = []
    for index, (name, variant) in enumerate(variants.items()):
        row = measured_row(name, comparison, index, variant.assumed_hit_rate)
        by_theory = theory_columns(variant, comparison.plans[index], row["elapsed"])
        rows.append(finished(row | by_theory))
    return rows


def input_files(scenario: Scenario) -> list[Path]:
    """Returns the scenario's own file, if it has one, and the files that any variant reads."""
    paths = []
    if scenario.document.file:
        paths.append(scenario.document.file)
    for variant in scenario.each_variant().values():
        for part in parts_of(variant):
            paths += [*part.traffic.files(scenario.folder), *part.texts.values()]
    return paths


def expectations(setup: Setup, columns: list[str], earlier: Earlier | None) -> list[Condition]:
    """Returns the conditions of `expect`, or raises an InputError that names the faulty line."""
    with setup.locating():
        for column in AGAINST_COLUMNS:
            if column in setup.expect and earlier is None:
                raise InputError(f"needs {wording.option('against')}", "expect", column)
        return conditions(setup.expect, [*columns, *AGAINST_COLUMNS])


def save_requests(plans: dict[str, Plan], path: Path | None, inputs: list[Path]) -> None:
    """Writes the requests of each plan's first replication, if a path is given."""
    if path is not None:
        from cachecast.experiment import request_log

        files.check_target(path, inputs, endings=files.TABLES)
        request_log.save_requests(plans, path)
