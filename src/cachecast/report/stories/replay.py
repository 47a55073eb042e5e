"""What the screen says of a replay."""

from dataclasses import replace

from cachecast.core import wording
from cachecast.core.money import money
from cachecast.report.stories.against import led_by_change
from cachecast.report.stories.bodies import advice_evidence, root_cause
from cachecast.report.stories.capacity import capacity_evidence, first_token_table
from cachecast.report.stories.comparison import comparison_table
from cachecast.report.stories.expect import expect_table
from cachecast.report.stories.groups import groups_evidence
from cachecast.report.stories.headline import better_choice, title
from cachecast.report.stories.misses import occasions_sentence, waste_evidence
from cachecast.report.stories.ranges import cost_range, has_range, range_sentence
from cachecast.report.stories.run import run_story
from cachecast.report.stories.spending import main_part, spending_evidence
from cachecast.report.stories.trade_offs import compaction_sentence, footnote
from cachecast.report.story import Section, Story, Table
from cachecast.report.variants import cached_variants
from cachecast.report.words import NEGLIGIBLE_SHARE, amount_or_blank, more_or_less, paragraph
from cachecast.studies.replay import Replay
from cachecast.studies.results.findings import Row

_BILL, _LOGGED_BILL, _SIMULATED_COST = "the bill", "the logged bill", "the cost"
_LABEL_BY_METHOD = {
    "reconstruction": "reconstructed",
    "prediction": "predicted",
    "policy": "as asked",
}
_TOKEN_HEADERS = {
    "read_tokens": "read",
    "write_tokens": "written",
    "long_write_tokens": "written long",
    "uncached_tokens": "uncached",
}


def replay_story(replay: Replay) -> Story:
    """Returns the bill and the other policies, then where the money went, and the misses."""
    replay = _with_dates(replay)
    if replay.method == "trace":
        return _trace_story(replay)
    baseline = replay.baseline
    policies = cached_variants(replay.totals)
    bill = _LOGGED_BILL if replay.method == "policy" else _BILL
    advice = _advice(policies, replay)
    answer = paragraph(
        _against_the_bill(replay),
        advice,
        replay.spending and main_part(replay.spending, bill),
        compaction_sentence(replay.trade_offs, baseline),
        root_cause(baseline),
    )
    story = Story(title(replay, baseline), answer)
    story.add(
        comparison_table(
            policies, baseline, None, "Policies, on the same traffic", replay.trade_offs
        ),
        range_sentence([*policies, *replay.trade_offs], replay.doubts),
        f"These are the obvious policies, and {wording.command('optimize')} tries many more.",
        *map(footnote, replay.trade_offs),
        Section.SPENDING,
        *(spending_evidence(replay.spending, bill) if replay.spending else []),
        _bill_table(baseline, _LABEL_BY_METHOD[replay.method]),
        _beside_the_simulation(baseline),
        Section.MISSES,
        *waste_evidence(baseline, is_logged=True),
        *advice_evidence(baseline),
        occasions_sentence(baseline),
        Section.LOAD,
        *capacity_evidence([baseline], replay.models, period=None),
        first_token_table(policies, baseline),
        Section.BREAKDOWN,
        *groups_evidence(replay),
        Section.CHECKS,
        expect_table(replay),
    )
    return led_by_change(story, replay)


def _trace_story(replay: Replay) -> Story:
    """Returns the story of a run, since a trace has no bill, and then where its cost is."""
    story = run_story(replay)
    if replay.spending:
        story.answer = paragraph(story.answer, main_part(replay.spending, _SIMULATED_COST))
        story.add(Section.SPENDING, *spending_evidence(replay.spending, _SIMULATED_COST))
    return story


def _with_dates(replay: Replay) -> Replay:
    """Returns the replay with dates in place of the numbers of any days that it is grouped by."""
    if replay.by != "day":
        return replay
    rows = [row | {"day": row.get("date") or row["day"]} for row in replay.rows]
    return replace(replay, rows=rows)


def _beside_the_simulation(row: Row) -> str | None:
    """Returns sentences on what the log states, and on what is billed but not simulated."""
    sentences = []
    if row["logged_cost"]:
        sentences.append(f"The log itself states {money(row['logged_cost'])}.")
    if row["search_cost"]:
        sentences.append(f"Each cost includes {money(row['search_cost'])} for web searches.")
    if row["summed_cost"]:
        sentences.append(
            f"Each cost includes {money(row['summed_cost'])} for calls that the log only sums, "
            "which stay as they were under any change."
        )
    return paragraph(*sentences) or None


def _advice(policies: list[Row], replay: Replay) -> str:
    """Returns a sentence on what would have cost less: another policy, no cache, or nothing."""
    baseline = replay.baseline
    better = better_choice(policies, replay, in_the_past=True)
    if better is not None:
        return better
    if baseline["saving"] < -NEGLIGIBLE_SHARE:
        if baseline["billed_cost"] and baseline["billed_cost"] < baseline["cost_without_cache"]:
            return "By the provider's rules, these requests should have cost more than no cache."
        loss = baseline["cost"] - baseline["cost_without_cache"]
        return f"Turning the cache off would have saved {money(loss)}."
    return "No other policy tried is cheaper."


def _against_the_bill(replay: Replay) -> str:
    """Returns what was billed, and the cost that this method of replay compares it with."""
    row = replay.baseline
    billed = f"The bill was {money(row['billed_cost'])}"
    if replay.setup and replay.setup.prices.as_of:
        date = f"{replay.setup.prices.as_of:%Y-%m-%d}"
        billed = f"At the prices of {date}, the bill is {money(row['billed_cost'])}"
    if replay.method == "reconstruction":
        return f"{billed}, against {money(row['cost_without_cache'])} with no cache."

    cost = money(row["cost"])
    doubt = f", and could be {cost_range(row)}" if has_range(row) else ""
    if row["unbilled_requests"]:
        return (
            f"{billed} for the requests that have a price. With your changes, all requests "
            f"would have cost {cost}{doubt}."
        )
    difference = _difference_from_bill(row) + doubt
    if replay.method == "policy":
        return f"{billed}. With your changes it would have been {cost}, which is {difference}."
    return f"{billed}. The prediction is {cost}, which is {difference}."


def _difference_from_bill(row: Row) -> str:
    """Returns how the simulated cost compares with the bill: "2.0% less", or "the same"."""
    billed = row["billed_cost"]
    if not billed:
        billed = 1  # there is no share of nothing
    excess = row["cost"] / billed - 1
    if abs(excess) > NEGLIGIBLE_SHARE:
        return more_or_less(excess)
    return "the same"


def _bill_table(row: Row, simulated_label: str) -> Table:
    """Returns the tokens and costs that were billed, above those that were simulated."""
    lines = [
        ["billed", *_usage_cells(row, prefix="billed_")],
        [simulated_label, *_usage_cells(row, prefix="")],
    ]
    headers = ["", *_TOKEN_HEADERS.values(), "input", "total"]
    return Table(headers, lines, caption="Input tokens, and what they cost").without_empty_columns()


def _usage_cells(row: Row, prefix: str) -> list[str]:
    tokens = [amount_or_blank(row[prefix + column]) for column in _TOKEN_HEADERS]
    return [*tokens, money(row[f"{prefix}input_cost"]), money(row[f"{prefix}cost"])]
