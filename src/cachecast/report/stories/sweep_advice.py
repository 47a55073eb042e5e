"""The sentences that say which choice is cheapest where in a sweep."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from cachecast.core.errors import either
from cachecast.core.money import money
from cachecast.core.wording import command
from cachecast.report.stories.ranges import ENDS, doubts_words, with_range
from cachecast.report.words import name_words, paragraph, per_period, quoted
from cachecast.scenario.schema import NO_CACHE
from cachecast.studies.results.findings import Row, same_work
from cachecast.studies.sweep.axis import Axis
from cachecast.studies.sweep.findings import Sweep

# A smaller difference, as a share of the bill, changes no decision.
_CLEARLY = 0.01


def answer(sweep: Sweep) -> str:
    """Returns a sentence on which variant to choose in which part of the sweep.

    It names the value with the lowest bill instead if the values have no order, or if there is no
    choice of variant to make.
    """
    winners = list(dict.fromkeys(stretch["variant"] for stretch in sweep.cheapest))
    if sweep.has_two_keys:
        return paragraph(_cheapest_models(sweep), _grid_answer(winners))
    axis = sweep.axes[0]
    if not axis.ordered or _only_the_value_is_to_choose(sweep, winners):
        return _lowest_bill(sweep)
    return advice_along(axis, sweep.cheapest)


def at_the_ends(sweep: Sweep) -> str | None:
    """Returns sentences on the points at which an end of the range has another cheapest choice."""
    rows_by_place = list(zip(*map(sweep.rows_of, sweep.variants), strict=True))
    sentences = []
    for end, column in ENDS.items():
        upsets = Counter(_upset(rows, end, column) for rows in rows_by_place)
        del upsets[None]
        for choice, count in upsets.most_common(1):
            sentences.append(
                f"With {doubts_words(sweep.doubts)} at their {end}, {name_words(str(choice))} is "
                f"cheaper at {count} of the {len(rows_by_place)} points."
            )
    return paragraph(*sentences) or None


def _upset(rows: Sequence[Row], end: str, column: str) -> str | None:
    """Returns the choice that beats the likely cheapest of one place's rows at an end, if any."""
    rivals = [row for row in rows if same_work(row, rows[0])]
    likely = min(rivals, key=lambda row: row["cost"])
    cheapest = min(rivals, key=lambda row: row[column])
    if likely["saving"] < 0:  # the likely choice is no cache
        return cheapest["variant"] if cheapest[f"saving_{end}"] > _CLEARLY else None
    if cheapest[f"saving_{end}"] < -_CLEARLY:
        return NO_CACHE
    if cheapest[column] < (1 - _CLEARLY) * likely[column]:
        return str(cheapest["variant"])
    return None


def advice_along(axis: Axis, stretches: list[Row]) -> str:
    """Returns a sentence on what to choose in each stretch of an ordered axis."""
    if len(stretches) == 1:
        return f"Over the whole range, {_advice(stretches[0]['variant'])}."
    first, second, *later = stretches
    clauses = [
        f"Below {_place(axis, first['to'])}, {_advice(first['variant'])}",
        f"from there, {_advice(second['variant'])}",
    ]
    for stretch in later:
        clauses.append(f"from {_place(axis, stretch['from'])}, {_advice(stretch['variant'])}")
    return "; ".join(clauses) + "."


def other_crossings(sweep: Sweep) -> str | None:
    """Returns sentences on the crossings that the answer does not name, or None if it names all.

    A crossing is a value at which a variant starts or ceases to pay, or overtakes another.
    """
    axis = sweep.axes[0]
    in_answer = [stretch["from"] for stretch in sweep.cheapest]
    sentences = []
    for crossing in sweep.break_even:
        value = crossing[axis.key]
        if value not in in_answer:
            variant = quoted(crossing["variant"])
            sentences.append(f"{variant} pays only {crossing['pays']} {_place(axis, value)}.")
    for crossing in sweep.crossovers:
        value = crossing[axis.key]
        if value not in in_answer:
            variant = quoted(crossing["variant"])
            overtaken = quoted(crossing["overtakes"])
            sentences.append(f"{variant} is cheaper than {overtaken} above {_place(axis, value)}.")
    if not sentences:
        return None
    return paragraph(*sentences)


def _cheapest_models(sweep: Sweep) -> str | None:
    """Returns a sentence on which model costs least at how many values of a grid's other key."""
    keys = [axis.key for axis in sweep.axes]
    if "model" not in keys:
        return None
    of_model = keys.index("model")
    of_other = 1 - of_model
    cheapest = {}
    dearest_first = sorted(sweep.placed_rows, key=lambda placed: -placed.row["cost"])
    for _, place in dearest_first:
        cheapest[repr(place[of_other])] = sweep.axes[of_model].text(place[of_model])
    (first, count), *others = Counter(cheapest.values()).most_common()
    if not others:
        return f"{first} is the cheapest model at every value of {keys[of_other]}."
    rest = either([f"{name} at {times}" for name, times in others], "and")
    return f"{first} is the cheapest model at {count} values of {keys[of_other]}, and {rest}."


def _grid_answer(winners: list[str]) -> str:
    if len(winners) == 1:
        return f"Over the whole grid, {_advice(winners[0])}."
    return f"The cheapest choice changes across the grid: {either(map(name_words, winners))}."


def _only_the_value_is_to_choose(sweep: Sweep, winners: list[str]) -> bool:
    """Returns whether a lone variant beats no cache throughout, which leaves the value to choose.

    That is no choice if the key changes the amount of traffic, as less traffic always costs less.
    """
    if len(sweep.variants) > 1 or NO_CACHE in winners:
        return False
    return all(same_work(row, sweep.rows[0]) for row in sweep.rows)


def _lowest_bill(sweep: Sweep) -> str:
    """Returns a sentence on the lowest bill in the sweep, and the value that gives it."""
    axis = sweep.axes[0]
    row, (value,) = min(sweep.placed_rows, key=lambda placed: placed.row["cost"])
    cost = f"{with_range(row)}{per_period(sweep.period)}"
    variant = f" in {quoted(row['variant'])}" if len(sweep.variants) > 1 else ""
    text = f"The lowest bill is {cost}, with {axis.key} = {axis.text(value)}{variant}."
    if axis.key == "model":
        text = f"{axis.text(value)} is the cheapest{variant}, at {cost}."
    if row["saving"] < 0:
        text += f" With no cache it is {money(row['cost_without_cache'])}."
    if axis.key == "model":
        text += (
            f" That is as written: {command('compare')} converts the token counts, and puts each "
            "model at its own best."
        )
    return text


def _advice(choice: str) -> str:
    if choice == NO_CACHE:
        return "do not cache"
    return f"use {name_words(choice)}"


def _place(axis: Axis, value: Any) -> str:
    """Returns a value as a sentence names it: "traffic.workers = 8", or "2,100/month"."""
    text = axis.text(value)
    if axis.kind != "rate":
        return f"{axis.key} = {text}"
    return text
