"""A fit of bodies takes for shared only what they share."""

import pytest
from support import scenario, write_lines
from support.stamped import chats

import cachecast


def fitted(tmp_path, stamp, gaps):
    chats(tmp_path / "a.jsonl", stamp, count=12, gaps=gaps, apart=900)
    return cachecast.fit(tmp_path / "a.jsonl")


@pytest.mark.parametrize("gaps", [(), (40, 420, 60)])
def test_nothing_behind_a_timestamp_is_promised_a_hit(tmp_path, gaps):
    costs = cachecast.optimize(fitted(tmp_path, "system", gaps).scenario).results["cost"]
    # All that can be saved is the quarter that writes add.
    assert costs.min() == pytest.approx(costs.max() / 1.25, rel=0.01)


def test_conversations_with_a_timestamp_at_their_end_keep_all_their_turns(tmp_path):
    assert r"  turns: 4\n" in fitted(tmp_path, "after", (40, 420, 60)).to_json()


def test_the_head_is_what_most_conversations_share_and_the_file_keeps_the_warning(tmp_path):
    lines = []
    for number in range(40):
        blocks = [{"id": "all", "tokens": 2000}, {"id": f"doc{number // 4}", "tokens": 8000}]
        blocks[-1]["cache"] = "5m"
        for turn in range(3):
            blocks = [*blocks, {"id": f"{number}.{turn}", "tokens": 300}]
            marked = [*blocks[:-1], blocks[-1] | {"cache": "5m"}]
            lines.append({"time": 100 * number + 30 * turn, "blocks": marked})
    log = write_lines(tmp_path / "trace.jsonl", lines)
    text = cachecast.fit(log, model="claude-sonnet-4-6").scenario_text
    assert "name: head, role: system, tokens: 2000," in text
    assert "cannot hold the many different prefixes" in text


def test_an_empty_segment_that_stands_for_edits_is_not_moved_out_of_the_way():
    prompt = [
        {"name": "edits", "tokens": 0, "changes": "100%"},
        {"name": "prefix", "tokens": 5000, "cache": True},
    ]
    advice = cachecast.optimize(scenario(prompt=prompt))
    assert advice.results["read_tokens"][0] == 0
