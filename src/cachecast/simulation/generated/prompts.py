"""A scenario's prompts: laid out and marked once, and then filled in for each batch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cachecast.cache.kinds import kind_of
from cachecast.cache.stops import Prompts, copied
from cachecast.client import breakpoints
from cachecast.client.breakpoints import UNSAID, Asked, RefusedError
from cachecast.core.arrays import Array
from cachecast.core.errors import InputError
from cachecast.core.streams import Streams
from cachecast.prompts.composer import Composed, Composer, Due
from cachecast.prompts.histories import HistoryExpander, HistoryShape
from cachecast.prompts.layout import Layout, Shared, lay_out
from cachecast.prompts.revisions import RevisionCounter, Revisions
from cachecast.prompts.segments import SegmentPrompts
from cachecast.providers.markers import NO_MARK
from cachecast.providers.model import Model
from cachecast.simulation.generated.limits import draws_to_meet_limits
from cachecast.simulation.plan import PlannedModel, Workload
from cachecast.traffic.context import Context
from cachecast.traffic.draws import Draws
from cachecast.traffic.history import History
from cachecast.traffic.requests import Requests
from cachecast.traffic.segment import Segment, history_at


@dataclass(frozen=True)
class WorkloadPrompts:
    """The prompts of one workload."""

    context: Context
    layout: Layout
    segments: SegmentPrompts
    models: Sequence[Model]
    auto_marks: Sequence[int]
    history: HistoryShape | None
    """With a history the stops differ in number, so their breakpoints are placed batch by batch."""


def workload_prompts(
    prompt: list[Segment], workload: Workload, planned: Sequence[PlannedModel], shared: Shared
) -> tuple[WorkloadPrompts, list[set[int]]]:
    """Returns a workload's prompts, and the lifetimes that their breakpoints have on each model."""
    models = [each.model for each in planned]
    layout = lay_out(prompt, workload.traffic, workload.context, shared)
    marked = [_marked_for(model, layout, prompt, workload) for model in models]
    templates = np.stack([each.template for each in marked])
    draws_needed = draws_to_meet_limits(prompt, planned, workload.context.token_scale)
    prompts = WorkloadPrompts(
        context=workload.context,
        layout=layout,
        segments=SegmentPrompts(layout.segments, templates, draws_needed),
        models=models,
        auto_marks=[each.auto_mark for each in marked],
        history=_history_shape(layout, workload.context.history, models, marked),
    )
    return prompts, [breakpoints.marks_in_use(Prompts.one(each.placed)) for each in marked]


class _Marked(NamedTuple):
    """A workload's prompt with the marks that one model gives it."""

    template: Array
    """A stop for each segment. With a history, its breakpoints are yet to be placed."""
    placed: Array
    """The prompt with the most breakpoints that any call has, as the provider places them."""
    auto_mark: int


def _marked_for(model: Model, layout: Layout, prompt: list[Segment], workload: Workload) -> _Marked:
    """Returns the prompt marked for this model, or raises InputError if it would be refused."""
    history, position = workload.context.history, history_at(prompt)
    template = copied(layout.template)
    # Each segment has a marker of its own, numbered from 1.
    template["mark"] = np.arange(1, len(prompt) + 1)
    markers = [False, *(segment.cache for segment in prompt)]
    asked = Asked(Prompts.one(template), markers, auto=np.array([UNSAID]))
    with _locating_refusals():
        auto = breakpoints.choose_lifetimes(asked, model, workload.client)
        placed = template  # without a history, the template itself gets its breakpoints here
        if history and position is not None:
            placed = _fullest(template, position, history)
        breakpoints.place(Prompts.one(placed), model, auto)
    return _Marked(template, placed, auto_mark=int(auto[0]))


def _history_shape(
    layout: Layout, history: History | None, models: Sequence[Model], marked: list[_Marked]
) -> HistoryShape | None:
    """Returns the shape of the prompt's history, if it has one. `marked` is by model."""
    prompt = [placed.segment for placed in layout.segments]
    position = history_at(prompt)
    if history is None or position is None:
        return None
    always_stored = []
    for model, each in zip(models, marked, strict=True):
        earlier_calls = len(each.placed) - len(each.template)
        newest_call = each.placed[position + earlier_calls]
        always_stored.append(newest_call["mark"] != NO_MARK or not model.rules.has_breakpoints)
    ends_prompt = position == len(prompt) - 1  # else other text comes before the reply
    return HistoryShape(
        width=len(prompt),
        position=position,
        last=history.last,
        stride=history.stride,
        strides=history.strides,
        always_stored=np.array(always_stored, np.bool_),
        stores_reply=np.array([m.rules.stores_whole_units and ends_prompt for m in models]),
        may_move=len(models) > 1
        or any(placed.drifts for placed in layout.segments[: position + 1]),
    )


@contextmanager
def _locating_refusals() -> Iterator[None]:
    """Turns a RefusedError into an InputError at the prompt, or at the segment at fault."""
    try:
        yield
    except RefusedError as error:
        if error.marker is None:
            raise InputError(str(error), "prompt") from None
        raise InputError(str(error), "prompt", error.marker - 1, "cache") from None


def _fullest(template: Array, position: int, history: History) -> Array:
    """Returns a prompt with as many breakpoints on its history as any call can have."""
    earlier_calls = max(history.last - 1, 0) + history.strides
    copies = np.ones(len(template), np.int64)
    copies[position] += earlier_calls
    stops = template.repeat(copies)
    if not history.last:
        stops["mark"][position + earlier_calls] = NO_MARK
    return stops


@dataclass(frozen=True)
class GeneratedPrompts:
    """The prompts of all a scenario's workloads."""

    workloads: list[WorkloadPrompts]
    segments: Sequence[str | None]
    slots: int

    def composer(self, streams: Streams, with_histories: bool) -> Composer:
        """Returns the composer for a replication."""
        return _Composer(self.workloads, streams, with_histories)


class _Composer:
    def __init__(
        self, workloads: list[WorkloadPrompts], streams: Streams, with_histories: bool
    ) -> None:
        self._workloads = workloads
        self._with_histories = with_histories
        self._draws = [Draws(streams, workload.context) for workload in workloads]
        self._revisions = RevisionCounter([workload.layout for workload in workloads], self._draws)
        self._expanders = {
            number: HistoryExpander(workload.history)
            for number, workload in enumerate(workloads)
            if workload.history
        }

    def compose(self, due: Due) -> list[Composed]:
        revisions = self._revisions.count(due)
        return [self._composed(number, due[number], revisions[number]) for number in due]

    def _composed(self, number: int, requests: Requests, revisions: Revisions) -> Composed:
        """Returns the prompts of one workload's requests, with any history expanded and marked."""
        workload = self._workloads[number]
        prompts = workload.segments.prompts(requests, self._draws[number], revisions)
        if workload.history is None:
            return Composed(prompts)
        expander = self._expanders[number]
        prompts, lineage = expander.expand(requests, prompts)
        for index, (model, auto) in enumerate(
            zip(workload.models, workload.auto_marks, strict=True)
        ):
            on_model = prompts
            if len(workload.models) > 1:
                on_model = prompts.of(requests.model == index)
            kind_of(model.rules).place(on_model, auto)  # the fullest prompt was not refused
        if not self._with_histories:
            return Composed(prompts)
        return Composed(prompts, expander.histories(requests, prompts, lineage))
