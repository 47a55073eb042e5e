"""One model's caches, from Python."""

import numpy as np

from cachecast.cache import breakpoints, grid
from cachecast.cache.records import Policy, Requests, Tally
from cachecast.cache.table import ENTRY, Store, salted
from cachecast.providers.rules import Rules


def policy_for(rules: Rules, routed: bool) -> Policy:
    curve = np.array(rules.early_losses or rules.curve, np.float64)
    curve[:, 0] += rules.grace
    return Policy(
        min_tokens=max(rules.min_tokens, 1),
        lifetime=float(rules.lifetimes[0] + rules.grace),
        long_lifetime=float(rules.lifetimes[-1] + rules.grace),
        refresh=rules.refresh,
        miss_rate=float(rules.miss_rate),
        routed=routed,
        grid=not rules.has_breakpoints,
        upgrades=rules.kind == "messages",
        rents=rules.kind == "named",
        whole_units=rules.whole_units,
        step=rules.step,
        tail_tokens=rules.tail_tokens,
        hidden_tokens=rules.hidden_tokens,
        curve=curve,
    )


def leaves_to_chance(policy: Policy) -> bool:
    return 0 < policy.miss_rate < 1 or len(policy.curve) > 1


class Cache:
    """Starts cold. `slots` is the number of prefixes whose first use is to be told from later."""

    def __init__(self, policy: Policy, slots: int) -> None:
        self._policy = policy
        self._serve = grid.serve if policy.grid else breakpoints.serve
        self._store = Store(ENTRY, slots)

    def life(self, key: int, cache: int, now: float) -> tuple[float, float] | None:
        """When the prefix's entry is ready and when it expires, if it has one. For pictures."""
        entries = self._store.table.entries
        for entry in entries[(entries["key"] == salted(key, cache)) & (entries["expiry"] > now)]:
            return float(entry["ready"]), float(entry["expiry"])
        return None

    def serve(self, requests: Requests, tally: Tally) -> None:
        """Requests come in time order, across calls too."""
        self._store.run(
            lambda table, at: self._serve(table, self._policy, requests, tally, at),
            requests.time,
            lambda at: requests.end[at] - requests.first[at],
        )
