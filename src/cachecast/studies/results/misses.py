"""The `misses` of a result: a row for each cause and place, dearest first."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from cachecast.cache import usage
from cachecast.cache.causes import CAUSES, CHANGED, COLD, TOO_SHORT, UNMARKED
from cachecast.core.arrays import Floats
from cachecast.prompts.spots import Difference
from cachecast.simulation.plan import Plan
from cachecast.studies.results.advice import advice_on
from cachecast.studies.results.columns import tidy
from cachecast.studies.results.findings import Row

OF_BODIES = ("path", "kind", "advice", "first_sent_by", "excerpts")
"""The keys of a miss that are null unless the requests have bodies."""
_SIDE_EFFECT = "is_side_effect"


def miss_columns(misses: Floats, plan: Plan) -> Row:
    """Returns `misses`, and apart from them what the new text of conversations cost."""
    listed, new_text_cost = [], 0.0
    for miss in _miss_list(misses, plan):
        if miss["cause"] == CAUSES[COLD] and miss["segment"] in plan.histories:
            new_text_cost += miss["cost"]
        else:
            listed.append(miss)
    return {"misses": listed, "new_text_cost": new_text_cost}


def _miss_list(misses: Floats, plan: Plan) -> list[Row]:
    """Returns a row for each cause and segment, dearest first, given the misses of each band."""
    segments = plan.prompts.segments
    misses = _without_idle_occasions(misses, segments, plan.occasions)
    costs = plan.prices.cost_above_read(np.moveaxis(misses, 0, -2))
    counts = misses.sum(axis=0)
    tokens = counts[..., usage.UNREAD].sum(axis=-1)
    rows: list[Row] = [
        {
            "cause": CAUSES[cause],
            "segment": segments[segment],
            "after": plan.occasions.get(segment),
            "requests": tidy(counts[cause, segment, usage.MISSED_REQUESTS]),
            "tokens": tidy(tokens[cause, segment]),
            "cost": tidy(costs[cause, segment]),
            **dict.fromkeys(OF_BODIES),
            **_of_bodies(cause, segment, plan),
        }
        for cause, segment in np.argwhere(tokens).tolist()
    ]
    if plan.spots:
        rows = _joined(_dearest_first(rows))
    return _dearest_first(rows)


def _dearest_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (row["cost"], row["tokens"]), reverse=True)


def _of_bodies(cause: int, segment: int, plan: Plan) -> Row:
    """Returns where in the bodies a miss is, and what to do about it."""
    if segment not in plan.spots:
        return {"segment": None} if plan.spots else {}
    spot = plan.spots[segment]
    difference = spot.difference
    row: Row = {}
    if cause != CHANGED and _is_root_cause(difference, cause, plan):
        # Its requests are counted where the difference itself is.
        row = {"cause": CAUSES[CHANGED], _SIDE_EFFECT: True}
        cause = CHANGED
    row["advice"] = advice_on(CAUSES[cause], spot, [planned.model for planned in plan.models])
    # What is unmarked behind a timestamp would not be read if it were marked.
    is_in_the_way = cause == UNMARKED and difference and difference.spoils_rest
    if difference is None or not (cause == CHANGED or is_in_the_way):
        return row | {"segment": None, "path": spot.shared_end and spot.shared_end.path}
    row |= {"path": difference.path, "kind": difference.kind}
    if plan.shows_excerpts:
        row["excerpts"] = [difference.before, difference.after]
    return row | {"first_sent_by": difference.first_sent_by}


def _is_root_cause(difference: Difference | None, cause: int, plan: Plan) -> bool:
    """Returns whether a prefix is too short only because this difference cuts it off."""
    if cause != TOO_SHORT or difference is None or not difference.spoils_rest:
        return False
    return difference.repeated_tokens >= min(each.rules.min_tokens for each in plan.models)


def _joined(rows: list[Row]) -> list[Row]:
    """Returns one row for each cause, path and kind, with the words of the first of them."""
    groups: defaultdict[Hashable, list[Row]] = defaultdict(list)
    for row in rows:
        groups[row["cause"], row["path"], row["kind"]].append(row)
    joined = []
    for group in groups.values():
        own = [row for row in group if not row.pop(_SIDE_EFFECT, False)] or group
        sums = {key: tidy(sum(row[key] for row in group)) for key in ("tokens", "cost")}
        joined.append(own[0] | sums | {"requests": tidy(sum(row["requests"] for row in own))})
    return joined


def _without_idle_occasions(
    misses: Floats, segments: Sequence[str | None], occasions: Mapping[int, str]
) -> Floats:
    """Returns the misses, with the plain segment for each that was no change after an occasion."""
    misses = misses.copy()
    other_causes = np.arange(len(CAUSES)) != CHANGED
    for segment in occasions:
        plain = segments.index(segments[segment])
        misses[:, other_causes, plain] += misses[:, other_causes, segment]
        misses[:, other_causes, segment] = 0
    return misses
