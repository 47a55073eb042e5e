"""Made-up values, judged by jsonschema and by pydantic."""

import datetime
import decimal
import enum
import ipaddress
import json
import uuid
from typing import Annotated, Literal

import anthropic
import jsonschema
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from cachecast.live.scalars import NoValueError
from cachecast.live.schemas import value_for

STAMP = "123456789012345"
STRING = {"type": "string"}
INTEGER = {"type": "integer"}


def record(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def distinct(items, count):
    return {"type": "array", "items": items, "minItems": count, "uniqueItems": True}


def check(schema, validator=jsonschema.Draft202012Validator):
    value = value_for(schema, STAMP)
    validator(schema, format_checker=validator.FORMAT_CHECKER).validate(value)
    return value


@pytest.mark.parametrize(
    "schema",
    [
        True,
        {},
        {"type": "null"},
        {"const": None},
        {"type": "integer", "enum": ["a", None, True, 3]},
        {"type": "string", "minLength": 300},
        {"type": "string", "maxLength": 0},
        {"type": "string", "minLength": 2, "maxLength": 3},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.001},
        {"type": "number", "minimum": 0.3, "maximum": 0.3},
        {"type": "number", "multipleOf": 0.25, "minimum": 7.1},
        {"type": "integer", "multipleOf": 7, "exclusiveMaximum": -14},
        {"type": "array", "maxItems": 0},
        {"type": "array", "contains": {"const": 5}, "items": INTEGER},
        {"prefixItems": [STRING, INTEGER], "items": False, "minItems": 2},
        distinct(STRING, 20),
        distinct({"type": "integer", "minimum": -2, "maximum": 2}, 5),
        distinct({"enum": ["a", "b", "c"]}, 3),
        distinct(record(day={"type": "string", "format": "date"}), 3),
        {"type": "object", "minProperties": 3, "additionalProperties": INTEGER},
        {"type": "object", "required": ["a"], "additionalProperties": INTEGER},
        {"properties": {"a": STRING, "b": STRING, "never": False}, "maxProperties": 1},
        {"minProperties": 2, "patternProperties": {r"^x\d+$": INTEGER}},
        {"additionalProperties": INTEGER, "propertyNames": {"enum": ["only"]}},
        {"allOf": [record(a={"minimum": 5}), record(a=INTEGER, b=STRING)]},
        {"allOf": [{"type": "number", "minimum": 2.5}, {"type": "integer", "minimum": 1}]},
        {"oneOf": [record(kind={"const": "a"}), record(kind={"const": "b"})]},
        {"type": "integer", "anyOf": [STRING, {"minimum": 9}]},
        {"anyOf": [{"type": "integer", "minimum": 2, "maximum": 1}, STRING]},
        {"$ref": "#/$defs/a~1b", "$defs": {"a/b": INTEGER}, "minimum": 4},
        record(children={"type": "array", "items": {"$ref": "#"}}),
        record(next={"anyOf": [{"$ref": "#"}, {"type": "null"}]}),
        record(a={"anyOf": [INTEGER]}, b={"$ref": "#/properties/a/anyOf/0"}),
    ],
    ids=json.dumps,
)
def test_a_value_fits_its_schema(schema):
    check(schema)


@pytest.mark.parametrize(
    "pattern",
    [
        r"^[A-Z]{3}-\d{4}$",
        r"^(red|green)_[^\s\d]+$",
        r"^#[0-9a-fA-F]{6}$",
        r"^\+?\d{1,3}( \d{3}){2}$",
        r"^[\w.]+@[a-z]+\.(com|org)$",
        r"^[а-я]+$",  # noqa: RUF001
        r"^(?!0)\d.[^5]$",
        "needle",
    ],
)
def test_a_string_fits_a_simple_pattern(pattern):
    check({"type": "string", "pattern": pattern})


def test_a_pattern_is_stretched_and_cut_to_its_lengths():
    assert len(check({"pattern": "^[a-z]+$", "minLength": 40, "maxLength": 40})) == 40


def test_a_pattern_that_python_cannot_read_gets_a_plain_string():
    assert STAMP in value_for({"pattern": r"^\p{L}+$"}, STAMP)


def test_the_keywords_of_draft_4_are_understood():
    above = {"type": "integer", "minimum": 3, "exclusiveMinimum": True}
    schema = {"type": "array", "items": [above, STRING], "minItems": 2}
    assert check(schema, jsonschema.Draft4Validator)[0] == 4


@given(st.integers(-50, 50), st.integers(0, 50), st.integers(1, 9), st.booleans())
def test_an_integer_is_found_whenever_there_is_one(low, width, step, is_open):
    keys = ("exclusiveMinimum", "exclusiveMaximum") if is_open else ("minimum", "maximum")
    schema = {"type": "integer", "multipleOf": step, keys[0]: low, keys[1]: low + width}
    validator = jsonschema.Draft202012Validator(schema)
    if any(validator.is_valid(number) for number in range(low, low + width + 1)):
        check(schema)
    else:
        with pytest.raises(NoValueError):
            value_for(schema, STAMP)


class Colour(enum.Enum):
    RED = "red"


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"


class Dog(BaseModel):
    kind: Literal["dog"]


class Everything(BaseModel):
    name: str | None
    share: float = Field(gt=0, lt=1)
    colour: Colour
    pet: Annotated[Cat | Dog, Field(discriminator="kind")]
    when: datetime.datetime
    at: datetime.time
    lasts: datetime.timedelta
    key: uuid.UUID
    link: pydantic.HttpUrl
    address: ipaddress.IPv6Address
    price: decimal.Decimal
    pair: tuple[int, str]
    tags: set[str] = Field(min_length=3)
    scores: dict[str, int]
    parent: "Everything | None"
    children: list["Everything"]


def test_pydantic_accepts_the_value_for_its_model():
    made = Everything.model_validate_json(json.dumps(check(Everything.model_json_schema())))
    assert STAMP in made.name
    assert made.scores


def test_bounds_that_anthropics_sdk_moves_into_descriptions_are_kept():
    class Bounded(BaseModel):
        size: int = Field(ge=3, lt=9, description="Small,\nor large.")
        code: str = Field(pattern=r"^[A-Z]{2,3}, \d$", max_length=9)
        tags: set[str] = Field(min_length=2)
        pair: tuple[int, str]
        other: int = Field(description="{minimum: as you like}")

    value = value_for(anthropic.transform_schema(Bounded), STAMP)
    assert Bounded.model_validate(value).size == 3


def test_optional_parts_stop_before_the_value_gets_large():
    levels = {
        str(level): {"properties": {key: {"$ref": f"#/$defs/{level + 1}"} for key in "abcdef"}}
        for level in range(20)
    }
    value = check({"$ref": "#/$defs/0", "$defs": levels | {"20": STRING}})
    assert 100 < len(json.dumps(value)) < 50_000


@pytest.mark.parametrize(
    "schema",
    [
        False,
        record(again={"$ref": "#"}),
        {"$ref": "#/$defs/absent"},
        {"type": "string", "minLength": 10**12},
        {"type": "array", "minItems": 10**12},
        {"type": "array", "minItems": 1000, "items": {"minLength": 99_999}},
        {"type": "object", "minProperties": 10**12},
        {"type": "object", "properties": 3},
        {"enum": []},
    ],
    ids=json.dumps,
)
def test_a_malformed_endless_or_huge_schema_has_no_value(schema):
    with pytest.raises(NoValueError):
        value_for(schema, STAMP)
