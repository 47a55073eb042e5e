"""Two workloads that send the same prompt cost what one does that sends all their requests."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st
from support import baseline
from support.agreement import REFUSED, answer, new_folder, same_as
from support.timelines import CLAUDE, GPT, GRID, arrivals, start_times

import cachecast

one_of = st.sampled_from

PINGS = one_of([None, {"every": "4m", "max_pings": 2}, {"every": "100s", "max_pings": 30}])
KEYS = one_of([None, None, {"limit": "1/m"}])


def prompt(**variation):
    return [
        {"name": "tools", "tokens": 2000, "cache": True},
        {"name": "system", "tokens": 8000, "cache": True} | variation,
        {"name": "question", "tokens": 300, "per": "request"},
    ]


def conversations_from(beginnings):
    return {"kind": "conversations", "arrivals": beginnings, "turns": 3, "think": "199s"}


WITHOUT_CHANCE = st.fixed_dictionaries(
    {
        "model": one_of([CLAUDE, GPT, GRID]),
        "rules": one_of([{"lifetime": "5m"}, {"lifetime": "30m"}]),
        "prompt": one_of([prompt(), prompt(changes="100%"), prompt(every="1h")]),
        "routing": st.fixed_dictionaries(
            {"caches": st.integers(1, 3), "by": st.just("round_robin")}
        ),
        "keep_alive": PINGS,
        "cache_key": KEYS,
        "replications": st.just(2),
    }
)


def assert_split_changes_nothing(common, first, second, traffic_of):
    with new_folder() as folder:
        both = traffic_of(arrivals(folder / "both.csv", sorted(first + second)))
        workloads = {
            "a": {"traffic": traffic_of(arrivals(folder / "a.csv", first))},
            "b": {"traffic": traffic_of(arrivals(folder / "b.csv", second))},
        }
        expected = answer(cachecast.run, common | {"traffic": both})
        assert expected != REFUSED
        assert answer(cachecast.run, common | {"workloads": workloads}) == same_as(expected)


@st.composite
def split_times(draw):
    """Deal times out to two workloads, so that each has some."""
    _, *later = draw(start_times(least=2, most=10))
    second = draw(st.sets(one_of(later), min_size=1))
    return [0, *sorted(set(later) - second)], sorted(second)


@settings(max_examples=30)
@given(WITHOUT_CHANCE, split_times())
def test_a_trace_of_requests_can_be_split(common, times):
    assert_split_changes_nothing(common, *times, traffic_of=lambda trace: trace)


@settings(max_examples=20)
@given(WITHOUT_CHANCE, split_times(), one_of([None, "100s"]))
def test_a_trace_of_conversations_can_be_split(common, times, long_after):
    history = {"name": "history", "adds": 500, "cache": True}
    common = common | {"prompt": [*common["prompt"][:2], history], "long_after": long_after}
    assert_split_changes_nothing(common, *times, traffic_of=conversations_from)


WITH_CHANCE = st.fixed_dictionaries(
    {
        "model": one_of([CLAUDE, GPT, GRID]),
        "prompt": one_of(
            [
                prompt(),
                prompt(changes="0.1%"),
                prompt(changes="20%"),
                prompt(per="tenant"),
                prompt(per="tenant", changes="5%"),
            ]
        ),
        "populations": st.just({"tenant": {"count": 4, "zipf": 1}}),
        "routing": st.fixed_dictionaries(
            {"caches": st.integers(1, 3), "by": one_of(["random", "round_robin", "tenant"])}
        ),
        "keep_alive": PINGS,
        "cache_key": one_of([None, None, {"by": "tenant"}]),
        "duration": st.just("10d"),
        "replications": st.just(12),
    }
)


def poisson(per_hour):
    return {"traffic": {"kind": "poisson", "rate": f"{per_hour}/h"}}


@settings(max_examples=20)
@given(WITH_CHANCE, one_of([1, 6, 20]), one_of([2, 6]))
def test_poisson_rates_add_up(common, first, second):
    two = baseline(common | {"workloads": {"a": poisson(first), "b": poisson(second)}}, jobs=1)
    one = baseline(common | poisson(first + second), jobs=1)
    for column in ("cost", "hit_rate"):
        # Twice the 95% interval of the difference, since many differences are tested.
        widths = [row[f"{column}_high"] - row[f"{column}_low"] for row in (one, two)]
        assert abs(two[column] - one[column]) <= math.hypot(*widths), column


def test_traces_with_dates_keep_their_distance_in_time():
    common = {"model": CLAUDE, "prompt": prompt()}
    assert_split_changes_nothing(common, [0, 400], [200, 600], traffic_of=lambda trace: trace)
