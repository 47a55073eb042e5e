"""Each model's result, and what stands in the way of simply taking the cheapest."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from cachecast.cache import usage
from cachecast.core.errors import either
from cachecast.core.outlook import Doubt
from cachecast.simulation.plan import PlannedModel
from cachecast.studies.optimize.outcome import Outcome
from cachecast.studies.results.columns import ratio
from cachecast.studies.results.findings import Row, gains
from cachecast.studies.results.notes import notes_on_runs, outgrown_windows


class Entry(NamedTuple):
    """All that is kept of one search. Its plans are not, since a log's would fill memory."""

    row: Row
    unchanged: Row
    """The row of the same models with no step taken."""
    workloads: list[Row]
    models: list[PlannedModel]
    doubts: frozenset[Doubt]
    notes: list[str]
    windows: dict[str, int]
    """The context windows that some prompts outgrow, by the name of their model."""
    prompt_tokens: float
    """In a mean request, with no step taken."""

    @classmethod
    def of(cls, row: Row, outcome: Outcome) -> "Entry":
        """Returns the entry of a row, which is that of the outcome's cheapest configuration."""
        comparison = outcome.comparison
        plan, sample = comparison.plans[outcome.best_index], comparison.samples[outcome.best_index]
        unchanged = comparison.samples[0]
        best_name = outcome.kept[0]["variant"]
        return cls(
            row=row,
            unchanged=outcome.rows[0],
            workloads=[
                each | {"variant": row["variant"]}
                for each in outcome.workloads
                if each["variant"] == best_name
            ],
            models=plan.models,
            doubts=plan.doubts,
            notes=notes_on_runs([replace(comparison, plans=[plan], samples=[sample])]),
            windows=outgrown_windows(plan, sample),
            prompt_tokens=ratio(unchanged.mean_totals[:, usage.INPUT].sum(), unchanged.requests),
        )


def contenders(entries: list[Entry]) -> list[str]:
    """Returns the models that could be cheaper than the first, by their ranges and intervals."""
    first, *others = entries
    found = []
    for other in others:
        least, _ = gains(first.row, other.row, are_alike=_unknowns(first) == _unknowns(other))
        if least < math.hypot(_margin(first.row), _margin(other.row)):
            found.append(other.row["variant"])
    return found


def _unknowns(entry: Entry) -> set[object]:
    """Returns what its range depends on. Models that agree in it are at the same end together."""
    models = [planned.model for planned in entry.models]
    return {entry.doubts, *((model.tokenizer, model.chance_misses) for model in models)}


def _margin(row: Row) -> float:
    if row["cost_high"] is None:
        return 0
    return float(row["cost_high"] - row["cost"])


def on_context_windows(entries: list[Entry], today: Entry | None) -> Iterator[str]:
    """Yields a sentence on the models that cannot take some prompts.

    A window that is no smaller than one which today's prompts outgrow is no step back.
    """
    outgrown_today = min(today.windows.values(), default=math.inf) if today else math.inf
    too_small = [
        f"{entry.row['variant']} ({window:,} tokens)"
        for entry in entries
        for window in entry.windows.values()
        if window < outgrown_today
    ]
    if too_small:
        yield f"Some prompts are too long for {either(too_small, 'and')}, but are priced anyway."
