"""What logged traffic cost, why, and what other policies would have cost."""

from dataclasses import dataclass
from pathlib import Path

from cachecast.core.errors import InputError
from cachecast.experiment.replications import Comparison, replicate
from cachecast.experiment.runner import Runner
from cachecast.experiment.sample import COST
from cachecast.logs import forecast
from cachecast.logs.forecast import Habits
from cachecast.logs.recording import Recording
from cachecast.logs.threads import Threads
from cachecast.scenario import schema
from cachecast.scenario.schema import BASELINE
from cachecast.simulation.replaying import plan_replay
from cachecast.studies import logged
from cachecast.studies.logged import Logs
from cachecast.studies.policies import cheapest, policies
from cachecast.studies.results import billed
from cachecast.studies.results.columns import COLUMNS, finished
from cachecast.studies.results.findings import Row
from cachecast.studies.results.rows import measured_row
from cachecast.studies.run import Run, comparison_of, expected_of, notes_on, save_requests

# How far the miss rate of a best-effort cache may be from the default; see docs/accuracy.md.
MISS_RATE_RANGE = (0.0, 2.0)


@dataclass(kw_only=True)
class Replay(Run):
    method: str
    """How the baseline relates to the bill: reconstruction, prediction, policy or trace."""
    uncertain: bool = False
    """The interval of the cost includes the doubt about the miss rate."""


def _habits(logs: Logs, calibration: Logs | None) -> list[Habits]:
    defaults = forecast.defaults(logs.content.calls)
    return calibration.habits(defaults) if calibration else defaults


def recording_of(
    logs: Logs, setup: schema.Replay, blind: bool, calibration: Logs | None = None
) -> Recording:
    if not blind:
        return logs.reconstruction(setup)
    if isinstance(logs.content, Threads):
        return forecast.forecast(logs.outline(blind=True), _habits(logs, calibration))
    return logs.content


def replay(
    paths: list[Path],
    setup: schema.Replay,
    runner: Runner,
    blind: bool = False,
    calibrate: list[Path] | None = None,
    by: str | None = None,
    requests_file: Path | None = None,
) -> Replay:
    blind = blind or bool(calibrate)
    logs = logged.read(paths, setup, blind)
    calibration = logged.read(calibrate, setup) if calibrate else None
    if calibration and not isinstance(logs.content, Threads):
        raise InputError(
            "--calibrate: these logs show what is shared, so there is nothing to learn"
        )
    expected = expected_of(setup, COLUMNS + billed.COLUMNS * logs.has_usage)
    recording = recording_of(logs, setup, blind, calibration)
    plans = {BASELINE: plan_replay(recording, logs.models, setup, by)}
    inputs = logs.files + (calibration.files if calibration else [])
    save_requests(plans, requests_file, inputs)
    for name, options in policies(recording, plans[BASELINE], setup).items():
        _, plan = cheapest(recording, logs.models, options, by, runner)
        pings = plan.workloads[0].keep_alive
        plans[f"{name} x{pings.max_pings}" if pings else name] = plan
    comparison = comparison_of(setup, plans.values())
    replicate([comparison], runner)

    rows = [
        finished(measured_row(name, comparison, i, setup.assumed_hit_rate))
        for i, name in enumerate(plans)
    ]
    changed = setup.model_fields_set - {
        "seed",
        "replications",
        "log",
        "expect",
        "name",
        "prices",
        "model",
    }
    swapped = {lane.model.name for lane in plans[BASELINE].lanes} != {m.name for m in logs.models}
    method = "policy" if changed or swapped else "prediction" if blind else "reconstruction"
    found = Replay(
        rows=rows,
        notes=logs.notes + notes_on([comparison]),
        name=setup.name,
        inputs=inputs,
        plans=plans,
        method=method if logs.has_usage else "trace",
    )
    if calibration and {p.resolve() for p in logs.files} & {p.resolve() for p in calibration.files}:
        found.notes.insert(
            0,
            "The forecast was calibrated on some of the logs that it predicts, so it looks better "
            "than it is.",
        )
    best_effort = not all(model.rules.has_breakpoints for model in logs.models)
    if blind and not calibration and recording.outlined and best_effort:
        _widen(found, logs, setup, comparison, runner)
    found.break_down(comparison)
    if logs.has_usage:
        _add_bill(found, *billed.billed_columns(logs, plans[BASELINE], setup))
    found.expect = [condition.checked(found.baseline) for condition in expected]
    ranks = {row["variant"]: (index > 0, row["cost"]) for index, row in enumerate(found.totals)}
    for listed in (found.rows, found.totals):
        listed.sort(key=lambda row: ranks[row["variant"]])
    return found


def _widen(
    found: Replay, logs: Logs, setup: schema.Replay, comparison: Comparison, runner: Runner
) -> None:
    """The miss rate of a best-effort cache differs by project and by month."""
    marked, best_effort = _habits(logs, None)
    ends = [
        forecast.forecast(logs.outline(True), [marked, best_effort.scaled(f)])
        for f in MISS_RATE_RANGE
    ]
    bounds = Comparison(
        [plan_replay(end, logs.models, setup) for end in ends], min(comparison.count, 20)
    )
    replicate([bounds], runner)
    low, high = (float(sample.series[:, COST].mean()) for sample in bounds.samples)
    row = found.rows[0]
    row |= finished(
        {
            "cost_low": min(low, row["cost_low"] or low),
            "cost_high": max(high, row["cost_high"] or high),
        }
    )
    found.uncertain = True
    found.notes.insert(
        0,
        "This cache is best effort, and its miss rate is a guess. The baseline's cost_low and "
        f"cost_high span no chance misses to {MISS_RATE_RANGE[1]:g} times the usual; --calibrate "
        "learns yours.",
    )


def _add_bill(found: Replay, whole: Row, groups: dict[object, Row]) -> None:
    for row in found.totals:
        row |= whole
    for row in found.rows if found.whole else []:
        row |= groups.get(row.get(found.by or ""), dict.fromkeys(whole))
