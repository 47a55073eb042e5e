"""The choices for a log. Its prompts can be rearranged only if it has their bodies."""

from functools import cached_property

import numpy as np

from cachecast.core.outlook import Outlook
from cachecast.providers.model import Model
from cachecast.replaying.models import serving_models
from cachecast.replaying.outline import HEAD
from cachecast.replaying.recording import Recording
from cachecast.replaying.replayer import Replayer
from cachecast.replaying.suite import suite_of
from cachecast.scenario.schema import LogSetup
from cachecast.simulation.plan import Plan
from cachecast.studies.optimize.advisable import Wish
from cachecast.studies.optimize.config import NO_CHANGE, ROUTING, Choices, Config, Slot
from cachecast.studies.optimize.space import Space, pings_of
from cachecast.studies.optimize.upkeep import RENTED_LIFETIMES, pingable
from cachecast.wire.settings import enables_thinking

TTL = Slot.at("ttl")
HEAD_TTL = Slot.at("head_ttl")
AUTO_CACHE = Slot.at("auto_cache")
LONG_AFTER = Slot.at("long_after")
KEEP_ALIVE = Slot.at("keep_alive")
PRIME = Slot.at("traffic", "prime")
BREAKPOINTS = Slot.at("breakpoints")
MOVE, SORT = Slot("order", ("move",)), Slot("order", ("sort",))


class LogSpace(Space[LogSetup]):
    """The policies for one recording. `by` is what all their results are broken down by."""

    def __init__(self, replayer: Replayer, setup: LogSetup, by: str | None = None) -> None:
        present: Choices = {
            TTL: setup.ttl,
            HEAD_TTL: setup.head_ttl,
            AUTO_CACHE: setup.auto_cache,
            LONG_AFTER: setup.long_after,
            KEEP_ALIVE: pings_of(setup.keep_alive),
            ROUTING: setup.routing.by,
            PRIME: bool(setup.traffic and setup.traffic.prime),
            BREAKPOINTS: None if setup.breakpoints is None else tuple(setup.breakpoints),
            MOVE: tuple(setup.move or ()) or None,
            SORT: tuple(setup.sort or ()) or None,
        }
        super().__init__(setup, present)
        self.recording = replayer.recording
        self.logged_models = replayer.logged
        self._replayer = replayer
        self._by = by

    def plan_of(self, setup: LogSetup, outlook: Outlook = Outlook.LIKELY) -> Plan:
        """Returns the plan of the recording under these settings, or raises InputError."""
        return self._replayer.plan(setup, self._by, outlook)

    def wishes(self, setup: LogSetup, plan: Plan) -> set[Wish]:
        """Returns also a lifetime that the cache does not offer, and pings that it would refuse."""
        wishes = super().wishes(setup, plan)
        has_breakpoints = any(planned.rules.has_breakpoints for planned in plan.models)
        if isinstance(setup.ttl, float) and not has_breakpoints:
            wishes.add(("an implicit cache's lifetime", setup.ttl))
        if plan.has_pings and has_breakpoints and self._mostly_thinks:
            wishes.add("pings without a reply")
        return wishes

    @cached_property
    def _mostly_thinks(self) -> bool:
        """Returns whether most bodies ask for Claude's extended thinking, which a ping cannot."""
        log = self.recording.log
        if not log.has_bodies:
            return False
        assert log.blocks
        by_piece = [enables_thinking(piece.block) for piece in log.pieces]
        return bool(np.array([*by_piece, False])[log.blocks.piece].sum() > log.requests.size / 2)

    def recording_of(self, config: Config) -> Recording:
        """Returns the recording as a configuration arranges or compacts its prompts."""
        return self._replayer.recording_under(self.configured(config))

    @cached_property
    def is_automatic(self) -> bool:
        """Returns whether any request has the automatic breakpoint, as the log has them."""
        was_asked_for = bool(self.recording.log.requests.auto.any())
        return was_asked_for or any(model.auto_cache for model in self.marked_models)

    @property
    def can_race(self) -> bool:
        """Returns whether the requests are sent as a suite with several workers."""
        suite = suite_of(self.recording, self.setup)
        return suite is not None and suite.workers > 1

    @property
    def is_batch(self) -> bool:
        """Returns whether any of the requests go in a batch."""
        return any(planned.model.identity.batch for planned in self.baseline.models)

    @property
    def is_one_pool(self) -> bool:
        """Returns whether a suite's cases share one queue, and are what its user calls cases."""
        suite, requests = suite_of(self.recording, self.setup), self.recording.log.requests
        if suite is None or len(suite.stages) > 1:
            return False
        # A program's own case may be several requests, of which only the first need go alone.
        are_lone_requests = requests.is_measured and len(self.recording.cases) == requests.size
        return not (requests.is_split.any() or (are_lone_requests and not requests.test.any()))

    @cached_property
    def marked_models(self) -> list[Model]:
        """Returns the serving models that have breakpoints."""
        return [each.model for each in self.baseline.models if each.rules.has_breakpoints]

    @cached_property
    def models(self) -> list[Model]:
        """Returns the serving models, as they are under any policy that is tried.

        Where there are breakpoints, policies replace `ttl`. Where there are none, it says how long
        the cache keeps an entry, which no policy changes.
        """
        setup = self.configured(self.with_(NO_CHANGE, self.as_logged))
        return serving_models(self.recording.log, self.logged_models, setup)

    @property
    def as_logged(self) -> Choices:
        """Returns the choice of the lifetimes as they were logged, with nothing to keep them up."""
        choices: Choices = dict.fromkeys([TTL, HEAD_TTL, LONG_AFTER, KEEP_ALIVE])
        if not self.marked_models:  # `ttl` is then the cache's own lifetime, and no choice
            choices[TTL] = self.setup.ttl or None
        return choices

    @property
    def offers_long(self) -> bool:
        """Returns whether there are breakpoints, and all of them can have a long lifetime."""
        models = self.marked_models
        return bool(models) and all(model.rules.has_long_lifetime for model in models)

    @property
    def rented_markings(self) -> list[Choices]:
        """Returns an explicit cache for each lifetime, if any model has one to rent."""
        if not any(model.can_rent for model in self.models):
            return []
        return [{AUTO_CACHE: False, TTL: lifetime} for lifetime in RENTED_LIFETIMES]

    @property
    def is_rented(self) -> bool:
        """Returns whether there are breakpoints, and all are those of rented caches."""
        return {model.rules.offer.is_rented for model in self.marked_models} == {True}

    @cached_property
    def has_heads(self) -> bool:
        """Returns whether requests have a breakpoint before their last."""
        stops = self.recording.prompts.stops
        marked = stops["segment"][stops["mark"] > 0]
        if self.recording.outlined and not (marked == HEAD).any():
            return False
        return len(marked) > self.recording.log.requests.size  # so some request has several

    def pinged_lifetime(self, all_long: bool) -> float | None:
        """Returns the lifetime for which pings would be timed, or None if they could not help."""
        rules = [model.rules for model in self.models]
        if not all(each.refresh for each in rules):
            return None
        if all_long:
            return pingable([e.lifetimes[-1] if e.has_breakpoints else e.safe_age for e in rules])
        return pingable([each.safe_age for each in rules])
