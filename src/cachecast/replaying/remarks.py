"""What a reader must know of a bill: what it lacks, and where the log itself says otherwise."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from cachecast.cache.usage import LONG_WRITE, READ, WRITE
from cachecast.core import wording
from cachecast.core.arrays import previous_alike
from cachecast.core.errors import either, nearest
from cachecast.core.money import money
from cachecast.core.quantities import counted, time_text
from cachecast.core.secrets import may_be_shown
from cachecast.logs.combined import CombinedLog
from cachecast.logs.models import shown_name
from cachecast.logs.options import LogOptions
from cachecast.logs.rows import LoggedRequests
from cachecast.providers import catalogue, names, price_list
from cachecast.providers.model import Model
from cachecast.replaying.bill import Bill
from cachecast.replaying.ledger import Ledger
from cachecast.replaying.reconstruction import ROUNDING
from cachecast.replaying.stated_cost import WORTH_A_MENTION, against_the_stated_cost
from cachecast.replaying.threads import NONE
from cachecast.scenario.schema import LogSetup

_MOST_MODELS_NAMED = 12
_MOST_CAVEATS = 2
_LONG_PROMPT = 200_000
# So many totals would not match the row before them by chance.
_SHOWS_A_SESSION = 0.25


@dataclass(frozen=True)
class Remarks:
    """Sentences on a bill."""

    caveats: list[str]
    """These belong beside the answer."""
    notes: list[str]


def remarks_on(ledger: Ledger) -> Remarks:
    """Returns all that is to be said of how the logs were read and priced."""
    whole = ledger.whole
    losses = [note for bill in ledger.bills for note in _unpriced_charges(bill)]
    notes = [*_unpriced_notes(ledger.unpriced), *_moved_notes(ledger.moved), *losses]
    caveats = []
    if ledger.unpriced:
        caveats.append(_partial(ledger))
    if ledger.moved:
        caveats.append(_on_moved(ledger.moved))
    if losses or whole.losses:
        first, *later = [*whole.losses, *losses]
        more = f" The notes have {len(later)} more." if later else ""
        caveats.append(f"The bill may be too low. {first}{more}")
    if whole.excesses:
        caveats.append(f"The bill may be too high. {whole.excesses[0]}")
    others = [note for bill in ledger.bills for note in _mispricings(bill, ledger.options)]
    if gap := against_the_stated_cost(ledger):
        others.insert(0, gap)
    caveats += others[:_MOST_CAVEATS]
    notes += others
    notes += [note for bill in ledger.bills for note in _pricing_notes(bill)]
    return Remarks(caveats, list(dict.fromkeys([*notes, *whole.notes])))


def spacing_caveat(log: CombinedLog, setup: LogSetup) -> list[str]:
    """Returns what advice on lifetimes rests on, if the log has no times."""
    if log.assumed_gap is None or log.requests.size < 2 or setup.traffic:
        return []
    return [
        f"Requests without times were taken to come {time_text(log.assumed_gap)} apart, and any "
        "advice on lifetimes rests on that."
    ]


def _partial(ledger: Ledger) -> str:
    assert ledger.unpriced
    share = ledger.unpriced.requests.usage.sum() / max(ledger.whole.requests.usage.sum(), 1)
    models = _names_in(ledger.unpriced)
    if not ledger.bills:
        return f"The bill is partial, and shows only tokens, since there is no price for {models}."
    tokens = f", with {share:.0%} of the tokens" if share >= WORTH_A_MENTION else ""
    return f"The bill is partial: there is no price for {models}{tokens}."


def _names_in(log: CombinedLog) -> str:
    names = list(dict.fromkeys(map(shown_name, log.models)))
    return either(names, "and") if len(names) <= 2 else f"{len(names)} models"


def _on_moved(log: CombinedLog) -> str:
    requests = counted(log.requests.least_count, "request")
    return (
        f"There is no price for {_names_in(log)}, so the bill lacks {requests} that the cost on "
        "another model includes. The two cannot be compared."
    )


def _moved_notes(log: CombinedLog | None) -> Iterator[str]:
    """Yields each model without a price whose requests go to another, and what that rests on."""
    if log is None:
        return
    yield from _models_without_a_price(log)
    yield (
        f"Assumed: a text has as many tokens on any other model as on {_names_in(log)}, whose way "
        "of counting is not known. To say which listed model one is, add "
        f"{wording.setting('log.models', '{NAME: LISTED}')}"
    )


def _unpriced_notes(log: CombinedLog | None) -> Iterator[str]:
    """Yields each model without a price, and how to give it one."""
    if log is None:
        return
    yield from _models_without_a_price(log)
    hints = []
    if any(model.name for model in log.models):
        hints.append(wording.setting("log.models", "{NAME: LISTED}"))
    if not all(model.name for model in log.models):
        hints.append(wording.option("model"))
    yield (
        "Their tokens are counted, but they add nothing to the cost. To say which listed model "
        f"one is, add {either(hints)}"
    )


def _models_without_a_price(log: CombinedLog) -> Iterator[str]:
    """Yields each of the log's models, with its requests."""
    shown = np.array(list(map(shown_name, log.models)))[log.requests.model]
    distinct = list(dict.fromkeys(shown.tolist()))
    for name in distinct[:_MOST_MODELS_NAMED]:
        own = log.only(shown == name)
        noun = "row" if own.requests.is_sum.any() and not own.requests.summed.any() else "request"
        place = f"{own.files[own.requests.file[0]].name}:{own.requests.line[0]}"
        note = f"No price for {name}: {counted(own.requests.least_count, noun)}, first at {place}."
        bare = names.comparable(names.spelling(name).bare)
        if close := nearest(bare, catalogue.model_names(), cutoff=0.9):
            note += f" Is it {close[0]}?"
        yield note
    if len(distinct) > _MOST_MODELS_NAMED:
        yield f"No price for {len(distinct) - _MOST_MODELS_NAMED:,} more models."


