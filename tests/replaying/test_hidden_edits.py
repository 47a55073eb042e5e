"""What expiry hides is estimated from what the log shows, and edits are put down to events."""

import gzip
import json

import numpy as np
import pytest
from support import rows, write_lines
from support.agents import HEAD, linked, reply, sessions, user
from support.sessions import replay, used

import cachecast
from cachecast.logs import events
from cachecast.replaying.logs import Logs
from cachecast.replaying.situations import OCCASIONS, occasions
from cachecast.scenario.schema import LogSetup

pytestmark = pytest.mark.usefixtures("few_replications")

SIZE = 100_000
RESUME = {"type": "assistant", "message": {"model": "<synthetic>", "usage": {"input_tokens": 0}}}


@pytest.mark.parametrize("edit_rate", [0, 0.05, 0.3])
def test_the_long_lifetime_costs_what_it_would_have_been_billed(tmp_path, edit_rate):
    errors = []
    for seed in range(4):
        true = rows(replay(tmp_path, sessions(seed, edit_rate, 3600)))["baseline"]["billed_cost"]
        found = rows(replay(tmp_path, sessions(seed, edit_rate, 300)))
        assert found["1h"]["cost_best"] <= true * (1 + 1e-9) <= found["1h"]["cost_worst"]
        assert found["baseline"]["cost_best"] == found["baseline"]["cost_worst"]
        errors.append(found["1h"]["cost"] / true - 1)
    assert abs(np.mean(errors)) < 0.05


def after(folder, *between, pause=60, read=HEAD, **keys):
    """The baseline and the 1h row of two requests, with these rows between them."""
    timed_rows = [(0, user()), (1, reply("a", HEAD, SIZE - HEAD))]
    timed_rows += [(pause, row) for row in (*between, user())]
    timed_rows.append((pause + 1, reply("b", read, SIZE + 500 - read, **keys)))
    return rows(replay(folder, linked("s", timed_rows)))


def occasion(found):
    (miss,) = [miss for miss in found["baseline"]["misses"] if miss["cause"] == "changed"]
    return miss["after"]


def attachment(**keys):
    return {"type": "attachment", "attachment": keys}


def reason(name):
    return {"diagnostics": {"cache_miss_reason": {"type": name}}}


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (user(), "a human turn"),
        (RESUME, "a resume"),
        (RESUME | {"isApiErrorMessage": True}, "a human turn"),
        (user("<command-name>/exit</command-name>"), "a resume"),
        (attachment(type="hook_success", hookName="SessionStart:resume"), "a resume"),
        (attachment(type="mcp_instructions_delta"), "MCP tools changed"),
        (user("<command-name>/effort</command-name>"), "a change of effort or speed"),
        (user("<command-name>/review</command-name>"), "a command or skill"),
        (user([{"type": "text", "text": "A skill"}], isMeta=True), "a command or skill"),
        (user([{"type": "text", "text": "[Request interrupted by user]"}]), "an interrupt"),
    ],
)
def test_a_change_is_put_down_to_its_event(tmp_path, row, words):
    assert occasion(after(tmp_path, row)) == words


def test_the_providers_reason_outranks_an_event_that_cannot_account_for_it(tmp_path):
    mcp = attachment(type="deferred_tools_delta")
    assert occasion(after(tmp_path, mcp, **reason("tools_changed"))) == "MCP tools changed"
    assert (
        occasion(after(tmp_path, mcp, **reason("messages_changed"))) == "earlier messages changed"
    )
    assert occasion(after(tmp_path, **reason("unavailable"))) == "a human turn"


def test_a_short_log_takes_the_default_of_each_situation(tmp_path):
    def share_read(*between, **keys):
        read = after(tmp_path, *between, pause=900, **keys)["1h"]["read_tokens"]
        return (read - 2 * HEAD) / (SIZE - HEAD)

    assert 0.85 < share_read() < 0.99
    assert 0 < share_read(RESUME) < 0.3
    assert share_read(**reason("system_changed")) == 0


def test_a_fixed_prefix_is_lost_after_a_pause_as_often_as_it_was_before_one(tmp_path):
    """Every fifth request with a live prefix misses. The other half come after ten minutes."""
    lines, time = [], 0
    for number in range(400):
        is_late = number % 2 == 0
        time += 600 if is_late else 60
        read = 0 if is_late or number % 10 == 1 else 5000
        lines.append(used(time, read, 5000 - read))
    found = rows(replay(tmp_path, lines))
    assert found["1h"]["hit_rate"] == pytest.approx(0.8, abs=0.015)
    pinged = {"keep_alive": {"every": "4m", "max_pings": 2}}
    row = rows(replay(tmp_path, lines, pinged))["baseline"]
    assert row["hit_rate"] == pytest.approx(0.8, abs=0.015)
    # The pings themselves all read, since the prefix that they send is the one that was stored.
    assert row["write_tokens"] == pytest.approx((1 - row["hit_rate"]) * 400 * 5000)


def without_reasons(folders, target):
    for number, path in enumerate(sorted(p for f in folders for p in f.rglob("*.jsonl.gz"))):
        with gzip.open(path) as file:
            lines = [json.loads(line) for line in file]
        for line in lines:
            if isinstance(line.get("message"), dict):
                line["message"].pop("diagnostics", None)
        write_lines(target / f"{number:03}.jsonl", lines)


def test_the_attribution_agrees_with_the_providers_reasons(data, tmp_path):
    """It is made without them here. Each event is held to the parts of the prompt it can change."""
    folders = [data / "claude-code", data / "claude-code-others"]
    without_reasons(folders, tmp_path)
    reasons = Logs.read(folders, LogSetup()).log.requests.miss_reason
    sizes = Logs.read([tmp_path], LogSetup()).sizes()
    cachecast.replay(tmp_path, save_requests=tmp_path / "served.csv", jobs=1)
    causes = np.loadtxt(tmp_path / "served.csv", str, delimiter=",", usecols=None)
    cause = causes[1:, list(causes[0]).index("cause")]

    lost_history = sizes.requests.usage[:, 0] < sizes.earlier / 2
    told = np.isin(reasons, events.PART_CHANGED) & lost_history & ~sizes.requests.was_compacted
    assert told.sum() >= 40 and (cause[told] == "changed").mean() >= 0.95

    ours = np.array(OCCASIONS)[occasions(sizes)]
    parts = {
        "a search loaded tools": [events.TOOLS_CHANGED],
        "MCP tools changed": [events.TOOLS_CHANGED, events.SYSTEM_CHANGED],
        "a resume": [events.SYSTEM_CHANGED],
    }
    for words, expected in parts.items():
        named = told & (ours == words)
        assert named.sum() >= 4 and np.isin(reasons[named], expected).all(), words


def test_the_table_of_results_says_what_a_change_came_after(tmp_path):
    timed_rows = [(0, user()), (1, reply("a", HEAD, SIZE)), (9, RESUME), (10, user())]
    timed_rows.append((11, reply("b", HEAD, SIZE + 500)))
    misses = replay(tmp_path, linked("s", timed_rows)).results["misses"][0]
    assert "a resume" in [miss["after"] for miss in misses]
