"""The model that serves each logged one, under a policy."""

from collections.abc import Sequence
from dataclasses import replace

from cachecast.logs.recording import ModelName, Recording
from cachecast.providers.catalogue import Model, Use
from cachecast.scenario.schema import Replay
from cachecast.simulation.logged_models import chosen_model, logged_models


def use_of(recording: Recording, setup: Replay) -> Use:
    """A log without content does not say how a cache was asked for."""
    return Use(
        () if recording.outlined or recording.markers_assumed else recording.markers,
        setup.auto_cache,
    )


def _chosen(recording: Recording, logged: list[Model], setup: Replay) -> Sequence[Model | None]:
    """That of --model, in the tier of each logged model if it has that tier."""
    use = use_of(recording, setup)
    chosen = chosen_model(setup, use)
    if chosen is None or not any(tier for _, tier in recording.models):
        return [chosen] * len(logged)
    names = []
    for (_, tier), model in zip(recording.models, logged, strict=True):
        # The surcharge for a region is one provider's own.
        alike = (
            model.listing and chosen.listing and model.listing.provider == chosen.listing.provider
        )
        kept = [part for part in (tier or "").split(",") if alike or "inference_geo" not in part]
        names.append(ModelName(None, ",".join(kept)))
    places = {name: recording.calls[name] for name in ("model", "source", "line")}
    return logged_models(names, places, recording.files, setup, use)


def lost_tiers(logged: Model, model: Model) -> list[str]:
    return [
        f"{model.name} has no listed {tier} price, so that tier of the log is not kept."
        for tier in sorted(tiers_of(logged) - tiers_of(model))
    ]


def tiers_of(model: Model) -> set[str]:
    """What sets a logged model's prices apart from the standard ones."""
    return {*model.context.values(), *["US-only"] * (model.defaults.get("surcharge", 1) != 1)}


def serving(recording: Recording, logged: list[Model], setup: Replay) -> list[Model]:
    models = []
    for model, chosen in zip(logged, _chosen(recording, logged, setup), strict=True):
        if chosen and chosen.name != model.name:
            model = chosen
        elif recording.reconciled and recording.outlined and model.rules.has_breakpoints:
            # The log shows what was long enough to cache.
            rules = model.rules.model_copy(update={"min_tokens": 0})
            model = replace(model, rules=rules.overridden(setup.rules))
        else:
            model = replace(model, rules=model.rules.overridden(setup.rules))
        if setup.ttl is False and not model.rules.has_breakpoints:
            model = replace(model, rules=model.rules.model_copy(update={"min_tokens": 1 << 40}))
        elif isinstance(setup.ttl, float) and not model.rules.has_breakpoints:
            rules = model.rules.model_copy(update={"lifetime": setup.ttl})
            note = f"{model.name} offers no choice of lifetime; --ttl is taken as a fixed one"
            model = replace(model, rules=rules, assumed=(note,))
        models.append(model)
    return [next(other for other in models if other.name == model.name) for model in models]
