"""A scenario, its native trace and its rows of usage give one answer under every what-if.

The scenario is compared with the trace, and the trace with the usage. Each comparison leaves out
only what its log cannot show, and says why.
"""

from dataclasses import replace

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.agreement import REFUSED, answer, new_folder, same_as
from support.literal.gpt import Gpt
from support.literal.grid import Grid
from support.timelines import (
    CLAUDE,
    FIRST_TOKEN,
    GPT,
    GRID,
    TOKENS_PER_SECOND,
    Timeline,
    conversations,
    lone_requests,
    start_times,
)

import cachecast

pytestmark = pytest.mark.usefixtures("few_replications")

one_of = st.sampled_from

DEEPSEEK, GEMINI = "deepseek-flash", "gemini-2.5-flash"
BEDROCK = "us.anthropic.claude-sonnet-4-6"
WITH_BREAKPOINTS = (CLAUDE, "claude-haiku-4-5", BEDROCK, GPT)
WITHOUT_BREAKPOINTS = (GRID, "gpt-5.1", DEEPSEEK, GEMINI, "gemini-4-neon")

WHAT_IFS = {
    "ttl": one_of(["long", True, False]),
    "head_ttl": one_of(["long", True, False]),
    "auto_cache": one_of([True, "long", False]),
    "routing": st.fixed_dictionaries(
        {"caches": st.integers(2, 3), "by": one_of(["round_robin", "conversation"])}
    ),
    "keep_alive": st.fixed_dictionaries(
        {"every": one_of(["240s", "100s", "1500s"]), "max_pings": one_of([3, 1, 12])}
    ),
    "long_after": one_of(["100s", "300s", "2000s"]),
    "cache_key": st.fixed_dictionaries(
        {"by": one_of([[], "conversation"]), "limit": one_of(["1/m", "15/m"])}
    ),
    "batch": st.just(True),
    "rules": one_of(
        [
            {"lifetime": "1000s"},
            {"lifetime": "100s"},
            {"grace": "20s"},
            {"refresh": False},
            {"min_tokens": 5000},
            {"min_tokens": 100},
            {"lookback": 3},
            {"miss_rate": 1},
            {"ready_after_reply": True},
        ]
    ),
    "prices": one_of([{"input": 7, "output": 11}, {"read_multiplier": 0.3, "write_multiplier": 2}]),
    "token_scale": one_of([1.25, 0.5, 2]),
    "latency": one_of(
        [
            {"write_delay": "45s"},
            {"write_delay": "200s"},
            {"first_token": "15s"},
            {"first_token": "0s"},
            {"tokens_per_second": 30},
        ]
    ),
    "model": one_of([*WITHOUT_BREAKPOINTS, *WITH_BREAKPOINTS]),
}


@st.composite
def what_ifs(draw, timeline, first=None, among=tuple(WHAT_IFS)):
    """Draw a change of the first key and of up to two more, which leaves nothing to chance."""
    keys = [first or draw(one_of(among)), *draw(st.lists(one_of(among), max_size=2))]
    what_if = {key: draw(WHAT_IFS[key]) for key in keys}
    model = what_if.get("model", timeline.model)
    if model in WITHOUT_BREAKPOINTS:
        what_if["rules"] = {"lifetime": "300s"} | what_if.get("rules", {})
    elif "batch" in what_if or model == BEDROCK:  # Their hits are best effort too.
        what_if["rules"] = {"miss_rate": 0} | what_if.get("rules", {})
    if "model" in what_if:  # A log's counts would be converted, and a scenario's would not.
        what_if.setdefault("token_scale", 1)
    if what_if.get("auto_cache") and "ttl" in what_if:
        # `ttl` covers the automatic breakpoint, and `replay` refuses to be told otherwise.
        what_if["auto_cache"] = bool(what_if["ttl"])
    if model == GEMINI:
        what_if.pop("auto_cache", None)  # It selects the rented cache, which has its own test.
    if not timeline.turns:  # These settings need conversations.
        what_if.pop("long_after", None)
        for key, by in {"routing": "round_robin", "cache_key": []}.items():
            if key in what_if:
                what_if[key] = what_if[key] | {"by": by}
    return what_if


def reply_seconds(timeline, what_if):
    latency = what_if.get("latency", {})
    first_token = float(latency.get("first_token", f"{FIRST_TOKEN}s").removesuffix("s"))
    tokens = timeline.reply * what_if.get("token_scale", 1)
    return first_token + tokens / latency.get("tokens_per_second", TOKENS_PER_SECOND)


