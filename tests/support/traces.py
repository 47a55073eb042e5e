"""Seeded random traces for the literal model, and the way to give the product the same."""

import random
from dataclasses import dataclass

from support.helpers import block, replayed, request
from support.literal.prompts import Block, Request


def replay_trace(trace, model, changes=None):
    """Replay the literal model's requests as a native trace, and return the saved requests."""
    lines = []
    for sent in trace:
        blocks = [native_block(each) for each in sent.blocks]
        timing = {"first_token": sent.first_token, "output_tokens": sent.output_tokens}
        lines.append(request(sent.time, *blocks, **timing))
    return replayed(lines, model, changes)


def native_block(sent):
    """Return a block as a native trace holds it."""
    cache = None
    if sent.lifetime is not None:
        cache = f"{sent.lifetime}s"
    return block(sent.id, sent.tokens, cache, sent.role)


def gaps_around(*lifetimes):
    """Return gaps that fall on and beside each lifetime, alone or in sums, and very short ones."""
    gaps = [0, 0, 1, 2, 3, 30]
    for lifetime in lifetimes:
        gaps += [lifetime // 2, lifetime - 1, lifetime, lifetime + 1]
    return gaps


@dataclass
class Forks:
    """A recipe for prompts that grow, fork and rewind. Each list holds the values to draw from."""

    gaps: list[int]
    sizes: tuple[int, ...] = (200, 700)
    roles: tuple[str, ...] = ("user",)
    outputs: tuple[int, ...] = (0,)
    lifetimes: tuple[int, ...] = ()
    most_markers: int = 0
    long_first: bool = True
    marks_last_block: bool = True
    requests: int = 150

    def trace(self, seed):
        """Draw the requests. Each starts from the prompt of one of the six before it."""
        rng = random.Random(seed)
        time, prompts, trace = 0, [[]], []
        for _ in range(self.requests):
            time += rng.choice(self.gaps)
            prompt = self.changed(rng, rng.choice(prompts[-6:]))
            prompts.append(prompt)
            first_token = rng.choice([0, 1, 2, 40])
            output_tokens = rng.choice(self.outputs)
            trace.append(Request(time, self.marked(rng, prompt), first_token, output_tokens))
        return trace

    def changed(self, rng, prompt):
        """Drop up to four blocks from the end of a prompt, and add up to five."""
        kept = max(len(prompt) - rng.randint(0, 4), 0)
        prompt = prompt[:kept]
        for _ in range(rng.randint(0, 5)):
            prompt.append(self.new_block(rng))
        if not prompt:
            prompt.append(self.new_block(rng))
        return prompt[:14]

    def new_block(self, rng):
        """Draw one of a few blocks, so that prompts meet again by chance."""
        role = rng.choice(self.roles)
        return Block(f"{role} {rng.choice('ab')}", rng.choice(self.sizes), role=role)

    def marked(self, rng, prompt):
        """Return the prompt with breakpoints on some of its blocks."""
        indices = list(range(len(prompt)))
        if not self.marks_last_block:
            indices.pop()
        count = min(rng.randint(0, self.most_markers), len(indices))
        lifetimes = [rng.choice(self.lifetimes) for _ in range(count)]
        if self.long_first:
            lifetimes.sort(reverse=True)
        blocks = list(prompt)
        for index, lifetime in zip(sorted(rng.sample(indices, count)), lifetimes, strict=True):
            blocks[index] = blocks[index]._replace(lifetime=lifetime)
        return tuple(blocks)
