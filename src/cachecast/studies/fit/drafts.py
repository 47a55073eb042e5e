"""A log's traffic and prompts as a scenario, with two knobs left to turn."""

from typing import Any, NamedTuple

import numpy as np

from cachecast.core.arrays import Array
from cachecast.core.quantities import HOUR, time_text
from cachecast.providers import catalogue
from cachecast.studies.fit import shapes
from cachecast.studies.fit.observed import Observed, main_and_helpers
from cachecast.studies.fit.shapes import Fitted

Draft = dict[str, Any]
"""Keys of a scenario. A value may be `Fitted`, and a key whose value is None is left out."""

# A history that stays under this many tokens needs no limit.
_SHORT_HISTORY = 2000
# Fitted sizes are rounded, and a history that they take just past the log's longest is not cut.
_HEADROOM = 1.1
# A tail under this share of the opening is the provider's framing. As a segment, it would stop the
# provider's own breakpoint from landing on the history.
_FRAMING_SHARE = 0.01
# A length of prefix that occurs this often is taken for a tenant's.
_COMMON = 3
# Tenants are fitted only if their lengths cover more than this share of the requests.
_MOSTLY = 0.8
# A smaller share of the requests gets no workload of its own.
_A_FEW = 0.02
# A conversation and a turn are packed into one number, with the turn in so many low bits.
_TURN_BITS = 20


class Knobs(NamedTuple):
    """What is tuned until the scenario matches the log."""

    growth: float = 1.0
    """Multiplies what is added to the prompt."""
    changes: float = 0.0
    """The chance that a request finds its prefix edited."""


def of_conversations(calls: Observed, knobs: Knobs, period: float) -> Draft:
    """Returns the traffic, the prompt and the output of a log of conversations."""
    main, helpers = main_and_helpers(calls)
    traffic = {"kind": "conversations", **_beginnings(main, period), **_course(main, knobs)}
    if calls.is_suite:
        course = _course(main, knobs)
        traffic = _suite(calls, int(main.opens.sum())) | {"calls": course["turns"]}
        if "tools" in course:  # a measured suite has no pauses
            traffic["tools"] = course["tools"] | {"gap": None}
    if helpers.size:
        traffic["subagents"] = {"helper": _helper(main, helpers, knobs)}
    return {
        "duration": time_text(period) if main.opens.sum() > 1 and not calls.is_suite else None,
        "traffic": traffic,
        "prompt": _prompt(main, knobs, name_prefix=""),
        "output_tokens": shapes.amounts(main.output),
    }


def of_requests(calls: Observed, knobs: Knobs, period: float) -> Draft:
    """Returns the traffic, the prompt and the output of a log of independent requests.

    Where many cache nothing, those are a workload of their own, since a mean over all of them
    would be a prefix that no request has.
    """
    has_prefix = np.where(calls.on_grid, calls.head, calls.extent) > 0
    both_count = _A_FEW <= has_prefix.mean() <= 1 - _A_FEW
    draft: Draft = {"duration": None if calls.is_suite else time_text(period)}
    if not both_count:
        return draft | _alike_requests(calls, knobs, period)
    cached = _alike_requests(calls.take(has_prefix), knobs, period)
    others = _alike_requests(calls.take(~has_prefix), knobs, period)
    others["prompt"] = others["prompt"][-1:]
    populations = cached.pop("populations")
    return draft | {"populations": populations, "workloads": {"cached": cached, "others": others}}


