"""The requests that `measure` saves: a body on each line, with its place in the suite."""

from typing import Annotated

import msgspec
import numpy as np

from cachecast.core.errors import InputError
from cachecast.io.inputs import InputFile
from cachecast.io.tables import json_records
from cachecast.logs.calls import Call, log_of_calls
from cachecast.logs.format import Format, Json, one_by_one
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log
from cachecast.logs.usage.layout import PROVIDERS_OWN
from cachecast.logs.usage.tiers import tier_of
from cachecast.traffic.closed_loops.workers import MOST_WORKERS

KEY = "suite"
_Number = Annotated[int, msgspec.Meta(ge=0, le=2**32)]


class Place(msgspec.Struct, omit_defaults=True):
    """What a row has under `suite`. `LoggedRequests` says what the fields mean."""

    workers: Annotated[int, msgspec.Meta(ge=1, le=MOST_WORKERS)]
    stage: _Number = 0
    case: _Number = 0
    test: str | None = None
    is_split: bool = False
    primer: _Number = 0
    beside: _Number = 0


def recognises(row: Json) -> bool:
    """Returns whether the row has a request, and the workers of its suite."""
    return "request" in row and isinstance(row.get(KEY), dict) and "workers" in row[KEY]


def read(file: InputFile, reading: Reading) -> Log:
    """Returns the file's requests, which have no usage and no times."""
    places: dict[int, Place] = {}

    def call_of(line: int, row: Json) -> Call:
        try:
            places[line] = msgspec.convert(row.get(KEY), Place)
            body = msgspec.convert(row.get("request"), dict)
        except msgspec.ValidationError as error:
            raise InputError(f"{file}:{line}: is no request that was measured: {error}") from None
        tier = tier_of(body.get("service_tier"), body.get("speed"), body.get("inference_geo"))
        return Call(line, {}, row.get("model"), tier=tier, body=body)

    calls = (call_of(*numbered) for numbered in json_records(file, reading.skipped.add))
    log = log_of_calls(file, calls, PROVIDERS_OWN, reading)
    requests = log.requests
    own = [places[line] for line in requests.line.tolist()]
    requests.workers = np.array([place.workers for place in own], np.int64)
    requests.case = np.array([place.case for place in own], np.int64)
    requests.test = np.array([reading.tests[place.test] for place in own], np.int64)
    requests.stage = np.array([place.stage for place in own], np.int64)
    requests.is_split = np.array([place.is_split for place in own], np.bool_)
    requests.primer = np.array([place.primer for place in own], np.int64)
    requests.beside = np.array([place.beside for place in own], np.int64)
    return log


FORMAT = Format("measured", recognises, one_by_one(read))
