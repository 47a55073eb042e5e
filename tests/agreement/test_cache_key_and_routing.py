"""A `cache_key` divides requests among caches as the equivalent `routing` does."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import scenario
from support.agreement import REFUSED, answer, new_folder, same_as
from support.strategies import scenarios
from support.timelines import Timeline, conversations

import cachecast

pytestmark = pytest.mark.usefixtures("few_replications")

NEVER_FULL = "1000000/m"
PINGS = st.sampled_from([None, {"every": "4m", "max_pings": 3}, {"every": "50s", "max_pings": 20}])


def assert_agree(call, source, keyed, routed):
    expected = answer(call, source, routed)
    assert expected != REFUSED
    assert answer(call, source, keyed) == same_as(expected)


@st.composite
def on_one_cache(draw):
    drawn = draw(scenarios()) | {"routing": {}, "duration": "12h"}
    if drawn["rules"].get("refresh", True):
        drawn["keep_alive"] = draw(PINGS)
    return drawn


@settings(max_examples=25)
@given(on_one_cache(), st.sampled_from(["tenant", "user"]))
def test_a_key_for_each_member_is_a_cache_for_each(source, population):
    keyed = {"cache_key": {"by": population, "limit": NEVER_FULL}}
    routed = {"routing": {"by": population, "caches": source["populations"][population]["count"]}}
    assert_agree(cachecast.run, source, keyed, routed)


@settings(max_examples=20)
@given(on_one_cache(), st.sampled_from(["random", "round_robin", "tenant"]), st.integers(1, 3))
def test_one_key_for_all_leaves_the_routing_as_it_is(source, by, caches):
    routed = {"routing": {"by": by, "caches": caches}}
    assert_agree(cachecast.run, source, routed | {"cache_key": {"limit": NEVER_FULL}}, routed)


@settings(max_examples=15)
@given(conversations(), PINGS, st.sampled_from([Timeline.write_trace, Timeline.write_usage]))
def test_a_key_for_each_logged_conversation_is_a_cache_for_each(timeline, pings, write):
    common = {"keep_alive": pings, "replications": 2}
    keyed = common | {"cache_key": {"by": "conversation", "limit": NEVER_FULL}}
    routed = common | {"routing": {"by": "conversation", "caches": len(timeline.starts)}}
    with new_folder() as folder:
        assert_agree(cachecast.replay, write(timeline, folder), keyed, routed)


@settings(max_examples=10)
@given(st.sampled_from([2, 3, 4, 6]), st.sampled_from(["30s", "61s", "30m"]))
def test_a_key_that_fills_a_machine_with_each_request_is_round_robin(per_minute, lifetime):
    source = scenario(
        model="gpt-5.6-sol",
        traffic={"kind": "steady", "rate": f"{per_minute}/m"},
        rules={"lifetime": lifetime},
        duration="1h",
    )
    keyed = {"cache_key": {"limit": "1/m"}}
    routed = {"routing": {"by": "round_robin", "caches": per_minute}}
    assert_agree(cachecast.run, source, keyed, routed)
