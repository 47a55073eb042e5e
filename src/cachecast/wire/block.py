"""A request as the blocks that are cached, in their order."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from cachecast.core.roles import SYSTEM, USER
from cachecast.providers.markers import Marker
from cachecast.providers.model import Api
from cachecast.wire.attachments import Attachment

Json = dict[str, Any]


class Block(NamedTuple):
    """A tool, a piece of a message, or a setting that is part of the prefix."""

    path: str
    speaker: str
    content: Any
    """Text, or the block without its marker."""
    role: int = USER
    marker: Marker = False
    ends_message: bool = True
    is_setting: bool = False
    attachments: tuple[Attachment, ...] = ()
    begins_message: bool = True
    """A message's overhead counts here, so that a prefix has one length whatever follows it."""

    @property
    def text(self) -> str:
        """Returns its content as text, which takes time for a block that is not plain text."""
        if isinstance(self.content, str):
            return self.content
        return json.dumps(self.content, ensure_ascii=False, separators=(",", ":"))


class Continuation(NamedTuple):
    """A request's reference to an earlier response, whose turns the provider has kept."""

    response_id: str
    position: int
    """Which block stands for those turns."""


@dataclass(frozen=True)
class Body:
    """One request."""

    blocks: list[Block]
    head: int
    """How many blocks come before the conversation."""
    auto: Marker | None
    """The provider's own breakpoint. None leaves it to the model's default."""
    continues: Continuation | None
    can_be_continued: bool
    api: Api
    unseen: tuple[str, ...] = ()
    """Its keys by which the provider adds to the prompt or edits it."""
    only_warms: bool = False
    """It asks for no reply."""
    retention: object = None
    """What it has under OpenAI's `prompt_cache_retention`."""

    @property
    def is_empty(self) -> bool:
        """Returns whether it has nothing but settings."""
        return all(block.is_setting for block in self.blocks)


class _Part(Protocol):
    @property
    def is_setting(self) -> bool: ...

    @property
    def role(self) -> int: ...


Part = TypeVar("Part", bound=_Part)


def continued(
    own: Sequence[Part], head: int, position: int, earlier: Sequence[Part], reply: Part
) -> list[Part]:
    """Returns a request's parts with the earlier turns and their reply in place of the reference.

    `head` of its `own` parts come before the conversation, and the reference is at `position`. The
    request keeps its own head and settings: the provider does not carry those over.
    """
    turns = [part for part in earlier if not part.is_setting]
    turns = with_settings([*turns, reply], own[head:position])
    return [*own[:head], *turns, *own[position + 1 :]]


def with_settings(turns: Sequence[Part], settings: Sequence[Part]) -> list[Part]:
    """Returns the turns with their settings, which come after any opening system messages."""
    at = next((index for index, part in enumerate(turns) if part.role != SYSTEM), None)
    if at is None:
        return list(turns)
    return [*turns[:at], *settings, *turns[at:]]
