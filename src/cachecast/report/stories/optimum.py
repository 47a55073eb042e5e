"""What the screen says of the cheapest configuration."""

from cachecast.core.money import money
from cachecast.core.quantities import figure, rate_text
from cachecast.core.wording import ASSUMED_BREAKPOINTS
from cachecast.report.stories.bodies import excerpts_evidence, miss_words, worth_mending
from cachecast.report.stories.capacity import (
    busiest_cache_sentence,
    capacity_evidence,
    first_token_table,
)
from cachecast.report.stories.comparison import comparison_table
from cachecast.report.stories.examples import brief_evidence, full_evidence
from cachecast.report.stories.guesses import guess_name, turn_sentences
from cachecast.report.stories.headline import title
from cachecast.report.stories.ranges import doubts_words, gain_range, range_sentence, with_range
from cachecast.report.stories.trade_offs import compaction_sentence, footnote
from cachecast.report.stories.workloads import workloads_table
from cachecast.report.story import Closing, Section, Story, Table
from cachecast.report.words import NEGLIGIBLE_SHARE, paragraph, per_period, percent
from cachecast.studies.optimize.optimum import Optimum
from cachecast.studies.optimize.outcome import SAME_PROMPT
from cachecast.studies.results.findings import Row


def optimum_story(optimum: Optimum) -> Story:
    """Returns what can be saved, then the steps, their limits and what to send in a request."""
    best, baseline = optimum.rows[0], optimum.baseline
    answer = paragraph(
        _answer(optimum),
        None if optimum.steps else _not_searched(optimum),
        compaction_sentence(optimum.trade_offs, best),
    )
    story = Story(title(optimum, baseline), answer)
    story.add(
        _steps_table(optimum.steps),
        _on_routing(optimum),
        comparison_table(optimum.rows, baseline, optimum.period, trade_offs=optimum.trade_offs),
        range_sentence(
            [*optimum.rows, *optimum.trade_offs], optimum.doubts | optimum.trade_off_doubts
        ),
        *map(footnote, optimum.trade_offs),
        *(note for note in optimum.notes if note.startswith(ASSUMED_BREAKPOINTS)),
        _left_out(optimum),
        _not_searched(optimum) if optimum.steps else None,
        _content_warning(optimum),
        Section.WORKLOADS,
        workloads_table(optimum, baseline, best),
        Section.DOUBTS,
        paragraph(_lower_bound(optimum), _where_it_holds(optimum), _on_guesses(optimum)),
        *turn_sentences(optimum.guesses),
        Section.LOAD,
        *capacity_evidence(optimum.rows, optimum.models, optimum.period),
        first_token_table(optimum.rows, baseline),
        Section.HOW_TO,
        _example_table(optimum.example),
        *excerpts_evidence(baseline),
    )
    if optimum.examples:
        story.closing = Closing(brief_evidence(optimum.examples), full_evidence(optimum.examples))
    else:  # the model's API is not known
        story.add(_fields_table(optimum.request_fields))
    return story


def _answer(optimum: Optimum) -> str:
    lowest_cost = optimum.rows[0]["cost"]
    period = per_period(optimum.period)
    if not optimum.steps:
        cost = f"{money(lowest_cost)}{period}"
        advice = "Change nothing"
        if any(note.startswith(ASSUMED_BREAKPOINTS) for note in optimum.notes):
            advice = "Set the breakpoints that are assumed below, and change nothing else"
        if optimum.left_out:
            return f"{advice}: nothing tried costs less than {cost} without a risk of costing more."
        return f"{advice}: nothing tried costs less than {cost}."
    before = optimum.baseline["cost"]
    how_much = f"{money(before - lowest_cost)}{period}, or {percent(1 - lowest_cost / before, 0)}"
    subject = "One step saves" if len(optimum.steps) == 1 else f"{len(optimum.steps)} steps save"
    falls = f"The bill falls from {money(before)} to {money(lowest_cost)}."
    how_sure = gain_range(optimum.rows[0], optimum.baseline, optimum.doubts)
    return paragraph(f"{subject} {how_much}.", falls, how_sure)


def _on_routing(optimum: Optimum) -> str | None:
    """Returns a sentence on the busiest cache, if a step changes the routing."""
    if not any(slot.kind == "by" for slot, _ in optimum.config):
        return None
    load = busiest_cache_sentence(optimum.rows[0], before=optimum.baseline)
    return load and f"Check that each cache can take its share after these steps. {load}"


def _lower_bound(optimum: Optimum) -> str:
    return (
        "Even with a hit on every repeated token, and no extra charge for writing to the cache, "
        f"the bill would be {money(optimum.lower_bound)}."
    )


def _on_guesses(optimum: Optimum) -> str | None:
    """Returns a sentence if the advice holds at both ends of every guess."""
    if not optimum.guesses or optimum.depends_on:
        return None
    if len(optimum.guesses) == 1:
        name = guess_name(optimum.guesses[0].guess)
        return f"The advice holds with `{name}`, the scenario's one guess, halved or doubled."
    count = len(optimum.guesses)
    return f"The advice holds with any one of the scenario's {count} guesses halved or doubled."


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
        f"Another way is likely to cost less, but is too much of a gamble to advise. It would cost "
        f"{with_range(row)}, depending on {doubts_words(optimum.doubts)}. Its steps: "
        f"{' '.join(row['changes'])}"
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


def _where_it_holds(optimum: Optimum) -> str | None:
    """Returns a sentence on the rates at which the advice stays the best, if they are known."""
    holds = optimum.holds
    has_own_line = any(each.turns and each.guess.kind == "rate" for each in optimum.guesses)
    if not holds or (has_own_line and optimum.stated_rate):
        return None
    low, high = (_end_of_range(optimum, holds, end) for end in ("from", "to"))
    if holds["open_below"] and holds["open_above"]:
        return f"The advice holds at every rate tried, from {low} to {high}."
    if holds["open_below"]:
        return f"The advice holds up to about {high}, and at every lower rate tried."
    if holds["open_above"]:
        return (
            f"The advice holds down to about {low}, and at every higher rate tried, up to {high}."
        )
    return f"The advice holds only at rates from about {low} to {high}."


def _end_of_range(optimum: Optimum, holds: Row, end: str) -> str:
    """Returns one end of the range in which the advice holds. `end` is "from" or "to".

    It is in the unit of the scenario's rate or, if there are several, a multiple of them all.
    """
    factor = holds[f"{end}_factor"]
    if optimum.stated_rate:
        return rate_text(optimum.stated_rate * factor, optimum.stated_rate.period)
    if figure(factor, 2) == "1":
        return "your present traffic"
    if factor < 1:
        return f"{percent(factor, 0)} of your traffic"
    return f"{figure(factor, 2)} times your traffic"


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
