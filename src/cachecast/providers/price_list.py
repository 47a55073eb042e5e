"""List prices, from the data that ships in genai-prices. Nothing is downloaded."""

from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from cachecast.core.errors import InputError
from cachecast.providers import names

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider


class Listing(NamedTuple):
    provider: str
    model: str
    until: datetime | None = None
    """The list's later prices are not this platform's."""


class Tier(NamedTuple):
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
    """Where this model's prices are. None if the name is a snapshot that is priced apart."""
    if spelling.bare != model:
        matched = _provider(maker).find_model(spelling.bare)
        if matched and matched.id == spelling.bare:
            return None
    if spelling.platform == "bedrock":
        scope = "regional." if spelling.regional else "global."
        for entry in _provider("aws").models:
            bare = names.spelling(entry.id.removeprefix(scope)).bare
            if entry.id.startswith("global.") == (scope == "global.") and (
                names.comparable(bare) == names.comparable(model)
            ):
                return Listing("aws", entry.id)
    return Listing(maker, model)


def context_window(listing: Listing) -> int | None:
    return _entry(listing).context_window


def ever_changes(listing: Listing) -> bool:
    return isinstance(_entry(listing).prices, list)


def varies_by_hour(listing: Listing) -> bool:
    prices = _entry(listing).prices
    return isinstance(prices, list) and any(hasattr(p.constraint, "start_time") for p in prices)


def known_context(listing: Listing, settings: dict[str, str]) -> dict[str, str]:
    """Those of a request's settings that have prices of their own."""
    priced = [
        variant.when for variant in _entry(listing).price_variants or [] if str(variant.prices)
    ]
    return {key: value for key, value in settings.items() if {key: value} in priced}


def tiers(
    listing: Listing, when: datetime, context: dict[str, str] | None = None
) -> tuple[Tier, ...]:
    listed = _entry(listing).get_prices(min(when, listing.until or when), context)
    keys = ["input", "output", "cache_read", "cache_write", "cache_write_1h"]
    prices: list[Any] = [getattr(listed, f"{key}_mtok") for key in keys]
    edges = {tier.start for price in prices for tier in getattr(price, "tiers", [])}
    return tuple(Tier(edge, *(_above(p, edge) for p in prices)) for edge in sorted({0} | edges))


def _above(price: Any, edge: int) -> Any:
    if not hasattr(price, "tiers"):
        return None if price is None else float(price)
    return float([price.base, *(tier.price for tier in price.tiers if tier.start <= edge)][-1])