def _alike_requests(calls: Observed, knobs: Knobs, period: float) -> Draft:
    """Returns the traffic, the prompt and the output of requests that one prompt can stand for.

    That is a prefix, in a version for each of its common lengths, and a rest that is new each time.
    """
    cached = np.where(calls.on_grid, calls.head, calls.extent)
    prefix = np.where(calls.on_grid, cached, np.minimum(cached, calls.repeated))
    # Its breakpoint then comes after text that no other request has, such as a timestamp.
    writes_rest = (cached - prefix).sum() > (calls.total - cached).sum()
    if (prefix > 0).mean() < _A_FEW:
        prefix = np.zeros_like(prefix)
    head: Draft = {
        "name": "prefix",
        "tokens": round(prefix.sum() / max(np.count_nonzero(prefix), 1)),
        "cache": _marker(calls) if not writes_rest or calls.read.any() else None,
    }
    populations = None
    if tenants := _tenants(prefix):
        populations = {"tenant": tenants}
        head["per"] = "tenant"
    remarked_head: Draft | Fitted = head
    if not prefix.any():
        remarked_head = Fitted(head, "nothing was read, so move here what you know to repeat")
    rest = {
        "name": "rest",
        "tokens": shapes.amounts(calls.total - prefix, knobs.growth),
        "per": "request",
        "cache": _marker(calls) if writes_rest else None,
    }
    return {
        "traffic": _suite(calls, calls.size)
        if calls.is_suite
        else shapes.arrivals(calls.time, period),
        "populations": populations,
        "prompt": [*_edits(knobs), remarked_head, rest],
        "output_tokens": shapes.amounts(calls.output),
    }


def _suite(calls: Observed, cases: int) -> Draft:
    workers = int(calls.workers.max())
    has_primer = calls.workers[0] < workers
    return {
        "kind": "ci_suite",
        "cases": cases,
        "workers": workers,
        "prime": bool(has_primer) or None,
    }


def _tenants(prefix: Array) -> Fitted | None:
    """Returns a Zipf population with a member for each common length of prefix, or None."""
    _, counts = np.unique(prefix[prefix > 0], return_counts=True)
    counts = np.sort(counts[counts >= _COMMON])[::-1]
    if len(counts) < 2 or counts.sum() <= _MOSTLY * len(prefix):
        return None
    ranks = np.arange(1, len(counts) + 1)
    slope, _ = np.polyfit(np.log(ranks), np.log(counts), 1, w=np.sqrt(counts))
    population = {"count": len(counts), "zipf": round(max(-float(slope), 0), 2)}
    return Fitted(population, "one for each length that the prefix often has")


def _beginnings(calls: Observed, period: float) -> Draft:
    """Returns the key that says when conversations begin: `count`, `rate` or `arrivals`."""
    times = calls.time[calls.opens]
    if len(times) <= 1:
        return {"count": 1}
    process = shapes.arrivals(times, period)
    if process.value["kind"] == "poisson":
        return {"rate": process._replace(value=process.value["rate"])}
    return {"arrivals": process}


def _course(calls: Observed, knobs: Knobs) -> Draft:
    """Returns the keys for turns, pauses and tool steps."""
    turns, calls_per_turn = np.unique(calls.opener << _TURN_BITS | calls.turn, return_counts=True)
    _, turns_per_conversation = np.unique(turns >> _TURN_BITS, return_counts=True)
    course: Draft = {"turns": shapes.amounts(turns_per_conversation, least=1)}
    human = calls.is_human & ~calls.opens
    if human.any():
        course["think"] = shapes.pauses(calls.pause[human])
    steps = ~calls.is_human & ~calls.opens
    if steps.any():
        course["tools"] = {
            "steps": shapes.amounts(calls_per_turn - 1),
            "gap": shapes.pauses(calls.pause[steps]),
            "result": shapes.amounts(calls.added[steps], knobs.growth),
        }
    return course


def _helper(main: Observed, helpers: Observed, knobs: Knobs) -> Draft:
    """Returns the keys of one kind of sub-agent that stands for all those in the log."""
    per_turn = helpers.opens.sum() / (main.is_human | main.opens).sum()
    # With `count` at a time, the chance can be at most 100% and still give that mean.
    count = int(np.ceil(per_turn))
    # A helper that shares the main agent's model names none, and so follows a change of it.
    model = None if _most_used(helpers) == _most_used(main) else _most_used(helpers)
    return {
        "chance": f"{100 * per_turn / count:.3g}%",
        "count": count,
        "model": model,
        "written_for": model if model and catalogue.is_listed(model) else None,
        **_course(helpers, knobs),
        "output_tokens": shapes.amounts(helpers.output),
        "prompt": _prompt(helpers, knobs, name_prefix="helper "),
    }