def scenario_under(timeline, what_if, folder):
    """A scenario has no `ttl` or `head_ttl`, so they are written into its breakpoints."""
    keys = dict(what_if)
    ttl, head_ttl = keys.pop("ttl", None), keys.pop("head_ttl", None)
    scenario = timeline.scenario(folder, reply_seconds(timeline, what_if)) | keys
    if ttl is False and scenario["model"] in WITHOUT_BREAKPOINTS:
        scenario["rules"] = scenario["rules"] | {"min_tokens": "1M"}
    marked = [segment for segment in scenario["prompt"] if segment.get("cache")]
    is_automatic = scenario.get("auto_cache", scenario["model"] == GPT)
    if ttl is not None:
        for segment in marked:
            segment["cache"] = ttl
        if is_automatic:
            scenario["auto_cache"] = ttl
    has_marked_head = timeline.head and timeline.head_cache
    if head_ttl is not None and has_marked_head and (len(marked) > 1 or is_automatic):
        marked[0]["cache"] = head_ttl
    return scenario


def assert_trace_is_as_scenario(timeline, what_if):
    with new_folder() as folder:
        expected = answer(cachecast.run, scenario_under(timeline, what_if, folder))
        assert answer(cachecast.replay, timeline.write_trace(folder), what_if) == same_as(expected)
    return expected


def assert_usage_is_as_trace(timeline, what_if):
    with new_folder() as folder:
        expected = answer(cachecast.replay, timeline.write_trace(folder), what_if)
        assert answer(cachecast.replay, timeline.write_usage(folder), what_if) == same_as(expected)


@pytest.mark.parametrize("key", WHAT_IFS)
@settings(max_examples=12)
@given(timeline=conversations() | lone_requests(), data=st.data())
def test_a_trace_answers_as_its_scenario(key, timeline, data):
    what_if = data.draw(what_ifs(timeline, key))
    model = what_if.get("model", timeline.model)
    if model == DEEPSEEK:
        # DeepSeek stores a reply too, and a trace does not say which later block that was.
        timeline = replace(timeline, reply=0)
    if model == GPT and what_if.get("auto_cache") is False:
        # In explicit mode a scenario keeps the markers of earlier turns. This trace has none.
        timeline = replace(timeline, history_cache=False)
    assert_trace_is_as_scenario(timeline, what_if)


@settings(max_examples=8)
@given(start_times(least=2), one_of(["5m", "1h"]), st.booleans())
def test_a_trace_answers_as_its_scenario_on_a_rented_cache(starts, ttl, refresh):
    timeline = Timeline(CLAUDE, starts, head=9000, head_cache=True, message=200, reply=120)
    what_if = {"model": GEMINI, "auto_cache": False, "ttl": ttl, "rules": {"refresh": refresh}}
    what_if["token_scale"] = 1
    assert assert_trace_is_as_scenario(timeline, what_if) != REFUSED


# In conversations the prefill would move a scenario's later calls, while a log's stay.
@settings(max_examples=8)
@given(lone_requests(models=(CLAUDE, GPT)), one_of([20, 100, 2000]))
def test_a_trace_answers_as_its_scenario_when_the_prefill_takes_time(timeline, speed):
    what_if = {"latency": {"prefill_tokens_per_second": speed}}
    assert assert_trace_is_as_scenario(timeline, what_if) != REFUSED


