"""The process that serves a run of `pytest --cachecast`, and then reports on it."""

import json
import shlex
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any, TextIO

from cachecast.core import wording
from cachecast.core.errors import InputError
from cachecast.experiment.runner import Runner
from cachecast.io import files
from cachecast.live.measuring import Wishes, measured
from cachecast.report.report import Report
from cachecast.scenario.loading import log_setup, stated

_WIDEST = 100
_RENDERERS: dict[str, Callable[[Report], str]] = {
    ".json": Report.to_json,
    ".md": Report.to_markdown,
    ".html": Report.to_html,
}


class _PytestOptions(wording.Wording):
    """Spells options as pytest takes them."""

    def option(self, keyword: str) -> str:
        if keyword == "model":
            return self.setting("model", "NAME")
        return f"--cachecast-{keyword.replace('_', '-')}"

    def setting(self, key: str, value: str) -> str:
        return f"--cachecast-set {shlex.quote(f'{key}={value}')}"

    def command(self, name: str) -> str:
        return f"`cachecast {name}`"


def _report(options: dict[str, Any], line_to_pytest: TextIO) -> dict[str, Any]:
    """Serves until pytest asks for the report, and returns its text and its failures."""
    asked: dict[str, int] = {}

    def wait(address: str) -> None:
        print(json.dumps({"address": address}), file=line_to_pytest, flush=True)
        # Without a line, pytest has ended or was interrupted.
        asked.update(json.loads(sys.stdin.readline() or sys.exit()))

    against, save_bodies = (
        options[key] and Path(options[key]) for key in ("against", "save_bodies")
    )
    targets = list(map(Path, options["report"] or []))
    for target in targets:
        files.check_target(target, filter(None, [against]), endings=tuple(_RENDERERS))
    setup = log_setup(stated(options["set"], excerpts=options["excerpts"] or None))
    with Runner(jobs=1) as runner:
        wishes = Wishes(against, save_bodies, options["replies"])
        report = Report(measured(wait, setup, wishes, runner))
    for target in targets:
        files.write_text(target, _RENDERERS[target.suffix.lower()](report))
    notes = files.printable("\n".join(report.main_notes), keep="\n")
    text = f"{report.to_text(min(asked['width'], _WIDEST))}\n{notes}\n"
    return {"text": text, "failures": list(map(files.printable, report.failures))}


def _main() -> None:
    line_to_pytest = sys.stdout
    # What a script of replies prints must not be taken for an answer.
    with wording.using(_PytestOptions()), redirect_stdout(sys.stderr):
        try:
            answer = _report(json.loads(sys.argv[1]), line_to_pytest)
        except InputError as error:
            answer = {"failures": [files.printable(f"error: {error}", keep="\n")]}
    print(json.dumps(answer), file=line_to_pytest, flush=True)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _main()
