"""Changes to a log of chats, against the bill that a literal cache gives for the same calls."""

import itertools
import re

import pytest
from support import rows, write_lines
from support.chats import bill_on_claude, calls, on_a_grid, on_claude
from support.sessions import SONNET, replay, used

import cachecast

pytestmark = pytest.mark.usefixtures("few_replications")

GEMINI = "gemini-2.5-flash"


@pytest.mark.parametrize("heads", [(6000,), (4000, 12_000, 30_000)])
def test_each_conversation_that_began_cold_gets_its_own_head(tmp_path, heads):
    chats = calls(0, heads)
    found = rows(replay(tmp_path, on_claude(chats)))
    assert found["baseline"]["cost"] == pytest.approx(bill_on_claude(chats, 300))
    assert found["1h"]["cost"] == pytest.approx(bill_on_claude(chats, 3600), rel=0.01)


def test_an_id_for_each_request_does_not_hide_a_shared_prefix(tmp_path):
    lines = [used(600 * n, 0, 5000, session_id=f"r{n}") for n in range(50)]
    row = rows(replay(tmp_path, lines))["1h"]
    assert row["read_tokens"] == pytest.approx(49 * 5000, rel=0.02)


def test_the_learned_miss_rate_is_the_logs(tmp_path):
    notes = replay(tmp_path, on_a_grid(calls(0, miss_rate=0.3), GEMINI)).notes
    (note,) = [note for note in notes if "by chance," in note]
    assert float(note.split(", or ")[1].split("%")[0]) == pytest.approx(30, abs=4)


def test_the_best_end_allows_that_routing_caused_the_logs_misses(tmp_path):
    sticky = {"routing": {"caches": 4, "by": "conversation"}}
    row = rows(replay(tmp_path, on_claude(calls(0, caches=4)), sticky))["baseline"]
    assert row["cost_best"] < 0.85 * row["billed_cost"]


def test_a_log_without_ids_is_reconstructed_to_its_bill(tmp_path):
    lines = on_a_grid(calls(0, miss_rate=0.3), GEMINI)
    for line in lines:
        del line["session_id"]
    row = rows(replay(tmp_path, lines))["baseline"]
    assert row["cost"] == pytest.approx(row["billed_cost"])


