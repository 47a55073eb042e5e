"""JSON objects in batches, whose fields are looked at a column at a time and not row by row."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any, TypeVar

from cachecast.core.errors import InputError

NumberedRow = tuple[int, dict[str, Any]]

Label = TypeVar("Label", bound=Hashable)


@dataclass(frozen=True)
class Cells:
    """The values of one type that some rows have under one key."""

    key: Any
    kind: type
    rows: Sequence[int]
    """Their places in the batch, in rising order."""
    values: Sequence[Any]

    @cached_property
    def inner(self) -> list["Cells"]:
        """Returns the cells within the values, if those are objects."""
        if not issubclass(self.kind, dict):
            return []
        return cells_of(self.rows, self.values)


@dataclass(frozen=True)
class Batch:
    """Some rows of a file, and the number of each one's line."""

    numbers: Sequence[int]
    objects: Sequence[dict[Any, Any]]

    def __iter__(self) -> Iterator[NumberedRow]:
        return zip(self.numbers, self.objects, strict=True)

    @cached_property
    def cells(self) -> list[Cells]:
        """Returns the outermost fields."""
        return cells_of(range(len(self.objects)), self.objects)

    def has_key(self, keys: Iterable[str], nested: bool = False) -> bool:
        """Returns whether any row has one of these keys. `nested` looks one level down too."""
        present = {cells.key for cells in self.cells}
        if nested:
            present.update(inner.key for cells in self.cells for inner in cells.inner)
        return not present.isdisjoint(keys)


def batched(rows: Iterable[NumberedRow]) -> Iterator[Batch]:
    """Yields the rows as one batch, if there are any.

    Those before an InputError are yielded too, so that the earliest fault is the one reported.
    """
    numbers, objects = [], []
    try:
        for number, row in rows:
            numbers.append(number)
            objects.append(row)
    except InputError:
        if objects:
            yield Batch(numbers, objects)
        raise
    if objects:
        yield Batch(numbers, objects)


def cells_of(rows: Sequence[int], objects: Sequence[dict[Any, Any]]) -> list[Cells]:
    """Returns the fields of the objects in these rows. Those of any one row keep their order."""
    found = []
    for keys, own_rows, alike in _grouped(list(map(tuple, objects)), rows, objects):
        for key in keys:
            found += cells_by_type(key, own_rows, list(map(itemgetter(key), alike)))
    return found


def cells_by_type(key: Any, rows: Sequence[int], values: Sequence[Any]) -> list[Cells]:
    """Returns the values that these rows have under a key, with each type apart."""
    return [Cells(key, *group) for group in _grouped(list(map(type, values)), rows, values)]


def _grouped(
    labels: list[Label], rows: Sequence[int], values: Sequence[Any]
) -> list[tuple[Label, Sequence[int], Sequence[Any]]]:
    """Returns each distinct label, with the rows and the values that have it."""
    if labels and labels.count(labels[0]) == len(labels):
        return [(labels[0], rows, values)]
    places: defaultdict[Label, list[int]] = defaultdict(list)
    for place, label in enumerate(labels):
        places[label].append(place)
    return [
        (label, [rows[place] for place in own], [values[place] for place in own])
        for label, own in places.items()
    ]
