"""What logged traffic cost, why, and what other policies would have cost."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cachecast.core import progress, wording
from cachecast.core.errors import InputError
from cachecast.experiment.runner import Runner
from cachecast.replaying import groups
from cachecast.replaying.by_row import outcomes_by_row
from cachecast.replaying.compaction.remarks import ASSUMPTIONS, on_compaction
from cachecast.replaying.ledger import Ledger
from cachecast.replaying.logs import Logs
from cachecast.replaying.recording import Recording
from cachecast.replaying.remarks import remarks_on, spacing_caveat
from cachecast.replaying.replayer import Replayer
from cachecast.scenario.document import Change
from cachecast.scenario.schema import BASELINE, LogSetup
from cachecast.simulation.grouping import MOST_GROUPS
from cachecast.simulation.plan import Plan
from cachecast.studies.optimize.config import NO_CHANGE, Config
from cachecast.studies.optimize.judge import Judge
from cachecast.studies.optimize.logs.compaction import compaction_trade_off
from cachecast.studies.optimize.logs.policies import obvious_policies
from cachecast.studies.optimize.logs.space import LogSpace
from cachecast.studies.results.against import Earlier, earlier_of, is_result, read_result
from cachecast.studies.results.billed import (
    BILLED_COLUMNS,
    LOG_COLUMNS,
    Charges,
    add_fixed,
    all_charges,
    charges_beside_requests,
    charges_by_group,
)
from cachecast.studies.results.columns import COLUMNS
from cachecast.studies.results.findings import Row
from cachecast.studies.results.notes import notes_on
from cachecast.studies.results.of_bodies import caveats_on_bodies, on_saved_histories
from cachecast.studies.results.ranges import replicate_with_ends
from cachecast.studies.results.rows import measured_row
from cachecast.studies.results.spending import (
    Spending,
    billed_spending,
    place_of,
    simulated_spending,
)
from cachecast.studies.run import Run, comparison_of, conclude, expectations, save_requests
from cachecast.studies.totals import Totals, totals

# Setting these does not change what the requests would have been.
_NOT_A_POLICY = {
    "seed",
    "replications",
    "log",
    "expect",
    "name",
    "prices",
    "model",
    "assumed_hit_rate",
    "excerpts",
}

_AS_BILLED = 0.02

NOT_REPLAYED = "(not replayed)"
"""The group of the sums and the unpriced requests in a log."""

Method = Literal["reconstruction", "prediction", "policy", "trace"]


@dataclass(kw_only=True)
class Replay(Run):
    """The baseline, and then the other policies from the cheapest on."""

    method: Method
    """How the baseline relates to the bill. A trace is a log without a bill."""
    spending: Spending | None = None
    """Where the bill went, or a trace's simulated cost. A baseline alone has none."""

    @property
    def extras(self) -> dict[str, Any]:
        """Returns the spending too."""
        if self.spending:
            return super().extras | {"spending": self.spending._asdict()}
        return super().extras


def replay(
    paths: list[Path],
    setup: LogSetup,
    runner: Runner,
    blind: bool = False,
    calibrate: list[Path] | None = None,
    by: str | None = None,
    requests_file: Path | None = None,
    earlier: Earlier | None = None,
) -> Replay | Totals:
    """Sends the logs' requests through the caches, as they were and under the obvious policies.

    With `blind` it forecasts, without the logs' read counts. `calibrate` names other logs from
    which the forecast learns its habits. Logs of totals get their bill alone.
    """
    blind = blind or bool(calibrate)
    ledger = Ledger.read(paths, setup, blind)
    if ledger.requests is None and not (blind or requests_file):
        return totals(ledger, setup, by, earlier)
    logs = Logs.of(ledger, setup, wording.option("blind" if blind else "save_requests"))
    calibration = Logs.read(calibrate, setup) if calibrate else None
    expected = expectations(setup, [*COLUMNS, *_log_columns(logs)], earlier)
    space = LogSpace(_replayer(logs, blind, calibration), setup, by)
    inputs = logs.log.inputs + (calibration.log.inputs if calibration else [])
    save_requests({BASELINE: space.baseline}, requests_file, inputs)

    # These two come before the policies, whose plans would take up memory beside their own.
    spending = billed_spending(ledger, space.recording) if logs.log.is_billed else None
    with progress.part(0.4):
        trade_off = compaction_trade_off(space, NO_CHANGE, runner)
        policies = obvious_policies(Judge(space, runner), space)
    found = _compared(ledger, space, policies, runner, blind)
    found.spending = spending or simulated_spending(space.baseline, found.baseline, space.recording)
    if trade_off:
        _add_charges(trade_off, all_charges(ledger), _log_columns(logs))
        found.trade_offs.append(trade_off)
        found.notes.append(ASSUMPTIONS)
    found.inputs = inputs
    found.caveats += on_saved_histories(space.recording, setup)
    if earlier and found.method == "policy" and not is_result(earlier.path):
        found.caveats.append(f"Your changes apply to {earlier.path.name} too.")
    found.notes[:0] = _overlap_notes(logs, calibration)
    if requests_file and ledger.has_unsimulated_charges:
        found.notes.append("The saved requests leave out searches, sums and unpriced requests.")
    conclude(found, expected, earlier)
    return found


