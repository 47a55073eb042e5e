"""Settings that ask for what a log has already, or that have nothing to act on."""

import pytest
from support import block, request, rows, write_lines
from support.sessions import SONNET, loop, replay

import cachecast

pytestmark = pytest.mark.usefixtures("few_replications")


def on_openai(time, prompt, cached):
    usage = {"prompt_tokens": prompt, "cached_tokens": cached}
    return {"time": 1_796_115_600 + time, "model": "gpt-5.5", "session_id": "a", "usage": usage}


# These reads are not in this model's listed steps, and the last request missed by chance.
OFF_THE_GRID = [
    on_openai(0, 10_000, 0),
    on_openai(10, 12_000, 9984),
    on_openai(20, 14_000, 11_904),
    on_openai(420, 16_000, 0),
]


@pytest.mark.parametrize(
    "changes", [{"token_scale": 1.000001}, {"rules.min_tokens": 1024}, {"rules.retention": "24h"}]
)
def test_a_setting_that_changes_nothing_leaves_the_bill(tmp_path, changes):
    row = rows(replay(tmp_path, OFF_THE_GRID, changes))["baseline"]
    assert row["read_tokens"] == 9984 + 11_904
    assert row["cost"] == pytest.approx(row["billed_cost"])


@pytest.mark.parametrize(("ttl", "auto_cache"), [(False, True), (False, "1h"), ("5m", "1h")])
def test_a_lifetime_does_not_overrule_auto_cache_silently(tmp_path, ttl, auto_cache):
    with pytest.raises(cachecast.InputError, match="auto_cache: `ttl` is for every breakpoint"):
        replay(tmp_path, loop([10], bodies=False), {"ttl": ttl, "auto_cache": auto_cache})


@pytest.mark.parametrize(
    ("marker", "changes", "note"),
    [(None, {"ttl": "1h"}, "No request has a breakpoint"), (True, {"head_ttl": "1h"}, "several")],
)
def test_a_lifetime_with_no_breakpoint_to_act_on_is_noted(tmp_path, marker, changes, note):
    trace = write_lines(tmp_path / "t.jsonl", [request(0, block("a", 3000, marker))])
    assert note in " ".join(cachecast.replay(trace, changes, model=SONNET).notes)
