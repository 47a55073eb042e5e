"""What is refused, or noted, when settings meet a model."""

from collections.abc import Sequence

from cachecast.core.errors import InputError, either, unknown
from cachecast.core.quantities import MINUTE, exact_time_text, figure, time_text
from cachecast.providers.catalogue import Model
from cachecast.providers.rules import LONG
from cachecast.scenario.schema import Scenario, Setup
from cachecast.traffic.calling import KeepAlive


def idle_settings(setup: Setup, model: Model, has_markers: bool) -> list[str]:
    """Notes on what was asked for and cannot have an effect on this model."""
    idle = [f"rules.{key}" for key in model.rules.idle_keys(setup.rules)]
    idle += ["prices.storage"] * (setup.prices.storage is not None and model.rules.kind != "named")
    if model.rules.has_breakpoints:
        return [f"{model.name} ignores {either(idle, 'and')}."] if idle else []
    idle += ["cache"] * has_markers + ["auto_cache"] * (setup.auto_cache is not None)
    idle += ["long_after"] * bool(getattr(setup, "long_after", None))
    idle += [f"prices.{key}" for key in setup.prices.given() if "write" in key]
    reason = f"{model.name} caches by itself, with no breakpoints or write price"
    return [f"{reason}, so it ignores {either(idle, 'and')}."] if idle else []


def check_labels(setup: Setup, labels: list[str]) -> None:
    ways = ["random", "round_robin", *labels]
    if setup.routing.by not in ways:
        raise InputError(
            unknown("way to route this traffic", setup.routing.by, ways), "routing", "by"
        )
    key = getattr(setup, "cache_key", None)
    for label in key.by if key else []:
        if label not in labels:
            raise InputError(unknown("label", label, labels), "cache_key", "by")


def check_keep_alive(keep_alive: KeepAlive | None, model: Model, marks: set[int]) -> None:
    """`marks` are the lifetimes that the prompt's breakpoints ask for."""
    if (
        keep_alive is None
        or not keep_alive.max_pings
        or (model.rules.has_breakpoints and not marks)
    ):
        return
    if not model.rules.refresh:
        raise InputError(
            f"a read does not extend an entry on {model.name}, so pings cannot keep it warm",
            "keep_alive",
        )
    lifetime = model.rules.lifetimes[-1 if marks == {LONG} else 0]
    if keep_alive.every >= lifetime + model.rules.grace:
        raise InputError(
            f"a ping every {exact_time_text(keep_alive.every)} finds an entry that lasts "
            f"{time_text(lifetime)} expired, and pays to write it again. Ping more often",
            "keep_alive",
            "every",
        )


def assumptions(settings: Sequence[Setup]) -> list[str]:
    notes = []
    for setup in settings:
        if setup.keep_alive:
            notes.append(
                "Assumed: a ping bills its prefix and nothing else, and takes no connection."
            )
        if isinstance(setup, Scenario) and setup.cache_key:
            notes.append(
                f"Assumed: each {figure(setup.cache_key.limit * MINUTE)} requests that a cache key "
                "gets within a minute fill one machine, and the next go to another with a cache of "
                "its own. The vendor gives no rule; set cache_key.limit."
            )
    return notes
