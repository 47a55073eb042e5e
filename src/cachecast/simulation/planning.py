"""Checks a scenario against its models and traffic, and makes its plan."""

import math
from dataclasses import replace

from cachecast.core.errors import InputError
from cachecast.core.quantities import MONTH, YEAR
from cachecast.providers.catalogue import Model
from cachecast.scenario.parts import Part, parts_of
from cachecast.scenario.schema import Scenario
from cachecast.simulation import checks
from cachecast.simulation.composer import Registry, SegmentComposer
from cachecast.simulation.grouping import MOST_GROUPS, grouping
from cachecast.simulation.history_composer import HistoryComposer
from cachecast.simulation.lanes import Lanes
from cachecast.simulation.plan import Composer, Plan, Workload
from cachecast.traffic.base import Traffic
from cachecast.traffic.calling import ModelMix
from cachecast.traffic.history import Breakpoints
from cachecast.traffic.port import A_MONDAY, Context, History
from cachecast.traffic.segment import Segment

# In Poisson requests: some minutes of work.
MOST_EFFORT = 10_000_000_000


def plan_for(scenario: Scenario, by: str | None = None) -> Plan:
    parts = parts_of(scenario)
    lanes = Lanes(routed=scenario.routing.caches > 1 or any(p.settings.cache_key for p in parts))
    used = {by, scenario.routing.by}
    used |= {label for part in parts for segment in part.prompt for label in segment.per}
    used |= {
        label for part in parts if part.settings.cache_key for label in part.settings.cache_key.by
    }
    notes = [
        f"Nothing varies by the population {n!r}." for n in scenario.populations if n not in used
    ]
    registry, workloads = Registry(), list[Workload]()
    shares = []
    for part in parts:
        with part.locating():
            shares.append(lanes.of(part))
    for part, own in zip(parts, shares, strict=True):
        models = {lane: lanes.all[lane].model for lane in own}
        with part.locating("traffic"):
            traffic = part.traffic.loaded(scenario.folder)
            context = _context(part, traffic, own, used)
            parent = None if part.parent is None else parts.index(part.parent)
            requests = _expected_requests(
                part, traffic, context if parent is None else workloads[parent].context
            )
        with part.locating():
            context = replace(context, history=_history(part, list(models.values())))
            labels = [*traffic.labels(), *scenario.populations]
            checks.check_labels(part.settings, labels)
            composer, marks = _composer(part, traffic, context, models, len(lanes.all), registry)
            for lane, model in models.items():
                checks.check_keep_alive(part.settings.keep_alive, model, marks[lane])
                notes += checks.idle_settings(
                    part.settings, model, any(s.cache for s in part.prompt)
                )
        keep_alive = (
            part.settings.keep_alive if getattr(part.settings.keep_alive, "max_pings", 0) else None
        )
        workloads.append(
            Workload(
                traffic,
                context,
                composer,
                requests,
                keep_alive,
                part.settings.cache_key,
                parent,
                part.role,
            )
        )
        _check_effort(part, workloads)
    notes += checks.assumptions([part.settings for part in parts])
    plan = Plan(
        workloads,
        lanes.all,
        scenario.routing,
        registry.segments,
        registry.slots,
        scenario.seed,
        notes,
    )
    span = (
        plan.period - 1e-6 if plan.period and not any(w.runs_out for w in workloads) else math.inf
    )
    return replace(plan, grouping=grouping(by, _group_choices(scenario, parts, plan), span))


def _context(
    part: Part, traffic: Traffic, lanes: dict[int, float], used: set[str | None]
) -> Context:
    settings = part.settings
    return Context(
        name=part.name,
        until=settings.duration or (30 * YEAR if traffic.ends_by_itself else MONTH),
        start=settings.start or traffic.start or A_MONDAY,
        latency=settings.latency,
        output_tokens=settings.output_tokens,
        token_scale=settings.token_scale,
        populations={
            name: members for name, members in settings.populations.items() if name in used
        },
        lanes=lanes,
        lanes_per=settings.model.per if isinstance(settings.model, ModelMix) else "request",
    )


