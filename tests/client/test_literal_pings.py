"""Pings against the literal model: when each is sent, and what all are billed."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import pytest
from support import saved, usage
from support.literal import claude, gpt
from support.literal.claude import Claude
from support.literal.gpt import Gpt
from support.literal.grid import Grid
from support.literal.pings import PingingClient
from support.literal.prompts import TOKENS_PER_SECOND, Block, Request
from support.traces import replay_trace

import cachecast

EXPLICIT = {"auto_cache": False}


@dataclass
class Setup:
    """A cache, and the lifetimes of the breakpoints on a system prompt and on what follows it."""

    model: str
    new_cache: Callable
    head: int
    tail: int
    changes: dict = field(default_factory=dict)

    @property
    def every(self):
        """Return the seconds between pings, which are a minute short of the shorter lifetime."""
        return self.tail - 60

    @property
    def keeps_markers(self):
        """Tell whether earlier turns keep their markers, as they must in OpenAI's explicit mode."""
        return self.changes == EXPLICIT


SETUPS = {
    "claude 5m": Setup("claude-sonnet-5", Claude, claude.SHORT, claude.SHORT),
    "claude 1h": Setup("claude-sonnet-5", Claude, claude.LONG, claude.LONG),
    "claude 1h and 5m": Setup("claude-sonnet-5", Claude, claude.LONG, claude.SHORT),
    "gpt implicit": Setup("gpt-5.6-sol", Gpt, gpt.SHORT, gpt.SHORT),
    "gpt 12h": Setup("gpt-5.6-sol", partial(Gpt, None), gpt.LONG, gpt.LONG, EXPLICIT),
    "gpt 12h and 30m": Setup("gpt-5.6-sol", partial(Gpt, None), gpt.LONG, gpt.SHORT, EXPLICIT),
    "grid": Setup("gpt-4o", partial(Grid, 300), 300, 300, {"rules.lifetime": "5m"}),
}


def edge_gaps(setup, max_pings):
    """Return the gaps that end on or beside a ping, or the expiry that follows the last ping."""
    last_ping = max_pings * setup.every
    expiry = last_ping + setup.tail
    return [setup.every - 1, last_ping, last_ping + 1, expiry - 30, expiry - 1, expiry]


def draw_gap(rng, setup, max_pings):
    """Draw a gap on an edge, or now and then a short one."""
    if rng.random() < 0.25:
        return rng.choice([1, 2, 30])
    return rng.choice(edge_gaps(setup, max_pings))


def questions(rng, setup, max_pings, prefix):
    """Return requests that each put a new question behind the same prefix."""
    time, trace = rng.randint(0, setup.every), []
    for number in range(20):
        question = Block(f"question {number} on {prefix[-1].id}", rng.randint(1, 400))
        trace.append(Request(time, (*prefix, question), first_token=rng.choice([0, 2, 40])))
        time += draw_gap(rng, setup, max_pings)
    return trace


def fixed_prefix(rng, setup, max_pings):
    """Return requests that all share a system prompt and a document."""
    prefix = [Block("system", 2000, setup.head, "system"), Block("document", 3000, setup.tail)]
    return questions(rng, setup, max_pings, prefix)


def tenants(rng, setup, max_pings):
    """Return the requests of four tenants, each with its own document behind one system prompt."""
    system = Block("system", 2000, setup.head, "system")
    trace = []
    for tenant in range(4):
        document = Block(f"tenant {tenant}", rng.randint(500, 3000), setup.tail)
        trace += questions(rng, setup, max_pings, [system, document])
    return trace


def conversations(rng, setup, max_pings):
    """Return overlapping conversations of two turns or more, behind one system prompt."""
    trace = []
    for number in range(12):
        time = rng.randint(0, 20 * setup.every)
        history = [Block("system", rng.choice([300, 2000]), setup.head, "system")]
        for turn in range(rng.randint(2, 8)):
            message = Block(f"message {number}.{turn}", rng.randint(100, 900), setup.tail)
            trace.append(Request(time, (*history, message), first_token=rng.choice([0, 2, 40])))
            if not setup.keeps_markers:
                message = message._replace(lifetime=None)
            history += [message, Block(f"reply {number}.{turn}", 200, role="assistant")]
            time += draw_gap(rng, setup, max_pings)
    return trace


def tenants_and_conversations(rng, setup, max_pings):
    """Return both kinds of traffic in one log."""
    return tenants(rng, setup, max_pings) + conversations(rng, setup, max_pings)


