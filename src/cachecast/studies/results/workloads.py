"""The split of a result by workload, which a study has without being asked."""

from dataclasses import replace
from functools import partial

from cachecast.core.outlook import Outlook
from cachecast.experiment.replications import Comparison
from cachecast.simulation.grouping import Grouping
from cachecast.simulation.plan import Plan
from cachecast.studies.results.findings import Row
from cachecast.studies.results.ranges import Planner
from cachecast.studies.results.rows import grouped_rows


def by_workload(planner: Planner) -> Planner:
    """Returns a planner whose plans count each workload apart, unless they have other groups."""
    return partial(_split_plan, planner)


def _split_plan(planner: Planner, outlook: Outlook) -> Plan:
    plan = planner(outlook)
    if plan.grouping or len(plan.workloads) == 1:
        return plan
    return replace(plan, grouping=Grouping("workload", [each.name for each in plan.workloads]))


def workload_rows(totals: list[Row], comparison: Comparison) -> list[Row]:
    """Returns a row for each workload of each plan that has several. `totals` has one a plan."""
    return [
        row
        for index, total in enumerate(totals)
        if comparison.plans[index].grouping
        for row in grouped_rows(total, comparison, index)
    ]
