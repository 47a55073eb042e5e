"""The models that a log names, and those to which a replay sends its requests."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np

from cachecast.cache.usage import LONG_WRITE, WRITE
from cachecast.core import wording
from cachecast.core.arrays import Bools, Ints
from cachecast.core.errors import InputError
from cachecast.logs.combined import CombinedLog
from cachecast.logs.models import LoggedModel, shown_name
from cachecast.logs.rows import A_DAY, IN_MEMORY, LoggedRequests
from cachecast.providers import catalogue
from cachecast.providers.catalogue import Use
from cachecast.providers.markers import Marker
from cachecast.providers.model import Identity, Model
from cachecast.providers.prices import Prices, ServiceTier
from cachecast.providers.rules import Rules
from cachecast.replaying.unlisted import unlisted_model
from cachecast.scenario.schema import LogSetup

RULES_WITHOUT_WRITES = {"kind": "grid", "step": 128, "retention": "24h"}
"""How an OpenAI model that could bill writes caches where it does not."""
_RETENTIONS = {IN_MEMORY: "in_memory", A_DAY: "24h"}


def logged_models(
    log: CombinedLog, setup: LogSetup, unpriced: Collection[LoggedModel] = ()
) -> list[Model]:
    """Returns each of the log's models as it was, at the prices at which its requests are billed.

    The user's rules do not apply to them, unless those describe a model of the user's own.
    """
    use = Use(_markers(log))
    models = []
    for number, logged in enumerate(log.models):
        is_own = log.requests.model == number
        if logged in unpriced:
            model = unlisted_model(shown_name(logged), log.requests.take(is_own))
        else:
            model = _logged_model(log, number, setup, use)
        if log.is_billed:
            model = _as_shown(model, log.requests.take(is_own), log)
        if log.has_bodies:
            model = _with_retention(model, log.requests.retention[is_own])
        models.append(model.in_tier(logged.tier))
    return models


def has_price(log: CombinedLog, setup: LogSetup) -> list[bool]:
    """Returns, for each of the log's models, whether it is listed or the user says what it is.

    A model that the user chooses stands in for a missing name. It stands in for one that is not
    listed only if no other is or there is no bill, lest one model be billed as another.
    """
    are_listed = list(map(setup.log.is_listed, log.models))
    may_stand_in = not (log.is_billed and any(are_listed))
    is_described = setup.prices.input is not None and bool(setup.rules.model_fields_set)
    is_chosen = setup.model is not None
    return [
        is_listed
        or (is_chosen and (model.name is None or may_stand_in))
        or (is_described and not is_chosen and model.name is not None)
        for model, is_listed in zip(log.models, are_listed, strict=True)
    ]


def refuse_unpriced(log: CombinedLog, setup: LogSetup) -> NoReturn:
    """Raises InputError for the first model of a log in which none has a price."""
    _logged_model(log, 0, setup, Use())
    raise InputError(f"{log.place(0)}: there is no price for {shown_name(log.models[0])}")


def serving_models(log: CombinedLog, logged: Sequence[Model], setup: LogSetup) -> list[Model]:
    """Returns the model that takes the place of each logged one under these settings."""
    markers = _markers(log)
    if setup.ttl and (any(markers) or setup.auto_cache is False):
        markers = [setup.ttl]
    use = Use(markers, setup.auto_cache)
    by_identity: dict[Identity, Model] = {}
    models = []
    for as_logged, named in zip(logged, log.models, strict=True):
        with setup.locating():
            model = _serving_model(as_logged, named.tier, setup, use)
        # Two spellings of one model share its cache.
        models.append(by_identity.setdefault(model.identity, model))
    # A time that is meant for some models' breakpoints says nothing of the other models.
    if setup.ttl and any(model.rules.has_breakpoints for model in models):
        return models
    return [_under_ttl(model, setup.ttl) for model in models]


def are_grids(models: Sequence[Model]) -> Bools:
    """Returns, for each model, whether it caches without breakpoints."""
    return np.array([not model.rules.has_breakpoints for model in models])


def minimums(models: Sequence[Model]) -> Ints:
    """Returns the shortest prefix that each model caches."""
    return np.array([model.rules.min_tokens for model in models])


def is_same_cache(one: Model, other: Model) -> bool:
    """Returns whether two models differ in nothing but their tier."""
    return one.identity.without_tier() == other.identity.without_tier()


def _markers(log: CombinedLog) -> Sequence[Marker]:
    """Returns the markers that the log shows, which can choose among a provider's caches."""
    if log.markers_assumed:
        return ()
    if log.blocks is None:
        return [bool(log.requests.usage[:, [WRITE, LONG_WRITE]].any())]
    return log.markers


def check_chosen_model(setup: LogSetup) -> None:
    """Raises InputError if the user names a model that is not known."""
    _chosen_model(setup, Use())


def _chosen_model(setup: LogSetup, use: Use) -> Model | None:
    """Returns the model that replaces the logged ones, if the user named one."""
    if setup.model is None:
        return None
    with setup.locating():
        if not isinstance(setup.model, str):
            raise InputError("a replay takes one model", "model")
        return catalogue.resolve(setup.model, setup.rules, setup.prices, use)


