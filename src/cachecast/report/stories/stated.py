"""What a user stated, in words. It works on plain data, so that a new key needs nothing here."""

import math
import re
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

from cachecast.core import quantities

_MOST_ITEMS = 8
_KEYS_OF_FILES = ("file", "path")
# How the settings write a time and a rate back.
_SECONDS = re.compile(r"\d+\.\d+s")
_RATE = re.compile(r"(?P<amount>\d+(\.\d+)?)/(?P<unit>\w+)")


def value_words(value: Any, key: str = "") -> str:
    """Returns the value of a key, which may be dotted. Of a file it gives only the name."""
    match value:
        case None:
            return "none"
        case bool():
            return "yes" if value else "no"
        case int() | float():
            return f"{value:,.10g}"
        case Mapping():
            return _distribution_words(value) or f"({settings_words(value)})"
        case list() | tuple() if len(value) > _MOST_ITEMS:
            return f"{len(value):,} values"
        case list() | tuple():
            return ", ".join(value_words(item) for item in value) or "none"
    if key.rpartition(".")[2] in _KEYS_OF_FILES:
        return PureWindowsPath(value).name  # which knows both kinds of slash
    return _text_words(str(value))


def settings_words(settings: Mapping[str, Any]) -> str:
    """Returns keys with their values, like "every: 4m, max_pings: 11"."""
    return ", ".join(f"{key}: {value_words(value, str(key))}" for key, value in settings.items())


def _text_words(text: str) -> str:
    if _SECONDS.fullmatch(text):
        seconds = quantities.seconds(text)
        short = quantities.time_text(seconds)
        is_exact = math.isclose(quantities.seconds(short), seconds)
        return short if is_exact else quantities.exact_time_text(seconds)
    if rate := _RATE.fullmatch(text):
        return f"{quantities.figure(float(rate['amount']), 4)}/{rate['unit']}"
    return text


def _distribution_words(value: Mapping[str, Any]) -> str | None:
    """Returns a distribution so that a unit can follow it, or None if the mapping is none."""
    match value:
        case {"exponential": mean}:
            return f"on average {value_words(mean)}"
        case {"uniform": [low, high]}:
            return f"{value_words(low)} to {value_words(high)}"
        case {"lognormal": {"median": median, "p90": p90}}:
            return f"typically {value_words(median)} (1 in 10 over {value_words(p90)})"
        case {"samples": [*values]} | {"weighted": [*values]}:
            return f"one of {len(values):,} given values"
    return None
