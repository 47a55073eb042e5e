"""A recording as a source of traffic."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cachecast.core.arrays import Array, Columns, take
from cachecast.simulation.plan import Prompts
from cachecast.traffic import port as ports
from cachecast.traffic.base import OpenTraffic
from cachecast.traffic.port import Context, Port


class Recorded(OpenTraffic, arbitrary_types_allowed=True):
    kind: str = "recorded"
    calls: dict[str, np.ndarray]

    @property
    def ends_by_itself(self) -> bool:
        return True

    def extra_effort(self, context: Context) -> float:
        return float((self.calls["end"] - self.calls["first"]).sum())

    def batches(self, port: Port) -> Iterator[Columns]:
        for at in range(0, len(self.calls["time"]), ports.BATCH):
            calls = take(self.calls, slice(at, at + ports.BATCH))
            calls["output"] = np.where(
                calls["output"] < 0, -1, port.context.scaled(calls["output"])
            )
            for name, default in port.replies(len(calls["time"])).items():
                calls[name] = np.where(calls[name] < 0, default, calls[name])
            yield calls


@dataclass(frozen=True)
class Written:
    """Its prompts are made already."""

    stops: Array

    def prompts(self, calls: Columns, port: Port) -> Prompts:
        return Prompts(calls["first"], calls["end"], self.stops)
