"""The examples for a scenario, made from its segments."""

import math
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from cachecast.core.distribution import Distribution
from cachecast.core.errors import either
from cachecast.core.quantities import exact_time_text
from cachecast.core.roles import ASSISTANT, ROLES
from cachecast.prompts.layout import PlacedSegment
from cachecast.providers.markers import NO_MARK
from cachecast.providers.model import Model
from cachecast.simulation.generated.prompts import GeneratedPrompts, WorkloadPrompts
from cachecast.simulation.plan import Plan, Workload
from cachecast.studies.optimize.examples.apis import api_for
from cachecast.studies.optimize.examples.passages import (
    Draft,
    Passage,
    placeholder,
    size_words,
    tokens_in,
)
from cachecast.studies.optimize.examples.pings import conversation_words
from cachecast.studies.optimize.examples.records import Example
from cachecast.studies.optimize.examples.writing import Sketch, example_of
from cachecast.traffic.context import Context
from cachecast.traffic.history import History


def scenario_examples(
    plan: Plan, pings: Mapping[str, float], costs: Mapping[str, float]
) -> list[Example]:
    """Returns an example for each workload on each of its known models, the dearest first.

    `pings` and `costs` have each workload's mean, by its name or else "main".
    """
    assert isinstance(plan.prompts, GeneratedPrompts)
    examples = []
    for workload, prompts in zip(plan.workloads, plan.prompts.workloads, strict=True):
        name = workload.name
        for index, model in enumerate(prompts.models):
            if api := api_for(model):
                sketch = _sketch(workload, prompts, index)
                example = example_of(sketch, api, workload, plan, pings.get(name, 0))
                rank = (costs.get(name, 0), workload.context.model_shares[index])
                examples.append((rank, example))
    examples.sort(key=lambda ranked: ranked[0], reverse=True)
    return [example for _, example in examples]


def _sketch(workload: Workload, prompts: WorkloadPrompts, index: int) -> Sketch:
    """Returns the workload's prompt on the model that has this index among its own."""
    model, auto = prompts.models[index], prompts.auto_marks[index]
    context, segments = workload.context, prompts.layout.segments
    passages, notes = [], []
    for placed in segments:
        mark = model.mark(placed.segment.cache)
        if not placed.segment.adds:
            passages.append(_passage(placed, context, mark))
            continue
        assert context.history
        keeps_markers = model.rules.offer.has_modes and not auto
        passages += _history(placed, context, _call_marks(context.history, mark, keeps_markers))
        if mark:
            notes += _history_notes(placed.segment.name, context.history, model, keeps_markers)
    prefix_words = partial(_prefix_words, segments)
    if workload.in_conversations:
        prefix_words = partial(conversation_words, prompt=passages)
    return Sketch(Draft(passages, auto), notes, prefix_words)


def _passage(placed: PlacedSegment, context: Context, mark: int) -> Passage:
    segment = placed.segment
    tokens = _mean_tokens(segment.tokens, context)
    size = size_words(tokens, segment.tokens.fixed)
    return Passage(
        text=placeholder(segment.name, size, *_details(placed)),
        role=ROLES.index(segment.role),
        mark=mark,
        name=segment.name,
        tokens=tokens,
        is_exact=segment.tokens.fixed,
        recurs=placed.slots is not None,
        labels=placed.labels,
    )


def _mean_tokens(tokens: Distribution, context: Context) -> int:
    """Returns the mean length as the model's tokenizer counts it."""
    return int(context.scaled(np.array(round(tokens.mean))))


def _details(placed: PlacedSegment) -> Iterator[str]:
    """Yields what a placeholder says of a segment besides its length."""
    segment = placed.segment
    if "request" in placed.labels:
        yield "new each time"
    elif placed.labels:
        yield f"one for each {either(placed.labels, 'and')}"
    if segment.every:
        yield f"new every {exact_time_text(segment.every)}"
    if placed.changes:
        yield "replaced at times"
    if segment.block_count > 1:
        yield f"in {segment.block_count:,} blocks"


def _call_marks(history: History, mark: int, keeps_markers: bool) -> list[int]:
    """Returns the mark at the end of each call that is shown, oldest first. There are two or more.

    Where a lookup visits only markers, the call before must keep its own to be read.
    """
    newest = [mark] * history.last or [NO_MARK]
    marks = [mark] * history.strides + newest
    if len(marks) == 1:
        marks.insert(0, marks[0] if keeps_markers else NO_MARK)
    return marks


def _history(placed: PlacedSegment, context: Context, marks: list[int]) -> list[Passage]:
    """Returns a message for each of these marks, with a reply between each two."""
    name, history = placed.segment.name, context.history
    assert history
    tokens = _mean_tokens(history.adds, context)
    message = Passage(
        text="", name=name, tokens=tokens, is_exact=False, recurs=placed.slots is not None
    )
    passages: list[Passage] = []
    for number, mark in enumerate(marks, start=1):
        if passages:
            text = placeholder(name, f"reply {number - 1}")
            passages.append(message._replace(text=text, role=ASSISTANT, tokens=0))
        which = "the new message" if number == len(marks) else f"message {number}"
        text = placeholder(name, which, size_words(tokens, history.adds.fixed))
        passages.append(message._replace(text=text, mark=mark))
    return passages


def _history_notes(name: str, history: History, model: Model, keeps_markers: bool) -> list[str]:
    """Returns how the history's breakpoints move as it grows, which one request cannot show."""
    if model.rules.offer.is_rented:
        return [f"An object cannot grow, so each call of `{name}` rents a new one."]
    places = []
    if history.last == 1:
        places.append("the newest message or tool result")
    elif history.last:
        places.append(f"the messages or tool results that ended the last {history.last} calls")
    if history.strides:
        places.append(
            f"the ends of the newest {history.strides} of the calls whose number is a multiple of "
            f"{history.stride}"
        )
    older = "keep" if keeps_markers else "remove"
    return [f"As `{name}` grows, mark {either(places, 'and')}, and {older} its older markers."]


def _prefix_words(segments: list[PlacedSegment], prefix: list[Passage]) -> str:
    """Returns which prefixes lone requests ping, how long they are and how many."""
    name = prefix[-1].name
    end = [placed.segment.name for placed in segments].index(name)
    versions = segments[end].versions
    size = size_words(tokens_in(prefix), all(passage.is_exact for passage in prefix))
    words = f"the prefix up to the end of `{name}`: {size}"
    if versions:
        owner = either(list(versions), "and")
        words = f"each {owner}'s prefix, up to the end of `{name}`: {size}"
        words += f". There are up to {math.prod(versions.values()):,} such prefixes"
    if any(placed.segment.every or placed.changes for placed in segments[: end + 1]):
        words += ". Each version that was sent is pinged"
    return words
