"""How choices are told: in plain words, and as the provider's own request fields."""

import json
from typing import Any, NamedTuple

from cachecast.core.quantities import exact_time_text
from cachecast.providers.markers import LONG, SHORT, Marker
from cachecast.providers.model import Model
from cachecast.studies.optimize.config import Config, Pings
from cachecast.studies.optimize.examples.apis import api_for
from cachecast.studies.optimize.examples.apis.api import Api
from cachecast.studies.optimize.examples.apis.converse import Converse
from cachecast.studies.optimize.examples.apis.messages import Messages
from cachecast.studies.optimize.examples.apis.openai import OpenAiApi
from cachecast.studies.optimize.examples.apis.responses import Responses
from cachecast.wire.block import Json


class Step(NamedTuple):
    """One thing to do on the way to a configuration."""

    words: str
    config: Config
    """With this step and all before it."""


class RequestField(NamedTuple):
    """Something to send, and where."""

    on: str
    field: str


def setting_words(kind: str, value: Any) -> str:
    """Returns the sentence for a choice that is not about a prompt's content or breakpoints."""
    match kind, value:
        case "by", None:
            return "Route as the other workloads do."
        case "by", "random":
            return "Route each request at random."
        case "by", "round_robin":
            return "Route requests to the caches in turn."
        case "by", _:
            return f"Route each {value} to the same cache every time."
        case "prime", True:
            return "Run one case alone, and start the others once it has its reply."
        case "prime", _:
            return "Start all workers together."
        case "long_after", None:
            return "Do not move conversations to the long lifetime."
        case "long_after", _:
            return (
                f"Once a conversation has paused for {exact_time_text(value)}, give it the long "
                "lifetime."
            )
        case "keep_alive", Pings(every, 1):
            return f"While idle, ping every {exact_time_text(every)}, once."
        case "keep_alive", Pings(every, most):
            return f"While idle, ping every {exact_time_text(every)}, up to {most} times."
    return "Stop the pings."


def caching_off_words(models: list[Model]) -> str:
    """Returns the sentence for sending no breakpoints to these models."""
    if any(model.auto_cache for model in models):
        return "Turn caching off: use explicit mode with no breakpoints."
    return "Remove every breakpoint."


def mode_fields(model: Model, auto_cache: Marker | None) -> list[RequestField]:
    """Returns what a request needs for this choice of the automatic breakpoint, if anything."""
    auto = model.mark(model.auto_marker(auto_cache))
    api = _nearest_api(model)
    if isinstance(api, OpenAiApi) and api.has_automatic_breakpoint:
        is_default = auto == SHORT
        return [] if is_default else [RequestField("the request", _fields(api.mode(auto)))]
    if not auto:
        return []
    place = "the request" if api.has_automatic_breakpoint else "end of the prompt"
    return [RequestField(place, marker_field(model, long=auto == LONG))]


def marker_field(model: Model, long: bool) -> str:
    """Returns the JSON by which a request asks this model for a breakpoint."""
    if model.rules.offer.is_rented:
        return f'"ttl": "{model.rules.lifetimes[0]:.0f}s" in a cachedContents object'
    api, mark = _nearest_api(model), LONG if long else SHORT
    field = _fields(api.marker(mark))
    if isinstance(api, Converse) and model.is_made_by("anthropic"):  # it has InvokeModel too
        return f"{_fields(Messages(model).marker(mark))} (Converse: {field})"
    return field


def _nearest_api(model: Model) -> Api:
    """Returns the model's API or, if that is not known, the one whose cache is most like its."""
    return api_for(model) or (Responses if model.rules.offer.has_modes else Messages)(model)


def _fields(body: Json) -> str:
    return json.dumps(body)[1:-1]


def long_after_field(model: Model) -> RequestField:
    """Returns what a conversation sends once it has moved to the long lifetime."""
    return RequestField("every breakpoint, after the pause", marker_field(model, long=True))


def ping_field(model: Model) -> RequestField:
    """Returns what makes a request to this model a ping."""
    api = api_for(model)
    if api is None:
        return RequestField("each ping", "the smallest output limit")
    return RequestField("each ping", _fields(api.ping_field))
