"""A logged request as a draft, with the breakpoints that a plan gives it."""

from cachecast.cache.stops import EXPLICIT, IMPLICIT, Prompts, has_flag
from cachecast.core.arrays import Array
from cachecast.core.roles import ASSISTANT, FRAMING, SYSTEM, USER
from cachecast.providers.markers import NO_MARK, SHORT, Marker
from cachecast.providers.model import Model
from cachecast.replaying.bodies.parts import BodyStops
from cachecast.replaying.outline import HEAD, UNNAMED
from cachecast.replaying.recording import Recording
from cachecast.replaying.threads import NONE
from cachecast.studies.optimize.examples.bodies import body_passages
from cachecast.studies.optimize.examples.passages import Draft, Passage, placeholder, size_words

_SHARED, _HISTORY, _NEW = "shared head", "history", "new message"
_RECURRING = "text that can come again"


class LoggedDrafts:
    """Makes drafts of a recording's requests. `prompts` and `auto_cache` are those of a plan."""

    def __init__(self, recording: Recording, prompts: Prompts, auto_cache: Marker | None) -> None:
        self._auto_cache = auto_cache
        self._recording = recording
        self._prompts = prompts
        self.has_bodies = recording.log.has_bodies
        self._body = BodyStops(recording.log, prompts) if self.has_bodies else None

    def of(self, row: int, model: Model) -> Draft:
        """Returns the request in this row of the log, which the plan sends to this model."""
        stops = self._prompts.stops[self._span(row)].copy()
        auto = _take_implicit_mark(stops)
        if not model.rules.has_breakpoints:  # the markers are still those of the log
            stops["mark"] = NO_MARK
        if self._body:
            passages = body_passages(self._body, self._recording.is_moved, row, stops)
        else:
            passages = _sized_passages(stops, self._names(row, stops))
        if passages and not auto and self._ends_with_automatic_mark(row, model):
            auto = passages[-1].mark
            passages[-1] = passages[-1]._replace(mark=NO_MARK)
        return Draft(passages, auto)

    def has_moves(self, row: int) -> bool:
        """Returns whether any part of the request has been moved."""
        is_moved = self._recording.is_moved
        return is_moved is not None and bool(is_moved[self._span(row)].any())

    def was_sent_as_messages(self, row: int) -> bool:
        """Returns whether the log has the request's body, and that has `messages`."""
        if self._body is None:
            return False
        paths = {self._body.paths[number] for number in self._body.path[self._span(row)]}
        return any(path.startswith("messages") for path in paths)

    def _ends_with_automatic_mark(self, row: int, model: Model) -> bool:
        """Returns whether a mark on the last block is the provider's own, though no flag says so.

        Only OpenAI's is flagged, and not even that if it is inferred from usage.
        """
        if model.rules.offer.has_modes:
            return self._recording.outlined is not None and self._auto_cache is not False
        if self._auto_cache is not None:
            return bool(self._auto_cache)
        return bool(self._recording.log.requests.auto[row])

    def _span(self, row: int) -> slice:
        return slice(self._prompts.first[row], self._prompts.end[row])

    def _names(self, row: int, stops: Array) -> list[str]:
        """Returns what each stop of a request without a body is a part of."""
        outlined = self._recording.outlined
        if outlined is None:  # a trace shows only what is sent again
            return [_RECURRING if key else _NEW for key in stops["key"]]
        has_history = outlined.threads.previous[row] != NONE
        names = []
        for position, stop in enumerate(stops):
            if stop["segment"] == HEAD and stop["key"]:
                names.append(_SHARED)
            elif stop["segment"] == UNNAMED and position > outlined.history_stop[row]:
                names.append("what follows")
            elif has_history and position < outlined.history_stop[row]:
                names.append(_HISTORY)
            else:
                names.append(_NEW)
        if has_history and _HISTORY not in names:  # it was edited, or went to another model
            names[outlined.history_stop[row]] = f"{_HISTORY} and {_NEW}"
        return names


def _take_implicit_mark(stops: Array) -> int:
    """Leaves the stops only the marks that a client asks for, and returns that of OpenAI's own."""
    is_implicit, is_explicit = has_flag(stops, IMPLICIT), has_flag(stops, EXPLICIT)
    auto = int(stops["mark"][is_implicit].max(initial=NO_MARK))
    stops["mark"][is_implicit & ~is_explicit] = NO_MARK
    # A marker that is too old to be written is still sent, to be looked up.
    stops["mark"][is_explicit & (stops["mark"] == NO_MARK)] = SHORT
    return auto


def _sized_passages(stops: Array, names: list[str]) -> list[Passage]:
    """Returns a passage for each run of stops that has one name and no breakpoint within it."""
    runs: list[Passage] = []
    tokens_before = 0
    for stop, name in zip(stops, names, strict=True):
        if stop["role"] == FRAMING:
            continue
        tokens, tokens_before = int(stop["tokens"]) - tokens_before, int(stop["tokens"])
        mark = int(stop["mark"])
        goes_on = bool(runs) and runs[-1].name == name and not runs[-1].mark
        if goes_on or (runs and not tokens):
            before = runs.pop()
            name, tokens, mark = before.name, before.tokens + tokens, max(before.mark, mark)
        if tokens:
            recurs = bool(stop["key"])
            runs.append(Passage("", USER, mark, name, tokens, is_exact=False, recurs=recurs))
    return _as_turns(runs)


def _as_turns(runs: list[Passage]) -> list[Passage]:
    """Returns the runs with texts and likely roles, and with a reply after the history."""
    passages: list[Passage] = []
    for number, run in enumerate(runs, start=1):
        if passages and passages[-1].name == _HISTORY and run.name != _HISTORY:
            passages.append(Passage(placeholder("last reply"), ASSISTANT))
        is_head = run.name == _SHARED and number < len(runs)
        is_system = is_head and all(passage.role == SYSTEM for passage in passages)
        text = placeholder(run.name, size_words(run.tokens, is_exact=False))
        passages.append(run._replace(text=text, role=SYSTEM if is_system else USER))
    return passages
