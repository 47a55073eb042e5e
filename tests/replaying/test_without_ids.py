"""Rows of usage that name no conversation."""

import pytest
from support import rows, write_lines
from support.sessions import loop, replay, used

import cachecast


def without_ids(lines):
    return [{key: line[key] for key in line if key != "session_id"} for line in lines]


@pytest.mark.parametrize(
    "changes",
    [
        {"routing": {"caches": 2, "by": "round_robin"}},
        {"routing": {"caches": 2, "by": "conversation"}},
        {"keep_alive": {"every": "4m", "max_pings": 2}},
        {"long_after": "10s"},
        {"rules.lookback": 1},
    ],
    ids=str,
)
def test_conversations_that_stay_warm_are_followed_by_their_reads(tmp_path, changes):
    lines = loop([30] * 5, bodies=False)
    lines += [used(5 + 30 * n, 9000 * n, 9000, session_id="b") for n in range(4)]
    named = rows(replay(tmp_path, lines, changes))["baseline"]
    found = rows(replay(tmp_path, without_ids(lines), changes))["baseline"]
    assert (found["cost"], found["pings"]) == (named["cost"], named["pings"])


def test_a_head_that_many_read_begins_no_conversation(tmp_path):
    lines = [used(0, 0, 5000), *(used(10 * n, 5000, 100 * n) for n in range(1, 4))]
    notes = replay(tmp_path, lines, {"long_after": "10s"}).notes
    assert "No conversation was found, so `long_after` changes nothing." in notes


def test_tenants_keep_the_head_that_one_of_them_has_shown(tmp_path):
    """Each tenant comes every 4 minutes, so their head of 5,000 tokens is never idle for 3."""
    lines = [used(0, 0, 8000), used(120, 5000, 7000)]
    lines += [used(240, 8000, 0), used(360, 12_000, 0), used(480, 8000, 0)]
    row = rows(replay(tmp_path, lines, {"rules.lifetime": "3m"}))["baseline"]
    assert row["read_tokens"] == 4 * 5000


def test_rows_of_one_id_that_differ_in_their_long_writes_are_no_copies(tmp_path):
    lines = [used(60 * n, 0, 0, id="job-a") for n in range(2)]
    for line, tokens in zip(lines, [5000, 9000], strict=True):
        line["usage"]["ephemeral_1h_input_tokens"] = tokens
    assert rows(replay(tmp_path, lines))["baseline"]["long_write_tokens"] == 14_000


def test_one_read_gives_no_head_to_many_unrelated_requests(tmp_path):
    lines = [used(0, 0, 20_500), used(10, 20_000, 600)]
    lines += [used(600 * n, 0, 21_000 + 37 * n) for n in range(1, 21)]
    assert rows(replay(tmp_path, lines, ttl="1h"))["baseline"]["read_tokens"] == 20_000


def test_a_request_that_wrote_nothing_long_has_no_long_head(tmp_path):
    lines = [used(0, 0, 21_000), used(10, 0, 30_000)]
    lines[0]["usage"]["ephemeral_1h_input_tokens"] = 20_000
    row = rows(replay(tmp_path, lines))["baseline"]
    assert (row["write_tokens"], row["long_write_tokens"]) == (31_000, 20_000)


def test_advice_keeps_all_that_is_shared_since_it_may_have_several_breakpoints(tmp_path):
    lines = [used(0, 0, 23_000), *(used(30 * n, 22_000, 1000 + n) for n in range(1, 20))]
    log = write_lines(tmp_path / "log.jsonl", lines)
    (change,) = cachecast.optimize(log, jobs=1).results["changes"][0]
    assert change == (
        "Give every breakpoint in what requests share the 5m lifetime, and remove the later ones."
    )
