"""The compiled caches against the literal model, request by request.

Each test also names caches with one rule broken. Its trace must tell every one of them from the
right cache, or the agreement would say nothing about that rule.
"""

import random

import pytest
from support import usage
from support.literal import claude, gpt
from support.literal.claude import Claude
from support.literal.deepseek import DeepSeek
from support.literal.gemini_4 import Gemini4
from support.literal.gemini_rented import RentedGemini
from support.literal.gpt import Gpt
from support.literal.grid import Grid
from support.literal.prompts import Block, Request, Usage
from support.literal.qwen import Qwen
from support.traces import Forks, gaps_around, replay_trace

from cachecast import InputError

CLAUDE, GPT = "claude-sonnet-5", "gpt-5.6-sol"
TOOL_ROLES = ("user", "tool_use", "tool_use", "tool_result", "tool_result")
FIVE_MINUTES = {"rules.lifetime": "5m"}


def check(trace, served, cache, broken):
    """Assert that the product billed what the cache does, and that no broken cache would."""
    expected = [cache.serve(request) for request in trace]
    assert usage(served) == expected
    for other in broken:
        name = repr(other)  # Once it has served, this would list its entries too.
        assert [other.serve(request) for request in trace] != expected, name


@pytest.mark.parametrize("seed", range(25))
def test_claude(seed):
    lifetimes, lookback = (claude.SHORT, claude.LONG), [2, 3, 20][seed % 3]
    trace = Forks(gaps_around(*lifetimes), lifetimes=lifetimes, most_markers=4).trace(seed)
    served = replay_trace(trace, CLAUDE, {"rules.lookback": lookback})
    broken = [Claude(lookback=1), Claude(lookback=lookback, minimum=0)]
    check(trace, served, Claude(lookback=lookback), broken)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("automatic", "lifetimes"),
    [(claude.SHORT, (claude.SHORT, claude.LONG)), (claude.LONG, (claude.LONG,))],
)
def test_claudes_automatic_mode(automatic, lifetimes, seed):
    gaps = gaps_around(*lifetimes)
    trace = Forks(gaps, lifetimes=lifetimes, most_markers=3, marks_last_block=False).trace(seed)
    served = replay_trace(trace, CLAUDE, {"auto_cache": f"{automatic}s", "rules.lookback": 3})
    broken = [Claude(lookback=3), Claude(automatic=automatic, lookback=1)]
    check(trace, served, Claude(automatic=automatic, lookback=3), broken)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("model", "merges"), [(CLAUDE, True), ("anthropic.claude-sonnet-5-v1:0", False)]
)
def test_claudes_tool_runs(model, merges, seed):
    lifetimes = (claude.SHORT, claude.LONG)
    forks = Forks(gaps_around(claude.SHORT), roles=TOOL_ROLES, lifetimes=lifetimes, most_markers=4)
    trace = forks.trace(seed)
    served = replay_trace(trace, model, {"rules.lookback": 2})
    broken = [Claude(lookback=2, merge_tool_runs=not merges)]
    check(trace, served, Claude(lookback=2, merge_tool_runs=merges), broken)


@pytest.mark.parametrize("seed", range(10))
def test_qwens_explicit_cache(seed):
    forks = Forks(
        gaps_around(claude.SHORT),
        roles=TOOL_ROLES,
        outputs=(0, 60, 1800, 9000),
        lifetimes=(claude.SHORT,),
        most_markers=4,
        requests=250,
    )
    trace = forks.trace(seed)
    served = replay_trace(trace, "qwen3-max", {"rules.lookback": 3})
    ready_at_first_token = Claude(lookback=3, merge_tool_runs=False)
    check(trace, served, Qwen(lookback=3), [ready_at_first_token])


class GptWithoutLifting(Gpt):
    def lifted(self, writes):
        return writes


class GptWithFreeUpgrades(Gpt):
    def is_long(self, request, position):
        return True


class GptWhoseReadsRestart12h(Gpt):
    def keep(self, request, position, lifetime):
        if self.is_long(request, position):
            lifetime = gpt.LONG
        super().keep(request, position, lifetime)


class GptWithoutRoles(Gpt):
    def message_ends(self, request):
        return list(request.positions)


