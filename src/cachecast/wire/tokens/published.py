"""What is known of a model's counts without any learning, from models.toml."""

import tomllib
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from cachecast.core.outlook import Range
from cachecast.providers.model import Api
from cachecast.wire.tokens.media import IMAGE_RULES, ImageRule


class Published(NamedTuple):
    """One model's entry. The file says what each field means."""

    template: str
    spread: Range
    tools_preamble: float
    forced_preamble: float
    built_in: tuple[tuple[str, float], ...]
    citations: float
    image: ImageRule
    page: float

    def built_in_tool(self, tool_type: str) -> float:
        """Returns the tokens of one of the provider's own tools, or 0 for any other type."""
        return next((tokens for start, tokens in self.built_in if tool_type.startswith(start)), 0)


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("models.toml").read_text("utf-8"))


def published(tokenizer: str, listed_name: str) -> Published:
    """Returns the entry of a model with this tokenizer. The name may be empty."""
    entry = _data()["default"] | _data()["tokenizers"].get(tokenizer, {})
    for row in _data()["models"]:
        if any(fnmatchcase(listed_name, pattern) for pattern in row["names"]):
            entry |= row
    image = dict(entry["image"])
    return Published(
        template=entry["template"],
        spread=_around_one(entry["spread"]),
        tools_preamble=entry["tools_preamble"],
        forced_preamble=entry["forced_preamble"],
        built_in=tuple(entry["built_in"].items()),
        citations=entry["citations"],
        image=IMAGE_RULES[image.pop("rule")](**image),
        page=entry["page"],
    )


def spread_of_unknown_model(api: Api) -> Range:
    """Returns what a model of this API may count, as a multiple of what the usual one does."""
    return _around_one(_data()["unknown_model"][api])


def _around_one(ends: list[float]) -> Range:
    return Range(best=ends[0], likely=1.0, worst=ends[1])