def _logged_model(log: CombinedLog, number: int, setup: LogSetup, use: Use) -> Model:
    """Returns the log's model of this number, or raises InputError if it is not known."""
    name = setup.log.listed_name(log.models[number])
    chosen = _chosen_model(setup, use)
    if name and catalogue.is_listed(name):
        model = catalogue.resolve(name, prices=setup.prices, use=use)
        if chosen and not is_same_cache(chosen, model):  # the user's prices are for that one
            return replace(model, prices=Prices(as_of=setup.prices.as_of))
        return model
    if chosen:  # it stands in for a name that is missing or not listed
        return chosen
    place = log.place(int(np.argmax(log.requests.model == number)))
    if name is None:
        raise InputError(f"{place}: names no model; give one with {wording.option('model')}")
    try:  # the user's rules and prices may describe a model of their own
        return catalogue.resolve(name, setup.rules, setup.prices, use)
    except InputError as error:
        hint = wording.setting("log.models", "{NAME: LISTED}")
        raise InputError(f"{place}: {error}\nTo say which listed model it is: {hint}") from None


def _as_shown(model: Model, requests: LoggedRequests, log: CombinedLog) -> Model:
    """Returns the model under the rules that its requests' usage shows, where those differ."""
    rules = model.rules
    if log.blocks or not rules.has_breakpoints:
        return model
    never_writes = not requests.usage[:, [WRITE, LONG_WRITE]].any()
    if model.auto_cache and never_writes and requests.is_from_agent.all():
        rules = rules.overridden(Rules.parse(RULES_WITHOUT_WRITES))
        note = (
            f"{model.name} reports reads and no writes in this log, as it does through a "
            "subscription, so it caches and bills like the models before it"
        )
        return replace(
            model,
            rules=rules,
            listed_rules=rules,
            live_misses=catalogue.chance_misses("openai"),
            assumed=(note,),
        )
    # If the log cached a shorter prefix than the listed minimum, the minimum was lower.
    cached = requests.cached_tokens
    minimum = int(cached[cached > 0].min(initial=rules.min_tokens))
    return model.with_rules(rules.changed(min_tokens=minimum))


def _with_retention(model: Model, asked: Ints) -> Model:
    """Returns the model under the `prompt_cache_retention` that most of its bodies ask for."""
    usual = _RETENTIONS.get(int(np.bincount(asked).argmax()))
    if not (usual and model.takes_cache_key) or model.rules.retention in (None, usual):
        return model
    stated = catalogue.resolve(model.spelling, Rules.parse({"retention": usual}), model.prices)
    note = f"entries last as the {usual} retention does, which most of the bodies ask for"
    return replace(stated, listed_rules=stated.rules, assumed=(note, *stated.assumed))


def _serving_model(logged: Model, tier: ServiceTier, setup: LogSetup, use: Use) -> Model:
    """Returns the model that serves one logged model's requests under these settings."""
    target = _chosen_model(setup, use)
    if target is None and logged.listing:
        # Other markers can choose another of the same provider's caches.
        target = catalogue.resolve(logged.spelling, setup.rules, setup.prices, use)
    if target is None or (is_same_cache(target, logged) and not target.rules.offer.is_rented):
        # It is the logged cache still, so the rules that the log has shown are kept.
        model = logged.with_rules(logged.rules.overridden(setup.rules))
        model = replace(model, assumed=_still_assumed(logged, target))
    else:
        model = target.in_tier(_tier_on(target, logged, tier))
    return catalogue.as_stated(_under_batch(model, logged, setup), setup.rules)


def _under_batch(model: Model, logged: Model, setup: LogSetup) -> Model:
    """Returns the model in or out of the batch tier, as `batch` says if the user has stated it."""
    wants_batch = model.identity.batch
    if "batch" in setup.model_fields_set:
        wants_batch = setup.batch
    was_logged_in_batch = logged.identity.batch and is_same_cache(model, logged)
    if wants_batch and not was_logged_in_batch:
        # The batch tier takes the place of any other.
        return catalogue.in_batch(
            replace(model, identity=model.identity._replace(priced_settings=()))
        )
    return replace(model, identity=model.identity._replace(batch=wants_batch))


def _still_assumed(logged: Model, target: Model | None) -> tuple[str, ...]:
    """Returns the notes on what is assumed of a logged model, once the user's rules apply.

    The `target` has only those that the user's rules leave open. They do not fit if the log has
    shown other rules than the listed ones.
    """
    if target is None or target.listed_rules != logged.listed_rules:
        return logged.assumed
    return target.assumed


def _tier_on(model: Model, logged: Model, tier: ServiceTier) -> ServiceTier:
    """Returns the logged tier for this model, without its region if the provider is another."""
    if model.listing and logged.listing and model.listing.provider == logged.listing.provider:
        return tier
    return tier._replace(inference_geo="")


def _under_ttl(model: Model, ttl: Marker | None) -> Model:
    """Returns the model with `ttl` applied to its rules, if it has no breakpoints to give it to."""
    if model.rules.has_breakpoints:
        return model
    if ttl is False:
        return model.with_rules(model.rules.switched_off())
    if isinstance(ttl, float):
        if model.unlisted.bills_long_writes and ttl > model.rules.lifetimes[0]:
            raise InputError(f"{model.name} charges for a longer lifetime, which is not simulated")
        note = f"{model.name} offers no choice of lifetime; `ttl` is taken as a fixed one"
        return replace(model, rules=model.rules.changed(lifetime=ttl), assumed=(note,))
    return model
