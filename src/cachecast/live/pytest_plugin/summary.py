"""The plugin's part in pytest's main process: it starts the endpoint, and shows its report."""

import json
import subprocess
import sys
from typing import Any

import pytest

from cachecast.live.environment import ENDPOINT

_PREFIX = "cachecast_"
_STOP_SECONDS = 2


class Summary:
    """Talks with the endpoint's process, in lines of JSON. That ends when its input does."""

    def __init__(self, config: pytest.Config) -> None:
        options = vars(config.known_args_namespace).items()
        own = {
            key.removeprefix(_PREFIX): value for key, value in options if key.startswith(_PREFIX)
        }
        self._report: dict[str, Any] = {}
        self._process = subprocess.Popen(
            [sys.executable, "-m", "cachecast.live.pytest_plugin.endpoint", json.dumps(own)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=config.invocation_params.dir,
        )
        config.add_cleanup(self._stop)
        greeting = self._answer()
        if "address" not in greeting:
            self._stop()
            raise pytest.UsageError(f"cachecast: {greeting['failures'][0]}")
        patch = pytest.MonkeyPatch()
        patch.setenv(ENDPOINT, greeting["address"])
        config.add_cleanup(patch.undo)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Asks for the report. A run whose tests pass fails if the report does."""
        ran_tests = session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
        if not ran_tests or session.config.option.collectonly:
            return
        assert self._process.stdin
        width = session.config.get_terminal_writer().fullwidth
        print(json.dumps({"width": width}), file=self._process.stdin, flush=True)
        self._report = self._answer()
        if self._report["failures"]:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        """Shows the report."""
        if not self._report:
            return
        terminalreporter.section("cachecast")
        terminalreporter.write(self._report.get("text", ""))
        for failure in self._report["failures"]:
            terminalreporter.write_line(failure, red=True)

    def _answer(self) -> dict[str, Any]:
        assert self._process.stdout
        line = self._process.stdout.readline()
        return dict(json.loads(line)) if line else {"failures": ["the endpoint has stopped"]}

    def _stop(self) -> None:
        if self._process.returncode is not None:
            return
        try:
            self._process.communicate(timeout=_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.communicate()
