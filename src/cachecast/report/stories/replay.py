"""What the screen says of a replay."""

from cachecast.report.stories.against import led_by_change
from cachecast.report.stories.bodies import advice_evidence, root_cause
from cachecast.report.stories.comparison import comparison_table
from cachecast.report.stories.expect import expect_table
from cachecast.report.stories.groups import groups_evidence
from cachecast.report.stories.headline import better_choice, title
from cachecast.report.stories.misses import occasions_sentence, waste_evidence
from cachecast.report.stories.ranges import cost_range, has_range, range_sentence
from cachecast.report.stories.run import run_story
from cachecast.report.story import Story, Table
from cachecast.report.variants import cached_variants
from cachecast.report.words import (
    NEGLIGIBLE_SHARE,
    amount_or_blank,
    money,
    more_or_less,
    paragraph,
)
from cachecast.studies.replay import Replay
from cachecast.studies.results.findings import Row

_LABEL_BY_METHOD = {
    "reconstruction": "reconstructed",
    "prediction": "predicted",
    "policy": "as asked",
}
_TOKEN_HEADERS = {
    "read_tokens": "read",
    "write_tokens": "written",
    "long_write_tokens": "long-written",
    "uncached_tokens": "uncached",
}


def replay_story(replay: Replay) -> Story:
    """Returns the bill beside the simulation, then the misses, and then the other policies."""
    if replay.method == "trace":
        # A trace has no bill to compare with.
        return run_story(replay)
    baseline = replay.baseline
    policies = cached_variants(replay.totals)
    advice = _advice(policies, replay)
    answer = paragraph(_against_the_bill(replay), advice, root_cause(baseline))
    story = Story(title(replay, baseline), answer)
    story.add(
        _bill_table(baseline, _LABEL_BY_METHOD[replay.method]),
        _beside_the_simulation(baseline),
        *waste_evidence(baseline, is_logged=True),
        *advice_evidence(baseline),
        occasions_sentence(baseline),
        comparison_table(policies, baseline, period=None, caption="Policies, on the same traffic"),
        range_sentence(policies, replay.doubts),
        *groups_evidence(replay),
        expect_table(replay),
    )
    return led_by_change(story, replay)


def _beside_the_simulation(row: Row) -> str | None:
    """Returns sentences on what the log states, and on what is billed but not simulated."""
    sentences = []
    if row["logged_cost"]:
        sentences.append(f"The log itself states {money(row['logged_cost'])}.")
    if row["search_cost"]:
        sentences.append(f"Each total holds {money(row['search_cost'])} for web searches.")
    if row["summed_cost"]:
        sentences.append(
            f"Each total holds {money(row['summed_cost'])} for calls that the log only sums, which "
            "stay as they were under any change."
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
        return f"No cache would have cost {money(loss)} less."
    return "No other policy tried is cheaper."


def _against_the_bill(replay: Replay) -> str:
    """Returns what was billed, and the cost that this method of replay compares it with."""
    row = replay.baseline
    billed = f"Billed {money(row['billed_cost'])}"
    if replay.method == "reconstruction":
        return f"{billed}, against {money(row['cost_without_cache'])} with no cache."

    cost = money(row["cost"])
    difference = _difference_from_bill(row)
    if has_range(row):
        difference += f", and could be {cost_range(row)}"
    if replay.method == "policy":
        return f"{billed}. With your changes it would have cost {cost}: {difference}."
    return f"{billed}. The prediction is {cost}, {difference}."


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
    headers = ["tokens", *_TOKEN_HEADERS.values(), "input", "total"]
    return Table(headers, lines).without_empty_columns()


def _usage_cells(row: Row, prefix: str) -> list[str]:
    tokens = [amount_or_blank(row[prefix + column]) for column in _TOKEN_HEADERS]
    return [*tokens, money(row[f"{prefix}input_cost"]), money(row[f"{prefix}cost"])]
