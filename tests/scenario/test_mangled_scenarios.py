"""Whatever a scenario holds, a result or a clean error comes out."""

import random

import pytest
from support import ROOT
from support.mangling import mangled_data, mangled_text

import cachecast
from cachecast.experiment.budget import effort
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.sample import simulate
from cachecast.scenario.yaml_text import parse_yaml

SCENARIOS = [path.read_text() for path in sorted(ROOT.glob("scenarios/*.yaml"))]


@pytest.mark.parametrize("seed", range(6))
def test_scenarios(seed, here):
    rng, outcomes = random.Random(seed), set()
    for _ in range(150):
        text, source = rng.choice(SCENARIOS), here / "s.yaml"
        source.write_text(mangled_text(text, rng))
        try:
            loaded = cachecast.load(rng.choice([source, mangled_data(parse_yaml(text)[0], rng)]))
            for plan in map(plan_scenario, loaded.each_variant().values()):
                if effort(plan) < 300_000:
                    assert (simulate(plan, range(1)).totals >= 0).all()
            outcomes.add("result")
        except cachecast.InputError:
            outcomes.add("error")
    assert outcomes == {"result", "error"}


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
