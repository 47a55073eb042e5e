"""Several logs as one, in time order and with each request once."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from cachecast.core.arrays import Bools, Floats, Ints, first_true, starts
from cachecast.core.errors import InputError
from cachecast.core.quantities import LONGEST_TIME, MOST_TOKENS, time_text
from cachecast.core.secrets import key_name
from cachecast.io.times import Times
from cachecast.logs.batches import with_batches_joined
from cachecast.logs.body_prompts import BodyPrompt, measured_blocks
from cachecast.logs.copies import copies_among
from cachecast.logs.discovery import read_logs
from cachecast.logs.locating import located
from cachecast.logs.mixing import fit_together
from cachecast.logs.models import LoggedModel
from cachecast.logs.options import LogOptions
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log, LoggedRequests, blocks_of, keys_of
from cachecast.logs.usage.steps import MICROS_BETWEEN_STEPS
from cachecast.prompts.index import NO_PIECE, Blocks
from cachecast.providers.markers import Marker
from cachecast.wire.pieces import Piece

_MICROS_IN_A_SUITE = 1_000_000


@dataclass(frozen=True)
class CombinedLog:
    """All that some logs say, with nothing inferred yet."""

    requests: LoggedRequests
    time: Floats
    """Seconds from the first request."""
    start: datetime | None
    blocks: Blocks | None
    """Those of each request in turn, if the logs have content."""
    markers: list[Marker]
    markers_assumed: bool
    pieces: list[Piece]
    """What the numbers in the blocks stand for, if those come from request bodies."""
    tests: list[str | None]
    models: list[LoggedModel]
    api_keys: list[str | None]
    formats: frozenset[str]
    files: list[Path]
    """Those that were logs, by the number that the requests have for them."""
    inputs: list[Path]
    """Every file that was looked at."""
    notes: list[str]
    losses: list[str]
    """Those of the notes that say why the bill may be too low."""
    excesses: list[str]
    """Those that say why it may be too high."""
    assumed_gap: float | None
    """The seconds between requests, if any have no times and the user has not said."""

    @property
    def is_billed(self) -> bool:
        """Returns whether the provider's usage is there for any request."""
        return bool(self.requests.is_billed.any())

    @property
    def has_bodies(self) -> bool:
        """Returns whether it has request bodies, whose lengths are estimates without usage."""
        return bool(self.pieces)

    def sender(self, row: int) -> str:
        """Returns the test that sent a request, or else where it is to be found."""
        if test := self.tests[int(self.requests.test[row])]:
            return test
        if self.requests.workers[row]:
            return f"request {self.requests.line[row]:,}"
        return f"{self.files[self.requests.file[row]].name}:{self.requests.line[row]}"

    def place(self, row: int) -> str:
        """Returns the file and the line of a request."""
        return f"{self.files[self.requests.file[row]]}:{self.requests.line[row]}"

    def only(self, rows: Bools) -> "CombinedLog":
        """Returns the log of some requests, at least one, with only the models that those use."""
        if rows.all():
            return self
        requests = self.requests.take(rows)
        times = Times(requests.micros, dated=self.start is not None)
        return replace(
            self,
            requests=requests,
            time=times.seconds,
            start=times.start,
            blocks=self.blocks and blocks_of(self.blocks, self.requests, np.flatnonzero(rows)),
            models=_renumber_models(requests, self.models),
        )


def read_combined(
    paths: list[Path], options: LogOptions, blind: bool = False, chosen_model: str | None = None
) -> CombinedLog:
    """Reads these files and folders. `blind` keeps read counts from shaping any prompt."""
    reading = Reading(options, chosen_model)
    with located(paths, reading.skipped) as found:
        reading.file_count = len(found.files)
        logs = read_logs(found.files, reading)
    logs = fit_together(with_batches_joined(logs), found.files, reading)
    for number, log in enumerate(logs):
        log.requests.file = np.full(log.requests.size, number)
    blocks = _joined_blocks(logs, reading, blind)
    notes = _assume_times(logs, options)
    requests = LoggedRequests.joined([log.requests for log in logs])

    order = _originals_in_order(requests, logs, reading)
    if order is not None:
        blocks = blocks and blocks_of(blocks, requests, order)
        requests = requests.take(order)
    _share_out(reading.session_costs, requests)
    times = Times(requests.micros, any(log.has_dates for log in logs))
    has_bodies = any(isinstance(log.content, list) for log in logs)
    combined = CombinedLog(
        requests=requests,
        time=times.seconds,
        start=times.start,
        blocks=blocks,
        markers=reading.markers,
        markers_assumed=all(log.markers_assumed for log in logs),
        pieces=reading.pieces.by_number if has_bodies else [],
        tests=list(reading.tests),
        models=_renumber_models(requests, list(reading.models)),
        api_keys=[name and key_name(name, number) for name, number in reading.api_keys.items()],
        formats=frozenset(reading.formats),
        files=[log.file.path for log in logs],
        inputs=found.on_disk,
        notes=[
            *reading.skipped.notes,
            *reading.doubted.notes,
            *(note for log in logs for note in log.notes),
            *notes,
        ],
        losses=[*reading.skipped.losses, *reading.doubted.losses],
        excesses=reading.doubted.excesses,
        assumed_gap=options.gap if notes else None,
    )
    _check_limits(combined)
    return combined


