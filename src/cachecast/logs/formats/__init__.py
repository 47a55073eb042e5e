"""A file for each log format."""

from cachecast.logs.formats import (
    anthropic_totals,
    batch,
    bodies,
    claude_code,
    claude_print,
    cline,
    codex,
    codex_exec,
    cursor,
    gemini_cli,
    har,
    inspect_ai,
    kv_cache_tester,
    langfuse,
    measured,
    mooncake,
    native,
    openai_totals,
    opencode,
    openrouter,
    otlp,
    pi,
    trajectory,
    usage_rows,
    vcr,
)

OF_AGENTS = [
    codex.FORMAT,
    codex_exec.FORMAT,
    claude_print.FORMAT,
    claude_code.FORMAT,
    gemini_cli.FORMAT,
    opencode.FORMAT,
    pi.FORMAT,
]
"""These are JSON Lines with many kinds of rows, and their readers pass over the unknown ones."""

PARTICULAR = [
    *OF_AGENTS,
    cline.FORMAT,
    inspect_ai.FORMAT,
    vcr.FORMAT,
    har.FORMAT,
    batch.FORMAT,
    otlp.FORMAT,
    langfuse.FORMAT,
    *openrouter.FORMATS,
    anthropic_totals.FORMAT,
    openai_totals.FORMAT,
    cursor.FORMAT,
    kv_cache_tester.FORMAT,
    mooncake.FORMAT,
    native.FORMAT,
    measured.FORMAT,
]
"""Each is told by something that no other has."""

GENERAL = [trajectory.FORMAT, bodies.FORMAT, usage_rows.FORMAT, trajectory.LAST_RESORT]
"""These read what many programs write. The first that recognises a row reads its file."""

BY_NAME = {each.name: each for each in [*PARTICULAR, *GENERAL, *usage_rows.NAMED]}
