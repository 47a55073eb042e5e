"""The closed form alone, for one prefix and each lifetime on offer."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

from cachecast.analytic.cost import ClosedForm, poisson_rate_for
from cachecast.analytic.theory import Expected, theory
from cachecast.billing.peaks import hours_at, peak_hours
from cachecast.billing.prices import PriceTable
from cachecast.billing.tariff import Tariff, tariff_of
from cachecast.cache import usage
from cachecast.core import wording
from cachecast.core.arrays import Floats
from cachecast.core.errors import InputError
from cachecast.core.notes import ASSUMED
from cachecast.core.outlook import ENDS, Doubt, Outlook
from cachecast.core.quantities import (
    MONTH,
    MOST_TOKENS,
    POSITIVE,
    Count,
    Rate,
    Seconds,
    Share,
    Tokens,
    time_text,
)
from cachecast.core.settings import Settings
from cachecast.providers import catalogue
from cachecast.providers.catalogue import Use
from cachecast.providers.model import Model
from cachecast.scenario.document import Change, Document
from cachecast.scenario.parts import parts_of
from cachecast.scenario.schema import Scenario
from cachecast.studies.results.basis import assumption_notes, prices_notes
from cachecast.studies.results.columns import bill_columns, ends_columns, finished
from cachecast.studies.results.findings import Findings, Row
from cachecast.traffic.context import Context

_SETTABLE = ("rules", "prices", "token_scale", "latency", "routing", "name")


class Question(Settings):
    """The arguments of an estimate."""

    model: str
    prefix: Annotated[Tokens, POSITIVE]
    suffix: Tokens = 0
    output: Tokens = 0
    rate: Annotated[Rate, POSITIVE] | None = None
    duration: Annotated[Seconds, POSITIVE] | None = None
    requests: Annotated[Count, POSITIVE] | None = None
    hit_rate: Share | None = None

    @model_validator(mode="after")
    def _says_how_many(self) -> Self:
        rate, requests, duration = map(wording.option, ["rate", "requests", "duration"])
        if not (self.rate or self.requests):
            raise InputError(f"give {rate}, like 5000/month, or {requests}")
        if self.rate and self.requests and self.duration:
            raise InputError(f"give two of {rate}, {requests} and {duration}; they fix the third")
        return self

    @property
    def period(self) -> float:
        """Returns the seconds within which the requests are sent."""
        if self.requests and self.rate:
            return self.requests / self.rate
        return self.duration or MONTH

    @property
    def count(self) -> float:
        """Returns the number of requests."""
        return self.requests or (self.rate or 0) * self.period

    @property
    def is_timeless(self) -> bool:
        """Returns whether it only prices so many requests at a given hit rate."""
        return self.hit_rate is not None and not (self.rate or self.duration)


@dataclass(kw_only=True)
class Estimate(Findings):
    """A row for each lifetime, the default first."""

    rate_period: float | None
    """The seconds in the unit of the user's rate, if they gave one."""


def estimate(arguments: dict[str, object], changes: list[Change]) -> Estimate:
    """Returns the cost at the given hit rate, or at that of Poisson arrivals."""
    question = _question(arguments)
    for change in changes:
        if change.key.partition(".")[0] not in _SETTABLE:
            raise InputError(
                f"{change.origin} {change.key}: estimate can set only {', '.join(_SETTABLE)}"
            )
    scenario = Scenario.from_document(Document(_scenario(question)).changed(changes))
    use = Use(markers=[True])
    with scenario.locating():
        model = catalogue.resolve(question.model, scenario.rules, scenario.prices, use)
    tariff = tariff_of(model)
    rows = [_ranged_row(question, scenario, model, tariff, life) for life in model.rules.lifetimes]
    return Estimate(
        rows=rows,
        notes=_notes(question, model, tariff, is_cached=bool(rows[0]["cacheable_tokens"])),
        name=scenario.name,
        doubts=_doubts(question, model),
        period=None if question.is_timeless else question.period,
        rate_period=question.rate.period if question.rate else None,
    )


def _doubts(question: Question, model: Model) -> set[Doubt]:
    doubts = set()
    if question.hit_rate is None:
        doubts.add(Doubt.CHANCE_MISSES)
    if peak_hours(model):
        doubts.add(Doubt.TIME_OF_DAY)
    return doubts


def _question(arguments: dict[str, object]) -> Question:
    """Returns the checked arguments, or raises an InputError that names the faulty option."""
    try:
        return Question.parse(arguments)
    except InputError as error:
        options = [wording.option(str(key)) for key in error.path]
        raise InputError(": ".join([*options, str(error)])) from None


def _scenario(question: Question) -> dict[str, object]:
    """Returns the question as a scenario, with Poisson arrivals and writes readable at once."""
    return {
        "model": question.model,
        "traffic": {"kind": "poisson", "rate": f"{question.count / question.period}/s"},
        "prompt": [
            {"name": "prefix", "tokens": question.prefix, "cache": True},
            {"name": "suffix", "tokens": question.suffix, "per": "request"},
        ],
        "output_tokens": question.output,
        "auto_cache": False,
        "latency": {"first_token": 0},
    }


