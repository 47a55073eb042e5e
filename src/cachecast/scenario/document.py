"""A scenario as plain data that remembers where each value was written, and changes to it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from cachecast.core.errors import InputError, KeyPath, shown, unknown
from cachecast.io.files import MEBIBYTE, read_text
from cachecast.scenario.yaml_text import YamlError, parse_yaml

LARGEST_FILE = 1 * MEBIBYTE
Overrides = Mapping[str, Any] | Iterable[str]


class Change(NamedTuple):
    key: str
    value: Any
    origin: str


class LocatedError(InputError):
    """Its message starts with the place already."""


@dataclass(frozen=True)
class Document:
    data: dict[str, Any]
    origins: Mapping[KeyPath, str] = field(default_factory=dict)
    file: Path | None = None
    variant: str | None = None

    def origin(self, path: KeyPath) -> str:
        known = (path[:size] for size in range(len(path), -1, -1))
        return next((self.origins[part] for part in known if part in self.origins), "")

    def spelled(self, path: KeyPath) -> str:
        """A path as users write it, with segments by name."""
        words, node = [], self.data
        for step in path:
            node = _child(node, step)
            named = isinstance(step, int) and isinstance(node, dict) and node.get("name")
            words.append(str(named or step)[:60])
        return ".".join(words)

    def value_at(self, key: str) -> Any:
        node: Any = self.data
        for step in path_of(node, key):
            node = _child(node, step)
        return node

    def located(self, error: InputError, origin: str | None = None) -> LocatedError:
        variant = self.variant and f"variant {shown(self.variant)}"
        place = [origin or self.origin(error.path), variant, self.spelled(error.path)]
        return LocatedError(": ".join([*filter(None, place), str(error)]))

    @contextmanager
    def locating(self, *path: str | int) -> Iterator[None]:
        """Errors raised within, about what is at `path`, get their file and line."""
        try:
            yield
        except LocatedError:
            raise
        except InputError as error:
            raise self.located(error.under(*path)) from None

    def changed(self, changes: Iterable[Change]) -> "Document":
        """Each change replaces the value at a dotted path, whole."""
        document = self
        # The model goes first, so that rules given with it outlive those of the old one.
        for change in sorted(changes, key=lambda change: change.key != "model"):
            data = document.data
            if change.key == "model" and data.get("model") not in (None, change.value):
                as_of = _child(data.get("prices"), "as_of")
                data = data | {"rules": None, "prices": as_of and {"as_of": as_of}}
            try:
                if change.key.count(".") > 20:
                    raise InputError("is nested past the limit of 20 levels")
                data, path = _replaced(data, change.key, change.value)
            except InputError as error:
                error = InputError(f"{change.key[:80]}: {error}")
                raise self.located(error, change.origin) from None
            origins = {p: o for p, o in document.origins.items() if p[: len(path)] != path}
            made = {path[:size]: change.origin for size in range(1, len(path))}
            document = replace(document, data=data, origins=made | origins | {path: change.origin})
        return document


def _child(node: Any, step: str | int) -> Any:
    if isinstance(node, list) and isinstance(step, int):
        return node[step] if step < len(node) else None
    return node.get(step) if isinstance(node, dict) else None


def _replaced(node: Any, key: str, value: Any) -> tuple[Any, KeyPath]:
    """A copy of `node` with the value at the dotted `key` replaced, and the path to it."""
    if isinstance(node, BaseModel):
        node = node.model_dump(exclude_unset=True)
    node = {} if node is None else node
    steps: dict[str, str | int]
    if isinstance(node, list):
        names = [_child(item, "name") or getattr(item, "name", None) for item in node]
        named = {str(name): index for index, name in enumerate(names) if name is not None}
        steps = {**{str(index): index for index in range(len(node))}, **named}
    elif isinstance(node, dict):
        steps = {str(name): name for name in node}
    else:
        raise InputError(f"{shown(node)} has no keys; replace it whole")
    # A name may hold dots itself.
    matches = [name for name in steps if key == name or key.startswith(f"{name}.")]
    name = max(matches, key=len, default=key.partition(".")[0])
    if isinstance(node, list) and name not in steps:
        raise InputError(unknown("segment" if named else "position", name, named or steps))
    step, rest = steps.get(name, name), key[len(name) + 1 :]
    child, path = _replaced(_child(node, step), rest, value) if rest else (value, ())
    copy: Any = list(node) if isinstance(node, list) else dict(node)
    copy[step] = child
    if child is None:
        del copy[step]
    return copy, (step, *path)


def path_of(data: Any, key: str) -> KeyPath:
    """The keys and positions that a dotted key stands for."""
    return _replaced(data, key, 0)[1]


def read_document(path: Path) -> Document:
    try:
        data, lines = parse_yaml(read_text(path, LARGEST_FILE))
    except YamlError as error:
        raise LocatedError(f"{path}:{error.line}: {error}") from None
    if not isinstance(data, dict):
        raise LocatedError(
            f"{path}:1: a scenario is keys and values, like `model: claude-sonnet-4-6`; "
            "`cachecast init` writes one"
        )
    return Document(data, {key: f"{path}:{line}" for key, line in lines.items()}, path)


def changes_from(overrides: Overrides | None, option: str = "--set") -> list[Change]:
    """From a mapping, or from texts like KEY=VALUE whose values are YAML."""
    if isinstance(overrides, Mapping):
        return [Change(str(key), value, option) for key, value in overrides.items()]
    changes = []
    for text in [overrides] if isinstance(overrides, str) else overrides or []:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals and value):
            raise LocatedError(f"{option} {shown(text)}: write KEY=VALUE, like traffic.rate=12/h")
        changes.append(Change(key, parse_value(value, f"{option} {key}"), option))
    return changes


def parse_value(text: str, origin: str) -> Any:
    try:
        return text if text.startswith(">") else parse_yaml(text)[0]
    except YamlError as error:
        raise LocatedError(f"{origin}: {error}") from None
