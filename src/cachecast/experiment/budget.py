"""The one budget of work: what a plan costs to simulate, and how much each job may spend.

The unit of effort is one Poisson request, of which about 40 million take a second. Effort depends
on the plan alone, never on a clock, so that results are the same on every machine.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from cachecast.simulation.plan import Plan, Workload
from cachecast.traffic.base import Method

# What simulating takes.
_PER_REQUEST = {
    Method.ARRIVALS_IN_BATCHES: 1,
    Method.CONVERSATIONS_IN_BATCHES: 12,
    Method.REQUEST_BY_REQUEST: 33,
    Method.CONVERSATION_BY_CONVERSATION: 200,
}
_WAITING_FOR_PREFILL = 1500
_WATCHING_FOR_PINGS = 8
_PER_POSSIBLE_PING = 0.25
_SETTING_UP = 3000
_SETTING_UP_CONVERSATIONS = 5
_SETTING_UP_PINGS = 3
_PER_TALLY_ROW = 20
_USUAL_SEGMENTS = 4

# The limits past which work is refused. Each is some minutes.
ONE_REPLICATION = 10_000_000_000
ONE_SWEEP = 20_000_000_000

# `replications: auto`.
AUTO_MOST = 400_000_000
"""For all variants together."""
AUTO_MOST_REPLICATIONS = 20_000
AUTO_SPARE = 10_000_000
"""Spent on each variant even if its interval needs less, for the range of one period's bill."""
AUTO_SPARE_IN_SWEEP = 1_000_000

# `optimize`, for each candidate.
GLANCE = 150_000
"""A first, short run, which drops the clear losers."""
WORTH_SHORTENING = 2 * GLANCE
"""A replication of more than this is cut short for a glance."""
CLOSE_LOOK = 4_000_000
"""For each finalist, within the numbers of replications below."""
FEWEST_CLOSE_REPLICATIONS, MOST_CLOSE_REPLICATIONS = 3, 200
PING_ALLOWANCE = 5
"""Finalists with pings can be this many times the baseline's work before they get fewer runs."""
LONG_GLANCE = 3_000_000
"""The most that a glance may take, where a shorter run would be all cold start."""
GLANCE_AT_HIGHER_RATE = 8_000_000
"""The most that a glance may take to see whether advice holds with more traffic."""
ONE_LOOK_IS_ENOUGH = 20_000_000
"""A replication this large tells candidates apart by itself."""
OTHER_WAY = 600_000
"""For a suite's cost in a batch, whose range is far wider than chance could make it."""
HELD_AT_A_TIME = 50_000_000
"""For all the candidates whose plans are in memory together."""
EVERY_PING_COUNT = 20_000_000
"""For trying every number of pings on a log, and not only some."""

# `sensitivity`.
ALL_GUESSES = 1_200_000_000
"""For the costs at both ends of all guesses together."""

# `fit`, in requests.
FIT_TRIAL = 250_000
"""For each draft that is tried while tuning."""
FIT_CHECK = 500_000
"""For the draft that is written."""
MOST_TRIAL_REPLICATIONS, MOST_CHECK_REPLICATIONS = 600, 1000

# `cost_best` and `cost_worst`.
ENDS_OF_RANGE = 6_000_000
"""For the ends of each variant's range, within the number of replications below."""
MOST_AT_END_OF_RANGE = 200

# The page.
SPEND_OVER_TIME = 60_000_000
"""For simulating again, by hour or day, the plans that a chart shows."""

# In replications.
METERED = 40
"""For the busiest minute and the first tokens, which need every request's own outcome."""
LOOK_AT_CROSSING = 20
"""For a sweep to look for a third choice where two meet."""

# Sharing work among processes.
WORTH_SHARING = 1_000_000
WORTH_FORKING = 8_000_000
WORTH_SPAWNING = 150_000_000
SMALLEST_PIECE = 500_000
LARGEST_PIECE = 10_000_000
_SENDING_LOGGED_REQUEST = 60


class Excess(NamedTuple):
    """A workload that takes a plan past the limit, and what to tell the user."""

    workload: int
    message: str


def effort(plan: Plan) -> float:
    """Returns what one replication of the plan costs."""
    return sum(map(_workload_effort, plan.workloads)) + _PER_TALLY_ROW * plan.tally_rows


def total_effort(plans: Iterable[Plan]) -> float:
    """Returns what one replication of each plan costs."""
    return sum(map(effort, plans))


def effort_to_send(plan: Plan) -> float:
    """Returns what it costs to copy the plan to another process. That of a log holds the log."""
    return _SENDING_LOGGED_REQUEST * plan.requests if plan.log_files else 0


def excess(plan: Plan) -> Excess | None:
    """Returns the first workload with which one replication is past the limit, if there is one."""
    spent = requests = 0.0
    for number, workload in enumerate(plan.workloads):
        spent += _workload_effort(workload) * max(workload.segments / _USUAL_SEGMENTS, 1)
        requests += workload.requests
        if spent <= ONE_REPLICATION:
            continue
        # The user is told the limit in requests of this traffic, and not in effort.
        limit = float(ONE_REPLICATION)
        if math.isfinite(spent):
            limit *= requests / spent
        return Excess(
            number,
            f"this is about {requests:.3g} requests, past the limit of {limit:.3g} for such "
            "traffic. Lower the rate or the count, or shorten the duration and scale the result",
        )
    return None


def _workload_effort(workload: Workload) -> float:
    traffic, context = workload.traffic, workload.context
    method = traffic.method(context)
    per_request: float = _PER_REQUEST[method]
    setting_up = _SETTING_UP
    waits_for_replies = method in (Method.REQUEST_BY_REQUEST, Method.CONVERSATION_BY_CONVERSATION)
    if waits_for_replies and context.waits_for_prefill:
        per_request += _WAITING_FOR_PREFILL
    if traffic.thread:
        setting_up *= _SETTING_UP_CONVERSATIONS
    if pings := workload.client.pings:
        per_request += _WATCHING_FOR_PINGS + _PER_POSSIBLE_PING * pings.max_pings
        setting_up *= _SETTING_UP_PINGS
    return setting_up + workload.requests * per_request + traffic.other_steps(context)
