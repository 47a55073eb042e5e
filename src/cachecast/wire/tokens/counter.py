"""How many tokens a model counts in a text, a block or a body."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from cachecast.core.arrays import Floats, Ints
from cachecast.core.outlook import Range
from cachecast.core.roles import SYSTEM, TOOL_RESULT, TOOL_USE, TOOLS
from cachecast.providers import catalogue
from cachecast.providers.model import Api, Model
from cachecast.providers.tokenizers import Tokenizer, product_of
from cachecast.wire.apis import ANY_API
from cachecast.wire.attachments import Attachment
from cachecast.wire.block import Block, Body
from cachecast.wire.parts import type_of
from cachecast.wire.settings import CHOICES_OF_TOOLS, HAS_TOOLS
from cachecast.wire.tokens.contents import contents_of
from cachecast.wire.tokens.overheads import Overheads, learnt_overheads
from cachecast.wire.tokens.published import Published, published, spread_of_unknown_model
from cachecast.wire.tokens.text import learnt_weights, text_weights

_USUAL_TOKENIZERS: dict[Api, str] = {"anthropic": "claude", "openai": "openai", "gemini": "gemini"}
_FORCED_CHOICES = ("any", "tool", "required", "function")
# How the names of all the APIs' settings for an output schema end.
_SCHEMAS = ("format", "Format", "schema", "Schema")
# A tool's name and description are shown, however briefly its template writes the rest.
_LEAST_SHARE_OF_TOOL = 0.1


@dataclass(frozen=True)
class Counter:
    """Estimates the counts of one model."""

    name: str
    spread: Range
    """What a true count can be, as a multiple of the estimate."""
    weights: str
    """The tokenizer whose learnt weights it counts text with."""
    factor: float
    """Its tokens for each one of that tokenizer's."""
    overheads: Overheads
    published: Published

    @property
    def framing(self) -> float:
        """Returns the tokens that the provider adds after the last block."""
        return self.overheads.framing

    def running(self, text: bytes, ends: Ints) -> Floats:
        """Returns the tokens of UTF-8 text up to each of these rising offsets.

        Each count depends only on the bytes before its offset.
        """
        return text_weights(self.weights).running(text, ends) * self.factor

    def of_text(self, text: str) -> float:
        """Returns the tokens of a plain text."""
        return self._of_bytes(text.encode(errors="replace"))

    def scale(self, block: Block) -> float:
        """Returns the tokens that are billed for each one in the block's text."""
        if block.is_setting:
            return self.overheads.schema_share if _is_schema(block) else 0.0
        if isinstance(block.content, str):
            return 1.0
        return self._of_content(block) / (self.of_text(block.text) or 1.0)

    def extra(self, block: Block) -> float:
        """Returns the block's tokens beyond its text: overheads, images and files."""
        if block.is_setting:
            return self._of_setting(block)
        if block.role == TOOLS:
            return self.published.built_in_tool(type_of(block.content))
        return self._around(block) + sum(map(self._of_attachment, block.attachments))

    def of_block(self, block: Block) -> float:
        """Returns all the tokens of a block: those of its text times `scale`, and `extra`."""
        return self._of_content(block) + self.extra(block)

    def of_body(self, body: Body) -> float:
        """Returns the tokens of a whole prompt."""
        return sum(map(self.of_block, body.blocks)) + self.framing

    def _of_bytes(self, text: bytes) -> float:
        return text_weights(self.weights).total(text) * self.factor

    def _of_content(self, block: Block) -> float:
        """Returns the tokens of the block's content, as the template writes it."""
        if block.is_setting:
            if not _is_schema(block):
                return 0.0
            return self.overheads.schema_share * self.of_text(block.text)
        if isinstance(block.content, str):
            return self.of_text(block.content)
        if block.role == TOOLS:
            return self._of_tool(block)
        contents = contents_of(block.content)
        shown = self.of_text(" ".join(contents.strings))
        return shown + contents.arguments * self.overheads.argument

    def _of_tool(self, tool: Block) -> float:
        if self.published.built_in_tool(type_of(tool.content)):
            return 0.0
        text = tool.text
        tokens = self.of_text(text)
        # Searching the text is far quicker than walking the schema.
        as_written = (
            tokens
            + self.overheads.tool
            + self.overheads.tool_key * text.count('":')
            + self.overheads.tool_description * text.count('"description":')
            + self.overheads.no_parameters * text.count('"properties":{}')
        )
        return max(as_written, tokens * _LEAST_SHARE_OF_TOOL)

    def _around(self, block: Block) -> float:
        """Returns the template's tokens around a piece of a message."""
        tokens = 0.0
        if block.role == TOOL_USE:
            tokens += self.overheads.call
        if _begins_result(block):
            tokens += self.overheads.result
        if block.begins_message:
            tokens += self.overheads.system if block.role == SYSTEM else self.overheads.message
        return tokens

    def _of_attachment(self, attachment: Attachment) -> float:
        if attachment.is_image:
            return self.published.image.tokens(attachment)
        return attachment.pages * self.published.page + self._of_bytes(attachment.text)

    def _of_setting(self, setting: Block) -> float:
        """Returns the tokens of what the provider writes into the prompt for a setting."""
        name, value, known = setting.speaker, setting.content, self.published
        if name == HAS_TOOLS and value in ANY_API.text_or_messages:
            return known.tools_preamble  # the Responses API bills none of its own
        if name == HAS_TOOLS:
            return known.tools_preamble + self.overheads.tools
        if name in CHOICES_OF_TOOLS and _name_of(value) in _FORCED_CHOICES:
            return max(known.forced_preamble - known.tools_preamble, 0.0)
        if name in ANY_API.thinking and _name_of(value) != "disabled":
            return self.overheads.thinking
        if name == "web search":
            return sum(known.built_in_tool(type_of(tool)) for tool in value)
        if name == "citations":
            return known.citations
        return self.overheads.schema if _is_schema(setting) else 0.0