def _most_used(calls: Observed) -> str:
    """Returns the spelling of the model that most of the calls went to."""
    spellings, uses = np.unique(calls.spelling, return_counts=True)
    return str(spellings[uses.argmax()])


def _prompt(calls: Observed, knobs: Knobs, name_prefix: str) -> list[Any]:
    """Returns the segments: head, opening, edits, history and tail, each where it is needed.

    The opening is what a conversation's first request has besides the head and the user's message.
    """
    head = float(np.median(np.minimum(calls.head, calls.common)))
    first_extent = max(float(calls.extent[calls.opens].mean()), head)
    adds = calls.added[calls.is_human & ~calls.opens]
    if not len(adds):
        adds = np.zeros(1, np.int64)
    prompt: list[Any] = []
    if head > 0:
        prompt.append(_head(calls, f"{name_prefix}head", round(head)))
    first_message = adds.mean() * knobs.growth
    opening = round(first_extent - head - first_message)
    openings = []
    if opening > 0:
        openings.append({"name": f"{name_prefix}opening", "tokens": opening, "per": "conversation"})
    edits = _edits(knobs, per="conversation")
    prompt += [*edits, *openings] if _changes_early(calls, head + opening) else [*openings, *edits]
    prompt.append(
        {
            "name": f"{name_prefix}history",
            "adds": shapes.amounts(adds, knobs.growth),
            "cache": _marker(calls),
            "trim": _trim(calls, before_history=head + max(opening, 0)),
        }
    )
    tail = round(float((calls.total - calls.extent).mean()))
    if tail > _FRAMING_SHARE * first_extent:
        prompt.append({"name": "tail", "tokens": tail, "per": "request"})
    return prompt


def _changes_early(calls: Observed, tokens: float) -> bool:
    """Returns whether most later calls differ within their first so many tokens, as by a timestamp.

    Only a log of content can show that.
    """
    later = calls.take(~calls.opens)
    differs = later.repeated < np.minimum(later.extent, tokens)
    return bool(2 * differs.sum() > later.size)


def _head(calls: Observed, name: str, tokens: int) -> Draft | Fitted:
    """Returns the head's segment. It is warm if it was mostly read even after an idle hour."""
    head = {"name": name, "role": "system", "tokens": tokens, "cache": _marker(calls)}
    after_silence = calls.opens & (np.diff(calls.time, prepend=-np.inf) > HOUR)
    if after_silence.any() and (calls.read[after_silence] > 0).mean() > 0.5:
        return Fitted(head | {"warm": True}, "traffic outside the log kept it warm")
    return head


def _trim(calls: Observed, before_history: float) -> Fitted | None:
    """Returns the history's `trim`: as the log's were cut, or else just past its longest.

    Returns None if the histories are short. `before_history` is the tokens that precede them.
    """
    cuts = ~calls.opens & (calls.was_compacted | (calls.extent < calls.parent_extent / 2))
    if cuts.any():
        at = round(np.median(calls.parent_extent[cuts]) - before_history)
        if at > _SHORT_HISTORY:
            to = round(np.clip(np.median(calls.extent[cuts]) - before_history, 0, at / 2))
            remark = "the log's compactions, whose own calls are not in it"
            return Fitted({"at": at, "to": to}, remark)
    longest = round(_HEADROOM * (calls.extent.max() - before_history))
    if longest > _SHORT_HISTORY:
        return Fitted({"at": longest, "to": longest // 2}, "a little past the log's longest")
    return None


def _marker(calls: Observed) -> bool | str | None:
    """Returns the lifetime that most requests with breakpoints asked for, or None without any."""
    could_ask = ~calls.on_grid
    if not could_ask.any():
        return None
    if calls.is_long[could_ask].mean() > 0.5:
        return "long"
    return bool(calls.is_marked[could_ask].mean() > 0.5)


def _edits(knobs: Knobs, **keys: Any) -> list[Fitted]:
    """Returns an empty segment whose changes spoil all that follows it, if the knobs want one."""
    if not knobs.changes:
        return []
    segment = {"name": "edits", "tokens": 0, **keys, "changes": f"{knobs.changes * 100:.3g}%"}
    return [Fitted(segment, "stands for edits and chance misses; tuned to the bill")]
