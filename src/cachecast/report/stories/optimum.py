"""What the screen says of the cheapest configuration."""

from cachecast.core.quantities import figure, rate_text
from cachecast.core.wording import ASSUMED_BREAKPOINTS
from cachecast.report.stories.bodies import excerpts_evidence, miss_words, worth_mending
from cachecast.report.stories.comparison import comparison_table
from cachecast.report.stories.headline import title
from cachecast.report.stories.ranges import doubts_words, gain_range, range_sentence, with_range
from cachecast.report.story import Story, Table
from cachecast.report.words import NEGLIGIBLE_SHARE, money, paragraph, per_period, percent
from cachecast.studies.optimize.optimum import SAME_PROMPT, Optimum
from cachecast.studies.results.findings import Row


def optimum_story(optimum: Optimum) -> Story:
    """Returns what can be saved, then the steps, their limits and what to send in a request."""
    lower_bound = f"Lower bound, with every repeated token read: {money(optimum.lower_bound)}."
    answer = paragraph(_answer(optimum), None if optimum.steps else _not_searched(optimum))
    story = Story(title(optimum, optimum.baseline), answer)
    story.add(
        _steps_table(optimum.steps),
        comparison_table(optimum.rows, optimum.baseline, optimum.period),
        range_sentence(optimum.rows, optimum.doubts),
        *(note for note in optimum.notes if note.startswith(ASSUMED_BREAKPOINTS)),
        _left_out(optimum),
        _not_searched(optimum) if optimum.steps else None,
        _content_warning(optimum),
        paragraph(lower_bound, _where_it_holds(optimum.holds)),
        _example_table(optimum.example),
        *excerpts_evidence(optimum.baseline),
        _fields_table(optimum.request_fields),
    )
    return story


def _answer(optimum: Optimum) -> str:
    lowest_cost = optimum.rows[0]["cost"]
    period = per_period(optimum.period)
    if not optimum.steps:
        cost = f"{money(lowest_cost)}{period}"
        advice = "Change nothing"
        if any(note.startswith(ASSUMED_BREAKPOINTS) for note in optimum.notes):
            advice = "Set the breakpoints that are assumed below, and change nothing else"
        if optimum.doubts:
            return f"{advice}: nothing tried is a safe way to pay less than {cost}."
        return f"{advice}: nothing tried costs less than {cost}."
    saved = optimum.baseline["cost"] - lowest_cost
    how_much = f"{percent(saved / optimum.baseline['cost'], 0)}: {money(saved)}{period}"
    subject = "One step saves" if len(optimum.steps) == 1 else f"{len(optimum.steps)} steps save"
    how_sure = gain_range(optimum.rows[0], optimum.baseline, optimum.doubts)
    return paragraph(f"{subject} {how_much}.", how_sure)


def _not_searched(optimum: Optimum) -> str | None:
    """Returns sentences on a dear difference in the bodies that no step takes away."""
    for miss in worth_mending(optimum.rows[0]):
        if miss["kind"] not in (None, "text"):
            return (
                f"{money(miss['cost'])} is still lost to {miss_words(miss)}, which takes a change "
                f"that was not tried. {miss['advice']}"
            )
    return None


def _steps_table(steps: list[Row]) -> Table | None:
    if not steps:
        return None
    negligible = NEGLIGIBLE_SHARE * sum(step["saves"] for step in steps)
    lines = []
    for number, step in enumerate(steps, start=1):
        only_prepares = abs(step["saves"]) <= negligible and number < len(steps)
        saves = "with the rest" if only_prepares else money(step["saves"])
        lines.append([f"{number}.", step["change"], saves])
    return Table(["", "step", "saves"], lines, text_columns=(0, 1))


def _left_out(optimum: Optimum) -> str | None:
    """Returns sentences on a configuration that is likely to cost less, but is a gamble."""
    row = optimum.left_out
    if row is None:
        return None
    return (
        f"Left out, since a step of it could lose much: {' '.join(row['changes'])} That would "
        f"cost {with_range(row)}, depending on {doubts_words(optimum.doubts)}."
    )


def _content_warning(optimum: Optimum) -> str | None:
    """Returns a warning if the steps change the prompt's content, and the advice without them."""
    if not optimum.changes_content:
        return None
    warning = "Reordering and padding change what the model reads."
    if optimum.example:
        warning = "Moving and sorting change what the model reads."
    for row in optimum.rows:
        if row["variant"] == SAME_PROMPT:
            return f"{warning} To keep the {SAME_PROMPT}: {' '.join(row['changes'])}"
    return f"{warning} Without them, nothing tried saves money."


def _where_it_holds(holds: Row | None) -> str | None:
    """Returns a sentence on the rates at which the advice stays the best, if they are known."""
    if not holds:
        return None
    low = _end_of_range(holds, "from")
    if holds["open_below"]:
        low += " or less"
    high = _end_of_range(holds, "to")
    if holds["open_above"]:
        high += " or more"
    return f"The advice holds from {low} to {high}."


def _end_of_range(holds: Row, end: str) -> str:
    """Returns one end of the range in which the advice holds. `end` is "from" or "to".

    It is a rate if `holds` has one, and otherwise a multiple of the present rate.
    """
    if end in holds:
        return rate_text(holds[end])
    factor = holds[f"{end}_factor"]
    return f"{figure(factor)} times the rate"


def _example_table(example: Row | None) -> Table | None:
    """Returns the blocks of one of the user's requests, in their new order and with their marks."""
    if example is None:
        return None
    lines = [
        [block["path"], f"{block['tokens']:,}", f"{block['senders']:,}", block["change"]]
        for block in example["blocks"]
    ]
    headers = ["block", "tokens", "requests with this prefix", "change"]
    return Table(headers, lines, (0, 3), caption=f"The change, on {example['request']}")


def _fields_table(request_fields: list[dict[str, str]]) -> Table | None:
    """Returns a table of the fields to send in a request and where each goes, if there are any."""
    if not request_fields:
        return None
    lines = [[field["on"], field["field"]] for field in request_fields]
    return Table(["on", "send"], lines, text_columns=(0, 1))