def _unpriced_charges(bill: Bill) -> Iterator[str]:
    """Yields each charge that the log shows or implies, and that the bill lacks."""
    requests = bill.log.requests
    for number, model in enumerate(bill.models):
        own = requests.take(requests.model == number)
        if own.searches.any() and model.search_price is None:
            searches = f"{int(own.searches.sum()):,}"
            yield f"Web searches ({searches}) have no listed price on {model.name}."
        needs_writes = model.rules.has_breakpoints and not model.rules.offer.is_rented
        # Some APIs leave out a count of 0, so only a file that never has one shows a gap.
        files_with_writes = own.file[own.usage[:, [WRITE, LONG_WRITE]].any(axis=1)]
        is_in_doubt = own.lacks_write_count & ~np.isin(own.file, files_with_writes)
        if needs_writes and own.usage[is_in_doubt, READ].any():
            yield f"The log counts no writes for {model.name}, so they are billed as plain input."


def _pricing_notes(bill: Bill) -> Iterator[str]:
    """Yields what was assumed in pricing some rows."""
    requests = bill.log.requests
    if requests.cache_cost.any() and requests.usage[:, WRITE].any():
        yield "Assumed: the writes are those that explain `cost_cache`, at the short lifetime."
    if bill.spans_peak_hours.any():
        yield "Assumed: where prices depend on the hour, a day's tokens were spread evenly over it."
    if (bill.search_costs > 0).any():
        yield (
            f"The costs include {money(bill.search_costs.sum())} for web searches, which is "
            "taken to be the same under every change."
        )


def _mispricings(bill: Bill, options: LogOptions) -> Iterator[str]:
    """Yields what may make the bill too high as well as too low."""
    requests = bill.log.requests
    for logged, model in zip(bill.log.models, bill.models, strict=True):
        if not model.has_price:
            continue
        for word in model.unpriced_tiers(logged.tier):
            tier = word if word.isidentifier() and may_be_shown(word) else "logged"
            yield f"{model.name} has no price for the {tier} tier, and is billed as standard."
        if logged.name and model.listing and not options.is_listed(logged):
            yield f"{shown_name(logged)} has no price, and is billed as {model.name}."
        is_undated = bill.log.start is None and bill.log.is_billed and not model.prices.as_of
        if is_undated and model.listing and _has_changed_price(model):
            yield f"The log has no dates, and {model.name} has had other prices than today's."
    if bill.log.formats == {"usage"} and _may_be_totals(requests.take(~requests.is_sum)):
        yield (
            "Most rows are priced as one very long prompt each. If they are totals, add "
            f"{wording.setting('log.format', 'totals')}."
        )


def _may_be_totals(requests: LoggedRequests) -> bool:
    """Returns whether the rows are very long, and do not read each other as calls do."""
    lengths = requests.prompt_tokens
    if not len(lengths) or np.median(lengths) <= _LONG_PROMPT:
        return False
    previous = previous_alike(requests.thread)
    reads_previous = np.abs(requests.usage[:, READ] - lengths[previous]) < ROUNDING
    return bool((reads_previous & (previous != NONE)).mean() < _SHOWS_A_SESSION)


def _has_changed_price(model: Model) -> bool:
    """Returns whether a model's input had another price at some time in the last two years."""
    assert model.listing
    dates = [catalogue.default_date() - timedelta(weeks=weeks) for weeks in range(0, 104, 4)]
    return len({price_list.steps(model.listing, date, {})[0].input for date in dates}) > 1
