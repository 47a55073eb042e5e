"""The cheapest policy for logs. They show lifetimes and pauses, so only those are chosen."""

from pathlib import Path

from cachecast.experiment.replications import replicate
from cachecast.experiment.runner import Runner
from cachecast.experiment.sample import COST
from cachecast.providers.rules import LONG
from cachecast.scenario import schema
from cachecast.scenario.schema import BASELINE, NO_CACHE
from cachecast.simulation.replaying import plan_replay
from cachecast.studies import logged
from cachecast.studies.optimize.bounds import lower_bound
from cachecast.studies.optimize.judge import ties
from cachecast.studies.optimize.steps import marker_field, ping_field, ping_words
from cachecast.studies.optimize.study import BEST, Optimum, ranked, step_row
from cachecast.studies.policies import cheapest, policies
from cachecast.studies.results.columns import finished
from cachecast.studies.results.rows import measured_row
from cachecast.studies.run import comparison_of, notes_on


def optimize_logs(paths: list[Path], setup: schema.Replay, runner: Runner) -> Optimum:
    logs = logged.read(paths, setup)
    recording = logs.reconstruction(setup)
    setups, plans = {BASELINE: setup}, {BASELINE: plan_replay(recording, logs.models, setup)}
    model = max(
        (lane.model for lane in plans[BASELINE].lanes), key=lambda m: m.rules.has_breakpoints
    )
    options = (
        {NO_CACHE: [setup.model_copy(update={"ttl": False})]} if model.rules.has_breakpoints else {}
    )
    for name, choices in (options | policies(recording, plans[BASELINE], setup)).items():
        if name != NO_CACHE or model.rules.has_breakpoints:
            setups[name], plans[name] = cheapest(recording, logs.models, choices, None, runner)
    comparison = comparison_of(setup, plans.values())
    replicate([comparison], runner)
    samples = dict(zip(plans, comparison.samples, strict=True))
    costs = {name: float(sample.series[:, COST].mean()) for name, sample in samples.items()}
    tied = [
        name
        for name in plans
        if ties(samples[name], samples[min(costs, key=lambda name: costs[name])])
    ]
    winner = min(
        tied,
        key=lambda name: (
            name != BASELINE,
            bool(setups[name].keep_alive),
            bool(setups[name].head_ttl),
        ),
    )

    best, steps, fields = setups[winner], [], []
    lifetimes = winner.removesuffix(", keep-alive") if winner != "keep-alive" else BASELINE
    if lifetimes != BASELINE:
        words = (
            "Remove every breakpoint."
            if winner == NO_CACHE
            else f"Give every breakpoint the {lifetimes} lifetime."
        )
        if best.head_ttl:
            words = "Give the first breakpoint the long lifetime, and the others the short one."
            fields.append({"on": "the first breakpoint", "field": marker_field(model, True)})
        if winner != NO_CACHE:
            fields.append(
                {
                    "on": "other breakpoints" if fields else "every breakpoint",
                    "field": marker_field(model, model.mark(best.ttl or True) == LONG),
                }
            )
        steps.append(step_row(words, costs[BASELINE] - costs[lifetimes], 0))
    if best.keep_alive and winner != BASELINE:
        steps.append(
            step_row(
                ping_words(best.keep_alive.every, best.keep_alive.max_pings),
                costs[lifetimes] - costs[winner],
                0,
            )
        )
        fields.append({"on": "each ping", "field": ping_field(model)})
    shown = {BASELINE: 0} | ({BEST: list(plans).index(winner)} if steps else {})
    rows = [finished(measured_row(name, comparison, index, None)) for name, index in shown.items()]
    scope = (
        "Only lifetimes and pings were searched. To move breakpoints or reorder a prompt, "
        "optimize the scenario that `fit` writes."
    )
    return Optimum(
        rows=ranked(rows, {BEST: [step["change"] for step in steps]}),
        notes=[scope, *logs.notes, *notes_on([comparison])],
        name=setup.name,
        inputs=logs.files,
        plans=plans,
        steps=steps,
        request_fields=fields,
        lower_bound=lower_bound(plans[BASELINE], samples[BASELINE]),
    )
