"""The web application, which takes each request from its bytes to its reply or its error."""

from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from cachecast.live import guards
from cachecast.live.apis import new_apis
from cachecast.live.apis.api import Api, Exchange, generated_text
from cachecast.live.backend import Backend, DeclinedError, Json, Usage
from cachecast.live.failures import failure_of
from cachecast.live.json_text import decode, encode
from cachecast.live.made_up import Stamps, made_up_replies
from cachecast.live.routes import Action, Route, not_simulated, route_of
from cachecast.live.scripted import Script, neutral_reply, run_script, unusable

_JSON = "application/json"
_EVENTS = "text/event-stream"


class Endpoint:
    """An ASGI application that answers as the providers do, with the backend's usage."""

    def __init__(self, backend: Backend, script: Script | None, port: int) -> None:
        self._backend = backend
        self._script = script
        self._port = port
        self._apis = new_apis()
        self._stamps = Stamps()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answers one request, whatever goes wrong with it."""
        route = route_of(scope["method"], scope["path"])
        try:
            response = await self._answer(Request(scope, receive), route)
        except ClientDisconnect:
            return
        except DeclinedError as error:
            response = self._decline(route, error)
        except RecursionError:
            reason = "JSON that is nested too deeply"
            response = self._decline(route, DeclinedError(400, f"The body has {reason}.", reason))
        except Exception as error:
            response = self._decline(route, failure_of("cachecast itself", error))
        await response(scope, receive, send)

    async def _answer(self, request: Request, route: Route) -> Response:
        guards.check_sender(request.headers, self._port)
        if route.action is Action.UNKNOWN:
            raise not_simulated(request.method, route)
        api = self._apis[route.api]
        raw = await guards.read_body(request)
        body = _parse(raw, api)
        if route.action is Action.CONTROL:
            return _json_response(self._backend.control(route.worker, route.name, body))
        call = api.read(route, body)
        if route.action is Action.COUNT:
            return _json_response(api.token_count(self._backend.count(call)))
        exchange = Exchange(
            body=body,
            call=call,
            wanted=api.wanted(call.request),
            stamp=self._stamps.next_for(call.model, raw),
        )
        # The backend comes first, so that a declined request uses up no scripted reply.
        usage = await self._backend.serve(call)
        reply = await self._reply(api, exchange, usage)
        if route.action is Action.STREAM and request.query_params.get("alt") != "sse":
            return _json_response(list(api.events(reply, exchange)))
        if route.action is Action.STREAM or body.get("stream") is True:
            return Response(api.event_stream(reply, exchange), media_type=_EVENTS)
        return _json_response(reply)

    async def _reply(self, api: Api, exchange: Exchange, usage: Usage) -> Json:
        reply = await self._scripted_reply(api, exchange)
        if reply is None:
            filler = self._backend.filler(exchange.call.model)
            replies = made_up_replies(exchange.wanted, exchange.stamp, filler)
            reply = api.complete(api.draft(replies, exchange), exchange)
        output_tokens = 0
        if text := generated_text(reply[api.output_key]):
            output_tokens = self._backend.count_output(exchange.call.model, text)
        api.keep(reply, exchange)
        return reply | api.usage_fields(usage, output_tokens, exchange.call.model)

    async def _scripted_reply(self, api: Api, exchange: Exchange) -> Json | None:
        if self._script is None or exchange.wanted.alternatives == 0:
            return None
        result = await run_script(self._script, exchange.call)
        if result is None:
            return None
        try:
            if isinstance(result, dict) and api.is_own_form(result, exchange.wanted):
                return api.complete(result, exchange)
            replies = [neutral_reply(result)] * exchange.wanted.alternatives
            return api.complete(api.draft(replies, exchange), exchange)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise unusable(f"{type(error).__name__}: {error}") from None

    def _decline(self, route: Route, error: DeclinedError) -> Response:
        with suppress(Exception):  # the client is to get this error, even if the report cannot
            self._backend.note_error(route.worker, error)
        message = str(error).encode(errors="replace").decode()
        body = encode(self._apis[route.api].error_body(error, message))
        return Response(body, error.status, {"x-should-retry": "false"}, _JSON)


def _parse(raw: bytes, api: Api) -> Json:
    try:
        body = decode(raw)
    except ValueError as error:
        raise DeclinedError(400, f"{api.not_json} {error}", "malformed JSON") from None
    if not isinstance(body, dict):
        raise DeclinedError(400, f"{api.not_json} Expected an object.", "malformed JSON")
    return body


def _json_response(value: object) -> Response:
    return Response(encode(value), media_type=_JSON)
