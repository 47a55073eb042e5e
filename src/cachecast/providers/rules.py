"""How a model's cache behaves. The catalogue fills these in, and a scenario may override them."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator

from cachecast.core import quantities
from cachecast.core.errors import InputError, either, shown
from cachecast.core.quantities import POSITIVE, Count, Seconds, Share, Tokens, at_most, time_text
from cachecast.core.settings import Settings

Kind = Literal["blocks", "messages", "named", "grid"]
Curve = list[tuple[Seconds, Share]]

# The vendor promises no lifetime; catalogue.toml says where these come from.
RETENTION: dict[str, list[tuple[float, float]]] = {
    "in_memory": [(300, 1), (600, 0)],
    "24h": [(60, 1), (300, 0.94), (600, 0.81), (1020, 0.5), (1800, 0)],
}
_GRID_ONLY = {"step", "retention", "hidden_tokens", "tail_tokens", "whole_units"}
_BREAKPOINTS_ONLY = {"lookback", "long_lifetime", "max_breakpoints", "merge_tool_runs"}


def _falling(curve: Curve) -> Curve:
    if curve[-1][1] != 0:
        raise InputError("must end at a share of 0, like [[5m, 100%], [10m, 0]]")
    if curve[-1][0] == 0 or any(b[0] <= a[0] or b[1] > a[1] for a, b in pairwise(curve)):
        raise InputError("needs times that rise and shares that do not")
    return curve


class Rules(Settings):
    kind: Annotated[Kind, BeforeValidator(quantities.word)] = "blocks"
    """blocks: as on Claude. messages: as from GPT-5.6. named: rented. grid: automatic."""
    min_tokens: Tokens = 0
    lookback: Annotated[Count, POSITIVE] = 20
    step: Annotated[Tokens, POSITIVE] = 1
    lifetime: Annotated[Seconds, POSITIVE] | None = None
    long_lifetime: Annotated[Seconds, POSITIVE] | None = None
    retention: Annotated[Literal["in_memory", "24h"], BeforeValidator(quantities.word)] | None = (
        None
    )
    survival: Annotated[Curve, Field(min_length=1), AfterValidator(_falling)] | None = None
    grace: Seconds = 0.0
    refresh: bool = True
    miss_rate: Share = 0.0
    max_breakpoints: Annotated[Count, POSITIVE, at_most(1000)] = 4
    merge_tool_runs: bool = False
    hidden_tokens: Tokens = 0
    tail_tokens: Tokens = 0
    whole_units: bool = False
    ready_after_reply: bool = False

    @property
    def has_breakpoints(self) -> bool:
        return self.kind != "grid"

    @property
    def curve(self) -> list[tuple[float, float]]:
        """The share of entries alive by idle time: 1 before the first point, then linear."""
        fixed = [(self.lifetime or 300.0, 0.0)]
        if self.has_breakpoints or self.lifetime:
            return fixed
        return self.survival or RETENTION.get(self.retention or "", fixed)

    @property
    def early_losses(self) -> list[tuple[float, float]] | None:
        """Where lifetimes are promised, `survival` is for entries that go before theirs ends."""
        if not self.survival or self.kind not in ("blocks", "messages"):
            return None
        return [(self.survival[0][0], 1.0), *self.survival]

    @property
    def lifetimes(self) -> list[float]:
        """Those on offer, the default one first. A curve's is its end."""
        offers_long = self.long_lifetime and self.has_breakpoints
        return [self.curve[-1][0], *([self.long_lifetime or 0.0] if offers_long else [])]

    @property
    def safe_age(self) -> float:
        """The default lifetime; or where that is by chance, while nine entries in ten survive."""
        return max([age for age, alive in self.curve if alive >= 0.9], default=self.curve[0][0])

    def overridden(self, overrides: "Rules") -> Self:
        changes = overrides.given()
        kind = changes.get("kind", self.kind)
        if kind != "grid" == self.kind:
            changes.setdefault("survival", None)
        if kind == "grid" and changes.keys() & {"lifetime", "retention", "survival"}:
            changes = dict.fromkeys(["lifetime", "retention", "survival"]) | changes
        if changes.get("lifetime"):
            changes.setdefault("miss_rate", 0.0)
        if kind == "named":  # a rented object is always there
            changes["miss_rate"] = 0.0
        return self.model_copy(update=changes)

    def idle_keys(self, overrides: "Rules") -> list[str]:
        """The overrides that mean nothing to this kind of cache."""
        idle = _GRID_ONLY if self.has_breakpoints else _BREAKPOINTS_ONLY
        idle = idle | {"miss_rate", "survival"} if self.kind == "named" else idle
        return sorted(idle & overrides.model_fields_set)


Marker = bool | Literal["long"] | float
NO_MARK, SHORT, LONG = 0, 1, 2


def marker(value: object) -> Marker:
    """Reads a `cache` value: a yes or no, "long", or a lifetime in seconds."""
    if isinstance(value, bool):
        return value
    name = quantities.word(value)
    if name == "long":
        return "long"
    if name in ("true", "yes", "on", "short", "default", "false", "no", "off", "none"):
        return name in ("true", "yes", "on", "short", "default")
    try:
        return quantities.seconds(value) or False
    except InputError:
        raise InputError(
            f"{shown(value)} is not true, false, long or a lifetime with a unit, like 5m"
        ) from None


def mark_for(wanted: Marker, model: str, *rule_sets: Rules) -> int:
    """Which lifetime a marker asks for. A lifetime keeps its name when a scenario changes it."""
    if isinstance(wanted, bool):
        return SHORT if wanted else NO_MARK
    offered = rule_sets[0].lifetimes
    if wanted == "long" and len(offered) > 1:
        return LONG
    for rules in rule_sets:
        if wanted in rules.lifetimes[: len(offered)]:
            return SHORT + rules.lifetimes.index(float(wanted))
    name = "long" if wanted == "long" else time_text(wanted)
    raise InputError(f"{model} has no {name} lifetime; use {either(map(time_text, offered))}")


MarkerField = Annotated[
    Marker,
    PlainValidator(marker, json_schema_input_type=bool | str),
    PlainSerializer(lambda value: f"{value!r}s" if isinstance(value, float) else value),
]
