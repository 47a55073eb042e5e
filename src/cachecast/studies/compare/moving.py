"""Puts all of a scenario's traffic on one model, with its sizes in that model's tokens."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from cachecast.core.errors import InputError
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.sample import check_prefixes, simulate
from cachecast.providers import catalogue
from cachecast.providers.markers import LONG, Marker
from cachecast.scenario.document import Change
from cachecast.scenario.moving import rules_that_stay
from cachecast.scenario.parts import Part, parts_of
from cachecast.scenario.schema import Scenario

# The user wrote none of these changes, so an error names no place for them.
_ORIGIN = ""


class Moved(NamedTuple):
    """A scenario on another model."""

    scenario: Scenario
    changes: list[Change]
    sentences: list[str]
    """What had to be changed besides the model, since that would have refused it."""


class _Concession(NamedTuple):
    sentence: str
    changes: list[Change]


def moved_to(scenario: Scenario, name: str) -> Moved:
    """Returns the scenario on this model, changed no more than the model demands.

    Raises InputError if the model cannot take it even with no settings for caching.
    """
    parts = parts_of(scenario)
    changes = [*_changes_of_model(scenario, parts, name), *_conversions(parts)]
    if all(is_on(part, name) for part in parts):
        changes = []
    sentences: list[str] = []
    concessions = [each for each in _concessions(parts, name) if each.changes]
    while True:
        try:
            moved = scenario.changed(changes) if changes else scenario
            _check(moved)
            return Moved(moved, changes, sentences)
        except InputError:
            if not concessions:
                raise
        concession = concessions.pop(0)
        changes += concession.changes
        sentences.append(concession.sentence)


def _check(scenario: Scenario) -> None:
    """Raises InputError if a model would refuse it. How long a prefix grows takes a run to see."""
    plan = plan_scenario(scenario)
    if any(planned.model.longest_prefix for planned in plan.models):
        check_prefixes(plan, simulate(plan, range(1)))


def is_on(part: Part, name: str) -> bool:
    """Returns whether all of the part's requests go to this model, however it is spelt."""
    return all(_is_same_model(own, name) for own in part.models)


def _is_same_model(one: str, other: str) -> bool:
    if not (catalogue.is_listed(one) and catalogue.is_listed(other)):
        return one == other
    return catalogue.resolve(one).identity == catalogue.resolve(other).identity


def _changes_of_model(scenario: Scenario, parts: list[Part], name: str) -> Iterator[Change]:
    """Yields the model for the whole scenario, and the end of all that was meant for another."""
    if not is_on(Part("", scenario, {}), name) or scenario.model is None:
        yield Change("model", name, _ORIGIN)
    for part in parts:
        keys = ["model"] if is_on(part, name) else ["model", "rules", "prices"]
        for key in keys:
            if key in part.homes:
                yield Change(part.dotted(key), None, _ORIGIN)
    # Live requests to one model share its cache, and so its rules and prices.
    live = [part for part in parts if not part.settings.batch]
    for key, value in _stated_for(live, name).items():
        for part in live:
            if not part.parent:
                yield _own_change(part, key, value)


def _stated_for(parts: list[Part], name: str) -> dict[str, Any]:
    """Returns the rules and prices that a workload or sub-agent states, and that hold on the model.

    Those of one that is on it already come first. Otherwise the highest miss rate that stays does.
    """
    for part in parts:
        if is_on(part, name):
            stated = part.settings.model_dump(include={"rules", "prices"}, exclude_unset=True)
            return {
                key: value
                for key, value in stated.items()
                if key in part.homes and _is_stated(value)
            }
    staying = [
        rules_that_stay(part, {name: 1}, part.settings.rules)
        for part in parts
        if "rules" in part.homes
    ]
    highest = max(filter(None, staying), key=lambda rules: rules["miss_rate"], default=None)
    return {"rules": highest} if highest else {}


def _is_stated(settings: dict[str, Any]) -> bool:
    """Returns whether they are more than the empty ones that come with a part's own model."""
    return any(value is not None for value in settings.values())


def _conversions(parts: list[Part]) -> Iterator[Change]:
    """Yields the changes that keep each part's text the same, whatever counts its tokens."""
    if any("token_scale" in part.settings.model_fields_set for part in parts):
        yield Change("token_scale", None, _ORIGIN)
    for part in parts:
        settings = part.settings
        stated = settings.model_dump(include={"model", "written_for"})
        if "token_scale" in settings.model_fields_set:
            yield from _from_token_scale(part, stated["model"])
        elif all(map(catalogue.is_listed, part.written_for)):  # else its tokenizer is not known
            keeps_its_own = settings.written_for is not None and "model" not in part.homes
            if not keeps_its_own:
                yield _own_change(part, "written_for", stated["written_for"] or stated["model"])


def _from_token_scale(part: Part, model: object) -> Iterator[Change]:
    """Yields a conversion that starts from the old model's tokens, which the user's factor gave."""
    if not part.parent:
        yield _own_change(part, "token_scale", None)
        yield _own_change(part, "written_scale", part.settings.token_scale)
    if all(map(catalogue.is_listed, part.models)):
        yield _own_change(part, "written_for", model)


def _own_change(part: Part, key: str, value: object) -> Change:
    """Returns a change that is for this part alone, and for its sub-agents."""
    return Change(".".join([*part.home, key]), value, _ORIGIN)


def _concessions(parts: list[Part], name: str) -> list[_Concession]:
    """Returns what can be given up for the model to take the scenario, the least first."""
    nearest, unmarked, no_upkeep = [], [], []
    for part in parts:
        markers = {f"{part.dotted('prompt')}.{each.name}.cache": each.cache for each in part.prompt}
        markers[part.dotted("auto_cache")] = part.settings.auto_cache or False
        for key, marker in markers.items():
            if marker:
                unmarked.append(Change(key, None, _ORIGIN))
            if marker not in (True, False) and catalogue.is_listed(name):
                nearest.append(Change(key, _nearest_lifetime(marker, name), _ORIGIN))
        for key in ("keep_alive", "long_after"):
            if getattr(part.settings, key):
                no_upkeep.append(Change(part.dotted(key), None, _ORIGIN))
    return [
        _Concession("Use its nearest lifetimes, since it lacks yours.", nearest),
        _Concession("Drop your `keep_alive` and `long_after`, which do not suit it.", no_upkeep),
        _Concession("Drop your breakpoints, which it would refuse.", unmarked),
    ]


def _nearest_lifetime(marker: Marker, name: str) -> Marker:
    """Returns the marker for the model's long lifetime if that is the nearer, or else True."""
    model = catalogue.resolve(name, use=catalogue.Use(markers=[True]))
    is_long = model.offered_mark(model.nearest_marker(marker)) == LONG
    return "long" if is_long else True
