"""List prices, from the data that ships in genai-prices. Nothing is downloaded."""

import math
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from cachecast.core.errors import InputError
from cachecast.providers.tables import table

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, PriceVariant

BATCH = {"processing": "batch"}
"""The setting by which the list knows a batch."""
_TIER_KEYS = ("processing", "service_tier")


class Step(NamedTuple):
    """Dollars per million tokens for prompts longer than `above`. None where none is listed."""

    above: int
    input: float
    output: float
    read: float | None = None
    write: float | None = None
    long_write: float | None = None

    def times(self, factor: float) -> "Step":
        """Returns this step with every price multiplied."""
        above, *prices = self
        return Step._make([above, *(None if each is None else each * factor for each in prices)])


class Listing(NamedTuple):
    """Where a model stands in the list, and what the list lacks for it."""

    provider: str
    model: str
    until: datetime | None = None
    """The list's later prices are not this platform's."""
    earlier: tuple[tuple[datetime, str], ...] = ()
    """For a name that moves on to newer models: until when it was each older one."""
    factor: float = 1.0
    """The surcharge of a region."""
    has_tiers: bool = True
    added_steps: tuple[Step, ...] = ()
    """All the prices of a model that is not in the list."""
    added_window: int | None = None
    added_tiers: tuple[tuple[str, float | str], ...] = ()
    """For a tier that the list may lack: its share of the standard prices, or a tier like it."""
    search_price: float | None = None
    """Dollars for one web search."""
    sources: tuple[str, ...] = ("genai-prices",)

    def citing(self, source: str) -> "Listing":
        """Returns this listing with one more source."""
        return self._replace(sources=tuple(dict.fromkeys([*self.sources, source])))

    def at(self, when: datetime) -> "Listing":
        """Returns the listing of the model that the name stood for at that time."""
        for until, older in self.earlier:
            if when < until:
                return self._replace(model=older, earlier=())
        return self


@cache
def _entries(provider: str) -> dict[str, "ModelInfo"]:
    from genai_prices.data import providers

    return {
        model.id.lower(): model
        for each in providers
        if each.id == provider
        for model in each.models
    }


def _entry(listing: Listing) -> "ModelInfo":
    if entry := _entries(listing.provider).get(listing.model.lower()):
        return entry
    raise InputError(f"the installed genai-prices has no price for {listing.model}; upgrade it")


def has_entry(provider: str, model: str) -> bool:
    """Returns whether the list has an entry of just this name."""
    return model in _entries(provider)


def paid_entries(provider: str) -> list[str]:
    """Returns the ids of a provider's entries that have always had prices for input and output."""
    return [
        entry.id
        for entry in _entries(provider).values()
        if all(prices.input_mtok and prices.output_mtok for prices in _all_prices(entry))
    ]


def _all_prices(entry: "ModelInfo") -> list["ModelPrice"]:
    if isinstance(entry.prices, list):
        return [each.prices for each in entry.prices]
    return [entry.prices]


def _conditions(listing: Listing) -> list[object]:
    """Returns the dates and hours on which the prices depend."""
    if listing.added_steps:
        return []
    prices = _entry(listing).prices
    return [each.constraint for each in prices] if isinstance(prices, list) else []


def _variants(listing: Listing) -> list["PriceVariant"]:
    if listing.added_steps:
        return []
    return _entry(listing).price_variants or []


def context_window(listing: Listing) -> int | None:
    """Returns the longest prompt that the model takes, if the list says."""
    if listing.added_steps:
        return listing.added_window
    return _entry(listing).context_window


def search_price(listing: Listing, when: datetime) -> float | None:
    """Returns the dollars for one web search, if the list says."""
    if listing.added_steps:
        return None
    per_thousand = _price_above(0, _entry(listing).get_prices(when).web_searches_kcount)
    return per_thousand / 1000 if per_thousand else None


def ever_changes(listing: Listing) -> bool:
    """Returns whether the prices depend on the date or the hour."""
    return bool(listing.earlier or _conditions(listing))


def varies_by_hour(listing: Listing) -> bool:
    """Returns whether the prices depend on the time of day."""
    return any(hasattr(condition, "start_time") for condition in _conditions(listing))


def priced_settings(listing: Listing, settings: Mapping[str, str]) -> dict[str, str]:
    """Returns those of a request's settings that have prices of their own."""
    if not listing.has_tiers and settings != BATCH:
        return {}
    priced = {}
    for key, value in settings.items():
        listed, share = _in_lists_terms(listing, {key: value})
        if listed or share != 1:
            priced[key] = value
    return priced


@cache
def _settings_with_prices(listing: Listing) -> list[Mapping[str, Any]]:
    return [variant.when for variant in _variants(listing) if str(variant.prices)]  # not empty


def _in_lists_terms(listing: Listing, settings: Mapping[str, str]) -> tuple[dict[str, str], float]:
    """Returns the settings for which the list has prices, and the factor that the others add."""
    if not settings:
        return {}, 1
    in_list = _settings_with_prices(listing)
    added = dict(listing.added_tiers)
    listed, shares = {}, {}
    for key, value in settings.items():
        if {key: value} not in in_list and added.get(value) == "batch":
            [(key, value)] = BATCH.items()
        if {key: value} in in_list:
            listed[key] = value
        elif key in _TIER_KEYS and value in added:
            shares[value] = float(added[value])
    return listed, math.prod(shares.values())


def steps(listing: Listing, when: datetime, settings: dict[str, str]) -> tuple[Step, ...]:
    """Returns the prices at that time and under those settings, for each length of prompt.

    The list gives many tiers only from the day on which it took them in, and the standard prices
    before that. For an earlier time, the tier's ratio to the standard prices on that day is used.
    """
    listing = listing.at(when)
    settings, share = _in_lists_terms(listing, settings)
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
    return tuple(step.times(share * listing.factor) for step in found)


def step_at(above: int, steps: tuple[Step, ...]) -> Step:
    """Returns the one of these steps that holds for prompts just longer than `above`."""
    return [step for step in steps if step.above <= above][-1]


def listed_later(listing: Listing, when: datetime, settings: dict[str, str]) -> dict[str, datetime]:
    """Returns the key of each setting whose prices the list gives only later, and from when."""
    listing = listing.at(when)
    settings, _ = _in_lists_terms(listing, settings)
    variants = _variants(listing)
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
    if listing.added_steps:
        return listing.added_steps
    listed = _entry(listing).get_prices(min(when, listing.until or when), settings)
    keys = ["input", "output", "cache_read", "cache_write", "cache_write_1h"]
    prices = [getattr(listed, f"{key}_mtok") for key in keys]
    earlier = table("prices")["earlier_reads"].get(f"{listing.provider}/{listing.model}")
    if earlier and when.date() < earlier["until"]:
        prices[keys.index("cache_read")] = earlier["price"]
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
