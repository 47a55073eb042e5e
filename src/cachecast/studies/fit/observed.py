"""What a fit needs to know of each logged request."""

from dataclasses import replace

import numpy as np

from cachecast.cache.usage import CLASS_NAMES, OUTPUT, READ
from cachecast.core.arrays import Array, Bools, Floats, Ints
from cachecast.core.columns import TimedColumns
from cachecast.logs.rows import LoggedRequests
from cachecast.replaying.by_row import outcomes_by_row
from cachecast.replaying.links import Links, senders_of
from cachecast.replaying.logs import Logs
from cachecast.replaying.reconstruction import heads
from cachecast.replaying.recording import Recording
from cachecast.replaying.sizes import IF_ASKED, LONG
from cachecast.replaying.threads import NONE
from cachecast.scenario.schema import LogSetup
from cachecast.traffic.context import Latency


class Observed(TimedColumns):
    """Logged requests in a scenario's terms. `Sizes` and `Threads` explain the shared names."""

    model: Ints
    spelling: Array
    """The model's name, as a scenario would have it."""
    opener: Ints
    opens: Bools
    """Whether it is the first request of its conversation."""
    turn: Ints
    is_human: Bools
    is_subagent: Bools
    was_compacted: Bools
    gap: Floats
    pause: Floats
    """From the end of the last reply, at a scenario's default latency."""

    total: Ints
    extent: Ints
    repeated: Ints
    """The most of it that another request could read."""
    common: Ints
    """The most of it that most conversations and lone requests begin with."""
    head: Ints
    """The tokens that it shares with other conversations."""
    earlier: Ints
    parent_extent: Ints
    added: Ints
    """What it adds to its parent's prompt, besides the reply."""
    read: Ints
    output: Ints

    on_grid: Bools
    is_marked: Bools
    is_long: Bools
    workers: Ints
    """Those of its suite, if it was measured, and otherwise 0."""

    @property
    def is_suite(self) -> bool:
        """Returns whether the calls are those of a measured suite."""
        return bool(self.workers.all())


def with_usage(logs: Logs, setup: LogSetup) -> tuple[Logs, Observed]:
    """Returns the logs as logs of usage, and what they show.

    The usage of a log of content is what a replay bills it, and its conversations are those that
    its prompts show.
    """
    if not logs.has_content:
        whole = logs.log.requests.prompt_tokens  # usage sets no bound on what is shared
        return logs, _observed(logs, repeated=whole, common=whole)
    replayer = logs.reconstruction()
    usage = outcomes_by_row(replayer.plan(setup)).tokens[:, : len(CLASS_NAMES)]
    logged = logs.log.requests
    requests = LoggedRequests(
        line=logged.line,
        file=logged.file,
        model=logged.model,
        usage=usage,
        workers=logged.workers,
        is_billed=np.ones(logged.size, np.bool_),
    )
    cached = requests.cached_tokens
    # Adding 1 turns NONE into 0, which stands for no thread.
    requests.thread = (_openers(replayer.recording.links, cached) + 1).astype(np.uint64)
    of_usage = Logs(replace(logs.log, requests=requests, blocks=None), logs.models)
    return of_usage, _observed(of_usage, *_shared_lengths(replayer.recording))


def _shared_lengths(recording: Recording) -> tuple[Ints, Ints]:
    """Returns `Observed.repeated` and `Observed.common` for a log of content."""
    prompts, opens = recording.prompts, recording.links.parent == NONE
    stops = prompts.stops
    senders = senders_of(stops, opens[prompts.owners()])

    def longest(selected: Bools) -> Ints:
        return np.maximum.reduceat(stops["tokens"] * selected, prompts.first).astype(np.int64)

    return longest(stops["key"] != 0), longest(2 * senders > opens.sum())


def _openers(links: Links, cached: Ints) -> Ints:
    """Returns the row that opens each request's conversation, or NONE to fit it as independent.

    `cached` is how many tokens each request read or wrote.
    """
    continues = links.parent != NONE
    caches_no_more = continues & (cached > 0) & (cached == cached[links.parent])
    if 2 * caches_no_more.sum() > continues.sum():
        # Only a fixed prefix is cached, and histories make no difference to it.
        return np.full(len(cached), NONE)
    if (links.opener != NONE).mean() > 0.5:
        # The others are then conversations of one turn.
        return np.where(links.opener == NONE, np.arange(len(cached)), links.opener)
    return links.opener


def _observed(logs: Logs, repeated: Ints, common: Ints) -> Observed:
    """Returns what a log of usage shows."""
    sizes = logs.sizes()
    requests, threads, time = sizes.requests, sizes.threads, logs.log.time
    parent, output = threads.parent, requests.usage[:, OUTPUT]
    has_parent = parent != NONE
    latency = Latency()
    reply_seconds = latency.first_token.mean + output[parent] / latency.tokens_per_second
    return Observed(
        time=time,
        model=requests.model,
        spelling=np.array([model.spelling for model in logs.models])[requests.model],
        opener=threads.opener,
        opens=threads.opener == np.arange(requests.size),
        turn=threads.turn,
        is_human=threads.is_human,
        is_subagent=requests.is_subagent,
        was_compacted=requests.was_compacted,
        gap=sizes.gap,
        pause=np.where(has_parent, time - time[parent] - reply_seconds, 0),
        total=sizes.total,
        extent=sizes.extent,
        repeated=repeated,
        common=common,
        head=heads(sizes).tokens,
        earlier=sizes.earlier,
        parent_extent=np.where(has_parent, sizes.extent[parent], 0),
        added=np.where(has_parent, sizes.extent - sizes.extent[parent] - output[parent], 0),
        read=requests.usage[:, READ],
        output=output,
        on_grid=sizes.on_grid,
        is_marked=sizes.mark != IF_ASKED,
        is_long=sizes.mark == LONG,
        workers=requests.workers,
    )


def main_and_helpers(calls: Observed) -> tuple[Observed, Observed]:
    """Returns the main agent's requests, and its sub-agents'.

    If the log has only sub-agents, they count as the main agent.
    """
    is_helper = calls.is_subagent & (not calls.is_subagent.all())
    return calls.take(~is_helper), calls.take(is_helper)
