"""Learns the overheads of chat templates from the public recordings, and prints overheads.json.

The errors on recordings that were left out of the learning go to standard error.
"""

import gzip
import json
import os
import sys
import zlib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize

from cachecast.core.roles import USER
from cachecast.providers import catalogue
from cachecast.wire.block import Body
from cachecast.wire.body import read_body
from cachecast.wire.tokens.counter import Counter, counter_for
from cachecast.wire.tokens.overheads import Overheads

# Each template starts from the one named beside it, and keeps what its own recordings do not show.
TEMPLATES = {
    "claude-before-4-7": "plain",
    "claude": "claude-before-4-7",
    "gpt-4": "plain",
    "gpt-5": "gpt-4",
    "gemini": "plain",
    "gemini-2.0": "gemini",
}
# How far each overhead may well be from where it starts.
DOUBT = Overheads(
    framing=4,
    message=2,
    system=3,
    tools=60,
    tool=10,
    tool_key=1.5,
    tool_description=3,
    no_parameters=10,
    call=20,
    argument=5,
    result=15,
    thinking=30,
    schema=100,
    schema_share=0.7,
)
# Those of tools correct the tokens of their JSON, so only they can be negative.
SIGNED = ("tool", "tool_key", "tool_description", "no_parameters")
LEAST = [-np.inf if name in SIGNED else 0 for name in Overheads._fields]
# A recording's usual error, as a share of its tokens and in tokens. Far larger ones count less,
# since the provider added something that the request does not show.
NOISE_SHARE, NOISE_TOKENS = 0.04, 1.0
FOLDS = 5
LONG = 1000


class Recording(NamedTuple):
    source: str
    maker: str
    counter: Counter
    body: Body
    tokens: int

    @property
    def fold(self):
        """Returns the same for all requests that open with the same words of the user's."""
        opening = next((b.text for b in self.body.blocks if b.role == USER), "")
        return zlib.crc32(opening[:20].lower().encode()) % FOLDS

    def estimate(self, overheads):
        return replace(self.counter, overheads=overheads).of_body(self.body)


def billed_tokens(usage):
    """Returns the whole prompt's tokens. With compaction, the first iteration read the request."""
    usage = usage.get("iterations", [usage])[0]
    parts = """prompt_tokens input_tokens cache_read_input_tokens cache_creation_input_tokens
    inputTokens cacheReadInputTokens cacheWriteInputTokens"""
    return sum(usage.get(part, 0) for part in parts.split())


def rows(data):
    for file in sorted(data.glob("token-counts/*.jsonl.gz")):
        for line in gzip.decompress(file.read_bytes()).splitlines():
            yield file.name.removesuffix(".jsonl.gz"), json.loads(line)
    for file in sorted(data.glob("bodies/*.jsonl")):
        for row in map(json.loads, file.read_bytes().splitlines()):
            yield "pydantic-ai", row | {"input_tokens": billed_tokens(row["usage"])}


def recordings(data):
    """Returns the recordings of listed models, with each prompt once for each model."""
    found = {}
    for source, row in rows(data):
        if row["input_tokens"] and catalogue.is_listed(row["model"]):
            model = catalogue.resolve(row["model"])
            body = read_body(row["request"], model)
            counter = counter_for(model)
            key = (model.identity.listed_name, *(block.text for block in body.blocks))
            maker = counter.name.split()[0]
            found[key] = Recording(source, maker, counter, body, row["input_tokens"])
    return list(found.values())


def fit(own, start):
    """Returns the overheads that best explain one template's recordings."""
    tokens = np.array([each.tokens for each in own])
    noise = NOISE_SHARE * tokens + NOISE_TOKENS

    def misfit(values):
        overheads = Overheads._make(values)
        estimates = np.array([each.estimate(overheads) for each in own])
        return np.concatenate([(estimates - tokens) / noise, (values - start) / DOUBT])

    found = optimize.least_squares(
        misfit, np.add(start, 0.1), bounds=(LEAST, np.inf), loss="soft_l1", x_scale=DOUBT, ftol=1e-4
    )
    return Overheads._make(found.x.round(2).tolist())


def learn(recorded):
    learnt = {"plain": Overheads()}
    for template, start in TEMPLATES.items():
        own = [each for each in recorded if each.counter.published.template == template]
        learnt[template] = fit(own, learnt[start])
    return learnt


def held_out(recorded, group_of):
    """Returns each recording's estimate over its tokens, learnt without any of its group."""
    ratios = np.empty(len(recorded))
    for group in {group_of(each) for each in recorded}:
        learnt = learn([each for each in recorded if group_of(each) != group])
        for index, each in enumerate(recorded):
            if group_of(each) == group:
                overheads = learnt[each.counter.published.template]
                ratios[index] = each.estimate(overheads) / each.tokens
    return ratios


def report(title, recorded, ratios):
    print(f"{title:38} count  median     p90   worst", file=sys.stderr)
    tokens = np.array([each.tokens for each in recorded])
    makers = np.array([each.maker for each in recorded])
    for maker in sorted(set(makers)):
        for label, least in [(maker, 0), (f"{maker}, {LONG:,} tokens or more", LONG)]:
            errors = abs(ratios[(makers == maker) & (tokens >= least)] - 1)
            if len(errors):
                figures = " ".join(f"{each:7.1%}" for each in np.quantile(errors, [0.5, 0.9, 1]))
                print(f"  {label:36} {len(errors):5} {figures}", file=sys.stderr)


def main():
    recorded = recordings(Path(os.environ["CACHECAST_DATA"]))
    report("A fifth left out in turn", recorded, held_out(recorded, lambda each: each.fold))
    report("Learnt on the other source", recorded, held_out(recorded, lambda each: each.source))
    learnt = learn(recorded)
    print(json.dumps({name: learnt[name]._asdict() for name in TEMPLATES}, indent=2))


if __name__ == "__main__":
    main()
