"""Fills in an example's placeholders, and sends it through the simulated endpoint's own checks."""

import json
import re
from functools import cache

from cachecast.live.apis import new_apis
from cachecast.live.prompts import live_request
from cachecast.live.routes import route_of
from cachecast.simulation.live import LiveSession
from cachecast.wire.body import read_body
from cachecast.wire.tokens.counter import counter_for
from support.texts import prose

_PLACEHOLDER = re.compile(r"<[^<>]*>")
_SIZE = re.compile(r"([\d,]+) tokens?")
_UNSIZED = 20


@cache
def _text(placeholder, counter):
    size = _SIZE.search(placeholder)
    tokens = int(size[1].replace(",", "")) if size else _UNSIZED
    sample = prose(placeholder, 40)
    length = round(tokens * len(sample) / counter.of_text(sample))
    return (sample * (length // len(sample) + 1))[:length]


def filled(body, model):
    """The body with text of about the stated size for each placeholder. Equal ones get the same."""
    counter = counter_for(model)
    written = _PLACEHOLDER.sub(lambda found: _text(found[0], counter), json.dumps(body))
    return json.loads(written)


def check(request):
    """Raises if the endpoint would refuse the request, or if its turns are out of order."""
    body = request.body
    if request.path.endswith(":rawPredict"):  # Vertex has the model in the path
        assert "model" not in body and body["anthropic_version"]
        new_apis()["messages"].read(route_of("POST", "/v1/messages"), body | {"model": "claude"})
    elif not request.path.endswith("/converse"):
        route = route_of(request.method, request.path.removeprefix("{base URL}"))
        assert route.action.name == "REPLY", request.path
        new_apis()[route.api].read(route, body)
    if "input" in body:  # Responses takes any order
        return
    turns = body.get("messages") or body["contents"]
    roles = [turn["role"] for turn in turns]
    if request.path.endswith("completions") and roles[0] == "system":
        roles = roles[1:]
    assert "system" not in roles
    assert roles[0] == "user" and roles[-1] in ("user", "tool")


class Cache:
    """A model's cache with a clock, which reads bodies as the endpoint does."""

    def __init__(self, model):
        self.model = model
        self._session = LiveSession(model)

    def send(self, body, time):
        """Returns the tokens that are read, written, written for long, and uncached."""
        read = read_body(filled(body, self.model), self.model)
        on_grid = not self.model.rules.has_breakpoints
        request = live_request(read, counter_for(self.model, read.api), on_grid, time)
        return self._session.serve(request).tokens[:4].tolist()


def markers(body, model):
    """The lifetime in seconds that each marked placeholder asks for, by the name in it."""
    found = {}
    for block in read_body(body, model).blocks:
        if block.marker:
            name = re.search(r"<([^:>]*)", block.text)[1]
            found[name] = model.rules.lifetimes[0] if block.marker is True else block.marker
    return found
