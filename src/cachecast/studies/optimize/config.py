"""The choices that a user controls: where each is written, and how."""

from typing import Any, NamedTuple

from cachecast.core.quantities import exact_time_text

# What each kind of change asks of the user, where moving a breakpoint asks 1. The steps to a
# configuration are told in this order.
TROUBLE = {
    "order": 4,
    "tokens": 4,
    "cache": 1,
    "breakpoints": 1,
    "ttl": 1,
    "head_ttl": 1,
    "auto_cache": 1,
    "refresh": 2,
    "long_after": 3,
    "by": 3,
    "run_order": 3,
    "prime": 2,
    "keep_alive": 6,
}
KINDS = list(TROUBLE)
MARKING = ("cache", "breakpoints", "ttl", "head_ttl", "auto_cache", "refresh")
"""All that is about breakpoints. Such changes are told, and taken, as one step."""
LAYOUT = ("order", "tokens")
"""All that changes what the model reads."""
_TROUBLE_PER_PING, _TROUBLE_PER_PLACE = 0.001, 0.1
_TROUBLE_OF_GROUPS = 2
"""What a primer for each group asks, beyond a single primer."""


class Slot(NamedTuple):
    """A place in the settings at which a choice is made."""

    kind: str
    path: tuple[str, ...]

    @classmethod
    def at(cls, *path: str) -> "Slot":
        """Returns the slot of a key that is named like its kind."""
        return cls(path[-1], path)

    @property
    def key(self) -> str:
        """Returns its dotted key."""
        return ".".join(self.path)


class Pings(NamedTuple):
    """A value of `keep_alive`."""

    every: float
    most: int


ROUTING = Slot.at("routing", "by")
REFRESH = Slot.at("rules", "refresh")

Config = frozenset[tuple[Slot, Any]]
"""All that differs from the settings as they are."""
Choices = dict[Slot, Any]
"""Values for some slots, which may or may not differ from the present ones."""
NO_CHANGE = Config()


def trouble(config: Config) -> float:
    """Returns how much a configuration asks of the user. Of equally cheap ones, the least wins."""
    pings = sum(value.most for _, value in config if isinstance(value, Pings))
    places = sum(len(value) for _, value in config if type(value) is tuple)
    details = pings * _TROUBLE_PER_PING + places * _TROUBLE_PER_PLACE
    groups = sum(slot.kind == "prime" and isinstance(value, str) for slot, value in config)
    details += groups * _TROUBLE_OF_GROUPS
    return sum(TROUBLE[slot.kind] for slot, _ in config) + details


def simpler(config: Config) -> list[Config]:
    """Returns the configuration without each of its changes, and without each kind of them."""
    forms = [config - {item} for item in sorted(config, key=repr)]
    for kind in sorted({slot.kind for slot, _ in config}):
        forms.append(Config(item for item in config if item[0].kind != kind))
    return forms


def step_kind(slot: Slot) -> str:
    """Returns the kind of step that changes the slot. All of a marking is one."""
    return "cache" if slot.kind in MARKING else slot.kind


def without_each_step(config: Config) -> list[Config]:
    """Returns the configuration without each kind of step."""

    steps = sorted({step_kind(slot) for slot, _ in config})
    return [Config(item for item in config if step_kind(item[0]) != each) for each in steps]


def only(config: Config, *kinds: str) -> Config:
    """Returns the changes of these kinds."""
    return Config(item for item in config if item[0].kind in kinds)


def changes_content(config: Config) -> bool:
    """Returns whether the model would read another prompt."""
    return bool(only(config, *LAYOUT))


def written(slot: Slot, value: Any) -> Any:
    """Returns the value as the settings spell it. None removes the key."""
    if isinstance(value, Pings):
        return {"every": exact_time_text(value.every), "max_pings": value.most}
    if slot.kind == "keep_alive" and len(slot.path) > 1:
        # A workload without the key would inherit the scenario's pings, so it states none.
        return {"every": "1m", "max_pings": 0}
    if isinstance(value, float):
        return exact_time_text(value)
    if isinstance(value, tuple):
        return list(value)
    return value
