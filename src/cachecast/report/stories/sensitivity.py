"""What the screen says of the guesses in a scenario."""

from cachecast.core.errors import either
from cachecast.core.money import money
from cachecast.core.quantities import counted
from cachecast.report.stories.guesses import guess_name, turn_sentences
from cachecast.report.stories.headline import title
from cachecast.report.stories.ranges import doubts_words, has_range, with_range
from cachecast.report.story import Section, Story, Table
from cachecast.report.words import name_words, paragraph, per_period, percent
from cachecast.studies.guesses.guess import Guess
from cachecast.studies.results.findings import Row
from cachecast.studies.sensitivity import END_NAMES, Sensitivity

MOST_GUESSES_SHOWN = 12
_BAR_WIDTH = 12
_MOST_NAMED = 2
# A cost that is known this well needs no word on chance.
_PRECISE = 0.01
# A margin beyond this share of the cost says nothing.
_TOO_ROUGH = 0.5


def sensitivity_story(found: Sensitivity) -> Story:
    """Returns the guess that matters most and whether any turns the best choice, then them all."""
    story = Story(title(found, found.as_written), paragraph(_largest(found), _stability(found)))
    story.add(
        Section.BREAKDOWN,
        _tornado(found),
        Section.DECISION,
        paragraph(
            *_on_peaks(found),
            _the_rest(found),
            _on_shapes(found),
            _on_chance(found),
            _on_range(found),
        )
        or None,
        *turn_sentences(found.turnings),
        _choices(found),
    )
    return story


def _largest(found: Sensitivity) -> str:
    row, guess = found.rows[0], found.turnings[0].guess
    cost = f"This costs {money(found.as_written['cost'])}{per_period(found.period)}."
    if not row["effect"]:
        return f"{cost} That is the same at every value tried."
    ends = [f"{money(cost)} at {guess.text(value)}" for value, cost in costs_by_value(row).items()]
    most = " most" if len(found.rows) > 1 else ""
    return f"{cost} That depends{most} on `{guess.key}`: it is {either(ends, 'and')}."


def _best_words(found: Sensitivity) -> str:
    if found.advice:
        return "what `optimize` advises"
    return name_words(found.best)


def _stability(found: Sensitivity) -> str:
    best = f"The best choice is {_best_words(found)}"
    if found.compares_models:
        best = f"With each model at its best, {found.best} is the cheapest"
    turning = [f"`{each.guess.key}`" for each in found.turnings if each.turns]
    if not turning:
        return f"{best}, and it stays so at every value tried."
    names = (
        either(turning, "and") if len(turning) <= _MOST_NAMED else counted(len(turning), "guess")
    )
    return f"{best}, but that can change with {names}."


def _tornado(found: Sensitivity) -> Table:
    shown = list(zip(found.rows, found.turnings, strict=True))[:MOST_GUESSES_SHOWN]
    now = found.as_written["cost"]
    costs = [now, *(cost for row, _ in shown for cost in _costs(row))]
    lines = [
        [
            guess_name(turning.guess),
            _ends_words(turning.guess),
            *(_cost_cell(row[f"cost_at_{name}"]) for name in END_NAMES),
            _bar([now, *_costs(row)], now, min(costs), max(costs)),
        ]
        for row, turning in shown
    ]
    how = "halved and doubled" if found.has_default_ends else "at its low and high value"
    return Table(
        headers=["guess", "low to high", "at low", "at high", ""],
        rows=lines,
        text_columns=(0, 1, 4),
        caption=f"Cost{per_period(found.period)} with one guess at a time {how}",
        drawn_column=4,
    )


def costs_by_value(row: Row) -> dict[float, float]:
    """Returns a guess's cost at each end that was tried, and at any peak between them."""
    names = [name for name in ("low", "peak", "high") if row[f"cost_at_{name}"] is not None]
    return {row[name]: row[f"cost_at_{name}"] for name in names}


def _costs(row: Row) -> list[float]:
    return list(costs_by_value(row).values())


def _on_peaks(found: Sensitivity) -> list[str]:
    return [
        f"The cost is highest between the ends of `{row['key']}`: it is "
        f"{money(row['cost_at_peak'])} at {turning.guess.text(row['peak'])}. Only a few values "
        "were tried, so a sweep may find a dearer one."
        for row, turning in zip(found.rows, found.turnings, strict=True)
        if row["peak"] is not None
    ]


def _cost_cell(cost: float | None) -> str:
    return "" if cost is None else money(cost)


def _ends_words(guess: Guess) -> str:
    """Returns its two ends, with the unit of a rate only once: "30 to 120/day"."""
    low, high = map(guess.text, guess.values)
    return f"{low.partition('/')[0]} to {high}"


def _bar(costs: list[float], now: float, lowest: float, highest: float) -> str:
    """Returns a bar from the lowest of the costs to the highest, with a line at the present one."""

    def cells(cost: float) -> int:
        return round(abs(cost - now) / ((highest - lowest) or 1) * _BAR_WIDTH)

    return ("#" * cells(min(costs))).rjust(cells(lowest)) + "|" + "#" * cells(max(costs))


def _the_rest(found: Sensitivity) -> str | None:
    rest = found.rows[MOST_GUESSES_SHOWN:]
    if not rest:
        return None
    most = money(rest[0]["effect"])
    return f"The other {len(rest)} move it by {most} or less each (JSON format has all)."


def _on_shapes(found: Sensitivity) -> str | None:
    shown = [each.guess for each in found.turnings[:MOST_GUESSES_SHOWN]]
    names = sorted({guess.typical_name for guess in shown if guess.typical_name})
    if not names:
        return None
    return f"A distribution keeps its shape, and is shown by its {either(names)}."


def _on_chance(found: Sensitivity) -> str | None:
    shares = [
        row[f"margin_at_{name}"] / row[f"cost_at_{name}"]
        for row in found.rows
        for name in END_NAMES
        if row[f"margin_at_{name}"] and row[f"cost_at_{name}"]
    ]
    if max(shares, default=0) <= _PRECISE:
        return None
    if max(shares) > _TOO_ROUGH:
        return "The runs are too few to tell how far chance moves a cost. Raise `replications`."
    return f"These are short runs, so chance can move a cost by up to {percent(max(shares), 0)}."


def _on_range(found: Sensitivity) -> str | None:
    if not has_range(found.as_written):
        return None
    cost = with_range(found.as_written)
    return f"Apart from the guesses, the cost of {cost} depends on {doubts_words(found.doubts)}."


def _choices(found: Sensitivity) -> str:
    if found.compares_models:
        return (
            "All costs are for the scenario as written. Each model keeps the steps that are best "
            "for that, and its likely token counts and chance misses. `compare` gives their range."
        )
    if found.advice is None:
        return "All costs are for the baseline. The choices were it, your variants and no cache."
    choices = "The choices were those that `optimize` finds best, and no cache."
    if not found.advice:
        return choices
    return paragraph(
        "All costs are for the scenario as written.", choices, "Its advice is:", *found.advice
    )
