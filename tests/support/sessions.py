"""Short sessions on Claude Sonnet 4.6, to replay under other settings."""

import cachecast
from support import write_lines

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


def tiered(*tiers):
    """At standard prices: 5,000 x 3.75 + 10,000 x 0.3 + 30 x 3 + 300 x 15 = $0.02634."""
    lines = [used(0, 0, 5000), used(60, 5000, 0), used(120, 5000, 0)]
    return [line | {"service_tier": tier} for line, tier in zip(lines, tiers, strict=True)]