def replay_baseline(ledger: Ledger, setup: LogSetup, runner: Runner, by: str | None) -> Replay:
    """Returns the baseline alone, with nothing checked."""
    space = LogSpace(Logs.of(ledger, setup, "a simulation").reconstruction(), setup, by)
    return _compared(ledger, space, {}, runner, blind=False)


def earlier_in(path: Path, setup: LogSetup, runner: Runner) -> Earlier:
    """Returns the baseline of a saved result, or else of a log that meets caches of its own."""
    if is_result(path):
        return read_result(path)
    ledger = Ledger.read([path], setup)
    if ledger.requests is None:
        unchecked = setup.changed([Change("expect", None, origin="")])
        return earlier_of(path, totals(ledger, unchecked, by=None, earlier=None).baseline)
    return earlier_of(path, replay_baseline(ledger, setup, runner, by=None).baseline)


def _compared(
    ledger: Ledger, space: LogSpace, policies: dict[str, Config], runner: Runner, blind: bool
) -> Replay:
    """Returns the baseline and these policies, each beside the bill."""
    setup = space.setup
    logs = Logs.of(ledger, setup, "a simulation")
    configs, plans = {BASELINE: NO_CHANGE}, {BASELINE: space.baseline}
    for name, config in policies.items():
        if candidate := space.candidate(config):  # the provider may refuse a policy
            configs[name], plans[name] = config, candidate.plan
    comparison = comparison_of(setup, plans.values())
    replicate_with_ends(comparison, list(map(space.planner, configs.values())), runner)

    remarks = remarks_on(ledger)
    found = Replay(
        rows=[
            measured_row(name, comparison, index, setup.assumed_hit_rate)
            for index, name in enumerate(plans)
        ],
        notes=list(dict.fromkeys([*remarks.notes, *notes_on([comparison])])),
        caveats=[*remarks.caveats, *spacing_caveat(logs.log, setup)],
        name=setup.name,
        setup=setup,
        plans=plans,
        method=_method(logs, setup, space.baseline, blind),
    )
    found.break_down(comparison)
    recording = space.recording_of(NO_CHANGE)
    _add_bill(found, ledger, recording, _log_columns(logs))
    _describe_groups(found, recording)
    if recording.is_summary is not None:
        _count_summaries(found, logs)
    found.caveats += on_compaction(recording, setup)
    found.caveats += _mismatch(found)
    found.caveats += caveats_on_bodies(recording, space.baseline)
    _sort(found)
    return found


def _replayer(logs: Logs, blind: bool, calibration: Logs | None) -> Replayer:
    """Returns the logs' reconstruction or, if `blind`, their forecast with any learnt habits."""
    if not blind:
        return logs.reconstruction()
    if calibration is None:
        return logs.prediction()
    option = wording.option("calibrate")
    if logs.has_content:
        raise InputError(f"{option}: these logs show what is shared, so there is nothing to learn")
    if calibration.has_content:
        raise InputError(f"{option}: {calibration.log.files[0]} has no conversations to learn from")
    return logs.prediction(calibration.habits())


def _overlap_notes(logs: Logs, calibration: Logs | None) -> list[str]:
    """Returns a warning if any file is both calibrated on and predicted."""
    if calibration is None:
        return []
    predicted = {path.resolve() for path in logs.log.inputs}
    if predicted.isdisjoint(path.resolve() for path in calibration.log.inputs):
        return []
    return [
        "The forecast was calibrated on some of the logs that it predicts, so it looks better "
        "than it is."
    ]


