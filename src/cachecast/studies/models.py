"""The rules and prices in force."""

from dataclasses import dataclass

from cachecast.billing.tariff import Tariff, tariff_of
from cachecast.cache import usage
from cachecast.core import wording
from cachecast.core.errors import InputError
from cachecast.core.outlook import Outlook
from cachecast.providers import catalogue
from cachecast.providers.model import Model
from cachecast.providers.prices import Prices
from cachecast.studies.results.basis import peak_hours_sentence
from cachecast.studies.results.columns import tidy
from cachecast.studies.results.findings import Findings, Row


@dataclass(kw_only=True)
class Models(Findings):
    """A row for each model."""


def models(name: str | None, as_of: object = None) -> Models:
    """Returns the row of the model of this name, or of every model, at the prices of a date."""
    try:
        prices = Prices.parse({"as_of": as_of})
    except InputError as error:
        raise InputError(f"{wording.option('as_of')}: {error}") from None
    names = [name] if name else catalogue.model_names()
    return Models(rows=[_row(catalogue.resolve(each, prices=prices)) for each in names])


def _row(model: Model) -> Row:
    rules, tariff = model.rules, tariff_of(model)
    chance, limit = model.chance_misses, model.rate_limit
    sources = [*model.sources, *(chance.sources if chance else ()), limit.source]
    how_it_reads = {"step": rules.step, "lookback": None}
    if rules.has_breakpoints:
        how_it_reads = {"step": None, "lookback": rules.lookback}
    long_context = [
        {"above": length} | _prices(model, tariff, band)
        for band, length in enumerate(tariff.long_prompts.tolist(), 1)
    ]
    survival = []
    if len(rules.curve) > 1:
        survival = [list(map(float, point)) for point in rules.curve]
    cache: Row = {
        "kind": rules.kind,
        "min_tokens": rules.min_tokens,
        **how_it_reads,
        "auto_cache": model.caches_unasked,
        "lifetimes": rules.lifetimes,
        "survival": survival,
    }
    if rules.is_off:
        cache = dict.fromkeys(cache) | {"auto_cache": False, "lifetimes": [], "survival": []}
    assert model.listing
    return {
        "model": model.name,
        **cache,
        "miss_rate": model.miss_rate(Outlook.LIKELY),
        "miss_rate_best": model.miss_rate(Outlook.BEST),
        "miss_rate_worst": model.miss_rate(Outlook.WORST),
        "reads_count_toward_limits": limit.counts_reads,
        "limits_as_of": limit.source_date,
        **_prices(model, tariff, band=0),
        "long_context": long_context,
        "storage_price": model.unlisted.storage,
        "search_price": model.search_price,
        "prices_vary_by_hour": len(tariff.hourly) > 1,
        "peak_hours": peak_hours_sentence(model),
        "prices_as_of": tariff.dated,
        "prices_from": list(model.listing.sources),
        "rules_as_of": model.source_date,
        "sources": list(dict.fromkeys(filter(None, sources))),
        "assumed": list(model.assumptions),
    }


def _prices(model: Model, tariff: Tariff, band: int) -> Row:
    """Returns dollars per million tokens, or None for a class that the model does not have."""
    quoted = [tidy(price) for price in tariff.prices.quoted(band)]
    prices: Row = {
        "read_price": quoted[usage.READ],
        "write_price": None,
        "long_write_price": None,
        "input_price": quoted[usage.UNCACHED],
        "output_price": quoted[usage.OUTPUT],
    }
    if model.rules.is_off:
        return prices | {"read_price": None}
    if model.rules.has_breakpoints:
        prices["write_price"] = quoted[usage.WRITE]
    if model.rules.has_long_lifetime or model.unlisted.bills_long_writes:
        prices["long_write_price"] = quoted[usage.LONG_WRITE]
    return prices