def gpt_forks(**keys):
    """Return prompts with more markers than are written, and both lifetimes in any order."""
    gaps = gaps_around(gpt.SHORT) * 3 + [gpt.LONG // 2, gpt.LONG - gpt.SHORT, gpt.LONG]
    lifetimes = (gpt.SHORT, gpt.SHORT, gpt.SHORT, gpt.LONG)
    return Forks(gaps, lifetimes=lifetimes, most_markers=7, long_first=False, requests=300, **keys)


@pytest.mark.parametrize("seed", range(10))
def test_gpts_explicit_mode(seed):
    trace = gpt_forks().trace(seed)
    served = replay_trace(trace, GPT, {"auto_cache": False})
    broken = [
        Gpt(implicit=None, most_writes=5),
        GptWithoutLifting(implicit=None),
        GptWithFreeUpgrades(implicit=None),
    ]
    check(trace, served, Gpt(implicit=None), broken)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("implicit", [gpt.SHORT, gpt.LONG])
def test_gpts_implicit_mode(implicit, seed):
    trace = gpt_forks(roles=("system", "assistant", *TOOL_ROLES)).trace(seed)
    served = replay_trace(trace, GPT, {"auto_cache": f"{implicit}s"})
    broken = [Gpt(implicit=None), Gpt(implicit, most_writes=5), GptWithoutRoles(implicit)]
    check(trace, served, Gpt(implicit), broken)


@pytest.mark.parametrize("seed", range(6))
def test_gpts_two_clocks(seed):
    """Two nested prefixes are read again and again, around the end of their 12 hours."""
    rng = random.Random(seed)
    gaps = [*gaps_around(gpt.SHORT), gpt.LONG // 2, gpt.LONG // 2 - 1, gpt.LONG - gpt.SHORT]
    lifetimes = [None, gpt.LONG] + [gpt.SHORT] * 8
    time, trace = 0, []
    for _ in range(300):
        time += rng.choice(gaps)
        blocks = [Block(name, 1100, rng.choice(lifetimes)) for name in "ab"]
        trace.append(Request(time, tuple(blocks), first_token=rng.choice([0, 2])))
    served = replay_trace(trace, GPT, {"auto_cache": False})
    broken = [GptWhoseReadsRestart12h(implicit=None), GptWithFreeUpgrades(implicit=None)]
    check(trace, served, Gpt(implicit=None), broken)


def returns_to_an_entry(seed, cases):
    """Return pairs of requests: one stores a prefix, and the other sends it with more behind it.

    A case gives the roles of the prefix, the count of messages behind it, and the lifetime that
    the second request puts on every block, if any. Only the end of the prefix has an entry.
    """
    rng = random.Random(seed)
    trace = []
    for number, (roles, behind, lifetime) in enumerate(rng.sample(cases, len(cases))):
        prefix = [Block(f"prefix {number}", rng.choice([600, 1100]), role=role) for role in roles]
        prefix[-1] = Block(f"prefix {number}", 1100, gpt.SHORT, roles[-1])
        trace.append(Request(10 * number, tuple(prefix)))
        longer = prefix + [Block("message", rng.choice([10, 50])) for _ in range(behind)]
        blocks = [block._replace(lifetime=lifetime) for block in longer]
        trace.append(Request(10 * number + 5, tuple(blocks)))
    return trace


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("implicit", [None, gpt.SHORT])
def test_gpts_lookups_at_markers(implicit, seed):
    cases = [
        (["assistant"] * length, behind, gpt.SHORT)
        for length in (1, 2, 3, 4)
        for behind in (48, 49, 50, 51)
    ]
    trace = returns_to_an_entry(seed, cases)
    served = replay_trace(trace, GPT, {"auto_cache": implicit is not None})
    broken = [Gpt(implicit, first_lookups=count) for count in (1, 3)]
    broken += [Gpt(implicit, newest_lookups=count) for count in (49, 51)]
    check(trace, served, Gpt(implicit), broken)


class GptWithoutAnOpening(Gpt):
    def end_of_opening(self, request):
        return 0


@pytest.mark.parametrize("seed", range(3))
def test_gpts_lookups_at_messages(seed):
    prefixes = [
        ["system"],
        ["tools", "system", "system"],
        ["system", "user"],
        ["user", "system"],
        ["user", "assistant"],
        ["user", "tool_use", "tool_result", "tool_result"],
    ]
    cases = [(roles, behind, None) for roles in prefixes for behind in (1, 19, 20, 21, 22)]
    trace = returns_to_an_entry(seed, cases)
    broken = [Gpt(message_lookups=19), Gpt(message_lookups=21), GptWithoutAnOpening()]
    check(trace, replay_trace(trace, GPT), Gpt(), [*broken, GptWithoutRoles()])


@pytest.mark.parametrize("seed", range(15))
def test_grid(seed):
    """The trace has breakpoints, which a grid ignores."""
    trace = Forks(gaps_around(300), lifetimes=(300, 3600), most_markers=4).trace(seed)
    served = replay_trace(trace, "gpt-4o", FIVE_MINUTES)
    broken = [Grid(lifetime=301), Grid(lifetime=300, step=1), Grid(lifetime=300, minimum=0)]
    check(trace, served, Grid(lifetime=300), broken)


@pytest.mark.parametrize("seed", range(10))
def test_gemini_4s_tail(seed):
    trace = Forks(gaps_around(300), sizes=(1025, 2049, 2050), requests=250).trace(seed)
    served = replay_trace(trace, "gemini-4-neon", FIVE_MINUTES)
    broken = [Gemini4(lifetime=300, tail=0), Gemini4(lifetime=300, minimum=0)]
    check(trace, served, Gemini4(lifetime=300), broken)


@pytest.mark.parametrize("seed", range(10))
def test_deepseeks_whole_units(seed):
    trace = Forks(gaps_around(300)).trace(seed)
    served = replay_trace(trace, "deepseek-flash", FIVE_MINUTES)
    every_prefix = Grid(lifetime=300, minimum=0, step=1)
    check(trace, served, DeepSeek(lifetime=300), [every_prefix, DeepSeek(lifetime=301)])


def check_rented(trace, refresh, broken=()):
    """Compare the tokens of each request, and its dollars with the rent."""
    changes = {"auto_cache": False, "rules.refresh": refresh}
    served = replay_trace(trace, "gemini-3.8-flash", changes)
    cache = RentedGemini(refresh)
    check(trace, served, cache, broken)
    for record, rent in zip(served, cache.rents, strict=True):
        [tokens] = usage([record])
        dollars = cache.token_cost(Usage(*tokens)) + rent
        # The product rounds the rent to a token for a minute, which costs under 2e-8 dollars.
        assert float(record["cost"]) == pytest.approx(dollars, abs=1e-8)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("lifetime", [90, 600, 3600])
@pytest.mark.parametrize("refresh", [False, True])
def test_geminis_rented_cache(refresh, lifetime, seed):
    """Each request uses one of three documents, of which one is just under the minimum."""
    rng = random.Random(seed)
    documents = [Block("document", tokens, lifetime) for tokens in (4095, 4096, 30_000)]
    time, trace = 0, []
    for number in range(200):
        time += rng.choice(gaps_around(lifetime) + [lifetime // 3] * 4)
        blocks = (rng.choice(documents), Block(f"question {number}", rng.randint(1, 500)))
        trace.append(Request(time, blocks, first_token=rng.choice([0, 1, 2, 40])))
    broken = [RentedGemini(not refresh), RentedGemini(refresh, minimum=4095)]
    check_rented(trace, refresh, broken)


class RentedGeminiThatLooksBack(RentedGemini):
    def serve(self, request):
        mark = max(request.markers(), default=0)
        found = [end for end in self.entries.readable_positions(request) if end <= mark]
        usage = super().serve(request)
        if not found:
            return usage
        return request.usage(a=max(found), b=max(found), c=mark)


@pytest.mark.parametrize("seed", range(4))
def test_a_rented_object_is_found_at_its_own_breakpoint_only(seed):
    trace = Forks(gaps_around(3600), sizes=(2048,), lifetimes=(3600,), most_markers=1).trace(seed)
    check_rented(trace, refresh=False, broken=[RentedGeminiThatLooksBack()])


def test_automatic_mode_allows_a_marker_of_its_own_lifetime_on_the_last_block():
    """Such a marker has no effect, whatever other policies a replay goes on to compare."""
    system, question = Block("system", 1700, claude.SHORT), Block("question", 100, claude.SHORT)
    trace = [Request(0, (system, question)), Request(1, (system,))]
    served = replay_trace(trace, CLAUDE, {"auto_cache": True})
    check(trace, served, Claude(automatic=claude.SHORT), broken=[])


@pytest.mark.parametrize("lifetimes", [(600, 300), (300, 3600), (300, 600)])
def test_rented_objects_with_different_lifetimes_are_refused(lifetimes):
    first, second = Block("first", 18_000, lifetimes[0]), Block("second", 18_000, lifetimes[1])
    trace = [Request(0, (first,)), Request(1, (second,)), Request(400, (second,))]
    with pytest.raises(InputError, match=r"trace\.jsonl:2: all objects rented .* one lifetime"):
        check_rented(trace, refresh=False)


def test_a_read_extends_only_the_rented_object_that_it_names():
    """The shorter object begins the longer one, but it is rented apart and expires at 300."""
    head, rest = Block("head", 6000), Block("rest", 3000, 300)
    shorter, longer = (head._replace(lifetime=300),), (head, rest)
    trace = [Request(0, shorter), Request(1, longer), Request(200, longer), Request(400, shorter)]
    check_rented(trace, refresh=True)
