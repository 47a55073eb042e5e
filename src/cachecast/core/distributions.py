"""Quantities that may be random, and the streams that they are drawn from."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from cachecast.core import quantities
from cachecast.core.arrays import Array, Floats
from cachecast.core.errors import InputError, unknown

_Z90 = 1.2815515655446004  # the standard normal's 90th percentile
_TAIL = 1e-9


class Streams:
    """One replication's randomness: a stream per name, so variants meet the same traffic."""

    def __init__(self, seed: int, replication: int) -> None:
        self._seed, self._replication = seed, replication
        self._open: dict[str, np.random.Generator] = {}

    def __getitem__(self, name: str) -> np.random.Generator:
        if name not in self._open:
            key = (self._replication, zlib.crc32(name.encode(errors="replace")))
            sequence = np.random.SeedSequence(self._seed, spawn_key=key)
            self._open[name] = np.random.Generator(np.random.SFC64(sequence))
        return self._open[name]

    @cached_property
    def salt(self) -> Array:
        """One random key, for draws that are made by hashing."""
        return self["salt"].integers(2**64, size=1, dtype=np.uint64)

    @property
    def used(self) -> bool:
        return bool(self._open)


@dataclass(frozen=True)
class Distribution:
    """`kind` is "fixed" or a key that users write. Whole ones never fall below `least`."""

    kind: str
    values: tuple[float, ...]
    whole: bool = False
    least: int = 0
    weights: tuple[float, ...] | None = None

    @cached_property
    def fixed(self) -> bool:
        return min(self.values) == max(self.values) and (
            self.kind != "exponential" or self.values[0] == self.least
        )

    @cached_property
    def mean(self) -> float:
        if self.kind == "lognormal" and not self.fixed:
            return self.values[0] * math.exp(self._sigma**2 / 2)
        return float(np.average(self.values, weights=self.weights))

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """All but one draw in a billion lie between these."""
        low, high = self.quantile(np.array([_TAIL, 1 - _TAIL]))
        return float(low), float(high)

    @property
    def _sigma(self) -> float:
        return math.log(self.values[1] / self.values[0]) / _Z90

    @cached_property
    def _steps(self) -> tuple[Floats, Floats]:
        """The values in order, and the share of draws up to each."""
        order = np.argsort(self.values)
        shares = np.array(self.weights or [1] * len(order), float)[order].cumsum()
        return np.array(self.values, float)[order], shares / shares[-1]

    def draw(self, streams: Streams, name: str, size: int) -> Array:
        if self.fixed:
            return np.full(size, self.values[0], np.int64 if self.whole else np.float64)
        return self.quantile(streams[name].random(size))

    def quantile(self, share: Floats) -> Array:
        """The value below which `share` of the draws fall."""
        values = self._continuous(share)
        if not self.whole:
            return np.minimum(values, quantities.LONGEST_TIME)
        return np.clip(np.floor(values + 0.5), self.least, quantities.MOST_TOKENS).astype(np.int64)

    def _continuous(self, share: Floats) -> Array:
        first, last = self.values[0], self.values[-1]
        if self.fixed:
            return np.full(len(share), float(first))
        if self.kind == "exponential" and self.whole:
            # Geometric, the exponential's whole twin: rounding would move the mean.
            return self.least + np.floor(-np.log1p(-share) / math.log1p(1 / (first - self.least)))
        if self.kind == "exponential":
            return -first * np.log1p(-share)
        if self.kind == "uniform":
            return first - self.whole / 2 + share * (last - first + self.whole)
        if self.kind == "lognormal":
            from scipy.special import ndtri

            return np.asarray(first * np.exp(self._sigma * ndtri(share)))
        return self._steps[0][self._steps[1].searchsorted(share, "right")]


