"""A prompt is a list of segments, in the order sent."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from cachecast import quantities
from cachecast.distributions import Length
from cachecast.providers.rules import MarkerField
from cachecast.quantities import POSITIVE, Count, Seconds, at_most
from cachecast.settings import Settings

Role = Literal["user", "tools", "system", "assistant", "tool_use", "tool_result"]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Names = Annotated[
    list[Name],
    BeforeValidator(
        lambda value: value if isinstance(value, list) else [value],
        json_schema_input_type=str | list[str],
    ),
]


def role_name(value: object) -> object:
    name = quantities.word(value)
    return "system" if name == "developer" else name


class Segment(Settings):
    name: Name
    tokens: Length
    per: Names = Field(default_factory=list)
    every: Annotated[Seconds, POSITIVE] | None = None
    cache: MarkerField = False
    blocks: Annotated[Count, POSITIVE, at_most(10_000)] = 1
    role: Annotated[Role, BeforeValidator(role_name)] = "user"
    pinned: bool = False


Prompt = Annotated[list[Segment], Field(min_length=1, max_length=200)]
