"""The Python API. Each function does the job of the command of its name.

Studies are imported when called, so that a question loads only what it needs.
"""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cachecast.core import wording
from cachecast.core.errors import InputError, shown
from cachecast.core.progress import SIMULATING, told_to
from cachecast.io import files
from cachecast.io.files import File
from cachecast.report.report import Report
from cachecast.scenario.document import Change, Overrides, changes_from
from cachecast.scenario.loading import Source, load, load_changed, log_setup, stated
from cachecast.scenario.schema import LogSetup, Scenario

if TYPE_CHECKING:
    from cachecast.experiment.runner import Runner
    from cachecast.live.scripted import Script
    from cachecast.studies.results.against import Earlier
    from cachecast.studies.sweep.study import Vary

Quantity = str | float
Progress = Callable[[float, float], None]
"""Is told the work that is done, and the whole of it."""


def run(
    scenario: Source,
    set: Overrides | None = None,
    *,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    by: str | None = None,
    save_requests: File | None = None,
    against: File | None = None,
    progress: Progress | None = None,
) -> Report:
    """Simulates a scenario, given as a path, a dict or a `Scenario`, and each of its variants."""
    loaded = load(scenario, set, seed=seed)
    from cachecast.studies.run import run

    with _runner(jobs, scheduler, progress) as runner:
        earlier = _earlier(against, LogSetup(), runner)
        return Report(run(loaded, runner, by, _path(save_requests), earlier))


