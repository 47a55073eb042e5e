"""The cheapest policy for logs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from cachecast.core import progress
from cachecast.core.quantities import exact_time_text
from cachecast.experiment.runner import Runner
from cachecast.providers.markers import LONG, Marker
from cachecast.providers.model import Model
from cachecast.replaying.compaction.remarks import on_compaction
from cachecast.replaying.ledger import Ledger
from cachecast.replaying.logs import Logs
from cachecast.replaying.remarks import remarks_on, spacing_caveat
from cachecast.replaying.suite import suite_of
from cachecast.replaying.threads import NONE
from cachecast.replaying.traffic import LoggedPrompts
from cachecast.scenario.schema import LogSetup
from cachecast.simulation.plan import Plan
from cachecast.studies.optimize.advice import Advice, advised
from cachecast.studies.optimize.batching import OtherWay, add_other_way
from cachecast.studies.optimize.config import KINDS, MARKING, NO_CHANGE, Config
from cachecast.studies.optimize.examples.logs import log_examples
from cachecast.studies.optimize.logs.candidates import moves_in
from cachecast.studies.optimize.logs.compaction import compaction_trade_off
from cachecast.studies.optimize.logs.policies import lifetime_name
from cachecast.studies.optimize.logs.prompt_words import (
    breakpoints_sentence,
    example,
    mend_sentences,
)
from cachecast.studies.optimize.logs.space import (
    AUTO_CACHE,
    BREAKPOINTS,
    HEAD_TTL,
    LONG_AFTER,
    MOVE,
    PRIME,
    SORT,
    TTL,
    LogSpace,
)
from cachecast.studies.optimize.optimum import Optimum, optimum_of
from cachecast.studies.optimize.words import (
    RequestField,
    Step,
    caching_off_words,
    long_after_field,
    marker_field,
    mode_fields,
    ping_field,
    setting_words,
)
from cachecast.studies.results.billed import add_what_is_not_simulated, all_charges
from cachecast.studies.results.of_bodies import caveats_on_bodies, on_saved_histories

_SCOPE = (
    "These logs have no prompts, so only lifetimes, the automatic breakpoint, pings and routing "
    "were tried. To try other breakpoints or orders, optimize the scenario that `fit` writes."
)

_PRIME_EACH = "Wherever requests go out in parallel, send the first alone and await its reply."

_ONE_POLICY = (
    "These models cache in different ways, and were all given one policy. Optimizing each "
    "provider's logs apart can save more."
)


def log_advice(logs: Logs, setup: LogSetup, runner: Runner) -> Advice[LogSpace]:
    """Returns the cheapest policy for the logs' requests."""
    space = LogSpace(logs.reconstruction(), setup)
    return advised(space, moves_in(space), partial(_steps_to, space), runner)


def optimize_logs(paths: list[Path], setup: LogSetup, runner: Runner) -> Optimum:
    """Returns the cheapest policy for these logs, and the steps to it."""
    ledger = Ledger.read(paths, setup)
    logs = Logs.of(ledger, setup, "the search for a policy")
    with progress.part(0.85):
        advice = log_advice(logs, setup, runner)
    space, optimum = advice.space, optimum_of(advice, runner)
    if _could_be_a_batch(space):
        miss_rates = ["rules.miss_rate"] if "miss_rate" in setup.rules.model_fields_set else []
        search = partial(log_advice, logs, runner=runner)
        add_other_way(optimum, advice, OtherWay(["batch"], miss_rates, search), runner)
    optimum.add_trade_off(compaction_trade_off(space, advice.config, runner))
    pings = optimum.by_workload("pings")
    optimum.examples = log_examples(space, advice.config, optimum.best_plan, pings)
    optimum.set_request_fields(_request_fields(space, optimum.config, optimum.best_plan))
    optimum.inputs = logs.log.inputs
    optimum.example = example(space, optimum.config, optimum.best_plan)
    optimum.settings = {each.key: each.value for each in space.changes(optimum.config)}
    scope = [] if logs.log.has_bodies else [_SCOPE]
    if len({(each.rules.kind, *each.rules.lifetimes) for each in space.models}) > 1:
        scope.append(_ONE_POLICY)
    remarks = remarks_on(ledger)
    optimum.caveats = [*remarks.caveats, *caveats_on(advice)]
    optimum.notes = list(dict.fromkeys([*scope, *remarks.notes, *optimum.notes]))
    left_out = [optimum.left_out] if optimum.left_out else []
    add_what_is_not_simulated([*optimum.rows, *left_out, *optimum.trade_offs], ledger)
    optimum.lower_bound += all_charges(ledger).fixed["cost"]
    optimum.workloads = []  # they would not add up to a bill with parts that are not simulated
    return optimum


def caveats_on(advice: Advice[LogSpace]) -> list[str]:
    """Returns what no reader of the advice's cost may miss, besides how the logs were read."""
    space, outcome = advice.space, advice.outcome
    recording = space.recording_of(advice.config)
    return [
        *spacing_caveat(recording.log, space.setup),
        *caveats_on_bodies(recording, outcome.comparison.plans[outcome.best_index]),
        *on_saved_histories(space.recording, space.setup),
        *on_compaction(recording, space.setup),
    ]


def _could_be_a_batch(space: LogSpace) -> bool:
    """Returns whether the requests are a suite or a batch, and none needs another's reply."""
    is_suite = suite_of(space.recording, space.setup) is not None
    return (is_suite or space.is_batch) and bool((space.recording.parents == NONE).all())


