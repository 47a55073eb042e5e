"""The closed form for a test suite on W workers: W jobs write, and the rest read.

With fixed times the workers keep in step, so jobs start in waves.
"""

import math

from cachecast.analytic.arrivals import Entry
from cachecast.analytic.lengths import whole_tokens
from cachecast.core.arrays import INSTANT
from cachecast.scenario.parts import Part
from cachecast.traffic.closed_loops.ci_suite import CiSuite


def suite_hit_rate(part: Part, suite: CiSuite, entry: Entry) -> float | None:
    """Returns 1 - writers / jobs for a prefix that all jobs share, or None if it is not exact."""
    if not _runs_in_waves(part, suite, entry):
        return None
    jobs = suite.mean_jobs
    workers = min(suite.workers.mean, jobs)
    output = whole_tokens(part, part.settings.output_tokens.mean)
    reply_seconds = output / part.settings.latency.tokens_per_second
    wave_seconds = suite.setup.mean + entry.delay + reply_seconds

    idle_seconds = _idle_between_runs(suite, workers, wave_seconds)
    if suite.runs.mean > 1 and idle_seconds < entry.longest_life:
        return None  # a run may read what the last one left
    if wave_seconds >= entry.longest_life - INSTANT:
        return 0.0
    if wave_seconds >= entry.shortest_life - INSTANT:
        return None  # chance decides whether an entry lasts until the next wave
    writers = _writers(part, suite, workers)
    if writers is None:
        return None
    return 1 - writers / jobs


def _runs_in_waves(part: Part, suite: CiSuite, entry: Entry) -> bool:
    """Returns whether whole runs go in even waves, each of which refreshes the last one's entry."""
    settings = part.settings
    if settings.duration or settings.latency.write_delay.mean:
        return False
    if isinstance(suite.prime, str):  # workers that wait for primers make uneven waves
        return False
    amounts = [suite.cases, suite.workers, suite.runs, suite.setup, settings.output_tokens]
    return all(amount.fixed for amount in amounts) and entry.refresh and entry.delay > 0


def _idle_between_runs(suite: CiSuite, workers: float, wave_seconds: float) -> float:
    """Returns a lower bound on the seconds from a run's last wave to the next run's first."""
    jobs = suite.mean_jobs
    waves = math.ceil(jobs / workers)
    if suite.prime:  # the first job runs alone
        waves = 1 + math.ceil((jobs - 1) / workers)
    shortest_run_gap = 0.0
    if suite.run_gap:
        shortest_run_gap, _ = suite.run_gap.bounds
    return shortest_run_gap - (waves - 1) * wave_seconds


def _writers(part: Part, suite: CiSuite, workers: float) -> float | None:
    """Returns how many jobs of a run write, if workers share one cache or have one each."""
    routing = part.settings.routing
    cache_each = routing.by == "worker" and routing.caches >= workers
    if routing.caches > 1 and not cache_each:
        return None
    if not suite.prime:
        return workers
    if not cache_each:
        return 1
    # The priming job warms only one worker's cache, and each other worker that gets a job writes.
    busy_workers = min(workers, suite.mean_jobs - 1)
    return max(busy_workers, 1)
