"""Makes up a value that fits a JSON Schema."""

from contextlib import suppress
from typing import Any, NamedTuple

from cachecast.live.backend import Json
from cachecast.live.described import described_keywords
from cachecast.live.scalars import NoValueError, number_for, string_for
from cachecast.live.subschemas import Plain, Resolver, Schema, both, types_in

_STEPS_FOR_EXTRAS = 1_000
"""After this much work, a value gets only what its schema requires."""
_MOST_CHARACTERS = 1_000_000
_KEYWORDS_OF_TYPES = {
    "object": ("properties", "required", "additionalProperties", "minProperties"),
    "array": ("items", "prefixItems", "minItems", "contains"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_CLASSES_OF_TYPES = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
}


class _Place(NamedTuple):
    """Where in the whole a value stands."""

    references: frozenset[str]
    """Those of the values around it. To follow one again would never end."""
    nth: int
    """Tells it from the other items of its array."""

    def after(self, count: int) -> "_Place":
        return self._replace(nth=self.nth + count)


def value_for(schema: Schema, stamp: str) -> Any:
    """Returns a small value that fits, with the stamp's digits in its free strings.

    Optional properties are filled in, and null is the last resort. Raises NoValueError if the
    schema is malformed, or if it allows no value of a reasonable size.
    """
    try:
        return _Maker(schema, stamp).value(schema, _Place(frozenset({"#"}), nth=0))
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise NoValueError from None


class _Maker:
    """Makes the parts of one value. A part that cannot be made raises NoValueError."""

    def __init__(self, root: Schema, stamp: str) -> None:
        self._resolver = Resolver(root)
        self._stamp = stamp
        self._characters = 0

    def value(self, schema: Schema, place: _Place) -> Any:
        for plain in self._resolver.alternatives(schema, place.references):
            with suppress(NoValueError):
                return self._plain_value(plain, place)
        raise NoValueError

    def _plain_value(self, plain: Plain, place: _Place) -> Any:
        schema = described_keywords(plain.schema) | plain.schema
        if "const" in schema:
            return schema["const"]
        if "enum" in schema:
            return _member(schema, place.nth)
        inside = place._replace(references=place.references | plain.references)
        for kind in _types(schema):
            with suppress(NoValueError):
                return self._value_of_type(kind, schema, inside)
        raise NoValueError

    def _value_of_type(self, kind: str, schema: Json, place: _Place) -> Any:
        match kind:
            case "object":
                return self._object(schema, place)
            case "array":
                return self._array(schema, place)
            case "integer" | "number":
                return number_for(schema, place.nth, whole=kind == "integer")
            case "boolean":
                return place.nth % 2 == 0
            case "null":
                return None
        return self._string(schema, place)

    def _string(self, schema: Json, place: _Place) -> str:
        if self._characters > _MOST_CHARACTERS:
            raise NoValueError
        text = string_for(schema, self._stamp, place.nth)
        self._characters += len(text)
        return text

    def _object(self, schema: Json, place: _Place) -> Json:
        properties = schema.get("properties", {})
        required = dict.fromkeys(schema.get("required", ()))
        others = schema.get("additionalProperties", True)
        made = {name: self.value(properties.get(name, others), place) for name in required}
        fewest = int(schema.get("minProperties", 0))
        most = int(schema.get("maxProperties", len(properties) + len(required)))
        for name, subschema in properties.items():
            is_wanted = self._has_room() or len(made) < fewest
            if name not in made and len(made) < most and is_wanted:
                with suppress(NoValueError):
                    made[name] = self.value(subschema, place)
        for index in range(fewest - len(made)):
            made |= self._unnamed_property(schema, place.after(index))
        is_mapping = not properties and isinstance(others, dict)
        if is_mapping and not made and schema.get("maxProperties") != 0 and self._has_room():
            with suppress(NoValueError):
                made |= self._unnamed_property(schema, place)
        # A model writes the properties in the schema's order.
        return {name: made[name] for name in properties if name in made} | made

    def _unnamed_property(self, schema: Json, place: _Place) -> Json:
        names = both({"type": "string"}, schema.get("propertyNames", True))
        values = schema.get("additionalProperties", True)
        if patterned := schema.get("patternProperties"):
            pattern, values = next(iter(patterned.items()))
            names = both(names, {"pattern": pattern})
        return {self.value(names, place): self.value(values, place)}

    def _array(self, schema: Json, place: _Place) -> list[Any]:
        leading, others = schema.get("prefixItems", []), schema.get("items", True)
        if isinstance(others, list):  # a tuple, as drafts before 2020 write it
            leading, others = others, schema.get("additionalItems", True)
        fewest = int(schema.get("minItems", 0))
        if "contains" in schema:
            others = both(others, schema["contains"])
            fewest = max(fewest, len(leading) + int(schema.get("minContains", 1)))
        count = max(fewest, len(leading), int(self._has_room()))
        items = []
        for index in range(min(count, int(schema.get("maxItems", count)))):
            subschema = leading[index] if index < len(leading) else others
            try:
                items.append(self.value(subschema, place.after(index)))
            except NoValueError:
                break
        if len(items) < fewest:
            raise NoValueError
        return items

    def _has_room(self) -> bool:
        return self._resolver.steps < _STEPS_FOR_EXTRAS


def _types(schema: Json) -> list[str]:
    """Returns the types to try, which the other keywords suggest if the schema names none."""
    if "type" in schema:
        return sorted(types_in(schema["type"]), key=lambda kind: kind == "null")
    for kind, keywords in _KEYWORDS_OF_TYPES.items():
        if any(keyword in schema for keyword in keywords):
            return [kind]
    return ["string"]


def _member(schema: Json, nth: int) -> Any:
    """Returns a member of the schema's `enum` that is also of its type."""
    kinds = types_in(schema.get("type", list(_CLASSES_OF_TYPES)))
    classes = [cls for kind in kinds for cls in _CLASSES_OF_TYPES.get(kind, ())]
    members = [member for member in schema["enum"] if type(member) in classes]
    if not members:
        raise NoValueError
    members.sort(key=lambda member: member is None)
    return members[nth % len(members)]
