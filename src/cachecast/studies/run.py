"""What a scenario's traffic hits and costs, under each variant."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cachecast.experiment.replications import Comparison, replicate
from cachecast.experiment.runner import Runner
from cachecast.io import files
from cachecast.scenario.parts import parts_of
from cachecast.scenario.schema import Scenario, Setup
from cachecast.simulation.grouping import MOST_GROUPS
from cachecast.simulation.plan import Plan
from cachecast.simulation.planning import plan_for
from cachecast.studies.results.columns import COLUMNS, finished
from cachecast.studies.results.expect import Condition, conditions
from cachecast.studies.results.findings import Findings, Row
from cachecast.studies.results.notes import basis_notes
from cachecast.studies.results.rows import grouped_rows, measured_row, run_notes, tokenizer_note
from cachecast.studies.results.theory import predicted_columns


@dataclass(kw_only=True)
class Run(Findings):
    plans: dict[str, Plan]
    by: str | None = None
    whole: list[Row] | None = None
    """The variants' own rows, where `rows` are their groups."""

    @property
    def totals(self) -> list[Row]:
        return self.whole or self.rows

    @property
    def extras(self) -> dict[str, Any]:
        return super().extras | ({"totals": self.whole} if self.whole else {})

    def break_down(self, comparison: Comparison) -> None:
        if grouping := comparison.plans[0].grouping:
            self.by, self.whole = grouping.by, self.rows
            groups = (grouped_rows(row, comparison, i) for i, row in enumerate(self.whole))
            self.rows = [row for rows in groups for row in rows] or self.whole
            if any(row.get(self.by) in (MOST_GROUPS, "others") for row in self.rows):
                self.notes.insert(0, f"Group {MOST_GROUPS:,} holds all later ones too.")


def comparison_of(setup: Setup, plans: Iterable[Plan]) -> Comparison:
    return Comparison(list(plans), None if setup.replications == "auto" else setup.replications)


def scenario_rows(variants: dict[str, Scenario], comparison: Comparison) -> list[Row]:
    rows = []
    for index, (name, variant) in enumerate(variants.items()):
        row = measured_row(name, comparison, index, variant.assumed_hit_rate)
        rows.append(finished(row | predicted_columns(variant, comparison.plans[index], row)))
    return rows


def notes_on(comparisons: Sequence[Comparison]) -> list[str]:
    plans = [plan for comparison in comparisons for plan in comparison.plans]
    notes = run_notes(comparisons) + tokenizer_note(plans)
    notes += basis_notes((lane.model, lane.tariff) for plan in plans for lane in plan.lanes)
    return list(dict.fromkeys(notes))


def input_files(scenario: Scenario) -> list[Path]:
    traffics = [
        part.traffic for each in scenario.each_variant().values() for part in parts_of(each)
    ]
    traces = [path for traffic in traffics for path in traffic.files(scenario.folder)]
    return [*filter(None, [scenario.document.file]), *traces]


def expected_of(setup: Setup, columns: list[str]) -> list[Condition]:
    with setup.document.locating():
        return conditions(setup.expect, columns)


def save_requests(plans: dict[str, Plan], path: Path | None, inputs: list[Path]) -> None:
    if path is not None:
        from cachecast.experiment import request_log

        files.check_target(path, inputs, endings=files.TABLES)
        request_log.save_requests(plans, path)


def run(scenario: Scenario, runner: Runner, by: str | None, requests_file: Path | None) -> Run:
    variants = scenario.each_variant()
    plans = {name: plan_for(variant, by) for name, variant in variants.items()}
    inputs, expected = input_files(scenario), expected_of(scenario, COLUMNS)
    save_requests(plans, requests_file, inputs)
    comparison = comparison_of(scenario, plans.values())
    replicate([comparison], runner)
    rows = scenario_rows(variants, comparison)
    found = Run(
        rows=rows,
        expect=[condition.checked(rows[0]) for condition in expected],
        notes=notes_on([comparison]),
        name=scenario.name,
        period=comparison.plans[0].period,
        inputs=inputs,
        plans=plans,
    )
    found.break_down(comparison)
    return found
