"""The rules and prices in force."""

from dataclasses import dataclass

from cachecast import billing
from cachecast.cache.records import CLASS_NAMES, LONG_WRITE, WRITE
from cachecast.providers import catalogue
from cachecast.providers.catalogue import Model
from cachecast.providers.prices import Prices
from cachecast.studies.results.columns import tidy
from cachecast.studies.results.findings import Findings, Row


@dataclass(kw_only=True)
class Models(Findings):
    pass


def models(name: str | None, as_of: object = None) -> Models:
    prices = Prices.parse({"as_of": as_of})
    names = [name] if name else catalogue.model_names()
    return Models(rows=[_row(catalogue.resolve(each, prices=prices)) for each in names])


def _row(model: Model) -> Row:
    rules, tariff = model.rules, billing.tariff(model)
    offered = [True] * len(CLASS_NAMES)
    offered[WRITE], offered[LONG_WRITE] = rules.has_breakpoints, len(rules.lifetimes) > 1
    names = [f"{'input' if name == 'uncached' else name}_price" for name in CLASS_NAMES]

    def card(band: int) -> Row:
        prices = zip(names, tariff.prices[band] * billing.MILLION, offered, strict=False)
        return {name: tidy(price) if has else None for name, price, has in prices}

    return {
        "model": model.name,
        "kind": rules.kind,
        "min_tokens": rules.min_tokens,
        "step": None if rules.has_breakpoints else rules.step,
        "lookback": rules.lookback if rules.has_breakpoints else None,
        "auto_cache": model.auto_cache or not rules.has_breakpoints,
        "lifetimes": rules.lifetimes,
        "survival": [list(map(float, point)) for point in rules.curve if len(rules.curve) > 1],
        **card(0),
        "long_context": [{"above": int(size)} | card(i) for i, size in enumerate(tariff.sizes, 1)],
        "storage_price": model.defaults.get("storage"),
        "prices_vary_by_hour": len(tariff.hourly) > 1,
        "prices_as_of": tariff.dated,
        "rules_as_of": model.source_date,
        "sources": list(model.sources),
        "assumed": list(model.assumed),
    }
