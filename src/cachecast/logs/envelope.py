"""What a log's row says around a request body: its usage, tier, id, time and outcome."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from cachecast.core.errors import InputError
from cachecast.io.tables import plain_name
from cachecast.io.time_column import is_time_name
from cachecast.logs.usage import anthropic_tokens, counts, tier_of
from cachecast.logs.usage_fields import ROW_NUMBER, role_of

_WRAPPERS = ("request", "body", "request_body", "inputBodyJson", "input")
_DEEPEST = 6
_OF_REPLY = re.compile("response|usage|output")
_OUTCOME = re.compile("(?:response|result|body|http)*(?:(status)(?:code)?|error(?:code|type)?)")
_FAILURE = re.compile(r"[45]\d\d|error|errored|failed|failure", re.I)
_plain = lru_cache(maxsize=4096)(plain_name)


def request_in(row: Any, depth: int = 0) -> dict[str, Any] | None:
    """The body itself, in a row that may wrap it."""
    if not isinstance(row, dict) or depth > 2:
        return None
    if isinstance(row.get("messages"), list) or (
        "model" in row and isinstance(row.get("input"), list | str)
    ):
        return row
    return next(filter(None, (request_in(row.get(key), depth + 1) for key in _WRAPPERS)), None)


def _leaves(node: dict[str, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    for key, value in node.items():
        name = prefix + _plain(key)
        # Bedrock logs a streamed reply as a list of events.
        for part in value if key == "outputBodyJson" and isinstance(value, list) else [value]:
            if isinstance(part, dict) and depth < _DEEPEST:
                yield from _leaves(part, name, depth + 1)
            elif part is not None and part != "":
                yield name, part


class Envelope:
    def __init__(self, row: dict[str, Any]) -> None:
        # What came back overrules what was asked for.
        self.fields = sorted(_leaves(row), key=lambda field: not _OF_REPLY.search(field[0]))
        self.roles: dict[str | None, list[Any]] = {}
        for name, value in self.fields:
            if not name.endswith("promptid"):  # a stored prompt's id is not the request's
                self.roles.setdefault(role_of(name), []).append(value)

    def text(self, role: str) -> str | None:
        return next((value for value in self.roles.get(role, []) if isinstance(value, str)), None)

    def _ending(self, suffix: str) -> Any:
        return next((value for name, value in self.fields if name.endswith(suffix)), None)

    @property
    def id(self) -> str | None:
        found = self.text("id")
        return None if found is None or re.fullmatch(ROW_NUMBER, found) else found

    @property
    def tier(self) -> str | None:
        asked = {role: (self.text(role) or "").lower() for role in ("service_tier", "speed")}
        return tier_of(asked | {"inference_geo": self._ending("inferencegeo")})

    @property
    def failed(self) -> bool:
        return any(
            _FAILURE.fullmatch(str(value)) if match[1] else value
            for name, value in self.fields
            if (match := _OUTCOME.fullmatch(name.removesuffix("message")))
        )

    def times(self, chosen: str | None) -> dict[str, str]:
        """The fields that may say when it was sent, under the names of a table's columns."""
        found: dict[str, str] = {}
        for name, value in self.fields:
            if name == chosen or is_time_name(name):
                found.setdefault(name, str(value))
            elif is_time_name(inner := name.removeprefix("request")):
                found[inner] = str(value)
        return found

    def _count(self, *roles: str) -> int:
        """A log may give a figure in several places, and a stream gives it as it grows."""
        return max(_checked([v for role in roles for v in self.roles.get(role, [])]), default=0)

    def usage(self, cached: str | None = None) -> list[int] | None:
        """Read, written, long-written, uncached and output tokens. `cached` is log.cached."""
        try:
            details = self.roles.get("write_details", [[]])[0]
            long = sum(_checked([d["inputTokens"] for d in details if d["ttl"] == "1h"]))
        except (KeyError, TypeError):
            raise InputError("its cacheDetails are not shaped like Bedrock's") from None
        long = long or self._count("long_write")
        read = self._count("read_apart", "read_within", "read")
        written = max(
            self._count("write_apart", "write_within", "write"), self._count("short_write") + long
        )
        uncached = (self._count("whole_input") or self._count("input")) + self._count("tool_input")
        if read + written and self._includes_cached(cached):
            uncached -= read + written
        if uncached < 0:
            raise InputError(
                "more tokens are cached than the input holds. "
                "If it leaves them out, add --set log.cached=separate"
            )
        output = self._count("output") + self._count("thoughts")
        # Anthropic's totals leave out its own compaction, which it lists as a step.
        steps = anthropic_tokens({"iterations": self._ending("usageiterations")}) or [0] * 5
        own = [read, written - long, long, uncached, output]
        tokens = _checked([a + b for a, b in zip(own, steps, strict=True)])
        return tokens if sum(tokens[:-1]) else None

    def _includes_cached(self, stated: str | None) -> bool:
        if stated:
            return stated == "included"
        if self.roles.keys() & {"whole_input", "read_within", "write_within"}:
            return True
        if self.roles.keys() & {"read_apart", "write_apart", "short_write", "long_write"}:
            return False
        raise InputError(
            "its field names do not say whether the input includes the cached tokens; "
            "add --set log.cached=included or --set log.cached=separate"
        )


def _checked(values: list[Any]) -> list[int]:
    if (found := counts(values)) is None:
        raise InputError("its usage does not add up to whole, positive counts")
    return found
