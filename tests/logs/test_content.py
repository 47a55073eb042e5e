"""Logs that show the content of prompts: native traces and bare request bodies."""

import json

import pytest
from support import block, misses, request, rows, write_lines
from support.logs import ISO, body

import cachecast


def test_bodies_show_what_is_shared(tmp_path):
    bodies = [body(), body(question="Other"), body(tools="ba"), body(model="claude-sonnet-5")]
    found = rows(cachecast.replay(write_lines(tmp_path / "b.jsonl", bodies)))["baseline"]
    on_sonnet_5 = rows(cachecast.replay(write_lines(tmp_path / "5.jsonl", bodies[3:])))["baseline"]
    written_before = found["write_tokens"] - on_sonnet_5["write_tokens"]
    assert found["read_tokens"] * 2 == pytest.approx(written_before, abs=3)
    assert ("changed", "block 1") in misses(found)


def test_a_native_trace(here):
    loose = {
        "Time": ISO[1],
        "request_id": 7,
        "Blocks": [{"ID": "s", "Tokens": "3k", "Cache": "5 Min"}],
    }
    lines = [json.dumps(loose), "", json.dumps(request(ISO[2], block("s", 3000, True)))]
    (here / "t.jsonl").write_bytes(("\ufeff" + "\r\n".join(lines[::-1])).encode())
    assert cachecast.replay("t.jsonl", model="claude-sonnet-5").results["read_tokens"][0] == 3000
    (here / "t.jsonl").write_bytes("\r".join(lines).encode())
    with pytest.raises(cachecast.InputError, match="end in CR alone"):
        cachecast.replay("t.jsonl", model="claude-sonnet-5")
    (here / "t.jsonl").write_text(lines[2] + "\n" + lines[2].replace("cache", "cahce"))
    with pytest.raises(cachecast.InputError, match=r"t.jsonl:2: unknown key 'cahce'"):
        cachecast.replay("t.jsonl", model="claude-sonnet-5")
