"""What is refused, or noted, when a workload's settings meet its models."""

from collections.abc import Sequence

from cachecast.client.policy import ClientPolicy
from cachecast.core.errors import InputError, either, unknown
from cachecast.core.notes import Topic, noted
from cachecast.core.quantities import MINUTE, exact_time_text, figure, time_text
from cachecast.providers.markers import LONG
from cachecast.providers.model import Model
from cachecast.simulation.source import Sender
from cachecast.traffic.client_settings import KeepAlive

_ON_PINGS = noted(
    "Assumed: a ping is billed for its prefix and the shortest reply, and holds up no request.",
    Topic.PINGS,
)


def check(sender: Sender, models: Sequence[Model]) -> None:
    """Raises InputError for a setting that cannot work with this traffic or on these models."""
    _check_labels(sender)
    client = sender.workload.client
    for model, marks in zip(models, sender.marks, strict=True):
        rules = model.rules
        if client.long_after and rules.has_breakpoints and not rules.has_long_lifetime:
            raise InputError(f"{model.name} has no long lifetime", "long_after")
        if client.pings and (marks or not rules.has_breakpoints):
            _check_pings(client.pings, model, marks)


def _check_labels(sender: Sender) -> None:
    """Raises InputError if routing or the cache key names a label that the traffic lacks."""
    labels = sender.workload.labels
    ways = ["random", "round_robin", *labels]
    by = sender.settings.routing.by
    if by not in ways:
        raise InputError(unknown("way to route this traffic", by, ways), "routing", "by")
    if cache_key := sender.workload.client.cache_key:
        for label in cache_key.by:
            if label not in labels:
                raise InputError(unknown("label", label, labels), "cache_key", "by")


def _check_pings(keep_alive: KeepAlive, model: Model, marks: set[int]) -> None:
    """Raises InputError if pings cannot keep this model's entries alive."""
    if not model.rules.refresh:
        raise InputError(
            f"a read does not extend an entry on {model.name}, so pings cannot keep it warm",
            "keep_alive",
        )
    lifetime = model.rules.lifetimes[0]
    if marks == {LONG}:
        lifetime = model.rules.lifetimes[-1]
    if keep_alive.every >= lifetime + model.rules.grace:
        raise InputError(
            f"a ping every {exact_time_text(keep_alive.every)} finds an entry that lasts "
            f"{time_text(lifetime)} expired, and pays to write it again. Ping more often",
            *("keep_alive", "every"),
        )


def idle_settings(sender: Sender, models: Sequence[Model]) -> list[str]:
    """Returns a note for each model on which some of the settings cannot have an effect.

    They are not refused, so that one scenario or log can be tried on several providers.
    """
    notes = []
    for model in models:
        idle = [f"rules.{key}" for key in model.rules.idle_keys(sender.settings.rules)]
        if sender.settings.prices.storage is not None and not model.rules.offer.is_rented:
            idle.append("prices.storage")
        if sender.has_warm_segment and model.rules.offer.is_rented:
            idle.append("warm")
        subject = model.name
        if not model.rules.has_breakpoints:
            idle += _breakpoint_settings(sender, model)
            subject += " caches by itself, with no breakpoints or write price, so it"
        if idle:
            notes.append(f"{subject} ignores {either([f'`{key}`' for key in idle], 'and')}.")
    return notes


def _breakpoint_settings(sender: Sender, model: Model) -> list[str]:
    """Returns the keys that the user has set and that mean something only with breakpoints."""
    client = sender.workload.client
    is_set = {
        "cache": sender.has_markers,
        "auto_cache": client.auto_cache is not None and not model.can_rent,
        "ttl": client.ttl == "long",
        "head_ttl": client.head_ttl is not None,
        "long_after": client.long_after is not None,
    }
    write_prices = [f"prices.{key}" for key in sender.settings.prices.given() if "write" in key]
    return [key for key in is_set if is_set[key]] + write_prices


def assumptions(clients: Sequence[ClientPolicy]) -> list[str]:
    """Returns a note for each thing that is assumed of these clients' pings and cache keys."""
    notes = []
    for client in clients:
        if client.pings:
            notes.append(_ON_PINGS)
        if client.cache_key:
            notes.append(
                f"Assumed: once a cache key has had {figure(client.cache_key.limit * MINUTE)} "
                "requests in a minute, the next ones go to another machine with a cache of its "
                "own. The vendor gives no exact rule, so set cache_key.limit if you know better."
            )
    return notes
