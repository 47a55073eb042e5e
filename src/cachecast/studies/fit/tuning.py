"""Turns a draft's knobs until its requests are as long and as dear as the log's."""

from collections.abc import Callable

import numpy as np

from cachecast.cache import usage
from cachecast.experiment import budget
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.replications import sampled
from cachecast.experiment.runner import Runner
from cachecast.experiment.sample import Sample
from cachecast.scenario.loading import load
from cachecast.studies.fit.commented import plain
from cachecast.studies.fit.drafts import Draft, Knobs

# A figure within this share of the log's is left as it is.
_CLOSE = 0.01


class Tuner:
    """Tries each setting of the knobs on the same seeds, against a log's mean length and cost."""

    def __init__(
        self, draft: Callable[[Knobs], Draft], length: float, cost: float, runner: Runner
    ) -> None:
        self._draft = draft
        self._length = length
        self._cost = cost
        self._runner = runner
        self._trials: dict[Knobs, Sample] = {}

    def tuned(self) -> Knobs:
        """Returns the growth that matches the length, and then the edits that match the cost."""
        growth = _solved(lambda value: self._longer(Knobs(value)), low=0.05, start=1, high=8)
        changes = _solved(lambda value: self.dearer(Knobs(growth, value)), low=0, start=0, high=1)
        if abs(self.dearer(Knobs(growth, changes))) > 3 * _CLOSE:
            # Edits alone cannot match the cost, which matters more than the length.
            growth = _solved(
                lambda value: self.dearer(Knobs(value, changes)), low=0.01, start=growth, high=20
            )
        return Knobs(growth, changes)

    def dearer(self, knobs: Knobs) -> float:
        """Returns by what share a request is dearer than the log's, with these knobs."""
        sample = self._trial(knobs)
        return sample.mean_cost / sample.requests / self._cost - 1

    def _longer(self, knobs: Knobs) -> float:
        """Returns by what share a prompt is longer than the log's, with these knobs."""
        sample = self._trial(knobs)
        return float(sample.mean_totals[:, usage.INPUT].sum() / sample.requests / self._length - 1)

    def _trial(self, knobs: Knobs) -> Sample:
        if knobs not in self._trials:
            plan = plan_scenario(load(plain(self._draft(knobs))))
            count = int(
                np.clip(budget.FIT_TRIAL / plan.requests, 1, budget.MOST_TRIAL_REPLICATIONS)
            )
            (self._trials[knobs],) = sampled([plan], count, self._runner)
        return self._trials[knobs]


def _solved(excess: Callable[[float], float], low: float, start: float, high: float) -> float:
    """Returns where a rising function is close to 0, or else the end that comes nearest."""
    from scipy.optimize import brentq

    def snapped(value: float) -> float:
        off = excess(value)
        return 0 if abs(off) < _CLOSE else off

    at_start = snapped(start)
    if at_start == 0:
        return start
    end = low if at_start > 0 else high
    never_crosses_zero = end == start or snapped(end) * at_start > 0
    if never_crosses_zero:
        return end
    return float(brentq(snapped, start, end, xtol=1e-5, rtol=0.005, maxiter=12, disp=False))
