"""Reads a request body as the prompt that its provider caches."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from cachecast.core import roles
from cachecast.core.errors import InputError
from cachecast.providers.markers import Marker, marker
from cachecast.providers.model import Api, Model
from cachecast.wire import claude
from cachecast.wire.apis import ANY_API, gemini
from cachecast.wire.block import Block, Body, Continuation, Json, with_settings
from cachecast.wire.parts import Parts, marker_of, without_marker_blocks
from cachecast.wire.settings import HAS_TOOLS, Settings, setting, value_at

_WRAPPERS = ("request", "body", "request_body", "inputBodyJson", "input")
_MOST_WRAPPERS = 2
_PREVIOUS = "previous_response_id"
_ROLES = {
    "system": roles.SYSTEM,
    "developer": roles.SYSTEM,
    "assistant": roles.ASSISTANT,
    "model": roles.ASSISTANT,
    "tool": roles.TOOL_RESULT,
    "function": roles.TOOL_RESULT,
    "": roles.ASSISTANT,  # an item of the Responses API, such as reasoning
}
_ONLY_ON_CLAUDE = ("system", "anthropic_version", "thinking", "cache_control", "toolConfig")
REASONING = "reasoning_content"


def request_in(row: Any, depth: int = 0) -> Json | None:
    """Returns the request body in a row that may wrap it, or None if it holds none."""
    if not isinstance(row, dict) or depth > _MOST_WRAPPERS:
        return None
    if _messages_key(row):
        return row
    for key in _WRAPPERS:
        if request := request_in(row.get(key), depth + 1):
            return request
    return None


def messages_in(request: Json) -> Any:
    """Returns the body's messages, or the one text that stands for them, or else None."""
    key = _messages_key(request)
    return request[key] if key else None


def _messages_key(request: Json) -> str | None:
    """Returns the key under which the body has its messages, or None if it has no such key."""
    for key in ANY_API.messages:
        if isinstance(request.get(key), list):
            return key
    for key in ANY_API.text_or_messages:
        if "model" in request and isinstance(request.get(key), list | str):
            return key
    return None


def api_of(request: Json, model: Model | None) -> Api:
    """Returns whose rules hold for a request: its model's, or else those that its keys suggest."""
    if model and model.api:
        return model.api
    if _messages_key(request) in gemini.SHAPE.messages:
        return "gemini"
    if any(key in request for key in _ONLY_ON_CLAUDE):
        return "anthropic"
    return "openai"


def read_body(request: Json, model: Model | None = None) -> Body:
    """Returns the request's blocks, or raises InputError if it has the shape of no known API."""
    try:
        return _Reader(request, model).body()
    except (AttributeError, KeyError, TypeError, RecursionError):
        raise InputError(
            "this is not shaped like an Anthropic, OpenAI, Gemini or Bedrock request"
        ) from None


