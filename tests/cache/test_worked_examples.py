"""The vendors' documented behaviour, as read / write / long write / uncached."""

import pytest
from support import block, replayed, request, usage

import cachecast

GPT = "gpt-5.6-sol"
EXPLICIT = {"auto_cache": False}
WRITES, READS = (0, 3000, 0, 400), (3000, 0, 0, 400)


def question(time, first_token=0):
    return request(time, block("s", 3000, "5m"), block(f"q{time}", 400), first_token=first_token)


def blocks(time, count, *marked):
    return request(time, *(block(n, 200, n in (count, *marked)) for n in range(1, count + 1)))


def test_a_hit_restarts_the_lifetime():
    assert usage(replayed(map(question, [0, 280, 560, 960]))) == [WRITES, READS, READS, WRITES]


@pytest.mark.parametrize("model", ["claude-sonnet-5", GPT, "gpt-4o"])
@pytest.mark.parametrize(("tokens", "read"), [(1023, 0), (1024, 1024)])
def test_a_prefix_of_exactly_the_minimum_is_cached(model, tokens, read):
    trace = [request(time, block("s", tokens, True)) for time in (0, 9)]
    assert usage(replayed(trace, model))[1] == (read, 0, 0, tokens - read)


@pytest.mark.parametrize(
    ("model", "expected"),
    [("claude-sonnet-5", (0, 0, 0, 1100)), ("claude-opus-5", (0, 1000, 0, 100))],
)
def test_minimum(model, expected):
    assert usage(replayed([request(0, block("s", 1000, True), block("q", 100))], model)) == [
        expected
    ]


@pytest.mark.parametrize(
    ("third", "expected"),
    [((35,), (0, 7000, 0, 0)), ((34,), (3000, 3800, 0, 0)), ((35, 15), (3000, 4000, 0, 0))],
)
def test_lookback(third, expected):
    served = replayed([blocks(0, 10), blocks(1, 15), blocks(2, *third)])
    assert usage(served) == [(0, 2000, 0, 0), (2000, 1000, 0, 0), expected]


@pytest.mark.parametrize(
    ("marked", "second"), [(False, (0, 3100, 0, 0)), (True, (3000, 100, 0, 0))]
)
def test_automatic_mode(marked, second):
    trace = [request(t, block("s", 3000, marked), block(t, 100)) for t in (0, 1)]
    assert usage(replayed(trace, changes={"auto_cache": True})) == [(0, 3100, 0, 0), second]


def test_mixed_lifetimes():
    def trace(head, rest):
        parts = block("a", 2000, head), block("b", 3000, rest)
        return [request(time, *parts, block(time, 100)) for time in (0, 60, 660)]

    expected = [(0, 3000, 2000, 100), (5000, 0, 0, 100), (2000, 3000, 0, 100)]
    assert usage(replayed(trace("1h", "5m"))) == expected
    with pytest.raises(cachecast.InputError, match=r"trace.jsonl:1: a long lifetime may not come"):
        replayed(trace("5m", "1h"))


@pytest.mark.parametrize(
    ("time", "expected"), [(1, WRITES), (2, READS), (3, READS), (300, WRITES), (360, WRITES)]
)
def test_an_entry_is_readable_from_the_first_token_until_its_expiry(time, expected):
    assert usage(replayed([question(0, first_token=2), question(time)]))[1] == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [("claude-sonnet-5", (2000, 1800, 0, 0)), ("anthropic.claude-sonnet-5-v1:0", (0, 3800, 0, 0))],
)
def test_tool_runs_are_one_position_on_the_claude_api_only(model, expected):
    calls = [block(f"u{n}", 50, role="tool_use") for n in range(12)]
    results = [block(f"r{n}", 100, n == 11, "tool_result") for n in range(12)]
    trace = [request(0, block("s", 2000, True)), request(1, block("s", 2000), *calls, *results)]
    assert usage(replayed(trace, model))[1] == expected


@pytest.mark.parametrize(
    ("live", "head", "rest", "expected"),
    [
        (None, "12h", "30m", (0, 3000, 2000, 0)),
        (None, "30m", "12h", (0, 0, 5000, 0)),
        ("30m", "30m", "12h", (0, 0, 5000, 0)),
        ("12h", "30m", "30m", (2000, 3000, 0, 0)),
    ],
)
def test_openai_mixed_lifetimes(live, head, rest, expected):
    trace = [
        request(0, block("a", 2000, live)),
        request(1, block("a", 2000, head), block("b", 3000, rest)),
    ]
    assert usage(replayed(trace, GPT, EXPLICIT))[1] == expected


def test_a_short_read_does_not_restart_openais_long_clock():
    hours = [(0, "12h"), (11.9, "30m"), (12.3, "30m"), (13, "30m")]
    trace = [request(hour * 3600, block("a", 2000, ttl)) for hour, ttl in hours]
    assert [read for read, *_ in usage(replayed(trace, GPT, EXPLICIT))] == [0, 2000, 2000, 0]


def test_openai_writes_without_being_asked():
    def trace(marked):
        return [request(t, block("d", 3000, marked, "developer"), block(t, 400)) for t in (0, 1)]

    assert usage(replayed(trace(False), GPT)) == [(0, 3400, 0, 0)] * 2
    assert usage(replayed(trace(True), GPT, EXPLICIT)) == [WRITES, READS]


@pytest.mark.parametrize(("messages", "read"), [(20, 2000), (21, 0)])
def test_openai_looks_back_twenty_messages(messages, read):
    later = [block(n, 10) for n in range(messages)]
    trace = [request(0, block("a", 2000)), request(1, block("a", 2000), *later)]
    assert usage(replayed(trace, GPT))[1][0] == read


@pytest.mark.parametrize(
    ("model", "hidden", "read"), [("gpt-5.5", 0, 4096), ("gpt-5.5", 100, 3968), ("gpt-4o", 0, 4992)]
)
def test_token_grid(model, hidden, read):
    trace = [request(time, block("s", 5000), block(time, 400)) for time in (0, 1)]
    served = replayed(trace, model, {"rules.hidden_tokens": hidden})
    assert usage(served)[1] == (read, 0, 0, 5400 - read)
