"""A scenario as plain data that remembers where each value was written, and changes to it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel

from cachecast.core import wording
from cachecast.core.errors import InputError, KeyPath, shown, unknown
from cachecast.io.files import MEBIBYTE, read_text
from cachecast.scenario.loops import without_dropped_loops
from cachecast.scenario.yaml_text import DEEPEST, YamlError, parse_yaml

LARGEST_FILE = 1 * MEBIBYTE

Overrides = Mapping[str, Any] | Iterable[str]
"""New values by dotted key: a mapping, or texts like KEY=VALUE."""

_LONGEST_STEP_SHOWN = 60
_LONGEST_KEY_SHOWN = 80


class Change(NamedTuple):
    """Gives a dotted key a new value. A value of None removes the key."""

    key: str
    value: Any
    origin: str
    """Where the user asked for it, as an error should name the place."""


class Move(NamedTuple):
    """What is remembered of a change of model."""

    notes: tuple[str, ...] = ()
    warm_parts: frozenset[str] = frozenset()
    """The names of the parts that moved with a prefix which other traffic kept warm."""


NO_MOVE = Move()


class LocatedError(InputError):
    """This error's message starts with the place of the fault already."""


@dataclass(frozen=True)
class Document:
    """Holds a scenario's plain data, and knows where the user wrote each value."""

    data: dict[str, Any]
    origins: Mapping[KeyPath, str] = field(default_factory=dict)
    """The file and line, or the option, that the value at each path came from."""
    file: Path | None = None
    variant: str | None = None
    move: Move = NO_MOVE
    is_derived: bool = False
    """The data was made from `file`, which may be a log, and is not what that file holds."""

    def origin(self, path: KeyPath) -> str:
        """Returns where the value at `path` was written, like "chat.yaml:12".

        If that is not known, it is the origin of the nearest value that holds this one, or else "".
        """
        for size in range(len(path), -1, -1):
            if path[:size] in self.origins:
                return self.origins[path[:size]]
        return ""

    def spelled(self, path: KeyPath) -> str:
        """Returns a path as users write it: dotted, and with segments by name."""
        words = []
        node = self.data
        for step in path:
            node = _child(node, step)
            word = step
            if isinstance(step, int):
                word = _child(node, "name") or step
            words.append(str(word)[:_LONGEST_STEP_SHOWN])
        return ".".join(words)

    def value_at(self, key: str) -> Any:
        """Returns the value at a dotted key, or None if it is not given."""
        node: Any = self.data
        for step in path_of(node, key):
            node = _child(node, step)
        return node

    def located(self, error: InputError, origin: str | None = None) -> LocatedError:
        """Returns the error with its origin, variant and key in front, as far as they are known."""
        places = [origin or self.origin(error.path)]
        if self.variant:
            places.append(f"variant {shown(self.variant)}")
        places.append(self.spelled(error.path))
        known_places = [place for place in places if place]
        return LocatedError(": ".join([*known_places, str(error)]))

    @contextmanager
    def locating(self, *path: str | int) -> Iterator[None]:
        """Adds the file and line to an InputError raised within. Its path is relative to `path`."""
        try:
            yield
        except LocatedError:
            raise
        except InputError as error:
            raise self.located(error.under(*path)) from None

    def changed(self, changes: Iterable[Change]) -> "Document":
        """Returns a copy in which each change has replaced the whole value at its key.

        A change of model drops the rules and prices that were given for the old one. Raises
        LocatedError if a key leads nowhere.
        """
        document = self
        # The model goes first, so that rules given with it outlive those of the old one.
        for change in sorted(changes, key=lambda change: change.key != "model"):
            document = document._with_change(change)
        return document

    def _with_change(self, change: Change) -> "Document":
        data = self.data
        replaces_model = change.key == "model" and data.get("model") not in (None, change.value)
        if replaces_model:
            data = _without_model_overrides(data)
        try:
            if change.key.count(".") > DEEPEST:
                raise InputError(f"is nested past the limit of {DEEPEST} levels")
            data, path = _replaced(data, change.key, change.value)
        except InputError as error:
            with_key = InputError(f"{change.key[:_LONGEST_KEY_SHOWN]}: {error}")
            raise self.located(with_key, change.origin) from None
        return replace(self, data=data, origins=self._origins_after(path, change.origin))

    def _origins_after(self, path: KeyPath, origin: str) -> dict[KeyPath, str]:
        """Returns the origins once the value at `path`, and all within it, came from `origin`."""
        kept = {other: place for other, place in self.origins.items() if other[: len(path)] != path}
        # Parents that had no origin were made by this change.
        parents = {path[:size]: origin for size in range(1, len(path))}
        return parents | kept | {path: origin}


def _without_model_overrides(data: dict[str, Any]) -> dict[str, Any]:
    """Returns the data without its rules and prices, except for the prices' date."""
    as_of = _child(data.get("prices"), "as_of")
    if as_of:
        return data | {"rules": None, "prices": {"as_of": as_of}}
    # Without a date, `as_of` is None, which drops the prices. A faulty date such as "" or 0 takes
    # their place instead, so that validation refuses it.
    return data | {"rules": None, "prices": as_of}


