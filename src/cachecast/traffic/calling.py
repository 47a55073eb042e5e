"""How a client calls the provider: which model, and what it does to keep the cache warm."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from cachecast.core import quantities
from cachecast.core.errors import InputError, shown
from cachecast.core.quantities import POSITIVE, Count, Rate, Seconds, Share, at_most
from cachecast.core.settings import Settings
from cachecast.traffic.segment import Name, Names


class KeepAlive(Settings):
    every: Annotated[Seconds, Field(ge=1)]
    max_pings: Annotated[Count, at_most(1000)] = 11


class CacheKey(Settings):
    """OpenAI's `prompt_cache_key`. Past `limit` in a minute, a key spills to another machine."""

    by: Names = Field(default_factory=list)
    limit: Annotated[Rate, POSITIVE] = 15 / 60


class ModelMix(Settings):
    mix: Annotated[dict[Name, Share], Field(min_length=1, max_length=20)]
    per: Annotated[Literal["request", "turn", "conversation"], BeforeValidator(quantities.word)] = (
        "turn"
    )

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if abs((total := sum(self.mix.values())) - 1) > 0.011:
            raise InputError(f"the shares add up to {total:.0%}, not 100%", "mix")
        return self


def _models(value: Any) -> str | ModelMix:
    if isinstance(value, dict | ModelMix):
        return ModelMix.parse(value)
    if not isinstance(value, str) or not 0 < len(value) <= 200:
        raise InputError(f"{shown(value)} is not a model's name, like claude-sonnet-4-6")
    return value


Models = Annotated[
    str | ModelMix,
    PlainValidator(_models, json_schema_input_type=str | ModelMix),
    PlainSerializer(lambda v: v if isinstance(v, str) else v.model_dump(exclude_unset=True)),
]


def ping_interval(lifetime: float) -> float:
    """Just inside the lifetime, with some seconds to spare for a slow connection."""
    return math.floor(lifetime - (60 if lifetime >= 600 else min(10, lifetime / 10)))
