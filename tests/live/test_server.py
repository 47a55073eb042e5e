"""The endpoint as a server: its routes, its guards, its load, and how it starts and stops."""

import json
import logging
import socket
import statistics
import subprocess
import sys
import threading
import time
from contextlib import closing

import openai
import pytest
from google.genai import errors as google_errors
from support.endpoint import BODIES, CHAT, GEMINI, MESSAGES, RESPONSES, FakeBackend, running

from cachecast.live.guards import MOST_BYTES
from cachecast.live.server import serving

BODY = json.dumps(BODIES[MESSAGES])


@pytest.fixture
def live():
    with running() as endpoint:
        yield endpoint


def wait_until(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


@pytest.mark.parametrize(
    ("path", "api", "model"),
    [
        ("/messages", MESSAGES, "claude"),
        ("/v1/v1/messages?beta=true", MESSAGES, "claude"),
        ("//v1/chat/completions/", CHAT, "gpt"),
        ("/v1beta/openai/chat/completions", CHAT, "gpt"),
        ("/openai/v1/responses", RESPONSES, "gpt"),
        ("/models/gemini-2.5-pro:generateContent?key=none", GEMINI, "gemini-2.5-pro"),
        ("/v1alpha/models/g%3AgenerateContent", GEMINI, "g"),
        ("/v1beta1/projects/p/locations/l/publishers/google/models/g:generateContent", GEMINI, "g"),
    ],
)
def test_a_path_is_found_with_or_without_a_worker(live, path, api, model):
    for prefix in ("", "/worker/gw3"):
        assert live.send(prefix + path, BODIES[api]).status == 200
    served = [(call.model, call.worker) for call in live.backend.calls]
    assert served == [(model, ""), (model, "gw3")]


def test_the_plugins_message_goes_to_the_backend(live):
    answer = live.send("/worker/gw0/cachecast/start", {"test": "a"})
    assert answer.json == {"worker": "gw0", "name": "start", "message": {"test": "a"}}


@pytest.mark.parametrize(
    ("method", "path", "reason"),
    [
        ("POST", "/v1/embeddings?key=secret", "POST /v1/embeddings"),
        ("GET", "/v1/messages", "GET /v1/messages"),
        ("GET", "/", "GET /"),
        ("POST", "/v1/threads/thread_8Xa/messages", "POST /v1/threads/{id}/messages"),
        ("DELETE", "/v1beta/cachedContents/abc", "DELETE /v1beta/cachedContents/{id}"),
        ("POST", "/v1beta/models/e-1:embedContent", "POST /v1beta/models/{id}:embedContent"),
        ("GET", "/%1B%5B2J/a%0A/%FF", "GET /{id}/{id}/{id}"),
        ("GET", "/abc" * 500, ("GET " + "/abc" * 500)[:80]),
    ],
    ids=range(8),
)
def test_an_unknown_route_is_named(live, method, path, reason):
    answer = live.send(f"/worker/gw1{path}", method=method)
    assert answer.status == 404
    assert f"does not simulate {reason}" in answer.message
    assert "/v1/chat/completions" in answer.message
    assert [(worker, error.reason) for worker, error in live.backend.errors] == [("gw1", reason)]


def test_the_sdks_show_the_error_for_an_unknown_route(live):
    with pytest.raises(openai.NotFoundError, match="does not simulate POST /v1/embeddings"):
        live.openai.embeddings.create(model="e", input="hello")
    with pytest.raises(google_errors.ClientError, match="does not simulate"):
        live.google.caches.create(model="gemini", config={"contents": ["hello"]})
    assert len(live.backend.errors) == 2


def test_a_websocket_is_an_unknown_route(live, caplog):
    headers = {"Connection": "Upgrade", "Upgrade": "websocket"}
    assert live.send("/v1/realtime", headers=headers, method="GET").status == 404
    assert (live.backend.reasons, caplog.records) == (["GET /v1/realtime"], [])


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-origin"}, 403),
        ({"Host": "example.com:PORT"}, 403),
        ({"Host": "localhost.example.com:PORT"}, 403),
        ({"Host": "127.0.0.1:1"}, 403),
        ({"Host": "127.0.0.1"}, 403),
        ({"Content-Encoding": "gzip"}, 415),
        ({"Connection": "Upgrade", "Upgrade": "h2c"}, 400),
        ({"Host": "LocalHost:PORT"}, 200),
        ({"Sec-Fetch-Mode": "cors"}, 200),
    ],
    ids=str,
)
@pytest.mark.parametrize("path", [MESSAGES, "/cachecast/start"])
def test_only_a_local_programs_plain_request_is_answered(live, path, headers, status):
    headers = {name: value.replace("PORT", str(live.port)) for name, value in headers.items()}
    assert live.send(path, BODY, headers).status == status
    assert len(live.backend.errors) == int(status != 200)


