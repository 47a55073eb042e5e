"""A log's requests as a scenario, with two knobs left to turn."""

from typing import Any, NamedTuple

import numpy as np

from cachecast.core.arrays import Array, Columns, Ints, take
from cachecast.core.quantities import HOUR, time_text
from cachecast.studies.fit import shapes
from cachecast.studies.fit.shapes import Fitted


class Knobs(NamedTuple):
    growth: float = 1.0
    """Multiplies what is added to the prompt."""
    changes: float = 0.0
    """The chance that a request finds its prefix edited."""


def _marker(calls: Columns) -> bool | str | None:
    """The lifetime that most requests asked for; None on a cache without breakpoints."""
    if calls["on_grid"].mean() > 0.5:
        return None
    return "long" if calls["long"].mean() > 0.5 else bool(calls["cached"].mean() > 0.5)


def _edits(knobs: Knobs, **keys: Any) -> list[Fitted]:
    segment = {"name": "edits", "tokens": 0, **keys, "changes": f"{knobs.changes * 100:.3g}%"}
    return [Fitted(segment, "stands for edits and chance misses; tuned to the bill")] * (
        knobs.changes > 0
    )


def _sums(values: Array, groups: Ints) -> Array:
    return np.bincount(np.unique(groups, return_inverse=True)[1], values)


def thread_settings(calls: Columns, knobs: Knobs, owner: str) -> tuple[dict[str, Any], list[Any]]:
    """The keys of some conversations, and their prompt."""
    opens, follows = calls["opens"], ~calls["opens"]
    human, steps = calls["human"] & follows, ~calls["human"] & follows
    turn_ids = calls["conversation"] * (1 << 20) + calls["turn"]
    turns = _sums(np.ones(len(np.unique(turn_ids))), np.unique(turn_ids) >> 20)
    keys: dict[str, Any] = {"turns": shapes.amounts(turns, least=1)}
    if human.any():
        keys["think"] = shapes.pauses(calls["pause"][human])
    if steps.any():
        keys["tools"] = {
            "steps": shapes.amounts(_sums(np.ones(len(turn_ids)), turn_ids) - 1),
            "gap": shapes.pauses(calls["pause"][steps]),
            "result": shapes.amounts(calls["added"][steps], knobs.growth),
        }
    marker, head = _marker(calls), float(np.median(calls["head"]))
    opening = max(float(calls["extent"][opens].mean()) - head, 0)
    adds = calls["added"][human] if human.any() else np.zeros(1)
    history: dict[str, Any] = {
        "name": f"{owner}history",
        "adds": shapes.amounts(adds, knobs.growth),
        "cache": marker,
    }
    cuts = follows & (calls["reset"] | (calls["extent"] < calls["earlier"] / 2))
    start = head + opening
    if cuts.any() and (at := round(np.median(calls["earlier"][cuts]) - start)) > 2000:
        to = round(np.clip(np.median(calls["extent"][cuts]) - start, 0, at / 2))
        history["trim"] = Fitted(
            {"at": at, "to": to}, "the log's compactions, whose own calls are not in it"
        )
    elif calls["extent"].max() > start + 2000:
        at = round(calls["extent"].max() - start)
        history["trim"] = Fitted({"at": at, "to": at // 2}, "no longer than the log's longest")
    shared = {"name": f"{owner}head", "role": "system", "tokens": round(head), "cache": marker}
    alone = opens & (np.diff(calls["time"], prepend=-np.inf) > HOUR)
    warm = Fitted(shared | {"warm": True}, "traffic outside the log kept it warm")
    prompt: list[Any] = [
        warm if alone.any() and (calls["read"][alone] > 0).mean() > 0.5 else shared
    ] * (head > 0)
    first = max(round((opening - adds.mean() * knobs.growth) * min(knobs.growth, 1)), 0)
    prompt += [{"name": f"{owner}opening", "tokens": first, "per": "conversation"}] * (first > 0)
    prompt += [*_edits(knobs, per="conversation"), history]
    tail = round(float((calls["total"] - calls["extent"]).mean()))
    # A few tokens of framing would stop a provider's own breakpoint from landing on the history.
    return keys, prompt + [{"name": "tail", "tokens": tail, "per": "request"}] * (
        tail > 0.01 * start
    )


def conversations(calls: Columns, knobs: Knobs, period: float) -> dict[str, Any]:
    subagent = calls["subagent"] & (not calls["subagent"].all())
    main = take(calls, ~subagent)
    keys, prompt = thread_settings(main, knobs, "")
    starts = main["time"][main["opens"]]
    begins: dict[str, Any] = {"count": 1}
    if len(starts) > 1:
        process = shapes.arrivals(starts, period)
        begins = {"arrivals": process}
        if process.value["kind"] == "poisson":
            begins = {"rate": process._replace(value=process.value["rate"])}
    traffic = {"kind": "conversations", **begins, **keys}
    if subagent.any():
        helpers = take(calls, subagent)
        own, own_prompt = thread_settings(helpers, knobs, "helper ")
        each = helpers["opens"].sum() / (main["human"] | main["opens"]).sum()
        count = int(np.ceil(each))
        names, uses = np.unique(helpers["name"], return_counts=True)
        spawn = {
            "chance": f"{100 * each / count:.3g}%",
            "count": count,
            "model": str(names[uses.argmax()]),
        }
        traffic["subagents"] = {
            "helper": spawn
            | own
            | {"output_tokens": shapes.amounts(helpers["output"]), "prompt": own_prompt}
        }
    whole = {"traffic": traffic, "prompt": prompt, "output_tokens": shapes.amounts(main["output"])}
    return whole if len(starts) == 1 else {"duration": time_text(period)} | whole


def requests(calls: Columns, knobs: Knobs, period: float) -> dict[str, Any]:
    """For a log without conversations: a prefix, in as many versions as it has common lengths."""
    prefix = np.where(calls["on_grid"], calls["head"], calls["extent"])
    _, counts = np.unique(prefix[prefix > 0], return_counts=True)
    counts = np.sort(counts[counts >= 3])[::-1]
    found: dict[str, Any] = {
        "duration": time_text(period),
        "traffic": shapes.arrivals(calls["time"], period),
    }
    head: dict[str, Any] = {
        "name": "prefix",
        "tokens": round(prefix.mean() * min(knobs.growth, 1)),
        "cache": _marker(calls),
    }
    if len(counts) > 1 and counts.sum() > 0.8 * len(prefix):
        slope = -np.polyfit(
            np.log(np.arange(1, len(counts) + 1)), np.log(counts), 1, w=np.sqrt(counts)
        )[0]
        versions = {"count": len(counts), "zipf": round(max(float(slope), 0), 2)}
        found["populations"] = {
            "tenant": Fitted(versions, "one for each length that the prefix often has")
        }
        head["per"] = "tenant"
    tail = {
        "name": "rest",
        "tokens": shapes.amounts(calls["total"] - prefix, knobs.growth),
        "per": "request",
    }
    unknown = Fitted(head, "nothing was cached, so move here what you know to repeat")
    found["prompt"] = [*_edits(knobs), head if prefix.any() else unknown, tail]
    return found | {"output_tokens": shapes.amounts(calls["output"])}
