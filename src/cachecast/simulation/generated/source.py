"""The workloads of a scenario."""

import math
from dataclasses import dataclass, replace
from datetime import datetime

from cachecast.billing.tariff import Calendar
from cachecast.core.arrays import INSTANT
from cachecast.core.errors import InputError, either
from cachecast.core.outlook import Doubt, Outlook
from cachecast.core.quantities import LONGEST_TIME, MONTH
from cachecast.prompts.layout import Shared, content_key
from cachecast.providers import catalogue
from cachecast.providers.catalogue import Use
from cachecast.providers.model import Model
from cachecast.scenario.parts import Part, parts_of
from cachecast.scenario.schema import Scenario
from cachecast.simulation.generated.history import history_of
from cachecast.simulation.generated.prompts import GeneratedPrompts, workload_prompts
from cachecast.simulation.grouping import MOST_GROUPS, Groups, PartialLabel
from cachecast.simulation.plan import Workload
from cachecast.simulation.source import Description, ModelList, Sender, client_of
from cachecast.traffic.base import Traffic
from cachecast.traffic.client_settings import ModelMix
from cachecast.traffic.closed_loops.ci_suite import CiSuite
from cachecast.traffic.context import A_MONDAY, Context
from cachecast.traffic.segment import Segment, history_at

_IN_STEP = (
    "Assumed: every reply takes the same time. Workers then stay in step and race for a prefix "
    "more often than real ones, so a primer saves more. Give `output_tokens` a distribution."
)
_COUNTED_FILES = "Assumed: the tokens in files are as estimated offline, for each model."


@dataclass(frozen=True)
class GeneratedSource:
    """The requests that a scenario describes."""

    setup: Scenario

    def describe(self, models: ModelList, by: str | None) -> Description:
        """Returns a workload for each part of the scenario, with its prompts."""
        parts = parts_of(self.setup)
        labels_in_use = _labels_in_use(parts) | {by}
        traffics, first_date = _on_one_clock(parts)
        start = self.setup.start or first_date
        calendar = Calendar(start or A_MONDAY, is_assumed=start is None)
        if not any(traffic.ends_by_itself or traffic.season for traffic in traffics):
            calendar = calendar._replace(even_seconds=self.setup.duration or MONTH)
        workloads = []
        for part, traffic in zip(parts, traffics, strict=True):
            context = _context(part, traffic, calendar.start, labels_in_use)
            context = replace(context, token_scale=part.token_scale(models.outlook))
            workloads.append(_workload(part, parts, traffic, context, models, calendar))
        shared = Shared(changing=_changing_contents(parts, workloads))
        senders, prompts = [], []
        for part, workload in zip(parts, workloads, strict=True):
            own_models = [models.planned[number] for number in workload.models]
            with part.locating():
                part_prompts, marks = workload_prompts(
                    _prompt(part, models.outlook), workload, own_models, shared
                )
            has_markers = any(segment.cache for segment in part.prompt)
            is_warm = any(segment.warm for segment in part.prompt)
            senders.append(
                Sender(workload, part.settings, part.locating, marks, has_markers, is_warm)
            )
            prompts.append(part_prompts)
        unused = [name for name in self.setup.populations if name not in labels_in_use]
        return Description(
            senders=senders,
            prompts=GeneratedPrompts(prompts, shared.segments, shared.slots),
            groups=self._groups(workloads),
            seconds=_seconds(workloads),
            notes=[
                *self.setup.move.notes,
                *_on_scale(self.setup, parts),
                *_on_caches(parts),
                *_on_latency(self.setup, parts),
                *([_IN_STEP] if any(map(_stays_in_step, parts)) else []),
                *(note for part in parts for note in part.conversion.notes),
                *([_COUNTED_FILES] if any(part.texts for part in parts) else []),
                *(f"Nothing varies by the population {name!r}." for name in unused),
            ],
            doubts=_doubts(parts),
            histories=frozenset(each.name for part in parts for each in part.prompt if each.adds),
        )

    def _groups(self, workloads: list[Workload]) -> dict[str, Groups]:
        """Returns the number of groups for each label by which results can be broken down."""
        groups: dict[str, Groups] = {
            name: population.count for name, population in self.setup.populations.items()
        }
        labels = [workload.traffic.labels() for workload in workloads]
        for name in dict.fromkeys(name for own in labels for name in own):
            sizes = [own[name] for own in labels if name in own]
            groups[name] = max(sizes) if len(sizes) == len(labels) else PartialLabel(max(sizes))
        # Conversations are too many to list, so they are broken down by turn.
        if groups.pop("conversation", None):
            groups["turn"] = MOST_GROUPS
        return groups


