"""A session serves one request at a time, and gives what the engine gives for whole batches."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import scenario, suite, write_lines
from support.scenarios import HISTORY, SHARED, SYSTEM, chat
from support.sessions import loop

import cachecast
from cachecast import InputError
from cachecast.cache.causes import CAUSE_NAMES
from cachecast.cache.usage import CLASSES
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.sample import simulate
from cachecast.prompts.index import Blocks
from cachecast.providers import catalogue
from cachecast.replaying.logs import Logs
from cachecast.scenario.schema import LogSetup, Setup
from cachecast.simulation.engine import Watchers
from cachecast.simulation.live import LiveRequest, LiveSession
from cachecast.simulation.session import Session
from cachecast.traffic.requests import Requests

MODELS = ["claude-sonnet-4-6", "gpt-5.6-sol", "gpt-4o", "deepseek-flash"]
PINGS = {"keep_alive": {"every": "4m", "max_pings": 3}}
SETTINGS = {
    "plain": {},
    "pings": PINGS,
    "random routing": PINGS | {"routing": {"caches": 2}},
    "round robin": PINGS | {"routing": {"caches": 3, "by": "round_robin"}},
    "failover": PINGS | {"routing": {"caches": 3, "by": "tenant", "failover": "20%"}},
    "chance misses": PINGS | {"rules": {"miss_rate": "20%"}},
    "cache key": {"cache_key": {"by": "tenant", "limit": "1/m"}},
    "late writes": {"latency": {"write_delay": {"exponential": "2m"}}},
}
OWN = {"name": "own", "tokens": {"uniform": [1500, 3000]}, "per": "tenant", "cache": True}
QUESTION = {"name": "question", "tokens": {"exponential": 200}, "per": "request"}
TALKS = {"kind": "conversations", "rate": "4/h", "turns": 4, "think": {"exponential": "6m"}}
WORKLOADS = {
    "endpoint": {"prompt": [SYSTEM | {"changes": "5%"}, OWN, QUESTION]},
    "chat": {"traffic": TALKS, "prompt": [SHARED, OWN, HISTORY], "output_tokens": 300},
}


def by_engine_and_by_session(plan):
    """Returns, from each, the time, tokens, cost and cause of every request and ping."""
    sent, batched = [], []

    def note_sent(due):
        for workload, requests in due.items():
            sent.extend((workload, requests.take(slice(i, i + 1))) for i in range(requests.size))

    def note_served(served):
        requests, outcomes = served.batch.requests, served.outcomes
        causes = [CAUSE_NAMES[cause] for cause in outcomes.cause]
        columns = requests.time, outcomes.tokens, plan.costs_of(outcomes), causes, requests.is_ping
        batched.extend(zip(*columns, strict=True))

    simulate(plan, range(1), watchers=Watchers(sent=note_sent, served=note_served))
    session, replies = Session(plan), []
    for workload, request in sorted(sent, key=lambda pair: pair[1].time[0]):
        replies += session.wait(request.time[0])
        replies.append(session.serve(request, workload))
    replies += session.wait(math.inf)
    return [[plain(*answer[:5]) for answer in answers] for answers in (batched, replies)]


def plain(time, tokens, cost, cause, is_ping):
    return time, tokens.tolist(), round(cost, 12), cause, is_ping


def check(plan):
    batched, one_by_one = by_engine_and_by_session(plan)
    assert one_by_one == batched
    assert any(tokens[0] for _, tokens, *_ in batched)
    assert any(is_ping for *_, is_ping in batched) == plan.has_pings


def check_scenario(source):
    check(plan_scenario(cachecast.load(source)))


def two_workloads(**keys):
    return scenario(workloads=WORKLOADS, populations={"tenant": {"count": 3}}, duration="2h") | keys


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("name", SETTINGS)
def test_generated_traffic(name, model):
    check_scenario(two_workloads(model=model) | SETTINGS[name])


HELPERS = {"helper": {"count": 2, "prompt": [SHARED, HISTORY], "tools": {"steps": 2}}}
PREFILL = {"latency": {"prefill_tokens_per_second": 1000}}
OTHERS = {
    "rented": scenario(model="gemini-2.5-flash", auto_cache=False, duration="4h"),
    "mix": two_workloads(model={"mix": {MODELS[0]: 0.5, MODELS[2]: 0.5}}, **PINGS),
    "long_after": chat(count=3, think={"exponential": "5m"}) | {"long_after": "5m"},
    "trim": chat({"trim": {"keep": 3, "drop": 2}}, count=2, think="5m") | PINGS,
    "compact": chat({"compact": {"at": "4k", "to": "1k"}}, count=2, think="5m") | PINGS,
    "sub-agents": chat(count=2, turns=3, think="6m", subagents=HELPERS) | PINGS,
    "prefill": suite(cases=20, workers=4) | PREFILL,
    "ping meets request": chat(count=2, think="474s") | PINGS | {"routing": {"caches": 2}},
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_caches_and_clients(name):
    check_scenario(OTHERS[name])


@pytest.mark.parametrize("bodies", [False, True])
@pytest.mark.parametrize("name", ["plain", "pings", "random routing"])
def test_logged_traffic(tmp_path, name, bodies):
    lines = loop([60, 700, 60, 400], bodies) + loop([500, 30], bodies, name="b", time=45)
    setup = LogSetup.parse(SETTINGS[name])
    logs = Logs.read([write_lines(tmp_path / "log.jsonl", lines)], setup)
    check(logs.reconstruction().plan(setup))


def at(time):
    return Requests(time=np.array([time]), first_token=np.zeros(1), output=np.zeros(1, np.int64))


def test_time_cannot_go_back():
    session = Session(plan_scenario(cachecast.load(scenario())))
    session.serve(at(100.0))
    with pytest.raises(InputError, match="time cannot go back"):
        session.serve(at(99.0))
    assert session.wait(200) == []
    with pytest.raises(InputError, match="time cannot go back"):
        session.wait(150)
    assert session.serve(at(200.0)).tokens.tolist() == [20_000] + [0] * (CLASSES - 1)


def live(time, ids):
    """A request of 2,000 tokens a block, each of which has a breakpoint."""
    ones = np.ones(len(ids), np.int64)
    blocks = Blocks(id=np.array(ids), tokens=2000 * ones, marker=ones, blocks=ones, messages=ones)
    return LiveRequest(time, blocks, markers=[False, True], auto=0)


def answer(reply):
    return plain(*reply[:5]), reply.stops.tolist()


GAPS_AND_PROMPTS = st.lists(
    st.tuples(
        st.sampled_from([0, 10, 290, 400]), st.lists(st.integers(0, 2), min_size=1, max_size=3)
    ),
    min_size=1,
    max_size=5,
)


@settings(max_examples=40)
@given(
    st.sampled_from(MODELS), st.sampled_from(["plain", "pings"]), GAPS_AND_PROMPTS, GAPS_AND_PROMPTS
)
def test_a_live_answer_is_the_same_whatever_follows(model, name, opening, sequel):
    def answers(steps):
        session = LiveSession(catalogue.resolve(model), Setup.parse(SETTINGS[name]))
        times = np.cumsum([gap for gap, _ in steps])
        replies = [
            session.serve(live(time, ids)) for time, (_, ids) in zip(times, steps, strict=True)
        ]
        return list(map(answer, replies))

    assert answers(opening + sequel)[: len(opening)] == answers(opening)


def test_a_live_prefix_is_stored_though_nothing_says_that_it_will_return():
    session = LiveSession(catalogue.resolve(MODELS[0]))
    replies = [session.serve(live(*step)) for step in [(0, [1, 2]), (10, [1, 3]), (400, [1, 3])]]
    assert [(*reply.tokens[:2], reply.cause) for reply in replies] == [
        (0, 4000, None),
        (2000, 2000, None),
        (0, 4000, "expired"),
    ]


def test_a_live_request_from_the_past_leaves_no_trace():
    sessions = refusing, undisturbed = [LiveSession(catalogue.resolve(MODELS[0])) for _ in range(2)]
    for session in sessions:
        session.serve(live(100, [1]))
    with pytest.raises(InputError, match="time cannot go back"):
        refusing.serve(live(50, [2]))
    assert answer(refusing.serve(live(110, [2]))) == answer(undisturbed.serve(live(110, [2])))
