"""What logged traffic costs."""

from pathlib import Path

from cachecast.logs.formats import log_files, read_logs
from cachecast.reading.times import Spelling
from cachecast.scenario.schema import BASELINE, Replay
from cachecast.simulation.replaying import plan_replay
from cachecast.simulation.replications import replicate
from cachecast.simulation.runner import Runner
from cachecast.studies.bill import finished
from cachecast.studies.measured import measured_row
from cachecast.studies.run import Run, comparison_of, notes_on, save_requests


def replay(
    paths: list[Path], setup: Replay, runner: Runner, by: str | None, requests_file: Path | None
) -> Run:
    inputs = log_files(paths)
    recording = read_logs(inputs, Spelling(setup.log.unit, setup.log.dates, "log."))
    plans = {BASELINE: plan_replay(recording, setup, by)}
    save_requests(plans, requests_file, inputs)
    comparison = comparison_of(setup, plans.values())
    replicate([comparison], runner)
    return Run(
        rows=[finished(measured_row(BASELINE, comparison, 0, setup.assumed_hit_rate))],
        notes=notes_on([comparison]),
        name=setup.name,
        inputs=inputs,
        plans=plans,
    )
