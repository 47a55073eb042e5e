"""Fits a scenario to a log, and tunes it until it costs what the log did."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cachecast.core import wording
from cachecast.core.arrays import zeros
from cachecast.core.errors import InputError, either
from cachecast.core.quantities import counted, figure
from cachecast.experiment import budget
from cachecast.experiment.blocks import OTHER_SEEDS
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.replications import Comparison
from cachecast.experiment.runner import Runner
from cachecast.replaying.bill import Bill
from cachecast.replaying.ledger import Ledger
from cachecast.replaying.logs import Logs
from cachecast.replaying.models import is_same_cache, serving_models
from cachecast.replaying.remarks import remarks_on, spacing_caveat
from cachecast.replaying.threads import NONE
from cachecast.scenario.loading import load
from cachecast.scenario.schema import BASELINE, LogSetup, Scenario
from cachecast.scenario.yaml_text import parse_yaml
from cachecast.simulation.plan import Plan
from cachecast.studies.fit import drafts
from cachecast.studies.fit.commented import as_yaml
from cachecast.studies.fit.drafts import Draft, Knobs
from cachecast.studies.fit.observed import Observed, with_usage
from cachecast.studies.fit.provider import loses_tiers, own_miss_rate, provider_keys, with_miss_rate
from cachecast.studies.fit.tuning import Tuner
from cachecast.studies.results.billed import billed_by_group
from cachecast.studies.results.columns import finished
from cachecast.studies.results.findings import Row
from cachecast.studies.results.notes import notes_on
from cachecast.studies.results.ranges import replicate_with_ends
from cachecast.studies.run import Run, scenario_planners, scenario_rows

_SETTABLE = {"model", "rules", "prices", "log"}
# A fit whose cost is further than this share from the log's is called poor.
_GOOD_ENOUGH = 0.1
# Calls that were cut to less than this share, to match the cost, are no longer like the log's.
_LEAST_GROWTH = 0.25
# If this share of the requests open their conversation, all are fitted as independent requests.
_NEARLY_ALL = 0.9
_INPUT_COLUMNS = ("read_tokens", "write_tokens", "long_write_tokens", "uncached_tokens")


@dataclass(kw_only=True)
class Fit(Run):
    """One row, of the fitted scenario beside the log's bill."""

    @property
    def extras(self) -> dict[str, Any]:
        """Returns the scenario's text."""
        return {"scenario": self.scenario_text}


def fit(paths: list[Path], setup: LogSetup, runner: Runner) -> Fit:
    """Returns the scenario that describes these logs, checked on seeds that it was not tuned on."""
    ledger, logs = _read(paths, setup)
    logs, calls = with_usage(logs, setup)
    if calls.size < 2 or not calls.time[-1]:
        first = logs.log.inputs[0]
        raise InputError(f"{first}: a fit needs at least two requests at different times")
    (bill,) = billed_by_group(Bill(logs.log, logs.models), zeros(calls.size))
    bill = finished(bill | {"billed_requests": float(calls.size)})
    request_cost = bill["billed_cost"] / calls.size

    draft = _drafter(logs, calls, setup)
    tuner = Tuner(draft, length=float(calls.total.mean()), cost=request_cost, runner=runner)
    knobs = tuner.tuned()
    heading = [
        f"Fitted to {counted(calls.size, 'request')}, which cost ${figure(request_cost)} each. A "
        f"request in this scenario differs from that by {tuner.dearer(knobs):+.0%}.",
        f"What is added to the prompt was scaled by {knobs.growth:.2f}, to match their length and "
        "cost.",
    ]
    tuned = draft(knobs)
    scenario = load(parse_yaml(as_yaml(tuned, heading))[0])
    check = _checked(scenario, runner)
    (row,) = scenario_rows({BASELINE: scenario}, check)
    dearer = row["cost"] / row["requests"] / request_cost - 1
    doubts = _doubts(dearer, loses_tiers(logs, calls))
    doubts += _differences(row, check.plans[0], calls, knobs)
    return Fit(
        rows=[row | bill],
        notes=list(
            dict.fromkeys(
                [*doubts, *_left_out(ledger, setup), *remarks_on(ledger).notes, *notes_on([check])]
            )
        ),
        period=check.plans[0].period,
        inputs=logs.log.inputs,
        plans={BASELINE: check.plans[0]},
        # The warnings stay with the file, which is what later commands are run on.
        scenario_text=as_yaml(tuned, [*heading, *doubts]),
    )