def _steps_to(space: LogSpace, config: Config) -> list[Step]:
    """Returns a step for sorting, for moving and for the breakpoints, and one for each other."""
    done = NO_CHANGE
    steps = []
    for slot in (SORT, MOVE):
        if own := {item for item in config if item[0] == slot}:
            done |= own
            steps.append(Step(mend_sentences(space, config, slot), done))
    if marking := {item for item in config if item[0].kind in MARKING}:
        done |= marking
        steps.append(Step(" ".join(_marking_sentences(space, config)), done))
    for slot, value in sorted(config - done, key=lambda item: KINDS.index(item[0].kind)):
        done |= {(slot, value)}
        is_within_suite = slot == PRIME and value and not space.is_one_pool
        words = _PRIME_EACH if is_within_suite else setting_words(slot.kind, value)
        steps.append(Step(words, done))
    return steps


def _marking_sentences(space: LogSpace, config: Config) -> Iterator[str]:
    """Yields what changes for the rented caches, and then for the other models' breakpoints."""
    changed = dict(config)
    models = [each.model for each in space.plan_of(space.configured(config)).models]
    rented = [model for model in models if model.rules.offer.is_rented]
    was_rented = any(model.rules.offer.is_rented for model in space.marked_models)
    if BREAKPOINTS in changed:
        yield breakpoints_sentence(space, config)
    if rented:
        lifetime = exact_time_text(rented[0].rules.lifetimes[0])
        yield f"Use an explicit cache, with the {lifetime} lifetime."
    elif was_rented:
        yield "Use the implicit cache."
    if (rented or was_rented) and all(model.rules.offer.is_rented for model in space.marked_models):
        return
    if AUTO_CACHE in changed and not (rented and space.recording.outlined):
        yield f"Turn {'on' if changed[AUTO_CACHE] else 'off'} the automatic breakpoint."
    ttl = space.value(config, TTL)
    # Breakpoints that are placed anew have the short lifetime, whatever the old ones had.
    is_shortened = BREAKPOINTS in changed and ttl is None and _has_long_breakpoints(space)
    if is_shortened or TTL in changed or HEAD_TTL in changed:
        yield _lifetimes_sentence(space, is_shortened or ttl, space.value(config, HEAD_TTL))


def _has_long_breakpoints(space: LogSpace) -> bool:
    prompts = space.baseline.prompts
    assert isinstance(prompts, LoggedPrompts)
    return bool((prompts.edited.marks() == LONG).any())


def _lifetimes_sentence(space: LogSpace, ttl: Marker | None, head_ttl: Marker | None) -> str:
    if head_ttl:
        first = f"Give {_head_words(space)} the {_lifetime(space, head_ttl)} lifetime"
        if ttl is None:
            return f"{first}."
        if ttl is False:
            return f"{first}, and remove the later ones."
        return f"{first}, and the later ones {_lifetime(space, ttl)}."
    if ttl is None:
        return "Keep the lifetimes that the log has."
    if ttl is False:
        return caching_off_words(space.marked_models)
    return f"Give every breakpoint the {_lifetime(space, ttl)} lifetime."


def _head_words(space: LogSpace) -> str:
    """Returns what `head_ttl` acts on. Usage shows a head, but not how many breakpoints it has."""
    if space.recording.outlined:
        return "every breakpoint in what requests share"
    return "the first breakpoint"


def _lifetime(space: LogSpace, marker: Marker) -> str:
    if isinstance(marker, float):
        return exact_time_text(marker)
    return lifetime_name(space, long=marker == "long")


def _request_fields(space: LogSpace, config: Config, plan: Plan) -> Iterator[RequestField]:
    """Yields the fields that requests must send to make the configuration's changes."""
    models = _example_models(plan)
    for model in models:
        for each in _fields_for(model, space, config, plan):
            yield each._replace(on=f"{each.on}, on {model.name}") if len(models) > 1 else each


def _fields_for(
    model: Model, space: LogSpace, config: Config, plan: Plan
) -> Iterator[RequestField]:
    changed = dict(config)
    ttl, head_ttl = space.value(config, TTL), space.value(config, HEAD_TTL)
    if model.rules.offer.is_rented:
        if config:
            yield RequestField("what requests share", marker_field(model, long=False))
        return
    if ttl is False:  # removing the breakpoints removes the automatic one too
        yield from mode_fields(model, auto_cache=False)
    elif changed.get(AUTO_CACHE):  # it takes the lifetime of `ttl`, or else the default
        yield from mode_fields(model, auto_cache=ttl or True)
    elif AUTO_CACHE in changed:
        yield from mode_fields(model, auto_cache=False)
    if changed.get(BREAKPOINTS) and model.rules.has_breakpoints:
        yield from _lifetime_fields(space, model, ttl or ttl is None, head_ttl)
    elif TTL in changed or HEAD_TTL in changed:
        yield from _lifetime_fields(space, model, ttl, head_ttl)
    if changed.get(LONG_AFTER):
        yield long_after_field(model)
    if config and plan.has_pings:
        yield ping_field(model)


def _example_models(plan: Plan) -> list[Model]:
    """Returns the models whose fields are shown: one for each way to ask for a breakpoint."""
    models = [planned.model for planned in plan.models]
    marked = [model for model in models if model.rules.has_breakpoints]
    return list({marker_field(model, long=False): model for model in marked}.values()) or models[:1]


def _lifetime_fields(
    space: LogSpace, model: Model, ttl: Marker | None, head_ttl: Marker | None
) -> Iterator[RequestField]:
    """Yields the field that asks for each of these lifetimes, with the breakpoints it goes on."""
    places = {"every breakpoint": ttl}
    if head_ttl:
        places = {_head_words(space): head_ttl, "later breakpoints": ttl}
    for place, marker in places.items():
        if marker:
            yield RequestField(place, marker_field(model, long=model.mark(marker) == LONG))
