"""What a log's requests were billed, each by its own model, date and length."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cachecast.billing.peaks import peak_hours
from cachecast.billing.prices import PriceTable
from cachecast.billing.tariff import Calendar, priced_together, tariff_of
from cachecast.cache.usage import CLASSES, LONG_WRITE, READ, UNCACHED, WRITE
from cachecast.core.arrays import Bools, Floats, Ints, zeros
from cachecast.core.quantities import DAY, HOUR, MOST_TOKENS
from cachecast.logs.combined import CombinedLog
from cachecast.providers.model import Model
from cachecast.replaying.models import are_grids
from cachecast.traffic.context import A_MONDAY

_HOURS_IN_DAY = 24
# OpenRouter cuts its costs off at a millionth of a dollar.
_SMALLEST_COST = 1e-6


def calendar_of(log: CombinedLog) -> Calendar:
    """Returns when a log's requests were sent. One without dates is priced as a scenario is."""
    if log.start is None:
        return Calendar(A_MONDAY, is_assumed=True, even_seconds=float(log.time[-1]) + 1)
    return Calendar(log.start, dated_seconds=float(log.time[-1]))


@dataclass(frozen=True)
class Bill:
    """Some logged rows, which may be sums, and a model for each that they name."""

    log: CombinedLog
    models: Sequence[Model]

    @property
    def prices(self) -> PriceTable:
        """Returns the prices of all its models."""
        return self._priced[0]

    @property
    def bands(self) -> Ints:
        """Returns each row's band among the prices."""
        return self._priced[1]

    @cached_property
    def has_price(self) -> Bools:
        """Returns which rows went to a model with a price. The others cost nothing here."""
        return np.array([model.has_price for model in self.models]).take(self.log.requests.model)

    @property
    def is_charged(self) -> Bools:
        """Returns which rows have both the provider's usage and a price."""
        return self.log.requests.is_billed & self.has_price

    @cached_property
    def _priced(self) -> tuple[PriceTable, Ints]:
        log, requests = self.log, self.log.requests
        calendar = calendar_of(log)
        if calendar.dated_seconds is not None and self.spans_peak_hours.any():
            calendar = calendar._replace(dated_seconds=calendar.dated_seconds + DAY)
        tariffs = [tariff_of(model, calendar) for model in self.models]
        lengths = self._prompt_lengths()
        prices, bands = priced_together(tariffs, requests.model, log.time, lengths)
        # A day's sum gets a band of its own, with the mean prices of that day.
        tables = [prices]
        for row in np.flatnonzero(self.spans_peak_hours).tolist():
            hours = np.full(_HOURS_IN_DAY, row)
            times = log.time[hours] + np.arange(_HOURS_IN_DAY) * HOUR
            _, hourly = priced_together(tariffs, requests.model[hours], times, lengths[hours])
            bands[row] = prices.bands + len(tables) - 1
            tables.append(prices.mean_of(hourly))
        return PriceTable.joined(tables), bands

    def _prompt_lengths(self) -> Ints:
        """Returns the length by which each row is priced. A sum's is its mean, if that is known."""
        requests = self.log.requests
        if not requests.is_sum.any():
            return requests.prompt_tokens
        mean = requests.prompt_tokens // requests.summed.clip(1) * (requests.summed > 0)
        of_sum = np.where(requests.is_long, MOST_TOKENS, mean)
        return np.where(requests.is_sum, of_sum, requests.prompt_tokens)

    @cached_property
    def spans_peak_hours(self) -> Bools:
        """Returns which rows are a day's sums on a model whose price depends on the hour."""
        requests = self.log.requests
        if not requests.is_sum.any() or (requests.micros % int(DAY * 1e6)).any():
            return zeros(requests.size, np.bool_)
        has_peaks = np.array([peak_hours(model) is not None for model in self.models])
        return np.asarray(requests.is_sum & has_peaks[requests.model])

    def tokens_by_group(self, groups: Ints) -> Floats:
        """Returns the tokens by group, band and class, where `groups` has each row's group."""
        requests, bands = self.log.requests, self.prices.bands
        cells = groups * bands + self.bands
        tokens = np.zeros((groups.max() + 1, bands, CLASSES))
        for token_class, counts in enumerate(requests.usage.T):
            sums = np.bincount(cells, counts * self.is_charged, minlength=tokens[..., 0].size)
            tokens[..., token_class] = sums.reshape(-1, bands)
        return tokens

    def costs(self, usage: Ints | None = None) -> Floats:
        """Returns what each row's tokens cost, or would cost if they were this `usage`."""
        if usage is None:
            usage = self.log.requests.usage
        tokens = np.zeros((len(usage), CLASSES))
        tokens[:, : usage.shape[1]] = usage * self.is_charged[:, None]
        return self.prices.cost_of_each(tokens, self.bands)

    def costs_with(self, old: int, new: int) -> Floats:
        """Returns what each row's tokens would cost if those of one class were of another."""
        usage = self.log.requests.usage.copy()
        usage[:, new] += usage[:, old]
        usage[:, old] = 0
        return self.costs(usage)

    @cached_property
    def search_costs(self) -> Floats:
        """Returns what each row's searches cost, as far as they have a price."""
        prices = np.array([model.search_price or 0 for model in self.models])
        return np.asarray(self.log.requests.searches * prices[self.log.requests.model])

    def with_writes_settled(self) -> "Bill":
        """Returns the bill with writes only on the models that have them, and those it can infer.

        Some tools log the misses of a cache without breakpoints as writes. OpenRouter logs no
        writes, but it says what they added to the cost.
        """
        requests = self.log.requests
        are_misses = requests.usage[:, WRITE] * are_grids(self.models)[requests.model]
        written = -are_misses
        if requests.cache_cost.any():
            written += self._writes_by_their_cost()
        if not written.any():
            return self
        requests = requests.copy()
        requests.usage = requests.usage.copy()
        requests.usage[:, WRITE] += written
        requests.usage[:, UNCACHED] -= written
        return Bill(replace(self.log, requests=requests), self.models)

    def _writes_by_their_cost(self) -> Ints:
        requests = self.log.requests
        as_logged = self.costs()
        paid_for_writes = requests.cache_cost + self.costs_with(READ, UNCACHED) - as_logged
        if_all_written = self.costs_with(UNCACHED, WRITE) - as_logged
        has_writes = (
            (requests.cache_cost != 0) & (if_all_written > 0) & (paid_for_writes > _SMALLEST_COST)
        )
        has_writes &= ~requests.usage[:, [WRITE, LONG_WRITE]].any(axis=1)
        share = np.divide(
            paid_for_writes, if_all_written, out=np.zeros(requests.size), where=has_writes
        )
        return np.asarray((share.clip(0, 1) * requests.usage[:, UNCACHED]).round(), np.int64)
