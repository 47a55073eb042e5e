"""What the user should know of how some simulations went."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cachecast.cache import usage
from cachecast.core.errors import either
from cachecast.core.notes import Topic, noted
from cachecast.core.outlook import Doubt
from cachecast.core.quantities import counted
from cachecast.experiment.replications import Comparison
from cachecast.experiment.sample import Sample
from cachecast.providers import price_list
from cachecast.providers.tokenizers import Tokenizer
from cachecast.scenario.schema import Setup
from cachecast.simulation.plan import Plan, PlannedModel
from cachecast.studies.results.basis import assumption_notes, prices_notes

# Below this coverage, the rare values of some quantity are expected fewer than five times.
_TOO_SELDOM = 0.2
# For a scenario, and for a log without dates.
_ASSUMED_START = (
    "Assumed: the traffic starts on a Monday at 00:00 UTC. The range covers any other time. Set "
    "`start`, with its zone, to say when yours does.",
    "Assumed: the log starts on a Monday at 00:00 UTC, since it has no dates. The range covers "
    "any other time.",
)

_UNLIMITED = noted(
    "Assumed: a cache has room for everything, so one entry never pushes out another.",
    Topic.BACKGROUND,
)
_JUMPS_WITH_TOKENS = (
    "Some prompts are near the cache's minimum or a step in the price, so a small error in their "
    "token counts could make the cost jump. Have the provider count one, and set `token_scale`."
)


def notes_on(comparisons: Sequence[Comparison]) -> list[str]:
    """Returns each warning and each assumption about these comparisons once."""
    models = [each for c in comparisons for plan in c.plans for each in plan.models]
    return list(dict.fromkeys([*notes_on_runs(comparisons), *notes_on_models(models)]))


def on_unchecked(setup: Setup) -> list[str]:
    """Returns a note for a study that does not check `expect`, if the user has stated any."""
    if not setup.expect:
        return []
    return ["Only `run`, `replay` and `measure` check `expect`."]


def notes_on_models(planned: Sequence[PlannedModel]) -> list[str]:
    """Returns where these models' prices come from, and what is assumed of them."""
    prices = prices_notes([(each.model, each.tariff) for each in planned])
    return [*prices, *assumption_notes([each.model for each in planned]), _UNLIMITED]


def notes_on_runs(comparisons: Sequence[Comparison]) -> list[str]:
    """Returns the notes on these comparisons that are not about their models alone."""
    plans = [plan for comparison in comparisons for plan in comparison.plans]
    samples = [sample for comparison in comparisons for sample in comparison.samples]
    notes = []
    for plan, sample in zip(plans, samples, strict=True):
        notes += [*plan.notes, *_on_sample(plan, sample)]
    notes += _on_intervals(comparisons)
    notes += _on_tokenizers(plans)
    if any(comparison.jumps_with_tokens for comparison in comparisons):
        notes.append(_JUMPS_WITH_TOKENS)
    if any(Doubt.TIME_OF_DAY in plan.doubts for plan in plans):
        notes.append(_ASSUMED_START[bool(plans[0].log_files)])
    return list(dict.fromkeys(notes))


class TooLong(NamedTuple):
    """The prompts that were longer than a model's context window."""

    window: int
    workloads: list[str]
    """Those that sent them, if results are split by workload."""

    @property
    def whose(self) -> str:
        """Returns words like " of `agent`", or none if the workloads are not known."""
        if not self.workloads:
            return ""
        return " of " + either([f"`{name}`" for name in self.workloads], "and")


def outgrown_windows(plan: Plan, sample: Sample) -> dict[str, TooLong]:
    """Returns what was too long for each model that was sent such prompts, by its name."""
    names = plan.grouping.names if plan.grouping and plan.grouping.by == "workload" else []
    found = {}
    for planned in plan.models:
        listing = planned.model.listing
        window = listing and price_list.context_window(listing)
        longest = sample.totals[..., planned.bands, usage.LONGEST].max(axis=(1, 2))
        if window and longest.max() > window:
            senders = [str(name) for group, name in enumerate(names) if longest[group] > window]
            found[planned.model.name] = TooLong(window, senders)
    return found


def _on_sample(plan: Plan, sample: Sample) -> Iterator[str]:
    """Yields warnings on prompts that are too long, and on traffic that is empty or cut off."""
    if not plan.log_files:
        for name, too_long in outgrown_windows(plan, sample).items():
            yield (
                f"Some prompts{too_long.whose} are longer than the {too_long.window:,} tokens that "
                f"{name} takes. They are priced as if it took them."
            )
    if not sample.totals[..., usage.REQUESTS].any():
        yield "No request arrived. Raise the rate, or lengthen the duration."
    if sample.was_cut:
        yield "The duration ended before the traffic did, so requests were left out."


def _on_intervals(comparisons: Sequence[Comparison]) -> Iterator[str]:
    """Yields warnings on intervals that are wide, missing, or perhaps too narrow."""
    capped = [each for each in comparisons if each.capped and math.isfinite(each.relative_margin)]
    if capped:
        worst = max(capped, key=lambda comparison: comparison.relative_margin)
        yield (
            f"To save time the simulation stopped at {counted(worst.count, 'replication')}, so "
            f"chance can move the cost by {worst.relative_margin:.1%}. Raise `replications` to "
            "narrow that."
        )
    samples = [sample for comparison in comparisons for sample in comparison.samples]
    if any(sample.random and len(sample.costs) == 1 for sample in samples):
        yield (
            "The traffic was simulated only once, so the effect of chance is not known. Raise "
            "`replications` to see it."
        )
    elif any(comparison.least_coverage < _TOO_SELDOM for comparison in comparisons):
        yield (
            "The simulation may have been too short for some rare values to come up, so the "
            "intervals can be too narrow. Raise `replications` to be surer."
        )


def _on_tokenizers(plans: Sequence[Plan]) -> list[str]:
    """Returns a warning if models with different tokenizers were given the same token counts."""
    # For each token scale, the name of one model for each tokenizer.
    by_scale: dict[float, dict[Tokenizer | None, str]] = {}
    for plan in plans:
        if plan.log_files or Doubt.TOKEN_COUNTS in plan.doubts:  # its counts are converted
            continue
        first = plan.workloads[0]
        for model in (plan.models[number].model for number in first.models):
            by_scale.setdefault(first.context.token_scale, {})[model.tokenizer] = model.name
    names: list[str] = []
    for by_tokenizer in by_scale.values():
        if len(by_tokenizer) > 1:
            names += [name for name in by_tokenizer.values() if name not in names]
    if not names:
        return []
    return [
        f"{either(names, 'and')} have different tokenizers, but were given the same token counts. "
        "Name the one that counted them in `written_for` to convert them, or set `token_scale`."
    ]
