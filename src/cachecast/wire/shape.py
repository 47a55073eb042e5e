"""How an API lays out a request."""

from dataclasses import dataclass, fields


@dataclass(frozen=True)
class Shape:
    """The names that an API uses. A dotted path leads into the body."""

    messages: tuple[str, ...] = ()
    """The key of the list of messages, each with a `role` and a `content`."""
    text_or_messages: tuple[str, ...] = ()
    """The same, where one text may stand for the list. Such a key counts only beside `model`."""
    tools: tuple[str, ...] = ()
    system: tuple[str, ...] = ()
    settings_before_tools: tuple[str, ...] = ()
    settings_before_system: tuple[str, ...] = ()
    settings_before_messages: tuple[str, ...] = ()
    """These three are part of the prefix, so a change in one loses all that comes after it."""
    marker_keys: tuple[str, ...] = ()
    """The keys by which a block asks for a breakpoint."""
    marker_blocks: tuple[str, ...] = ()
    """The keys of blocks that are no content, but mark the block before them."""
    tool_use_types: tuple[str, ...] = ()
    tool_result_types: tuple[str, ...] = ()

    def __or__(self, other: "Shape") -> "Shape":
        both = {}
        for field in fields(self):
            names = getattr(self, field.name) + getattr(other, field.name)
            both[field.name] = tuple(dict.fromkeys(names))
        return Shape(**both)
