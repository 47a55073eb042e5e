"""The choices that a user controls: where each is written in a scenario, and how."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from cachecast.core.errors import KeyPath
from cachecast.core.quantities import exact_time_text
from cachecast.providers.catalogue import Model
from cachecast.providers.rules import LONG, Marker
from cachecast.scenario.parts import Part
from cachecast.traffic.segment import Segment

# In the order in which the steps are told.
KINDS = (
    "order",
    "tokens",
    "cache",
    "breakpoints",
    "auto_cache",
    "refresh",
    "long_after",
    "by",
    "prime",
    "keep_alive",
)
CHANGES_CONTENT = ("order", "tokens")


class Slot(NamedTuple):
    kind: str
    path: tuple[str, ...]


class Pings(NamedTuple):
    every: float
    most: int


ROUTING, REFRESH = Slot("by", ("routing", "by")), Slot("refresh", ("rules", "refresh"))

Config = frozenset[tuple[Slot, Any]]
"""What differs from the scenario as it is."""
Choices = dict[Slot, Any]


def key_names(path: KeyPath) -> tuple[str, ...]:
    return tuple(map(str, path))


def home_of(part: Part) -> tuple[str, ...]:
    """Where a key that is this part's alone is written."""
    if part.parent:
        return (*key_names(part.path("traffic")), "subagents", part.role or "")
    return ("workloads", part.name) if part.name else ()


def written(slot: Slot, value: Any) -> Any:
    """The value as a scenario spells it. None removes the key."""
    if isinstance(value, Pings):
        return {"every": exact_time_text(value.every), "max_pings": value.most}
    if slot.kind == "keep_alive" and len(slot.path) > 1:
        return {"every": "1m", "max_pings": 0}  # over one that it would inherit
    return exact_time_text(value) if isinstance(value, float) else value


@dataclass
class Site:
    """A prompt, and the workloads that send it."""

    path: tuple[str, ...]
    parts: list[Part]
    models: list[Model]

    @property
    def prompt(self) -> list[Segment]:
        return self.parts[0].prompt

    @property
    def can_rent(self) -> bool:
        return all("storage" in model.defaults for model in self.models)

    def key(self, kind: str) -> list[Slot]:
        return [Slot(kind, (*home_of(part), kind)) for part in self.parts]

    def segment(self, name: str, kind: str) -> Slot:
        return Slot(kind, (*self.path, name, kind))

    def marker(self, model: Model, mark: int) -> Marker:
        """A long lifetime by its own name, where the models agree on it."""
        same = len({m.rules.lifetimes[-1] for m in self.models}) == 1
        if mark != LONG:
            return bool(mark)
        return float(model.rules.lifetimes[-1]) if same else "long"
