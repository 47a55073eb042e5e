"""A recording as a source of requests."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cachecast.billing.tariff import Calendar
from cachecast.cache.usage import OUTPUT, Outcomes
from cachecast.core import keys, wording
from cachecast.core.arrays import Floats, Ints, sums_within
from cachecast.experiment.sample import simulate
from cachecast.logs.combined import CombinedLog
from cachecast.prompts.composer import Histories
from cachecast.providers.model import Model
from cachecast.replaying.content import name_pinged_prefixes
from cachecast.replaying.marking import Marked, marked
from cachecast.replaying.models import is_same_cache, serving_models
from cachecast.replaying.recording import Recording
from cachecast.replaying.traffic import TO_BE_DRAWN, LoggedPrompts, LoggedTraffic
from cachecast.scenario.schema import LogSetup
from cachecast.simulation.engine import Watchers
from cachecast.simulation.grouping import MOST_GROUPS, Groups
from cachecast.simulation.pipeline import Served
from cachecast.simulation.plan import Plan, Workload
from cachecast.simulation.planning import plan_for
from cachecast.simulation.source import Description, ModelList, Sender, client_of
from cachecast.traffic.context import A_MONDAY, Context
from cachecast.traffic.history import BLOCKS_PER_CALL
from cachecast.traffic.requests import Requests

_KEYS_OF_MARKING = {"model", "rules", "auto_cache", "ttl", "head_ttl", "token_scale", "batch"}


def calendar_of(log: CombinedLog) -> Calendar:
    """Returns when a log's requests were sent. One without dates is priced as a scenario is."""
    if log.start is None:
        return Calendar(A_MONDAY)
    return Calendar(log.start, dated_seconds=float(log.time[-1]))


def outcomes_by_row(plan: Plan) -> Outcomes:
    """Returns how each logged request is served in the plan's first replication."""
    outcomes = Outcomes.blank(int(plan.requests))

    def note(served: Served) -> None:
        requests = served.batch.requests
        own = np.flatnonzero(~requests.is_ping)
        outcomes.put(requests.log_row[own], Outcomes._make(c[own] for c in served.outcomes))

    simulate(plan, range(1), watchers=Watchers(served=note))
    return outcomes


class Replayer:
    """Makes the plans of one recording. `logged` has a model for each of its log's."""

    def __init__(self, recording: Recording, logged: Sequence[Model]) -> None:
        self.recording = recording
        self.logged = logged
        self._last_marked: tuple[object, Marked] | None = None

    def plan(self, setup: LogSetup, by: str | None = None) -> Plan:
        """Returns the plan under these settings, or raises InputError if they do not fit."""
        serving = serving_models(self.recording.log, self.logged, setup)
        source = _LoggedSource(
            setup, self.recording, self.logged, serving, self._marked(setup, serving)
        )
        return plan_for(source, by)

    def _marked(self, setup: LogSetup, serving: Sequence[Model]) -> Marked:
        """Plans that differ only in their number of pings come in a row, and share their stops."""
        recording = self.recording
        names_prefixes = recording.outlined is None and client_of(setup).pings is not None
        key = names_prefixes, setup.model_dump_json(include=_KEYS_OF_MARKING, exclude_unset=True)
        if self._last_marked is None or self._last_marked[0] != key:
            own = marked(recording, self.logged, serving, setup)
            if names_prefixes:
                name_pinged_prefixes(own.prompts, recording.links)
            self._last_marked = key, own
        return self._last_marked[1]


def _has_same_chances(logged: Model, serving: Model) -> bool:
    was, now = logged.rules, serving.rules
    same_losses = (was.curve, was.early_losses) == (now.curve, now.early_losses)
    return is_same_cache(logged, serving) and same_losses and was.miss_rate == now.miss_rate


