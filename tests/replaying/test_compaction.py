"""`compact` on small logs, whose every request is worked out by hand."""

import json

import pytest
from support import command, rows, saved, usage, write_lines
from support.logs import session
from support.sessions import SONNET, loop, replay, used

import cachecast
from cachecast.experiment.runner import Runner
from cachecast.replaying.logs import Logs
from cachecast.scenario.schema import LogSetup
from cachecast.studies.optimize.config import NO_CHANGE
from cachecast.studies.optimize.logs.compaction import compaction_trade_off
from cachecast.studies.optimize.logs.space import TTL, LogSpace

COMPACT = {"compact": {"at": "20k", "to": "4k"}}
HAIKU = "claude-haiku-4-5"


def chat(*calls, name="a"):
    """`calls` are (seconds, read, written), and perhaps a model. Each reply has 100 tokens."""
    return [
        used(time, read, written, session_id=name, model=model[0] if model else SONNET)
        for time, read, written, *model in calls
    ]


# A head of 5,000, and histories of 8,000, 16,000, 24,000 and 26,000.
GROWING = [(0, 5000, 8000), (10, 13_000, 8000), (20, 21_000, 8000), (30, 29_000, 2000)]
# The summary call adds the last reply. The next has the summary and its own 7,900 new tokens.
COMPACTED = [(5000, 8000), (13_000, 8000), (21_000, 100), (5000, 11_900), (16_900, 2000)]


def served(folder, lines, changes=COMPACT, **options):
    """Returns what each request reads and writes."""
    log = write_lines(folder / "log.jsonl", lines)
    records = saved(cachecast.replay, log, changes, **options)
    return [(read, short + long) for read, short, long, _ in usage(records)]


def test_the_summary_call_is_billed_with_its_read_its_output_and_the_rewrite(tmp_path):
    assert served(tmp_path, chat(*GROWING)) == COMPACTED
    row = rows(replay(tmp_path, chat(*GROWING), COMPACT))["baseline"]
    assert (row["requests"], row["output_tokens"]) == (5, 4400)
    assert row["cost"] == pytest.approx((60_900 * 0.3 + 30_000 * 3.75 + 50 * 3 + 4400 * 15) / 1e6)
    assert row["cost_without_cache"] == pytest.approx((90_950 * 3 + 4400 * 15) / 1e6)
    assert row["billed_read_tokens"] == 68_000


def test_kept_turns_are_written_again_but_are_no_output(tmp_path):
    keys = {"compact": {"at": "20k", "to": "4k", "summary": 1000}, "output_tokens": 7}
    assert served(tmp_path, chat(*GROWING), keys) == COMPACTED
    assert rows(replay(tmp_path, chat(*GROWING), keys))["baseline"]["output_tokens"] == 1028


@pytest.mark.parametrize("time", [20, 2000], ids=["an edit", "a pause"])
def test_the_summary_call_meets_the_miss_of_the_request_after_it(tmp_path, time):
    calls = [*GROWING[:2], (time, 0, 29_000), (time + 10, 29_000, 2000)]
    assert served(tmp_path, chat(*calls))[2:] == [(0, 21_100), (5000, 11_900), (16_900, 2000)]


def test_an_edit_after_a_summary_loses_the_shorter_history(tmp_path):
    calls = [*GROWING, (40, 5000, 27_000), (50, 32_000, 1000)]
    assert served(tmp_path, chat(*calls))[5:] == [(5000, 14_900), (19_900, 1000)]


def test_the_logs_own_compaction_is_not_saved_twice(tmp_path):
    calls = [*GROWING, (40, 5000, 3000), (50, 8000, 1000)]
    assert served(tmp_path, chat(*calls))[5:] == [(5000, 3000), (8000, 1000)]


def test_what_the_log_removed_is_first_what_the_summary_had_removed(tmp_path):
    calls = [*GROWING, (40, 5000, 20_000), (50, 25_000, 1000)]
    assert served(tmp_path, chat(*calls))[5:] == [(5000, 13_900), (18_900, 1000)]


def test_a_rewind_to_before_a_summary_needs_a_new_one(tmp_path):
    lines = session("a", [*GROWING, (40, 21_000, 9000)])
    lines[-3]["parentUuid"] = "a-1-b"
    assert served(tmp_path, lines)[5:] == [(5000, 16_050), (5000, 12_950)]


def test_a_model_cannot_read_what_it_cached_before_a_summary(tmp_path):
    calls = [*GROWING[:2], (20, 5000, 24_000, HAIKU), (30, 21_000, 10_000)]
    assert served(tmp_path, chat(*calls))[2:] == [(5000, 16_100), (5000, 11_900), (5000, 13_900)]
    assert served(tmp_path, chat(*calls), model=SONNET) == COMPACTED


