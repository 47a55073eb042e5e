"""A recording as a source of requests."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from cachecast.cache.stops import WARM, has_flag
from cachecast.core.arrays import Floats
from cachecast.core.outlook import Doubt, Outlook
from cachecast.prompts.composer import Histories
from cachecast.providers.model import Model
from cachecast.providers.tokenizers import Conversion
from cachecast.replaying.bill import calendar_of
from cachecast.replaying.edits import EditedPrompts
from cachecast.replaying.groups import by_conversation, by_day, by_size
from cachecast.replaying.marking import Marked
from cachecast.replaying.models import is_same_cache
from cachecast.replaying.moving import (
    loses_alike,
    may_have_been_routed,
    may_hide_edits_as_chance,
    miss_rates,
    token_conversion,
    with_own_misses,
)
from cachecast.replaying.notes import replay_notes
from cachecast.replaying.outline import HISTORY_NAME, OCCASION_OF_SEGMENT
from cachecast.replaying.recording import Recording
from cachecast.replaying.sending import Replies, SentRequests
from cachecast.replaying.suite import Suite, SuiteTraffic, suite_of
from cachecast.replaying.traffic import LoggedPrompts, LoggedTraffic, histories_of
from cachecast.scenario.schema import LogSetup
from cachecast.simulation.grouping import MOST_GROUPS, Groups
from cachecast.simulation.plan import Workload
from cachecast.simulation.source import Description, ModelList, Sender, client_of
from cachecast.traffic.context import Context
from cachecast.traffic.requests import Requests

_NO_TEST = "(no test)"


@dataclass(frozen=True)
class LoggedSource:
    """A recording under one set of settings, as `plan_for` takes a source."""

    setup: LogSetup
    recording: Recording
    logged: Sequence[Model]
    serving: Sequence[Model]
    marked: Marked
    sent: SentRequests

    def describe(self, models: ModelList, by: str | None) -> Description:
        """Returns the main requests and any sub-agents' as workloads, with their prompts."""
        log = self.recording.log
        serving = [with_own_misses(self.recording, model) for model in self.serving]
        numbers = tuple(models.add(model, calendar_of(log)) for model in serving)
        requests = self._requests(models.outlook)
        # A suite has one queue, so its sub-agents are cases like any other.
        is_subagent = log.requests.is_subagent & (self._suite is None)
        senders = []
        for name, rows in {"main": ~is_subagent, "sub-agents": is_subagent}.items():
            if rows.all():  # no copy is needed
                senders.append(self._sender(name, requests, numbers))
            elif rows.any():
                senders.append(self._sender(name, requests.take(rows), numbers))
        files = [path.name for path in log.files]
        groups: dict[str, Groups] = {
            "source": files,
            "size": partial(by_size, self.recording),
            "conversation": partial(by_conversation, self.recording),
        }
        if log.start and not self._suite:  # a suite drops the log's times
            groups["day"] = partial(by_day, self.recording)
        if self.recording.outlined:
            groups["turn"] = MOST_GROUPS
        if log.requests.test.any():
            groups["test"] = [name or _NO_TEST for name in log.tests]
        edited = self.marked.prompts
        if self._suite:  # it sends a few requests at a time, from anywhere in the log
            edited = EditedPrompts(edited.whole())
        prompts = LoggedPrompts(
            edited=edited,
            segments=self.recording.segments,
            slots=self.recording.slots,
            histories=self._histories(),
            miss_draws=self._miss_draws(),
            miss_rates=miss_rates(
                self.recording, self.logged, self.serving, self.setup, models.outlook
            ),
        )
        notes = replay_notes(self.recording, self.marked, self.logged, self.serving, self.setup)
        notes += [note for conversion in self._conversions for note in conversion.notes]
        return Description(
            senders,
            prompts,
            groups,
            seconds=math.inf if self._suite else float(log.time[-1]),
            notes=notes,
            log_files=files,
            doubts=self._doubts(),
            occasions=OCCASION_OF_SEGMENT if self.recording.outlined else {},
            spots=self.recording.spots,
            shows_excerpts=self.setup.excerpts,
            histories=frozenset([HISTORY_NAME] if self.recording.outlined else []),
        )

    @cached_property
    def _suite(self) -> Suite | None:
        return suite_of(self.recording, self.setup)

    @property
    def _conversions(self) -> list[Conversion]:
        """Returns what turns each logged model's counts into those of the one that serves."""
        pairs = zip(self.logged, self.serving, strict=True)
        return [token_conversion(self.recording, *pair, self.setup) for pair in pairs]

    def _doubts(self) -> frozenset[Doubt]:
        """Returns what is not known of the log itself, and of its move to the serving models."""
        doubts = set()
        estimates = self.recording.estimates
        if estimates and not estimates.is_known:
            doubts.add(estimates.doubt)
        if may_have_been_routed(self.recording, self.setup):
            doubts.add(Doubt.LOGGED_ROUTING)
        if not all(conversion.factor.is_known for conversion in self._conversions):
            doubts.add(Doubt.TOKEN_COUNTS)
        for pair in zip(self.logged, self.serving, strict=True):
            if may_hide_edits_as_chance(self.recording, *pair, self.setup):
                doubts.add(Doubt.HIDDEN_EDITS)
            is_shared_with_others = not (is_same_cache(*pair) or pair[1].rules.offer.is_rented)
            if is_shared_with_others and has_flag(self.recording.prompts.stops, WARM).any():
                doubts.add(Doubt.OTHER_TRAFFIC)
        return frozenset(doubts)

    @property
    def _has_conversations(self) -> bool:
        """Returns whether the requests are to be labelled with their conversations.

        In a log of content it takes time to find them, so that is done only if a setting needs it.
        """
        if self.recording.outlined:
            return bool(self.recording.outlined.threads.in_conversation.any())
        setup = self.setup
        labels = [setup.routing.by, *(setup.cache_key.by if setup.cache_key else [])]
        return bool(setup.keep_alive or setup.long_after or "conversation" in labels)

    @property
    def _may_miss_last_call(self) -> bool:
        """Returns whether a call may be unable to read what the call before it wrote.

        That does not matter in a log of content, which has a stop for every earlier call.
        """
        if self.recording.outlined is None:
            return False
        stores_whole_units = any(model.rules.stores_whole_units for model in self.serving)
        if stores_whole_units and self.recording.has_tails:
            return True
        return self._is_ready_after_reply or self._states_latency

    @property
    def _is_ready_after_reply(self) -> bool:
        return any(model.rules.ready_after_reply for model in self.serving)

    @property
    def _states_latency(self) -> bool:
        return bool(self.setup.latency.model_fields_set)

    def _requests(self, outlook: Outlook) -> Requests:
        """Returns the log's requests. A stated output or first token replaces the logged one."""
        recording, setup = self.recording, self.setup
        factors = [1.0] * len(self.logged)
        if recording.log.is_billed or not recording.log.has_bodies:
            factors = [conversion.factor.at(outlook.on_tokens) for conversion in self._conversions]
        replies = Replies(
            output_factors=tuple(factors),
            states_output="output_tokens" in setup.model_fields_set,
            states_first_token="first_token" in setup.latency.model_fields_set,
        )
        requests = self.sent.with_replies(replies)
        # A drawn reply must not outlast the logged gap, or its entry would be ready too late.
        has_logged_gaps = recording.log.is_billed and not (self._states_latency or self._suite)
        if self._is_ready_after_reply and has_logged_gaps:
            requests.longest_reply = recording.longest_replies
        elif recording.is_summary is not None and not self._suite:
            # Logged times never move, so a summary is done when the request after it is sent.
            requests.longest_reply = np.where(recording.is_summary, recording.longest_replies, 0)
        if self._has_conversations:
            requests.conversation, requests.turn = recording.conversations
        return requests

    def _sender(self, name: str, requests: Requests, models: tuple[int, ...]) -> Sender:
        """Returns the workload of these requests: either the main ones or the sub-agents'."""
        recording, setup = self.recording, self.setup
        client = client_of(setup)
        if name != "main":
            client = client.without_pings()  # a sub-agent never comes back
        stops = len(recording.prompts.stops)
        if requests.size < recording.log.requests.size:
            prompts = recording.prompts.of(requests.log_row)
            stops = int((prompts.end - prompts.first).sum())
        traffic = LoggedTraffic(requests=requests, stops=stops)
        if self._suite:
            traffic = SuiteTraffic(requests=requests, stops=stops, suite=self._suite)
        workload = Workload(
            traffic=traffic,
            context=Context(
                name=name,
                start=calendar_of(recording.log).start,
                latency=setup.latency,
                output_tokens=setup.output_tokens,
                token_scale=setup.token_scale,
            ),
            client=client,
            models=models,
            requests=requests.size,
            labels=("conversation",) if self._has_conversations else (),
            may_miss_last_call=self._may_miss_last_call,
        )
        is_inferred = recording.outlined is not None or recording.log.markers_assumed
        has_markers = any(recording.markers) and not is_inferred
        return Sender(workload, setup, setup.locating, self.marked.marks, has_markers)

    def _histories(self) -> Histories | None:
        """Returns the histories by which a call finds older calls' entries, if any can need them.

        A log of content needs none, since it has a stop for every earlier call.
        """
        outlined, setup = self.recording.outlined, self.setup
        is_needed = setup.routing.wanders or setup.cache_key or self._may_miss_last_call
        if outlined is None or not is_needed:
            return None
        return histories_of(outlined, self.marked.prompts.whole())

    def _miss_draws(self) -> Floats | None:
        """Returns the draws that repeat the logged fates, or NaN where the chances differ now."""
        draws = self.recording.miss_draws
        if draws is None:
            return None
        is_same = np.array(list(map(loses_alike, self.logged, self.serving)))
        if is_same.all():
            return draws  # all plans share them
        return np.where(is_same[self.recording.log.requests.model], draws, np.nan)
