"""The settings of a request that are part of its prefix, as blocks."""

from collections.abc import Iterable, Iterator
from typing import Any

from cachecast.core.roles import TOOLS
from cachecast.providers.body_rules import BodyRules
from cachecast.providers.model import Model
from cachecast.wire.apis import ANY_API
from cachecast.wire.block import Block, Json

HAS_TOOLS, HAS_IMAGES = "tools", "images"
"""The names of two settings that no key states."""

# Only Claude has these in its prefix. OpenAI offers them as the way to keep a cache.
CHOICES_OF_TOOLS = ("tool_choice", "toolConfig.toolChoice")
_CACHE_KEY = "prompt_cache_key"


def value_at(request: Json, path: str) -> Any:
    """Returns the request's value at a path like "tools" or "toolConfig.tools", or None."""
    value: Any = request
    for key in path.split("."):
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def setting(name: str, value: Any, path: str | None = None) -> Block:
    """Returns the block of a setting."""
    return Block(path or name, name, value, TOOLS, ends_message=False, is_setting=True)


def enables_thinking(block: Block) -> bool:
    """Returns whether the block is the setting that gives Claude a budget for thinking."""
    if not (block.is_setting and block.path in ANY_API.thinking):
        return False
    return isinstance(block.content, dict) and block.content.get("type") == "enabled"


class Settings:
    """Reads one request's settings. A default that is stated counts as not set."""

    def __init__(self, request: Json, model: Model | None, is_claude: bool) -> None:
        self._request = request
        self._rules = model.body_rules if model else BodyRules()
        self._idle: list[str] = []
        if not is_claude:
            self._idle += CHOICES_OF_TOOLS
        if model and model.listing and not model.takes_cache_key:
            self._idle.append(_CACHE_KEY)

    def blocks(self, paths: Iterable[str]) -> Iterator[Block]:
        """Yields a block for each of these settings that the request has."""
        for path in paths:
            if (value := self._value(path)) is not None:
                yield setting(path, value)

    def _value(self, path: str) -> Any:
        value = value_at(self._request, path)
        if value is None or path in self._idle or self._is_default(path, value):
            return None
        if isinstance(value, dict):  # the provider parses it, so the order of its keys is free
            return dict(sorted(value.items()))
        return value

    def _is_default(self, path: str, value: Any) -> bool:
        if path in ANY_API.efforts:
            return bool(value == self._rules.effort)
        if path in ANY_API.thinking:
            return bool(value == {"type": "adaptive" if self._rules.thinks else "disabled"})
        return (path, value) in ANY_API.defaults