def sweep(
    scenario: Source,
    vary: "Vary",
    set: Overrides | None = None,
    *,
    points: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Runs every variant at each value of one key or two.

    `vary` is like {"traffic.rate": "1/h..100/h"}, {"traffic.workers": [1, 8]} or "KEY=A..B".
    """
    loaded = load(scenario, set, seed=seed)
    from cachecast.studies.sweep.study import sweep

    with _runner(jobs, scheduler, progress) as runner:
        return Report(sweep(loaded, vary, points, runner))


def optimize(
    source: Source | Iterable[File],
    set: Overrides | None = None,
    *,
    write: File | None = None,
    force: bool = False,
    model: str | None = None,
    log_format: str | None = None,
    excerpts: bool = False,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Finds the cheapest configuration of a scenario, or policy for logs, and the steps to it."""
    changes = stated(set, model=model, seed=seed, excerpts=excerpts or None)
    changes += _format_of_logs(log_format)
    subject = _scenario_or_logs(source, is_stated=log_format is not None)
    if isinstance(subject, list):  # the paths of logs
        _refuse_to_write_logs(write)
        from cachecast.studies.optimize.logs.study import optimize_logs

        setup = log_setup(changes)
        with _runner(jobs, scheduler, progress) as runner:
            return Report(optimize_logs(subject, setup, runner))
    scenario = load_changed(subject, changes)
    _check_new(write, force)
    from cachecast.studies.optimize.scenarios.study import optimize_scenario

    with _runner(jobs, scheduler, progress) as runner:
        report = Report(optimize_scenario(scenario, runner, changes, _path(write)))
        _write_scenario(report, write)
    return report


def compare(
    source: Source | Iterable[File],
    models: str | Iterable[str],
    set: Overrides | None = None,
    *,
    write: File | None = None,
    force: bool = False,
    log_format: str | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Optimizes a scenario, or logs, on each of the models, and ranks them by cost.

    `write` saves the scenario of the cheapest.
    """
    from cachecast.studies.compare.names import model_names

    names = model_names(models)
    changes = stated(set, seed=seed) + _format_of_logs(log_format)
    subject = _scenario_or_logs(source, is_stated=log_format is not None)
    if isinstance(subject, list):  # the paths of logs
        _refuse_to_write_logs(write)
        setup = log_setup(changes)
        from cachecast.studies.compare.logs import compare_logs

        with _runner(jobs, scheduler, progress) as runner:
            return Report(compare_logs(subject, setup, names, runner))
    scenario = load_changed(subject, changes)
    _check_new(write, force)
    from cachecast.studies.compare.scenarios import compare_scenario

    with _runner(jobs, scheduler, progress) as runner:
        report = Report(compare_scenario(scenario, names, runner, changes, _path(write)))
        _write_scenario(report, write)
    return report


def sensitivity(
    scenario: Source,
    vary: "Vary | None" = None,
    set: Overrides | None = None,
    *,
    models: str | Iterable[str] | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Report:
    """Halves and doubles each guess in a scenario, or tries the ends that `vary` gives.

    `vary` is like {"traffic.rate": "1/h..100/h"} or ["KEY=A..B", "KEY"]. With `models`, the
    choice in question is which of those is the cheapest.
    """
    loaded = load(scenario, set, seed=seed)
    from cachecast.studies.compare.names import model_names
    from cachecast.studies.sensitivity import sensitivity

    names = [] if models is None else model_names(models)
    with _runner(jobs, scheduler, progress) as runner:
        return Report(sensitivity(loaded, vary, names, runner))


def estimate(
    model: str,
    prefix: Quantity,
    *,
    rate: str | None = None,
    suffix: Quantity | None = None,
    output: Quantity | None = None,
    duration: str | None = None,
    requests: Quantity | None = None,
    hit_rate: Quantity | None = None,
    set: Overrides | None = None,
) -> Report:
    """Prices each lifetime on offer by the closed form, at `hit_rate` or with Poisson arrivals."""
    from cachecast.studies.estimate import estimate

    sizes = {"prefix": prefix, "suffix": suffix, "output": output}
    traffic = {"rate": rate, "duration": duration, "requests": requests, "hit_rate": hit_rate}
    return Report(estimate({"model": model, **sizes, **traffic}, changes_from(set)))


def replay(
    logs: File | Iterable[File],
    set: Overrides | None = None,
    *,
    model: str | None = None,
    ttl: str | None = None,
    blind: bool = False,
    calibrate: File | Iterable[File] | None = None,
    log_format: str | None = None,
    excerpts: bool = False,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    by: str | None = None,
    save_requests: File | None = None,
    against: File | None = None,
    progress: Progress | None = None,
) -> Report:
    """Sends logged requests through the caches. `logs` are files or folders, or "-" for stdin.

    `blind` predicts the bill without the logs' read counts, and `calibrate` names other logs from
    which that prediction learns.
    """
    changes = stated(set, model=model, ttl=ttl, seed=seed, excerpts=excerpts or None)
    setup = log_setup(changes + _format_of_logs(log_format))
    from cachecast.studies.replay import replay

    calibration = _paths(calibrate) if calibrate else None
    with _runner(jobs, scheduler, progress) as runner:
        earlier = _earlier(against, setup, runner)
        found = replay(
            _paths(logs), setup, runner, blind, calibration, by, _path(save_requests), earlier
        )
    return Report(found)


def measure(
    command: str | Sequence[str] | None = None,
    set: Overrides | None = None,
    *,
    model: str | None = None,
    against: File | None = None,
    save_bodies: File | None = None,
    excerpts: bool = False,
    replies: "str | Script | None" = None,
    by: str | None = None,
    seed: int | None = None,
    announce: Callable[[str], None] = print,
) -> Report:
    """Runs a command against the simulated endpoint, and prices the requests that it sends.

    Without a command it gives `announce` the variables to set, and serves until Ctrl-C.
    """
    setup = log_setup(stated(set, model=model, seed=seed, excerpts=excerpts or None))
    from cachecast.live.command import run_command
    from cachecast.live.measuring import Program, Wishes, measured
    from cachecast.live.pytest_plugin.command_line import stated_workers
    from cachecast.live.waiting import wait_for_interrupt

    words = shlex.split(command) if isinstance(command, str) else list(map(str, command or []))
    program: Program = partial(wait_for_interrupt, announce=announce)
    if words:
        program = partial(run_command, words)
    wishes = Wishes(_path(against), _path(save_bodies), replies, by, stated_workers(words))
    with _runner(jobs=None, scheduler=None, progress=None) as runner:
        return Report(measured(program, setup, wishes, runner))


def fit(
    logs: File | Iterable[File],
    set: Overrides | None = None,
    *,
    write: File | None = None,
    force: bool = False,
    model: str | None = None,
    log_format: str | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Report:
    """Finds the scenario that describes these logs. It is the report's `scenario`."""
    setup = log_setup(stated(set, model=model) + _format_of_logs(log_format))
    _check_new(write, force)
    from cachecast.studies.fit.study import fit

    with _runner(jobs, scheduler=None, progress=progress) as runner:
        report = Report(fit(_paths(logs), setup, runner))
        _write_scenario(report, write)
    return report


def diff(
    first: File | dict[str, Any], second: File | dict[str, Any], *, model: str | None = None
) -> Report:
    """Finds where two request bodies, as JSON files or dicts, first differ, and what that costs."""
    from cachecast.studies.diff.study import diff

    return Report(diff(_body_source(first), _body_source(second), model))


def models(name: str | None = None, *, as_of: str | None = None) -> Report:
    """Lists the rules and prices of one model, or of all."""
    from cachecast.studies.models import models

    return Report(models(name, as_of))


def _runner(jobs: int | None, scheduler: str | None, progress: Progress | None) -> "Runner":
    from cachecast.experiment.runner import Runner

    if jobs == -1:  # as other libraries spell all cores
        jobs = None
    if jobs is not None and not (isinstance(jobs, int) and jobs >= 1):
        raise InputError(
            f"{wording.option('jobs')}: {shown(jobs)} is not 1 or more; leave it out to use all "
            "cores"
        )
    runner = Runner(jobs, scheduler)
    if progress:
        runner.enter_context(told_to(partial(_tell, progress)))
    return runner


def _tell(progress: Progress, activity: str, share: float) -> None:
    if activity == SIMULATING:
        progress(share, 1)


def _earlier(against: File | None, setup: LogSetup, runner: "Runner") -> "Earlier | None":
    if against is None:
        return None
    from cachecast.studies.replay import earlier_in

    return earlier_in(Path(against), setup, runner)


def _path(file: File | None) -> Path | None:
    if file is None:
        return None
    return Path(file)


def _paths(logs: File | Iterable[File]) -> list[Path]:
    if isinstance(logs, str | os.PathLike):
        return [Path(logs)]
    paths = list(map(Path, logs))
    if not paths:
        raise InputError("name at least one log")
    return paths


def _format_of_logs(name: str | None) -> list[Change]:
    if name is None:
        return []
    return [Change("log.format", name, origin=wording.option("log_format"))]


def _scenario_or_logs(source: Source | Iterable[File], is_stated: bool) -> Source | list[Path]:
    """Returns a list of paths if the source is logs, and otherwise the scenario or its path.

    Several paths are logs. One is a scenario, unless its name or its content is a log's.
    """
    if isinstance(source, Scenario | Mapping):
        return source
    first, *others = paths = _paths(source)
    from cachecast.logs.telling import is_log

    if others or is_stated or is_log(first):
        return paths
    return first


def _refuse_to_write_logs(file: File | None) -> None:
    if file is not None:
        option = wording.option("write")
        raise InputError(f"{option}: logs have no scenario to write; `fit` makes one")


def _body_source(body: File | dict[str, Any]) -> Path | dict[str, Any]:
    if isinstance(body, dict):
        return body
    return Path(body)


def _check_new(file: File | None, force: bool) -> None:
    """Raises InputError if the file cannot be written, or has content and `force` is not set."""
    if file is not None:
        files.check_target(Path(file), replace=force)


def _write_scenario(report: Report, file: File | None) -> None:
    """Writes the report's scenario to the file, if one is given and it is not an input."""
    if file is not None:
        files.check_target(Path(file), report.findings.inputs)
        files.write_text(Path(file), report.scenario_text)
