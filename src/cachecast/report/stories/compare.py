"""What the screen says of the same traffic on several models."""

from cachecast.core import wording
from cachecast.core.errors import either
from cachecast.core.money import money
from cachecast.core.quantities import counted
from cachecast.report.stories.capacity import capacity_evidence, first_token_table
from cachecast.report.stories.headline import traffic_words, with_name
from cachecast.report.stories.ranges import (
    RANGE_HEADER,
    cost_range,
    doubts_words,
    has_range,
    range_sentence,
)
from cachecast.report.stories.workloads import workloads_table
from cachecast.report.story import Closing, Section, Story, Table
from cachecast.report.words import NEGLIGIBLE_SHARE, paragraph, per_period, percent
from cachecast.studies.compare.findings import Compared
from cachecast.studies.results.findings import Row

# A cost whose interval reaches this many times as high is too rough to call anything a tie.
_ROUGH = 1.05
_SURE = "Even at the ends of the ranges, no other model is cheaper."
_NOT_QUALITY = "This compares prices, and not the quality of the answers."
_COLUMNS = (
    'Each cost is after the steps that are best on that model, and "untuned" is without them. '
    '"Input read" is the share of all input tokens that come from the cache.'
)
_TOKENS = '"Tokens" is how many the model counts for each one of yours.'


def compare_story(found: Compared) -> Story:
    """Returns the cheapest model and how sure that is, then all of them, and what each needs."""
    rows, best = found.rows, found.rows[0]
    subject = f"{counted(len(rows), 'model')}, {traffic_words(best)}"
    answer = paragraph(_cheapest(found), _against_today(found), _how_sure(found), _NOT_QUALITY)
    story = Story(with_name(found, subject), answer)
    is_converted = any(_token_factor(row) for row in rows)
    story.add(
        _models_table(found),
        paragraph(_COLUMNS, _TOKENS if is_converted else None, range_sentence(rows, found.doubts)),
        _steps_table(best),
        *_content_warnings(rows),
        Section.WORKLOADS,
        workloads_table(found, best),
        Section.LOAD,
        *capacity_evidence(rows, found.models, found.period, noun="model"),
        first_token_table(rows, baseline=None, noun="model"),
    )
    other_steps = list(filter(None, map(_steps_table, rows[1:])))
    story.closing = Closing(brief=[_next_step(found)], full=other_steps)
    return story


def _cheapest(found: Compared) -> str:
    best = found.rows[0]
    cost = f"{money(best['cost'])}{per_period(found.period)}"
    if has_range(best):
        cost += f" ({cost_range(best)})"
    if len(found.rows) == 1:
        return f"At its best, {best['variant']} costs {cost}."
    return f"{best['variant']} is the cheapest, at {cost}."


def _against_today(found: Compared) -> str | None:
    if found.today is None:
        return None
    now, difference = found.today["cost"], found.rows[0]["cost_difference"]
    if abs(difference) <= NEGLIGIBLE_SHARE * now:
        return "That is what it costs now."
    direction = "more" if difference > 0 else "less"
    return f"That is {money(abs(difference))} {direction} than the {money(now)} that it costs now."


def _how_sure(found: Compared) -> str | None:
    if len(found.rows) == 1:
        return None
    second = found.rows[1]
    following = f"Next is {second['variant']}, at {money(second['cost'])}."
    if not found.contenders:
        return f"{following} {_SURE}" if found.doubts else following
    names = either(found.contenders)
    in_question = [found.rows[0], *(r for r in found.rows if r["variant"] in found.contenders)]
    if any(map(_is_rough, in_question)):
        return f"{following} The runs are too few to rule out {names}. Raise `replications`."
    if not found.doubts:
        return f"{following} {names} is so close that it is about a tie."
    return f"{following} Depending on {doubts_words(found.doubts)}, {names} could be cheaper."


def _is_rough(row: Row) -> bool:
    return row["cost_high"] is not None and row["cost_high"] > _ROUGH * row["cost"]


def _models_table(found: Compared) -> Table:
    lines = [
        [
            row["variant"],
            money(row["cost"]),
            cost_range(row),
            money(row["cost_unchanged"]),
            percent(row["token_hit_rate"], 0),
            _token_factor(row),
        ]
        for row in found.rows
    ]
    headers = ["model", "cost", RANGE_HEADER, "untuned", "input read", "tokens"]
    return Table(headers, lines).without_empty_columns()


def _token_factor(row: Row) -> str:
    factor = f"{row['token_scale'] or 1:.2f}"
    return "" if factor == "1.00" else f"{factor}x"


def _steps_table(row: Row) -> Table | None:
    if not row["changes"]:
        return None
    lines = [[f"{number}.", step] for number, step in enumerate(row["changes"], start=1)]
    return Table(["", "step"], lines, (0, 1), caption=f"What to do on {row['variant']}")


def _content_warnings(rows: list[Row]) -> list[str]:
    costs = [
        f"{money(row['cost_with_same_prompt'])} on {row['variant']}"
        for row in rows
        if row["cost_with_same_prompt"] is not None
    ]
    if not costs:
        return []
    return [
        "Some steps reorder or pad the prompt, which changes what the model reads. With the "
        f"prompt as it is, the cost is {either(costs, 'and')}."
    ]


def _next_step(found: Compared) -> str:
    optimize = wording.command("optimize")
    if found.scenario_text is None:
        assert found.setup
        model = f"{wording.option('model')} {found.rows[0]['variant']}"
        date = wording.setting("prices.as_of", f"{found.setup.prices.as_of:%Y-%m-%d}")
        return (
            f"For the requests to send, run {optimize} on the logs with {model}, {date} and any "
            "settings that you gave here."
        )
    return (
        f"{wording.option('write')} saves the scenario of the cheapest. On that file, {optimize} "
        f"shows the requests to send. {wording.command('sensitivity')} with the same "
        f"{wording.option('models')} shows whether another model wins if your guesses are wrong."
    )
