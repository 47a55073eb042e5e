"""The kinds of traffic whose times do not depend on replies, and how a kind is chosen."""

from collections.abc import Mapping
from functools import reduce
from operator import or_
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from cachecast.core import quantities
from cachecast.core.errors import InputError, either, unknown
from cachecast.traffic.arrivals.bursty import Bursty
from cachecast.traffic.arrivals.mmpp import Mmpp
from cachecast.traffic.arrivals.poisson import Poisson
from cachecast.traffic.arrivals.steady import Steady
from cachecast.traffic.arrivals.trace import Trace
from cachecast.traffic.base import Traffic

OPEN_KINDS: dict[str, type[Traffic]] = {
    "poisson": Poisson,
    "steady": Steady,
    "bursty": Bursty,
    "mmpp": Mmpp,
    "trace": Trace,
}


def one_of(kinds: Mapping[str, type[Traffic]]) -> PlainValidator:
    """Returns a validator that reads traffic of any of these kinds."""

    def parse(value: Any) -> Traffic:
        if isinstance(value, Traffic):
            return value
        if not isinstance(value, dict) or "kind" not in value:
            raise InputError(f"needs a kind, like {{kind: poisson, rate: 12/h}}: {either(kinds)}")
        kind = quantities.word(value["kind"])
        if not isinstance(kind, str) or kind not in kinds:
            raise InputError(unknown("kind", value["kind"], kinds), "kind")
        return kinds[kind].parse(value | {"kind": kind})

    return PlainValidator(parse, json_schema_input_type=reduce(or_, kinds.values()))


AS_GIVEN = PlainSerializer(lambda traffic: traffic.model_dump(exclude_unset=True))
AnyOpenTraffic = Annotated[Traffic, one_of(OPEN_KINDS), AS_GIVEN]
