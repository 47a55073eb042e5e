"""The closed form alone, for one prefix and each lifetime on offer."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

from cachecast import billing
from cachecast.analytic.cost import ClosedForm, poisson_rate_for
from cachecast.analytic.theory import theory
from cachecast.cache import records as r
from cachecast.core.errors import InputError
from cachecast.core.quantities import (
    MONTH,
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
from cachecast.providers.catalogue import Model, Use
from cachecast.scenario.document import Change, Document
from cachecast.scenario.parts import parts_of
from cachecast.scenario.schema import Scenario
from cachecast.studies.results.columns import bill_columns, finished
from cachecast.studies.results.findings import Findings, Row
from cachecast.studies.results.notes import ASSUMED, basis_notes

_SETTABLE = ("rules", "prices", "token_scale", "latency", "routing", "name")


class Question(Settings):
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
        if not (self.rate or self.requests):
            raise InputError("give --rate, like 5000/month, or --requests")
        if self.rate and self.requests and self.duration:
            raise InputError("give two of --rate, --requests and --duration; they fix the third")
        return self

    @property
    def period(self) -> float:
        return self.requests / self.rate if self.requests and self.rate else self.duration or MONTH

    @property
    def count(self) -> float:
        return self.requests or (self.rate or 0) * self.period


@dataclass(kw_only=True)
class Estimate(Findings):
    pass


def estimate(options: dict[str, object], changes: list[Change]) -> Estimate:
    try:
        question = Question.parse(options)
    except InputError as error:
        option = "".join(f"--{str(key).replace('_', '-')}: " for key in error.path)
        raise InputError(f"{option}{error}") from None
    for change in changes:
        if change.key.partition(".")[0] not in _SETTABLE:
            raise InputError(f"--set {change.key}: estimate can set only {', '.join(_SETTABLE)}")
    scenario = Scenario.from_document(Document(_scenario(question)).changed(changes))
    with scenario.document.locating():
        model = catalogue.resolve(question.model, scenario.rules, scenario.prices, Use([True]))
    tariff = billing.tariff(model)
    rows = [_row(question, scenario, model, tariff, life) for life in model.rules.lifetimes]
    notes = []
    if not rows[0]["cacheable_tokens"]:
        notes.append(
            f"The prefix is under the minimum of {model.rules.min_tokens:,} tokens, "
            "so nothing is cached."
        )
    if question.hit_rate is None:
        notes.append(
            f"{ASSUMED}: Poisson arrivals on one prefix. `cachecast run` simulates others."
        )
    if model.auto_cache and model.rules.has_breakpoints:
        notes.append(f"{ASSUMED}: explicit mode, with a breakpoint after the prefix.")
    timeless = question.hit_rate is not None and not (question.rate or question.duration)
    return Estimate(
        rows=rows,
        notes=notes + basis_notes([(model, tariff)]),
        name=scenario.name,
        period=None if timeless else question.period,
    )


def _scenario(question: Question) -> dict[str, object]:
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


def _row(
    question: Question, scenario: Scenario, model: Model, tariff: billing.Tariff, lifetime: float
) -> Row:
    rules, long = model.rules, lifetime != model.rules.lifetimes[0]
    marked = scenario.changed([Change("prompt.prefix.cache", "long" if long else True, "")])
    expected = theory(parts_of(marked)[0], model)
    hit_rate = (
        question.hit_rate if question.hit_rate is not None else expected and expected.hit_rate
    )
    if hit_rate is None:
        raise InputError("no closed form gives the hit rate here; give --hit-rate, or use `run`")
    sizes = np.array([question.prefix, question.suffix, question.output]) * scenario.token_scale
    prefix, suffix, output = np.floor(sizes + 0.5)
    cacheable = prefix if prefix >= rules.min_tokens else 0
    prices = tariff.mean(int(np.searchsorted(tariff.sizes, prefix + suffix)))

    each = np.zeros(r.TALLY_WIDTH)
    unread = r.UNCACHED if not rules.has_breakpoints else r.LONG_WRITE if long else r.WRITE
    each[[r.REQUESTS, r.CACHEABLE, r.READ, r.OUTPUT]] = 1, cacheable, cacheable * hit_rate, output
    each[r.UNCACHED] = prefix + suffix - cacheable
    each[unread] += cacheable * (1 - hit_rate)
    row = bill_columns(each[None] * question.count, prices[None], question.hit_rate)

    pays = ClosedForm._make([*prices[[unread, r.READ, r.UNCACHED]] * cacheable, 0]).break_even
    known = question.hit_rate is None or question.rate or question.duration
    row |= {
        "variant": time_text(lifetime) if len(rules.curve) == 1 else rules.retention or "automatic",
        "model": model.name,
        "elapsed": question.period if known else None,
        "request_hit_rate": row["hit_rate"] if rules.has_breakpoints else None,
        "break_even_hit_rate": pays,
        "break_even_rate": pays and poisson_rate_for(pays, lifetime + rules.grace),
    }
    if known and expected:
        row |= dict.fromkeys(["analytic_hit_rate", "poisson_hit_rate"], expected.hit_rate)
        row["analytic_cost"] = question.count * (prices @ expected.tokens)
    return finished(row)
