"""Which times in a prompt are taken for a clock, and what a real run would have shown."""

import json
from datetime import UTC, datetime
from itertools import accumulate

import pytest
from support.texts import claude

from cachecast.live import stages
from cachecast.live.clocks import Clocks
from cachecast.live.stages import NO_TEST
from cachecast.wire.body import read_body

NOW = datetime(2027, 3, 2, 14, 25, 30, tzinfo=UTC).timestamp()


def at(seconds, form="%F %T"):
    return f"{datetime.fromtimestamp(NOW + seconds, UTC):{form}}"


def restamped(*requests, tests=None):
    """Each request is its second, its system prompt and its turns. They are 40 s apart in truth."""
    clocks = Clocks()
    seen = [
        clocks.look_at(read_body(claude(*body)), test, NOW + second)
        for test, (second, *body) in zip(tests or [NO_TEST] * len(requests), requests, strict=True)
    ]
    systems = [json.dumps(system, ensure_ascii=False).encode() for _, system, *_ in requests]
    return [
        json.loads(clocks.restamped(system, each.readings, 40 * n))
        for n, (system, each) in enumerate(zip(systems, seen, strict=True))
    ]


@pytest.mark.parametrize(
    "clock",
    [
        at,
        lambda s: at(s, "%I:%M:%S %p"),
        lambda s: f"{NOW + s:.0f}",
        lambda s: at(s + 19_800) + "+05:30",
        lambda s: at(s, "%Y%m%dT%H%M%SZ"),
        lambda s: at(s, "%Y年%m月%d日 %H时%M分%S秒"),
    ],
)
def test_a_ticking_second_differs_in_every_request(clock):
    shown = restamped(*((s, f"Now: {clock(s)}", f"Case {n}") for n, s in enumerate([0, 2, 2, 2])))
    assert len(set(shown)) == 4


def test_a_time_from_the_start_of_the_run_stays():
    assert restamped((0, at(0), "a"), (2, at(0), "b"), (2, at(0), "c")) == [at(0)] * 3


@pytest.mark.parametrize(
    "system", ["Boats leave at 14:25.", at(-600), at(0, "%T.%f"), "1 to 14:250"]
)
def test_other_times_are_no_clock(system):
    assert restamped((0, system, "a")) == [system]


@pytest.mark.parametrize("form", ["Began {began}. Now {now}", "Began:\n{began}\nNow:\n{now}"])
def test_a_constant_time_does_not_hide_a_ticking_one(form):
    seconds = [0, 2, 2, 2, 6, 6]
    shown = restamped(
        *((s, form.format(began=at(0), now=at(s)), f"{n}") for n, s in enumerate(seconds))
    )
    assert len(set(shown)) == 6 and all(at(0) in each for each in shown)


@pytest.mark.parametrize("clock", [lambda ms: f"{at(0)}.{ms:03}Z", lambda ms: f"{NOW:.0f}{ms:03}"])
def test_two_processes_that_read_a_fine_clock_at_once_do_not_share_it(clock):
    def distinct(milliseconds, names):
        requests = [(0.9, clock(ms), f"Case {n}") for n, ms in enumerate(milliseconds)]
        return len(set(restamped(*requests, tests=runs(*names))))

    assert distinct([1, 2, 2, 3], "tttt") == 4
    assert distinct([1, 2, 2, 3], ["t", "t", "t+", "t"]) == 3
    assert distinct([1, 1, 1, 1], "tttt") == 1


def test_a_minute_moves_with_the_real_run():
    requests = [(0, at(0, "%F %H:%M"), f"Case {n}") for n in range(4)]
    assert restamped(*requests) == [f"2027-03-02 10:0{minute}" for minute in (0, 0, 1, 2)]


def test_a_conversation_keeps_the_time_that_it_began_with():
    first = [(0, at(0), "a"), (2, at(0), "a", "reply", "more")]
    second = [(2, at(2), "b"), (9, at(2), "b", "reply", "more")]
    shown = restamped(*first, *second)
    assert shown[0] == shown[1] != shown[2] == shown[3]


def test_a_clock_that_ticks_within_one_conversation_does_in_all():
    first = [(0, at(0), "a"), (2, at(2), "a", "reply", "more")]
    second = [(2, at(2), "b"), (2, at(2), "b", "reply", "more")]
    assert len(set(restamped(*first, *second))) == 4


def runs(*names):
    """A run of a test for each name, where a name that ends in + goes on with the run before."""
    numbers = accumulate(not name.endswith("+") for name in names)
    return list(map(stages.Test, numbers, (name.rstrip("+") for name in names)))


def test_each_test_function_has_a_clock_of_its_own():
    frozen = [(second, at(0), f"frozen {n}") for n, second in enumerate([0, 2, 2, 2])]
    ticking = [(second, at(second), f"live {n}") for n, second in enumerate([2, 4, 4])]
    shown = restamped(*frozen, *ticking, tests=runs(*"ffff", *"ttt"))
    assert shown[:4] == [at(0)] * 4 and len(set(shown)) == 4


def test_a_time_that_a_test_reads_once_is_shared_by_its_requests():
    requests = [(0, at(0), "a"), (2, at(0), "b"), *((2, at(2), each) for each in "cdef")]
    shown = restamped(*requests, tests=runs(*["t", "t+"] * 3))
    assert shown[::2] == shown[1::2] and len(set(shown)) == 3
