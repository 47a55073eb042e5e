"""The keys of a fitted scenario that say which model it uses, under what rules and prices."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from cachecast.billing.prices import PriceTable
from cachecast.billing.tariff import tariff_of
from cachecast.cache.usage import OUTPUT, UNCACHED
from cachecast.core.arrays import Array
from cachecast.providers.model import Model
from cachecast.replaying.logs import Logs
from cachecast.replaying.models import RULES_WITHOUT_WRITES
from cachecast.replaying.threads import NONE
from cachecast.scenario.schema import LogSetup
from cachecast.studies.fit import shapes
from cachecast.studies.fit.drafts import Draft
from cachecast.studies.fit.observed import Observed, main_and_helpers
from cachecast.studies.fit.shapes import Fitted

# A model with less than this share of the tokens is left out of a mix.
_NEGLIGIBLE = 0.01


def provider_keys(logs: Logs, calls: Observed, setup: LogSetup) -> Draft:
    """Returns `model`, `batch`, `rules` and `prices`."""
    main, _ = main_and_helpers(calls)
    mix = _mix(main)
    used = [model for model in logs.models if model.spelling in mix]
    rules = setup.rules.model_dump(exclude_unset=True)
    if main.on_grid.all():
        rules |= _grid_rules(main, used)
    prices = setup.prices.model_dump(exclude_unset=True)
    models = logs.models
    if logs.log.start and "as_of" not in prices:
        middle = logs.log.start + timedelta(seconds=float(np.median(calls.time)))
        models = [_priced_on(middle, model) for model in models]
        if any(_prices(model) != _prices(_priced_on(middle, model)) for model in used):
            remark = "prices have changed since; remove it for today's"
            prices["as_of"] = Fitted(f"{middle:%Y-%m-%d}", remark)
    is_batch = _tiers(logs.models, calls) == {("batch",)}
    if not is_batch:
        prices |= _mean_prices(models, calls)
    return {
        "model": _model(mix, calls),
        "batch": is_batch or None,
        "rules": rules or None,
        "prices": prices or None,
    }


def loses_tiers(logs: Logs, calls: Observed) -> bool:
    """Returns whether the log has tiers that no scenario can hold: own prices are for one model."""
    tiers = _tiers(logs.models, calls)
    return any(tiers) and tiers != {("batch",)} and len(np.unique(calls.spelling)) > 1


def _mix(calls: Observed) -> dict[str, str]:
    spellings, which = np.unique(calls.spelling, return_inverse=True)
    shares = np.bincount(which, calls.total) / calls.total.sum()
    kept = shares > _NEGLIGIBLE
    percents = np.round(100 * shares[kept] / shares[kept].sum(), 1)
    return {str(name): f"{each:g}%" for name, each in zip(spellings[kept], percents, strict=True)}


def _model(mix: dict[str, str], calls: Observed) -> object:
    if len(mix) == 1:
        return next(iter(mix))
    return {"mix": mix, "per": "conversation" if (calls.opener != NONE).any() else "request"}


def _grid_rules(calls: Observed, models: list[Model]) -> Draft:
    rules: Draft = {}
    if any(model.auto_cache for model in models):  # the log has shown that it bills no writes
        rules = {**RULES_WITHOUT_WRITES}
    live = calls.take((calls.earlier > calls.head) & ~calls.was_compacted)
    read = np.maximum(live.read - live.head, 0)
    if curve := shapes.survival(live.gap, read, live.earlier - live.head):
        rules.pop("retention", None)
        rules["survival"] = Fitted(curve, "the share of a history still read, by idle time")
    return rules


def _priced_on(date: datetime, model: Model) -> Model:
    return replace(model, prices=model.prices.model_copy(update={"as_of": date}))


def _prices(model: Model) -> list[list[float]]:
    table = tariff_of(model).prices
    return [table.quoted(band).tolist() for band in range(table.bands)]


def _tiers(models: list[Model], calls: Observed) -> set[tuple[str, ...]]:
    return {tuple(models[number].tiers) for number in np.unique(calls.model)}


def _mean_prices(models: list[Model], calls: Observed) -> Draft:
    """Returns own prices that stand for the tiers of a log's one model, if it has any."""
    tiers = _tiers(models, calls)
    if not any(tiers) or len(np.unique(calls.spelling)) > 1:
        return {}
    by_model = PriceTable.joined([tariff_of(model).mean_prices(0) for model in models])

    def mean(token_class: int, tokens: Array) -> float:
        amounts = np.bincount(calls.model, tokens.clip(1e-9), minlength=len(models))
        return round(by_model.mean_quoted(token_class, amounts), 6)

    remark = f"the mean over the log's tiers: {', '.join(sorted(set().union(*tiers)))}"
    return {
        "input": Fitted(mean(UNCACHED, calls.total), remark),
        "output": mean(OUTPUT, calls.output),
    }
