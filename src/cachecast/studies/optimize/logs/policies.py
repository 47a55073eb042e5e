"""The obvious other policies for a log, which a replay shows beside its baseline."""

import math

from cachecast.client.policy import ping_interval
from cachecast.core.quantities import exact_time_text, time_text
from cachecast.scenario.schema import NO_CACHE
from cachecast.studies.optimize.config import NO_CHANGE, Choices, Config, Pings
from cachecast.studies.optimize.judge import Judge
from cachecast.studies.optimize.logs.space import AUTO_CACHE, HEAD_TTL, KEEP_ALIVE, TTL, LogSpace

_PING_COUNTS = (1, 2, 4, 8, 12)
_EXPLICIT = "explicit"


def obvious_policies(judge: Judge, space: LogSpace) -> dict[str, Config]:
    """Returns each policy by its name. Of a few counts of pings or rents, it has the best."""
    policies = {}
    for name, options in _options(space).items():
        configs = [space.with_(NO_CHANGE, space.as_logged | choices) for choices in options]
        if len(configs) > 1:
            costs = judge.costs(configs)  # infinite for what a provider would refuse
            configs = [config for config in judge.ranked(configs) if math.isfinite(costs[config])]
        if configs:
            policies[_full_name(name, space, configs[0])] = configs[0]
    return policies


def _full_name(name: str, space: LogSpace, config: Config) -> str:
    """Returns a policy's name with the count of pings, or the rented lifetime, that was chosen."""
    if pings := space.value(config, KEEP_ALIVE):
        return f"{name} x{pings.most}"
    if name == _EXPLICIT:
        return f"{name}, {exact_time_text(space.value(config, TTL))}"
    return name


def _options(space: LogSpace) -> dict[str, list[Choices]]:
    """Returns each policy's name with its choices: one set, or one for each count of pings."""
    options: dict[str, list[Choices]] = {}
    if space.recording.log.is_billed:  # a trace is reported as a scenario is, without this row
        options[NO_CACHE] = [{TTL: False}]
    options[_EXPLICIT] = space.rented_markings
    if not space.marked_models:
        if space.setup.keep_alive:
            options["no pings"] = [{}]
        return options | {"keep-alive": _pinged(space, {})}
    if space.is_rented:
        return options | {"implicit": [{AUTO_CACHE: True}]}
    short, long = lifetime_name(space, long=False), lifetime_name(space, long=True)
    options[short] = [{TTL: True}]
    options[f"{short}, keep-alive"] = _pinged(space, {TTL: True})
    if not space.offers_long:
        return options
    options[long] = [{TTL: "long"}]
    if space.has_heads:
        options[f"{long} head, {short} tail"] = [{TTL: True, HEAD_TTL: "long"}]
    # A grid among the models has no long lifetime, so pings an hour apart would not suit it.
    if all(model.rules.has_breakpoints for model in space.models):
        options[f"{long}, keep-alive"] = _pinged(space, {TTL: "long"})
    return options


def lifetime_name(space: LogSpace, long: bool) -> str:
    """Returns a lifetime's time, or "short" or "long" where the models differ in it."""
    index = -1 if long else 0
    times = {model.rules.lifetimes[index] for model in space.marked_models}
    if len(times) == 1:
        return time_text(times.pop())
    return "long" if long else "short"


def _pinged(space: LogSpace, lifetimes: Choices) -> list[Choices]:
    """Returns these lifetimes with each count of pings, or nothing if pings cannot be tried.

    A log of content gets none, since its conversations would first have to be inferred.
    """
    lifetime = space.pinged_lifetime(all_long=lifetimes.get(TTL) == "long")
    if lifetime is None or space.recording.outlined is None:
        return []
    every = ping_interval(lifetime)
    return [lifetimes | {KEEP_ALIVE: Pings(every, count)} for count in _PING_COUNTS]