def as_usage_shows_it(timeline):
    """Return a timeline like this one, whose usage shows where its prompts are shared."""
    if timeline.head:
        # A head shows only when it alone is read, and on a grid only when that happens twice.
        starts = (0, 9, 18, *(start + 20 for start in timeline.starts[1:]))
        timeline = replace(timeline, starts=starts, head=max(timeline.head, 3072))
    else:
        # A prompt under the minimum does not show its breakpoints.
        timeline = replace(timeline, message=max(timeline.message, 1280))
    if timeline.model == GRID:
        # Reads show lengths only to the step, and nothing shows breakpoints, so the usual are set.
        whole_steps = {name: getattr(timeline, name) // 128 * 128 for name in ("head", "message")}
        marks = {"head_cache": True, "history_cache": bool(timeline.turns)}
        timeline = replace(timeline, reply=256, **whole_steps, **marks)
    # Prefixes of one length are taken to be the same, so those that differ get different lengths.
    return replace(timeline, spread=128)


def no_miss_is_by_chance(timeline):
    """GPT-4o drops an entry after 5 to 10 minutes. A miss in between may have either cause."""
    early, late = Grid(lifetime=300), Grid(lifetime=600)
    return timeline.model != GRID or all(
        early.serve(request) == late.serve(request) for _, request in timeline.calls()
    )


def most_show_their_head(timeline):
    """A lone request that wrote all its prompt is given a head only if most others read one."""
    if timeline.turns or timeline.model != GPT:
        return True
    cache = Gpt()
    has_read = [cache.serve(request).read > 0 for _, request in timeline.calls()]
    return 2 * sum(has_read) >= len(has_read)


def draw_for_usage(data, timeline, first=None, among=tuple(WHAT_IFS)):
    """Return a timeline like this one and a what-if, which rows of usage can answer."""
    timeline = as_usage_shows_it(timeline)
    assume(no_miss_is_by_chance(timeline) and most_show_their_head(timeline))
    what_if = data.draw(what_ifs(timeline, first, among))
    if timeline.model == GPT and what_if.get("auto_cache") is False:
        # Usage does not show which breakpoints the provider set, so `replay` refuses this.
        del what_if["auto_cache"]
    if timeline.model == GPT and not timeline.turns and what_if.get("model") in WITH_BREAKPOINTS:
        # For the same reason, the provider's own on a lone request would move to the other model.
        del what_if["model"]
    return timeline, what_if


@pytest.mark.parametrize("key", WHAT_IFS)
@settings(max_examples=10)
@given(
    timeline=conversations(markings=[(True, True), ("long", "long")])
    | lone_requests(markings=[True, "long"]),
    data=st.data(),
)
def test_usage_answers_as_its_trace(key, timeline, data):
    assert_usage_is_as_trace(*draw_for_usage(data, timeline, key))


# Usage does not show what repeats where no breakpoint was, so the breakpoints stay in place.
@settings(max_examples=25)
@given(
    conversations(models=[CLAUDE], markings=[(False, True), (False, "long"), (True, False)]),
    st.data(),
)
def test_usage_answers_as_its_trace_where_a_part_has_no_breakpoint(timeline, data):
    assume(timeline.head or timeline.history_cache)
    keys = [key for key in WHAT_IFS if key not in ("auto_cache", "model")]
    assert_usage_is_as_trace(*draw_for_usage(data, timeline, among=keys))


@settings(max_examples=10)
@given(conversations(models=(CLAUDE, GPT)), one_of([Timeline.write_trace, Timeline.write_usage]))
def test_output_tokens_replace_the_logged_ones(timeline, write):
    with new_folder() as folder:
        expected = answer(cachecast.run, scenario_under(timeline, {}, folder))
        log = write(replace(timeline, logged_output=7), folder)
        found = answer(cachecast.replay, log, {"output_tokens": timeline.reply})
    assert found == same_as(expected)


@settings(max_examples=25)
@given(conversations(models=(CLAUDE, GPT), markings=[("long", True)]), st.data())
def test_usage_answers_as_its_trace_with_a_long_head_and_a_short_history(timeline, data):
    assert_usage_is_as_trace(*draw_for_usage(data, timeline))


def test_a_long_head_is_long_for_a_conversation_that_only_read_it():
    timeline = Timeline(CLAUDE, (0, 9), 3072, "long", 1280, 120, history_cache=True, turns=2)
    assert_usage_is_as_trace(timeline, {"routing": {"caches": 2, "by": "conversation"}})


def test_a_conversations_only_breakpoint_is_not_the_first_of_several():
    timeline = Timeline(CLAUDE, (0, 9), 3072, True, 1280, 120, history_cache=False, turns=2)
    assert_usage_is_as_trace(timeline, {"head_ttl": "long"})


def test_head_ttl_leaves_nothing_warm_in_a_grid_that_is_turned_off():
    timeline = Timeline(GRID, (0, 9), 3072, True, 1280, 120, spread=128)
    assert_usage_is_as_trace(timeline, {"ttl": False, "head_ttl": "long"})


@pytest.mark.parametrize("model", [GRID, GPT])
def test_lone_requests_in_usage_share_the_pings_of_their_head(model):
    timeline = Timeline(model, (0, 9, 18, 27), 3072, True, 1280, 120, spread=128)
    what_if = {"keep_alive": {"every": "240s", "max_pings": 1}, "rules": {"lifetime": "30m"}}
    assert_usage_is_as_trace(timeline, what_if)


@pytest.mark.parametrize(
    "what_if", [{"ttl": "long"}, {"routing": {"caches": 2, "by": "round_robin"}}], ids=str
)
def test_a_lone_request_that_wrote_all_its_prompt_had_the_head_that_others_read(what_if):
    starts = (0, 9, 18, 5000, 5009, 5018)
    assert_usage_is_as_trace(Timeline(GPT, starts, 3072, True, 1280, 120, spread=128), what_if)


def test_a_read_that_is_many_steps_short_was_not_rounded():
    timeline = Timeline(GRID, (0, 9, 18), 3072, True, 1280, 120)
    assert_usage_is_as_trace(timeline, {"token_scale": 2, "rules": {"lifetime": "300s"}})


def test_a_head_stays_the_first_of_several_when_ttl_removes_the_automatic_breakpoint():
    timeline = Timeline(GPT, (0, 9, 18), 3072, True, 1280, 120)
    what_if = {"ttl": False, "head_ttl": "long"}
    assert assert_trace_is_as_scenario(timeline, what_if)["read_tokens"] == 2 * 3072
    assert_usage_is_as_trace(replace(timeline, spread=128), what_if)
