"""docs/model.md, "How the caches behave", word for word and with no thought for speed.

A request is (time, delay, blocks), and a block is (id, tokens, lifetime or None).
Each function gives read, write, long write and uncached tokens for every request.
"""

from dataclasses import dataclass


@dataclass
class Entry:
    ready: float
    expiry: float
    lifetime: float


def prefixes(blocks):
    return [tuple(block[:2] for block in blocks[: n + 1]) for n in range(len(blocks))]


def length(prefix):
    return sum(tokens for _, tokens in prefix)


def readable(entries, prefix, now):
    return prefix in entries and entries[prefix].ready <= now < entries[prefix].expiry


def store(entries, prefix, now, delay, lifetime):
    new, old = Entry(now + delay, now + lifetime, lifetime), entries.get(prefix)
    if old and now < old.expiry:
        new = Entry(
            min(old.ready, new.ready), max(old.expiry, new.expiry), max(old.lifetime, lifetime)
        )
    entries[prefix] = new


def claude(requests, minimum, lookback):
    entries = {}
    for now, delay, blocks in requests:
        path = prefixes(blocks)
        marks = [n for n, block in enumerate(blocks) if block[2] and length(path[n]) >= minimum]
        warm = [n for n, prefix in enumerate(path) if readable(entries, prefix, now)]
        hit = max((n for n in warm for mark in marks if 0 <= mark - n < lookback), default=-1)
        a = length(path[hit]) if hit >= 0 else 0
        b = max([a] + [length(path[n]) for n in marks if blocks[n][2] == 3600])
        c = max([a] + [length(path[n]) for n in marks])
        for n in warm:
            if n <= hit:
                entries[path[n]].expiry = now + entries[path[n]].lifetime
        for n in marks:
            if n not in warm:
                store(entries, path[n], now, delay, blocks[n][2])
        yield a, c - b, b - a, length(path[-1]) - c


def grid(requests, minimum, step, lifetime):
    entries = {}
    for now, delay, blocks in requests:
        path = prefixes(blocks)
        shared = max((length(p) for p in path if readable(entries, p, now)), default=0)
        read = shared // step * step if shared // step * step >= minimum else 0
        if length(path[-1]) >= minimum:
            for prefix in path:
                store(entries, prefix, now, delay, lifetime)
        yield read, 0, 0, length(path[-1]) - read
