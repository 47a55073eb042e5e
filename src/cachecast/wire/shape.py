"""How an API lays out a request."""

from dataclasses import dataclass, fields

Default = tuple[str, object]
"""A setting's path, and a value that means the same as leaving it out."""


@dataclass(frozen=True)
class Shape:
    """The names that an API uses. A dotted path leads into the body."""

    messages: tuple[str, ...] = ()
    """The key of the list of messages."""
    text_or_messages: tuple[str, ...] = ()
    """The same, where one text may stand for the list. Such a key counts only beside `model`."""
    message_parts: tuple[str, ...] = ()
    """The keys of a message that hold its blocks, in the order of the prompt."""
    message_calls: tuple[str, ...] = ()
    """Those that hold its calls of tools, which come after the others."""
    tools: tuple[str, ...] = ()
    tool_groups: tuple[str, ...] = ()
    """The keys under which one item of the tools lists several."""
    system: tuple[str, ...] = ()
    settings_before_tools: tuple[str, ...] = ()
    settings_before_system: tuple[str, ...] = ()
    settings_before_messages: tuple[str, ...] = ()
    """These three are part of the prefix, so a change in one loses all that comes after it."""
    defaults: tuple[Default, ...] = ()
    efforts: tuple[str, ...] = ()
    thinking: tuple[str, ...] = ()
    """The defaults of these two kinds of settings depend on the model."""
    marker_keys: tuple[str, ...] = ()
    """The keys by which a block asks for a breakpoint."""
    marker_blocks: tuple[str, ...] = ()
    """The keys of blocks that are no content, but mark the block before them."""
    tool_use_types: tuple[str, ...] = ()
    tool_result_types: tuple[str, ...] = ()
    thinking_types: tuple[str, ...] = ()
    kept_elsewhere: tuple[str, ...] = ()
    """The keys by which the provider adds to the prompt or edits it, unseen in the body."""

    def __or__(self, other: "Shape") -> "Shape":
        both = {}
        for field in fields(self):
            own = getattr(self, field.name)
            new = tuple(name for name in getattr(other, field.name) if name not in own)
            both[field.name] = own + new
        return Shape(**both)
