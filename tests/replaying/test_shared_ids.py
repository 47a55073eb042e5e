"""Side calls and parallel threads under one id, against the same rows with ids of their own."""

import json

import pytest
from support import rows, write_lines
from support.sessions import SONNET, replay, used

from cachecast.replaying.logs import Logs
from cachecast.scenario.schema import LogSetup

pytestmark = pytest.mark.usefixtures("few_replications")

COMPACT = {"compact": {"at": "60k", "to": "10k"}}
HAIKU, GPT = "claude-haiku-4-5", "gpt-4o"
COLUMNS = ("cost", "requests", "read_tokens", "write_tokens", "pings")


def thread(first, step, start=0, calls=12, misses=(), model=SONNET, head=0):
    """Returns (seconds, read, written, model) for calls 20 s apart. A miss reads only the head."""
    found = []
    for call in range(calls):
        size = first + step * call
        read = head if call == 0 or call in misses else size - step
        found.append((start + 20 * call, read, size - read, model))
    return found


def lines_of(calls, name="a"):
    return [used(*call, session_id=name, model=model) for *call, model in calls]


def side_call(time, model=SONNET, written=0):
    line = used(time, 0, written, session_id="a", model=model)
    line["usage"]["input_tokens"] = 300
    return line


def in_order(lines):
    return sorted(lines, key=lambda line: line["timestamp"])


def outcome(folder, lines, changes, **options):
    row = rows(replay(folder, in_order(lines), changes, **options))["baseline"]
    return pytest.approx({column: row[column] for column in COLUMNS})


def openers(folder, calls):
    """Returns the first row of each row's thread."""
    log = write_lines(folder / "log.jsonl", in_order(lines_of(calls)))
    return Logs.read([log], LogSetup()).sizes().threads.opener.tolist()


@pytest.mark.parametrize(
    "changes", [None, COMPACT, {"keep_alive": {"every": "4m", "max_pings": 2}}]
)
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (thread(20_000, 10_000), thread(21_500, 9000, start=10)),
        (thread(20_000, 10_000, misses=[8]), thread(21_500, 6000, start=10, misses=[8])),
        (thread(20_000, 10_000, head=5000), thread(9500, 9000, start=70, head=5000)),
        (thread(20_000, 10_000), thread(6000, 1000, start=130, calls=3, model=HAIKU)),
        (thread(20_480, 10_240, model=GPT), thread(21_504, 7680, start=10, model=GPT)),
    ],
    ids=["alike", "with misses", "with a head", "a sub-agent", "on a grid"],
)
def test_two_threads_cost_what_two_conversations_do(tmp_path, one, other, changes):
    apart = outcome(tmp_path, lines_of(one) + lines_of(other, "b"), changes)
    assert outcome(tmp_path, lines_of(one + other), changes).expected == apart


def test_each_thread_pays_for_its_own_summary(tmp_path):
    calls = thread(20_000, 30_000, calls=4) + thread(21_000, 35_000, start=10, calls=4)
    found = outcome(tmp_path, lines_of(calls), {"compact": {"at": "75k", "to": "10k"}}).expected
    # Before its last call, each sends its third prompt and reply for a summary, and starts anew.
    assert found["requests"] == 10
    assert found["read_tokens"] == (20_000 + 50_000 + 80_000) + (21_000 + 56_000 + 91_000)
    restarts = (20_000 + 10_000 + 29_900) + (21_000 + 10_000 + 34_900)
    assert found["write_tokens"] == 80_100 + 91_100 + restarts


@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize("model", [SONNET, HAIKU])
@pytest.mark.parametrize(
    "time", [-5, 10, 170, 190, 500], ids=["first", "second", "before a miss", "after it", "last"]
)
def test_a_side_call_adds_only_its_own_cost(tmp_path, time, model, blind):
    main = lines_of(thread(20_000, 10_000, misses=[9], head=5000))
    changes = COMPACT | {"keep_alive": {"every": "4m", "max_pings": 1}}
    alone = outcome(tmp_path, main, changes, blind=blind).expected
    found = outcome(tmp_path, [*main, side_call(time, model)], changes, blind=blind)
    own_cost = (300 * 3 + 100 * 15) / 1e6 / (3 if model == HAIKU else 1)
    assert found == alone | {"cost": alone["cost"] + own_cost, "requests": alone["requests"] + 1}


def test_a_cached_side_call_before_a_miss_does_not_undo_a_summary(tmp_path):
    main = lines_of(thread(20_000, 10_000, misses=[9]))
    alone = outcome(tmp_path, main, COMPACT).expected
    found = outcome(tmp_path, [*main, side_call(170, written=4000)], COMPACT).expected
    assert found["write_tokens"] == alone["write_tokens"] + 4000


def test_a_rewind_to_before_a_summary_has_its_whole_history_again(tmp_path):
    calls = [*thread(20_000, 10_000, calls=9), (200, 70_000, 1000, SONNET)]
    before, after = (outcome(tmp_path, lines_of(each), COMPACT) for each in (calls[:-1], calls))
    sent = [
        each.expected["read_tokens"] + each.expected["write_tokens"] for each in (before, after)
    ]
    assert sent[1] - sent[0] == 71_000


@pytest.mark.parametrize(
    "calls",
    [
        [(n, 5000, size, SONNET) for n, size in enumerate([9000, 8000, 9900, 7000, 9500, 8800])],
        [*thread(20_000, 30_000, calls=4), *thread(15_000, 20_000, start=80, calls=7)],
        [*thread(20_000, 9000, calls=2), (30, 0, 31_000, SONNET), (40, 29_000, 9000, SONNET)],
        [*thread(20_000, 9000, calls=2), (30, 0, 31_000, HAIKU), (40, 29_000, 9000, SONNET)],
    ],
    ids=["a sliding window", "a compaction", "a read of an older entry", "a return to a model"],
)
def test_one_history_stays_one_thread(tmp_path, calls):
    assert set(openers(tmp_path, calls)) == {0}


def test_a_miss_is_no_side_call_in_a_log_that_counts_no_writes(tmp_path):
    lines = lines_of(thread(80_000, 1000, calls=6, misses=[3], head=9000))
    for usage in (line["usage"] for line in lines):
        usage["input_tokens"] += usage.pop("cache_creation_input_tokens")
    logs = Logs.read([write_lines(tmp_path / "log.jsonl", lines)], LogSetup())
    assert not logs.sizes().threads.opener.any()


def test_a_report_names_the_conversation_that_the_log_names(tmp_path):
    calls = thread(20_000, 10_000) + thread(21_500, 9000, start=10)
    lines = in_order([*lines_of(calls), side_call(-5)])
    (row,) = json.loads(replay(tmp_path, lines).to_json())["spending"]["by_conversation"]
    assert (row["requests"], row["line"]) == (25, 1)
