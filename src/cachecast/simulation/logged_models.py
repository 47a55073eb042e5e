"""The models that a log names, and those that a replay sends its requests to."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cachecast.core.arrays import Columns
from cachecast.core.errors import InputError
from cachecast.logs.recording import ModelName
from cachecast.providers import catalogue, price_list
from cachecast.providers.catalogue import Model, Use
from cachecast.providers.prices import Prices
from cachecast.providers.rules import Rules
from cachecast.scenario.schema import Replay

_NO_WRITES = Rules.parse({"kind": "grid", "step": 128, "retention": "24h"})
_NO_WRITES_NOTE = (
    "{} reports reads and no writes in this log, as it does through a subscription, so it caches "
    "and bills like the models before it"
)


def chosen_model(setup: Replay, use: Use) -> Model | None:
    """That of --model."""
    if setup.model is None:
        return None
    with setup.document.locating():
        if not isinstance(setup.model, str):
            raise InputError("a replay takes one model", "model")
        return catalogue.resolve(setup.model, setup.rules, setup.prices, use)


def logged_models(
    names: list[ModelName], calls: Columns, files: list[Path], setup: Replay, use: Use
) -> list[Model]:
    """As they were: without the user's rules, unless those describe a model of the user's own."""
    chosen, models = chosen_model(setup, use), []
    prices = Prices(as_of=setup.prices.as_of) if chosen else setup.prices
    for index, (name, tier) in enumerate(names):
        rows = calls["model"] == index
        row, name = int(rows.argmax()), setup.log.models.get(name or "", name)
        place = f"{files[calls['source'][row]]}:{calls['line'][row]}"
        if name and catalogue.is_listed(name):
            model = catalogue.resolve(name, prices=prices, use=use)
        elif chosen:
            model = chosen
        elif name is None:
            raise InputError(f"{place}: names no model; give one with --model")
        else:
            try:
                model = catalogue.resolve(name, setup.rules, setup.prices, use)
            except InputError as error:
                hint = "To say which listed model it is: --set 'log.models={NAME: LISTED}'"
                raise InputError(f"{place}: {error}\n{hint}") from None
        if chosen and chosen.name == model.name:
            model = replace(model, prices=setup.prices)
        if "read" in calls and model.rules.kind == "messages" and _never_writes(calls, rows):
            rules, note = model.rules.overridden(_NO_WRITES), _NO_WRITES_NOTE.format(model.name)
            model = replace(model, rules=rules, listed_rules=rules, assumed=(note,))
        models.append(_in_tier(model, tier))
    return models


def _never_writes(calls: Columns, rows: np.ndarray) -> bool:
    agent = "whole" in calls and calls["whole"][rows].all()
    return bool(agent and not (calls["write"] + calls["long_write"])[rows].any())


def _in_tier(model: Model, tier: str | None) -> Model:
    """Batch, flex, fast and US-only requests have prices of their own."""
    settings = dict(pair.partition("=")[::2] for pair in tier.split(",")) if tier else {}
    if settings.get("service_tier") == "batch":
        settings["processing"] = "batch"
    known = price_list.known_context(model.listing, settings) if model.listing else {}
    labels = list(known.values()) + ["us"] * (settings.get("inference_geo") == "us")
    if not labels:
        return model
    defaults = model.defaults | {"surcharge": catalogue.US_ONLY if "us" in labels else 1}
    return replace(
        model, name=f"{model.name} ({', '.join(labels)})", context=known, defaults=defaults
    )
