"""Runs a program against the endpoint, and reports on what it sent."""

import re
import shutil
import socket
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cachecast.core import wording
from cachecast.core.errors import InputError, either
from cachecast.experiment.runner import Runner
from cachecast.io import files
from cachecast.live import server
from cachecast.live.capture import Capture
from cachecast.live.provider import Provider
from cachecast.live.scripted import Script, load_script
from cachecast.replaying.models import check_chosen_model
from cachecast.report.stories.bodies import worth_mending
from cachecast.scenario.schema import LogSetup
from cachecast.studies.measure import Captured, Measurement, expectations_of_suite, measure
from cachecast.studies.replay import earlier_in
from cachecast.traffic.context import Context

_LOOPBACK = "127.0.0.1"
_BACKLOG = 2048
_MOST_ERRORS_NAMED = 3

Program = Callable[[str], int | None]
"""Sends requests to the endpoint at an address, and returns its exit status if it has one."""


@dataclass(frozen=True)
class Wishes:
    """The options of `measure` that are no settings."""

    against: Path | None = None
    save_bodies: Path | None = None
    replies: str | Script | None = None
    by: str | None = None
    processes: int = 0
    """The workers of pytest-xdist, for when its processes do not have the plugin."""


def measured(program: Program, setup: LogSetup, wishes: Wishes, runner: Runner) -> Measurement:
    """Returns the findings on a program's requests. Bad options are refused before it starts."""
    check_chosen_model(setup)
    earlier = earlier_in(wishes.against, setup, runner) if wishes.against else None
    expectations_of_suite(setup, earlier)
    if wishes.save_bodies:
        files.check_target(wishes.save_bodies, [earlier.path] if earlier else [])
    script = load_script(wishes.replies) if isinstance(wishes.replies, str) else wishes.replies
    with files.scratch_folder() as folder:
        captured = _captured(program, setup, script, folder, wishes.processes)
        if wishes.save_bodies:
            with files.replacing(wishes.save_bodies) as draft:
                shutil.copyfile(captured.bodies, draft)
        try:
            found = measure(captured, setup, runner, earlier, wishes.by)
        except InputError as error:
            raise InputError(_by_request(str(error), captured.bodies)) from None
    found.notes = [_by_request(note, captured.bodies) for note in found.notes]
    if not wishes.save_bodies and worth_mending(found.baseline):
        found.notes.insert(
            0,
            f"For the cheapest way to send these requests, add {wording.option('save_bodies')} "
            f"and give its file to {wording.command('optimize')}.",
        )
    return found


def _by_request(message: str, log: Path) -> str:
    """Returns a message with "request 7" for a line of the log, which is about to go."""
    return re.sub(rf"(?:{re.escape(str(log))}|\b{log.name}):(?=\d)", "request ", message)


def _captured(
    program: Program, setup: LogSetup, script: Script | None, folder: Path, processes: int
) -> Captured:
    """Serves the program until it ends, and writes its requests into the folder."""
    with (folder / "bodies").open("w+b") as scratch:
        capture = Capture(scratch)
        provider = Provider(setup, capture)
        with (
            socket.create_server((_LOOPBACK, 0), backlog=_BACKLOG) as listener,
            server.serving(listener, provider, script),
        ):
            status = program(f"http://{_LOOPBACK}:{listener.getsockname()[1]}")
        errors = sorted(provider.errors.values(), key=lambda error: -error["requests"])
        if not capture.size:
            raise InputError(_why_nothing_came(status, [error["reason"] for error in errors]))
        reply_seconds = Context(latency=setup.latency, output_tokens=setup.output_tokens).mean_reply
        capture.write(folder / "request", provider.processes or processes, reply_seconds)
    return Captured(folder / "request", errors, capture.clocks.notes, capture.caveats, status)


def _why_nothing_came(status: int | None, reasons: list[str]) -> str:
    if reasons:
        named = either(reasons[:_MOST_ERRORS_NAMED], "and")
        return f"no request was served, since all got an error: {named}"
    if status:
        return f"no request reached the endpoint, and the command ended with status {status}"
    return (
        "no request reached the endpoint. A client that has its base URL in its code, or that is "
        "mocked, goes elsewhere; docs/measure.md says which can be redirected"
    )