def _method(logs: Logs, setup: LogSetup, baseline: Plan, blind: bool) -> Method:
    if not logs.log.is_billed:
        return "trace"
    serving = {planned.model.identity for planned in baseline.models}
    logged = {model.identity for model in logs.models}
    policy_keys = setup.model_fields_set - _NOT_A_POLICY
    if policy_keys or serving != logged:
        return "policy"
    return "prediction" if blind else "reconstruction"


def _log_columns(logs: Logs) -> list[str]:
    return [*BILLED_COLUMNS, *LOG_COLUMNS] if logs.log.is_billed else LOG_COLUMNS


def _add_bill(found: Replay, ledger: Ledger, recording: Recording, columns: list[str]) -> None:
    """Adds these columns and what is not simulated, to each variant and to each group."""
    if found.by and found.rows is not found.whole:
        by_name = _charges_by_group(ledger, found.plans[BASELINE], recording)
        if beside := charges_beside_requests(ledger):
            found.rows += [_row_of_nothing(total["variant"], found.by) for total in found.totals]
            by_name[NOT_REPLAYED] = beside
        for row in found.rows:
            _add_charges(row, by_name.get(row[found.by], Charges({}, {})), columns)
    charges = all_charges(ledger)
    for row in found.totals:
        _add_charges(row, charges, columns)


def _add_charges(row: Row, charges: Charges, columns: list[str]) -> None:
    row |= {name: charges.billed.get(name) for name in columns}
    add_fixed(row, charges.fixed)


def _charges_by_group(
    ledger: Ledger, baseline: Plan, recording: Recording
) -> dict[str | int, Charges]:
    grouping = baseline.grouping
    assert grouping and ledger.requests
    # The user's separate caches are only simulated, so the bill cannot be divided among them.
    if grouping.by == "cache" and baseline.caches != 1:
        return {}
    group_of_row = grouping.of_row
    if group_of_row is None:
        group_of_row = baseline.groups_of(outcomes_by_row(baseline))
    if recording.is_summary is not None:  # those calls were never billed
        group_of_row = group_of_row[~recording.is_summary]
    charges = charges_by_group(ledger.requests, group_of_row)
    return dict(zip(grouping.names, charges, strict=False))


def _count_summaries(found: Replay, logs: Logs) -> None:
    """Says how many of each variant's requests `compact` has added. Groups do not say."""
    for row in found.rows:
        row["summary_requests"] = None
    for row in found.totals:
        simulated = round(found.plans[row["variant"]].requests)
        row["summary_requests"] = simulated - logs.log.requests.size


def _describe_groups(found: Replay, recording: Recording) -> None:
    """Gives each day of a dated log its date, and each conversation its place in the logs."""
    grouping, log = found.plans[BASELINE].grouping, recording.log
    if grouping is None or grouping.of_row is None:
        return
    if grouping.by == "size" and found.method == "policy":
        found.notes.append("Requests are grouped by their logged size, before any of your changes.")
    elif grouping.by == "day":
        for row in found.rows:
            is_one_day = row["day"] not in (NOT_REPLAYED, MOST_GROUPS)
            row["date"] = groups.date_of(row["day"] - 1, log) if is_one_day else None
    elif grouping.by == "conversation":
        openers = groups.conversations_in(recording).openers
        for row in found.rows:
            name = row["conversation"]
            row |= place_of(openers[int(name) - 1] if name.isdigit() else None, log)


def _row_of_nothing(variant: str, by: str) -> Row:
    """Returns a variant's row for a group in which nothing is simulated."""
    labels = {"variant": variant, by: NOT_REPLAYED}
    row: Row = dict.fromkeys([*labels, *COLUMNS]) | labels | {"misses": []}
    return row | dict.fromkeys(
        ("cost", "cost_best", "cost_worst", "cost_without_cache", "saving"), 0
    )


def _mismatch(found: Replay) -> list[str]:
    """Returns a sentence if a reconstruction is not the bill, as when usage belies the bodies."""
    row = found.baseline
    if found.method != "reconstruction" or not row["billed_cost"]:
        return []
    excess = row["cost"] / row["billed_cost"] - 1
    if abs(excess) <= _AS_BILLED:
        return []
    return [
        f"The simulated baseline costs {abs(excess):.0%} {'more' if excess > 0 else 'less'} than "
        "the bill, and the policies are compared with that."
    ]


def _sort(found: Replay) -> None:
    """Puts the baseline first, and then the cheapest."""
    ranks = {row["variant"]: (row["variant"] != BASELINE, row["cost"]) for row in found.totals}
    for rows in (found.rows, found.totals):
        rows.sort(key=lambda row: ranks[row["variant"]])
