"""A prompt is a list of segments, in the order sent."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cachecast.core import quantities
from cachecast.core.errors import InputError
from cachecast.core.quantities import POSITIVE, Count, Seconds, Share, at_most
from cachecast.core.random_fields import Length, length
from cachecast.core.settings import Settings
from cachecast.providers.markers import MarkerField
from cachecast.traffic.history import BLOCKS_PER_CALL, Breakpoints, Compact, Trim, named_breakpoints

Role = Literal["user", "tools", "system", "assistant", "tool_use", "tool_result"]
Name = Annotated[str, Field(min_length=1, max_length=200)]
_NOT_FOR_HISTORIES = {"tokens", "file", "per", "every", "changes", "role", "warm"}
_ONLY_FOR_HISTORIES = {"trim", "compact", "breakpoints"}


def _as_list(value: object) -> object:
    if isinstance(value, list):
        return value
    return [value]


Names = Annotated[list[Name], BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
NamedBreakpoints = Annotated[
    Breakpoints, BeforeValidator(named_breakpoints, json_schema_input_type=str | Breakpoints)
]


def role_name(value: object) -> object:
    """Returns a role by the name that scenarios use for it."""
    name = quantities.word(value)
    if name == "developer":
        return "system"
    return name


class Segment(Settings):
    """A stretch of a prompt whose content varies alike."""

    name: Name
    tokens: Length = length(0)
    file: Annotated[str, Field(min_length=1)] | None = None
    """A text file, relative to the scenario, whose tokens it has."""
    adds: Length | None = None
    """Makes it the history: each turn appends the last reply and this many tokens."""
    per: Names = Field(default_factory=list)
    every: Annotated[Seconds, Field(ge=0.001)] | None = None
    changes: Share = 0.0
    """The chance that a request finds its content replaced."""
    cache: MarkerField = False
    blocks: Annotated[Count, POSITIVE, at_most(10_000)] | None = None
    role: Annotated[Role, BeforeValidator(role_name)] = "user"
    warm: bool = False
    """Traffic outside the scenario keeps the prefix up to here in the cache."""
    pinned: bool = False
    trim: Trim | None = None
    compact: Compact | None = None
    breakpoints: NamedBreakpoints | None = None

    @model_validator(mode="after")
    def _history_or_not(self) -> Self:
        """Requires the keys of a plain segment or those of a history, and refuses a mix."""
        stated_keys = self.model_fields_set
        if not stated_keys & {"tokens", "file", "adds"}:
            raise InputError("needs the key 'tokens' or 'file', or 'adds' for a history")
        if {"tokens", "file"} <= stated_keys:
            raise InputError("give tokens or file, not both")
        if self.adds and stated_keys & _NOT_FOR_HISTORIES:
            key = min(stated_keys & _NOT_FOR_HISTORIES)
            raise InputError("does not go with `adds`; put it in a segment of its own", key)
        if not self.adds and stated_keys & _ONLY_FOR_HISTORIES:
            key = min(stated_keys & _ONLY_FOR_HISTORIES)
            raise InputError("is for a history: a segment with `adds` in place of `tokens`", key)
        if self.trim and self.compact:
            raise InputError("give trim or compact, not both")
        return self

    @property
    def block_count(self) -> int:
        """Returns the content blocks that it takes up, or that a turn adds to a history."""
        if self.blocks:
            return self.blocks
        if self.adds:
            return BLOCKS_PER_CALL
        return 1


def history_at(prompt: list[Segment]) -> int | None:
    """Returns the position of the prompt's history, if it has one."""
    return next((index for index, segment in enumerate(prompt) if segment.adds), None)


def _well_formed(prompt: list[Segment]) -> list[Segment]:
    """Returns the prompt, or raises InputError if a name repeats or it has two histories."""
    for index, segment in enumerate(prompt):
        if any(other.name == segment.name for other in prompt[:index]):
            raise InputError("an earlier segment has this name; rename one", index)
        if segment.adds and any(other.adds for other in prompt[:index]):
            raise InputError("a prompt has one history, and an earlier segment is it", index)
    return prompt


Prompt = Annotated[list[Segment], Field(min_length=1, max_length=200), AfterValidator(_well_formed)]
