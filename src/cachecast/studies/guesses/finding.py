"""Finds the guesses in a scenario, or reads those that the user names."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cachecast.core.distribution import Distribution
from cachecast.core.errors import InputError
from cachecast.core.quantities import StatedRate
from cachecast.core.settings import Settings
from cachecast.core.wording import option
from cachecast.scenario.document import Change, path_of
from cachecast.scenario.parts import parts_of
from cachecast.scenario.schema import Scenario
from cachecast.studies.guesses.guess import Guess
from cachecast.studies.sweep.axis import Kind
from cachecast.studies.sweep.vary import Vary, keys_and_values, read_axes, read_value
from cachecast.traffic.client_settings import KeepAlive
from cachecast.traffic.closed_loops.ci_suite import CiSuite
from cachecast.traffic.segment import Segment

FACTORS = (0.5, 2.0)
"""What a guess is multiplied by, unless the user gives its ends."""
_MOST_NAMED = 50
# What traffic and replies do. The keys that a user sets or can count, like `workers`, are not here.
_GUESSED_KEYS = frozenset(
    "rate every lasts cv think turns calls steps gap result chance count zipf setup run_gap "
    "output_tokens tokens adds changes first_token tokens_per_second prefill_tokens_per_second "
    "write_delay failover miss_rate".split()
)
_NO_GUESSES = ("duration", "replications", "seed")
_TIMES = ("every", "lasts")


def guesses_in(scenario: Scenario) -> list[Guess]:
    """Returns each guess in the scenario, with half and double of it as its ends."""
    values = dict(_guessed(scenario, prefix="")) | _paces_of_evals(scenario)
    guesses = [_halved_and_doubled(key, value) for key, value in values.items()]
    return [guess for guess in guesses if guess.values[0] != guess.values[1]]


def slower_evals(scenario: Scenario, factor: float) -> list[Change]:
    """Returns the changes that make replies so many times as slow, in each suite with `across`."""
    changes = []
    for key, value in _paces_of_evals(scenario).items():
        guess = _halved_and_doubled(key, value)
        if guess.present:
            is_speed = key.endswith("per_second")
            changes.append(guess.change(guess.present * (1 / factor if is_speed else factor)))
    return changes


def _paces_of_evals(scenario: Scenario) -> dict[str, float | Distribution]:
    """Returns the latency of each suite with `across`, by key, even if it is the default.

    It decides whether a prefix is still cached when a loop comes round to it again.
    """
    paces: dict[str, float | Distribution] = {}
    for part in parts_of(scenario):
        if isinstance(part.traffic, CiSuite) and part.traffic.across:
            latency, key = part.settings.latency, part.dotted("latency")
            paces[f"{key}.first_token"] = latency.first_token
            paces[f"{key}.tokens_per_second"] = latency.tokens_per_second
    return paces


def _guessed(node: Any, prefix: str) -> Iterator[tuple[str, float | Distribution]]:
    """Yields the dotted key and the value of each guess within some settings."""
    for name, value in _children(node):
        if not isinstance(value, int | float | Distribution):
            yield from _guessed(value, f"{prefix}{name}.")
        elif isinstance(node, Settings) and _is_guess(node, name):
            yield prefix + name, value


def _children(node: Any) -> list[tuple[str, Any]]:
    """Returns the values that the user stated within a node, by their step in a dotted key."""
    if isinstance(node, Settings):
        return [(name, value) for name, value in node.given().items() if name != "variants"]
    if isinstance(node, dict):
        return list(node.items())
    if isinstance(node, list):
        return [(getattr(item, "name", str(index)), item) for index, item in enumerate(node)]
    return []


def _is_guess(settings: Settings, key: str) -> bool:
    if key not in _GUESSED_KEYS or isinstance(settings, KeepAlive):
        return False
    if isinstance(settings, Segment) and key == "tokens":
        # One text that all requests share can be counted.
        return bool(settings.per) or not settings.tokens.fixed
    if isinstance(settings, Segment):
        return key != "every"
    return not (key == "count" and getattr(settings, "kind", None) == "workers")


def _halved_and_doubled(key: str, value: float | Distribution) -> Guess:
    if isinstance(value, Distribution):
        ends = [value.times(factor).typical for factor in FACTORS]
        shape = None if value.fixed else value
        kind: Kind = "count" if value.whole else "time"
        return Guess(key, kind, ends, present=value.typical, shape=shape)
    guess = Guess(key, "number", [value * factor for factor in FACTORS], present=float(value))
    if isinstance(value, StatedRate):
        return replace(guess, kind="rate", rate_period=value.period)
    if isinstance(value, int):
        return replace(guess, kind="count", values=[math.ceil(end) for end in guess.values])
    if guess.is_share:
        return replace(guess, values=[min(end, 1) for end in guess.values])
    if key.endswith(_TIMES):
        return replace(guess, kind="time")
    return guess


def named_guesses(scenario: Scenario, vary: Vary) -> list[Guess]:
    """Returns a guess for each key in `vary`. A key without a range is halved and doubled.

    Raises InputError if the scenario cannot take a key or a value.
    """
    requested = keys_and_values(vary)
    keys = [key for key, _ in requested]
    if len(set(keys)) < len(keys) or len(keys) > _MOST_NAMED:
        raise InputError(f"{option('vary')}: give each key once, and {_MOST_NAMED} keys at most")
    return [_named_guess(scenario, key, values) for key, values in requested]


def _named_guess(scenario: Scenario, key: str, values: Any) -> Guess:
    if key in _NO_GUESSES:
        raise InputError(f"{option('vary')} {key}: this sets what is simulated, and is no guess")
    if key and len(values) == 0:
        stated = _value_at(scenario, key)
        if stated is None:
            raise InputError(
                f"{option('vary')} {key}: the scenario has no number there to halve and double; "
                f"give a range, like {key}=A..B"
            )
        return _halved_and_doubled(key, stated)
    (axis,) = read_axes(scenario, {key: values}, points=2)
    if not axis.ordered or len(axis.values) != len(FACTORS):
        raise InputError(
            f"{option('vary')} {key}: give a low and a high number, like A..B. For a list of "
            "values, use `sweep`"
        )
    guess = Guess(key, axis.kind, axis.values, axis.rate_period)
    stated = _value_at(scenario, key)
    if not isinstance(stated, Distribution):
        return replace(guess, present=stated)
    return replace(guess, present=stated.typical, shape=None if stated.fixed else stated)


def _value_at(scenario: Scenario, key: str) -> float | Distribution | None:
    """Returns the number or the distribution that the scenario has at a key, stated or not."""
    node: Any = scenario
    try:
        path = path_of(scenario.document.data, key)
    except InputError as error:
        raise InputError(f"{option('vary')} {key}: {error}") from None
    for step in path:
        if isinstance(node, Distribution):  # the key is of one of its values
            stated = scenario.document.value_at(key)
            return None if stated is None else read_value(scenario, key, stated).value
        if isinstance(node, Settings):
            node = dict(node)
        node = node[int(step)] if isinstance(node, list) else (node or {}).get(step)
    if isinstance(node, bool) or not isinstance(node, int | float | Distribution):
        return None
    return node