def test_an_explicit_cache_holds_the_head_of_each_conversation(tmp_path):
    chats = calls(0, miss_rate=0.4)
    found = rows(replay(tmp_path, on_a_grid(chats, GEMINI)))
    (row,) = [row for name, row in found.items() if name.startswith("explicit")]
    assert row["read_tokens"] + row["write_tokens"] == len(chats) * (6000 // 128 * 128)


def lone(time, size, read, model=GEMINI, **keys):
    return {"time": time, "model": model, "prompt_tokens": size, "cached_tokens": read} | keys


@pytest.mark.parametrize("has_ids", [False, True])
def test_long_prompts_that_never_read_the_head_are_not_given_it(tmp_path, has_ids):
    lines = []
    for n in range(100):
        chat, document = ({"session_id": f"{kind}{n}"} if has_ids else {} for kind in "cd")
        lines.append(lone(60 * n, 21_000 + n, 20_000 * (n % 2), **chat))
        lines.append(lone(60 * n + 20, 21_000 + n, 20_000, **chat))
        lines.append(lone(60 * n + 30, 30_000 + 200 * n, 0, **document))
    row = rows(replay(tmp_path, lines, {"auto_cache": False}, ttl="4h"))["baseline"]
    assert row["read_tokens"] == 199 * 20_000 and row["write_tokens"] == 20_000


@pytest.mark.parametrize("ttl", ["15m", "24h"])
def test_a_log_rents_an_explicit_cache_for_any_time(tmp_path, ttl):
    lines = [lone(n, 20_100, 20_000 * (n % 2)) for n in range(0, 500, 5)]
    found = rows(replay(tmp_path, lines, {"auto_cache": False}, ttl=ttl))
    hours = {"15m": 0.25, "24h": 24}[ttl]
    assert found["baseline"]["storage_cost"] == pytest.approx(0.02 * hours)
    assert found["implicit"]["cost"] == found["baseline"]["billed_cost"]
    assert found["explicit, 15m"]["storage_cost"] == pytest.approx(0.02 * 0.25)


def test_a_ttl_for_breakpoints_is_no_lifetime_for_the_other_models(tmp_path):
    claude = used(0, 0, 5000)
    times = [claude["timestamp"] + seconds for seconds in (0, 10, 3000)]
    lines = [lone(t, 5200, read, "gpt-4o") for t, read in zip(times, (0, 5120, 0), strict=True)]
    logs = [write_lines(tmp_path / "a.jsonl", [claude]), write_lines(tmp_path / "b.jsonl", lines)]
    found = rows(cachecast.replay(logs, ttl="1h"))
    assert found["baseline"]["read_tokens"] == found["1h"]["read_tokens"] == 5120


def test_misses_far_beyond_what_a_cache_is_known_for_stay_on_another(tmp_path):
    """Half miss, where OpenAI is listed with 13% at most. So (50 - 13) / 87 are other prompts."""
    lines = [lone(10 * n, 5200, 5120 * (n % 2), "gpt-4o") for n in range(1000)]
    row = rows(replay(tmp_path, lines, {"token_scale": 1}, model=SONNET))["baseline"]
    assert row["request_hit_rate"] == pytest.approx(1 - 37 / 87, abs=0.02)


def steady_traffic():
    """Every fourth pause outlasts the entry, and every fifth live prefix is missed by chance."""
    times = itertools.accumulate(2000 if n % 4 == 0 else 30 for n in range(400))
    return [
        lone(time, 20_000 + n % 7, 19_968 * (n % 4 > 0 and n % 5 > 0), "gpt-4o")
        for n, time in enumerate(times)
    ]


def test_a_prediction_pings_a_head_once(tmp_path):
    pinged = {"keep_alive": {"every": "4m", "max_pings": 1}}
    assert rows(replay(tmp_path, steady_traffic(), pinged, blind=True))["baseline"]["pings"] == 100


def test_calibration_counts_a_chance_miss_once(tmp_path):
    other = write_lines(tmp_path / "other.jsonl", steady_traffic())
    row = rows(replay(tmp_path, steady_traffic(), blind=True, calibrate=other))["baseline"]
    assert row["cost"] == pytest.approx(row["billed_cost"], rel=0.02)
    assert row["cost_worst"] < 0.9 * row["cost_without_cache"]


def test_a_read_that_was_rounded_off_is_not_the_cause_of_an_expiry(tmp_path):
    lines = [lone(0, 50_000, 0, "gpt-5.4"), lone(400, 51_000, 49_920, "gpt-5.4")]
    lines = [line | {"session_id": "a"} for line in lines]
    row = rows(replay(tmp_path, lines, {"rules.lifetime": "5m"}))["baseline"]
    assert sum(miss["tokens"] for miss in row["misses"] if miss["cause"] == "expired") >= 49_920


def endpoint(heads, model=GEMINI):
    """Lone requests that take turns with these heads, and read them two times in three."""
    return [
        lone(10 * n, head + 100 + 37 * n % 800, head * (n % 3 > 0 and n >= len(heads)), model)
        for n, head in zip(range(300), itertools.cycle(heads))
    ]


def test_a_lone_request_that_missed_has_the_head_that_fits_its_length(tmp_path):
    rented = {"auto_cache": False}
    row = rows(replay(tmp_path, endpoint([9000, 20_000]), rented, ttl="4h"))["baseline"]
    assert (row["write_tokens"], row["read_tokens"]) == (29_000, 149 * 29_000)


def beside_claude(folder):
    claude = [used(10 * n, 5000 * bool(n), 5000 * (not n)) for n in range(400)]
    gemini = [line | {"time": line["time"] + claude[0]["timestamp"]} for line in endpoint([9000])]
    return [write_lines(folder / "a.jsonl", gemini), write_lines(folder / "b.jsonl", claude)]


def test_a_moved_log_costs_the_same_beside_another(tmp_path):
    logs = beside_claude(tmp_path)
    costs = [
        rows(cachecast.replay(some, model=SONNET))["baseline"]["cost"]
        for some in (logs, logs[:1], logs[1:])
    ]
    assert costs[0] == pytest.approx(costs[1] + costs[2])


def test_optimize_rents_a_cache_for_one_model_of_a_log(tmp_path):
    best = rows(cachecast.optimize(beside_claude(tmp_path)))["optimized"]
    assert best["storage_cost"] > 0 and "explicit" in best["changes"][0]


def test_a_history_under_the_minimum_is_neither_expired_nor_missed_by_chance(tmp_path):
    calls = [(0, 3000, 0), (10, 4500, 0), (20, 6000, 4500)]
    lines = [
        lone(100 * n + time, size + n, read and read + n, "gemini-3.8-flash", session_id=f"c{n}")
        for n in range(50)
        for time, size, read in calls
    ]
    report = replay(tmp_path, lines)
    assert {miss["cause"] for miss in rows(report)["baseline"]["misses"]} == {"too_short"}
    (note,) = [note for note in report.notes if "by chance," in note]
    assert float(note.split(", or ")[1].split("%")[0]) < 7


def test_a_fit_does_not_turn_the_misses_of_first_calls_into_edits(tmp_path):
    chats, seen = [], set()
    for call in calls(0, heads=(20_000,), rate=1 / 60):
        is_first = call.conversation not in seen
        chats.append(call._replace(misses=is_first and call.conversation % 2 == 0))
        seen.add(call.conversation)
    fitted = cachecast.fit(write_lines(tmp_path / "log.jsonl", on_a_grid(chats, GEMINI)))
    assert "edits" not in [segment.name for segment in fitted.scenario.prompt]
    assert fitted.scenario.rules.miss_rate > 0.02


def test_optimize_gives_the_fields_of_each_provider(tmp_path):
    claude = [used(600 * n, 0, 5000) for n in range(5)]
    logs = [beside_claude(tmp_path)[0], write_lines(tmp_path / "c.jsonl", claude)]
    report = cachecast.optimize(logs)
    fields = " ".join(each["field"] for each in report.findings.request_fields)
    assert "cachedContents" in fields and "cache_control" in fields
    assert any("one policy" in note for note in report.notes)


def test_a_fit_keeps_the_breakpoints_of_a_minority(tmp_path):
    claude = [used(30 * n, 9000 * bool(n), 9000 * (not n)) for n in range(100)]
    logs = [beside_claude(tmp_path)[0], write_lines(tmp_path / "c.jsonl", claude)]
    results = cachecast.run(cachecast.fit(logs).scenario, by="model").results
    assert results.filter(model=SONNET)["hit_rate"][0] > 0.8


def test_a_few_rows_do_not_widen_the_listed_range_of_misses(tmp_path):
    lines = [lone(10 * n, 5200, 5120 * bool(n), "gpt-4o") for n in range(3)]
    (note,) = [note for note in replay(tmp_path, lines).notes if "by chance," in note]
    assert max(map(float, re.findall(r"to ([\d.]+)%", note))) <= 13
