"""Which of several models is cheapest for logged requests."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from cachecast.core import progress
from cachecast.core.errors import InputError
from cachecast.core.wording import option
from cachecast.experiment.runner import Runner
from cachecast.logs.locating import pipes_kept
from cachecast.providers import catalogue
from cachecast.replaying.ledger import Ledger
from cachecast.replaying.logs import Logs
from cachecast.replaying.models import serving_models
from cachecast.replaying.remarks import Remarks, remarks_on
from cachecast.scenario.document import Change
from cachecast.scenario.schema import LogSetup
from cachecast.studies.compare.findings import Compared
from cachecast.studies.compare.limits import (
    allow_for_same_counts,
    on_the_bill,
    on_what_is_not_compared,
)
from cachecast.studies.compare.names import check_names
from cachecast.studies.compare.ranking import Entry, each_that_fits, ranked
from cachecast.studies.optimize.logs.space import LogSpace
from cachecast.studies.optimize.logs.study import caveats_on, log_advice
from cachecast.studies.optimize.outcome import measured
from cachecast.studies.results.billed import add_what_is_not_simulated, all_charges
from cachecast.studies.results.columns import ratio
from cachecast.studies.results.notes import on_unchecked

_PURPOSE = "a comparison of models"


class _Tried(NamedTuple):
    """One model at its best, and what is to be said of the logs as they were read for it."""

    entry: Entry
    caveats: list[str]
    notes: list[str]
    inputs: list[Path]
    counts_text: bool
    """The logs are bodies without usage, which are counted for the model as they are read."""


def compare_logs(paths: list[Path], setup: LogSetup, names: list[str], runner: Runner) -> Compared:
    """Returns each model at its best, with all the logged requests sent to it.

    A choice of model is for the future, so the prices are today's unless the user names a date.
    """
    if setup.model is not None:
        raise InputError(f"{option('set')} model: name the models in {option('models')}")
    check_names(names)
    if setup.prices.as_of is None:
        date = f"{catalogue.default_date():%Y-%m-%d}"
        setup = setup.changed([Change("prices.as_of", date, origin="")])
    with pipes_kept(paths):
        with progress.part(0.03):
            today = _as_logged(paths, setup, runner)
        tries, refusals = each_that_fits(
            names, partial(_tried, paths, setup, runner, has_own_prices=today is not None)
        )
    for each in tries:
        tokens = each.entry.prompt_tokens
        each.entry.row["token_scale"] = today and ratio(tokens, today.prompt_tokens)
    found = ranked([each.entry for each in tries], today, refusals)
    cheapest = min(tries, key=lambda each: each.entry.row["cost"])
    if today:
        found.caveats += on_the_bill(today)
    elif not cheapest.counts_text:
        allow_for_same_counts(found)
    found.caveats += cheapest.caveats
    found.notes[:0] = [*on_unchecked(setup), *cheapest.notes]
    found.name, found.setup, found.inputs = setup.name, setup, cheapest.inputs
    return found


def _tried(
    paths: list[Path], setup: LogSetup, runner: Runner, name: str, has_own_prices: bool
) -> _Tried:
    own = setup.changed([Change("model", name, option("models"))])
    ledger = Ledger.read(paths, own)
    logs = Logs.of(ledger, own, _PURPOSE)
    if _would_be_given_a_lifetime(logs, own):
        without_ttl = setup.changed([Change("ttl", None, origin="")])
        tried = _tried(paths, without_ttl, runner, name, has_own_prices)
        tried.entry.notes.append(f"`ttl` is left out on {name}, which has no choice of lifetime.")
        return tried
    advice = log_advice(logs, own, runner)
    add_what_is_not_simulated(advice.outcome.rows, ledger)
    entry = Entry.advised(name, advice, runner)._replace(workloads=[])
    if entry.gamble:
        add_what_is_not_simulated([entry.gamble], ledger)
    remarks = remarks_on(ledger)
    if not (has_own_prices or ledger.moved):
        # The model stands in for the logs' own, so nothing that is said of their bill holds.
        remarks = Remarks(caveats=[], notes=[*ledger.whole.losses, *ledger.whole.notes])
    return _Tried(
        entry=entry,
        caveats=[*remarks.caveats, *on_what_is_not_compared(ledger), *caveats_on(advice)],
        notes=remarks.notes,
        inputs=logs.log.inputs,
        counts_text=logs.log.has_bodies and not logs.log.is_billed,
    )


def _would_be_given_a_lifetime(logs: Logs, setup: LogSetup) -> bool:
    """Returns whether `ttl` would lengthen, for nothing, a cache that offers no such choice."""
    if not isinstance(setup.ttl, float):
        return False
    serving = serving_models(logs.log, logs.models, setup)
    return not any(model.rules.has_breakpoints for model in serving)


def _as_logged(paths: list[Path], setup: LogSetup, runner: Runner) -> Entry | None:
    """Returns the logs' requests on their own models, or None unless all of those have a price."""
    try:
        ledger = Ledger.read(paths, setup)
        logs = Logs.of(ledger, setup, _PURPOSE)
    except InputError:
        return None
    if ledger.unpriced and not ledger.unpriced.requests.is_sum.all():
        return None
    outcome = measured(LogSpace(logs.reconstruction(), setup), {}, runner)
    add_what_is_not_simulated(outcome.rows, ledger)
    today = Entry.as_it_is(outcome)
    if not logs.log.is_billed:
        return today
    # Savings are told against the bill, which no setting and no error of the replay can raise.
    bill = dict.fromkeys(
        ["cost", "cost_low", "cost_high"], all_charges(ledger).billed["billed_cost"]
    )
    return today._replace(unchanged=today.unchanged | bill)
