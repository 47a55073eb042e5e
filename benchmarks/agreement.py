"""Checks that the two sides of a race give the same answers."""

import math
from statistics import mean, variance

# With five runs a side, two that truly agree are this far apart less than once in 250 times.
_STANDARD_ERRORS = 6
_ROUNDING = 1e-9


class DisagreementError(Exception):
    """The sides did different work, so their speeds cannot be compared."""


def check_equal(ours, theirs):
    """Raises DisagreementError unless the totals are the same."""
    for name, value in theirs.items():
        allowed = _ROUNDING * value if name == "cost" else 0
        if abs(ours[name] - value) > allowed:
            raise DisagreementError(f"{name} on the same draws: {ours[name]} and {value}")


def per_unit(totals, seconds):
    """Returns the totals in a form that does not depend on the length of the run."""
    requests = totals["requests"]
    figures = {"requests a second": requests / seconds}
    for name in totals.keys() - {"requests"}:
        figures[f"{name} per request"] = totals[name] / requests
    return figures


def check_close(ours, theirs, tolerance):
    """Raises DisagreementError unless the figures of these runs agree within sampling error."""
    for name in theirs[0]:
        mine, peers = ([run[name] for run in runs] for runs in (ours, theirs))
        error = math.sqrt(variance(mine) / len(mine) + variance(peers) / len(peers))
        allowed = _STANDARD_ERRORS * error + (tolerance + _ROUNDING) * mean(peers)
        if abs(mean(mine) - mean(peers)) > allowed:
            raise DisagreementError(f"{name}: {mean(mine)} and {mean(peers)}, ± {error}")
