"""The cheapest configuration, with the price of each step to it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cachecast.cache import usage
from cachecast.cache.causes import COLD
from cachecast.core.quantities import StatedRate, time_text
from cachecast.experiment.quoting import quoted
from cachecast.experiment.replications import Comparison
from cachecast.experiment.runner import Runner
from cachecast.experiment.sample import Sample
from cachecast.scenario.schema import BASELINE
from cachecast.simulation.plan import Plan
from cachecast.studies.guesses.turning import Turning
from cachecast.studies.optimize.advice import Advice
from cachecast.studies.optimize.config import Config, changes_content
from cachecast.studies.optimize.examples.records import Example
from cachecast.studies.optimize.outcome import measured
from cachecast.studies.optimize.space import Space
from cachecast.studies.optimize.words import RequestField, Step
from cachecast.studies.results.columns import finished
from cachecast.studies.results.findings import Row
from cachecast.studies.results.notes import notes_on, on_unchecked
from cachecast.studies.run import Run

# A step that adds less time than this adds only rounding.
_NO_TIME = 1e-6
_CLEARLY_LESS = 0.99


@dataclass(kw_only=True)
class Optimum(Run):
    """Rows from the cheapest on, and how to get to the first."""

    configs: dict[str, Config]
    """By the name of their row."""
    steps: list[Row]
    """Each with its saving and the seconds that it adds, after those before it."""
    lower_bound: float
    request_fields: list[dict[str, str]] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    """A whole request for each workload and model, with any ping. The dearest comes first."""
    holds: Row | None = None
    """The range of rates of traffic within which the advice holds."""
    stated_rate: StatedRate | None = None
    """The scenario's rate after any `scale`, if it has just one."""
    guesses: list[Turning] = field(default_factory=list)
    """Each guess that was halved and doubled, and where that turns the advice."""
    left_out: Row | None = None
    """The row of a configuration that is likely to cost less, but could lose much."""
    example: Row | None = None
    """One of a log's own requests, as its blocks are after the steps."""
    settings: Row | None = None
    """The keys with which a replay of the log takes the steps."""

    @property
    def config(self) -> Config:
        """Returns the configuration of the cheapest row."""
        return self.configs[self.rows[0]["variant"]]

    @property
    def changes_content(self) -> bool:
        """Returns whether the cheapest configuration reorders or pads a prompt."""
        return changes_content(self.config)

    @property
    def best_plan(self) -> Plan:
        """Returns the plan of the cheapest row."""
        return self.plans[self.rows[0]["variant"]]

    @property
    def depends_on(self) -> list[Row]:
        """Returns a row for each value of a guess beyond which other advice is cheaper."""
        return [row for guess in self.guesses for row in guess.turn_rows]

    @property
    def extras(self) -> dict[str, Any]:
        """Returns the steps, the request fields, and the limits of the advice."""
        return super().extras | {
            "steps": self.steps,
            "request_fields": self.request_fields,
            "examples": [each.as_json() for each in self.examples],
            "lower_bound": self.lower_bound,
            "holds": self.holds,
            "depends_on": self.depends_on,
            "left_out": self.left_out,
            "example": self.example,
            "settings": self.settings,
        }

    def by_workload(self, column: str) -> dict[str, float]:
        """Returns each workload's value of a column in the cheapest row, by its name."""
        best = self.rows[0]
        own = [row for row in self.workloads if row["variant"] == best["variant"]]
        values = {row["workload"]: row[column] for row in own}
        return values or {self.best_plan.workloads[0].name: best[column]}

    def set_request_fields(self, fields: Iterable[RequestField]) -> None:
        """Keeps each of these fields once."""
        self.request_fields = [each._asdict() for each in dict.fromkeys(fields)]


class _Stage(NamedTuple):
    """The means of a replication, after some of the steps."""

    cost: float
    elapsed: float

    @classmethod
    def of(cls, sample: Sample) -> "_Stage":
        return cls(sample.mean_cost, float(sample.mean_of(sample.elapsed)))


