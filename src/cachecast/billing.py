"""From tokens to dollars."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from cachecast.arrays import Floats, Ints, zeros
from cachecast.cache.records import CLASSES, LONG_WRITE, OUTPUT, READ, UNCACHED, WRITE
from cachecast.providers import price_list
from cachecast.providers.catalogue import Model, default_date
from cachecast.providers.price_list import Tier
from cachecast.quantities import HOUR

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

    def bands(self, time: Floats) -> Ints:
        if len(self.hourly) == 1:
            return zeros(len(time))
        return self.hourly[((time + self.offset) // HOUR).astype(np.int64) % len(self.hourly)]


def _card(model: Model, when: datetime) -> tuple[Tier, ...]:
    if model.listing is None:
        return (Tier(0, model.prices.input or 0, model.prices.output or 0),)
    return price_list.tiers(model.listing, when)


def _per_token(model: Model, card: tuple[Tier, ...], above: int) -> Floats:
    """An overridden price keeps the list's multipliers and its steps for long prompts."""
    own, base = model.prices, card[0]
    tier = [tier for tier in card if tier.above <= above][-1]
    plain = tier.input if own.input is None else own.input * tier.input / base.input
    step = tier.output / base.output if base.output else 1

    def multiple(given: float | None, listed: float | None, otherwise: float) -> float:
        if given is not None:
            return plain * given
        return plain * otherwise if listed is None else listed * (plain / tier.input)

    prices = np.empty(CLASSES)
    prices[UNCACHED] = plain
    prices[READ] = multiple(own.read_multiplier, tier.read, 1)
    prices[WRITE] = multiple(own.write_multiplier, tier.write, 1)
    long_write = model.long_write_multiplier
    prices[LONG_WRITE] = multiple(own.long_write_multiplier, tier.long_write, long_write)
    prices[OUTPUT] = tier.output if own.output is None else own.output * step
    if not model.rules.has_breakpoints:
        prices[WRITE] = prices[LONG_WRITE] = plain
    return prices / MILLION


def tariff(model: Model, span: tuple[datetime, float] | None = None) -> Tariff:
    """Prices at the stated date, or over a log's own `span`: its start and its length."""
    if span and not model.prices.as_of:
        start, length = span
        first = start.replace(minute=0, second=0, microsecond=0)
        offset = (start - first).total_seconds()
        changes = model.listing is not None and price_list.ever_changes(model.listing)
        count = int((offset + length) // HOUR) + 1 if changes else 1
        hours = [first + timedelta(hours=hour) for hour in range(count)]
        dated = "the log's own dates"
    else:
        hours, offset = [model.prices.as_of or default_date()], 0.0
        dated = f"{hours[0]:%Y-%m-%d}"
    cards: dict[tuple[Tier, ...], int] = {}
    periods = [cards.setdefault(_card(model, hour), len(cards)) for hour in hours]
    edges = sorted({tier.above for card in cards for tier in card})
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
    return plain