def _child(node: Any, step: str | int) -> Any:
    """Returns the item of a list, or the value in a dict or in settings, or else None."""
    if isinstance(node, BaseModel):
        node = dict(node)
    if isinstance(node, dict):
        return node.get(step)
    if isinstance(node, list) and isinstance(step, int) and step < len(node):
        return node[step]
    return None


def _replaced(node: Any, key: str, value: Any) -> tuple[Any, KeyPath]:
    """Returns a copy of `node` with the value at the dotted `key` replaced, and the path to it.

    A value of None removes the key. Missing mappings on the way are made.
    """
    copy = _editable_copy(node)
    step, rest = _first_step(copy, key)
    child = value
    path_below: KeyPath = ()
    if rest:
        child, path_below = _replaced(_child(copy, step), rest, value)
    copy[step] = child
    if child is None:
        del copy[step]
    if step == "across":
        copy = without_dropped_loops(_editable_copy(node), copy)
    return copy, (step, *path_below)


def _editable_copy(node: Any) -> Any:
    """Returns a shallow copy as a list or a dict. What is not given becomes an empty dict."""
    if node is None:
        return {}
    if isinstance(node, BaseModel):
        node = node.model_dump(exclude_unset=True)
    if isinstance(node, list):
        return list(node)
    if isinstance(node, dict):
        return dict(node)
    raise InputError(f"{shown(node)} has no keys; replace it whole")


def _first_step(node: list[Any] | dict[Any, Any], key: str) -> tuple[str | int, str]:
    """Returns the key or position in `node` that a dotted key starts with, and the rest of it.

    A dict may be given a new key, but an item of a list must exist.
    """
    if isinstance(node, dict):
        keys_by_text = {str(name): name for name in node}  # a key may be a number
        name, rest = _split_key(key, keys_by_text)
        return keys_by_text.get(name, name), rest
    by_name = _positions_by_name(node)
    positions = {str(index): index for index in range(len(node))} | by_name
    name, rest = _split_key(key, positions)
    if name in positions:
        return positions[name], rest
    if by_name:
        raise InputError(unknown("segment", name, by_name))
    raise InputError(unknown("position", name, positions))


def _positions_by_name(items: list[Any]) -> dict[str, int]:
    """Returns the positions of the items that have a name, be they plain data or settings."""
    positions = {}
    for index, item in enumerate(items):
        name = _child(item, "name")
        if name is not None:
            positions[str(name)] = index
    return positions


def _split_key(key: str, names: Iterable[str]) -> tuple[str, str]:
    """Returns the first name in a dotted key, and the rest."""
    # A name may hold dots itself, so the longest that fits is taken.
    fitting = [name for name in names if key == name or key.startswith(f"{name}.")]
    first = max(fitting, key=len, default=key.partition(".")[0])
    return first, key[len(first) + 1 :]


def path_of(data: Any, key: str) -> KeyPath:
    """Returns the keys and positions that a dotted key stands for.

    Raises InputError if no value could be put there.
    """
    _, path = _replaced(data, key, value=0)  # any value will do, as the copy is dropped
    return path


def read_document(path: Path) -> Document:
    """Returns the document in a YAML file. Raises InputError unless it holds keys and values."""
    try:
        data, lines = parse_yaml(read_text(path, LARGEST_FILE))
    except YamlError as error:
        raise LocatedError(f"{path}:{error.line}: {error}") from None
    if not isinstance(data, dict):
        raise LocatedError(
            f"{path}:1: a scenario is keys and values, like `model: claude-sonnet-4-6`; "
            "docs/scenarios.md lists the keys"
        )
    origins = {key: f"{path}:{line}" for key, line in lines.items()}
    return Document(data, origins, file=path)


def changes_from(overrides: Overrides | None) -> list[Change]:
    """Returns the changes that the user asked for with the option `set`.

    `overrides` maps dotted keys to values, or is one or more texts like KEY=VALUE whose values are
    YAML. Raises LocatedError if a text cannot be read.
    """
    option = wording.option("set")
    if isinstance(overrides, Mapping):
        return [Change(str(key), value, origin=option) for key, value in overrides.items()]
    if isinstance(overrides, str):  # a single text, which must not be taken letter by letter
        return [_parse_change(overrides, option)]
    return [_parse_change(text, option) for text in overrides or []]


def _parse_change(text: str, option: str) -> Change:
    """Returns the change in a text like KEY=VALUE. Errors name `option` as their place."""
    key, _, value = (part.strip() for part in text.partition("="))
    if not key or not value:
        raise LocatedError(f"{option} {shown(text)}: write KEY=VALUE, like traffic.rate=12/h")
    return Change(key, parse_value(value, origin=f"{option} {key}"), origin=option)


def parse_value(text: str, origin: str) -> Any:
    """Returns the value of YAML text. Raises LocatedError, naming `origin`, if it is not valid."""
    if text.startswith(">"):  # a comparison like ">= 40%", which YAML would take for a block
        return text
    try:
        value, _ = parse_yaml(text)
    except YamlError as error:
        raise LocatedError(f"{origin}: {error}") from None
    return value