def _on_scale(scenario: Scenario, parts: list[Part]) -> list[str]:
    """Returns a note on each workload that `scale` leaves alone, and refuses if it leaves all."""
    if scenario.scale == 1:
        return []
    if not any(part.has_rate for part in parts):
        with scenario.locating("scale"):
            raise InputError(
                "multiplies rates, and this traffic has none. For a suite raise `cases` or `runs`, "
                "and for workers their `count`"
            )
    notes = []
    for part in (part for part in parts if not part.parent):
        if not part.has_rate:
            notes.append(
                f"`scale` leaves the workload `{part.name}` as it is, since that has no rate."
            )
        elif part.traffic.ends_by_itself:
            notes.append(
                f"`scale` changes how soon the conversations begin, but `{part.dotted('traffic')}"
                ".count` keeps their number as it is."
            )
    return notes


def _on_latency(scenario: Scenario, parts: list[Part]) -> list[str]:
    """Returns a note on each workload whose own `latency` drops the scenario's time for prefill."""
    if scenario.latency.prefill_tokens_per_second is None:
        return []
    return [
        f"The workload `{part.name}` has its own `latency`, without `prefill_tokens_per_second`. "
        "So its first tokens do not wait for the prompt to be processed."
        for part in parts
        if part.settings.latency.prefill_tokens_per_second is None and not part.parent
    ]


def _stays_in_step(part: Part) -> bool:
    """Returns whether it is a suite across loops whose workers all take the same time for a job."""
    traffic, settings = part.traffic, part.settings
    if not (isinstance(traffic, CiSuite) and traffic.across and traffic.labels()["worker"] > 1):
        return False
    times = [settings.output_tokens, settings.latency.first_token, traffic.setup]
    return all(each.fixed for each in times) and not traffic.thread


def _on_caches(parts: list[Part]) -> list[str]:
    """Returns a note if the workloads do not all know the same number of caches."""
    counts = {part.name: part.settings.routing.caches for part in parts if not part.parent}
    if len(set(counts.values())) == 1:
        return []
    uses = either([f"`{name}` uses {count:,}" for name, count in counts.items()], "and")
    return [f"The workloads differ in their number of caches: {uses}. They share the first ones."]


def _doubts(parts: list[Part]) -> frozenset[Doubt]:
    """Returns what is not known of the parts' moves to other models."""
    doubts = set()
    for part in parts:
        if part.texts or not part.conversion.factor.is_known:
            doubts.add(Doubt.TOKEN_COUNTS)
        if part.name in part.settings.move.warm_parts:
            doubts.add(Doubt.OTHER_TRAFFIC)
    return frozenset(doubts)


def _prompt(part: Part, outlook: Outlook) -> list[Segment]:
    """Returns the part's prompt. At worst, what kept it warm has stayed on the old model."""
    prompt = part.prompt_under(outlook)
    if outlook.is_worst and part.name in part.settings.move.warm_parts:
        return [segment.model_copy(update={"warm": False}) for segment in prompt]
    return prompt


def _labels_in_use(parts: list[Part]) -> set[str | None]:
    """Returns the labels that routing, a segment or a cache key depends on."""
    labels_in_use: set[str | None] = set()
    for part in parts:
        labels_in_use.add(part.settings.routing.by)
        labels_in_use.update(label for segment in part.prompt for label in segment.per)
        if part.settings.cache_key:
            labels_in_use.update(part.settings.cache_key.by)
    return labels_in_use


