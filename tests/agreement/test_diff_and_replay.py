"""`diff` says of two bodies what `replay` does of a log that holds them."""

from dataclasses import replace

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import USAGE, saved, write_lines
from support.agreement import new_folder
from support.drafts import MODELS, Draft, Prose, drafts

import cachecast

pytestmark = pytest.mark.usefixtures("few_replications")

SHARES = st.sampled_from([0, 0.3, 0.9, 1])
OTHER_MODELS = st.sampled_from([None, None, "claude-sonnet-5", "gpt-5.6-sol", "gpt-4o"])


def diffed(first, second, model=None):
    return cachecast.diff(first.body(), second.body(), model=model).results.row(0, named=True)


def second_replayed(first, second, model=None):
    with new_folder() as folder:
        log = write_lines(folder / "bodies.jsonl", [first.body(), second.body()])
        _, row = saved(
            cachecast.replay, log, {"replications": 1, "rules.miss_rate": 0}, model=model, jobs=1
        )
    return {name: float(row[name]) for name in (*USAGE, "cost")}


def places(draft):
    return st.integers(0, len(draft.texts) - 1)


def edits_of(draft):
    return st.one_of(
        st.builds(draft.with_typo, places(draft), SHARES),
        st.builds(draft.with_text, places(draft), st.just(Prose("another topic", 500))),
        st.builds(draft.with_turns, st.sampled_from([1, 9, 10, 25])),
        st.builds(replace, st.just(draft), tool_calls=st.sampled_from([2, 15])),
        st.builds(replace, st.just(draft), model=st.sampled_from(MODELS[draft.api])),
        st.just(replace(draft, tool_choice="none")),
        st.just(replace(draft, marked=draft.marked[:-1])),
        st.just(replace(draft, long=0)),
    )


@settings(max_examples=60)
@given(drafts(), st.booleans(), OTHER_MODELS, st.data())
def test_the_second_request_reads_as_much(draft, edit_comes_first, model, data):
    pair = [draft, data.draw(edits_of(draft))]
    if edit_comes_first:
        pair.reverse()
    # `replay` gives breakpoints to bodies that move without any. `diff` takes them as they are.
    assume(
        model in (None, "gpt-4o") or draft.api == "anthropic" or all(each.marked for each in pair)
    )
    found, replayed = diffed(*pair, model), second_replayed(*pair, model)
    assert found["tokens"] == sum(replayed[name] for name in USAGE)
    assert found["read_tokens"] == replayed["read_tokens"]


def assert_loss_is_what_the_typo_adds(draft, place, share):
    edited = draft.with_typo(place, share)
    found = diffed(draft, edited)
    with_typo, without = second_replayed(draft, edited), second_replayed(edited, edited)
    assert found["lost_tokens"] == without["read_tokens"] - with_typo["read_tokens"]
    assert found["cost"] == pytest.approx(with_typo["cost"] - without["cost"], abs=1e-8)


# `diff` does not count the changed words as lost, unless they are under 1% of their block.
LONG_TEXTS = (1000, 1500, 4000)


@settings(max_examples=40)
@given(
    drafts(
        LONG_TEXTS,
        [
            "claude-sonnet-4-6",
            "us.anthropic.claude-sonnet-4-6",
            "gpt-5.6-sol",
            "claude-haiku-4-5",
            "gpt-4o",
        ],
    ),
    st.integers(0, 6),
    SHARES,
)
def test_a_typo_loses_and_costs_what_it_adds_to_a_replay(draft, place, share):
    assert_loss_is_what_the_typo_adds(draft, place % len(draft.texts), share)


def plain_draft(api, model, marked=(), long=0):
    texts = tuple(Prose(topic, 1000) for topic in range(3))
    return Draft(api, model, texts, marked, long, automatic=False)


def test_a_long_breakpoint_under_the_minimum_adds_nothing_to_the_cost():
    draft = plain_draft("anthropic", "claude-haiku-4-5", marked=(0, 2), long=1)
    assert_loss_is_what_the_typo_adds(draft, place=1, share=0)


@pytest.mark.parametrize("model", ["gpt-4o", "gemini-2.5-flash", "gemini-4-neon"])
def test_a_typo_loses_as_much_without_breakpoints(model):
    assert_loss_is_what_the_typo_adds(plain_draft("chat", model), place=1, share=0.3)


def test_deepseek_loses_as_much_wherever_the_typo_is():
    draft = plain_draft("chat", "deepseek-flash")
    at_start, within = (diffed(draft, draft.with_typo(1, share)) for share in (0, 0.3))
    assert at_start["lost_tokens"] == within["lost_tokens"]
