"""What one sensible compaction would save. It changes what the model reads, so it is no advice."""

from functools import partial

from cachecast.core.quantities import tokens_text
from cachecast.experiment.replications import replicate
from cachecast.experiment.runner import Runner
from cachecast.replaying.bill import Bill
from cachecast.replaying.compaction.cuts import are_separate_documents, lengths_in
from cachecast.replaying.compaction.remarks import CATCH
from cachecast.scenario.document import Change
from cachecast.studies.optimize.config import Config
from cachecast.studies.optimize.logs.space import LogSpace
from cachecast.studies.results.findings import Row
from cachecast.studies.results.ranges import add_ends
from cachecast.studies.results.rows import measured_row
from cachecast.studies.run import comparison_of
from cachecast.traffic.history import Compact

# The mildest comes first, since it takes the least from the model.
_CHOICES = [Compact(at=160_000, to=25_000), Compact(at=80_000, to=15_000)]
# A threshold is tried if the requests with longer histories are this share of the bill.
_LARGE_PART = 0.25
_WORTH_TELLING = 0.02


def compaction_trade_off(space: LogSpace, config: Config, runner: Runner) -> Row | None:
    """Returns the row of a configuration with a compaction added, with its `settings` and `catch`.

    Its differences are from the baseline, and it lacks what is not simulated, such as searches.
    Returns None if `compact` is set, if long histories matter little, or if it would save little.
    """
    compact = _suited_to(space)
    if compact is None:
        return None
    at = tokens_text(compact.at)
    change = Change("compact", {"at": at, "to": tokens_text(compact.to)}, origin="")
    planner = partial(space.plan_of, space.configured(config, [change]))
    plans = [space.baseline, planner()]
    if config:
        plans.append(space.plan_of(space.configured(config)))
    comparison = comparison_of(space.setup, plans)
    replicate([comparison], runner)
    without = comparison.samples[-1 if config else 0]
    if comparison.samples[1].mean_cost > (1 - _WORTH_TELLING) * without.mean_cost:
        return None
    add_ends(comparison, [None, planner], runner)
    row = measured_row(f"compact at {at}", comparison, 1, space.setup.assumed_hit_rate)
    settings = {each.key: each.value for each in [*space.changes(config), change]}
    return row | {"settings": settings, "catch": CATCH}


def _suited_to(space: LogSpace) -> Compact | None:
    """Returns the mildest compaction whose threshold a large part of the bill lies beyond."""
    recording = space.recording
    if space.setup.compact or recording.outlined is None:
        return None
    longest = recording.prompts.stops["tokens"].max()
    if longest <= _CHOICES[-1].at or not recording.has_histories:
        return None
    lengths = lengths_in(recording)
    histories = (lengths.extent - lengths.fixed) * lengths.may_be_cut
    costs = Bill(recording.log, space.logged_models).costs()
    for compact in _CHOICES:
        if costs[histories > compact.at].sum() > _LARGE_PART * costs.sum():
            return None if are_separate_documents(recording, compact.at) else compact
    return None
