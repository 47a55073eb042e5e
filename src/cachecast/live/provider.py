"""The providers behind the endpoint: a live session for each model, and a record of the calls."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from cachecast.cache import usage as classes
from cachecast.core.errors import InputError
from cachecast.live.backend import Call, DeclinedError, Json, Usage
from cachecast.live.budget import Subject
from cachecast.live.capture import Capture
from cachecast.live.prompts import live_request
from cachecast.live.stages import NO_TEST, Arrival, Test
from cachecast.logs.models import LoggedModel
from cachecast.providers import catalogue, price_list
from cachecast.providers.catalogue import Use
from cachecast.providers.model import Identity, Model
from cachecast.scenario.schema import LogSetup
from cachecast.simulation.live import LiveSession
from cachecast.studies.results.findings import Row
from cachecast.wire.block import Body
from cachecast.wire.body import read_body
from cachecast.wire.tokens.counter import counter_for

# The session's clock moves on by so many seconds with each request. Every write is then readable
# by the next request and nothing expires, so what a test sees does not depend on timing.
_TICK = 1e-5
_INVALID = 400
_TOO_FEW_TO_CACHE = 400
_FILLER = " and"
# In tokens. A reply has a few words and its digits before any filler.
_BEFORE_FILLER, _LONGEST_FILLER = 10, 128_000


class _Served(NamedTuple):
    usage: Usage
    cost: float | None = None
    """None if the model has no price."""


@dataclass
class _Worker:
    """A process of pytest's, and the test that it is running."""

    test: Test = NO_TEST
    served: list[_Served] = field(default_factory=list)


class Provider:
    """The `Backend` of the endpoint."""

    def __init__(self, setup: LogSetup, capture: Capture) -> None:
        self.errors: dict[tuple[int, str], Row] = {}
        self.processes = 0
        """The number of pytest-xdist's workers, once one of them has said."""
        self._setup = setup
        self._capture = capture
        self._models: dict[tuple[str, bool], Model | None] = {}
        self._sessions: dict[Identity, LiveSession] = {}
        self._workers: defaultdict[str, _Worker] = defaultdict(_Worker)

    async def serve(self, call: Call) -> Usage:
        """Caches and records the call, or raises DeclinedError if its provider would refuse it."""
        pacer = self._capture.pacers[call.worker]
        under_way = pacer.under_way
        await pacer.arrive()
        body = self._body(call)
        served = self._served(call, body)
        worker = self._workers[call.worker]
        if worker.test != NO_TEST:
            worker.served.append(served)
        seen = self._capture.clocks.look_at(body, worker.test, time.time())
        subject = Subject.of(body)
        # What another process has written may come later in the report than it did here.
        read = served.usage.read if self.processes < 2 or pacer.budget.knows(subject) else 0
        opens_prefix = sum(served.usage) - read > max(read, _TOO_FEW_TO_CACHE)
        wave, release = pacer.hold(subject, opens_prefix, seen.pause)
        arrival = Arrival(worker.test, wave, subject.prefix, under_way)
        self._capture.add(call, arrival, seen.readings)
        if release:
            await release.wait()
        return served.usage

    def count(self, call: Call) -> int:
        """Returns the tokens of the call's prompt, and neither caches nor records it."""
        body = self._body(call)
        return round(counter_for(self._model(call.model), body.api).of_body(body))

    def count_output(self, model: str, text: str) -> int:
        """Returns the tokens of a reply."""
        return round(counter_for(self._model(model)).of_text(text))

    def filler(self, model: str) -> str:
        """Returns the text that makes a made-up reply as long as `output_tokens` says."""
        tokens = min(self._setup.output_tokens.mean, _LONGEST_FILLER) - _BEFORE_FILLER
        per_word = counter_for(self._model(model)).of_text(_FILLER * 100) / 100
        return _FILLER * round(max(tokens, 0) / per_word)

    def note_error(self, worker: str, error: DeclinedError) -> None:
        """Records a request that got an error, for the report to name."""
        first = {"status": error.status, "reason": error.reason, "requests": 0}
        first["test"] = self._workers[worker].test.name
        self.errors.setdefault((error.status, error.reason), first)["requests"] += 1

    def control(self, worker: str, name: str, message: Json) -> Json:
        """Notes that a test begins, or returns the usage of each request that it has sent."""
        if name == "usage":
            served = self._workers[worker].served
            return {"requests": [each.usage._asdict() | {"cost": each.cost} for each in served]}
        match name, message:
            case "test", {"number": int(number), "name": str(test), "processes": int(processes)}:
                self._workers[worker] = _Worker(Test(number, test))
                self.processes = max(self.processes, processes)
                return {}
        reason = "a message that the plugin does not send"
        raise DeclinedError(_INVALID, f"This is {reason}.", reason)

    def _body(self, call: Call) -> Body:
        try:
            body = read_body(call.request, self._model(call.model))
        except InputError as error:
            raise DeclinedError(_INVALID, str(error), "a body that cannot be read") from None
        if body.is_empty:
            raise DeclinedError(_INVALID, "The request has no content.", "no content")
        return body

    def _served(self, call: Call, body: Body) -> _Served:
        has_marker = bool(body.auto) or any(block.marker for block in body.blocks)
        model = self._model(call.model, has_marker)
        counter = counter_for(model, body.api)
        if model is None:  # the report names it, and counts no dollars
            return _Served(Usage(0, 0, 0, round(counter.of_body(body))))
        on_grid = not model.rules.has_breakpoints
        request = live_request(body, counter, on_grid, self._capture.size * _TICK)
        _check_length(int(request.blocks.tokens.sum()), model)
        if model.identity not in self._sessions:
            self._sessions[model.identity] = LiveSession(model)
        try:
            reply = self._sessions[model.identity].serve(request)
        except InputError as error:
            raise DeclinedError(_INVALID, str(error), str(error).partition(";")[0]) from None
        return _Served(Usage._make(reply.tokens[classes.INPUT].tolist()), cost=reply.cost)

    def _model(self, name: str, has_marker: bool = False) -> Model | None:
        """Returns the model that a name stands for, or any that the user says it is."""
        if (name, has_marker) not in self._models:
            self._models[name, has_marker] = self._resolved(name, Use([has_marker]))
        return self._models[name, has_marker]

    def _resolved(self, name: str, use: Use) -> Model | None:
        setup = self._setup
        listed = setup.log.listed_name(LoggedModel(name)) or name
        if catalogue.is_listed(listed):
            return catalogue.resolve(listed, use=use)
        chosen = setup.model if isinstance(setup.model, str) else listed
        try:
            return catalogue.resolve(chosen, setup.rules, setup.prices, use)
        except InputError:
            return None


def _check_length(tokens: int, model: Model) -> None:
    """Raises DeclinedError for a prompt that is too long for the model even by a low estimate."""
    window = model.listing and price_list.context_window(model.listing)
    if window and tokens * counter_for(model).spread.best > window:
        message = f"prompt is too long: {tokens} tokens > {window} maximum"
        reason = f"a prompt past the window of {model.name}"
        raise DeclinedError(_INVALID, message, reason, code="context_length_exceeded")
