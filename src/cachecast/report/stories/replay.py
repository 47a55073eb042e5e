"""What the screen says of a replay: the bill, the misses, and then the other policies."""

from cachecast.report.stories.groups import groups_evidence
from cachecast.report.stories.run import (
    better_choice,
    comparison_table,
    expect_table,
    misses_table,
    run_story,
    title,
)
from cachecast.report.story import Story, Table
from cachecast.report.words import amount, money, percent
from cachecast.scenario.schema import NO_CACHE
from cachecast.studies.replay import Replay
from cachecast.studies.results.findings import Row

_NAMES = {"reconstruction": "reconstructed", "prediction": "predicted", "policy": "as asked"}
_TOKENS = {"read": "read", "write": "written", "long_write": "long-written", "uncached": "uncached"}


def _answer(replay: Replay) -> str:
    row = replay.baseline
    billed, off = money(row["billed_cost"]), row["cost"] / (row["billed_cost"] or 1) - 1
    apart = (
        f"{percent(abs(off))} {'more' if off > 0 else 'less'}" if abs(off) > 5e-4 else "the same"
    )
    if replay.method == "policy":
        return (
            f"Billed {billed}. With your changes it would have cost {money(row['cost'])}: {apart}."
        )
    if replay.method == "reconstruction":
        return f"Billed {billed}, against {money(row['cost_without_cache'])} with no cache."
    spread = (
        f", and could be {money(row['cost_low'])} to {money(row['cost_high'])}" * replay.uncertain
        if row["cost_low"] is not None
        else ""
    )
    return f"Billed {billed}. The prediction is {money(row['cost'])}, {apart}{spread}."


def _beside(row: Row, name: str) -> Table:
    def line(label: str, prefix: str) -> list[str]:
        tokens = [row[f"{prefix}{kind}_tokens"] for kind in _TOKENS]
        costs = [money(row[f"{prefix}{kind}"]) for kind in ("input_cost", "cost")]
        return [label, *(amount(count) if count else "" for count in tokens), *costs]

    headers = ["tokens", *_TOKENS.values(), "input", "total"]
    return Table(headers, [line("billed", "billed_"), line(name, "")]).without_empty_columns()


def replay_story(replay: Replay) -> Story:
    if replay.method == "trace":
        return run_story(replay)
    baseline, rows = replay.baseline, [row for row in replay.totals if row["variant"] != NO_CACHE]
    choice = (
        better_choice(rows, None, verb="would have cost") or " No other policy tried is cheaper."
    )
    policies = comparison_table(rows, baseline, None)._replace(
        caption="Policies, on the same traffic"
    )
    return Story(
        title(replay, baseline),
        _answer(replay) + choice,
        [
            _beside(baseline, _NAMES[replay.method]),
            *misses_table(baseline),
            policies,
            *groups_evidence(replay),
            *expect_table(replay),
        ],
    )
