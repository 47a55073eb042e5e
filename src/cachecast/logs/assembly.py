"""Makes the log of a file out of its requests, whether they came from a table or from objects."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cachecast.cache.usage import OUTPUT
from cachecast.core.arrays import Bools, first_true
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log, LoggedRequests
from cachecast.logs.sketches import BodyPrompts, Sketch
from cachecast.logs.usage.refusals import FREE_REFUSALS, are_free
from cachecast.logs.usage.requests import make_writes_long
from cachecast.logs.usage.steps import Iterations, with_steps


def completed(
    log: Log, iterations: Mapping[int, Iterations], sketches: list[Sketch | None], reading: Reading
) -> Log:
    """Returns the log with a row for each step, without free refusals, and with any prompts.

    `iterations` is by row, and `sketches` has an item for each row, or is empty.
    """
    requests = log.requests
    origins = np.arange(requests.size)
    if iterations:
        requests, origins = with_steps(requests, iterations, log.file, reading)
    if requests.refusal.any():
        micros = requests.micros if log.has_dates else None
        is_free = are_free(requests.refusal, requests.usage[:, OUTPUT], micros)
        if is_free.any():
            line = int(requests.line[is_free.argmax()])
            reading.skipped.add(FREE_REFUSALS, log.file, line, int(is_free.sum()))
            requests, origins = requests.take(~is_free), origins[~is_free]
            requests.is_step = np.diff(origins, prepend=-1) == 0
    if not requests.size or not any(sketches):
        _settle_lifetimes(log, requests, np.zeros(requests.size, np.bool_), reading)
        return replace(log, requests=requests)
    # A body is the prompt of its request's first step.
    rows = zip(origins.tolist(), requests.is_step.tolist(), strict=True)
    own = [None if is_step else sketches[origin] for origin, is_step in rows]
    asks_for_long = np.array([bool(sketch and sketch.asks_for_long) for sketch in own])
    _settle_lifetimes(log, requests, asks_for_long, reading)
    prompts = BodyPrompts(log.file, requests, reading)
    content = prompts.of(own)
    return replace(log, requests=requests, content=content, notes=tuple(prompts.notes()))


def _settle_lifetimes(
    log: Log, requests: LoggedRequests, asks_for_long: Bools, reading: Reading
) -> None:
    make_writes_long(requests, asks_for_long)
    if (row := first_true(requests.lacks_lifetime)) is not None:
        reason = (
            "row(s) with writes and no ephemeral_1h_input_tokens or other lifetime, "
            "priced at the short lifetime"
        )
        count = int(requests.lacks_lifetime.sum())
        reading.doubted.add(reason, log.file, int(requests.line[row]), count)
