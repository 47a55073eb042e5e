"""Tool loops and sub-agents, and the conversations that are refused."""

import pytest
from support import baseline, saved, usage
from support.scenarios import chat, with_helpers

import cachecast


def test_a_tool_loop_has_its_own_gaps_and_sizes():
    tools = {"steps": 2, "gap": "4s", "result": 1000, "output_tokens": 60}
    served = saved(cachecast.run, chat(turns=2, tools=tools))
    assert [float(record["time"]) for record in served] == [0, 6, 12, 48, 54, 60]
    assert [sum(tokens) for tokens in usage(served)] == [5500, 6560, 7620, 8420, 9480, 10_540]


def test_a_parent_waits_for_its_subagents_and_goes_cold():
    served = saved(cachecast.run, with_helpers())
    assert [float(record["time"]) for record in served] == [0, 6, 6, 162, 162, 318, 318, 324]
    assert usage(served)[-1] == (0, 5500 + 3 * 300, 0, 0)
    groups = cachecast.run(with_helpers(), by="workload").results
    assert dict(zip(groups["workload"], groups["requests"], strict=True)) == {
        "main": 2,
        "helper": 6,
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"traffic": {"kind": "poisson", "rate": "1/h"}}, "a history needs conversations"),
        ({"prompt.history.breakpoints": {"last": 4}}, "at most 4 breakpoints"),
        ({"prompt.system.trim": {"keep": 3}}, "is for a history"),
        ({"prompt.history.trim": {"keep": 3, "at": 5}}, "use turns"),
        ({"traffic.count": "50M"}, "limit"),
        ({"traffic.count": None}, "need a rate"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(cachecast.InputError, match=message):
        cachecast.run(chat(), changes)


def test_arrivals_that_change_often_are_judged_over_the_real_duration():
    states = [{"rate": "1/s", "lasts": "5ms"}, {"rate": "2/s", "lasts": "5ms"}]
    source = chat(turns=2, count=None, arrivals={"kind": "mmpp", "states": states})
    row = baseline(source, {"duration": "10s", "replications": 100})
    assert row["requests"] == pytest.approx(2 * 1.5 * 10, rel=0.1)
