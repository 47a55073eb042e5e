"""What carries over when a scenario's traffic moves to another model, or into a batch."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from cachecast.core.errors import either
from cachecast.core.outlook import Outlook
from cachecast.core.wording import ASSUMED_BREAKPOINTS
from cachecast.prompts.levels import levels
from cachecast.providers import catalogue
from cachecast.providers.model import Model
from cachecast.providers.rules import Rules
from cachecast.scenario.document import Change, Move
from cachecast.scenario.parts import Part, parts_of

if TYPE_CHECKING:
    from cachecast.scenario.schema import Scenario

_ORIGIN = "the change of model"
_MEASURED_RULES = {"miss_rate", "survival"}

_Followup = tuple[list[Change], str]
"""Further changes, and the note that tells the user of them."""


def what_follows(
    before: "Scenario", after: "Scenario", stated: list[Change]
) -> tuple[list[Change], Move]:
    """Returns the further changes that the `stated` ones bring, and what to remember of them."""
    old_parts = {part.name: part for part in parts_of(before)}
    parts = [part for part in parts_of(after) if part.name in old_parts]
    moved = [
        part for part in parts if part.models.keys() != old_parts[part.name].written_for.keys()
    ]

    followups: list[_Followup] = []
    if not any(change.key.startswith("rules") for change in stated):
        followups += _chance_misses(before, after)
    # Several parts may send one prompt.
    for part in {part.path("prompt"): part for part in moved}.values():
        followups += _breakpoints(old_parts[part.name], part)
    if not any("cache_key" in change.key.split(".") for change in stated):
        followups += _idle_cache_keys(parts, old_parts)
    states_warmth = any(change.key.endswith(".warm") for change in stated)
    for part in parts:
        if part.settings.batch and not old_parts[part.name].settings.batch and not states_warmth:
            followups += _cold_in_a_batch(part)
    notes = [note for _, note in followups]
    if before.model != after.model:
        notes += _left_behind(parts, old_parts)

    warm_parts = set()
    if not states_warmth:
        warm_parts = {part.name for part in moved if any(each.warm for each in part.prompt)}
    changes = [change for its_changes, _ in followups for change in its_changes]
    return changes, Move(tuple(notes), frozenset(warm_parts))


def _listed(names: dict[str, float]) -> list[Model]:
    """Returns these models as the catalogue has them, or none unless all are listed."""
    if not all(map(catalogue.is_listed, names)):
        return []
    return list(map(catalogue.resolve, names))


def _breakpoints(before: Part, after: Part) -> Iterator[_Followup]:
    """Yields breakpoints for a part that relied on a cache which works unasked, and leaves it.

    They end what is shared most widely, and all that is sent again. A model with a breakpoint of
    its own is left to that, unless the part has `written_for` and comes from a grid.
    """
    is_stated = any("cache" in segment.model_fields_set for segment in after.prompt)
    old = _listed(before.written_for)
    if is_stated or after.settings.auto_cache is not None:
        return
    if not old or not all(model.caches_unasked for model in old):
        return
    marks_all = after.settings.written_for and not any(each.rules.has_breakpoints for each in old)
    in_need = [
        model.name
        for model in _listed(after.models)
        if model.rules.has_breakpoints and (marks_all or not model.auto_cache)
    ]
    ends = [level.last for level in levels(after.prompt, after.traffic) if not level.last.every]
    if not (in_need and ends):
        return

    names = list(dict.fromkeys([ends[0].name, ends[-1].name]))
    prompt_key = after.dotted("prompt")
    places = either([f"`{name}`" for name in names], "and")
    yield (
        [Change(f"{prompt_key}.{name}.cache", True, _ORIGIN) for name in names],
        f"{ASSUMED_BREAKPOINTS} {either(in_need, 'and')} sets a breakpoint after {places}. "
        "State `cache` to choose your own.",
    )


def _idle_cache_keys(parts: list[Part], old_parts: dict[str, Part]) -> Iterator[_Followup]:
    """Yields the end of each cache key whose traffic has all moved to models that take none."""
    for key in dict.fromkeys(part.dotted("cache_key") for part in parts if part.settings.cache_key):
        users = [part for part in parts if part.dotted("cache_key") == key]
        old = [model for part in users for model in _listed(old_parts[part.name].models)]
        new = [model for part in users for model in _listed(part.models)]
        had_key, has_key = (any(each.takes_cache_key for each in models) for models in (old, new))
        if had_key and new and not has_key:
            names = either(dict.fromkeys(model.name for model in new), "and")
            drop = Change(key, None, _ORIGIN)
            yield [drop], f"`cache_key` is dropped, since there is none on {names}."


def _cold_in_a_batch(part: Part) -> Iterator[_Followup]:
    """Yields the end of the warmth that live traffic gave a part, which now goes in a batch."""
    prompt_key = part.dotted("prompt")
    for segment in part.prompt:
        if segment.warm:
            yield (
                [Change(f"{prompt_key}.{segment.name}.warm", False, _ORIGIN)],
                f"`{segment.name}` is not warm in a batch, which has another cache than live "
                "requests. State `warm` with the change if other batches keep it so.",
            )


def _chance_misses(before: "Scenario", after: "Scenario") -> Iterator[_Followup]:
    """Yields what becomes of the user's own rate of chance misses, where the move bears on it."""
    measured = _measured_rules(before.rules)
    if not measured:
        return
    rate = f"The miss rate of {100 * before.rules.miss_rate:.3g}%"
    if before.written_for and before.batch != after.batch:
        drop = [Change(f"rules.{key}", None, _ORIGIN) for key in measured]
        yield drop, f"{rate} is dropped, since a batch has another cache than live requests."
    elif before.model == after.model and before.batch != after.batch:
        yield [], f"{rate} is taken to hold both in a batch and live. Remove it if it does not."
    elif before.model != after.model:
        if kept := rules_that_stay(parts_of(before)[0], parts_of(after)[0].models, before.rules):
            yield [Change("rules", kept, _ORIGIN)], f"{rate} stays on the new model."
        else:
            yield [], f"{rate} was for the old model, and is dropped."


