"""The examples for logs, each made from a usual request as the advised plan sends it."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from cachecast.core.arrays import Bools
from cachecast.providers import catalogue
from cachecast.providers.markers import LONG
from cachecast.providers.model import Model
from cachecast.replaying.traffic import LoggedPrompts, LoggedTraffic
from cachecast.simulation.plan import Plan, Workload
from cachecast.studies.optimize.config import Config
from cachecast.studies.optimize.examples.apis import api_for
from cachecast.studies.optimize.examples.apis.api import Api
from cachecast.studies.optimize.examples.apis.chat import Chat
from cachecast.studies.optimize.examples.apis.responses import Responses
from cachecast.studies.optimize.examples.logged_drafts import LoggedDrafts
from cachecast.studies.optimize.examples.passages import (
    Draft,
    Passage,
    as_placed,
    size_words,
    tokens_in,
)
from cachecast.studies.optimize.examples.pings import conversation_words, pinged_prefix
from cachecast.studies.optimize.examples.records import Example
from cachecast.studies.optimize.examples.writing import Sketch, example_of
from cachecast.studies.optimize.logs.space import LogSpace
from cachecast.traffic.requests import Requests

# The usual request is looked for among so many, spread evenly over the log.
_MOST_COMPARED = 60
_OF_BODIES = (
    "This is one of your requests with a placeholder for each block, written for {api}. Take from "
    "it the order and the fields for the cache. Keep your own API, model id, other fields, images "
    "and thinking blocks."
)
_OF_SIZES = (
    "The log has no prompts, so this is the outline of a usual request, and its roles are assumed."
)
_LEAVES_CHAT = "Chat Completions has no long lifetime and no prewarming, so this uses Responses."


class _Usual(NamedTuple):
    """The request that stands for a workload's on one model."""

    draft: Draft
    row: int
    in_conversation: bool


def log_examples(
    space: LogSpace, config: Config, plan: Plan, pings: Mapping[str, float]
) -> list[Example]:
    """Returns an example for each workload on each of its known models, with no prompt text.

    `plan` is that of `config`, and `pings` has each workload's mean by its name. Those whose
    prompts would cost most without a cache come first.
    """
    assert isinstance(plan.prompts, LoggedPrompts)
    prompts = plan.prompts.prompts
    drafts = LoggedDrafts(space.recording_of(config), prompts, space.configured(config).auto_cache)
    examples = []
    for workload in plan.workloads:
        requests = _requests_of(workload)
        model_numbers = np.array(workload.models)[requests.model]
        for number in np.unique(model_numbers).tolist():
            api = api_for(plan.models[number].model)
            if api is None:
                continue
            own = requests.take(np.flatnonzero(model_numbers == number))
            count = pings.get(workload.name, 0)
            tokens = prompts.stops["tokens"][prompts.end[own.log_row] - 1].sum(dtype=np.int64)
            cost = tokens * catalogue.input_price(api.model.spelling)
            if example := _example(drafts, own, api, workload, plan, count):
                examples.append((cost, example))
    examples.sort(key=lambda ranked: ranked[0], reverse=True)
    return [example for _, example in examples]


def _requests_of(workload: Workload) -> Requests:
    assert isinstance(workload.traffic, LoggedTraffic)
    return workload.traffic.requests


def _in_conversation(requests: Requests, workload: Workload) -> Bools:
    """Returns which requests are part of a conversation. A lone one has a negative number."""
    return np.asarray(workload.in_conversations & (requests.conversation >= 0))


def _example(
    drafts: LoggedDrafts, requests: Requests, api: Api, workload: Workload, plan: Plan, pings: float
) -> Example | None:
    """Returns the example for these requests to one model, or None if their prompts are empty."""
    usual = _usual(drafts, requests, api.model, workload)
    if usual is None:
        return None
    notes = []
    if isinstance(api, Responses) and drafts.was_sent_as_messages(usual.row):
        if _needs_responses(usual.draft, api, workload):
            notes.append(_LEAVES_CHAT)
        else:
            api = Chat(api.model)
    origin = _OF_BODIES.format(api=api.name) if drafts.has_bodies else _OF_SIZES
    notes = [origin, *notes, *_notes_on_markers(usual, api)]
    in_conversation = _in_conversation(_requests_of(workload), workload)
    prefix_words = partial(_prefix_words, usual, api.model, in_conversation)
    return example_of(Sketch(usual.draft, notes, prefix_words), api, workload, plan, pings)


def _usual(
    drafts: LoggedDrafts, requests: Requests, model: Model, workload: Workload
) -> _Usual | None:
    """Returns the request of median length among those with the commonest markers.

    Where moves or pings are advised it is one that has them, even if most do not.
    """
    candidates = []
    in_conversation = _in_conversation(requests, workload)
    for index in np.unique(np.linspace(0, requests.size - 1, _MOST_COMPARED).astype(int)):
        row = int(requests.log_row[index])
        draft = drafts.of(row, model)
        if draft.passages:
            candidates.append(_Usual(draft, row, bool(in_conversation[index])))
    candidates = [each for each in candidates if drafts.has_moves(each.row)] or candidates
    if workload.client.pings:
        candidates = [each for each in candidates if _is_pinged(each.draft, model)] or candidates
    alike: defaultdict[Hashable, list[_Usual]] = defaultdict(list)
    for usual in candidates:
        alike[_pattern(usual)].append(usual)
    if not alike:
        return None
    commonest = max(alike.values(), key=len)
    commonest.sort(key=lambda usual: tokens_in(usual.draft.passages))
    return commonest[len(commonest) // 2]


def _is_pinged(draft: Draft, model: Model) -> bool:
    prefix = pinged_prefix(as_placed(draft, model.rules).passages, model.rules)
    return bool(prefix) and tokens_in(prefix) >= model.rules.min_tokens


def _pattern(usual: _Usual) -> Hashable:
    """Returns the same for requests that are marked alike, and would be pinged alike."""
    passages = usual.draft.passages
    marks = tuple((passage.mark, passage.recurs) for passage in passages if passage.mark)
    return marks, usual.draft.auto, usual.in_conversation, passages[0].recurs


def _needs_responses(draft: Draft, api: Api, workload: Workload) -> bool:
    """Returns whether the advice needs what OpenAI's Chat Completions API lacks."""
    if not api.model.rules.offer.has_modes:
        return False
    is_long = LONG in (draft.auto, *(passage.mark for passage in draft.passages))
    return bool(is_long or workload.client.long_after or workload.client.pings)


def _notes_on_markers(usual: _Usual, api: Api) -> list[str]:
    """Returns a sentence for a conversation whose earlier entries are found only by markers."""
    ends_marked = bool(usual.draft.passages[-1].mark)
    if api.model.rules.offer.has_modes and ends_marked and not usual.draft.auto:
        return ["In a conversation, keep the markers of the earlier turns."]
    return []


def _prefix_words(
    usual: _Usual, model: Model, in_conversation: Bools, prefix: list[Passage]
) -> str:
    """Returns which prefixes to ping. A log may have both conversations and lone requests."""
    if usual.in_conversation:
        words = "each conversation's prompt as last sent, up to its last breakpoint"
        if not model.rules.has_breakpoints:
            words = conversation_words(prefix, usual.draft.passages)
        if not in_conversation.all():
            words += ", and any other request's cached prefix that can come again"
        return words
    size = size_words(tokens_in(prefix), is_exact=False)
    words = f"each different prefix up to the end of `{prefix[-1].name}`: {size}"
    if in_conversation.any():
        words += ", and each conversation's cached prompt as last sent"
    return words
