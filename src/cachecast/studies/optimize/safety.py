"""Keeps out the advice that pays on average, but loses much at one end of what is not known."""

from cachecast.core.outlook import ENDS, Outlook
from cachecast.experiment.replications import PRECISION
from cachecast.studies.optimize.config import NO_CHANGE, Config, without_each_step
from cachecast.studies.optimize.judge import Judge

# A change may lose as much as it is expected to save, but never more than this share of the bill.
_MOST_LOSS = 0.05


class Safety:
    """Tries configurations at both ends of their range. `judge` has their expected costs."""

    def __init__(self, judge: Judge) -> None:
        self._expected = judge
        self._likely = judge.under(Outlook.LIKELY)
        self._ends = [judge.under(outlook) for outlook in ENDS]

    def allows(self, config: Config) -> bool:
        """Returns whether neither the configuration, nor any one of its steps, is a gamble."""
        if config == NO_CHANGE or not self._has_doubts(config):
            return True
        likely = self._likely.costs([config, NO_CHANGE])
        if likely[config] > likely[NO_CHANGE]:  # the table of results would speak against it
            return False
        return not any(
            self._loses_much(config, without) for without in [NO_CHANGE, *without_each_step(config)]
        )

    def _has_doubts(self, config: Config) -> bool:
        space = self._expected.space
        return bool(space.baseline.doubts or ((own := space.candidate(config)) and own.plan.doubts))

    def _loses_much(self, config: Config, without: Config) -> bool:
        """Returns whether the configuration costs much more than the other one at either end."""
        expected = self._expected.costs([config, without])
        saving = 1 - expected[config] / expected[without]
        tolerated = min(max(saving, PRECISION), _MOST_LOSS)
        costs_by_end = (judge.costs([config, without]) for judge in self._ends)
        return any(costs[config] > (1 + tolerated) * costs[without] for costs in costs_by_end)


class Steadiness:
    """Keeps out a schedule that fails when replies are slower, if one about as cheap does not.

    `judge` has the costs with slower replies, and `cheapest` all cost about the same as things are.
    """

    def __init__(self, judge: Judge, cheapest: list[Config]) -> None:
        self._judge = judge
        self._most = (1 + _MOST_LOSS) * min(judge.costs(cheapest).values())

    def allows(self, config: Config) -> bool:
        """Returns whether it costs little more with slower replies than the best of those does."""
        return self._judge.costs([config])[config] <= self._most
