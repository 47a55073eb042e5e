"""Suites that send each case once per combination: their order, primers, misses and refusals."""

import random
from itertools import permutations, product

import pytest
from support import baseline, command, misses, rows, scenario, suite
from support.scenarios import HISTORY, SHARED

import cachecast
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.sample import simulate
from cachecast.scenario.loading import load
from cachecast.simulation.engine import Watchers

TRANSCRIPT = {"name": "transcript", "tokens": 4000, "per": "case", "cache": True}
RUBRIC = {"name": "rubric", "tokens": 1500, "per": "criterion"}
MARKED_RUBRIC = RUBRIC | {"cache": True}


def matrix(*prompt, **traffic):
    prompt = prompt or (SHARED, TRANSCRIPT, RUBRIC)
    return suite(*prompt, **{"cases": 10, "across": {"criterion": 5}} | traffic)


def sent(source, labels=("case", "criterion"), changes=None):
    """The time and the labels of each request, sorted."""
    plan = plan_scenario(load(source, changes))
    found = []

    def note(due):
        for number, requests in due.items():
            columns = [plan.workloads[number].context.label(requests, each) for each in labels]
            found.extend(zip(*(each.tolist() for each in (requests.time, *columns)), strict=True))

    simulate(plan, range(1), watchers=Watchers(sent=note))
    return sorted(found)


def literal_run(sizes, order, workers, prime, setup, calls, start):
    """Ticks through a run second by second. Every reply takes one. Returns its requests and end."""
    values = product(*(range(sizes[loop]) for loop in order))
    waiting = [dict(zip(order, each, strict=True)) for each in values]
    answered_at, busy_until, requests = {}, [], []
    now = start
    while waiting:
        for job in list(waiting):
            if sum(end > now for end in busy_until) == workers:
                break
            group = job.get(prime)
            if prime and answered_at.get(group, now) > now:
                continue
            answered_at.setdefault(group, now + setup + (calls if prime is True else 1))
            waiting.remove(job)
            busy_until.append(now + setup + calls)
            labels = [job[loop] for loop in sizes]
            requests += [(now + setup + call, *labels) for call in range(calls)]
        now += 1
    return requests, max(busy_until)


@pytest.mark.parametrize("order", list(permutations(["case", "criterion", "repeat"])), ids="-".join)
@pytest.mark.parametrize("prime", [False, True, "case", "criterion", "repeat"])
def test_times_agree_with_a_literal_harness(order, prime):
    rng = random.Random(f"{order}{prime}")
    for _ in range(12):
        sizes = {loop: rng.randint(1, 4) for loop in ("case", "criterion", "repeat")}
        workers, setup = rng.choice([1, 2, 3, 5, 100]), rng.choice([0, 2])
        calls, runs, duration = rng.choice([1, 3]), rng.choice([1, 2]), rng.choice([9, 1000])
        expected, end = [], 0
        for _ in range(runs):
            requests, end = literal_run(sizes, order, workers, prime, setup, calls, end)
            expected += requests
        source = matrix(
            cases=sizes["case"],
            across={"criterion": sizes["criterion"], "repeat": sizes["repeat"]},
            order=list(order),
            prime=prime,
            workers=workers,
            setup=f"{setup}s",
            runs=runs,
            calls=calls if calls > 1 else None,
        )
        found = sent(source | {"duration": f"{duration}s"}, labels=sizes)
        # A conversation that has begun runs to its end, so only the duration is compared.
        assert [each for each in found if each[0] < duration] == [
            each for each in sorted(expected) if each[0] < duration
        ]
        assert all(each[0] < duration + calls - 1 for each in found)
        assert baseline(source)["elapsed"] == end


def test_free_workers_go_on_to_other_primers():
    found = sent(matrix(cases=3, across={"criterion": 3}, workers=2, prime="case"))
    assert found == [
        *[(0, 0, 0), (0, 1, 0)],
        *[(1, 0, 1), (1, 0, 2)],
        *[(2, 1, 1), (2, 1, 2)],
        (3, 2, 0),
        *[(4, 2, 1), (4, 2, 2)],
    ]


def test_the_others_wait_for_the_primers_prefill():
    source = matrix(TRANSCRIPT, cases=2, across={"criterion": 2}, workers=4, prime="case")
    source["latency"] = {"prefill_tokens_per_second": 1000}
    assert sent(source) == [(0, 0, 0), (0, 1, 0), (5, 0, 1), (5, 1, 1)]
    row = baseline(source)
    assert (row["write_tokens"], row["read_tokens"], row["elapsed"]) == (8000, 8000, 6)