def test_a_large_body_is_refused_before_it_is_sent(live):
    answer = live.send(MESSAGES, headers={"Content-Length": str(MOST_BYTES + 1)})
    assert (answer.status, answer.json["error"]["type"]) == (413, "request_too_large")


def test_a_chunked_body_is_refused_once_it_is_too_large(live):
    assert live.send(MESSAGES, iter([BODY.encode(), b" " * 2**20])).status == 200
    assert live.send(MESSAGES, iter([b" " * 2**20] * 33)).status == 413
    assert live.backend.reasons == ["a body over 32 MB"]


@pytest.mark.parametrize("path", BODIES)
def test_a_body_that_is_no_json_object_is_refused(live, path):
    for body in (b"", b"{", b"[]", b'{"a": NaN}', b'{"a": "\xff"}'):
        assert live.send(path, body).status == 400
    assert live.send(path, b'{"a":' * 100_000).status == 400
    assert live.backend.reasons == ["malformed JSON"] * 5 + ["JSON that is nested too deeply"]


def test_a_lone_surrogate_is_replaced(live):
    assert live.ask(RESPONSES, input="a\ud83d b\U0001f600").status == 200
    assert live.backend.calls[0].request["input"] == "a\ufffd b\U0001f600"


@pytest.mark.parametrize("path", BODIES)
def test_a_field_of_the_wrong_type_never_trips_the_endpoint(live, path):
    keys = """
        model messages input contents system tools tool_choice toolConfig functions function_call
        response_format text output_config generationConfig cache_control prompt_cache_options n
        previous_response_id stream_options max_tokens thinking
    """.split()
    odd = {"type": [], "role": {}, "content": [1, {"content": 2}], "name": {}, "format": 3}
    for key in keys:
        for value in (None, 1.5, "a", [None], [odd], odd):
            assert "cachecast itself" not in live.ask(path, **{key: value}).text, (key, value)


def test_a_bug_is_an_error_without_a_traceback(live, capfd, caplog):
    live.backend.failure = KeyError("words of the prompt")
    answer = live.ask(CHAT)
    assert (answer.status, answer.headers["x-should-retry"]) == (400, "false")
    (reason,) = live.backend.reasons
    assert reason.startswith("cachecast itself raised KeyError at ")
    assert "prompt" not in reason
    assert (capfd.readouterr().err, caplog.records) == ("", [])


def test_a_client_that_leaves_midway_is_no_error(live):
    with closing(live.connect()) as connection:
        connection.request("POST", MESSAGES, "{", {"Content-Length": "100"})
    assert live.ask(MESSAGES).status == 200
    assert live.backend.errors == []


def test_replies_on_one_connection_do_not_stall(live):
    times = []
    with closing(live.connect()) as connection:
        for _ in range(30):
            start = time.perf_counter()
            connection.request("POST", MESSAGES, BODY.encode())
            connection.getresponse().read()
            times.append(time.perf_counter() - start)
    assert statistics.median(times) < 0.03  # a delayed acknowledgement takes 0.04 s


def test_200_clients_at_once_each_get_their_own_reply(live):
    live.backend.delay = 0.05
    body = json.dumps(BODIES[MESSAGES] | {"system": "word " * 16_000})
    connections = [live.connect() for _ in range(200)]
    for connection in connections:
        connection.request("POST", MESSAGES, body)
    ids = {json.load(connection.getresponse())["id"] for connection in connections}
    for connection in connections:
        connection.close()
    assert len(ids) == len(live.backend.calls) == 200


def test_it_stops_at_once_and_silently_with_a_reply_held(capfd, caplog):
    caplog.set_level(logging.INFO)
    threads = threading.active_count()
    times = []
    for _ in range(3):
        with running() as live:
            idle, held = live.connect(), live.connect()
            idle.request("POST", MESSAGES, BODY)
            idle.getresponse().read()
            live.backend.delay = 60
            held.request("POST", MESSAGES, BODY)
            wait_until(lambda: len(live.backend.calls) == 2)
            start = time.perf_counter()
        times.append(time.perf_counter() - start)
        with closing(idle), closing(held), pytest.raises(ConnectionError):
            held.getresponse()
    assert min(times) < 0.05
    assert threading.active_count() <= threads
    assert (capfd.readouterr().err, caplog.records) == ("", [])


def test_it_can_stop_before_it_has_started_and_leaves_the_socket_open():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with serving(listener, FakeBackend()):
            pass
        assert listener.fileno() >= 0
    assert "cachecast" not in [thread.name for thread in threading.enumerate()]


def test_a_socket_that_is_not_on_loopback_is_refused():
    refusal = pytest.raises(ValueError, match="listens only on")
    with socket.socket() as unbound, refusal, serving(unbound, FakeBackend()):
        pass


def test_the_server_imports_no_heavy_library():
    code = "import sys, cachecast.live.server; print({'numba', 'numpy', 'polars'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