def _name_of(choice: Any) -> str:
    return choice if isinstance(choice, str) else type_of(choice)


def _is_schema(setting: Block) -> bool:
    if not setting.speaker.endswith(_SCHEMAS):
        return False
    return _name_of(setting.content) != "json_object"


def _begins_result(block: Block) -> bool:
    """Returns whether a block is a tool's result, and not a further part of one."""
    if block.role != TOOL_RESULT:
        return False
    if isinstance(block.content, str):  # Chat Completions has a message for each result
        return bool(block.speaker) and block.begins_message
    return True


def counter_for(model: Model | None, api: Api | None = None) -> Counter:
    """Returns the counter of a model or, if that is not known, the usual one of an API."""
    if model and model.tokenizer:
        return _counter(model.tokenizer, model.identity.listed_name)
    return _usual_counter(api or "openai")


@cache
def _usual_counter(api: Api) -> Counter:
    tokenizer = catalogue.tokenizer(_USUAL_TOKENIZERS[api])
    return _counter(tokenizer, "", spread_of_unknown_model(api))


@cache
def _counter(tokenizer: Tokenizer, listed_name: str, *doubts: Range) -> Counter:
    """Returns a counter with the weights of the tokenizer, or of the nearest above it with any."""
    entry = published(tokenizer.key, listed_name)
    factors = [entry.spread, *doubts]
    weighed = tokenizer
    while weighed.parent and weighed.key not in learnt_weights():
        factors.append(weighed.factor)
        weighed = weighed.parent
    best, likely, worst = product_of(factors)
    return Counter(
        name=tokenizer.name,
        spread=Range(best / likely, 1.0, worst / likely),
        weights=weighed.key,
        factor=likely,
        overheads=learnt_overheads().get(entry.template, Overheads()),
        published=entry,
    )
