"""What a plan costs, and no more: all that is needed to choose among plans."""

from dataclasses import dataclass

from cachecast.core.arrays import Floats
from cachecast.core.errors import InputError
from cachecast.experiment.sample import PLAIN_COST, Sample, check_prefixes
from cachecast.simulation.plan import Plan


@dataclass(frozen=True)
class Quote:
    """The few figures of a sample that are kept. Those of independent workloads add up."""

    costs: Floats
    bills: Floats
    """These two are as in `Sample`."""
    cost_without_cache: float
    requests: float
    elapsed: float
    random: bool
    refusal: InputError | None
    """Why a model would not take the prefixes that came up."""

    @classmethod
    def of(cls, plan: Plan, sample: Sample) -> "Quote":
        """Returns the quote from a sample of the plan."""
        refusal = None
        try:
            check_prefixes(plan, sample)
        except InputError as error:
            refusal = error.with_traceback(None)  # which would keep the plan in memory
        return cls(
            costs=sample.costs,
            bills=sample.bills,
            cost_without_cache=float(sample.series[:, PLAIN_COST].mean()),
            requests=sample.requests,
            elapsed=float(sample.mean_of(sample.elapsed)),
            random=sample.random,
            refusal=refusal,
        )

    @property
    def mean_cost(self) -> float:
        """Returns the cost of a mean replication."""
        return float(self.costs.mean())

    def __add__(self, other: "Quote") -> "Quote":
        return Quote(
            costs=self.costs + other.costs,
            bills=self.bills + other.bills,
            cost_without_cache=self.cost_without_cache + other.cost_without_cache,
            requests=self.requests + other.requests,
            elapsed=max(self.elapsed, other.elapsed),
            random=self.random or other.random,
            refusal=self.refusal or other.refusal,
        )
