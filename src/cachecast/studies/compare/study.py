"""Which of several models is cheapest for a scenario or for logs."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from cachecast.core.errors import InputError
from cachecast.core.wording import option
from cachecast.experiment.runner import Runner
from cachecast.logs.locating import pipes_kept
from cachecast.providers import catalogue
from cachecast.replaying.ledger import Ledger
from cachecast.replaying.logs import Logs
from cachecast.replaying.remarks import remarks_on
from cachecast.scenario.document import Change
from cachecast.scenario.parts import parts_of
from cachecast.scenario.schema import BASELINE, LogSetup, Scenario
from cachecast.simulation.plan import Plan
from cachecast.studies.compare.findings import Compared
from cachecast.studies.compare.limits import on_what_is_not_compared
from cachecast.studies.compare.moving import is_on, moved_to
from cachecast.studies.compare.ranking import Entry, contenders, on_context_windows
from cachecast.studies.optimize.advice import Advice
from cachecast.studies.optimize.config import changes_content
from cachecast.studies.optimize.logs.space import LogSpace
from cachecast.studies.optimize.logs.study import caveats_on, log_advice
from cachecast.studies.optimize.outcome import SAME_PROMPT, Outcome, measured
from cachecast.studies.optimize.scenarios.rewriting import rewritten
from cachecast.studies.optimize.scenarios.space import ScenarioSpace
from cachecast.studies.optimize.scenarios.study import scenario_advice
from cachecast.studies.results.billed import add_what_is_not_simulated, all_charges
from cachecast.studies.results.columns import difference_from, finished, ratio
from cachecast.studies.results.findings import Findings
from cachecast.studies.results.notes import notes_on_models
from cachecast.studies.run import input_files

_MOST_MODELS = 20
_PURPOSE = "a comparison of models"


def model_names(models: str | Iterable[str]) -> list[str]:
    """Returns each name once, from a list or from text with commas. Raises InputError if none."""
    texts = [models] if isinstance(models, str) else list(map(str, models))
    names = dict.fromkeys(name.strip() for text in texts for name in text.split(","))
    names.pop("", None)
    if not 0 < len(names) <= _MOST_MODELS:
        raise InputError(f"{option('models')}: name from 1 to {_MOST_MODELS}, with commas between")
    return list(names)


def compare_scenario(
    scenario: Scenario, names: list[str], runner: Runner, stated: list[Change], target: Path | None
) -> Compared:
    """Returns each model at its best, with the scenario of the cheapest as it would be saved.

    `stated` and `target` are as for `optimize_scenario`.
    """
    baseline = scenario.changed([Change("variants", None, origin="")])
    parts = parts_of(baseline)
    _check_names([name for name in names if not any(is_on(part, name) for part in parts)])
    texts = {}

    def entry(name: str) -> Entry:
        moved = moved_to(baseline, name)
        advice = scenario_advice(moved.scenario, runner)
        changes = [*stated, Change("variants", None, origin=""), *moved.changes]
        texts[name] = partial(
            rewritten, advice.space, advice.config, moved.scenario, changes, target
        )
        found = _entry(name, advice)
        found.row["changes"][:0] = moved.sentences
        found.row["token_scale"] = _token_scale(advice.space.baseline)
        return found

    entries, refusals = _entries(names, entry)
    today = next((e for e in entries if all(is_on(p, e.row["variant"]) for p in parts)), None)
    space = ScenarioSpace(baseline)
    found = _compared(entries, today or _unchanged(measured(space, {}, runner)), refusals)
    found.name, found.period = scenario.name, space.baseline.period
    found.setup, found.inputs = baseline, input_files(scenario)
    found.scenario_text, _ = texts[found.rows[0]["variant"]]()
    return found


def compare_logs(paths: list[Path], setup: LogSetup, names: list[str], runner: Runner) -> Compared:
    """Returns each model at its best, with all the logged requests sent to it."""
    if setup.model is not None:
        raise InputError(f"{option('set')} model: name the models in {option('models')}")
    _check_names(names)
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
        return _entry(name, advice)._replace(workloads=[])

    with pipes_kept(paths):
        entries, refusals = _entries(names, entry)
        today = _as_logged(paths, setup, runner)
    for each in entries:
        each.row["token_scale"] = ratio(each.prompt_tokens, (today or each).prompt_tokens)
    found = _compared(entries, today, refusals)
    found.caveats += [*of_the_logs.caveats, *caveats[found.rows[0]["variant"]]]
    found.notes[:0] = of_the_logs.notes
    found.name, found.setup, found.inputs = setup.name, setup, of_the_logs.inputs
    return found


def _token_scale(plan: Plan) -> float:
    """Returns what the sizes in a mean request are multiplied by."""
    scales = sum(each.context.token_scale * each.requests for each in plan.workloads)
    return ratio(scales, plan.requests) or 1


def _check_names(names: list[str]) -> None:
    """Raises InputError for a model that is not listed, before any work is done."""
    for name in names:
        try:
            catalogue.resolve(name)
        except InputError as error:
            known_part = str(error).partition(" To describe your own")[0]
            raise InputError(f"{option('models')}: {known_part}") from None


def _entries(names: list[str], entry: Callable[[str], Entry]) -> tuple[list[Entry], list[str]]:
    """Returns the models that can take the traffic, and a sentence on each that cannot.

    Raises the first model's InputError if none can.
    """
    entries, errors = [], {}
    for name in names:
        try:
            entries.append(entry(name))
        except InputError as error:
            errors[name] = error
    if not entries:
        raise errors[names[0]]
    return entries, [f"{name} is left out: {error}." for name, error in errors.items()]


def _entry(name: str, advice: Advice[Any]) -> Entry:
    rows = {row["variant"]: row for row in advice.outcome.kept}
    row = advice.row_named(name)
    same_prompt = rows.get(SAME_PROMPT, rows[BASELINE])
    row["cost_unchanged"] = rows[BASELINE]["cost"]
    row["cost_with_same_prompt"] = same_prompt["cost"] if changes_content(advice.config) else None
    return Entry.of(row, advice.outcome)


def _as_logged(paths: list[Path], setup: LogSetup, runner: Runner) -> Entry | None:
    """Returns the logs' requests on their own models, or None if those have no price."""
    try:
        ledger = Ledger.read(paths, setup)
        logs = Logs.of(ledger, setup, _PURPOSE)
    except InputError:
        return None
    outcome = measured(LogSpace(logs.reconstruction(), setup), {}, runner)
    add_what_is_not_simulated(outcome.rows, ledger)
    today = _unchanged(outcome)
    if not logs.log.is_billed:
        return today
    # Savings are told against the bill, which no setting and no error of the replay can raise.
    bill = dict.fromkeys(
        ["cost", "cost_low", "cost_high"], all_charges(ledger).billed["billed_cost"]
    )
    return today._replace(unchanged=today.unchanged | bill)


def _unchanged(outcome: Outcome) -> Entry:
    return Entry.of(outcome.rows[0], outcome)


def _compared(entries: list[Entry], today: Entry | None, refusals: list[str]) -> Compared:
    entries = sorted(entries, key=lambda each: each.row["cost"])
    today_row = today.unchanged if today else None
    models = [planned for each in entries for planned in each.models]
    notes = [note for each in entries for note in each.notes]
    caveats = [*on_context_windows(entries, today), *refusals]
    if today and len(today.models) > 1:
        caveats.append(
            f"Each row sends all requests to one model, though they use {len(today.models)} now."
        )
    return Compared(
        rows=[finished(each.row | difference_from(each.row, today_row)) for each in entries],
        workloads=[row for each in entries for row in each.workloads],
        today=today_row,
        contenders=contenders(entries),
        models=[planned.model for planned in models],
        caveats=caveats,
        notes=list(dict.fromkeys([*notes, *notes_on_models(models)])),
        doubts={doubt for each in entries for doubt in each.doubts},
    )
