"""What a command line of pytest's says, for a pytest that does not have the plugin."""

import os
import re
from collections.abc import Sequence

_XDIST = re.compile(r"\bpytest\b.* (?:-n ?|--numprocesses[ =])(\d{1,4}|auto|logical)\b")


def stated_workers(command: Sequence[str]) -> int:
    """Returns the workers that a command asks pytest-xdist for, or 0."""
    match = _XDIST.search(" ".join(command))
    if match is None:
        return 0
    return int(match[1]) if match[1].isdigit() else os.cpu_count() or 1
