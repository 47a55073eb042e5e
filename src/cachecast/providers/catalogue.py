"""Finds a model's rules in catalogue.toml. A name that is not there is never taken for another."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from cachecast.core.errors import InputError, either, nearest, shown
from cachecast.providers import names, price_list
from cachecast.providers.prices import Prices
from cachecast.providers.rules import SHORT, Marker, Rules, mark_for

# Claude with inference in the US only: platform.claude.com/docs/en/about-claude/pricing, 2026-11
US_ONLY = 1.1
_OWN_MODEL = """To describe your own, add:
  rules: {kind: blocks, min_tokens: 1024, lifetime: 5m}  # or kind: grid
  prices: {input: 3, output: 15, read_multiplier: 0.1, write_multiplier: 1.25}"""


@dataclass(frozen=True)
class Model:
    """A model on a platform, with the scenario's overrides applied."""

    name: str
    rules: Rules
    listed_rules: Rules
    spelling: str
    """A name that resolves to it, with nothing of the user's in it."""
    prices: Prices = field(default_factory=Prices)
    listing: price_list.Listing | None = None
    auto_cache: bool = False
    defaults: dict[str, float] = field(default_factory=dict)
    """Multipliers and rent that the price list lacks."""
    batch: bool = False
    context: dict[str, str] = field(default_factory=dict)
    """What else changes its list price, in the terms of genai-prices."""
    tokenizer: str = "own"
    sources: tuple[str, ...] = ()
    source_date: str | None = None
    assumed: tuple[str, ...] = ()

    def mark(self, marker: Marker, quiet: bool = False) -> int:
        """`quiet` leaves the refusal of a lifetime to a caller who knows where it was written."""
        with suppress(*[InputError] * quiet):
            return mark_for(marker, self.name, self.rules, self.listed_rules)
        return SHORT


class Use(NamedTuple):
    """What a prompt asks for, which chooses among a provider's ways to cache."""

    markers: Sequence[Marker] = ()
    auto_cache: Marker | None = None
    batch: bool = False


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text("utf-8"))


@cache
def _index() -> dict[str, str]:
    return {
        names.comparable(alias): name
        for name, row in _data()["models"].items()
        for alias in [name, *row.get("aliases", [])]
    }


def model_names() -> list[str]:
    return list(_data()["models"])


def is_listed(name: str) -> bool:
    return _listed(name, False, False) is not None


def _midnight(day: date) -> datetime:
    return datetime.combine(day, datetime.min.time(), UTC)


def default_date() -> datetime:
    return _midnight(_data()["as_of"])


def resolve(
    name: str, rules: Rules | None = None, prices: Prices | None = None, use: Use | None = None
) -> Model:
    """The model of that name under these overrides, or the user's own if they describe one."""
    rules, prices, use = rules or Rules(), prices or Prices(), use or Use()
    found = _listed(name, use.auto_cache is False, any(use.markers))
    try:
        model, assumed_lifetime = found or (_own(name, rules, prices), None)
    except InputError as error:
        raise error.under("model") from None
    # An assumption that names a rule goes once the user has set that rule.
    settled = [f"rules.{key}" for key in rules.model_fields_set]
    assumed = (text for text in model.assumed if not any(key in text for key in settled))
    model = replace(model, assumed=tuple(assumed))
    if assumed_lifetime and not (rules.lifetime or rules.survival or rules.retention):
        model = replace(model, assumed=(assumed_lifetime, *model.assumed))
    rules = model.rules.overridden(rules)
    if rules.kind == "named":  # any lifetime can be bought
        asked = [marker for marker in use.markers if isinstance(marker, float)]
        rules = rules.model_copy(update={"lifetime": asked[0]} if asked else {})
    model = replace(model, rules=rules, prices=prices)
    return _in_batch(model) if use.batch else model


def _in_batch(model: Model) -> Model:
    batch = _data()["batch"]
    if " on bedrock" in model.name:
        rules = model.rules.model_copy(update={"min_tokens": 1 << 40})
        model = replace(model, rules=rules, assumed=(batch["bedrock"],))
    else:
        model = replace(model, assumed=(*model.assumed, batch["assumed"]))
    return replace(model, name=f"{model.name} (batch)", batch=True)


@cache
def _listed(typed: str, manual: bool, marked: bool) -> tuple[Model, str | None] | None:
    """The catalogue's model, and what it assumes of the lifetime."""
    spelling = names.spelling(typed)
    name = _index().get(names.comparable(spelling.bare))
    if name is None:
        return None
    row = _data()["models"][name]
    family = _data()["families"][row["family"]]
    explicit = "explicit" in family and (manual or (marked and family.get("explicit_when_marked")))
    family = _data()["families"][family["explicit"]] if explicit else family
    platform = _data()["platforms"].get(spelling.platform, {})
    listing = price_list.listing(family["maker"], row.get("priced_as", name), spelling)
    if listing is None:
        return None
    layers = [family, row, platform]
    if (moved := row.get("rerouted")) and spelling.platform == "vertex":
        listing = listing._replace(until=_midnight(moved["on"]) - timedelta(seconds=1))
    elif moved:
        served = f"from {moved['on']} the Gemini API bills this name as {moved['to']}"
        layers.append({"assumed": [f"the older model's caching rules hold, though {served}"]})
    layers += [{"rules": layer.get("on", {}).get(spelling.platform, {})} for layer in (family, row)]
    stated = {key: value for layer in layers for key, value in layer.get("rules", {}).items()}
    rules = Rules.parse({key: value for key, value in stated.items() if value != "none"})
    where = f" on {spelling.platform}{' (regional)' if spelling.regional else ''}"
    model = Model(
        name=name + where * bool(spelling.platform) + " (explicit)" * bool(explicit),
        rules=rules,
        listed_rules=rules,
        spelling=spelling.of(name, family["maker"]),
        listing=listing,
        auto_cache=family.get("auto_cache", False),
        defaults=family.get("prices", {}) | row.get("prices", {}),
        tokenizer=row.get("tokenizer", family["maker"]),
        sources=tuple(layer["source"] for layer in layers if "source" in layer),
        source_date=family["source_date"],
        assumed=tuple(text for layer in layers for text in layer.get("assumed", []))
        + tuple(row.get("assumed_if_explicit", []) if explicit else []),
    )
    return model, family.get("assumed_lifetime")


def _own(name: str, rules: Rules, prices: Prices) -> Model:
    if prices.input is None or not rules.model_fields_set:
        close = nearest(names.comparable(names.spelling(name).bare), model_names(), 3)
        hint = f"Did you mean {either(close)}? " if close else ""
        raise InputError(
            f"unknown model {shown(name)}. {hint}`cachecast models` lists them. {_OWN_MODEL}"
        )
    if "kind" not in rules.model_fields_set and (rules.idle_keys(rules) or rules.survival):
        rules = rules.model_copy(update={"kind": "grid"})
    needed = ["output", "read_multiplier"] + ["write_multiplier"] * rules.has_breakpoints
    needed += ["long_write_multiplier"] * bool(rules.long_lifetime)
    missing = [f"prices.{key}" for key in needed if getattr(prices, key) is None]
    if not (rules.lifetime or rules.survival or rules.retention):
        missing.append("rules.lifetime")
    if missing:
        raise InputError(
            f"{shown(name)} is not a listed model, so it also needs {either(missing, 'and')}"
        )
    return Model(name, rules, rules, "own-model", prices)