def _notes(question: Question, model: Model, tariff: Tariff, is_cached: bool) -> list[str]:
    notes = []
    if not is_cached and not model.rules.is_off:
        minimum = model.rules.min_tokens
        notes.append(
            f"The prefix is under the minimum of {minimum:,} tokens, so nothing is cached."
        )
    if question.hit_rate is None:
        run = wording.command("run")
        notes.append(
            f"{ASSUMED}: requests come at random (Poisson) times and share one prefix. {run} "
            "simulates other traffic."
        )
    if model.auto_cache and model.rules.has_breakpoints:
        notes.append(f"{ASSUMED}: requests use explicit mode, with a breakpoint after the prefix.")
    if question.hit_rate is not None:
        model = model.without_chance_misses()  # the user's hit rate has them in it
    return [*notes, *prices_notes([(model, tariff)], at_mean_hour=True), *assumption_notes([model])]


def _ranged_row(
    question: Question, scenario: Scenario, model: Model, tariff: Tariff, lifetime: float
) -> Row:
    """Returns the likely row of a lifetime, with its cost at both ends of what is not known."""
    row = _row(question, scenario, model.under(Outlook.LIKELY), tariff, lifetime)
    seconds = None if question.is_timeless else question.period
    ends = [
        _row(question, scenario, model.under(end), hours_at(end, tariff, seconds), lifetime)
        for end in ENDS
    ]
    return row | ends_columns(row, [(end["cost"], end["cost_without_cache"]) for end in ends])


def _row(
    question: Question, scenario: Scenario, model: Model, tariff: Tariff, lifetime: float
) -> Row:
    """Returns the row of results for a prefix that is stored with this lifetime."""
    rules = model.rules
    is_long = lifetime != rules.lifetimes[0]
    if is_long:
        scenario = scenario.changed([Change("prompt.prefix.cache", "long", origin="")])
    expected = theory(parts_of(scenario)[0], model)
    miss_class = usage.LONG_WRITE if is_long else usage.WRITE
    if not rules.has_breakpoints:
        miss_class = usage.UNCACHED
    per_request = _one_request(question, scenario, model, _hit_rate(question, expected), miss_class)
    prices = tariff.mean_prices(round(per_request[0, usage.INPUT].sum()))

    no_pings = 0 * per_request
    row = bill_columns(per_request * question.count, no_pings, prices, question.hit_rate)
    row |= _break_even(prices, per_request[:, usage.CACHEABLE], miss_class, lifetime + rules.grace)
    row["variant"] = time_text(lifetime)
    if len(rules.curve) > 1:  # entries die by chance, so no one time names the row
        row["variant"] = rules.retention or "automatic"
    row["model"] = model.name
    row["request_hit_rate"] = row["hit_rate"] if rules.has_breakpoints else None
    if not question.is_timeless:
        row["elapsed"] = question.period
    if expected and not question.is_timeless:
        row["analytic_hit_rate"] = row["poisson_hit_rate"] = expected.hit_rate
        row["analytic_cost"] = question.count * float(prices.cost(np.array([expected.tokens])))
    return finished(row)


def _hit_rate(question: Question, expected: Expected | None) -> float:
    """Returns the user's hit rate, or else theory's. Raises InputError if there is neither."""
    if question.hit_rate is not None:
        return question.hit_rate
    if expected is None:
        raise InputError(
            f"no closed form gives the hit rate here; give {wording.option('hit_rate')}, or use "
            f"{wording.command('run')}"
        )
    return expected.hit_rate


def _one_request(
    question: Question, scenario: Scenario, model: Model, hit_rate: float, miss_class: int
) -> Floats:
    """Returns the totals of a mean request, in one band. A miss is billed as `miss_class`."""
    sizes = np.array([question.prefix, question.suffix, question.output])
    prefix, suffix, output = Context(token_scale=scenario.token_scale).scaled(sizes)
    if prefix + suffix > MOST_TOKENS:
        raise InputError(
            f"a prompt of {prefix + suffix:,} tokens is past the limit of {MOST_TOKENS:,}"
        )
    model.check_prefix(prefix)
    cacheable = prefix if prefix >= model.rules.min_tokens else 0
    totals = np.zeros(usage.TOTALS_WIDTH)
    totals[usage.REQUESTS] = 1
    totals[usage.CACHEABLE] = cacheable
    totals[usage.READ] = cacheable * hit_rate
    totals[usage.UNCACHED] = prefix + suffix - cacheable
    totals[miss_class] += cacheable * (1 - hit_rate)
    totals[usage.OUTPUT] = output
    # A write goes unread if the next request misses too.
    totals[usage.UNREAD_WRITE] = totals[usage.WRITE] * (1 - hit_rate)
    totals[usage.UNREAD_LONG_WRITE] = totals[usage.LONG_WRITE] * (1 - hit_rate)
    return totals[None]


def _break_even(prices: PriceTable, cacheable: Floats, miss_class: int, lifetime: float) -> Row:
    """Returns the hit rate, and the rate of Poisson arrivals, above which caching pays."""
    costs = prices.cost_in_each_class(cacheable)
    form = ClosedForm(
        all_written=costs[miss_class],
        all_read=costs[usage.READ],
        uncached=costs[usage.UNCACHED],
        rest=0,
    )
    if form.break_even is None:
        return {"break_even_hit_rate": None, "break_even_rate": None}
    rate = abs(poisson_rate_for(form.break_even, lifetime))
    return {"break_even_hit_rate": form.break_even, "break_even_rate": rate}
