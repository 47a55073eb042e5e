"""The cheapest configuration of a scenario, confirmed on seeds that the search did not see."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cachecast.core.quantities import time_text
from cachecast.experiment.replications import Comparison, replicate
from cachecast.experiment.runner import Runner
from cachecast.experiment.sample import COST
from cachecast.scenario.document import Change
from cachecast.scenario.schema import BASELINE, Scenario
from cachecast.simulation.planning import plan_for
from cachecast.studies.optimize import bounds as reach
from cachecast.studies.optimize import candidates
from cachecast.studies.optimize.judge import Judge
from cachecast.studies.optimize.rewriting import rewritten
from cachecast.studies.optimize.search import Search, changes_content
from cachecast.studies.optimize.slots import Config
from cachecast.studies.optimize.space import Space
from cachecast.studies.optimize.steps import request_fields, steps
from cachecast.studies.results.columns import finished
from cachecast.studies.results.findings import Row
from cachecast.studies.run import Run, comparison_of, input_files, notes_on, scenario_rows

BEST, SAME_PROMPT = "optimized", "same prompt"
_RIVALS = 10


@dataclass(kw_only=True)
class Optimum(Run):
    steps: list[Row] = field(default_factory=list)
    """Each with its saving and the seconds that it adds, after those before it."""
    request_fields: list[dict[str, str]] = field(default_factory=list)
    lower_bound: float
    holds: Row | None = None
    changes_content: bool = False

    @property
    def extras(self) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in ("steps", "request_fields", "lower_bound", "holds")
        }


def step_row(words: str, saves: float, adds: float) -> Row:
    words = f"{words[:-1]} (adds {time_text(adds)})." if adds > 1e-6 else words
    return finished({"change": words, "saves": saves, "adds_seconds": adds})


def ranked(rows: list[Row], changes: dict[str, list[str]]) -> list[Row]:
    rows = [{"variant": None, "changes": changes.get(row["variant"], [])} | row for row in rows]
    return sorted(rows, key=lambda row: (row["cost"], len(row["changes"])))


def _rivals(search: Search, space: Space, best: Config) -> list[Config]:
    """What might win at another rate: the best of each way to mark the same prompt and ping."""

    def manner(config: Config) -> frozenset[Any]:
        return frozenset(
            (slot, bool(v) if slot.kind == "keep_alive" else v)
            for slot, v in config
            if slot.kind in ("cache", "keep_alive")
        )

    def rest(config: Config) -> Config:
        return frozenset(item for item in config if item[0].kind in ("order", "by"))

    alike: dict[frozenset[Any], Config] = {}
    for config in sorted(search.seen, key=lambda config: search.seen[config]):
        if rest(config) == rest(best):
            alike.setdefault(manner(config), config)
    return [*list(alike.values())[:_RIVALS], candidates.caching_off(space), Config()]


def optimize(
    scenario: Scenario, runner: Runner, stated: list[Change], target: Path | None
) -> Optimum:
    space = Space(scenario)
    judge = Judge(space, runner)
    search = Search(judge, free=True)
    configs = {BASELINE: Config(), BEST: search.best()}
    if changes_content(configs[BEST]):
        configs[SAME_PROMPT] = Search(judge, free=False).best()
    configs = {name: config for name, config in configs.items() if config or name == BASELINE}

    variants = {name: space.configured(config) for name, config in configs.items()}
    comparison = comparison_of(scenario, map(plan_for, variants.values()))
    replicate([comparison], runner)
    rows = scenario_rows(variants, comparison)
    # A saving that fresh seeds do not bear out was luck.
    kept = [
        i
        for i, row in enumerate(rows)
        if i == 0 or (row["cost_difference_high"] or row["cost_difference"]) < 0
    ]
    names = [rows[index]["variant"] for index in kept]
    winner = min(kept, key=lambda index: rows[index]["cost"])
    best = configs[rows[winner]["variant"]]

    told = {
        name: _priced_steps(space, configs[name], comparison, list(configs).index(name), runner)
        for name in names
    }
    unpadded = winner if not any(slot.kind == "tokens" for slot, _ in best) else 0
    holds = reach.holding_range(space, best, _rivals(search, space, best), runner)
    if holds and (period := comparison.plans[0].period):
        now = (
            sum(
                w.traffic.threads(w.context) or w.requests
                for w in comparison.plans[0].workloads
                if w.parent is None
            )
            / period
        )
        holds = finished(
            {"from": now * holds["from_factor"], "to": now * holds["to_factor"], **holds}
        )
    text, notes = rewritten(space, best, scenario, stated, target)
    notes += ["The search starts from the baseline; the scenario's variants play no part."] * bool(
        scenario.variants
    )
    return Optimum(
        rows=ranked(
            [rows[index] for index in kept],
            {name: [step["change"] for step in told[name]] for name in names},
        ),
        notes=notes + notes_on([comparison]),
        name=scenario.name,
        period=comparison.plans[0].period,
        inputs=input_files(scenario),
        scenario_text=text,
        plans=dict(zip(configs, comparison.plans, strict=True)),
        steps=told[rows[winner]["variant"]],
        request_fields=request_fields(variants[rows[winner]["variant"]], comparison.plans[winner]),
        lower_bound=reach.lower_bound(comparison.plans[unpadded], comparison.samples[unpadded]),
        holds=holds,
        changes_content=changes_content(best),
    )


def _priced_steps(
    space: Space, config: Config, final: Comparison, index: int, runner: Runner
) -> list[Row]:
    """A step that cannot be taken without the next is told with it."""
    words, plans = [""], []
    listed = steps(space, config)
    for step in listed:
        words[-1] = f"{words[-1]} {step.words}".strip()
        if step is not listed[-1] and (plan := space.plan(step.config)):
            plans.append(plan)
            words.append("")
    between = Comparison(plans, final.count)
    replicate([between] if plans else [], runner)
    samples = [final.samples[0], *between.samples, final.samples[index]]
    return [
        step_row(
            text,
            before.series[:, COST].mean() - after.series[:, COST].mean(),
            after.elapsed.mean() - before.elapsed.mean(),
        )
        for text, before, after in zip(words, samples, samples[1:], strict=False)
        if listed
    ]
