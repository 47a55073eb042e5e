"""The simulated endpoint on a backend with a fixed usage, and the providers' SDKs aimed at it."""

import asyncio
import http.client
import json
import socket
from contextlib import closing, contextmanager
from functools import cached_property
from typing import NamedTuple

import anthropic
import openai
from google import genai

from cachecast.live.backend import Usage
from cachecast.live.server import serving

USAGE = Usage(read=1000, write=200, long_write=30, uncached=4)
PROMPT_TOKENS = 1234
COUNTED = 77
HELLO = [{"role": "user", "content": "hello"}]
MESSAGES = "/v1/messages"
CHAT = "/v1/chat/completions"
RESPONSES = "/v1/responses"
GEMINI = "/v1beta/models/gemini:generateContent"
BODIES = {
    MESSAGES: {"model": "claude", "max_tokens": 100, "messages": HELLO},
    CHAT: {"model": "gpt", "messages": HELLO},
    RESPONSES: {"model": "gpt", "input": "hello"},
    GEMINI: {"contents": [{"parts": [{"text": "hello"}]}]},
}


class FakeBackend:
    """Keeps what it is told, and counts a token for each character of a reply."""

    def __init__(self):
        self.calls = []
        self.counted = []
        self.errors = []
        self.failure = None
        self.delay = 0

    async def serve(self, call):
        if self.failure:
            raise self.failure
        self.calls.append(call)
        await asyncio.sleep(self.delay)
        return USAGE

    def count(self, call):
        self.counted.append(call)
        return COUNTED

    def count_output(self, model, text):
        return len(text)

    def filler(self, model):
        return ""

    def note_error(self, worker, error):
        self.errors.append((worker, error))

    def control(self, worker, name, message):
        return {"worker": worker, "name": name, "message": message}

    @property
    def reasons(self):
        return [error.reason for _, error in self.errors]


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def message(self):
        return self.json["error"]["message"]


class Running:
    """An endpoint that is up. The SDKs check each reply against their own types."""

    def __init__(self, port, backend):
        self.port = port
        self.backend = backend
        self.url = f"http://127.0.0.1:{port}"
        self.strict = {"api_key": "none", "_strict_response_validation": True}

    @cached_property
    def anthropic(self):
        return anthropic.Anthropic(base_url=self.url, **self.strict)

    @cached_property
    def openai(self):
        return openai.OpenAI(base_url=f"{self.url}/v1", **self.strict)

    @cached_property
    def google(self):
        return genai.Client(api_key="none", vertexai=False, http_options={"base_url": self.url})

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=10)

    def send(self, path, body=None, headers=None, method="POST"):
        if isinstance(body, dict):
            body = json.dumps(body)
        with closing(self.connect()) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())

    def ask(self, path, **changes):
        """Sends the API's simplest body with these changes. A key set to `...` is left out."""
        body = BODIES[path] | changes
        return self.send(path, {key: value for key, value in body.items() if value is not ...})


@contextmanager
def running(script=None):
    backend = FakeBackend()
    with socket.create_server(("127.0.0.1", 0)) as listener, serving(listener, backend, script):
        yield Running(listener.getsockname()[1], backend)
