"""Gives each model that a plan uses one lane, which all its workloads share."""

from dataclasses import dataclass, field
from datetime import datetime

from cachecast import billing
from cachecast.cache.cache import policy_for
from cachecast.core.errors import InputError
from cachecast.providers import catalogue
from cachecast.providers.catalogue import Model, Use
from cachecast.scenario.parts import Part
from cachecast.simulation.plan import Lane
from cachecast.traffic.port import A_MONDAY


@dataclass
class Lanes:
    routed: bool
    all: list[Lane] = field(default_factory=list)

    def add(self, model: Model, start: datetime, log_length: float | None = None) -> int:
        for number, lane in enumerate(self.all):
            if lane.model.name == model.name:
                if (lane.model.rules, lane.model.prices) != (model.rules, model.prices):
                    raise InputError(
                        f"{model.name} has other rules, prices or lifetimes elsewhere in the "
                        "scenario; workloads share its cache, so give them the same",
                        "model",
                    )
                return number
        tariff = billing.tariff(model, start, log_length)
        self.all.append(Lane(model, policy_for(model.rules, self.routed), tariff))
        return len(self.all) - 1

    def of(self, part: Part) -> dict[int, float]:
        """The lanes of a workload's models, and their shares."""
        settings, shares = part.settings, dict[int, float]()
        use = Use([segment.cache for segment in part.prompt], settings.auto_cache, settings.batch)
        for name, share in part.models.items():
            model = catalogue.resolve(name, settings.rules, settings.prices, use)
            lane = self.add(model, settings.start or A_MONDAY)
            shares[lane] = shares.get(lane, 0) + share
        return shares