def _on_one_clock(parts: list[Part]) -> tuple[list[Traffic], datetime | None]:
    """Returns each part's traffic with its files read, and the earliest date that any has.

    That date is second 0, and traces that begin later keep their distance from it.
    """
    traffics = []
    for part in parts:
        with part.locating("traffic"):
            traffics.append(part.traffic.loaded(part.settings.folder))
    first_date = min((traffic.start for traffic in traffics if traffic.start), default=None)
    for number, traffic in enumerate(traffics):
        if first_date and traffic.start:
            traffics[number] = traffic.delayed((traffic.start - first_date).total_seconds())
    return traffics, first_date


def _workload(
    part: Part,
    parts: list[Part],
    traffic: Traffic,
    context: Context,
    models: ModelList,
    calendar: Calendar,
) -> Workload:
    """Returns the part as a planned workload, and adds its models to `models`."""
    settings = part.settings
    with part.locating():
        shares = _model_shares(part, models, calendar)
        own_models = [models.planned[number].model for number in shares]
        history = history_of(part, own_models)
    context = replace(context, history=history, model_shares=tuple(shares.values()))
    with part.locating("traffic"):
        requests = _expected_requests(part, traffic, context)
    client = client_of(settings)
    if history is None:
        client = replace(client, long_after=None)  # a sub-agent may only have inherited it
    return Workload(
        traffic=traffic,
        context=context,
        client=client,
        models=tuple(shares),
        requests=requests,
        labels=(*traffic.labels(), *settings.populations),
        segments=len(part.prompt),
        may_miss_last_call=_may_miss_last_call(part, own_models),
        parent=parts.index(part.parent) if part.parent else None,
        role=part.role,
    )


def _may_miss_last_call(part: Part, models: list[Model]) -> bool:
    """Returns whether, even with one cache, a call may not find its previous call's entry."""
    if len(models) > 1 or part.settings.latency.write_delay.mean > 0:
        return True  # the entry may be on another model, or not written yet
    # A cache of whole units stores a history with a tail only when it is sent a second time.
    has_tail = history_at(part.prompt) != len(part.prompt) - 1
    return has_tail and models[0].rules.stores_whole_units


def _context(
    part: Part, traffic: Traffic, start: datetime, labels_in_use: set[str | None]
) -> Context:
    settings = part.settings
    for name in traffic.named_loops:
        if name in settings.populations:
            with part.locating("traffic", "across", name):
                raise InputError("a population has this name too; rename one")
    default_duration = LONGEST_TIME if traffic.ends_by_itself else MONTH
    context = Context(
        name=part.name,
        until=settings.duration or default_duration,
        start=start,
        latency=settings.latency,
        output_tokens=settings.output_tokens,
        populations={
            name: each for name, each in settings.populations.items() if name in labels_in_use
        },
        across=traffic.named_loops,
    )
    if isinstance(settings.model, ModelMix):
        return replace(context, models_drawn_per=settings.model.per)
    return context


def _model_shares(part: Part, models: ModelList, calendar: Calendar) -> dict[int, float]:
    """Adds the part's models to `models`, and returns the share of each by its number there."""
    settings = part.settings
    use = Use([segment.cache for segment in part.prompt], settings.auto_cache, settings.batch)
    shares: dict[int, float] = {}
    for name, share in part.models.items():
        number = models.add(catalogue.resolve(name, settings.rules, settings.prices, use), calendar)
        shares[number] = shares.get(number, 0) + share
    return shares


def _expected_requests(part: Part, traffic: Traffic, context: Context) -> float:
    if part.role is None or traffic.thread is None:
        return traffic.expected_requests(context)
    # A sub-agent's requests follow from how often its parent's conversations start it.
    child = traffic.thread.children[part.role]
    started = traffic.expected_conversations(context) * traffic.thread.mean_spawned(child)
    return started * child.mean_calls


def _changing_contents(parts: list[Part], workloads: list[Workload]) -> set[int]:
    """Returns the content keys of the segments that have `changes` in any workload."""
    return {
        content_key(segment, workload.context)
        for part, workload in zip(parts, workloads, strict=True)
        for segment in part.prompt
        if segment.changes
    }


def _seconds(workloads: list[Workload]) -> float:
    """Returns the time within which all requests are sent, which is infinite if not known."""
    if any(workload.runs_out for workload in workloads):
        return math.inf
    # Just short of the end, so that a period of whole days gets no group for one more day.
    return max(workload.context.until for workload in workloads) - 2 * INSTANT
