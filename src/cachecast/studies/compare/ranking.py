"""Each model's result, and what stands in the way of simply taking the cheapest."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from cachecast.cache import usage
from cachecast.core import progress
from cachecast.core.errors import InputError, either
from cachecast.core.money import money
from cachecast.core.outlook import Doubt
from cachecast.core.wording import command
from cachecast.experiment.runner import Runner
from cachecast.scenario.schema import BASELINE
from cachecast.simulation.plan import PlannedModel
from cachecast.studies.compare.findings import Compared
from cachecast.studies.optimize.advice import Advice
from cachecast.studies.optimize.config import changes_content
from cachecast.studies.optimize.optimum import left_out_of
from cachecast.studies.optimize.outcome import SAME_PROMPT, Outcome
from cachecast.studies.results.columns import difference_from, finished, ratio
from cachecast.studies.results.findings import Row, gains
from cachecast.studies.results.notes import notes_on_models, notes_on_runs, outgrown_windows

Found = TypeVar("Found")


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
    gamble: Row | None = None
    """The row of cheaper steps that were left out, since they could lose."""

    @classmethod
    def advised(cls, name: str, advice: Advice[Any], runner: Runner) -> "Entry":
        """Returns the entry of a model at its best."""
        rows = {row["variant"]: row for row in advice.outcome.kept}
        row = advice.row_named(name)
        row["cost_unchanged"] = rows[BASELINE]["cost"]
        row["cost_with_same_prompt"] = None
        if changes_content(advice.config):
            row["cost_with_same_prompt"] = rows.get(SAME_PROMPT, rows[BASELINE])["cost"]
        return cls._of(row, advice.outcome)._replace(gamble=left_out_of(advice, runner))

    @classmethod
    def as_it_is(cls, outcome: Outcome) -> "Entry":
        """Returns the entry of traffic that was measured with no step taken."""
        return cls._of(outcome.rows[0], outcome)

    @classmethod
    def _of(cls, row: Row, outcome: Outcome) -> "Entry":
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
            windows={name: each.window for name, each in outgrown_windows(plan, sample).items()},
            prompt_tokens=ratio(unchanged.mean_totals[:, usage.INPUT].sum(), unchanged.requests),
        )


def each_that_fits(
    names: list[str], attempt: Callable[[str], Found]
) -> tuple[list[Found], list[str]]:
    """Returns what is found for each model that can take the traffic, and a sentence on the others.

    Raises the first model's InputError if none can.
    """
    found, errors = [], {}
    for name in progress.each(names):
        try:
            found.append(attempt(name))
        except InputError as error:
            errors[name] = error
    if not found:
        raise errors[names[0]]
    return found, [f"{name} is left out: {error}." for name, error in errors.items()]


def ranked(entries: list[Entry], today: Entry | None, refusals: list[str]) -> Compared:
    """Returns the entries from the cheapest on, each held against today's cost."""
    entries = sorted(entries, key=lambda each: each.row["cost"])
    today_row = today.unchanged if today else None
    models = [planned for each in entries for planned in each.models]
    notes = [note for each in entries for note in each.notes]
    caveats = [*_on_context_windows(entries, today), *_on_gambles(entries), *refusals]
    if today and len(today.models) > 1:
        caveats.append(
            f"Each row sends all requests to one model, though they use {len(today.models)} now."
        )
    return Compared(
        rows=[finished(each.row | difference_from(each.row, today_row)) for each in entries],
        workloads=[row for each in entries for row in each.workloads],
        today=today_row,
        contenders=_contenders(entries),
        models=[planned.model for planned in models],
        caveats=caveats,
        notes=list(dict.fromkeys([*notes, *notes_on_models(models)])),
        doubts={doubt for each in entries for doubt in each.doubts},
    )


def _contenders(entries: list[Entry]) -> list[str]:
    """Returns the models that could be cheaper than the first, by their ranges and intervals."""
    first, *others = entries
    found = []
    for other in others:
        least, _ = gains(first.row, other.row, are_alike=_unknowns(first) == _unknowns(other))
        is_close = least < math.hypot(_margin(first.row), _margin(other.row))
        if is_close or _gamble_beats(other, first):
            found.append(other.row["variant"])
    return found


def _gamble_beats(entry: Entry, first: Entry) -> bool:
    return entry.gamble is not None and entry.gamble["cost"] < first.row["cost"]


def _on_gambles(entries: list[Entry]) -> Iterator[str]:
    """Yields a sentence on each model that would likely win by steps that were left out."""
    for entry in entries[1:]:
        if entry.gamble and _gamble_beats(entry, entries[0]):
            likely, best, worst = (
                money(entry.gamble[column]) for column in ("cost", "cost_best", "cost_worst")
            )
            yield (
                f"With steps that could also lose, {entry.row['variant']} is likely to cost less: "
                f"{likely} ({best} to {worst}). {command('optimize')} on that model names them."
            )


def _unknowns(entry: Entry) -> set[object]:
    """Returns what its range depends on. Models that agree in it are at the same end together."""
    models = [planned.model for planned in entry.models]
    return {entry.doubts, *((model.tokenizer, model.chance_misses) for model in models)}


def _margin(row: Row) -> float:
    if row["cost_high"] is None:
        return 0
    return float(row["cost_high"] - row["cost"])


def _on_context_windows(entries: list[Entry], today: Entry | None) -> Iterator[str]:
    """Yields what to say of the models that cannot take some prompts, other than today's own."""
    in_use = {planned.model.name for planned in today.models} if today else set()
    too_small = [
        f"{entry.row['variant']} ({window:,} tokens)"
        for entry in entries
        for name, window in entry.windows.items()
        if name not in in_use
    ]
    if not too_small:
        return
    sentence = f"Some prompts are too long for {either(too_small, 'and')}, but are priced anyway."
    fitting = next((entry for entry in entries if in_use.issuperset(entry.windows)), entries[0])
    if fitting is not entries[0]:
        sentence += f" Of the other models, {fitting.row['variant']} is the cheapest."
    yield sentence
