"""The obvious other policies for a log."""

from cachecast.core.quantities import time_text
from cachecast.experiment.replications import OTHER_SEEDS, Comparison, replicate
from cachecast.experiment.runner import Runner
from cachecast.experiment.sample import COST
from cachecast.logs.outline import HEAD
from cachecast.logs.recording import Recording
from cachecast.providers.catalogue import Model
from cachecast.scenario.document import Change
from cachecast.scenario.schema import NO_CACHE, Replay
from cachecast.simulation.plan import Plan
from cachecast.simulation.replaying import plan_replay
from cachecast.traffic.calling import ping_interval

_PING_CAPS = (1, 2, 4, 8, 12)


def policies(recording: Recording, baseline: Plan, setup: Replay) -> dict[str, list[Replay]]:
    """For each, its settings to choose among."""

    def changed(**values: object) -> Replay:
        values = dict.fromkeys(["ttl", "head_ttl", "long_after", "keep_alive"]) | values
        return setup.changed(Change(key, value, "") for key, value in values.items())

    def pinged(lifetime: float, **values: object) -> list[Replay]:
        every = f"{ping_interval(lifetime)}s"
        return [
            changed(keep_alive={"every": every, "max_pings": cap}, **values) for cap in _PING_CAPS
        ]

    rules = [lane.model.rules for lane in baseline.lanes]
    found = {NO_CACHE: [changed(ttl=False)]} if "read" in recording.calls else {}
    can_ping = recording.outlined and all(own.refresh and own.curve[0][0] > 2 for own in rules)
    marked = [own for own in rules if own.has_breakpoints]
    if not marked:
        # Here --ttl says how long the cache keeps an entry, which pings do not change.
        safe, ttl = min(own.safe_age for own in rules), setup.document.data.get("ttl") or None
        return found | ({"keep-alive": pinged(safe, ttl=ttl)} if can_ping else {})
    # These policies replace --ttl, which gives a cache without breakpoints its own lifetime back.
    safe = min(lane.model.listed_rules.overridden(setup.rules).safe_age for lane in baseline.lanes)

    def named(index: int, otherwise: str) -> str:
        times = {own.lifetimes[index] for own in marked}
        return time_text(times.pop()) if len(times) == 1 else otherwise

    short, long = named(0, "short"), named(-1, "long")
    found[short] = [changed(ttl=True)]
    if can_ping:
        found[f"{short}, keep-alive"] = pinged(safe, ttl=True)
    if all(len(own.lifetimes) > 1 for own in marked):
        found[long] = [changed(ttl="long")]
        marks = recording.stops["mark"] > 0
        heads = (recording.stops["segment"][marks] == HEAD).any() if recording.outlined else True
        if heads and marks.sum() > len(recording.calls["time"]):
            found[f"{long} head, {short} tail"] = [changed(ttl=True, head_ttl="long")]
        if can_ping and len(marked) == len(rules):
            found[f"{long}, keep-alive"] = pinged(
                min(own.lifetimes[-1] for own in marked), ttl="long"
            )
    return found


def cheapest(
    recording: Recording, logged: list[Model], options: list[Replay], by: str | None, runner: Runner
) -> tuple[Replay, Plan]:
    """Chosen on other seeds than it is then measured on."""
    plans = [plan_replay(recording, logged, option, by) for option in options]
    if len(plans) == 1:
        return options[0], plans[0]
    trial = Comparison(plans, wanted=2, first_replication=OTHER_SEEDS)
    replicate([trial], runner)
    best = min(range(len(plans)), key=lambda index: trial.samples[index].series[:, COST].mean())
    return options[best], plans[best]
