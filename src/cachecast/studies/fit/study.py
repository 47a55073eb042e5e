"""Fits a scenario to a log, and tunes it until it costs what the log did."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np

from cachecast import billing
from cachecast.cache import records as r
from cachecast.core.arrays import Columns, take
from cachecast.core.errors import InputError
from cachecast.core.quantities import counted, figure
from cachecast.experiment.reconciling import served
from cachecast.experiment.replications import OTHER_SEEDS, Comparison, replicate
from cachecast.experiment.runner import Runner
from cachecast.logs import outline
from cachecast.logs.conversations import as_threads
from cachecast.logs.reconstruction import heads
from cachecast.logs.recording import Recording
from cachecast.logs.threads import Threads
from cachecast.logs.usage import TOKENS
from cachecast.providers.catalogue import Model
from cachecast.scenario import schema
from cachecast.scenario.loading import load
from cachecast.scenario.yaml_text import parse_yaml
from cachecast.simulation.planning import plan_for
from cachecast.simulation.replaying import plan_replay
from cachecast.simulation.serving import tiers_of
from cachecast.studies import logged
from cachecast.studies.fit import drafts, shapes
from cachecast.studies.fit.commented import as_yaml, plain
from cachecast.studies.fit.drafts import Knobs
from cachecast.studies.fit.shapes import Fitted
from cachecast.studies.logged import Logs
from cachecast.studies.results.billed import billed_columns
from cachecast.studies.results.findings import Row
from cachecast.studies.results.rows import measured_row
from cachecast.studies.run import Run, notes_on, scenario_rows
from cachecast.traffic.port import Latency

# Requests in each trial, the same ones every time.
_TRIAL = 250_000
_CLOSE, _GOAL = 0.01, 0.1


@dataclass(kw_only=True)
class Fit(Run):
    @property
    def extras(self) -> dict[str, Any]:
        return {"scenario": self.scenario_text}


def _with_usage(logs: Logs, setup: schema.Replay) -> Logs:
    """A log of contents is replayed, and then treated as a log of that usage."""
    content = logs.content
    if isinstance(content, Threads):
        return logs
    assert isinstance(content, Recording)
    recording = logs.reconstruction(setup)
    tokens = served(plan_replay(recording, logs.models, setup), recording)
    return replace(logs, content=as_threads(content, dict(zip(TOKENS, tokens.T, strict=False))))


def _observed(logs: Logs) -> Columns:
    drawn = logs.outline(blind=False)
    calls, parent = drawn.calls, drawn.calls["parent"]
    earlier, reply = drawn.extent[parent], calls["output"][parent]
    speed = Latency().tokens_per_second
    return calls | {
        "opens": calls["conversation"] == np.arange(len(parent)),
        "head": heads(drawn),
        "extent": drawn.extent,
        "earlier": np.where(parent >= 0, earlier, 0),
        "at_risk": drawn.earlier,
        "added": np.where(parent >= 0, drawn.extent - earlier - reply, 0),
        "pause": np.where(
            parent >= 0, calls["time"] - calls["time"][parent] - 1 - reply / speed, 0
        ),
        "gap": drawn.gap,
        "on_grid": drawn.on_grid,
        "long": drawn.mark == outline.LONG,
        "cached": drawn.mark != outline.IF_ASKED,
        "name": np.array([model.spelling for model in logs.models])[calls["model"]],
    }


def _setting(logs: Logs, calls: Columns, setup: schema.Replay) -> dict[str, Any]:
    """The model, and what the log shows of its cache and its prices."""
    main = calls if calls["subagent"].all() else take(calls, ~calls["subagent"])
    names, which = np.unique(main["name"], return_inverse=True)
    weights = np.bincount(which, main["total"]) / main["total"].sum()
    shares = np.round(100 * weights * (weights > 0.01) / weights[weights > 0.01].sum(), 1)
    mix = {str(name): f"{share:g}%" for name, share in zip(names, shares, strict=True) if share}
    per = "conversation" if (calls["conversation"] >= 0).any() else "request"
    found: dict[str, Any] = {
        "model": next(iter(mix)) if len(mix) == 1 else {"mix": mix, "per": per}
    }
    models: list[Model] = [model for model in logs.models if model.spelling in mix]
    rules = setup.rules.model_dump(exclude_unset=True)
    if main["on_grid"].all():
        rules |= {"kind": "grid", "step": 128} if any(m.auto_cache for m in models) else {}
        rows = (main["at_risk"] > main["head"]) & ~main["reset"]
        read, at_risk = (
            np.maximum(main[name] - main["head"], 0)[rows] for name in ("read", "at_risk")
        )
        if curve := shapes.survival(main["gap"][rows], read, at_risk):
            rules["survival"] = Fitted(curve, "the share of a history still read, by idle time")
        elif "kind" in rules:
            rules["retention"] = "24h"
    prices = setup.prices.model_dump(exclude_unset=True)
    then = logs.models
    if logs.content.start and "as_of" not in prices:
        middle = logs.content.start + timedelta(seconds=float(np.median(calls["time"])))
        then = [replace(m, prices=m.prices.model_copy(update={"as_of": middle})) for m in then]
        if any(
            not np.array_equal(billing.tariff(a).prices, billing.tariff(b).prices)
            for a, b in zip(logs.models, then, strict=True)
            if a.spelling in mix
        ):
            prices["as_of"] = Fitted(
                f"{middle:%Y-%m-%d}", "prices have changed since; remove it for today's"
            )
    tiers = _tiers(then, calls)
    prices |= tiers.pop("prices", {})
    return found | tiers | {"rules": rules or None, "prices": prices or None}


def _tiers(models: list[Model], calls: Columns) -> dict[str, Any]:
    """The keys that keep the log's service tiers. Own prices would apply to every model alike."""
    tiers = [tiers_of(models[index]) for index in np.unique(calls["model"])]
    if all(tier == {"batch"} for tier in tiers):
        return {"batch": True}
    if not any(tiers) or len(np.unique(calls["name"])) > 1:
        return {}
    paid = np.array([billing.tariff(model).mean(0) for model in models])[calls["model"]]
    remark = f"the mean over the log's tiers: {', '.join(sorted(set().union(*tiers)))}"
    inputs, outputs = (
        round(billing.MILLION * float(np.average(paid[:, kind], weights=tokens.clip(1e-9))), 6)
        for kind, tokens in [(r.UNCACHED, calls["total"]), (r.OUTPUT, calls["output"])]
    )
    return {"prices": {"input": Fitted(inputs, remark), "output": outputs}}


