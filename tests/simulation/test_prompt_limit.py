"""No prompt passes 100 million tokens, however it comes to its length."""

import pytest
from support import baseline, block, request, scenario, write_lines
from support.scenarios import HISTORY, SYSTEM, chat
from support.sessions import replay, used

import cachecast
from cachecast import InputError

LIMIT = "100,000,000"
SONNET = "claude-sonnet-4-6"


def sometimes(usual, rare):
    """Its mean is near the usual value, so only a draw can show the fault."""
    return {"weighted": [[usual, 19], [rare, 1]]}


def delegating(helper, **keys):
    return chat(turns=2, subagents={"helper": {"prompt": [SYSTEM, HISTORY]} | helper}, **keys)


def segments(count, tokens):
    return [{"name": f"s{n}", "tokens": tokens, "per": "request"} for n in range(count)]


TOO_LONG = {
    "turns": chat({"adds": "1M"}, turns=101),
    "past 32 bits": chat({"adds": "100M"}, turns=50),
    "replies": chat(turns=3) | {"output_tokens": "60M"},
    "token_scale": chat({"adds": "1M"}, turns=11) | {"token_scale": 10},
    "tool results": chat(turns=1, tools={"steps": 3, "result": "40M"}),
    "tool calls": chat(turns=1, tools={"steps": 3, "output_tokens": "40M"}),
    "a sub-agent's history": delegating({"tools": {"steps": 3, "result": "40M"}}),
    "sub-agents' replies": delegating({"count": 50, "output_tokens": "90M"}),
    "a wide window": chat({"adds": "10M", "trim": {"keep": 5, "drop": 10}}, turns=20),
    "a late compaction": chat({"adds": "60M", "compact": {"at": "99M", "to": "50M"}}, turns=3),
    "drawn turns": chat({"adds": "1M"}, turns=sometimes(1, 200), count=200),
    "drawn additions": chat({"adds": sometimes(1, "100M")}, count=50),
    "a suite's calls": chat({"adds": "1M"})
    | {"traffic": {"kind": "ci_suite", "cases": 1, "calls": 101}},
    "segments": scenario(prompt=segments(2, "60M")),
    "scaled segments": scenario(prompt=segments(1, "60M"), token_scale=2),
    "drawn segments": scenario(prompt=segments(2, sometimes(1, "60M"))),
}


@pytest.mark.parametrize("model", [SONNET, "gpt-4o"])
@pytest.mark.parametrize("way", TOO_LONG)
def test_a_scenario_is_refused(way, model):
    with pytest.raises(InputError, match=LIMIT):
        cachecast.run(TOO_LONG[way], {"model": model, "replications": 1})


def test_every_study_refuses_and_saves_nothing(here):
    source = TOO_LONG["drawn turns"] | {"replications": 1}
    with pytest.raises(InputError, match=LIMIT):
        cachecast.run(source, save_requests="r.csv")
    with pytest.raises(InputError, match=LIMIT):
        cachecast.sweep(source, {"traffic.think": ["1s", "1h"]})
    with pytest.raises(InputError, match=LIMIT):
        cachecast.optimize(source, write="best.yaml")
    assert not list(here.iterdir())


@pytest.mark.parametrize(
    ("lines", "changes"),
    [
        ([used(0, 60_000_000, 60_000_000)], {}),
        ([used(0, 0, 99_000_000)], {"token_scale": 10}),
        ([request(0, *(block(str(n), 90_000_000) for n in range(48)))], {}),
        ([request(0, block("a", 60_000_000, "5m"))], {"token_scale": 2}),
    ],
)
def test_a_log_is_refused(here, lines, changes):
    with pytest.raises(InputError, match=LIMIT):
        replay(here, lines, changes, model=SONNET)


def test_a_prompt_at_the_limit_is_served(here):
    source = chat(turns=100) | {"prompt": [HISTORY | {"adds": "1M"}], "output_tokens": 0}
    assert baseline(source)["write_tokens"] == 100_000_000
    trace = write_lines(here / "trace.jsonl", [request(0, block("a", 100_000_000, "5m"))])
    assert cachecast.replay(trace, model=SONNET).results["write_tokens"][0] == 100_000_000


@pytest.mark.parametrize(
    "cut", [{"trim": {"keep": 5}}, {"trim": {"at": "9M"}}, {"compact": {"at": "9M", "to": "1k"}}]
)
def test_a_history_that_is_cut_may_go_on(cut):
    assert baseline(chat({"adds": "1M"} | cut, turns=500))["requests"] >= 500


@pytest.mark.parametrize("keys", [{"suffix": "60M"}, {"set": {"token_scale": 2}}])
def test_an_estimate_is_refused(keys):
    with pytest.raises(InputError, match=LIMIT):
        cachecast.estimate(SONNET, "60M", rate="1/h", **keys)
