"""How far advice and predictions are from the public logs' bills: the figures of docs/accuracy.md.

Each owner's logs are predicted with default habits that were learned without them.
"""

from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple
from unittest import mock

import numpy as np
from habits import CLAUDE_CODE, MODELS, OWNERS, folder_of, learned

import cachecast
from cachecast.cache.usage import INPUT, LONG_WRITE, READ, WRITE
from cachecast.core.outlook import Outlook
from cachecast.experiment.sample import simulate
from cachecast.replaying import habits
from cachecast.replaying.bill import Bill
from cachecast.replaying.logs import Logs
from cachecast.replaying.replayer import Replayer
from cachecast.replaying.sizes import LONG
from cachecast.scenario.schema import LogSetup
from cachecast.studies.results.billed import billed_by_group

MULTIPLIERS = [0.1, 1.25, 2, 1]  # of a read, a write, a long write and uncached input
SETUP = LogSetup.parse({"log": {"models": MODELS}})
ONE_HOUR = LogSetup.parse({"ttl": "1h"})
# claude-code-log has next to no requests with the 1h lifetime.
HOURLY_OWNERS = [owner for owner in CLAUDE_CODE if owner != "claude-code-log"]


class Predicted(NamedTuple):
    likely: float
    low: float
    high: float
    simple: float
    """What the simple rule predicts."""
    true: float = 0.0


@contextmanager
def left_out(owner):
    """Within this, the default habits are those of all the other owners."""
    others = habits.habits_from(learned([each for each in OWNERS if each != owner]))
    with mock.patch.object(habits, "_of_agents", return_value=others):
        yield


def hourly_logs(owner):
    """The main conversations of the files in which every write had the 1h lifetime."""
    logs = Logs.read([folder_of(owner)], SETUP)
    requests, is_main = logs.log.requests, ~logs.log.requests.is_subagent
    has_short_write = np.bincount(requests.file, requests.usage[:, WRITE] * is_main) > 0
    kept = is_main & ~has_short_write[requests.file]
    return with_requests(logs, requests.take(kept), logs.log.time[kept])


def with_requests(logs, requests, time):
    return Logs(replace(logs.log, requests=requests, time=time), logs.models)


def on_five_minutes(logs):
    """The logs as 5m would have billed them: nothing is read after a pause of 5 to 60 minutes."""
    gap = logs.sizes().gap
    expired = (gap >= 300) & (gap < 3600)
    requests = logs.log.requests.copy()
    cached = requests.cached_tokens
    requests.usage = requests.usage.copy()
    requests.usage[expired, READ] = 0
    requests.usage[:, WRITE] = cached - requests.usage[:, READ]
    requests.usage[:, LONG_WRITE] = 0
    requests.miss_reason = requests.miss_reason * ~expired
    return with_requests(logs, requests, logs.log.time)


def input_cost(plan):
    return float(plan.prices.input_cost(simulate(plan, range(1)).mean_totals))


def billed_input_cost(logs):
    everything = np.zeros(logs.log.requests.size, np.int64)
    return billed_by_group(Bill(logs.log, logs.models), everything)[0]["billed_input_cost"]


def saving_of_one_hour(owner):
    """What 1h is predicted to save on the 5m bill, and what the real bill shows that it saved."""
    real = hourly_logs(owner)
    short = on_five_minutes(real)
    base = billed_input_cost(short)
    with left_out(owner):
        replayer = short.reconstruction()
    outlooks = Outlook.LIKELY, Outlook.WORST, Outlook.BEST
    costs = [input_cost(replayer.plan(ONE_HOUR, outlook=each)) for each in outlooks]
    # The simple rule takes every prefix that expired as unchanged.
    unchanged = Replayer(replace(replayer.recording, estimates=None), replayer.logged)
    costs += [input_cost(unchanged.plan(ONE_HOUR)), billed_input_cost(real)]
    return Predicted(*(1 - cost / base for cost in costs))


def blind_error(owner):
    """By what share the blind prediction of the input is above the bill."""
    with left_out(owner):
        report = cachecast.replay(folder_of(owner), {"log.models": MODELS}, blind=True)
    row = report.findings.baseline
    inputs = [row[name] - row["output_cost"] for name in ("cost", "cost_best", "cost_worst")]
    return Predicted(*(cost / row["billed_input_cost"] - 1 for cost in inputs), simple_rule(owner))


def simple_rule(owner):
    """The previous prefix within the lifetime, else nothing; nothing after compaction."""
    sizes = Logs.read([folder_of(owner)], SETUP).sizes()
    requests, long = sizes.requests, sizes.mark == LONG
    alive = sizes.gap < np.where(long, 3600, 300)[sizes.threads.before]
    same_model = requests.model[sizes.threads.parent] == requests.model
    read = sizes.earlier * (alive & same_model & ~requests.was_compacted)
    write = np.where(sizes.on_grid, 1, np.where(long, 2, 1.25))
    predicted = 0.1 * read + write * (sizes.extent - read) + sizes.total - sizes.extent
    billed = requests.usage[:, INPUT] @ MULTIPLIERS
    return predicted.sum() / billed.sum() - 1


def print_table(found, with_truth):
    for owner, each in found.items():
        truth = f" {each.true:+.1%} |" if with_truth else ""
        print(
            f"| {owner} |{truth} {each.likely:+.1%} | {each.low:+.1%} to {each.high:+.1%} | "
            f"{each.simple:+.1%} |"
        )
    ours, simple = np.mean(
        [np.abs([p.likely - p.true, p.simple - p.true]) for p in found.values()], 0
    )
    print(f"Mean error {100 * ours:.1f} points; the simple rule's {100 * simple:.1f}\n")


if __name__ == "__main__":
    print("| Owner | True saving | Predicted | Range | Simple rule |")
    print_table({owner: saving_of_one_hour(owner) for owner in HOURLY_OWNERS}, with_truth=True)
    print("| Owner | Error | Range | Simple rule |")
    for owners in (CLAUDE_CODE, [owner for owner in OWNERS if owner not in CLAUDE_CODE]):
        print_table({owner: blind_error(owner) for owner in owners}, with_truth=False)