def _solved(excess: Callable[[float], float], low: float, start: float, high: float) -> float:
    """Where a rising function is close to 0, or else the end that comes nearest."""
    from scipy.optimize import brentq

    def snapped(value: float) -> float:
        return 0 if abs(off := excess(value)) < _CLOSE else off

    if (here := snapped(start)) == 0:
        return start
    end = low if here > 0 else high
    if end == start or snapped(end) * here > 0:
        return end
    return float(brentq(snapped, start, end, xtol=1e-5, rtol=0.005, maxiter=12, disp=False))


def fit(paths: list[Path], setup: schema.Replay, runner: Runner) -> Fit:
    logs = _with_usage(logged.read(paths, setup), setup)
    calls = _observed(logs)
    count, threaded = len(calls["time"]), calls["conversation"] >= 0
    if count < 2 or not calls["time"][-1]:
        raise InputError(f"{logs.files[0]}: a fit needs at least two requests at different times")
    bill = billed_columns(logs, None, setup)[0]
    conversational = threaded.mean() > 0.5 and calls["opens"].sum() < 0.9 * threaded.sum()
    own, period = (
        take(calls, threaded) if conversational else calls,
        float(calls["time"][-1] * count / (count - 1)),
    )
    setting, trials = _setting(logs, own, setup), dict[Knobs, Row]()

    def draft(knobs: Knobs) -> dict[str, Any]:
        return setting | (drafts.conversations if conversational else drafts.requests)(
            own, knobs, period
        )

    def trial(knobs: Knobs) -> Row:
        if knobs not in trials:
            plan = plan_for(load(plain(draft(knobs))))
            comparison = Comparison([plan], int(np.clip(_TRIAL / plan.requests, 1, 600)))
            replicate([comparison], runner)
            trials[knobs] = measured_row("", comparison, 0, None)
        return trials[knobs]

    def longer(knobs: Knobs) -> float:
        row = trial(knobs)
        return float(
            sum(row[f"{name}_tokens"] for name in TOKENS[:-1])
            / row["requests"]
            / calls["total"].mean()
            - 1
        )

    def dearer(knobs: Knobs) -> float:
        return float(
            trial(knobs)["cost"] / trial(knobs)["requests"] / (bill["billed_cost"] / count) - 1
        )

    growth = _solved(lambda value: longer(Knobs(value)), 0.05, 1, 8)
    changes = _solved(lambda value: dearer(Knobs(growth, value)), 0, 0, 1)
    if abs(dearer(Knobs(growth, changes))) > 3 * _CLOSE:
        growth = _solved(lambda value: dearer(Knobs(value, changes)), 0.01, growth, 20)
    knobs = Knobs(growth, changes)
    heading = [
        f"Fitted to {counted(count, 'request')}, which cost "
        f"${figure(bill['billed_cost'] / count)} each; this costs {dearer(knobs):+.0%} from that.",
        f"What is added to the prompt was scaled by {growth:.2f}, to match their length and cost.",
    ]
    text = as_yaml(draft(knobs), heading)
    scenario = load(parse_yaml(text)[0])
    plan = plan_for(scenario)
    # Other seeds than those that it was tuned on.
    check = Comparison(
        [plan], int(np.clip(2 * _TRIAL / plan.requests, 2, 1000)), first_replication=OTHER_SEEDS
    )
    replicate([check], runner)
    (row,) = scenario_rows({schema.BASELINE: scenario}, check)
    row |= bill | {"billed_requests": float(count)}
    off = row["cost"] / row["requests"] / (bill["billed_cost"] / count) - 1
    notes = [f"The fit is poor: a request costs {off:+.0%} from the log's."] * (abs(off) > _GOAL)
    if any(map(tiers_of, logs.models)) and not _tiers(logs.models, own):
        notes.append(
            "A scenario of several models cannot hold the log's service tiers. It has standard "
            "prices, and its sizes and edits were tuned to make up the difference."
        )
    notes += logs.notes + notes_on([check])
    return Fit(
        rows=[row],
        notes=notes,
        period=plan.period,
        inputs=logs.files,
        plans={schema.BASELINE: plan},
        scenario_text=text,
    )
