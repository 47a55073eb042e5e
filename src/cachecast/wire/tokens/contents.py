"""What a model is shown of a call, a result or any other block that is sent as JSON."""

import json
from dataclasses import dataclass, field
from typing import Any

from cachecast.wire.attachments import is_digest

# These say what a block is, or where it belongs. The template has its own marks for that.
_NOT_SHOWN = frozenset(
    """type role status phase id tool_use_id toolUseId call_id tool_call_id caller citations
    annotations logprobs extra_content format media_type mimeType mime_type detail url image_url
    document_url fileUri file_uri file_id""".split()
)
_ARGUMENTS = frozenset(("input", "args", "response", "json"))
_FOUND_TOOLS = "tools"


@dataclass
class Contents:
    """A block's strings without their escapes, and how many arguments they are the parts of."""

    strings: list[str] = field(default_factory=list)
    arguments: int = 0

    def add(self, node: Any) -> None:
        """Adds all that is shown of a JSON value."""
        if isinstance(node, str):
            if not is_digest(node):
                self.strings.append(node)
        elif isinstance(node, list):
            for item in node:
                self.add(item)
        # Of OpenAI's reasoning, a request shows only a summary, which is not billed.
        elif isinstance(node, dict) and node.get("type") != "reasoning":
            for key, value in node.items():
                self._add_field(key, value)

    def _add_field(self, key: str, value: Any) -> None:
        if key in _ARGUMENTS and isinstance(value, dict):
            self.arguments += len(value)
            for name, argument in value.items():
                self.strings += (str(name), _as_text(argument))
        elif key == _FOUND_TOOLS:
            self.strings.append(_as_text(value))
        elif key not in _NOT_SHOWN:
            self.add(value)


def contents_of(content: Any) -> Contents:
    """Returns what is shown of a block's content."""
    contents = Contents()
    contents.add(content)
    return contents


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)