@pytest.mark.parametrize("prime", [False, "case", "criterion"])
def test_a_random_number_of_cases_sends_each_combination_once(prime):
    cases = {"uniform": [1, 9]}
    source = matrix(cases=cases, order=["criterion"], runs=20, run_gap="3s", workers=3, prime=prime)
    found = sent(source, labels=("run", "case", "criterion"))
    counts = set()
    for run in range(20):
        jobs = sorted(each[2:] for each in found if each[1] == run)
        counts.add(len(jobs))
        assert jobs == list(product(range(len(jobs) // 5), range(5)))
    assert len(counts) > 3 and 0 not in counts


def test_a_run_longer_than_a_batch_keeps_its_order():
    found = sent(matrix(cases=9000, across={"criterion": 2}, order=["criterion"]))
    assert [each[1:] for each in found] == [(case, c) for c in range(2) for case in range(9000)]


def test_sub_agents_have_their_parents_labels():
    helper = {"prompt": [MARKED_RUBRIC, HISTORY]}
    source = matrix(SHARED, HISTORY, cases=1, across={"criterion": 2}, subagents={"h": helper})
    assert sent(source) == [(0, 0, 0), (1, 0, 0), (2, 0, 0), (3, 0, 1), (4, 0, 1), (5, 0, 1)]


def test_a_primer_for_each_case_ends_the_race():
    source = matrix(TRANSCRIPT, workers=5) | {"variants": {"primed": {"traffic.prime": "case"}}}
    found = rows(cachecast.run(source))
    assert misses(found["baseline"]) == {("cold", "transcript"): 10, ("race", "transcript"): 40}
    assert misses(found["primed"]) == {("cold", "transcript"): 10}
    assert found["primed"]["read_tokens"] == 40 * 4000


def test_a_case_expires_between_criteria():
    row = baseline(matrix(TRANSCRIPT, order=["criterion"], setup="30s"))
    assert misses(row) == {("cold", "transcript"): 10, ("expired", "transcript"): 40}


@pytest.mark.parametrize("is_marked", [False, True])
def test_text_that_never_follows_the_same_prefix_is_blamed_on_that_prefix(is_marked):
    row = baseline(matrix(MARKED_RUBRIC, TRANSCRIPT | {"cache": is_marked}))
    # Each transcript is new once, and then comes four times after another rubric.
    assert misses(row) == {("cold", "rubric"): 5, ("changed", "rubric"): 40}
    assert row["read_tokens"] == 45 * 1500


@pytest.mark.parametrize(
    ("per", "traffic", "cold", "reads"),
    [
        (["case", "criterion"], {}, 0, 0),
        (["case", "criterion"], {"across": {"criterion": 5, "repeat": 1}}, 0, 0),
        (["case", "criterion"], {"across": {"criterion": 5, "repeat": 3}}, 50, 100),
        (["case", "criterion"], {"runs": 2}, 50, 50),
        (["case", "criterion"], {"calls": 2}, 50, 50),
        (["case", "criterion", "run"], {"runs": 2}, 0, 0),
        (["criterion"], {"cases": 1}, 0, 0),
        (["criterion"], {}, 5, 45),
    ],
)
def test_what_repeats(per, traffic, cold, reads):
    row = baseline(matrix(TRANSCRIPT | {"per": per}, **traffic))
    assert sum(misses(row).values()) == misses(row).get(("cold", "transcript"), 0) == cold
    assert row["read_tokens"] == reads * 4000


def test_routing_and_cache_keys_by_a_loop():
    routed = matrix(SHARED) | {"routing": {"caches": 3, "by": "criterion"}}
    assert baseline(routed)["write_tokens"] == 3 * 3000
    keyed = matrix(SHARED) | {"model": "gpt-5.6-sol", "cache_key": {"by": "criterion"}}
    assert baseline(keyed, {"rules.miss_rate": 0})["write_tokens"] == 5 * 3000


def test_results_by_a_loop_that_is_named_like_a_column():
    source = matrix(TRANSCRIPT, across={"time": 2, "output": 3})
    results = cachecast.run(source, by="output").results
    assert results["requests"].to_list() == [20, 20, 20]
    assert results["write_tokens"].to_list() == [40_000, 0, 0]


def test_results_by_a_loop_that_another_workload_lacks():
    workloads = {"a": {"traffic": matrix()["traffic"]}, "b": {"traffic": suite()["traffic"]}}
    results = cachecast.run(scenario(workloads=workloads), by="criterion").results
    assert results["requests"].to_list() == [200, 10, 10, 10, 10, 10]


@pytest.mark.parametrize("model", ["claude-sonnet-4-6", "gpt-5.6-sol", "gpt-4.1"])
@pytest.mark.parametrize("prime", [False, True, "case"])
def test_closed_forms_are_right_or_null(model, prime):
    both = TRANSCRIPT | {"per": ["case", "criterion"]}
    unmarked = TRANSCRIPT | {"cache": False}
    exact = 0
    for rest in ([], [both], [TRANSCRIPT], [unmarked, RUBRIC], [unmarked, MARKED_RUBRIC]):
        source = matrix(SHARED, *rest, workers=16, prime=prime) | {"model": model}
        row = baseline(source, {"rules": {"lifetime": "5m", "miss_rate": 0}})
        if row["analytic_cost"] is not None:
            exact += 1
            assert row["analytic_cost"] == pytest.approx(row["cost"])
            assert row["analytic_hit_rate"] == pytest.approx(row["hit_rate"])
    assert exact >= 2 or prime == "case"


@pytest.mark.parametrize(
    ("changes", "loops"),
    [
        ({"traffic.across": {"criterion": 2, "repeat": 2}}, ["criterion", "case", "repeat"]),
        ({"traffic.across": {"repeat": 2}}, ["case", "repeat"]),
        ({"traffic.across.criterion": None}, ["case"]),
        ({"traffic.across": None}, ["case"]),
        ({"traffic.order": "repeat", "traffic.across.repeat": 2}, ["repeat", "case", "criterion"]),
    ],
)
def test_the_order_follows_a_change_to_across(changes, loops):
    source = matrix(SHARED, cases=2, across={"criterion": 2}, order=["criterion", "case"])
    found = sent(source, labels=loops, changes=changes)
    assert [each[1:] for each in found] == list(product(range(2), repeat=len(loops)))


def test_a_loop_whose_name_could_pass_for_a_flag_gets_primers():
    source = matrix(SHARED, cases=2, across={"n": 1}, workers=2, prime="n")
    assert sent(source, labels=["case"]) == [(0, 0), (1, 1)]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("across: {run: 3}", "traffic.across.run: 'run' has its own meaning"),
        ("across: {tenant: 3}", "traffic.across.tenant: a population has this name too"),
        ("across: {a: 2000, b: 2000}", "past the limit of 1,000,000 combinations"),
        ("across: {a: 1, b: 1, c: 1, d: 1, e: 1, f: 1, g: 1}", "past the limit of 6 names"),
        ("across: {a: 0}", "traffic.across.a: "),
        ("across: [criterion]", "needs names and counts, like {criterion: 5}"),
        ("order: [criterion, case]", "traffic.order: unknown loop 'criterion'; use case"),
        ("order: [case, case]", "has 'case' twice"),
        ("prime: case", "without `across` a case has no others"),
        ("prime: critrion\n  across: {criterion: 2}", "case or criterion, not 'critrion'"),
        ("prime: [case]\n  across: {criterion: 2}", "must be true, false, case or criterion"),
    ],
)
def test_refusals_name_the_line(tmp_path, line, words):
    (tmp_path / "s.yaml").write_text(
        "model: claude-sonnet-4-6\npopulations: {tenant: {count: 2}}\n"
        f"traffic:\n  kind: ci_suite\n  cases: 3\n  {line}\nprompt: [{{name: a, tokens: 9}}]\n"
    )
    done = command("run", tmp_path / "s.yaml")
    message = " ".join(done.err.split())
    assert done.status == 2 and "s.yaml:6: " in message and words in message


def test_too_many_labels_in_one_prompt_are_refused():
    across, populations = dict.fromkeys("abcdef", 1), {name: {"count": 2} for name in "ghijklmn"}
    source = matrix(SHARED | {"per": ["case", "run", *across, *populations]}, across=across)
    with pytest.raises(cachecast.InputError, match="limit of 15 different values of `per`"):
        cachecast.run(source | {"populations": populations})
