"""Which of several models is cheapest for logged requests."""

from pathlib import Path

from cachecast.core.errors import InputError
from cachecast.core.wording import option
from cachecast.experiment.runner import Runner
from cachecast.logs.locating import pipes_kept
from cachecast.providers import catalogue
from cachecast.replaying.ledger import Ledger
from cachecast.replaying.logs import Logs
from cachecast.replaying.remarks import remarks_on
from cachecast.scenario.document import Change
from cachecast.scenario.schema import LogSetup
from cachecast.studies.compare.findings import Compared
from cachecast.studies.compare.limits import on_the_bill, on_what_is_not_compared
from cachecast.studies.compare.names import check_names
from cachecast.studies.compare.ranking import Entry, each_that_fits, ranked
from cachecast.studies.optimize.logs.space import LogSpace
from cachecast.studies.optimize.logs.study import caveats_on, log_advice
from cachecast.studies.optimize.outcome import measured
from cachecast.studies.results.billed import add_what_is_not_simulated, all_charges
from cachecast.studies.results.columns import ratio
from cachecast.studies.results.findings import Findings
from cachecast.studies.results.notes import on_unchecked

_PURPOSE = "a comparison of models"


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
    of_the_logs = Findings(rows=[], name=setup.name)
    caveats = {}

    def entry(name: str) -> Entry:
        own = setup.changed([Change("model", name, option("models"))])
        # Bodies without usage are counted for the model as they are read.
        ledger = Ledger.read(paths, own)
        logs = Logs.of(ledger, own, _PURPOSE)
        advice = log_advice(logs, own, runner)
        add_what_is_not_simulated(advice.outcome.rows, ledger)
        if not of_the_logs.inputs:
            remarks = remarks_on(ledger)
            of_the_logs.inputs, of_the_logs.notes = logs.log.inputs, remarks.notes
            of_the_logs.caveats = [*remarks.caveats, *on_what_is_not_compared(ledger)]
        caveats[name] = caveats_on(advice)
        return Entry.advised(name, advice)._replace(workloads=[])

    with pipes_kept(paths):
        entries, refusals = each_that_fits(names, entry)
        today = _as_logged(paths, setup, runner)
    for each in entries:
        each.row["token_scale"] = ratio(each.prompt_tokens, (today or each).prompt_tokens)
    found = ranked(entries, today, refusals)
    if today:
        found.caveats += on_the_bill(today)
    found.caveats += [*of_the_logs.caveats, *caveats[found.rows[0]["variant"]]]
    found.notes[:0] = [*on_unchecked(setup), *of_the_logs.notes]
    found.name, found.setup, found.inputs = setup.name, setup, of_the_logs.inputs
    return found


def _as_logged(paths: list[Path], setup: LogSetup, runner: Runner) -> Entry | None:
    """Returns the logs' requests on their own models, or None if those have no price."""
    try:
        ledger = Ledger.read(paths, setup)
        logs = Logs.of(ledger, setup, _PURPOSE)
    except InputError:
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