def _measured_rules(rules: Rules) -> dict[str, Any]:
    """Returns the stated rules that describe chance misses, or none without a `miss_rate`."""
    measured = rules.model_dump(include=_MEASURED_RULES, exclude_unset=True)
    return measured if "miss_rate" in measured else {}


def rules_that_stay(part: Part, names: dict[str, float], rules: Rules) -> dict[str, Any]:
    """Returns those of a part's measured rules that it would meet on these models too.

    They stay on the same provider's best-effort cache. A log's miss rate also stays on another
    that is listed as missing less.
    """
    old, new, measured = _listed(part.models), _listed(names), _measured_rules(rules)
    if not (old and new and measured) or any(model.live_misses is None for model in new):
        return {}
    miss_rate = {"miss_rate": measured["miss_rate"]}
    if all(model.live_misses == old[0].live_misses for model in new):
        has_same_curve = all(model.rules.curve == old[0].rules.curve for model in new)
        return measured if has_same_curve else miss_rate
    in_conversation = part.traffic.thread is not None
    listed = max(model.miss_rate(Outlook.LIKELY, in_conversation) for model in new)
    if part.settings.written_for and rules.miss_rate > listed:
        return miss_rate
    return {}


def _left_behind(parts: list[Part], old_parts: dict[str, Part]) -> Iterator[str]:
    """Yields a note on each part that has a model of its own, and so has not moved."""
    for part in parts:
        if "model" in part.homes and part.models == old_parts[part.name].models:
            what = "sub-agent" if part.role else "workload"
            key = part.dotted("model")
            yield (
                f"The {what} `{part.name}` stays on {either(part.models, 'and')}. "
                f"Set {key} to move it too."
            )