def literal_bill(trace, setup, max_pings, caches=1):
    """Return the time and usage of the requests in their order, and those of the pings."""
    client = PingingClient([setup.new_cache() for _ in range(caches)], setup.every, max_pings)
    served = client.serve(trace)
    requests = [(call.time, call.usage) for call in served if not call.is_ping]
    pings = [(call.time, call.usage) for call in served if call.is_ping]
    return requests, sorted(pings)


def product_bill(records, start):
    """Return the same from saved requests. The order of pings at one instant is left open."""
    requests, pings = [], []
    for record, tokens in zip(records, usage(records), strict=True):
        time = start + float(record["time"])
        if record["ping"] == "true":
            pings.append((time, tokens))
        else:
            requests.append((time, tokens))
    return requests, sorted(pings)


def with_pings(setup, max_pings):
    """Return the settings of a setup, with pings turned on."""
    return setup.changes | {"keep_alive": {"every": f"{setup.every}s", "max_pings": max_pings}}


@pytest.mark.parametrize("max_pings", [1, 3])
@pytest.mark.parametrize("name", SETUPS)
@pytest.mark.parametrize(
    "traffic", [fixed_prefix, tenants, conversations, tenants_and_conversations]
)
def test_pings_in_a_replay(traffic, name, max_pings):
    setup = SETUPS[name]
    rng = random.Random(f"{name} {max_pings}")
    trace = sorted(traffic(rng, setup, max_pings), key=lambda request: request.time)
    records = replay_trace(trace, setup.model, with_pings(setup, max_pings))
    requests, pings = literal_bill(trace, setup, max_pings)
    assert product_bill(records, start=trace[0].time) == (requests, pings)

    with_a_ping_less, _ = literal_bill(trace, setup, max_pings - 1)
    assert with_a_ping_less != requests, "no request needs the last ping"


TURNS, SYSTEM_TOKENS, MESSAGE_TOKENS, REPLY_TOKENS = 3, 2000, 500, 120
FIRST_TOKEN = 1  # A scenario's default.
REPLY_SECONDS = FIRST_TOKEN + REPLY_TOKENS // TOKENS_PER_SECOND


def regular_scenario(setup, starts, gap, folder):
    """Return a scenario of conversations that begin at given times, with turns a gap apart."""
    (folder / "starts.csv").write_text("\n".join(["time", *map(str, starts)]))
    return {
        "model": setup.model,
        "traffic": {
            "kind": "conversations",
            "arrivals": {"kind": "trace", "path": folder / "starts.csv", "unit": "s"},
            "turns": TURNS,
            "think": f"{gap - REPLY_SECONDS}s",
        },
        "prompt": [
            {
                "name": "system",
                "tokens": SYSTEM_TOKENS,
                "role": "system",
                "cache": f"{setup.head}s",
            },
            {"name": "history", "adds": MESSAGE_TOKENS, "cache": f"{setup.tail}s"},
        ],
        "output_tokens": REPLY_TOKENS,
        "replications": 1,
    }


def regular_trace(setup, starts, gap):
    """Return the requests that the same scenario stands for."""
    trace = []
    for number, start in enumerate(starts):
        blocks = [Block("system", SYSTEM_TOKENS, setup.head, "system")]
        for turn in range(TURNS):
            message = Block(f"message {number}.{turn}", MESSAGE_TOKENS, setup.tail)
            trace.append(Request(start + turn * gap, (*blocks, message), FIRST_TOKEN))
            if not setup.keeps_markers:
                message = message._replace(lifetime=None)
            blocks += [message, Block(f"reply {number}.{turn}", REPLY_TOKENS, role="assistant")]
    return sorted(trace, key=lambda request: request.time)


@pytest.mark.parametrize("name", SETUPS)
def test_pings_follow_a_conversation_to_its_cache(name, tmp_path):
    """A native trace cannot be routed by conversation, so a scenario with no chance in it is."""
    setup, max_pings, rng = SETUPS[name], 2, random.Random(name)
    routing = {"routing": {"caches": 3, "by": "conversation"}}
    for gap in edge_gaps(setup, max_pings):
        # Turns of two conversations never share an instant, since the starts differ in fraction.
        starts = [0, 30 + 1 / 16]
        for _ in range(13):
            starts.append(starts[-1] + rng.choice([0, 30, 30, setup.tail]) + 1 / 16)
        source = regular_scenario(setup, starts, gap, tmp_path)
        records = saved(cachecast.run, source, with_pings(setup, max_pings) | routing)
        trace = regular_trace(setup, starts, gap)
        expected = literal_bill(trace, setup, max_pings, caches=3)
        assert product_bill(records, start=0) == expected
        assert literal_bill(trace, setup, max_pings, caches=1) != expected, (
            "routing changes nothing"
        )