def optimum_of(advice: Advice[Any], runner: Runner) -> Optimum:
    """Returns the advice's rows, with the steps to each and their prices."""
    space, outcome, steps_to = advice.space, advice.outcome, advice.steps_to
    comparison, configs = outcome.comparison, outcome.configs
    plans = dict(zip(configs, comparison.plans, strict=True))
    samples = dict(zip(configs, comparison.samples, strict=True))

    rows: list[Row] = []
    steps = {}
    for row in outcome.kept:
        name = row["variant"]
        steps[name] = _priced_steps(
            space, steps_to(configs[name]), comparison, samples[name], runner
        )
        rows.append({"variant": name, "changes": [step["change"] for step in steps[name]]} | row)
    winner = rows[0]["variant"]
    # Padding adds tokens, which a bound must not count.
    is_padded = any(slot.kind == "tokens" for slot, _ in configs[winner])
    unpadded = BASELINE if is_padded else winner
    return Optimum(
        rows=rows,
        notes=[*on_unchecked(space.setup), *notes_on([comparison])],
        name=space.setup.name,
        setup=space.setup,
        period=plans[BASELINE].period,
        plans=plans,
        workloads=outcome.workloads,
        configs=configs,
        steps=steps[winner],
        left_out=left_out_of(advice, runner),
        lower_bound=_lower_bound(plans[unpadded], samples[unpadded]),
    )


def left_out_of(advice: Advice[Any], runner: Runner) -> Row | None:
    """Returns the row of the unsafe configuration, if that is likely to cost clearly less."""
    if not advice.gamble:
        return None
    _, row = measured(advice.space, {"left out": advice.gamble}, runner).rows
    if row["cost"] >= _CLEARLY_LESS * advice.outcome.kept[0]["cost"]:
        return None
    return {"changes": [step.words for step in advice.steps_to(advice.gamble)]} | row


def _priced_steps(
    space: Space[Any], steps: list[Step], final: Comparison, last: Sample, runner: Runner
) -> list[Row]:
    """Returns a row for each step, with what it saves after the steps before it.

    A step that is refused or that loses money on its own shares a row with the next. `final` has
    the baseline's sample, and `last` is the sample after all the steps.
    """
    if not steps:
        return []
    before, end = _Stage.of(final.samples[0]), _Stage.of(last)
    stages = _stages(space, steps[:-1], final, runner)
    rows = []
    sentences = []
    for step in steps[:-1]:
        sentences.append(step.words)
        if step in stages and stages[step].cost <= before.cost:
            rows.append(_step_row(" ".join(sentences), before, stages[step]))
            before, sentences = stages[step], []
    sentences.append(steps[-1].words)
    # An earlier step may save nothing because it only prepares the next.
    if rows and math.isclose(before.cost, end.cost):
        sentences.append("It saves nothing as things are, but guards against a worse case.")
    return [*rows, _step_row(" ".join(sentences), before, end)]


def _stages(
    space: Space[Any], steps: list[Step], final: Comparison, runner: Runner
) -> dict[Step, _Stage]:
    """Returns the stage after each step that is not refused, on the replications of `final`."""
    candidates = {step: each for step in steps if (each := space.candidate(step.config))}
    quotes = quoted(list(candidates.values()), final.count, runner, first=0)
    baseline = final.samples[0]
    stages = {}
    for step, quote in zip(candidates, quotes, strict=True):
        cost = quote.mean_cost
        if quote.random and baseline.balance:  # with its weights, the savings add up to the whole
            cost = float(baseline.mean_of(quote.bills))
        stages[step] = _Stage(cost, quote.elapsed)
    return stages


def _step_row(words: str, before: _Stage, after: _Stage) -> Row:
    adds = after.elapsed - before.elapsed
    if adds > _NO_TIME:
        words = f"{words.removesuffix('.')} (adds {time_text(adds)})."
    return finished({"change": words, "saves": before.cost - after.cost, "adds_seconds": adds})


def _lower_bound(plan: Plan, sample: Sample) -> float:
    """Returns the cost if every token that was sent before were read, and none written."""
    totals = sample.mean_totals
    # Every cause before COLD is a miss of tokens that had been sent before.
    sent_before = sample.mean_misses[:, :COLD, :, usage.UNREAD].sum(axis=(1, 2, 3))
    saving = plan.prices.saving_by_reading(totals[:, usage.READ] + sent_before)
    return float(plan.prices.cost_without_cache(totals)) - saving
