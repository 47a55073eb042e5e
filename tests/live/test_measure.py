"""`measure` on real programs. Sonnet 4.6 costs $3 a million, $3.75 written and $0.30 read."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import psutil
import pytest
from support import USAGE, command
from support.texts import RULES, claude, prose, stamp, text

import cachecast
from cachecast.experiment.runner import Runner
from cachecast.live.environment import redirection
from cachecast.live.measuring import Wishes, measured
from cachecast.report.report import Report
from cachecast.scenario.loading import log_setup, stated

CACHECAST = [sys.executable, "-m", "cachecast", "measure"]


def measure(program, changes=None, status=None, **wishes):
    """Runs `program(post)` in this process, and returns the report."""

    def run(address):
        def post(body, path="/v1/messages"):
            request = urllib.request.Request(address + path, json.dumps(body).encode())
            try:
                with urllib.request.urlopen(request) as reply:
                    return json.load(reply)
            except urllib.error.HTTPError as error:
                return json.load(error)

        program(post)
        return status

    with Runner(jobs=1) as runner:
        return Report(measured(run, log_setup(stated(changes)), Wishes(**wishes), runner))


def case(n, system=RULES):
    return claude([text(system, True)], f"Case {n}")


def test_the_real_sdks_and_a_framework_see_their_reads():
    report = cachecast.measure([sys.executable, Path(__file__).with_name("sdk_suite.py")])
    found = json.loads(report.to_json())
    assert (found["command_status"], found["errors"]) == (0, [])
    assert found["results"][0]["requests"] == 3 * 2 * 5


def test_the_endpoint_the_report_and_the_saved_bodies_agree(here):
    usages = []
    report = measure(
        lambda post: usages.extend(post(case(n))["usage"] for n in range(10)),
        save_bodies=here / "bodies.jsonl",
    )
    fields = "cache_read_input_tokens", "cache_creation_input_tokens", "input_tokens"
    read, written, plain = (sum(usage[field] for usage in usages) for field in fields)
    row = report.findings.baseline
    assert [row[column] for column in USAGE] == [read, written, 0, plain] and read == 9 * written
    assert row["cost"] == pytest.approx((0.3 * read + 3.75 * written + 3 * plain) / 1e6)
    assert cachecast.replay("bodies.jsonl").results["cost"][0] == row["cost"]
    fitted = cachecast.fit("bodies.jsonl")
    assert fitted.scenario.traffic.kind == "ci_suite"
    assert fitted.results["cost"][0] == pytest.approx(row["cost"], rel=0.02)


@pytest.mark.parametrize(("primers", "misses"), [(0, 6), (1, 1)])
def test_workers_race_in_the_report_and_never_at_the_endpoint(primers, misses):
    reads = []

    def program(post):
        def send(n):
            reads.append(post(case(n))["usage"]["cache_read_input_tokens"])

        list(map(send, range(primers)))
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(send, range(primers, 30)))

    found = measure(program).findings
    assert reads.count(0) == 1 and found.workers == 6
    assert found.baseline["request_hit_rate"] == pytest.approx(1 - misses / 30)


@pytest.mark.parametrize(("ticks", "hit_rate"), [(True, 0), (False, 0.95)])
def test_a_clock_in_seconds_costs_what_it_would_with_real_replies(ticks, hit_rate):
    def program(post):
        started = datetime.now()
        for n in range(20):
            post(case(n, f"It is {datetime.now() if ticks else started:%F %T}. {RULES}"))

    assert measure(program).findings.baseline["request_hit_rate"] == hit_rate


def test_threads_race_as_they_would_with_replies_of_equal_length():
    def program(post):
        def send(n):
            time.sleep(0.002 * (n % 3))
            post(case(n, prose(n // 16)))

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(send, range(64)))

    # The first eight of each prompt's sixteen cases are sent together.
    assert measure(program).findings.baseline["request_hit_rate"] == 0.5


@pytest.mark.parametrize("sizes", [(4, 8), (2, 12, 4)])
def test_a_batch_that_is_awaited_races_as_a_whole(sizes):
    def program(post):
        for batch, size in enumerate(sizes):
            with ThreadPoolExecutor(size) as pool:
                list(pool.map(post, [case(n, prose(batch)) for n in range(size)]))

    row = measure(program).findings.baseline
    assert (row["hit_rate"], row["elapsed"]) == (0, len(sizes))


@pytest.mark.parametrize("earlier", ["Hi.", prose(7)])
def test_a_parallel_phase_is_seen_after_many_lone_requests(earlier):
    def program(post):
        for n in range(40):
            post(case(n, f"{n} {earlier}"))
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(post, [case(n, prose(1)) for n in range(16)]))

    assert measure(program).findings.baseline["elapsed"] == 40 + 2


def fan_out(post, first, topic):
    post(case(99, prose(first)))
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(post, [case(n, prose(topic)) for n in range(5)]))


@pytest.mark.parametrize(
    ("documents", "workers", "is_primed", "hits"),
    [(4, 4, True, 20), (4, 4, False, 0), (30, 1, True, 150)],
)
def test_a_request_and_then_several_at_once(documents, workers, is_primed, hits):
    def program(post):
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(lambda n: fan_out(post, n if is_primed else "plan", n), range(documents)))

    row = measure(program).findings.baseline
    assert round(row["request_hit_rate"] * row["requests"]) == hits


def test_a_prewarm_has_no_output():
    def program(post):
        post(case(1) | {"max_tokens": 0})
        post(case(2))

    assert measure(program, {"output_tokens": 50}).findings.baseline["output_tokens"] == 50


def test_output_tokens_make_histories_longer():
    def program(post):
        first = post(claude(RULES, "Hello"))
        second = post(claude(RULES, "Hello", first["content"], "Go on"))
        assert second["usage"]["input_tokens"] - first["usage"]["input_tokens"] == pytest.approx(
            310, abs=15
        )

    assert measure(program, {"output_tokens": 300}).findings.baseline["output_tokens"] == 600


def test_a_suite_that_fails_early_does_not_pass_for_cheaper(here):
    (here / "main.json").write_text(
        measure(lambda post: [post(case(n)) for n in range(9)]).to_json()
    )
    report = measure(
        lambda post: post(case(1)), {"expect.cost_change": "<= 5%"}, 1, against=here / "main.json"
    )
    assert report.failures[0] == "expect failed: requests is 1, not >= 9"
    assert "cheaper" not in report.story.answer


def test_errors_are_named_and_a_refusal_fails_the_gate():
    def program(post):
        post(case(1))
        post({"input": "secret"}, "/v1/embeddings")
        error = post(claude([text(prose(n, 2), True) for n in range(5)], "Hi"))["error"]
        assert error["type"] == "invalid_request_error" and "maximum of 4" in error["message"]

    report = measure(program, {"expect.cost": "< 1"})
    assert "POST /v1/embeddings" in report.to_text() and "secret" not in report.to_json()
    assert report.failures[0] == "expect failed: refused_requests is 1, not = 0"


def test_a_model_without_a_price_is_never_free():
    def program(post):
        post(case(1))
        post(case(2) | {"model": "our-own"})

    assert "unpriced_requests" in measure(program, {"expect.cost": "< 1"}).failures[0]
    named = measure(program, {"log.models": {"our-own": "claude-sonnet-4-6"}})
    assert named.findings.baseline["request_hit_rate"] == 0.5


def test_the_change_from_main(here):
    (here / "main.json").write_text(
        measure(lambda post: [post(case(n)) for n in range(9)]).to_json()
    )
    report = measure(
        lambda post: [post(case(n, stamp(n) + RULES)) for n in range(9)], against=here / "main.json"
    )
    # Nine writes, against one write and eight reads: 11.25 over 2.05.
    assert report.story.answer.startswith(
        "This change makes the suite 5.5 times dearer: a timestamp"
    )
    assert "ship" not in report.to_markdown() + report.to_json() + report.to_html()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--", sys.executable, "-c", "pass"], "no request"),
        (["--", "no-such-program"], "cannot run 'no-such-program'"),
        (["--set", "expect.cots=<1", "--", "touch", "ran"], "did you mean 'cost'"),
        (["--against", "none.json", "--", "touch", "ran"], "none.json"),
        (["--model", "gpt-99", "--", "touch", "ran"], "unknown model"),
        (["--replies", "none:reply", "--", "touch", "ran"], "none"),
    ],
)
def test_bad_input(here, words, message):
    done = command("measure", *words)
    assert done.status == 2 and message in done.err and not (here / "ran").exists()


def test_no_real_key_reaches_the_command():
    keys = "OPENAI_API_KEY ANTHROPIC_AUTH_TOKEN GOOGLE_API_KEY MY_OPENROUTER_API_KEY_2".split()
    present = dict.fromkeys([*keys, "GITHUB_TOKEN", "OPENAI_MAX_TOKENS"], "real")
    left = present | redirection("http://127.0.0.1:1", present | {"no_proxy": "inner"})
    assert [name for name in left if left[name] == "real"] == ["GITHUB_TOKEN", "OPENAI_MAX_TOKENS"]
    assert left["no_proxy"] == "inner,127.0.0.1"


STUBBORN = """
import os, signal, subprocess, sys, time
signal.signal(signal.SIGINT, signal.SIG_IGN), signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "60"], start_new_session=True)
print(os.getpid(), child.pid, flush=True)
time.sleep(60)
"""


def test_an_interrupt_leaves_no_process_and_no_file(tmp_path):
    words = [*CACHECAST, "--", sys.executable, "-c", STUBBORN]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, env=environment) as process:
        started = [psutil.Process(int(pid)) for pid in process.stderr.readline().split()]
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
    time.sleep(0.1)
    assert [each for each in started if each.is_running() and each.status() != "zombie"] == []
    assert len(started) == 2 and list(tmp_path.iterdir()) == []


def test_without_a_command_it_serves_until_interrupted():
    with subprocess.Popen(CACHECAST, stdout=subprocess.PIPE, text=True) as process:
        address = process.stdout.readline().strip().removeprefix("export CACHECAST_ENDPOINT=")
        urllib.request.urlopen(f"{address}/v1/messages", json.dumps(case(1)).encode()).close()
        process.send_signal(signal.SIGINT)
        assert "1 request in" in process.stdout.read() and process.wait() == 0