def _arguments(kind: str, value: Any) -> list[Any]:
    if kind == "exponential":
        return [value]
    if kind == "uniform":
        if isinstance(value, list | tuple) and len(value) == 2:
            return list(value)
        raise InputError("needs its two ends, like [100, 500]")
    if kind == "lognormal":
        if isinstance(value, dict) and set(value) == {"median", "p90"}:
            return [value["median"], value["p90"]]
        raise InputError("needs exactly a median and a p90, like {median: 200, p90: 900}")
    if kind == "weighted":
        if (
            isinstance(value, list)
            and value
            and all(isinstance(p, list) and len(p) == 2 for p in value)
        ):
            return [item for item, _ in value]
        raise InputError("needs pairs of a value and its weight, like [[5s, 90], [10m, 10]]")
    if isinstance(value, list | tuple) and value:
        return list(value)
    raise InputError("needs a list of at least one value")


def _parse(value: Any, read: Callable[[object], float], whole: bool, least: int) -> Distribution:
    if isinstance(value, Distribution):
        return value
    kinds = ("exponential", "uniform", "lognormal", "samples", "weighted")
    if not isinstance(value, dict):
        kind, values = "fixed", [read(value)]
    elif len(value) != 1:
        raise InputError("a distribution has one key, like {exponential: 200}")
    elif (kind := next(iter(value))) not in kinds:
        raise InputError(unknown("distribution", kind, kinds))
    else:
        # A mean or a median of whole numbers need not be whole.
        fractional = whole and kind in ("exponential", "lognormal")
        try:
            items = _arguments(kind, value[kind])
            values = [
                quantities.number(item) if fractional and isinstance(item, float) else read(item)
                for item in items
            ]
        except InputError as error:
            raise error.under(kind) from None
    if min(values) < least:
        raise InputError(f"must be at least {least}")
    if max(values) > quantities.MOST_TOKENS and whole:
        raise InputError(f"is past the limit of {quantities.MOST_TOKENS:,}")
    if kind in ("uniform", "lognormal") and values[1] < values[0]:
        raise InputError("needs the smaller value first, or a p90 above the median", kind)
    if kind == "lognormal" and not values[1] <= 1000 * values[0]:
        raise InputError("needs a median above 0, and a p90 within 1,000 times that", kind)
    weights = tuple(_weight(weight) for _, weight in value[kind]) if kind == "weighted" else None
    return Distribution(kind, tuple(values), whole, least, weights)


def _weight(value: object) -> float:
    weight = quantities.number(value.removesuffix("%") if isinstance(value, str) else value)
    if not 0 < weight < 1e15:
        raise InputError("needs weights above 0", "weighted")
    return weight


def _dump(distribution: Distribution) -> Any:
    values = [value if distribution.whole else f"{value!r}s" for value in distribution.values]
    match distribution.kind:
        case "fixed":
            return values[0]
        case "exponential":
            return {"exponential": values[0]}
        case "lognormal":
            return {"lognormal": {"median": values[0], "p90": values[1]}}
        case "weighted":
            return {
                "weighted": list(map(list, zip(values, distribution.weights or (), strict=True)))
            }
    return {distribution.kind: values}


_VALUE = {"type": ["string", "number"]}
_SCHEMA = WithJsonSchema(
    {
        "type": ["string", "number", "object"],
        "additionalProperties": False,
        "maxProperties": 1,
        "properties": {
            "exponential": _VALUE,
            "uniform": {"type": "array", "items": _VALUE, "minItems": 2, "maxItems": 2},
            "lognormal": {"type": "object", "properties": {"median": _VALUE, "p90": _VALUE}},
            "weighted": {"type": "array", "items": {"type": "array", "items": _VALUE}},
            "samples": {"type": "array", "items": _VALUE},
        },
    }
)
pause = partial(_parse, read=quantities.seconds, whole=False, least=0)
length = partial(_parse, read=quantities.tokens, whole=True, least=0)
amount = partial(_parse, read=quantities.count, whole=True, least=0)
several = partial(_parse, read=quantities.count, whole=True, least=1)
_DUMP = PlainSerializer(_dump)

Pause = Annotated[Distribution, PlainValidator(lambda value: pause(value)), _DUMP, _SCHEMA]
Length = Annotated[Distribution, PlainValidator(lambda value: length(value)), _DUMP, _SCHEMA]
Amount = Annotated[Distribution, PlainValidator(lambda value: amount(value)), _DUMP, _SCHEMA]
Several = Annotated[Distribution, PlainValidator(lambda value: several(value)), _DUMP, _SCHEMA]
