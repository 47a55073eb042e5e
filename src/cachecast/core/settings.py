"""The base of everything that users write in a scenario."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from cachecast.core.errors import InputError, shown, unknown


class Settings(BaseModel):
    """Settings are immutable and refuse unknown keys. A key without a value counts as not given."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        """Refuses unknown keys, and drops those without a value."""
        if isinstance(data, cls):
            return data
        if not isinstance(data, dict):
            example = next(iter(cls.model_fields))
            raise InputError(f"needs keys and values, like {{{example}: ...}}, not {shown(data)}")
        for key in data:
            if key not in cls.model_fields:
                raise InputError(unknown("key", key, cls.model_fields), str(key))
        return {key: value for key, value in data.items() if value is not None}

    @classmethod
    def parse(cls, data: object) -> Self:
        """Returns the settings in plain data. Raises the first fault as an InputError."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise _as_input_error(error.errors()[0]) from None

    def given(self) -> dict[str, Any]:
        """Returns the values that the user stated, without the defaults."""
        return {name: value for name, value in self if name in self.model_fields_set}


def _as_input_error(fault: Mapping[str, Any]) -> InputError:
    """Returns one of pydantic's faults in this program's words, with the path to its key."""
    path = fault["loc"]
    context = fault.get("ctx", {})
    cause = context.get("error")
    if isinstance(cause, InputError):
        return cause.under(*path)
    if fault["type"] == "missing":
        *parent, key = path
        return InputError(f"needs the key {key!r}", *parent)
    message = fault["msg"].removeprefix("Input ").replace(" after validation", "")
    message = message[0].lower() + message[1:]
    if "actual_length" not in context:  # a message about length says what it got already
        message += f" (got {shown(fault['input'])})"
    return InputError(message, *path)
