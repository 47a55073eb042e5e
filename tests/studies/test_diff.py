"""Where two request bodies first differ, and what that loses."""

import json
import random

import pytest
from support import command
from support.logs import body
from support.mangling import mangled_data

import cachecast

RULES = "Follow these rules. " * 500


@pytest.mark.parametrize(
    ("first", "second", "kind", "path", "loses"),
    [
        (body(), body(), "identical", None, False),
        (body(), body(question="Other"), "text", "messages[0].content", False),
        (
            body(f"Now: 2027-01-01T09:15:02Z. {RULES}"),
            body(f"Now: 2027-01-01T09:15:47Z. {RULES}"),
            "timestamp",
            "system[0].text",
            True,
        ),
        (
            body(f"{RULES} trace 8f3a9c1e77b2"),
            body(f"{RULES} trace 11d0e4b9a6f3"),
            "id",
            "system[0].text",
            True,
        ),
        (body(), body(tools="ba"), "tool order", "tools[0]", True),
        (body(), body(tools="abc"), "tool set", "tools[2]", True),
        (
            body(),
            json.loads(json.dumps(body()).replace('"x": 1, "y": 2', '"y": 2, "x": 1')),
            "key order",
            "tools[0].input_schema",
            True,
        ),
        (body(), body(tool_choice={"type": "any"}), "setting", "tool_choice", False),
        (body(), body(model="claude-opus-5"), "model", "model", True),
    ],
)
def test_diff(first, second, kind, path, loses):
    row = cachecast.diff(first, second).results.row(0, named=True)
    assert (row["kind"], row["path"], row["lost_tokens"] > 4000) == (kind, path, loses)
    assert row["breakpoints"][0]["status"] == ("lost" if loses else "survives")
    assert bool(row["advice"]) == loses and len(row["after"] or "") < 60


def test_diff_scales_tokens_from_usage(here):
    usage = {"input_tokens": 4, "cache_creation_input_tokens": 10_000}
    for name, day in [("a", 1), ("b", 2)]:
        (here / name).write_text(
            json.dumps({"request": body(f"Jan {day}, 2027. {RULES}"), "usage": usage}, indent=1)
        )
    row = json.loads(command("diff", "a", "b", "--format", "json").out)["results"][0]
    assert not row["estimated"] and row["cost"] == pytest.approx(10_000 * 3.45e-6, rel=0.002)
    assert "a timestamp" in command("diff", "a", "b").out


def chat(*texts):
    messages = [{"role": "user", "content": text} for text in texts]
    return {
        "model": "gpt-4o",
        "messages": [{"role": "system", "content": "rule " * 2000}, *messages],
    }


ONE, OTHER, BOTH = "aa " * 9000, "zz " * 9000, "both " * 1024


@pytest.mark.parametrize(
    ("first", "second", "lost"),
    [
        ([ONE, "Answer."], [OTHER, "Answer."], 0),
        ([f"Order 1234567 {ONE}"], [f"Order 7654321 {OTHER}"], 0),
        # BOTH is 1,024 words of one token, or eight steps of 128.
        ([ONE, BOTH], [OTHER, BOTH], 1024),
        ([f"Order 1234567 {BOTH}{ONE}"], [f"Order 7654321 {BOTH}{OTHER}"], 1024),
        ([ONE, BOTH], [OTHER, BOTH, BOTH], 1024),
        ([BOTH], [BOTH, OTHER, BOTH], 0),
    ],
)
def test_only_shared_text_is_lost(first, second, lost):
    assert cachecast.diff(chat(*first), chat(*second)).results["lost_tokens"][0] == lost


def test_request_bodies():
    rng, outcomes = random.Random(0), set()
    for _ in range(300):
        try:
            outcomes.add(bool(cachecast.diff(body(), mangled_data(body(), rng)).to_text()))
        except cachecast.InputError:
            outcomes.add(False)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("tier", "price"), [({"speed": "fast"}, 10), ({"inference_geo": "us"}, 5.5)]
)
def test_another_tier_loses_the_prefix_at_its_own_price(tier, price):
    first = body() | {"model": "claude-opus-5"}
    row = cachecast.diff(first, first | tier).results.row(0, named=True)
    cached = cachecast.diff(first, first).results["read_tokens"][0]
    assert (row["read_tokens"], row["lost_tokens"]) == (0, cached)
    assert row["cost"] == pytest.approx(cached * price * (1.25 - 0.1) / 1e6)
