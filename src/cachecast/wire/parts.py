"""Turns the parts of a message, and tools, into blocks."""

from collections.abc import Iterable
from typing import Any

from cachecast.core import roles
from cachecast.providers.markers import Marker, marker
from cachecast.wire.apis import ANY_API
from cachecast.wire.attachments import Attachment, detached, without_opaque
from cachecast.wire.block import Block, Json

_TOOL_ROLES = {
    **dict.fromkeys(ANY_API.tool_use_types, roles.TOOL_USE),
    **dict.fromkeys(ANY_API.tool_result_types, roles.TOOL_RESULT),
}
# What a reply's text comes with, and keeps when it is sent back.
_BESIDE_TEXT = {"type", "text", "annotations", "logprobs"}


class Parts:
    """Reads the parts of one request. `default` is what a marker asks for unless it says more."""

    def __init__(self, default: Marker) -> None:
        self._default = default

    def of_message(self, path: str, speaker: str, message: Json, role: int) -> list[Block]:
        """Returns the blocks of a message. A marker on the message itself goes to the last one."""
        if not any(key in message for key in (*ANY_API.message_parts, *ANY_API.message_calls)):
            return self._of_item(path, speaker, message, role)
        blocks = []
        for key in ANY_API.message_parts:
            blocks += self.of(f"{path}.{key}", speaker, message.get(key), role)
        for key in ANY_API.message_calls:
            blocks += self.of(f"{path}.{key}", speaker, message.get(key), roles.TOOL_USE)
        if blocks and message.get("cache_control"):
            asked = marker_of(message["cache_control"], self._default)
            blocks[-1] = blocks[-1]._replace(marker=asked)
        return blocks

    def _of_item(self, path: str, speaker: str, item: Json, role: int) -> list[Block]:
        """Returns an item of the Responses API as a block, and then those of any tool's output."""
        output = item.get("output")
        if item.get("type") not in ANY_API.tool_result_types or not isinstance(output, str | list):
            return [self.block(path, speaker, item, role, ends_message=True)]
        rest = {key: value for key, value in item.items() if key != "output"}
        opening = self.block(path, speaker, rest, role, ends_message=not output)
        blocks = [opening._replace(marker=False)]
        blocks += self.of(f"{path}.output", speaker, output, roles.TOOL_RESULT)
        blocks[-1] = blocks[-1]._replace(marker=blocks[-1].marker or opening.marker)
        return blocks

    def of(self, path: str, speaker: str, content: Any, role: int) -> list[Block]:
        """Returns a block for each item of a list, or one block for any other content."""
        if not content:
            return []
        if not isinstance(content, list):
            return [self.block(path, speaker, content, role, ends_message=True)]
        return [
            self.block(
                f"{path}[{index}]", speaker, part, role, ends_message=index + 1 == len(content)
            )
            for index, part in enumerate(content)
        ]

    def block(self, path: str, speaker: str, part: Any, role: int, ends_message: bool) -> Block:
        """Returns one part as a block, with its marker and attachments taken out of its content."""
        if not isinstance(part, dict):
            return Block(path, speaker, part, role, ends_message=ends_message)
        asked = marker_of(_marker_field(part), self._default)
        content = _without_marker(part)
        # A block of nothing but text is the same content as that text in a bare string.
        if content.keys() <= _BESIDE_TEXT and isinstance(content.get("text"), str):
            return Block(f"{path}.text", speaker, content["text"], role, asked, ends_message)
        if role != roles.TOOLS:
            role = _TOOL_ROLES.get(type_of(content), role)
        if role == roles.TOOL_RESULT and isinstance(content.get("content"), list):
            inner = content["content"]
            asked = asked or self._last_marker(inner)
            content["content"] = _plain_result(inner)
        attachments: tuple[Attachment, ...] = ()
        # Schemas and arguments are text, whatever their keys.
        if role == roles.TOOL_USE:
            content = without_opaque(content)
        elif role != roles.TOOLS:
            content, attachments = detached(content)
        return Block(path, speaker, content, role, asked, ends_message, attachments=attachments)

    def _last_marker(self, parts: list[Any]) -> Marker:
        """Returns the last marker within a tool's result, which counts as the result's own."""
        fields = [_marker_field(part) for part in parts if isinstance(part, dict)]
        return marker_of(next(filter(None, reversed(fields)), None), self._default)


def type_of(content: Any) -> str:
    """Returns the type of a block's content. Converse and Gemini name it by its first key."""
    if not isinstance(content, dict):
        return "text"
    return str(content.get("type") or next(iter(content), ""))


def marker_of(control: Any, default: Marker) -> Marker:
    """Returns the marker that an object like `cache_control` asks for, or False if it is None."""
    if control is None:
        return False
    if control.get("ttl"):
        return marker(control["ttl"])
    return default


def without_marker_blocks(blocks: Iterable[Block]) -> list[Block]:
    """Moves the marker of each block that is only a marker to the block before it."""
    kept: list[Block] = []
    for block in blocks:
        key = None
        if isinstance(block.content, dict):
            key = next((key for key in ANY_API.marker_blocks if key in block.content), None)
        if key is None:
            kept.append(block)
        elif kept:
            asked = marker_of(block.content[key], default=True)
            kept[-1] = kept[-1]._replace(marker=asked, ends_message=block.ends_message)
    return kept


def _marker_field(part: Json) -> Any:
    """Returns what the part has under any API's key for a marker, or None."""
    for key in ANY_API.marker_keys:
        if part.get(key):
            return part[key]
    return None


def _without_marker(part: Json) -> Json:
    """Returns a block's fields in sorted order, without its marker and those that are null.

    The provider parses these fields, so their order does not matter. The order inside them does.
    """
    return {
        key: part[key]
        for key in sorted(part)
        if key not in ANY_API.marker_keys and part[key] is not None
    }


def _plain_result(parts: list[Any]) -> Any:
    """Returns the parts of a tool's result without markers, or its text if that is all it has."""
    parts = [_without_marker(part) if isinstance(part, dict) else part for part in parts]
    if len(parts) == 1 and isinstance(parts[0], dict) and parts[0].keys() == {"type", "text"}:
        return parts[0]["text"]
    return parts
