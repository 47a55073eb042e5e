"""A configuration of a scenario as steps in plain words."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any

from cachecast.core.errors import either
from cachecast.core.quantities import exact_time_text
from cachecast.providers.markers import Marker
from cachecast.studies.optimize.config import (
    KINDS,
    NO_CHANGE,
    Choices,
    Config,
    Slot,
    step_kind,
)
from cachecast.studies.optimize.scenarios.schedule_words import order_words, primer_words
from cachecast.studies.optimize.scenarios.schedules import Matrix
from cachecast.studies.optimize.scenarios.space import ScenarioSpace, Site
from cachecast.studies.optimize.words import Step, caching_off_words, setting_words

# One such step is for all prompts, so each of its sentences names its own workload.
_OF_THE_WHOLE = ("by", "run_order", "prime")


def steps_to(space: ScenarioSpace, config: Config) -> list[Step]:
    """Returns a step for each kind of change to each prompt."""

    def topic(item: tuple[Slot, Any]) -> tuple[int, int]:
        """Returns the numbers of the kind and of the site, which the changes of one step share."""
        slot, _ = item
        return KINDS.index(step_kind(slot)), _site_number(space, slot)

    steps = []
    done = NO_CHANGE
    in_order = sorted(config, key=lambda item: (topic(item), item[0]))
    for (kind_number, site_number), group in groupby(in_order, topic):
        kind, site, choices = KINDS[kind_number], space.sites[site_number], dict(group)
        done |= Config(choices.items())
        words = " ".join(dict.fromkeys(_sentences(space, site, kind, choices, config)))
        if len(space.sites) > 1 and kind not in _OF_THE_WHOLE:
            whose = either([part.name or "the main agent" for part in site.parts], "and")
            words = _said_of(whose, words)
        steps.append(Step(words, done))
    return steps


def _said_of(whose: str, words: str) -> str:
    return f"In {whose}: {words[0].lower()}{words[1:]}"


def _site_number(space: ScenarioSpace, slot: Slot) -> int:
    """Returns the index of the site that a slot belongs to, or 0 if it belongs to none."""
    for number, site in enumerate(space.sites):
        if site.owns(slot):
            return number
    return 0


def _sentences(
    space: ScenarioSpace, site: Site, kind: str, choices: Choices, config: Config
) -> Iterator[str]:
    """Yields the sentences for one step, whose `choices` are a part of the whole `config`."""
    if kind == "cache":
        yield from _marking_sentences(space, site, choices, config)
        return
    matrices = {
        slot: each for each in space.matrices for slot in (each.order_slot, each.prime_slot)
    }
    for slot, value in choices.items():
        if slot in matrices:
            yield _schedule_words(matrices[slot], slot, value)
        elif kind in _OF_THE_WHOLE and slot.path[0] == "workloads":
            _, workload, *_ = slot.path
            yield _said_of(workload, setting_words(kind, value))
        elif kind == "order":
            yield from _moves(space.present[slot], value)
        elif kind == "tokens":
            now = next(segment for segment in site.prompt if segment.name == _segment_of(slot))
            extra = value - now.tokens.mean
            yield (
                f"Pad `{now.name}` by {extra:,.0f} tokens, so that the prefix is long enough to "
                "be cached."
            )
        else:
            yield setting_words(kind, value)


def _schedule_words(matrix: Matrix, slot: Slot, value: Any) -> str:
    """Returns the words for a suite's order or primers, with its name if it has one."""
    if slot == matrix.order_slot:
        words = order_words(matrix.suite, value)
    else:
        words = primer_words(matrix.suite, value)
    if matrix.workload:
        return _said_of(matrix.workload, words)
    return words


def _segment_of(slot: Slot) -> str:
    return slot.path[-2]


def _moves(before: tuple[str, ...], after: tuple[str, ...]) -> Iterator[str]:
    """Yields a sentence for each segment that must move to turn one order into the other."""
    # Matching from the end leaves the later ones in place: "move `now` after `shared`".
    backwards = before[::-1]
    matches = SequenceMatcher(None, backwards, after[::-1], autojunk=False).get_matching_blocks()
    staying = {name for match in matches for name in backwards[match.a : match.a + match.size]}
    for index, name in enumerate(after):
        if name in staying:
            continue
        if index == 0:
            yield f"Move `{name}` to the front."
        else:
            yield f"Move `{name}` after `{after[index - 1]}`."


def _marking_sentences(
    space: ScenarioSpace, site: Site, choices: Choices, config: Config
) -> Iterator[str]:
    """Yields the sentences for the changes to one prompt's breakpoints."""
    slots = {segment.name: site.segment_slot(segment.name, "cache") for segment in site.prompt}
    has_auto = any(space.value(config, slot) for slot in site.part_slots("auto_cache"))
    if not (has_auto or any(space.value(config, slot) for slot in slots.values())):
        yield caching_off_words(site.models)
        return
    for slot, value in choices.items():
        if slot.kind == "auto_cache":
            yield _mode_sentence(site, value)
    yield from _breakpoint_sentences(space, site, slots, choices)
    yield from _upkeep_sentences(choices, has_auto)


def _mode_sentence(site: Site, auto_cache: Marker) -> str:
    if site.can_rent:
        return "Use the implicit cache." if auto_cache else "Use an explicit cache."
    return f"Turn {'on' if auto_cache else 'off'} the automatic breakpoint."


def _breakpoint_sentences(
    space: ScenarioSpace, site: Site, slots: dict[str, Slot], choices: Choices
) -> Iterator[str]:
    """Yields a sentence for each breakpoint that is added, removed or given another lifetime.

    An added one and a removed one are told together, as a move. `slots` has each segment's `cache`
    slot, by name.
    """
    changed = {name: choices[slot] for name, slot in slots.items() if slot in choices}
    removed = sorted(name for name, marker in changed.items() if not marker)
    for name, marker in changed.items():
        if not marker:
            continue
        lifetime = _lifetime(site, marker)
        if space.present[slots[name]]:
            yield f"Give the breakpoint after `{name}` the {lifetime} lifetime."
            continue
        sentence = f"Put a breakpoint after `{name}`"
        if removed:
            sentence = f"Put the breakpoint after `{name}`, not after `{removed.pop(0)}`"
        if marker is not True:
            sentence += f", with the {lifetime} lifetime"
        yield f"{sentence}."
    for name in removed:
        yield f"Remove the breakpoint after `{name}`."


def _upkeep_sentences(choices: Choices, has_auto: bool) -> Iterator[str]:
    for slot, value in choices.items():
        if slot.kind == "breakpoints":
            turns = "the last two turns" if value else "only the last turn"
            yield f"Keep a breakpoint on {turns} of `{_segment_of(slot)}`."
        elif slot.kind == "refresh" and not has_auto:
            yield (
                "Extend the cache object on each use."
                if value
                else "Do not extend the cache object on use."
            )


def _lifetime(site: Site, marker: Marker) -> str:
    if marker is True:
        times = (exact_time_text(model.rules.lifetimes[0]) for model in site.models)
        return either(dict.fromkeys(times))
    if isinstance(marker, float):
        return exact_time_text(marker)
    return "long"