def _expected_requests(part: Part, traffic: Traffic, context: Context) -> float:
    if part.role is None or traffic.thread is None:
        return traffic.expected_requests(context)
    child = traffic.thread.children[part.role]
    return traffic.threads(context) * traffic.thread.mean_spawned(child) * child.mean_calls


def _check_effort(part: Part, workloads: list[Workload]) -> None:
    effort = sum(workload.effort for workload in workloads) * max(len(part.prompt) / 4, 1)
    if not effort <= MOST_EFFORT:
        requests = sum(workload.requests for workload in workloads)
        limit = MOST_EFFORT * (requests / effort if math.isfinite(effort) else 1)
        with part.locating("traffic"):
            raise InputError(
                f"this is about {requests:.3g} requests, past the limit of {limit:.3g} for such "
                "traffic. Lower the rate or the count, or shorten the duration and scale the result"
            )


def _history_at(prompt: list[Segment]) -> int | None:
    return next((index for index, segment in enumerate(prompt) if segment.adds), None)


def _history(part: Part, models: list[Model]) -> History | None:
    at, settings = _history_at(part.prompt), part.settings
    if at is None:
        if settings.long_after and part.role is None:
            raise InputError("needs a history: a segment with `adds`", "long_after")
        return None
    if part.traffic.thread is None:
        raise InputError(
            "a history needs conversations, or a suite with `calls`", "prompt", at, "adds"
        )
    segment = part.prompt[at]
    assert segment.adds
    wanted = segment.breakpoints or Breakpoints()
    last = wanted.last if segment.cache else 0
    others = (
        sum(bool(other.cache) for other in part.prompt) - 1 + max(last, bool(settings.auto_cache))
    )
    spare = min(model.rules.max_breakpoints for model in models) - others
    long = any(m.rules.has_breakpoints and m.mark(segment.cache, quiet=True) > 1 for m in models)
    return History(
        adds=segment.adds,
        blocks=segment.block_count,
        trim=segment.trim,
        compact=segment.compact,
        token_scale=settings.token_scale,
        lifetime=min(model.rules.lifetimes[-1 if long else 0] for model in models),
        last=last,
        stride=wanted.stride or 0 if segment.cache else 0,
        strides=wanted.strides or max(spare, 1) if wanted.stride and segment.cache else 0,
        depth=max(last - 1, 4 if settings.latency.write_delay.mean else 1),
    )


def _composer(
    part: Part,
    traffic: Traffic,
    context: Context,
    models: dict[int, Model],
    lanes: int,
    registry: Registry,
) -> tuple[Composer, dict[int, set[int]]]:
    """Also the lifetimes that its breakpoints ask for, by lane."""
    settings, at = part.settings, _history_at(part.prompt)
    base = SegmentComposer(
        part.prompt, traffic, context, models, lanes, settings.auto_cache, registry
    )
    marks = {
        lane: {*base.templates["mark"][lane].tolist(), auto} - {0}
        for lane, (_, auto) in base.models.items()
    }
    if at is None or context.history is None:
        return base, marks
    for model in models.values():
        if settings.long_after and model.rules.has_breakpoints and len(model.rules.lifetimes) == 1:
            raise InputError(f"{model.name} has no long lifetime", "long_after")
    pings = settings.keep_alive
    remembered = max(model.rules.lifetimes[-1] + model.rules.grace for model in models.values())
    remembered += pings.every * pings.max_pings if pings else 0
    scattered = settings.routing.wanders or len(models) > 1 or settings.cache_key is not None
    return HistoryComposer(
        base, at, context.history, scattered, remembered, settings.long_after
    ), marks


def _group_choices(scenario: Scenario, parts: list[Part], plan: Plan) -> dict[str, int | list[str]]:
    choices: dict[str, int | list[str]] = {
        "workload": [part.name or "main" for part in parts],
        "model": [lane.model.name for lane in plan.lanes],
        "cache": scenario.routing.caches,
        **{name: population.count for name, population in scenario.populations.items()},
    }
    for workload in plan.workloads:
        choices |= {k: size for k, size in workload.traffic.labels().items() if k != "conversation"}
        if workload.traffic.thread:
            choices["turn"] = MOST_GROUPS
    return choices
