"""A recording in which summaries take the place of long histories.

A summary call is a copy of the request that it comes before. It meets all that the log shows of
that request, such as a pause or an edit. The request then restarts: it reads only its head.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cachecast.cache import stops as flag
from cachecast.cache.causes import CHANGED
from cachecast.cache.stops import Prompts, clear_flag, has_flag
from cachecast.cache.usage import OUTPUT
from cachecast.core import keys, wording
from cachecast.core.arrays import Array, Ints, owners, starts
from cachecast.core.errors import InputError
from cachecast.logs.combined import CombinedLog
from cachecast.providers.model import Model
from cachecast.replaying.compaction.cuts import (
    AFTER,
    BEFORE,
    Cuts,
    Lengths,
    are_separate_documents,
    cold_requests,
    cuts_of,
    lengths_in,
)
from cachecast.replaying.outline import HEAD, HISTORY
from cachecast.replaying.recording import Estimates, Outlined, Recording
from cachecast.replaying.threads import NONE, Threads
from cachecast.scenario.schema import LogSetup
from cachecast.traffic.history import Compact


def compacted(recording: Recording, serving: Sequence[Model], setup: LogSetup) -> Recording:
    """Returns the recording after `compact`, or raises InputError if it shows no histories."""
    compact = setup.compact
    assert compact
    with setup.locating("compact"):
        _check_has_histories(recording, compact.at)
    lengths = lengths_in(recording)
    cuts = cuts_of(lengths, compact, cold_requests(recording, serving, setup))
    if not cuts.summary_end.any():
        return recording
    return _Rewriter(recording, compact, lengths, cuts).recording()


def _check_has_histories(recording: Recording, at: int) -> None:
    if recording.outlined is None:
        raise InputError(
            "is for logs of usage, such as an agent's. These logs have the prompts themselves, and "
            "a summary in their place cannot be made up. Replay their usage alone, or put "
            f"`compact` on the history of the scenario that {wording.command('fit')} writes"
        )
    if not recording.has_histories:
        raise InputError(
            "needs conversations, and no two requests in these logs have the same conversation "
            "id. If a column has one, name it with "
            f"{wording.setting('log.columns.conversation', 'NAME')}"
        )
    if are_separate_documents(recording, at):
        raise InputError(
            "needs histories that grow, and the long prompts in these logs often shrink from one "
            "call to the next, as separate documents do"
        )


class _Rewriter:
    """Makes the new recording. Each of its arrays has an element for each new request."""

    def __init__(self, logged: Recording, compact: Compact, lengths: Lengths, cuts: Cuts) -> None:
        self._logged = logged
        self._summary_tokens = compact.to if compact.summary is None else compact.summary
        copies = 1 + (cuts.summary_end > 0)
        self._first_copy = starts(copies)
        self._last_copy = self._first_copy + copies - 1
        """These two are by logged request. A summary call is the first of two copies."""
        self._source = source = owners(copies)
        self._is_summary = np.arange(len(source)) != self._last_copy[source]
        self._restarts = np.roll(self._is_summary, 1)

        column = np.where(self._is_summary, BEFORE, AFTER)
        self._dropped = cuts.dropped[source, column]
        self._epoch = cuts.epoch[source, column]
        self._logged_extent = lengths.extent[source]
        logged_end = np.where(self._is_summary, cuts.summary_end[source], self._logged_extent)
        self._extent = logged_end - self._dropped
        self._fixed = np.minimum(lengths.fixed[source], self._extent)
        kept_end = self._fixed + compact.to - self._summary_tokens
        self._old_text_end = np.where(self._restarts, kept_end, self._extent)
        """No text that was sent before lies beyond this."""

    def recording(self) -> Recording:
        """Returns the recording with its summary calls and its shorter prompts."""
        logged, source = self._logged, self._source
        outlined = self._outlined()
        return replace(
            logged,
            log=self._log(),
            prompts=self._prompts(outlined),
            # Logged times never move, so a summary takes none.
            first_token=np.where(self._is_summary, 0, logged.first_token[source]),
            outlined=outlined,
            miss_draws=_taken(logged.miss_draws, source),
            estimates=logged.estimates and self._estimates(logged.estimates),
            has_guessed_head=_taken(logged.has_guessed_head, source),
            is_summary=self._is_summary,
        )

    def _log(self) -> CombinedLog:
        """Returns the log with a row for each summary call. The usage of input stays as logged."""
        log = self._logged.log
        requests = log.requests.take(self._source)
        requests.usage[self._is_summary, OUTPUT] = self._summary_tokens
        return replace(log, requests=requests, time=log.time[self._source])

    def _outlined(self) -> Outlined:
        logged = self._logged.outlined
        assert logged
        threads = self._threads(logged.threads)
        has_new_epoch = self._epoch != self._epoch_of(threads.previous)
        return Outlined(
            threads=threads,
            history_stop=logged.history_stop[self._source],
            is_edited=logged.is_edited[self._source] | has_new_epoch,
        )

    def _threads(self, logged: Threads) -> Threads:
        threads = logged.take(self._source)
        threads.first_with_id = self._first_copies(threads.first_with_id)
        threads.opener = self._first_copies(threads.opener)
        threads.previous = self._relinked(threads.previous)
        threads.parent = self._relinked(threads.parent)
        threads.before = self._relinked(threads.before)
        return threads

    def _first_copies(self, logged_rows: Ints) -> Ints:
        return np.where(logged_rows == NONE, NONE, self._first_copy[logged_rows])

    def _relinked(self, earlier: Ints) -> Ints:
        """Returns the new rows of these logged ones. A restart follows its summary call."""
        rows = np.where(earlier == NONE, NONE, self._last_copy[earlier])
        rows[self._restarts] = np.flatnonzero(self._is_summary)
        return rows

    def _epoch_of(self, rows: Ints) -> Ints:
        return np.where(rows == NONE, 0, self._epoch[rows])

    def _estimates(self, logged: Estimates) -> Estimates:
        source = self._source
        return replace(
            logged,
            is_history=logged.is_history[source],
            least_kept=self._moved(logged.least_kept[source], np.arange(len(source))),
            rates=logged.rates[:, source] * ~self._restarts,
            holds_chance_misses=logged.holds_chance_misses[source],
        )

    def _moved(self, tokens: Array, rows: Ints) -> Ints:
        """Returns where these places of logged prompts lie now, in the prompts of `rows`."""
        within_fixed = np.minimum(tokens, self._fixed[rows])
        moved = np.maximum(tokens - self._dropped[rows], within_fixed)
        return np.asarray(np.minimum(moved, self._old_text_end[rows]))

    def _prompts(self, outlined: Outlined) -> Prompts:
        """Returns prompts with the logged stops, each at its new place."""
        prompts = self._logged.prompts.of(self._source).compacted()
        stops = prompts.stops
        ends = prompts.first + outlined.history_stop
        summary_ends = ends[self._is_summary]
        stops["key"][summary_ends] = keys.mix(stops["key"][summary_ends], np.uint64(1))

        changed = np.flatnonzero((self._epoch > 0) | self._is_summary)
        from_end = Prompts(ends, prompts.end, stops).of(changed)
        shift = (self._extent - self._logged_extent)[changed]
        stops["tokens"][from_end.indices()] += shift[from_end.owners()]

        before_end = Prompts(prompts.first, ends, stops).of(changed)
        indices, rows = before_end.indices(), changed[before_end.owners()]
        stops["tokens"][indices] = self._moved(stops["tokens"][indices], rows)
        self._void_other_epochs(stops, indices, rows, outlined.threads)
        self._restart(stops, indices[self._restarts[rows]])
        return prompts

    def _void_other_epochs(self, stops: Array, indices: Ints, rows: Ints, threads: Threads) -> None:
        """Makes unreadable those of these stops that were stored with another summary, or none.

        That is so on a return to a model, or after a rewind, across a cut. `rows` has the request
        of each stop.
        """
        is_elsewhere = has_flag(stops, flag.ELSEWHERE)[indices]
        sender = np.where(is_elsewhere, threads.previous[rows], threads.before[rows])
        is_sent_history = has_flag(stops, flag.SENT)[indices]
        is_sent_history &= stops["tokens"][indices] > self._fixed[rows]
        _void(stops, indices[is_sent_history & (self._epoch_of(sender) != self._epoch[rows])])

    @staticmethod
    def _restart(stops: Array, indices: Ints) -> None:
        """Leaves the requests that have these stops only a head to read."""
        is_head = stops["segment"][indices] == HEAD
        # Whatever had changed in the head, the summary call has just sent it.
        clear_flag(stops, indices[is_head], flag.WITHHELD)
        _void(stops, indices[~is_head])
        stops["segment"][indices[~is_head]] = HISTORY


def _void(stops: Array, indices: Ints) -> None:
    """Turns these stops into text that is sent again behind a change, and so cannot be read."""
    stops["key"][indices] = 0
    stops["flags"][indices] = flag.REPEATS | flag.WITHHELD
    stops["cause"][indices] = CHANGED


def _taken(column: Array | None, rows: Ints) -> Array | None:
    if column is None:
        return None
    return np.asarray(column[rows])