def _read(paths: list[Path], setup: LogSetup) -> tuple[Ledger, Logs]:
    """Returns the logs, or raises InputError for a setting that a fit would not act on."""
    if others := setup.model_fields_set - _SETTABLE:
        with setup.locating(min(others)):
            raise InputError("fit can set only model, rules, prices and log")
    ledger = Ledger.read(paths, setup, may_move=False)
    logs = Logs.of(ledger, setup, "a fit")
    serving = serving_models(logs.log, logs.models, setup)
    replaces_every_model = not any(map(is_same_cache, logs.models, serving))
    if replaces_every_model:
        with setup.locating("model"):
            raise InputError(
                "is for a log that names no listed model. To try another, use "
                f"{wording.command('replay')}"
            )
    return ledger, logs


def _left_out(ledger: Ledger, setup: LogSetup) -> list[str]:
    """Returns a note if the log has costs that no scenario holds, or times that are assumed."""
    notes = spacing_caveat(ledger.whole, setup)
    if ledger.has_unsimulated_charges:
        notes.append("The scenario leaves out the log's searches, sums and unpriced requests.")
    return notes


def _drafter(logs: Logs, calls: Observed, setup: LogSetup) -> Callable[[Knobs], Draft]:
    """Returns a function that drafts the log's scenario for any setting of the knobs."""
    # n requests span only n - 1 gaps, so one more is added.
    period = float(calls.time[-1] * calls.size / (calls.size - 1))
    in_conversation = calls.opener != NONE
    traffic_keys = drafts.of_requests
    conversations_go_on = calls.opens.sum() < _NEARLY_ALL * in_conversation.sum()
    if in_conversation.mean() > 0.5 and conversations_go_on:
        traffic_keys, calls = drafts.of_conversations, calls.take(in_conversation)
    provider = provider_keys(logs, calls, setup)
    miss_rate = own_miss_rate(logs, calls, setup)
    is_from_agent = logs.log.requests.is_from_agent.any()

    def draft(knobs: Knobs) -> Draft:
        if miss_rate is None or is_from_agent:
            return with_miss_rate(provider, miss_rate) | traffic_keys(calls, knobs, period)
        # Nothing tells of edits here, so further losses are by chance, as they are in a replay.
        tuned_rate = miss_rate + knobs.changes * (1 - miss_rate)
        without_edits = knobs._replace(changes=0)
        return with_miss_rate(provider, tuned_rate) | traffic_keys(calls, without_edits, period)

    return draft


def _checked(scenario: Scenario, runner: Runner) -> Comparison:
    """Returns the fitted scenario simulated on seeds that the tuning did not use."""
    plan = plan_scenario(scenario)
    count = int(np.clip(budget.FIT_CHECK / plan.requests, 2, budget.MOST_CHECK_REPLICATIONS))
    check = Comparison([plan], count, first_replication=OTHER_SEEDS)
    replicate_with_ends(check, scenario_planners([scenario]), runner)
    return check


def _differences(row: Row, plan: Plan, calls: Observed, knobs: Knobs) -> list[str]:
    """Returns warnings on what the fit has wrong although its cost matches."""
    faults = []
    length = sum(row[column] for column in _INPUT_COLUMNS) / row["requests"]
    if abs(longer := length / calls.total.mean() - 1) > _GOOD_ENOUGH:
        faults.append(f"the length of its prompts differs from the log's by {longer:+.0%}")
    if lacking := set(calls.spelling) - {each.model.spelling for each in plan.models}:
        faults.append(f"it has no requests to {either(sorted(lacking))}")
    if knobs.growth < _LEAST_GROWTH:
        faults.append(f"each call adds only {knobs.growth:.0%} of what it did in the log")
    if knobs.changes > 0.5:
        faults.append("most of its requests miss for a cause that it cannot place in the prompt")
    if np.median(calls.common) < np.median(np.minimum(calls.head, calls.repeated)) / 2:
        faults.append("it cannot hold the many different prefixes that the log's requests share")
    if not faults:
        return []
    return [
        f"The fit is tuned to the log's cost, but {' and '.join(faults)}. Its advice can be far "
        "off, so `replay` the log to price another model or lifetime."
    ]


def _doubts(dearer: float, has_lost_tiers: bool) -> list[str]:
    """Returns warnings on the fit, whose requests cost the share `dearer` more than the log's."""
    notes = []
    if abs(dearer) > _GOOD_ENOUGH:
        notes.append(
            f"The fit is poor: the cost of a request differs from the log's by {dearer:+.0%}."
        )
    if has_lost_tiers:
        notes.append(
            "A scenario of several models cannot hold the log's service tiers. It has standard "
            "prices, and its sizes and edits were tuned to make up the difference."
        )
    return notes
