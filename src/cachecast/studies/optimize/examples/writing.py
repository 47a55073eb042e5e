"""From a workload's passages to its example, whether they come from a scenario or a log."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from cachecast.core.errors import either
from cachecast.core.quantities import exact_time_text
from cachecast.core.roles import ROLES, TOOLS
from cachecast.providers.markers import LONG
from cachecast.simulation.plan import Plan, Workload
from cachecast.studies.optimize.examples import turns
from cachecast.studies.optimize.examples.apis.api import Api
from cachecast.studies.optimize.examples.passages import Draft, Passage, as_placed, placeholder
from cachecast.studies.optimize.examples.pings import pinged_prefix, routing_words, size_notes
from cachecast.studies.optimize.examples.records import Example, Ping

_LAST_MESSAGE = placeholder("the user's message")
_LAST_MESSAGE_OF_PING = "ping"


class Sketch(NamedTuple):
    """What a scenario or a log says of a workload's usual request to one model."""

    draft: Draft
    notes: list[str]
    prefix_words: Callable[[list[Passage]], str]
    """Returns which prefixes to ping, given the passages that a ping sends."""


def example_of(sketch: Sketch, api: Api, workload: Workload, plan: Plan, pings: float) -> Example:
    """Returns the example. `pings` is the mean number that the workload sends."""
    passages = turns.with_possible_roles(sketch.draft.passages, api.takes_late_system)
    notes = [*_notes_on_roles(sketch.draft.passages, passages), *sketch.notes]
    draft = sketch.draft._replace(
        passages=turns.with_opening(turns.with_calls_answered(passages)),
        cache_key=_cache_key(workload),
    )
    return Example(
        workload=workload.name,
        model=api.model.name,
        api=api.name,
        requests=api.requests(_sendable(draft, api, _LAST_MESSAGE)),
        notes=[*notes, *_notes_on_policy(api, workload), *api.notes],
        ping=_ping(sketch._replace(draft=draft), api, workload, plan, pings),
    )


def _ping(sketch: Sketch, api: Api, workload: Workload, plan: Plan, count: float) -> Ping | None:
    """Returns the workload's ping, or None if it sends none to this model."""
    keep_alive, rules = workload.client.pings, api.model.rules
    if keep_alive is None:
        return None
    # An automatic breakpoint would land on the ping's own last message, so all are stated.
    placed = as_placed(sketch.draft, rules)
    prefix = pinged_prefix(placed.passages, rules)
    if not prefix:
        return None
    draft = placed._replace(passages=turns.with_calls_answered(prefix))
    return Ping(
        request=api.ping(_sendable(draft, api, _LAST_MESSAGE_OF_PING)),
        prefixes=sketch.prefix_words(prefix),
        every=keep_alive.every,
        max_pings=keep_alive.max_pings,
        routing=routing_words(workload, api.model, prefix),
        count=count,
        period=plan.period,
        notes=[*size_notes(prefix, rules), *api.ping_notes],
    )


def _sendable(draft: Draft, api: Api, last_message: str) -> Draft:
    """Returns the draft with its markers where the API takes them, and an ending that it takes."""
    lacks_ending = _lacks_ending(draft.passages, api)
    if draft.auto and (lacks_ending or not api.has_automatic_breakpoint):
        draft = as_placed(draft, api.model.rules)
    passages = turns.with_markable_blocks(draft.passages, api.unmarkable_roles)
    if _lacks_ending(passages, api):
        passages.append(Passage(last_message))
    return draft._replace(passages=passages)


def _lacks_ending(passages: list[Passage], api: Api) -> bool:
    if api.needs_last_message:
        return passages[-1].role not in turns.OF_THE_USER
    return passages[-1].role == TOOLS  # a request needs some message in any case


def _cache_key(workload: Workload) -> str | None:
    cache_key = workload.client.cache_key
    if cache_key is None:
        return None
    if not cache_key.by:
        return placeholder("one key for all requests")
    return placeholder(f"one key for each {either(cache_key.by, 'and')}")


def _notes_on_roles(stated: list[Passage], sent: list[Passage]) -> Iterator[str]:
    for before, after in zip(stated, sent, strict=True):
        if before.role != after.role:
            yield (
                f"`{before.name}` is sent as {ROLES[after.role]} text, since not every model takes "
                f"the role `{ROLES[before.role]}` so late in a prompt."
            )


def _notes_on_policy(api: Api, workload: Workload) -> Iterator[str]:
    long_after = workload.client.long_after
    if long_after and api.model.rules.has_long_lifetime:
        sent = "requests and pings" if workload.client.pings else "requests"
        yield (
            f"Once a conversation has paused for {exact_time_text(long_after)}, set "
            f'`"ttl": "{api.ttl(LONG)["ttl"]}"` on every breakpoint of its {sent}.'
        )
    if api.model.identity.batch:
        yield "This is the body of one request in a batch."
    for key, value in api.model.identity.priced_settings:
        yield f'Keep `"{key}": "{value}"` in every request, and in any ping.'
