"""The session logs of Claude Code."""

import gzip
import json

import pytest
from support import write_lines
from support.logs import MAIN, SECRET, billed, session

import cachecast

HELPER = [(30, 0, 5000), (60, 5000, 700)]


@pytest.mark.parametrize("layout", ["inline", "own file", "nested", "nested and own file"])
def test_subagents_in_every_layout(tmp_path, layout):
    main, helper = session("m", MAIN), session("h", HELPER, isSidechain=True)
    if "nested" in layout:
        inner = [
            {key: line[key] for key in ("type", "message", "timestamp", "uuid")}
            for line in helper[1:]
        ]
        wrapped = [
            {
                "type": "progress",
                "uuid": f"p{n}",
                "parentUuid": "m-0-b",
                "sessionId": "s",
                "data": {"agentId": "a", "message": line},
            }
            for n, line in enumerate(inner)
        ]
        main[4:4] = wrapped
    if "own file" in layout:
        (tmp_path / "subagents").mkdir()
        (tmp_path / "subagents/agent-a.meta.json").write_text('{"agentType": "explore"}')
        write_lines(tmp_path / "subagents/agent-a.jsonl", helper)
    main[4:4] = helper * (layout == "inline")
    write_lines(tmp_path / "s.jsonl", main)
    assert billed(cachecast.replay(tmp_path)) == (7, 48_000, 32_200, 0, 21)
    groups = cachecast.replay(tmp_path, by="workload").results.filter(variant="baseline")
    assert (
        groups["billed_read_tokens"].to_list() == groups["read_tokens"].to_list() == [43_000, 5000]
    )


def test_damage_is_counted_and_a_running_writer_is_no_error(tmp_path):
    lines = [json.dumps(line) for line in session("m", MAIN)]
    lines[4] = lines[4].replace(SECRET, "cut emoji \\ud83d")
    text = "\n".join([*lines[:2], "{broken", *lines[2:], '{"type": "assistant", "mess'])
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(text.encode()))
    write_lines(tmp_path / "resumed.jsonl", session("m", MAIN[:2]))
    report = cachecast.replay(tmp_path)
    assert billed(report)[0] == 5
    notes = " ".join(report.notes)
    assert (
        "a.jsonl.gz:3" in notes and "1 cut-off last line" in notes and "2 copied requests" in notes
    )