class _Reader:
    """Turns one request into blocks. A path says where in the request a block was found."""

    def __init__(self, request: Json, model: Model | None) -> None:
        self._request = request
        self._model = model
        self._api = api_of(request, model)
        self._is_claude = self._api == "anthropic"
        self._key = _messages_key(request) or ""
        self._options = request.get("prompt_cache_options") or {}
        # What a marker asks for unless it names a lifetime.
        self._default = marker(self._options.get("ttl") or True)
        self._parts = Parts(self._default)
        self._settings = Settings(request, model, self._is_claude)

    def body(self) -> Body:
        tools = without_marker_blocks(self._tools())
        conversation = without_marker_blocks(self._conversation())
        if self._is_claude:
            conversation = self._as_claude_keeps(conversation, tools)
        head = self._head(tools, conversation)
        turns = with_settings(conversation, self._settings_of_messages(conversation))
        blocks = _with_beginnings([*head, *turns])
        continues = None
        if self._request.get(_PREVIOUS):
            position = [block.path for block in blocks].index(_PREVIOUS)
            continues = Continuation(blocks[position].text, position)
        return Body(
            blocks=blocks,
            head=len(head),
            auto=self._automatic_marker(),
            continues=continues,
            can_be_continued=self._key in ANY_API.text_or_messages,
            api=self._api,
            unseen=tuple(key for key in ANY_API.kept_elsewhere if self._request.get(key)),
            only_warms=self._request.get("max_tokens") == 0 or bool(self._options.get("prewarm")),
            retention=self._request.get("prompt_cache_retention"),
        )

    def _automatic_marker(self) -> Marker | None:
        """Returns what the request asks of the provider's own breakpoint, or None if nothing."""
        # OpenAI is told in `prompt_cache_options`, and Anthropic in `cache_control`.
        if self._options.get("mode") == "explicit":
            return False
        if self._options:
            return self._default
        if self._request.get("cache_control") is not None:
            return marker_of(self._request["cache_control"], default=True)
        return None

    def _head(self, tools: list[Block], conversation: list[Block]) -> list[Block]:
        """Returns the tools and the system prompt, each after the settings that come before it."""
        blocks = list(self._settings.blocks(ANY_API.settings_before_tools))
        if tools:  # providers put a preamble before any tools, which differs by API
            blocks.append(setting(HAS_TOOLS, self._key))
        loaded = [tool for tool in tools if not _is_deferred(tool)]
        settings = list(self._settings.blocks(ANY_API.settings_before_system))
        if not self._is_claude:
            return [*blocks, *loaded, *settings, *self._system()]
        system = self._system()
        is_hosted = self._model and self._model.identity.platform
        if not is_hosted and "anthropic_version" not in self._request:
            system = claude.without_attribution(system)
        settings += claude.citations(conversation)
        return [*blocks, *claude.with_web_search_last(loaded), *settings, *system]

    def _tools(self) -> Iterator[Block]:
        for path in ANY_API.tools:
            for tool in self._parts.of(path, "tools", value_at(self._request, path), roles.TOOLS):
                key = next((key for key in ANY_API.tool_groups if key in tool.content), None)
                if key and isinstance(tool.content, dict):
                    members = tool.content[key]
                    yield from self._parts.of(f"{tool.path}.{key}", "tools", members, roles.TOOLS)
                else:
                    yield tool

    def _system(self) -> list[Block]:
        blocks = []
        for path in ANY_API.system:
            blocks += self._parts.of(path, "system", value_at(self._request, path), roles.SYSTEM)
        return without_marker_blocks(blocks)

    def _conversation(self) -> Iterator[Block]:
        messages = self._request[self._key]
        if previous := self._request.get(_PREVIOUS):
            yield Block(_PREVIOUS, "assistant", str(previous), roles.ASSISTANT)
        if not isinstance(messages, list):
            yield from self._parts.of(self._key, "user", messages, roles.USER)
            return
        # A turn of Gemini's without a role is the user's.
        unnamed = "user" if self._key in gemini.SHAPE.messages else ""
        for index, message in enumerate(messages):
            path, speaker = f"{self._key}[{index}]", str(message.get("role") or unnamed)
            role = _ROLES.get(speaker, roles.USER)
            if reasoning := message.get(REASONING):
                yield Block(f"{path}.{REASONING}", speaker, reasoning, role, ends_message=False)
            yield from self._parts.of_message(path, speaker, message, role)

    def _as_claude_keeps(self, conversation: list[Block], tools: list[Block]) -> list[Block]:
        if self._model and self._model.body_rules.drops_thinking:
            conversation = claude.without_old_thinking(conversation)
        if deferred := list(filter(_is_deferred, tools)):
            conversation = claude.with_found_tools(conversation, deferred)
        return conversation

    def _settings_of_messages(self, conversation: list[Block]) -> list[Block]:
        settings = list(self._settings.blocks(ANY_API.settings_before_messages))
        if self._is_claude:
            settings += claude.images(conversation)
        return settings


def _with_beginnings(blocks: list[Block]) -> list[Block]:
    """Returns the blocks, of which each that goes on with the message before it says so."""
    marked = blocks[:1]
    for before, block in pairwise(blocks):
        goes_on = not (before.ends_message or before.is_setting) and before.speaker == block.speaker
        marked.append(block._replace(begins_message=False) if goes_on else block)
    return marked


def _is_deferred(tool: Block) -> bool:
    return isinstance(tool.content, dict) and tool.content.get("defer_loading") is True
