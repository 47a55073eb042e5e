"""No policy that `replay` can run on a log is cheaper than the one that `optimize` finds."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.agreement import REFUSED, answer, new_folder
from support.timelines import CLAUDE, GAPS, GPT, Timeline, conversations, lone_requests

import cachecast

one_of = st.sampled_from

# Where nothing is left to chance, `optimize` allows no tolerance.
MODELS = (CLAUDE, GPT)
PAUSES = st.lists(one_of(GAPS), max_size=6).map(tuple)
LOGS = st.builds(replace, conversations(MODELS), pauses=PAUSES) | lone_requests(MODELS)
WRITERS = one_of([Timeline.write_trace, Timeline.write_usage])
MARKERS = one_of([None, True, "long", False])
# `optimize` keeps 10 s to spare before a lifetime of 5m, and 60 s before the longer ones.
INTERVALS = {CLAUDE: ["100s", "290s", "1800s", "3540s"], GPT: ["600s", "1740s", "43140s"]}


def policies(model):
    pings = st.fixed_dictionaries(
        {"every": one_of(INTERVALS[model]), "max_pings": one_of([1, 2, 3, 6, 12, 17, 25])}
    )
    return st.fixed_dictionaries(
        {
            "ttl": MARKERS,
            "head_ttl": MARKERS,
            "auto_cache": MARKERS,
            "keep_alive": st.none() | pings,
            "long_after": one_of([None, None, "30s", "295s", "305s", "2000s", "4000s"]),
        }
    )


def assert_none_beats_the_optimum(timeline, write, rivals):
    with new_folder() as folder:
        log = write(timeline, folder)
        best = cachecast.optimize(log, jobs=1).results["cost"].min()
        for policy in rivals:
            rival = answer(cachecast.replay, log, policy)
            assert rival == REFUSED or best <= rival["cost"] * (1 + 1e-9), policy


@settings(max_examples=12)
@given(LOGS, WRITERS, st.data())
def test_no_policy_beats_the_optimum(timeline, write, data):
    rivals = data.draw(st.lists(policies(timeline.model), min_size=8, max_size=8))
    assert_none_beats_the_optimum(timeline, write, rivals)


@pytest.mark.parametrize("write", [Timeline.write_trace, Timeline.write_usage])
def test_nor_do_pings_of_the_long_lifetime_between_rare_requests(write):
    starts = (0, 10, 5000, 10_000, 15_000)
    timeline = Timeline(CLAUDE, starts, head=9000, head_cache=True, message=200, reply=120)
    policy = {"ttl": "long", "keep_alive": {"every": "3540s", "max_pings": 1}}
    assert_none_beats_the_optimum(timeline, write, [policy])


def test_nor_does_a_long_head_before_an_automatic_breakpoint_that_the_log_lacks():
    timeline = Timeline(CLAUDE, (0,), 3072, True, 1280, 120, turns=2, pauses=(1200, 40))
    policy = {"auto_cache": True, "head_ttl": "long"}
    assert_none_beats_the_optimum(timeline, Timeline.write_trace, [policy])


def test_nor_does_a_head_alone_that_moves_to_the_long_lifetime():
    pauses = (44_000, 44_000, 1200, 1200)
    timeline = Timeline(CLAUDE, (0, 44_001), 3072, True, 1280, 120, True, turns=2, pauses=pauses)
    policy = {"ttl": False, "head_ttl": True, "long_after": "10m"}
    assert_none_beats_the_optimum(timeline, Timeline.write_trace, [policy])
