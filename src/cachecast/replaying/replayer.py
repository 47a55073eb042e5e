"""The plans of one recording, which share all that their settings leave alike."""

from collections.abc import Sequence
from weakref import WeakValueDictionary

from cachecast.core.errors import InputError
from cachecast.core.outlook import Outlook
from cachecast.providers.model import Model
from cachecast.replaying.bodies.rearranging import rearranged
from cachecast.replaying.compaction.rewriting import compacted
from cachecast.replaying.edits import SharedFields
from cachecast.replaying.marking import Marked, marked
from cachecast.replaying.models import serving_models
from cachecast.replaying.recording import Recording
from cachecast.replaying.sending import SentRequests
from cachecast.replaying.source import LoggedSource
from cachecast.scenario.schema import LogSetup
from cachecast.simulation.plan import Plan
from cachecast.simulation.planning import plan_for
from cachecast.simulation.source import client_of

# The keys of the settings that `marked` depends on.
_KEYS_OF_MARKING = {
    "model",
    "rules",
    "auto_cache",
    "ttl",
    "head_ttl",
    "token_scale",
    "batch",
    "routing",
    "breakpoints",
    "move",
    "sort",
    "compact",
    "traffic",
}
# Those that `cold_at` depends on, since they say how long a history lasts.
_KEYS_OF_COLDNESS = {"model", "rules", "auto_cache", "ttl", "batch", "traffic"}
_KEYS_OF_BODIES = ("breakpoints", "move", "sort")
# Each is as large as the log, so only a few are kept.
_MOST_REARRANGED = 3


class Replayer:
    """Makes the plans of one recording. `logged` has a model for each of its log's."""

    def __init__(self, recording: Recording, logged: Sequence[Model]) -> None:
        self.recording = recording
        self.logged = logged
        self._last_marked: tuple[object, Marked] | None = None
        self._fields: SharedFields = WeakValueDictionary()
        self._sent = SentRequests(recording)
        self._last_compacted: tuple[str, Recording] | None = None
        self._rearranged: dict[tuple[object, ...], Recording] = {}

    def recording_under(self, setup: LogSetup) -> Recording:
        """Returns the recording after `sort`, `move` and `compact`, or raises InputError."""
        for key in _KEYS_OF_BODIES:
            if getattr(setup, key) is not None and not self.recording.log.has_bodies:
                with setup.locating(key):
                    raise InputError("is for logs of request bodies, and these have none")
        if setup.compact:  # it is only for logs without bodies
            return self._compacted(setup)
        self._last_compacted = None  # it is as large as the log
        move, sort = tuple(setup.move or ()), tuple(setup.sort or ())
        if not (move or sort):
            return self.recording
        if (move, sort) not in self._rearranged:
            if len(self._rearranged) == _MOST_REARRANGED:
                del self._rearranged[next(iter(self._rearranged))]
            with setup.locating():
                self._rearranged[move, sort] = rearranged(self.recording, move, sort)
        return self._rearranged[move, sort]

    def _compacted(self, setup: LogSetup) -> Recording:
        """Returns the recording after `compact`, and remembers the last result."""
        assert setup.compact
        deciding_keys = {"compact"}
        if setup.compact.cold_at:
            deciding_keys |= _KEYS_OF_COLDNESS
        key = setup.model_dump_json(include=deciding_keys, exclude_unset=True)
        if self._last_compacted is None or self._last_compacted[0] != key:
            serving = serving_models(self.recording.log, self.logged, setup)
            self._last_compacted = key, compacted(self.recording, serving, setup)
        return self._last_compacted[1]

    def plan(
        self, setup: LogSetup, by: str | None = None, outlook: Outlook = Outlook.LIKELY
    ) -> Plan:
        """Returns the plan under these settings, or raises InputError if they do not fit."""
        serving = serving_models(self.recording.log, self.logged, setup)
        recording = self.recording_under(setup)
        if self._sent.recording is not recording:
            self._sent = SentRequests(recording)
        source = LoggedSource(
            setup,
            recording,
            self.logged,
            serving,
            self._marked(setup, serving, outlook),
            self._sent,
        )
        return plan_for(source, by, outlook)

    def _marked(self, setup: LogSetup, serving: Sequence[Model], outlook: Outlook) -> Marked:
        """Returns the prompts with these settings' breakpoints, and remembers the last result.

        Plans that differ only in their number of pings come in a row, and so share their stops.
        """
        recording = self.recording_under(setup)
        needs_keys_for_pings = recording.outlined is None and client_of(setup).pings is not None
        key = (
            outlook,
            needs_keys_for_pings,
            setup.model_dump_json(include=_KEYS_OF_MARKING, exclude_unset=True),
        )
        if self._last_marked is None or self._last_marked[0] != key:
            fresh = marked(recording, self.logged, serving, setup, outlook, needs_keys_for_pings)
            self._last_marked = key, fresh._replace(prompts=fresh.prompts.sharing(self._fields))
        return self._last_marked[1]
