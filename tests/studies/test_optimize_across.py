"""`optimize` on suites with `across`: the order of the run, and primers for groups."""

import random
from itertools import permutations, product

import pytest
from support import baseline, rows, scenario, suite

import cachecast
from cachecast.experiment.plans import plan_scenario
from cachecast.experiment.sample import COST, simulate
from cachecast.scenario.loading import load

TRANSCRIPT = {"name": "transcript", "tokens": 4000, "per": "case", "cache": True}
RUBRIC = {"name": "rubric", "tokens": 1500, "per": "criterion"}


def small_matrix(seed, repeats):
    rng = random.Random(seed)
    prompt = [
        {"name": name, "tokens": rng.choice([1100, 2500, 9000])} | varies
        for name, varies in [("a", {}), ("b", {"per": "case"}), ("c", {"per": "criterion"})]
    ]
    rng.shuffle(prompt)
    across = {"criterion": rng.choice([2, 3, 6])} | ({"repeat": repeats} if repeats > 1 else {})
    loops = ["case", *across]
    return suite(
        *prompt,
        cases=rng.choice([3, 7, 20]),
        across=across,
        order=rng.sample(loops, len(loops)),
        workers=rng.choice([1, 2, 4, 16]),
        setup=rng.choice([0, "40s", "2m", "6m"]),
    )


def every_cost(source):
    """Yields each order of the prompt with its cost, under all marks and schedules."""
    loops = source["traffic"]["order"]
    primers = [False, True, *loops] if source["traffic"]["workers"] > 1 else [False]
    for prompt in permutations(source["prompt"]):
        for marks in product([False, True, "long"], repeat=3):
            if True in marks and "long" in marks[marks.index(True) :]:
                continue  # the provider takes no long lifetime after a short one
            marked = [each | {"cache": mark} for each, mark in zip(prompt, marks, strict=True)]
            for order, prime in product(permutations(loops), primers):
                traffic = source["traffic"] | {"order": list(order), "prime": prime}
                plan = plan_scenario(load(source | {"prompt": marked, "traffic": traffic}))
                yield list(prompt), simulate(plan, range(1)).series[0, COST]


@pytest.mark.parametrize(("seed", "repeats"), [(0, 1), (1, 1), (2, 1), (3, 1), (4, 2), (5, 3)])
def test_as_cheap_as_an_exhaustive_search(seed, repeats, tmp_path):
    source = small_matrix(seed, repeats)
    costs = list(every_cost(source))
    found = rows(cachecast.optimize(source, write=tmp_path / "best.yaml"))
    best = next(iter(found.values()))
    assert best["cost"] <= min(cost for _, cost in costs) * (1 + 1e-9)
    least_unmoved = min(cost for prompt, cost in costs if prompt == source["prompt"])
    if "same prompt" in found:
        assert found["same prompt"]["cost"] <= least_unmoved * (1 + 1e-9)
    elif any("Move" in change for change in best["changes"]):
        assert found["baseline"]["cost"] <= least_unmoved * (1 + 1e-9)
    assert baseline(tmp_path / "best.yaml")["cost"] == best["cost"]


def changes(source, row="optimized"):
    return rows(cachecast.optimize(source))[row]["changes"]


def test_the_step_to_another_order():
    source = suite(TRANSCRIPT, cases=50, across={"criterion": 5}, order="criterion", setup="10s")
    assert changes(source) == ["Run the 5 criteria of one case before the next case."]


def test_the_step_to_a_primer_for_each_case():
    source = suite(TRANSCRIPT, cases=4, across={"criterion": 5}, workers=20)
    assert changes(source) == [
        "Send the first request of each case ahead, and its others once that is answered; "
        "go on with other cases meanwhile (adds 1s)."
    ]


def test_a_long_rubric_goes_first_but_the_same_prompt_may_run_in_another_order():
    prompt = [TRANSCRIPT | {"tokens": 1100}, RUBRIC | {"tokens": 9000}]
    source = suite(*prompt, cases=40, across={"criterion": 3}, order="criterion", setup="2m")
    found = rows(cachecast.optimize(source))
    assert found["optimized"]["write_tokens"] == 3 * 9000
    assert found["same prompt"]["changes"] == [
        "Run the 3 criteria of one case before the next case."
    ]


def test_many_loops_are_nested_as_the_prompt_varies():
    across = {"judge": 2, "repeat": 2, "strategy": 2, "criterion": 2}
    prompt = [each | {"pinned": True} for each in (TRANSCRIPT, RUBRIC | {"cache": True})]
    source = suite(*prompt, cases=3, across=across, order=list(across), setup="4m")
    best = rows(cachecast.optimize(source))["optimized"]
    assert (best["write_tokens"], best["long_write_tokens"]) == (3 * 4000 + 6 * 1500, 0)
    assert best["changes"][0].startswith(
        "Run the 2 criteria, 2 judges, 2 repeats and 2 strategies of one case before the next case."
        " Within each case, run the 2 judges, 2 repeats and 2 strategies of one criterion before"
    )


def test_spreading_a_case_out_keeps_it_alive_into_the_next_run():
    # Case by case, a transcript is idle for 78 minutes. Criterion by criterion, it is for 40.
    source = suite(TRANSCRIPT, cases=20, across={"criterion": 2}, setup="2m", runs=2)
    best = rows(cachecast.optimize(source))["optimized"]
    assert (best["long_write_tokens"], best["read_tokens"]) == (20 * 4000, 60 * 4000)
    assert "Run the 20 cases of one criterion before the next criterion." in best["changes"][-1]


def test_a_step_names_its_workload():
    traffic = suite(cases=50, across={"criterion": 5}, order="criterion", setup="10s")["traffic"]
    source = scenario(workloads={"judge": {"traffic": traffic, "prompt": [TRANSCRIPT]}})
    assert changes(source) == ["In judge: run the 5 criteria of one case before the next case."]


def test_the_written_file_keeps_its_comments_after_a_change_to_across(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "model: claude-sonnet-4-6  # the judge\n"
        "traffic: {kind: ci_suite, cases: 4, workers: 20, across: {old: 2}, order: [old, case]}\n"
        "prompt:\n  - {name: transcript, tokens: 4000, per: case, cache: true}\n"
    )
    target = tmp_path / "best.yaml"
    cachecast.optimize(tmp_path / "s.yaml", {"traffic.across": {"repeat": 5}}, write=target)
    assert "# the judge" in target.read_text()
    assert "across: {repeat: 5}, order: [case], prime: case}" in target.read_text()
