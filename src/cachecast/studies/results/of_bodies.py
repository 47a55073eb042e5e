"""What a reader must know where requests come with their bodies."""

from collections.abc import Iterator

import numpy as np

from cachecast.replaying.bodies.conflicts import conflicts_in
from cachecast.replaying.bodies.parts import BodyStops
from cachecast.replaying.recording import Recording
from cachecast.replaying.threads import NONE
from cachecast.replaying.traffic import LoggedPrompts
from cachecast.scenario.schema import LogSetup
from cachecast.simulation.plan import Plan
from cachecast.studies.results.minimum import near_minimum

# A prefix that a smaller share of a model's requests have cannot move the answer much.
_WORTH_A_WORD = 0.05


def caveats_on_bodies(recording: Recording, plan: Plan) -> list[str]:
    """Returns any conflict between usage and rules or, without usage, any doubt of a minimum."""
    if not recording.log.has_bodies:
        return []
    if recording.log.is_billed:
        return list(conflicts_in(recording))
    return list(_near_minimums(recording, plan))[:1]


def on_saved_histories(recording: Recording, setup: LogSetup) -> list[str]:
    """Returns a sentence if `output_tokens` comes too late to lengthen a measured suite's turns."""
    is_measured = recording.log.requests.is_measured
    if not (is_measured and setup.output_tokens.mean and (recording.parents != NONE).any()):
        return []
    return [
        "The saved conversations hold the replies that the suite got. Those are short, unless "
        "`measure` was given this `output_tokens` too."
    ]


def _near_minimums(recording: Recording, plan: Plan) -> Iterator[str]:
    assert isinstance(plan.prompts, LoggedPrompts)
    body = BodyStops(recording.log, plan.prompts.prompts)
    stops = body.prompts.stops
    # The minimum decides at each breakpoint or, without any, at the end of what a request shares.
    is_marked = stops["mark"] > 0
    has_none = (np.bincount(body.owner, is_marked) == 0)[body.owner]
    shared_ends = body.last_of_each(has_none & (stops["key"] != 0))
    deciding = np.union1d(np.flatnonzero(is_marked), shared_ends)
    logged = recording.log.requests.model
    for number, planned in enumerate(plan.workloads[0].models):
        own = deciding[logged[body.owner[deciding]] == number]
        fewest = max(_WORTH_A_WORD * np.count_nonzero(logged == number), 1)
        yield from near_minimum(stops["tokens"][own], plan.models[planned].model, fewest)
