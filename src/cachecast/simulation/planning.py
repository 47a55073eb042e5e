"""Checks a scenario against its model and traffic, and makes its plan."""

import math
from dataclasses import replace
from datetime import datetime

from cachecast import billing
from cachecast.cache.cache import policy_for
from cachecast.errors import InputError, either, unknown
from cachecast.providers import catalogue
from cachecast.providers.catalogue import Model
from cachecast.quantities import MONTH
from cachecast.scenario.schema import Scenario, Setup
from cachecast.simulation.composer import Registry, SegmentComposer
from cachecast.simulation.plan import Lane, Plan, Workload
from cachecast.traffic.port import A_MONDAY, Context

# In Poisson requests: some minutes of work.
MOST_EFFORT = 10_000_000_000


def resolve_model(setup: Setup, name: str) -> Model:
    try:
        return catalogue.resolve(name, setup.rules, setup.prices)
    except InputError as error:
        raise error.under("model") from None


def lane_for(setup: Setup, model: Model, span: tuple[datetime, float] | None = None) -> Lane:
    policy = policy_for(model.rules, routed=setup.routing.caches > 1)
    return Lane(model, policy, billing.tariff(model, span))


def idle_settings(setup: Setup, model: Model, has_markers: bool) -> list[str]:
    """Notes on what was asked for and cannot have an effect on this model."""
    idle = [f"rules.{key}" for key in model.rules.idle_keys(setup.rules)]
    if model.rules.has_breakpoints:
        return [f"{model.name} ignores {either(idle, 'and')}."] if idle else []
    idle += ["cache"] * has_markers + ["auto_cache"] * (setup.auto_cache is not None)
    idle += [f"prices.{key}" for key in setup.prices.given() if "write" in key]
    reason = f"{model.name} caches by itself, with no breakpoints or write price"
    return [f"{reason}, so it ignores {either(idle, 'and')}."] if idle else []


def check_routing(setup: Setup, labels: list[str]) -> None:
    ways = ["random", "round_robin", *labels]
    if setup.routing.by not in ways:
        raise InputError(
            unknown("way to route this traffic", setup.routing.by, ways), "routing", "by"
        )


def plan_for(scenario: Scenario) -> Plan:
    with scenario.document.locating():
        model = resolve_model(scenario, scenario.model)
        with scenario.document.locating("traffic"):
            scenario = scenario.model_copy(
                update={"traffic": scenario.traffic.loaded(scenario.folder)}
            )
            context = _context(scenario)
            requests = _expected_requests(scenario, context)
            labels = list(scenario.traffic.labels())
        check_routing(scenario, [*labels, *scenario.populations])
        registry = Registry()
        composer = SegmentComposer(
            scenario.prompt, scenario.traffic, context, model, scenario.auto_cache, registry
        )
    used = {scenario.routing.by, *(label for segment in scenario.prompt for label in segment.per)}
    drawn = {name: members for name, members in scenario.populations.items() if name in used}
    notes = idle_settings(scenario, model, any(segment.cache for segment in scenario.prompt))
    notes += [
        f"Nothing varies by the population {n!r}." for n in scenario.populations if n not in used
    ]
    return Plan(
        workloads=[
            Workload(scenario.traffic, replace(context, populations=drawn), composer, requests)
        ],
        lanes=[lane_for(scenario, model)],
        routing=scenario.routing,
        segments=registry.segments,
        slots=registry.slots,
        seed=scenario.seed,
        notes=notes,
    )


def _context(scenario: Scenario) -> Context:
    context = Context(
        until=scenario.duration or (math.inf if scenario.traffic.ends_by_itself else MONTH),
        latency=scenario.latency,
        output_tokens=scenario.output_tokens,
        token_scale=scenario.token_scale,
        populations=scenario.populations,
    )
    return replace(context, start=scenario.start or scenario.traffic.start or A_MONDAY)


def _expected_requests(scenario: Scenario, context: Context) -> float:
    requests = scenario.traffic.expected_requests(context)
    limit = MOST_EFFORT / scenario.traffic.effort / max(len(scenario.prompt) / 4, 1)
    if not requests <= limit:
        raise InputError(
            f"this is about {requests:.3g} requests, past the limit of {limit:,.0f} for such "
            "traffic. Lower the rate or the count, or shorten the duration and scale the result"
        )
    return requests
