"""The caches of all a plan's models, for one replication."""

from typing import NamedTuple

import numpy as np

from cachecast.cache.inputs import KernelRequests
from cachecast.cache.kinds import kind_of
from cachecast.cache.protocol import Lifespan
from cachecast.cache.stops import SENT, has_flag
from cachecast.cache.usage import Outcomes, Tally
from cachecast.client.batch import Batch, Outgoing
from cachecast.core.arrays import Ints, numbers_in
from cachecast.core.streams import Streams, draws_needed_for
from cachecast.simulation.chance import Chance
from cachecast.simulation.plan import Plan
from cachecast.simulation.visits import Visits

_NO_OUTCOMES = Outcomes.blank(0)


class Counts(NamedTuple):
    """What served requests add up to, as in `Tally`. The plan says how the rows go."""

    totals: Ints
    misses: Ints


class Caches:
    """Takes each routed request to the cache of its model."""

    def __init__(self, plan: Plan, streams: Streams, with_outcomes: bool) -> None:
        self._plan = plan
        self._streams = streams
        self._chance = Chance(plan, streams)
        self._with_outcomes = with_outcomes
        rules = [planned.rules for planned in plan.models]
        routed = plan.caches > 1 or plan.has_cache_keys
        self._caches = [kind_of(each).new_cache(routed) for each in rules]
        self._visits = [Visits(each) for each in rules if plan.tracks_visits]
        self._miss_rates = np.array([planned.miss_rates for planned in plan.models])
        self._has_random_lifetime = any(each.has_random_lifetime for each in rules)
        self._draws_needed = max(map(draws_needed_for, self._miss_rates.ravel().tolist()))

    def serve(self, batch: Batch, counts: Counts) -> Outcomes:
        """Adds the batch to the counts, and returns its outcomes if those were asked for."""
        if self._miss_rates.any():
            self._set_miss_rates(batch)
        if self._leaves_to_chance(batch.requests):
            self._draw_misses(batch.requests)
        if len(self._caches) == 1:
            return self._serve_model(0, batch, counts)
        outcomes = self._room_for_outcomes(batch.requests.size)
        for model in numbers_in(batch.requests.model):
            rows = np.flatnonzero(batch.requests.model == model)
            model_outcomes = self._serve_model(model, batch.take(rows), counts)
            if self._with_outcomes:
                outcomes.put(rows, model_outcomes)
        return outcomes

    @property
    def is_random(self) -> bool:
        """Returns whether other draws could have given other hits. Most draws settle nothing."""
        return self._streams.used and any(cache.has_gambled for cache in self._caches)

    def lifespan(self, model: int, prefix: int, machine: int, now: float) -> Lifespan | None:
        """Returns the lifespan of the prefix's entry, or None if it has none that is alive."""
        return self._caches[model].lifespan(prefix, machine, now)

    def _set_miss_rates(self, batch: Batch) -> None:
        """Gives each request its model's `miss_rate`, except where a log has settled it."""
        requests = batch.requests
        continues = requests.conversation > 0
        if continues.any():
            # A first call has only a shared head to read, as a lone request has.
            sent_so_far = np.cumsum(np.append(False, has_flag(batch.stops, SENT)))
            has_history = sent_so_far[requests.end] > sent_so_far[requests.first]
            continues &= has_history | requests.is_ping
        rates = self._miss_rates[requests.model, continues.view(np.uint8)]
        requests.miss_rate = np.where(requests.has_own_miss_rate, requests.miss_rate, rates)

    def _leaves_to_chance(self, requests: Outgoing) -> bool:
        """Returns whether a hit of these requests can depend on a draw."""
        has_miss_rate = self._miss_rates.any() or self._plan.log_files
        return self._has_random_lifetime or bool(has_miss_rate and requests.miss_rate.any())

    def _draw_misses(self, requests: Outgoing) -> None:
        """Sets the `miss_draw` of each request, except where a log has settled it."""
        if not requests.is_fated.any():
            requests.miss_draw = self._chance.uniform(requests, "chance", self._draws_needed)
        elif not requests.is_fated.all():
            rows = np.flatnonzero(~requests.is_fated)
            draws = requests.miss_draw.copy()
            draws[rows] = self._chance.uniform(requests.take(rows), "chance", self._draws_needed)
            requests.miss_draw = draws

    def _serve_model(self, model: int, batch: Batch, counts: Counts) -> Outcomes:
        """Does what `serve` does, for a batch whose requests all go to this model."""
        if self._visits:
            batch = self._visits[model].with_earlier_calls(batch)
        requests = batch.requests
        outcomes = self._room_for_outcomes(requests.size)
        long_prompts = self._plan.models[model].tariff.long_prompts
        cache = self._caches[model]
        cache.reserve_slots(self._plan.prompts.slots)
        cache.serve(
            KernelRequests(
                time=requests.time,
                ready_after=requests.ready_after,
                prefill=requests.prefill,
                first=requests.first,
                end=requests.end,
                output=requests.output,
                machine=requests.machine,
                row=self._tally_rows(model, requests),
                miss_rate=requests.miss_rate,
                miss_draw=requests.miss_draw,
                stops=batch.stops,
            ),
            Tally(counts.totals, counts.misses, long_prompts, outcomes),
        )
        return outcomes

    def _tally_rows(self, model: int, requests: Outgoing) -> Ints:
        """Returns each request's row of the tally, as `Plan.tally_shape` lays the rows out.

        It is the row for a short prompt. The kernel moves a long prompt on to its band.
        """
        plan = self._plan
        planned = plan.models[model]
        rows = planned.tariff.first_bands(requests.time)
        if planned.first_band:
            rows = rows + planned.first_band
        if plan.has_pings:
            rows = rows + requests.is_ping * plan.prices.bands
        if plan.grouping:
            rows = rows + plan.grouping.groups(requests) * 2 * plan.prices.bands
        return rows

    def _room_for_outcomes(self, size: int) -> Outcomes:
        if self._with_outcomes:
            return Outcomes.unfilled(size)
        return _NO_OUTCOMES
