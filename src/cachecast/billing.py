"""From tokens to dollars."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from cachecast.cache.records import CLASSES, LONG_WRITE, OUTPUT, READ, STORAGE, UNCACHED, WRITE
from cachecast.core.arrays import Floats, Ints, zeros
from cachecast.core.errors import InputError
from cachecast.core.quantities import HOUR
from cachecast.providers import price_list
from cachecast.providers.catalogue import Model, default_date
from cachecast.providers.price_list import Tier

MILLION = 1e6


@dataclass(frozen=True)
class Tariff:
    """A model's prices in bands: one for each period of equal prices and each length of prompt."""

    prices: Floats
    """Dollars per token, by band and class of tokens."""
    sizes: Ints
    """A prompt longer than n of these is priced n bands further on."""
    hourly: Ints
    """The first band of each hour's period; it repeats when it runs out."""
    offset: float
    """Seconds from the start of that first hour to time 0."""
    dated: str

    def mean(self, tier: int) -> Floats:
        """The prices of prompts of one length, over all the hours alike."""
        return np.asarray(self.prices[self.hourly + tier].mean(axis=0))

    def bands(self, time: Floats) -> Ints:
        if len(self.hourly) == 1:
            return zeros(len(time))
        return self.hourly[((time + self.offset) // HOUR).astype(np.int64) % len(self.hourly)]


Card = tuple[float, float, tuple[Tier, ...]]
"""The standard input and output prices, and the tiers that are paid."""


def _card(model: Model, when: datetime) -> Card:
    own = model.prices
    if model.defaults.get("off_peak_at_weekends") and when.weekday() >= 5:
        when = when.replace(hour=0)
    standard: tuple[Tier, ...] = (Tier(0, own.input or 0, own.output or 0),)
    paid, share = standard, model.defaults.get("surcharge", 1)
    if model.listing:
        in_batch = {"processing": "batch"} if model.batch and not own.batch_multiplier else {}
        standard = price_list.tiers(model.listing, when)
        paid = price_list.tiers(model.listing, when, model.context | in_batch)
    if model.batch and own.batch_multiplier:
        share *= own.batch_multiplier
    elif model.batch and paid == standard:
        raise InputError(f"{model.name} has no listed price; set prices.batch_multiplier", "batch")
    paid = tuple(Tier._make([t.above, *(price and price * share for price in t[1:])]) for t in paid)
    return standard[0].input, standard[0].output, paid


def _per_token(model: Model, card: Card, above: int) -> Floats:
    """An overridden price keeps the list's multipliers and its steps for long prompts."""
    own, (base_input, base_output, tiers) = model.prices, card
    tier = [tier for tier in tiers if tier.above <= above][-1]
    plain = tier.input if own.input is None else own.input * tier.input / base_input

    def multiple(name: str, listed: float | None) -> float:
        given = getattr(own, f"{name}_multiplier")
        given = model.defaults.get(f"{name}_multiplier") if given is None else given
        if given is not None:
            return float(plain * given)
        return plain if listed is None else listed * (plain / tier.input)

    prices = np.zeros(CLASSES)
    prices[UNCACHED] = plain
    prices[READ] = multiple("read", tier.read)
    prices[WRITE] = multiple("write", tier.write)
    prices[LONG_WRITE] = multiple("long_write", tier.long_write)
    prices[OUTPUT] = tier.output
    if own.output is not None:
        prices[OUTPUT] = own.output * (tier.output / base_output if base_output else 1)
    if model.rules.kind == "named":
        # The request that creates the object pays for its tokens, and then reads them.
        prices[WRITE] += prices[READ] * (own.write_multiplier is None)
        prices[STORAGE] = (
            model.defaults.get("storage", 0) if own.storage is None else own.storage
        ) / 60
    if not model.rules.has_breakpoints:
        prices[WRITE] = prices[LONG_WRITE] = plain
    return prices / MILLION


def tariff(model: Model, start: datetime | None = None, log_length: float | None = None) -> Tariff:
    """Prices at the stated date, or at each hour of a log. `start` is the date of time 0."""
    as_of = model.prices.as_of or default_date()
    start = (start or as_of).astimezone(UTC)
    first = start.replace(minute=0, second=0, microsecond=0)
    offset, hours, dated = (start - first).total_seconds(), [as_of], f"{as_of:%Y-%m-%d}"
    if log_length is not None and not model.prices.as_of:
        changes = model.listing is not None and price_list.ever_changes(model.listing)
        count = int((offset + log_length) // HOUR) + 1 if changes else 1
        hourly = model.listing is not None and price_list.varies_by_hour(model.listing)
        hours = [first + timedelta(hours=n) for n in range(count)]
        hours, dated = (
            hours if hourly else [h.replace(hour=0) for h in hours],
            "the log's own dates",
        )
    elif model.listing and price_list.varies_by_hour(model.listing):
        # The week from that date, entered on the day and at the hour of time 0.
        first += timedelta(weeks=math.ceil((as_of - first) / timedelta(weeks=1)))
        hours = [first + timedelta(hours=n) for n in range(168)]
    cards: dict[Card, int] = {}
    numbers = {
        hour: cards.setdefault(_card(model, hour), len(cards)) for hour in dict.fromkeys(hours)
    }
    periods = [numbers[hour] for hour in hours]
    edges = sorted({tier.above for card in cards for tier in card[2]})
    return Tariff(
        prices=np.array([_per_token(model, card, edge) for card in cards for edge in edges]),
        sizes=np.array(edges[1:], np.int64),
        hourly=np.array(periods if len(cards) > 1 else [0]) * len(edges),
        offset=offset,
        dated=dated,
    )


def plain_prices(prices: Floats) -> Floats:
    """What each class of tokens would cost with no cache."""
    plain = prices.copy()
    plain[:, :UNCACHED] = prices[:, UNCACHED, None]
    plain[:, STORAGE] = 0
    return plain
