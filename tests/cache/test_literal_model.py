"""The compiled caches against the literal model, request by request."""

import random

import pytest
from support import block, literal, replayed, request, usage


def random_trace(seed):
    """Prompts that grow, fork and rewind, at gaps that sit on the edges of the lifetimes."""
    rng, time, prompts = random.Random(seed), 0, [[]]
    for _ in range(150):
        time += rng.choice([0, 0, 1, 2, 3, 30, 100, 150, 299, 300, 301, 1800, 3599, 3600])
        base = rng.choice(prompts[-6:])
        grown = [(rng.choice("ab"), rng.choice([200, 700])) for _ in range(rng.randint(0, 5))]
        prompt = (base[: rng.randint(max(len(base) - 4, 0), len(base))] + grown)[:14] or [
            ("a", 700)
        ]
        prompts.append(prompt)
        marked = sorted(rng.sample(range(len(prompt)), min(rng.randint(0, 4), len(prompt))))
        long = rng.randint(0, len(marked))
        lifetimes = {n: 3600 if rank < long else 300 for rank, n in enumerate(marked)}
        yield (
            time,
            rng.choice([0, 1, 2, 40]),
            [(*b, lifetimes.get(n)) for n, b in enumerate(prompt)],
        )


def native(trace):
    return [
        request(
            time, *(block(n, size, ttl and f"{ttl}s") for n, size, ttl in blocks), first_token=delay
        )
        for time, delay, blocks in trace
    ]


@pytest.mark.parametrize("seed", range(25))
def test_claude(seed):
    trace, lookback = list(random_trace(seed)), [2, 3, 20][seed % 3]
    served = replayed(native(trace), "claude-sonnet-5", {"rules.lookback": lookback})
    assert usage(served) == list(literal.claude(trace, 1024, lookback))


@pytest.mark.parametrize("seed", range(15))
def test_grid(seed):
    trace = list(random_trace(seed))
    served = replayed(native(trace), "gpt-4o", {"rules.lifetime": "5m"})
    assert usage(served) == list(literal.grid(trace, 1024, 128, 300))
