"""Whatever comes in, a result or a clean error comes out."""

import copy
import json
import random
from contextlib import suppress

import pytest
from helpers import ROOT, block, request
from hypothesis import given, settings
from hypothesis import strategies as st
from test_logs import CONVENTIONS, MAIN, at, body, codex, session

import cachecast
from cachecast.core import quantities
from cachecast.experiment.sample import simulate
from cachecast.scenario.yaml_text import parse_yaml
from cachecast.simulation.planning import plan_for

ODD = [
    None,
    True,
    -1,
    0,
    1,
    2.5,
    1e-9,
    1e30,
    10**30,
    float("nan"),
    float("inf"),
    "",
    "x",
    "0s",
    "1ms",
]
ODD += [
    "5m",
    "30y",
    "1e9/s",
    "100%",
    "\x00",
    "\ud800",
    [],
    [[]],
    [1],
    {},
    {"a": 1},
    {"exponential": 3},
]
SCENARIOS = [path.read_text() for path in sorted(ROOT.glob("scenarios/*.yaml"))]


def mangled_data(data, rng):
    data = node = copy.deepcopy(data)
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (isinstance(node[key], dict | list) and node[key] and rng.random() < 0.85):
            break
        node = node[key]
    if rng.random() < 0.15:
        del node[key]
    else:
        node[key] = copy.deepcopy(rng.choice(ODD))
    return data


def mangled_text(text, rng):
    at, length = rng.randrange(len(text)), rng.choice([0, 1, 1, 5, 40])
    pieces = [
        *"{}[]:,&*!|>%@\"'#\t\n-0.;\x00\x85",
        "",
        "<<: ",
        "&a ",
        "*a",
        "!!float ",
        text[at : at + 30],
    ]
    return text[:at] + rng.choice(pieces) + text[at + length :]


@settings(max_examples=500)
@given(st.text("0123456789.,-+e kmshdw/%$'_pr", max_size=12) | st.floats() | st.integers())
def test_quantities(value):
    for read in (quantities.tokens, quantities.seconds, quantities.rate, quantities.share):
        with suppress(cachecast.InputError):
            assert 0 <= read(value) < float("inf")


@pytest.mark.parametrize("seed", range(6))
def test_scenarios(seed, here):
    rng, outcomes = random.Random(seed), set()
    for _ in range(150):
        text, source = rng.choice(SCENARIOS), here / "s.yaml"
        source.write_text(mangled_text(text, rng))
        try:
            loaded = cachecast.load(rng.choice([source, mangled_data(parse_yaml(text)[0], rng)]))
            for plan in map(plan_for, loaded.each_variant().values()):
                if plan.effort < 300_000:
                    assert (simulate(plan, range(1)).totals >= 0).all()
            outcomes.add("result")
        except cachecast.InputError:
            outcomes.add("error")
    assert outcomes == {"result", "error"}


LOGS = {
    "native": [
        request(at(n), block("s", 3000, "5m"), block(n, 9), output_tokens=5) for n in range(3)
    ],
    "mooncake": [
        {"timestamp": n, "input_length": 1100, "hash_ids": [0, 1, n + 2]} for n in range(3)
    ],
    "claude code": session("m", MAIN),
    "codex": codex([(0, 9000, 0), (30, 10_000, 8960)], {"id": "a"}),
    "usage": [row | {"time": at(n)} for n, (row, _) in enumerate(CONVENTIONS.values())],
    "bodies": [{"request": body(), "usage": {"input_tokens": 3, "cache_read_input_tokens": 5000}}]
    * 2,
    "csv": "time,model,prompt_tokens,cached_tokens,session\n" + f"{at(5)},gpt-4o,2000,1024,a\n" * 3,
}


@pytest.mark.parametrize("kind", LOGS)
def test_logs(kind, here):
    rng, outcomes, log = random.Random(kind), set(), LOGS[kind]
    for _ in range(100):
        if kind == "csv":
            text = mangled_text(log, rng)
        elif rng.random() < 0.8:
            text = "\n".join(map(json.dumps, mangled_data(log, rng)))
        else:
            text = mangled_text("\n".join(map(json.dumps, log)), rng)
        (here / "log").write_text(text)
        model, blind = (
            "claude-sonnet-5" if kind in ("native", "mooncake") else None,
            rng.random() < 0.3,
        )
        try:
            report = cachecast.replay("log", {"replications": 2}, model=model, blind=blind)
            assert report.to_text() and json.loads(report.to_json())["results"][0]["cost"] >= 0
            outcomes.add("result")
        except cachecast.InputError:
            outcomes.add("error")
    assert "result" in outcomes


def test_request_bodies():
    rng, outcomes = random.Random(0), set()
    for _ in range(300):
        try:
            outcomes.add(bool(cachecast.diff(body(), mangled_data(body(), rng)).to_text()))
        except cachecast.InputError:
            outcomes.add(False)
    assert outcomes == {True, False}


BOMB = "a: &a [1, 1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefghi", "bcdefghij", strict=True)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOMB, "aliases are expanded"),
        ("a: &a [*a]", "nested past the limit"),
        ("a: " + "[" * 50_000, "nested past the limit"),
        ("#" * 2_000_000, "past the limit of 1 MiB"),
        (SCENARIOS[0] + "populations: {t: {count: 1e9}}", "past the limit"),
        (
            SCENARIOS[0].replace("prompt:\n", "prompt:\n" + "  - {name: s, tokens: 1}\n" * 300),
            "at most 200",
        ),
    ],
    ids=["aliases", "a cycle", "nesting", "size", "population", "segments"],
)
def test_limits(here, text, message):
    (here / "s.yaml").write_text(text)
    with pytest.raises(cachecast.InputError, match=message):
        cachecast.run("s.yaml")
