"""The base of everything that users write in a scenario."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from cachecast.core.errors import InputError, shown, unknown


class Settings(BaseModel):
    """Immutable, and strict about names. A key without a value counts as not given."""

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
        """Validates plain data, and raises the first fault as an InputError with its path."""
        try:
            return cls.model_validate(data)
        except ValidationError as faults:
            fault = faults.errors()[0]
            cause = fault.get("ctx", {}).get("error")
            if isinstance(cause, InputError):
                raise cause.under(*fault["loc"]) from None
            if fault["type"] == "missing":
                *parent, key = fault["loc"]
                raise InputError(f"needs the key {key!r}", *parent) from None
            message = fault["msg"].removeprefix("Input ").replace(" after validation", "")
            got = (
                "" if "actual_length" in fault.get("ctx", {}) else f" (got {shown(fault['input'])})"
            )
            message = f"{message[0].lower()}{message[1:]}{got}"
            raise InputError(message, *fault["loc"]) from None

    def given(self) -> dict[str, Any]:
        """The values that were stated, without the defaults."""
        return {name: value for name, value in self if name in self.model_fields_set}
