"""What the tests share. The helpers that most of them need can be imported from here."""

from support.helpers import (
    ROOT,
    USAGE,
    baseline,
    block,
    command,
    misses,
    replayed,
    request,
    rows,
    saved,
    scenario,
    suite,
    usage,
    write_lines,
)

__all__ = [
    "ROOT",
    "USAGE",
    "baseline",
    "block",
    "command",
    "misses",
    "replayed",
    "request",
    "rows",
    "saved",
    "scenario",
    "suite",
    "usage",
    "write_lines",
]
