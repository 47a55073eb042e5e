"""Tells from a request's path which API it is for, and what it asks of it."""

import re
from enum import Enum, auto
from typing import NamedTuple

from cachecast.live.backend import DeclinedError


class Action(Enum):
    """What a path asks for."""

    REPLY = auto()
    STREAM = auto()
    """Only Gemini asks for this by the path. The others do so in the body."""
    COUNT = auto()
    CONTROL = auto()
    UNKNOWN = auto()


class Route(NamedTuple):
    """What a request's method and path say."""

    action: Action
    api: str = "messages"
    """Anthropic's is the default, because every provider's SDK can read its errors."""
    name: str = ""
    """The model, if the path names one, or the name of the plugin's message."""
    worker: str = ""
    path: str = ""
    """The path after the worker's prefix."""


_WORKER = re.compile(r"/worker/([\w.-]{1,64})(?=/|\Z)", re.ASCII)
_VERSION = r"v\d(?:alpha|beta)?\d?"
# Clients differ on whether a base URL ends in the version, so it may come twice or not at all.
_BASE = rf"(?:/(?:{_VERSION}|openai|anthropic))*"
_AZURE = r"(?:/deployments/(?P<name>[^/]+))?"
_VERTEX = r"(?:/projects/[^/]+/locations/[^/]+)?(?:/publishers/[^/]+)?"
_GEMINI = rf"{_VERTEX}(?:/models)+/(?P<name>[^:]+)"
_ROUTES = [
    (re.compile(_BASE + pattern), Route(action, api))
    for pattern, action, api in (
        ("/messages", Action.REPLY, "messages"),
        ("/messages/count_tokens", Action.COUNT, "messages"),
        (f"{_AZURE}/chat/completions", Action.REPLY, "chat"),
        (f"{_AZURE}/responses", Action.REPLY, "responses"),
        (f"{_AZURE}/responses/input_tokens", Action.COUNT, "responses"),
        (f"{_GEMINI}:generateContent", Action.REPLY, "gemini"),
        (f"{_GEMINI}:streamGenerateContent", Action.STREAM, "gemini"),
        (f"{_GEMINI}:countTokens", Action.COUNT, "gemini"),
        (r"/cachecast/(?P<name>[\w-]+)", Action.CONTROL, "messages"),
    )
]
_SIMULATED = (
    "POST /v1/messages, /v1/messages/count_tokens, /v1/chat/completions, /v1/responses, "
    "/v1/responses/input_tokens, and /v1beta/models/MODEL:generateContent, "
    ":streamGenerateContent and :countTokens"
)

_WORD = re.compile(rf"{_VERSION}|[a-z]{{1,16}}(?:[A-Z_][a-z]{{1,12}}){{0,3}}")
_COLLECTIONS = "batches cachedContents deployments files locations models projects".split()
"""What follows one of these in a path is an id, even if it looks like a word."""
_LONGEST_REASON = 80


def route_of(method: str, path: str) -> Route:
    """Returns the request's route, whose action is UNKNOWN if it is not simulated."""
    worker = ""
    if prefix := _WORKER.match(path):
        worker, path = prefix[1], path[prefix.end() :]
    path = "/" + "/".join(segment for segment in path.split("/") if segment)
    if method == "POST":
        for pattern, route in _ROUTES:
            if match := pattern.fullmatch(path):
                name = match.groupdict().get("name") or ""
                return route._replace(name=name, worker=worker, path=path)
    return Route(Action.UNKNOWN, worker=worker, path=path)


def not_simulated(method: str, route: Route) -> DeclinedError:
    """Returns the error for an unknown route. Requests that differ only in ids get one reason."""
    reason = f"{method} {_without_ids(route.path)}"[:_LONGEST_REASON]
    message = f"cachecast does not simulate {reason}, and forwards nothing. It simulates"
    return DeclinedError(404, f"{message} {_SIMULATED}.", reason)


def _without_ids(path: str) -> str:
    shown = [""]
    for segment in path.split("/")[1:]:
        name, _, verb = segment.partition(":")
        if name and (shown[-1] in _COLLECTIONS or not _WORD.fullmatch(name)):
            name = "{id}"
        if _WORD.fullmatch(verb):
            name += f":{verb}"
        shown.append(name)
    return "/".join(shown)
