"""The fields of a scenario that take a distribution: how users write them."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from cachecast.core import quantities
from cachecast.core.distribution import Distribution
from cachecast.core.errors import InputError, unknown

_KINDS = ("exponential", "uniform", "lognormal", "samples", "weighted")


class _Domain(NamedTuple):
    """The values that a field can take."""

    read: Callable[[object], float]
    whole: bool
    least: int


def pause(value: Any) -> Distribution:
    """Returns the distribution of seconds that the value describes."""
    return _parse(value, _Domain(quantities.seconds, whole=False, least=0))


def length(value: Any) -> Distribution:
    """Returns the distribution of tokens that the value describes."""
    return _parse(value, _Domain(quantities.tokens, whole=True, least=0))


def amount(value: Any) -> Distribution:
    """Returns the distribution of a count that may be 0."""
    return _parse(value, _Domain(quantities.count, whole=True, least=0))


def several(value: Any) -> Distribution:
    """Returns the distribution of a count that is at least 1."""
    return _parse(value, _Domain(quantities.count, whole=True, least=1))


def _parse(value: Any, domain: _Domain) -> Distribution:
    """Returns the distribution in a single value, or in a mapping like {uniform: [1, 5]}."""
    if isinstance(value, Distribution):
        return value
    if not isinstance(value, dict):
        return _checked("fixed", [domain.read(value)], domain)
    if len(value) != 1:
        raise InputError("a distribution has one key, like {exponential: 200}")
    ((kind, arguments),) = value.items()
    if kind not in _KINDS:
        raise InputError(unknown("distribution", kind, _KINDS))
    try:
        values = [_read(item, kind, domain) for item in _items(kind, arguments)]
    except InputError as error:
        raise error.under(kind) from None
    if kind == "weighted":
        return _checked(kind, values, domain, tuple(_weight(weight) for _, weight in arguments))
    return _checked(kind, values, domain)


def _read(item: object, kind: str, domain: _Domain) -> float:
    """Returns one of a distribution's values as a number."""
    # A mean or a median of whole numbers need not be whole.
    if domain.whole and kind in ("exponential", "lognormal") and isinstance(item, float):
        return quantities.number(item)
    return domain.read(item)


def _items(kind: str, arguments: Any) -> list[Any]:
    """Returns the values among a distribution's arguments, still as the user wrote them.

    Raises InputError if the arguments do not have the form that this kind takes.
    """
    is_list = isinstance(arguments, list | tuple) and len(arguments) > 0
    match kind:
        case "exponential":
            return [arguments]
        case "uniform" if not (is_list and len(arguments) == 2):
            raise InputError("needs its two ends, like [100, 500]")
        case "lognormal":
            return _median_and_p90(arguments)
        case "weighted":
            return _weighted_items(arguments)
        case "samples" if not is_list:
            raise InputError("needs a list of at least one value")
    return list(arguments)


def _median_and_p90(arguments: Any) -> list[Any]:
    if not (isinstance(arguments, dict) and set(arguments) == {"median", "p90"}):
        raise InputError("needs exactly a median and a p90, like {median: 200, p90: 900}")
    return [arguments["median"], arguments["p90"]]


def _weighted_items(pairs: Any) -> list[Any]:
    """Returns the values in pairs of a value and its weight, or raises InputError."""
    is_list = isinstance(pairs, list) and len(pairs) > 0
    if not (is_list and all(isinstance(pair, list) and len(pair) == 2 for pair in pairs)):
        raise InputError("needs pairs of a value and its weight, like [[5s, 90], [10m, 10]]")
    return [item for item, _ in pairs]


def _weight(value: object) -> float:
    if isinstance(value, str):
        value = value.removesuffix("%")
    weight = quantities.number(value)
    if not 0 < weight < 1e15:
        raise InputError("needs weights above 0", "weighted")
    return weight


def _checked(
    kind: str, values: list[float], domain: _Domain, weights: tuple[float, ...] | None = None
) -> Distribution:
    """Returns the distribution, or raises InputError if its values are out of range or order."""
    if min(values) < domain.least:
        raise InputError(f"must be at least {domain.least}")
    if domain.whole and max(values) > quantities.MOST_TOKENS:
        raise InputError(f"is past the limit of {quantities.MOST_TOKENS:,}")
    if kind in ("uniform", "lognormal") and values[1] < values[0]:
        raise InputError("needs the smaller value first, or a p90 above the median", kind)
    if kind == "lognormal" and not values[1] <= 1000 * values[0]:
        raise InputError("needs a median above 0, and a p90 within 1,000 times that", kind)
    return Distribution(kind, tuple(values), domain.whole, domain.least, weights)


def written(distribution: Distribution) -> Any:
    """Returns the distribution as a scenario spells it."""
    values: list[Any] = list(distribution.values)
    if not distribution.whole:
        values = [f"{value!r}s" for value in values]
    match distribution.kind:
        case "fixed":
            return values[0]
        case "exponential":
            return {"exponential": values[0]}
        case "lognormal":
            return {"lognormal": {"median": values[0], "p90": values[1]}}
        case "weighted":
            pairs = zip(values, distribution.weights or (), strict=True)
            return {"weighted": [list(pair) for pair in pairs]}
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
_WRITTEN = PlainSerializer(written)

Pause = Annotated[Distribution, PlainValidator(pause), _WRITTEN, _SCHEMA]
Length = Annotated[Distribution, PlainValidator(length), _WRITTEN, _SCHEMA]
Amount = Annotated[Distribution, PlainValidator(amount), _WRITTEN, _SCHEMA]
Several = Annotated[Distribution, PlainValidator(several), _WRITTEN, _SCHEMA]
