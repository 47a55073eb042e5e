"""A log under another model, lifetime or policy, and the scenario that is fitted to it."""

import pytest
from helpers import block, misses, request, rows, write_lines

import cachecast

SONNET = "claude-sonnet-4-6"


def used(time, read, written, **keys):
    usage = {
        "input_tokens": 10,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "output_tokens": 100,
    }
    return {"timestamp": 1_796_115_600 + time, "model": SONNET, "usage": usage} | keys


def loop(gaps, bodies, name="a", time=0):
    """A conversation of 4,000 tokens, which grows by 700 with each request."""
    lines, texts = [], []
    for index, gap in enumerate([0, *gaps]):
        time, size = time + gap, 4000 + 700 * index
        read = size - 700 if index and gap < 300 else 0
        texts.append({"type": "text", "text": f"{name}{index} " * 200})
        content = [*texts[:-1], texts[-1] | {"cache_control": {"type": "ephemeral"}}]
        body = {"model": SONNET, "messages": [{"role": "user", "content": content}]}
        keys = {"request": body} if bodies else {"session_id": name}
        lines.append(used(time, read, size - read, **keys))
    return lines


def replay(folder, lines, changes=None, **options):
    log = write_lines(folder / "log.jsonl", lines)
    return cachecast.replay(log, changes, jobs=1, **options)


@pytest.mark.parametrize("bodies", [False, True])
def test_a_cache_of_whole_prompts_looks_past_the_uncached_tail(tmp_path, bodies):
    report = replay(tmp_path, loop([10, 400, 10], bodies), model="deepseek-chat")
    assert rows(report)["baseline"]["read_tokens"] == 4000 + 4700 + 5400
