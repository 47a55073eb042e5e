"""The keys that say how a client calls the provider. A sub-agent can have its own."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from cachecast.core import quantities
from cachecast.core.errors import InputError, shown
from cachecast.core.quantities import (
    MINUTE,
    POSITIVE,
    Count,
    Rate,
    Seconds,
    Share,
    StatedRate,
    at_most,
)
from cachecast.core.settings import Settings
from cachecast.traffic.segment import Name, Names

MOST_PINGS = 1000
_LONGEST_NAME = 200
# Shares typed in whole percent may be this far from adding up.
_ROUNDING = 0.011


class KeepAlive(Settings):
    """Pings that keep an idle prefix in the cache."""

    every: Annotated[Seconds, Field(ge=1)]
    max_pings: Annotated[Count, at_most(MOST_PINGS)] = 11


class CacheKey(Settings):
    """OpenAI's `prompt_cache_key`. Past `limit` in a minute, a key spills to another machine."""

    by: Names = Field(default_factory=list)
    limit: Annotated[Rate, POSITIVE] = StatedRate(15, MINUTE)


class ModelMix(Settings):
    """Several models, of which one is drawn for each request, turn or conversation."""

    mix: Annotated[dict[Name, Share], Field(min_length=1, max_length=20)]
    per: Annotated[Literal["request", "turn", "conversation"], BeforeValidator(quantities.word)] = (
        "turn"
    )

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        total = sum(self.mix.values())
        if abs(total - 1) > _ROUNDING:
            raise InputError(f"the shares add up to {total:.0%}, not 100%", "mix")
        return self


def _read_models(value: Any) -> str | ModelMix:
    if isinstance(value, dict | ModelMix):
        return ModelMix.parse(value)
    if not isinstance(value, str) or not 0 < len(value) <= _LONGEST_NAME:
        raise InputError(f"{shown(value)} is not a model's name, like claude-sonnet-4-6")
    return value


def _written_models(value: str | ModelMix) -> Any:
    if isinstance(value, str):
        return value
    return value.model_dump(exclude_unset=True)


Models = Annotated[
    str | ModelMix,
    PlainValidator(_read_models, json_schema_input_type=str | ModelMix),
    PlainSerializer(_written_models),
]
