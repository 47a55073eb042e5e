"""What the requests that the endpoint captured would cost as a suite, and why they miss."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

from cachecast.core import wording
from cachecast.core.quantities import counted, time_text
from cachecast.experiment.runner import Runner
from cachecast.replaying.ledger import Ledger
from cachecast.scenario.schema import LogSetup
from cachecast.studies.replay import Replay, replay_baseline
from cachecast.studies.results.against import Earlier
from cachecast.studies.results.billed import LOG_COLUMNS
from cachecast.studies.results.columns import COLUMNS
from cachecast.studies.results.expect import Condition, conditions
from cachecast.studies.results.findings import Row
from cachecast.studies.run import conclude, expectations

BY_TEST = "test"
_NOT_FOUND = 404
_OF_A_TEST = ("requests", "hit_rate", "cost", "cost_without_cache", "misses")


class Captured(NamedTuple):
    """What a program sent to the endpoint."""

    bodies: Path
    errors: list[Row]
    """For each reason: its `status`, its `requests`, and the `test` that first met it."""
    notes: list[str]
    caveats: list[str]
    command_status: int | None = None


@dataclass(kw_only=True)
class Measurement(Replay):
    """The baseline alone."""

    workers: int
    tests: list[Row]
    """The dearest first."""
    errors: list[Row]
    command_status: int | None
    is_cut_short: bool = False
    """The command failed, and sent fewer requests than in the result that it is held against."""

    @property
    def extras(self) -> dict[str, Any]:
        """Returns what is known of the program and its tests too."""
        return super().extras | {
            "command_status": self.command_status,
            "workers": self.workers,
            "tests": self.tests,
            "errors": self.errors,
        }


def expectations_of_suite(setup: LogSetup, earlier: Earlier | None) -> list[Condition]:
    """Returns the conditions of `expect`, or raises InputError for one that cannot be checked."""
    columns = [*COLUMNS, *LOG_COLUMNS, "refused_requests"]
    return expectations(setup, columns, earlier)


def measure(
    captured: Captured, setup: LogSetup, runner: Runner, earlier: Earlier | None, by: str | None
) -> Measurement:
    """Sends the captured requests through the caches, as their suite would to a real provider."""
    ledger = Ledger.read([captured.bodies], setup)
    requests = ledger.whole.requests
    by_test = by is None and ledger.requests is not None and ledger.requests.log.requests.test.any()
    replayed = replay_baseline(ledger, setup, runner, BY_TEST if by_test else by)
    found = Measurement(
        **{field.name: getattr(replayed, field.name) for field in fields(replayed)},
        workers=(setup.traffic and setup.traffic.workers) or int(requests.workers.max()),
        tests=[],
        errors=captured.errors,
        command_status=captured.command_status,
    )
    if by_test:
        tests = [{key: row[key] for key in (BY_TEST, *_OF_A_TEST)} for row in found.rows]
        found.tests = sorted(tests, key=lambda test: -test["cost"])
        found.rows, found.whole, found.by = found.totals, None, None
    refused = sum(error["requests"] for error in found.errors if error["status"] != _NOT_FOUND)
    for row in found.rows:
        row["refused_requests"] = None if found.by else refused
    for row in found.totals:
        row["refused_requests"] = refused
    found.caveats += [*_on_errors(found), *captured.caveats]
    found.notes = [*captured.notes, *_assumed(setup), *found.notes]
    expected = expectations_of_suite(setup, earlier)
    found.is_cut_short = bool(found.command_status) and _sent_fewer(found, earlier)
    if earlier and found.is_cut_short and expected and "requests" not in setup.expect:
        # A suite that stops early is cheap, and must not pass a gate for that.
        expected += conditions({"requests": [f">= {earlier.totals.requests:.0f}"]}, ["requests"])
    conclude(found, expected, earlier)
    return found


def _sent_fewer(found: Measurement, earlier: Earlier | None) -> bool:
    return earlier is not None and found.baseline["requests"] < (earlier.totals.requests or 0)


def _on_errors(found: Measurement) -> list[str]:
    sentences = []
    if failed := sum(error["requests"] for error in found.errors):
        reason = f" ({found.errors[0]['reason']})" if len(found.errors) == 1 else ""
        sentences.append(f"{counted(failed, 'more request')} got an error{reason}.")
    if found.command_status:
        sentences.append(
            f"The command ended with status {found.command_status}, so it may have sent fewer "
            "requests than it does with real replies."
        )
    return sentences


def _assumed(setup: LogSetup) -> list[str]:
    notes = []
    if "output_tokens" not in setup.model_fields_set:
        notes.append(
            "Replies are made up, so the cost leaves out output, and conversations grow less "
            "than real ones. For replies of 300 tokens, add "
            f"{wording.setting('output_tokens', '300')}."
        )
    if "first_token" not in setup.latency.model_fields_set:
        seconds = time_text(setup.latency.first_token.mean)
        notes.append(
            f"Assumed: a reply begins after {seconds}. If yours take longer, set "
            "latency.first_token."
        )
    return notes
