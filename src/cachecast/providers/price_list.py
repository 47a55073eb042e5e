"""List prices, from the data that ships in genai-prices. Nothing is downloaded."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from cachecast.core.errors import InputError
from cachecast.providers import names

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

BATCH = {"processing": "batch"}
"""The setting by which the list knows a batch."""


class Listing(NamedTuple):
    """Where a model stands in the list."""

    provider: str
    model: str
    until: datetime | None = None
    """The list's later prices are not this platform's."""


class Step(NamedTuple):
    """Dollars per million tokens for prompts longer than `above`. None where none is listed."""

    above: int
    input: float
    output: float
    read: float | None = None
    write: float | None = None
    long_write: float | None = None


@cache
def _provider(name: str) -> "Provider":
    from genai_prices.data import providers

    return next(provider for provider in providers if provider.id == name)


@cache
def _entry(listing: Listing) -> "ModelInfo":
    for model in _provider(listing.provider).models:
        if model.id == listing.model:
            return model
    raise InputError(f"the installed genai-prices has no price for {listing.model}; upgrade it")


def listing(maker: str, model: str, spelling: names.Spelling) -> Listing | None:
    """Returns where a model's prices are, or None for a snapshot that is priced apart."""
    if spelling.bare != model:
        matched = _provider(maker).find_model(spelling.bare)
        if matched and matched.id == spelling.bare:
            return None
    if spelling.platform == "bedrock":
        return _on_bedrock(model, spelling.regional) or Listing(maker, model)
    return Listing(maker, model)


def _on_bedrock(model: str, regional: bool) -> Listing | None:
    """Returns the model's regional or global listing on Bedrock, if the list has one."""
    for entry in _provider("aws").models:
        is_regional = not entry.id.startswith("global.")
        bare = names.spelling(entry.id.removeprefix("regional.").removeprefix("global.")).bare
        if is_regional == regional and names.comparable(bare) == names.comparable(model):
            return Listing("aws", entry.id)
    return None


def context_window(listing: Listing) -> int | None:
    """Returns the longest prompt that the model takes, if the list says."""
    return _entry(listing).context_window


def ever_changes(listing: Listing) -> bool:
    """Returns whether the prices depend on the date or the hour."""
    return isinstance(_entry(listing).prices, list)


def varies_by_hour(listing: Listing) -> bool:
    """Returns whether the prices depend on the time of day."""
    prices = _entry(listing).prices
    return isinstance(prices, list) and any(hasattr(p.constraint, "start_time") for p in prices)


def priced_settings(listing: Listing, settings: Mapping[str, str]) -> dict[str, str]:
    """Returns those of a request's settings that have prices of their own."""
    variants = _entry(listing).price_variants or []
    priced = [variant.when for variant in variants if str(variant.prices)]  # empty if it has none
    return {key: value for key, value in settings.items() if {key: value} in priced}


def steps(listing: Listing, when: datetime, settings: dict[str, str]) -> tuple[Step, ...]:
    """Returns the prices at that time and under those settings, for each length of prompt.

    The list gives many tiers only from the day on which it took them in, and the standard prices
    before that. For an earlier time, the tier's ratio to the standard prices on that day is used.
    """
    later = listed_later(listing, when, settings)
    known = {key: value for key, value in settings.items() if key not in later}
    found = _listed_steps(listing, when, known)
    for key, first_day in later.items():
        standard = _listed_steps(listing, first_day, {})
        in_tier = _listed_steps(listing, first_day, {key: settings[key]})
        found = tuple(
            _in_proportion(step, step_at(step.above, in_tier), step_at(step.above, standard))
            for step in found
        )
    return found


def step_at(above: int, steps: tuple[Step, ...]) -> Step:
    """Returns the one of these steps that holds for prompts just longer than `above`."""
    return [step for step in steps if step.above <= above][-1]


def listed_later(listing: Listing, when: datetime, settings: dict[str, str]) -> dict[str, datetime]:
    """Returns the key of each setting whose prices the list gives only later, and from when."""
    variants = _entry(listing).price_variants or []
    later = {}
    for key, value in settings.items():
        conditions = [variant.constraint for variant in variants if variant.when == {key: value}]
        first_day = min(
            (getattr(each, "start_date", date.min) for each in conditions), default=date.min
        )
        if first_day > when.date():
            later[key] = datetime.combine(first_day, time(), UTC)
    return later


def _in_proportion(step: Step, in_tier: Step, standard: Step) -> Step:
    """Returns the step with each price multiplied by its ratio of `in_tier` to `standard`."""
    prices = []
    for price, tiered, usual in zip(step[1:], in_tier[1:], standard[1:], strict=True):
        if price is not None and tiered is not None and usual:
            price *= tiered / usual
        prices.append(price)
    return Step._make([step.above, *prices])


def _listed_steps(listing: Listing, when: datetime, settings: dict[str, str]) -> tuple[Step, ...]:
    """Returns the prices just as the list has them, with a step wherever any of them changes."""
    listed = _entry(listing).get_prices(min(when, listing.until or when), settings)
    keys = ["input", "output", "cache_read", "cache_write", "cache_write_1h"]
    prices = [getattr(listed, f"{key}_mtok") for key in keys]
    edges = {0} | {tier.start for price in prices for tier in getattr(price, "tiers", [])}
    return tuple(Step(edge, *(_price_above(edge, p) for p in prices)) for edge in sorted(edges))


def _price_above(edge: int, price: Any) -> Any:
    """Returns the price for prompts longer than `edge`, or None if none is listed.

    A price in the list is None, a number, or a base with what the list calls tiers, by length.
    """
    if price is None:
        return None
    if not hasattr(price, "tiers"):
        return float(price)
    reached = [price.base, *(tier.price for tier in price.tiers if tier.start <= edge)]
    return float(reached[-1])