def test_a_short_call_to_another_model_does_not_undo_a_summary(tmp_path):
    calls = [*GROWING, (35, 0, 0, HAIKU), (40, 31_000, 1000)]
    assert served(tmp_path, chat(*calls))[5:] == [(0, 0), (18_900, 1000)]


def test_where_no_head_shows_the_first_prompt_is_kept(tmp_path):
    calls = [(0, 0, 6000), (10, 6000, 15_000), (20, 21_000, 8000)]
    assert served(tmp_path, chat(*calls))[2:] == [(21_000, 100), (0, 17_900)]


def test_sub_agents_are_compacted_too(tmp_path):
    lines = session("a", GROWING) + session("b", GROWING, isSidechain=True, agentId="b")
    found = json.loads(replay(tmp_path, lines, COMPACT, by="workload").to_json())["results"]
    requests = {row["workload"]: row["requests"] for row in found if row["variant"] == "baseline"}
    assert requests == {"main": 5, "sub-agents": 5}


def test_a_suite_sends_the_summary_calls_and_is_never_cold(tmp_path):
    calls = [(1000 * n, 5000, total - 5000) for n, total in enumerate([13_000, 21_000, 29_000])]
    keys = {"compact": {"at": "20k", "to": "4k", "cold_at": "5k"}}
    assert len(served(tmp_path, chat(*calls), keys)) == 5
    assert len(served(tmp_path, chat(*calls), keys | {"traffic": {"workers": 2}})) == 4


@pytest.mark.parametrize("by", ["size", "conversation", "day", "turn", "model", "hour"])
def test_groups_add_up_to_the_cost_and_to_the_bill(tmp_path, by):
    later = [(time + 90_000, read, written) for time, read, written in GROWING]
    lines = chat(*GROWING) + chat(*later, name="b")
    found = json.loads(replay(tmp_path, lines, COMPACT, by=by).to_json())
    groups = [row for row in found["results"] if row["variant"] == "baseline"]
    for column in ("cost", "billed_cost", "requests"):
        assert sum(row[column] for row in groups) == pytest.approx(found["totals"][0][column])


def test_a_threshold_that_no_history_reaches_changes_nothing(tmp_path):
    report = replay(tmp_path, chat(*GROWING), {"compact": {"at": 26_000, "to": "4k"}})
    assert rows(report) == rows(replay(tmp_path, chat(*GROWING)))
    assert (
        "Nothing is compacted. Some prompts pass 26k tokens, but up to 5,000" in report.story.answer
    )
    report = replay(tmp_path, chat(*GROWING), {"compact": {"at": 31_000, "to": "4k"}})
    assert "none is compacted" in json.loads(report.to_json())["caveats"][0]


@pytest.mark.parametrize("others", [[], [(100, 0, 6000), (110, 6000, 15_000), (120, 21_000, 8000)]])
def test_a_conversation_that_begins_past_the_threshold_is_said_to_be_kept(tmp_path, others):
    resumed = chat((0, 0, 50_000), (10, 50_000, 1000), (20, 51_000, 1000))
    lines = resumed + chat(*others, name="b")
    assert served(tmp_path, lines)[:3] == [(0, 50_000), (50_000, 1000), (51_000, 1000)]
    answer = replay(tmp_path, lines, COMPACT).story.answer
    assert "up to 50,000 of those were there from the start" in answer
    assert "No conversation goes on" not in answer


@pytest.mark.parametrize("name", ["replay", "optimize"])
def test_the_answer_has_the_catch(tmp_path, name):
    log = write_lines(tmp_path / "log.jsonl", chat(*GROWING))
    out = command(name, log, "--set", "compact={at: 20k, to: 4k}").out
    answer = " ".join(out.split("\n\n")[1].split())
    assert "changes what the model reads" in answer and "no files read again" in answer
    assert "5 requests" in out


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([used(*call) for call in GROWING], "needs conversations"),
        (loop([10, 10], bodies=True), "is for logs of usage"),
    ],
)
def test_logs_that_show_no_histories_are_refused(tmp_path, lines, message):
    with pytest.raises(cachecast.InputError, match=message):
        replay(tmp_path, lines, COMPACT)


def long_chat(calls, **keys):
    lines = chat(*[(10 * n, 5000 + 2000 * n, 2000) for n in range(calls)])
    return [line | {"usage": line["usage"] | keys} for line in lines]


