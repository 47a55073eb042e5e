"""What Claude leaves out of a prompt, and what in its messages reaches back into the prefix.

The sources are Anthropic's pages on prompt caching, tool search and gateways, read on 2027-01-01.
"""

from collections.abc import Iterator
from typing import Any

from cachecast.core.roles import TOOL_RESULT, USER
from cachecast.wire.apis import ANY_API
from cachecast.wire.block import Block, Json
from cachecast.wire.parts import type_of
from cachecast.wire.settings import HAS_IMAGES, setting

_ATTRIBUTION = "x-anthropic-billing-header"
_SWITCHED_TOOLS = ("web_search_", "web_fetch_")


def without_attribution(system: list[Block]) -> list[Block]:
    """Returns the system blocks without Claude Code's first one, which the Claude API removes."""
    first = system[0].content if system else None
    if isinstance(first, str) and first.startswith(_ATTRIBUTION) and "\n" not in first.strip():
        return system[1:]
    return system


def with_web_search_last(tools: list[Block]) -> list[Block]:
    """Returns the plain tools, and then any for the web as one setting, which keeps the others."""
    plain: list[Block] = []
    switches = []
    for tool in tools:
        if not type_of(tool.content).startswith(_SWITCHED_TOOLS):
            plain.append(tool)
            continue
        switches.append(tool)
        if plain and tool.marker:
            plain[-1] = plain[-1]._replace(marker=tool.marker)
    if not switches:
        return plain
    return [*plain, setting("web search", [tool.content for tool in switches], switches[0].path)]


def citations(conversation: list[Block]) -> list[Block]:
    """Returns the setting that is on once any document asks for citations, if one does."""
    for block in conversation:
        if any(_cites(part) for part in _with_inner_parts(block.content)):
            return [setting("citations", True, f"{block.path}.citations")]
    return []


def images(conversation: list[Block]) -> list[Block]:
    """Returns the setting that is on once the prompt has any image, if it has."""
    for block in conversation:
        if any(attachment.is_image for attachment in block.attachments):
            return [setting(HAS_IMAGES, True, block.path)]
    return []


def without_old_thinking(conversation: list[Block]) -> list[Block]:
    """Returns the blocks without the thinking that comes before the user's last plain turn."""
    turns = [index for index, block in enumerate(conversation) if block.role == USER]
    last_turn = max(turns, default=0)
    return [
        block
        for index, block in enumerate(conversation)
        if index > last_turn or type_of(block.content) not in ANY_API.thinking_types
    ]


def with_found_tools(conversation: list[Block], deferred: list[Block]) -> list[Block]:
    """Returns the blocks with each deferred tool's definition where a search has found it."""
    by_name = {tool.content.get("name"): tool.content for tool in deferred}
    blocks = []
    for block in conversation:
        if block.role == TOOL_RESULT or type_of(block.content) == "tool_search_tool_result":
            found = [by_name[name] for name in _references(block.content) if name in by_name]
            if found:
                block = block._replace(content=block.content | {"tools": found})
        blocks.append(block)
    return blocks


def _with_inner_parts(content: Any) -> Iterator[Json]:
    """Yields a block's content if it is an object, and any parts that it has as a tool's result."""
    if isinstance(content, dict):
        yield content
        if isinstance(content.get("content"), list):
            yield from (part for part in content["content"] if isinstance(part, dict))


def _cites(part: Json) -> bool:
    document = part.get("document")  # as Converse has it
    wanted = (document if isinstance(document, dict) else part).get("citations")
    return isinstance(wanted, dict) and wanted.get("enabled") is True


def _references(value: Any) -> Iterator[str]:
    """Yields the name in each `tool_reference` within a value."""
    if isinstance(value, dict) and value.get("type") == "tool_reference":
        yield str(value.get("tool_name"))
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _references(inner)
