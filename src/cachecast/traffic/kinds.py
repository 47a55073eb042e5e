"""The kinds of traffic, by the name that scenarios use."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from cachecast import quantities
from cachecast.errors import InputError, either, unknown
from cachecast.traffic.base import Traffic
from cachecast.traffic.bursty import Bursty
from cachecast.traffic.ci_suite import CiSuite
from cachecast.traffic.mmpp import Mmpp
from cachecast.traffic.poisson import Poisson
from cachecast.traffic.steady import Steady
from cachecast.traffic.trace import Trace
from cachecast.traffic.workers import Workers

KINDS: dict[str, type[Traffic]] = {
    "poisson": Poisson,
    "steady": Steady,
    "bursty": Bursty,
    "mmpp": Mmpp,
    "trace": Trace,
    "ci_suite": CiSuite,
    "workers": Workers,
}


def _parse(value: Any, kinds: Mapping[str, type[Traffic]]) -> Traffic:
    if isinstance(value, Traffic):
        return value
    if not isinstance(value, dict) or "kind" not in value:
        raise InputError(f"needs a kind, like {{kind: poisson, rate: 12/h}}: {either(kinds)}")
    kind = quantities.word(value["kind"])
    if not isinstance(kind, str) or kind not in kinds:
        raise InputError(unknown("kind", value["kind"], kinds), "kind")
    return kinds[kind].parse(value | {"kind": kind})


AnyTraffic = Annotated[
    Traffic,
    PlainValidator(lambda value: _parse(value, KINDS)),
    PlainSerializer(lambda traffic: traffic.model_dump(exclude_unset=True)),
]