def test_long_histories_get_a_trade_off_that_is_no_advice(tmp_path):
    lines = long_chat(300, server_tool_use={"web_search_requests": 1})
    report = replay(tmp_path, lines)
    (row,) = json.loads(report.to_json())["trade_offs"]
    assert row["variant"] == "compact at 160k" and row["variant"] not in rows(report)
    assert "changes what the model reads" in row["catch"]
    asked = rows(replay(tmp_path, lines, row["settings"]))["baseline"]
    for column in ("cost", "requests", "saving", "cost_worst", "billed_cost", "search_cost"):
        assert row[column] == asked[column]
    assert row["cost_difference"] == pytest.approx(row["cost"] - row["billed_cost"])

    out = command("replay", tmp_path / "log.jsonl").out
    assert "No other policy tried is cheaper." in " ".join(out.split())
    assert "\ncompact at 160k * " in out and max(map(len, out.splitlines())) <= 80


def test_a_trade_off_on_top_of_another_policy(tmp_path):
    lines, setup = long_chat(300), LogSetup()
    logs = Logs.read([write_lines(tmp_path / "a.jsonl", lines)], setup)
    space = LogSpace(logs.reconstruction(), setup)
    with Runner(jobs=1) as runner:
        row = compaction_trade_off(space, space.with_(NO_CHANGE, {TTL: "long"}), runner)
    assert row["settings"] == {"ttl": "long", "compact": {"at": "160k", "to": "25k"}}
    asked = rows(replay(tmp_path, lines, row["settings"]))["baseline"]
    assert row["cost"] == asked["cost"]
    assert row["cost_difference"] == pytest.approx(asked["cost"] - asked["billed_cost"])


@pytest.mark.parametrize(
    ("calls", "changes"),
    [(30, None), (300, COMPACT)],
    ids=["histories are short", "compact is set"],
)
def test_there_is_no_trade_off(tmp_path, calls, changes):
    assert "trade_offs" not in json.loads(replay(tmp_path, long_chat(calls), changes).to_json())


def test_a_compaction_that_would_cost_more_is_not_offered(tmp_path):
    lines = chat(*GROWING, (40, 31_000, 100_000), (50, 131_000, 50_000))
    assert "trade_offs" not in json.loads(replay(tmp_path, lines).to_json())


@pytest.mark.parametrize("model", [SONNET, HAIKU])
@pytest.mark.parametrize("time", [5, 15, 25])
def test_side_calls_change_nothing_of_the_conversation(tmp_path, model, time):
    calls = sorted([*GROWING, (time, 0, 0, model), (time + 1, 0, 0, model)])
    assert [each for each in served(tmp_path, chat(*calls)) if any(each)] == COMPACTED


def test_a_side_call_is_not_taken_for_the_system_prompt(tmp_path):
    calls = [(0, 0, 13_000), (10, 13_000, 12_000), (20, 25_000, 12_000), (30, 37_000, 2000)]
    found = served(tmp_path, chat(*calls, (40, 0, 0, HAIKU)))
    assert sum(found[3]) == 13_000 + 4000 + 11_900


def test_a_summary_does_not_make_the_log_last_longer(tmp_path):
    keys = COMPACT | {"latency": {"first_token": "1s", "tokens_per_second": 50}}
    assert rows(replay(tmp_path, chat(*GROWING), keys))["baseline"]["elapsed"] == 30 + 1 + 2


@pytest.mark.parametrize("calls_before", [4, 2])
def test_summaries_do_not_make_each_request_look_cheaper(tmp_path, calls_before):
    earlier = replay(tmp_path, chat(*GROWING[:calls_before]))
    (tmp_path / "earlier.json").write_text(earlier.to_json())
    report = replay(tmp_path, chat(*GROWING), COMPACT, against=tmp_path / "earlier.json")
    row, each_before = rows(report)["baseline"], rows(earlier)["baseline"]["cost"] / calls_before
    assert (row["requests"], row["summary_requests"]) == (5, 1)
    assert row["cost_per_request_change"] == pytest.approx(row["cost"] / 4 / each_before - 1)
    assert ("4 requests in place of" in report.story.answer) == (calls_before == 2)


@pytest.mark.parametrize(
    ("keys", "blamed"), [({"summary": "5k"}, "summary"), ({"to": "20k"}, "to")]
)
def test_sizes_that_do_not_fit_are_blamed_on_their_own_key(tmp_path, keys, blamed):
    with pytest.raises(cachecast.InputError, match=rf"compact\.{blamed}: "):
        replay(tmp_path, chat(*GROWING), {"compact": COMPACT["compact"] | keys})


def test_the_starred_line_is_against_the_same_cost_without_a_cache(tmp_path):
    log = write_lines(tmp_path / "log.jsonl", long_chat(300))
    (row,) = json.loads(cachecast.optimize(log, jobs=1).to_json())["trade_offs"]
    without_cache = (sum(7010 + 2000 * n for n in range(300)) * 3 + 30_000 * 15) / 1e6
    lines = command("optimize", log).out.splitlines()
    (line,) = (line for line in lines if line.startswith("compact at 160k *"))
    assert f"{row['cost'] / without_cache - 1:.0%}" in line.split()