def _joined_blocks(logs: list[Log], reading: Reading, blind: bool) -> Blocks | None:
    """Returns the blocks of all the logs in turn, or None if they have no content.

    It also sets `block_count` in logs of bodies. Those are measured all together, since a prefix
    must have one length in every file.
    """
    bodies: list[BodyPrompt] = []
    for log in logs:
        if isinstance(log.content, list):
            bodies += log.content
    if bodies:
        measured, counts = measured_blocks(bodies, reading.pieces, reading.marker_number, blind)
    parts = []
    bodies_done = blocks_done = 0
    for log in logs:
        if isinstance(log.content, Blocks):
            if bodies:
                log.content.piece = np.full(log.content.size, NO_PIECE)
            parts.append(log.content)
        elif log.content is not None:
            log.requests.block_count = counts[bodies_done : bodies_done + log.requests.size]
            size = int(log.requests.block_count.sum())
            parts.append(measured.take(slice(blocks_done, blocks_done + size)))
            bodies_done += log.requests.size
            blocks_done += size
    if not parts:
        return None
    return Blocks.joined(parts)


def _assume_times(logs: list[Log], options: LogOptions) -> list[str]:
    """Spaces out the requests that have no times, after any that have, and returns a note on it."""
    timed = [log.requests.micros.max() for log in logs if log.has_times]
    gap = round(options.gap * 1e6)
    is_suite = all(log.requests.is_measured for log in logs)
    if is_suite:  # its workers give it its times, and these only keep the order
        if "gap" in options.model_fields_set:
            raise InputError(
                "a measured suite has no gaps. For a pause, set traffic.setup", "log.gap"
            )
        gap = _MICROS_IN_A_SUITE
    micros = max(timed) + gap if timed else 0
    untimed = [log for log in logs if not log.has_times]
    for log in untimed:
        gaps = np.where(log.requests.is_step, MICROS_BETWEEN_STEPS, float(gap))
        log.requests.micros = micros + (gaps.cumsum() - gaps[0]).clip(max=1e17).astype(np.int64)
        micros = log.requests.micros[-1] + gap
    needs_no_times = is_suite or all(log.requests.is_sum.all() for log in untimed)
    if needs_no_times or "gap" in options.model_fields_set:
        return []
    if not timed:
        where = "the log has no times"
    else:
        where = f"{untimed[0].file.name} has no times, and after those of the files that have"
    return [f"Assumed: requests come {time_text(options.gap)} apart, since {where}. Set log.gap."]


def _originals_in_order(requests: LoggedRequests, logs: list[Log], reading: Reading) -> Ints | None:
    """Returns the rows to keep, by time, or None if that is all of them as they stand."""
    is_sorted = (requests.micros[1:] >= requests.micros[:-1]).all()
    if is_sorted and len(logs) == 1 and not requests.id.any() and not logs[0].is_export:
        return None
    order = requests.micros.argsort(kind="stable")
    is_copy = copies_among(requests, order, logs, reading)
    return order[~is_copy[order]]


def _share_out(session_costs: dict[str, float], requests: LoggedRequests) -> None:
    """Gives each request an even share of the cost that is stated for its session."""
    if not session_costs:
        return
    stated = dict(zip(keys_of(pl.Series(list(session_costs))), session_costs.values(), strict=True))
    sessions, which, sizes = np.unique(requests.session, return_inverse=True, return_counts=True)
    shares = (np.array([stated.get(session, 0) for session in sessions]) / sizes)[which]
    requests.cost, requests.has_cost = requests.cost + shares, requests.has_cost | (shares > 0)


def _renumber_models(requests: LoggedRequests, models: list[LoggedModel]) -> list[LoggedModel]:
    """Returns the models that are used, in the order of their first use, and numbers them so."""
    used, first_uses = np.unique(requests.model, return_index=True)
    used = used[first_uses.argsort()]
    numbers = np.zeros(len(models), np.int64)
    numbers[used] = np.arange(len(used))
    requests.model = numbers[requests.model]
    return [models[number] for number in used.tolist()]


def _check_limits(log: CombinedLog) -> None:
    if log.time[-1] > LONGEST_TIME:
        path = log.files[log.requests.file[0]]
        raise InputError(f"{path}: the logs span over 30 years; are units mixed?")
    if log.blocks:
        lengths = np.add.reduceat(log.blocks.tokens, starts(log.requests.block_count))
    else:
        lengths = log.requests.prompt_tokens
    lengths = np.maximum(lengths, log.requests.usage.max(axis=1))
    if (row := first_true((lengths > MOST_TOKENS) & ~log.requests.is_sum)) is not None:
        raise InputError(f"{log.place(row)}: is past the limit of {MOST_TOKENS:,} tokens")
