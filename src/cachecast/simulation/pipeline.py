"""The one way through: prompts, client policy, routing, cache, usage."""

import math
from typing import NamedTuple

import numpy as np

from cachecast.cache.causes import NO_CAUSE
from cachecast.cache.usage import MISSES_WIDTH, TOTALS_WIDTH, Outcomes
from cachecast.client.batch import Batch, Outgoing, merged
from cachecast.client.long_after import Lengthener
from cachecast.client.pings import Pinger, Pinging
from cachecast.core.arrays import Floats, Ints
from cachecast.core.streams import Streams
from cachecast.prompts.composer import Composed, Due
from cachecast.simulation.caches import Caches, Counts
from cachecast.simulation.chance import Chance
from cachecast.simulation.plan import Plan, Workload
from cachecast.simulation.routing import Router, address
from cachecast.traffic.draws import Draws
from cachecast.traffic.requests import Requests


class Served(NamedTuple):
    """Requests and pings in the order served, and their outcomes if those were asked for."""

    batch: Batch
    outcomes: Outcomes


def empty_counts(plan: Plan) -> Counts:
    """Returns counts of nothing, in the shape that the plan needs."""
    misses_shape = plan.tally_rows, NO_CAUSE + 1, len(plan.prompts.segments), MISSES_WIDTH
    return Counts(
        totals=np.zeros((plan.tally_rows, TOTALS_WIDTH), np.int64),
        misses=np.zeros(misses_shape, np.int64),
    )


class Pipeline:
    """Takes the requests of one replication through every stage, in batches of any size."""

    def __init__(self, plan: Plan, streams: Streams, with_outcomes: bool) -> None:
        self._plan = plan
        self._draws = [Draws(streams, workload.context) for workload in plan.workloads]
        self._composer = plan.prompts.composer(streams, plan.tracks_visits)
        self._lengthener = _lengthener(plan)
        self._pinger = _pinger(plan)
        self._router = Router(plan, Chance(plan, streams))
        self.caches = Caches(plan, streams.apart(), with_outcomes)

    def send(self, due: Due, before: float, counts: Counts) -> Served | None:
        """Serves the due requests and the pings before `before`, and adds them to `counts`.

        Returns None if there was nothing to serve. No later call may have a request before that
        time.
        """
        batch = self._prompted(due)
        if batch and self._lengthener:
            batch = self._lengthener.lengthened(batch)
        if self._pinger:
            batch = self._pinger.with_pings(batch, before)
        if batch is None:
            return None
        self._router.route(batch.requests)
        return Served(batch, self.caches.serve(batch, counts))

    def _prompted(self, due: Due) -> Batch | None:
        """Returns the due requests of all workloads as one batch, with their prompts."""
        if not due:
            return None
        batches = []
        for (number, requests), composed in zip(
            due.items(), self._composer.compose(due), strict=True
        ):
            batches.append(
                Batch(self._outgoing(number, requests, composed), composed.prompts.stops)
            )
        return merged(batches)

    def _outgoing(self, number: int, requests: Requests, composed: Composed) -> Outgoing:
        """Returns what the later stages need of a workload's requests. The rest stays at 0."""
        plan = self._plan
        workload = plan.workloads[number]
        outgoing = Outgoing(
            time=requests.time,
            first=composed.prompts.first,
            end=composed.prompts.end,
            output=requests.output,
            ready_after=self._ready_after(number, requests),
        )
        if number != 0:
            outgoing.workload = np.full(requests.size, number)
        if workload.models != (0,):
            outgoing.model = np.array(workload.models)[requests.model]
        if prefill_speed := workload.context.latency.prefill_tokens_per_second:
            outgoing.prefill = np.full(requests.size, 1 / prefill_speed)
            outgoing.ticket = requests.ticket
        if plan.waits_for_prefill:
            outgoing.first_token = requests.first_token
        if plan.kept_labels:
            outgoing.labels = _labels(requests, workload, plan.kept_labels)
        if workload.in_conversations:
            outgoing.conversation = requests.conversation + 1
            outgoing.final = requests.final
        if plan.log_files:
            outgoing.log_row = requests.log_row
            outgoing.log_file = requests.log_file
        if plan.grouping and (label := plan.grouping.label):
            if plan.grouping.has_unlabelled:
                outgoing.group_label = _labels(requests, workload, (label,))[:, 0] + 1
            else:
                outgoing.group_label = workload.context.label(requests, label)
        _add_composed(outgoing, composed)
        address(outgoing, requests, workload)
        return outgoing

    def _ready_after(self, number: int, requests: Requests) -> Floats:
        """Returns the seconds until each request's writes can be read, besides any prefill."""
        workload = self._plan.workloads[number]
        latency = workload.context.latency
        seconds = requests.first_token
        rules = [self._plan.models[model].rules for model in workload.models]
        ready_after_reply = [each.ready_after_reply for each in rules]
        if any(ready_after_reply):
            whole_reply = workload.context.reply_seconds(requests)
            seconds = np.where(np.array(ready_after_reply)[requests.model], whole_reply, seconds)
        if latency.write_delay.mean:
            delays = self._draws[number].draw(latency.write_delay, "write_delay", requests.size)
            seconds = seconds + delays
        return seconds


def _labels(requests: Requests, workload: Workload, names: tuple[str, ...]) -> Ints:
    """Returns `Outgoing.labels` for these names."""
    labels = np.full((requests.size, len(names)), -1)
    for column, name in enumerate(names):
        if name in workload.context.populations or name in workload.traffic.labels():
            labels[:, column] = workload.context.label(requests, name)
    return labels


def _add_composed(outgoing: Outgoing, composed: Composed) -> None:
    """Copies into `outgoing` the histories and the chances that came with the prompts, if any."""
    if histories := composed.histories:
        outgoing.lineage = histories.lineage
        outgoing.history_stop = histories.stop
        outgoing.history_tokens = histories.tokens
        outgoing.history_blocks = histories.blocks
        outgoing.history_calls = histories.calls
    if composed.miss_draws is not None:
        outgoing.miss_draw = np.nan_to_num(composed.miss_draws)
        outgoing.is_fated = ~np.isnan(composed.miss_draws)
    if composed.miss_rates is not None:
        outgoing.miss_rate = composed.miss_rates
        outgoing.has_own_miss_rate = np.ones(outgoing.size, np.bool_)


def _lengthener(plan: Plan) -> Lengthener | None:
    clients = [workload.client for workload in plan.workloads]
    if not any(client.long_after for client in clients):
        return None
    return Lengthener(clients)


def _pinger(plan: Plan) -> Pinger | None:
    if not plan.has_pings:
        return None
    return Pinger(list(map(_pinging, plan.workloads)), [planned.model for planned in plan.models])


def _pinging(workload: Workload) -> Pinging:
    """Returns how a workload pings. If it never runs out, its pings stop with the period."""
    if workload.runs_out:
        return Pinging(workload.client.pings, until=math.inf)
    return Pinging(workload.client.pings, until=workload.context.until)