@dataclass(frozen=True)
class _LoggedSource:
    setup: LogSetup
    recording: Recording
    logged: Sequence[Model]
    serving: Sequence[Model]
    marked: Marked

    def describe(self, models: ModelList, by: str | None) -> Description:
        log = self.recording.log
        numbers = tuple(models.add(model, calendar_of(log)) for model in self.serving)
        requests = self._requests()
        is_subagent = log.requests.is_subagent
        senders = []
        for name, rows in {"main": ~is_subagent, "sub-agents": is_subagent}.items():
            if rows.all():
                senders.append(self._sender(name, requests, numbers))
            elif rows.any():
                senders.append(self._sender(name, requests.take(rows), numbers))
        files = [path.name for path in log.files]
        groups: dict[str, Groups] = {"source": files}
        if self.recording.outlined:
            groups["turn"] = MOST_GROUPS
        prompts = LoggedPrompts(
            prompts=self.marked.prompts,
            segments=self.recording.segments,
            slots=self.recording.slots,
            histories=self._histories(),
            miss_draws=self._miss_draws(),
        )
        return Description(senders, prompts, groups, float(log.time[-1]), self._notes(), files)

    @property
    def _has_conversations(self) -> bool:
        """Those of a log of content are looked for only if a setting depends on them."""
        if self.recording.outlined:
            return bool(self.recording.outlined.threads.in_conversation.any())
        setup = self.setup
        labels = [setup.routing.by, *(setup.cache_key.by if setup.cache_key else [])]
        return bool(setup.keep_alive or setup.long_after or "conversation" in labels)

    @property
    def _may_miss_last_call(self) -> bool:
        """A log of content has a stop for every earlier call, so it need not be asked."""
        if self.recording.outlined is None:
            return False
        rules = [model.rules for model in self.serving]
        if any(each.stores_whole_units for each in rules) and self.recording.has_tails:
            return True
        is_late = any(each.ready_after_reply for each in rules)
        return is_late or bool(self.setup.latency.model_fields_set)

    def _requests(self) -> Requests:
        """What the settings state replaces what was logged, as it would a scenario's value."""
        recording, setup = self.recording, self.setup
        logged = recording.log.requests
        keeps_output = logged.has_output & ("output_tokens" not in setup.model_fields_set)
        is_stated = "first_token" in setup.latency.model_fields_set
        lacks_first_token = np.isnan(recording.first_token) | is_stated
        requests = Requests(
            time=recording.log.time,
            first_token=np.where(lacks_first_token, TO_BE_DRAWN, recording.first_token),
            output=np.where(keeps_output, logged.usage[:, OUTPUT], TO_BE_DRAWN),
            model=logged.model,
            log_row=np.arange(logged.size),
            log_file=logged.file,
        )
        is_late = any(model.rules.ready_after_reply for model in self.serving)
        if is_late and recording.log.is_billed and not setup.latency.model_fields_set:
            requests.longest_reply = recording.longest_replies
        if self._has_conversations:
            requests.conversation, requests.turn = recording.conversations
        return requests

    def _sender(self, name: str, requests: Requests, models: tuple[int, ...]) -> Sender:
        recording, setup = self.recording, self.setup
        client = client_of(setup)
        if name != "main":
            client = client.without_pings()  # a sub-agent never comes back
        prompts = recording.prompts.of(requests.log_row)
        workload = Workload(
            traffic=LoggedTraffic(
                requests=requests, stops=int((prompts.end - prompts.first).sum())
            ),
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
        """A log of content needs none, since it has a stop for every earlier call."""
        outlined, setup = self.recording.outlined, self.setup
        is_needed = setup.routing.wanders or setup.cache_key or self._may_miss_last_call
        if outlined is None or not is_needed:
            return None
        threads, prompts = outlined.threads, self.marked.prompts
        edits = sums_within(threads.opener, outlined.is_edited.astype(np.int64))
        lineage = keys.mix((threads.opener + 1).view(np.uint64), edits.view(np.uint64))
        calls: Ints = sums_within(threads.opener, np.ones(threads.size, np.int64))
        stop = outlined.history_stop
        return Histories(
            lineage=np.where(threads.in_conversation & (stop >= 0), lineage, np.uint64(0)),
            stop=stop,
            tokens=prompts.stops["tokens"][prompts.first + stop].astype(np.int64),
            blocks=BLOCKS_PER_CALL * calls,
            calls=calls,
        )

    def _miss_draws(self) -> Floats | None:
        """The logged fates hold as long as the cache and its chances are the same."""
        draws = self.recording.miss_draws
        if draws is None:
            return None
        is_same = np.array(list(map(_has_same_chances, self.logged, self.serving)))
        return np.where(is_same[self.recording.log.requests.model], draws, np.nan)

    def _notes(self) -> list[str]:
        notes = list(self.recording.notes)
        for logged, model in zip(self.logged, self.serving, strict=True):
            if not is_same_cache(logged, model) and "batch" not in self.setup.model_fields_set:
                notes += [
                    f"{model.name} has no listed {tier} price, so that tier of the log is not kept."
                    for tier in logged.tiers
                    if tier not in model.tiers
                ]
        if any(model.rules.has_breakpoints for model in self.serving):
            notes += self._breakpoint_notes()
        return notes

    def _breakpoint_notes(self) -> Iterator[str]:
        setup, prompts = self.setup, self.marked.prompts
        if self.recording.log.markers_assumed:
            yield "Assumed: a breakpoint on each request's last whole block; the trace has none."
        if (setup.ttl or setup.head_ttl) and not any(self.marked.marks):
            yield (
                "No request has a breakpoint that a lifetime could be given to. "
                f"{wording.setting('auto_cache', 'true')} adds one at the end of each."
            )
        elif setup.head_ttl and setup.ttl is not False:
            breakpoints = np.bincount(prompts.owners(), prompts.stops["mark"] > 0)
            if breakpoints.max() < 2:
                yield "No request has several breakpoints, so `head_ttl` changes nothing."
