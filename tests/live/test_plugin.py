"""`pytest --cachecast`, in a pytest of its own."""

import json
import subprocess
import sys

import pytest

SUITE = """
import json, os, urllib.request
from concurrent.futures import ThreadPoolExecutor
import pytest

URL = os.environ.get("ANTHROPIC_BASE_URL", "") + "/v1/messages"

def ask(rules, question):
    system = [{"type": "text", "text": rules * 900, "cache_control": {"type": "ephemeral"}}]
    body = {"model": "claude-sonnet-4-6", "max_tokens": 9, "system": system}
    body["messages"] = [{"role": "user", "content": question}]
    urllib.request.urlopen(URL, json.dumps(body).encode()).close()

@pytest.mark.parametrize("question", [f"secret {n}" for n in range(10)])
def test_cases(question):
    ask("Be kind. ", question)

def test_fixture(cachecast):
    ask("Be brief. ", "one")
    ask("Be brief. ", "two")
    assert cachecast.requests == 2 and cachecast.read_tokens == cachecast.write_tokens > 2000
    assert cachecast.cost == pytest.approx(cachecast.read_tokens * 4.05e-6, rel=0.02)

def test_threads():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ask, ["Be quick. "] * 8, "abcdefgh"))
"""
PRIMED = """
@pytest.mark.parametrize("rules", ["Be calm. ", "Be fair. ", "Be bold. "])
def test_primed(rules):
    ask(rules, "first")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ask, [rules] * 4, "abcd"))
"""


@pytest.fixture
def run(here):
    (here / "test_suite.py").write_text(SUITE)

    def run(*words):
        command = [sys.executable, "-m", "pytest", "-q", *words]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run


def hit_rates(here):
    tests = json.loads((here / "report.json").read_text())["tests"]
    return {test["test"].partition("::")[2]: test["hit_rate"] for test in tests}


def test_each_test_has_its_own_workers_and_misses(run, here):
    done = run("--cachecast", "--cachecast-report", "report.json")
    assert done.returncode == 0 and "The input of a run costs" in done.stdout
    assert "secret" not in done.stdout + (here / "report.json").read_text()
    assert hit_rates(here) == {"test_cases": 0.9, "test_fixture": 0.5, "test_threads": 0.5}


def test_xdist_workers_share_one_cache_and_a_gate_fails_the_run(run, here):
    gate = "--cachecast-set=expect.hit_rate=> 90%"
    done = run("-n", "3", "-k", "cases or fixture", gate, "--cachecast-report=report.json")
    assert done.returncode == 1 and "11 passed" in done.stdout and "expect failed" in done.stdout
    assert hit_rates(here) == {"test_cases": 0.7, "test_fixture": 0.5}


@pytest.mark.parametrize("workers", ["-n2", "--cachecast-set=traffic.workers=2"])
def test_on_several_workers_a_test_keeps_its_primer_and_its_threads(run, here, workers):
    (here / "test_suite.py").write_text(SUITE + PRIMED)
    run(workers, "-k", "primed or threads", "--cachecast-report=report.json")
    assert hit_rates(here) == {"test_primed": 0.8, "test_threads": 0.5}


def test_every_run_of_a_test_has_its_threads_although_only_the_first_is_timed(run, here):
    (here / "test_suite.py").write_text(
        SUITE + PRIMED.replace("fair", "calm").replace("bold", "calm")
    )
    run("-k", "primed", "--cachecast-report=report.json")
    assert json.loads((here / "report.json").read_text())["results"][0]["elapsed"] == 3 * 2


def test_a_bad_option_stops_the_run_before_any_test(run):
    done = run("--cachecast-set", "cots=1")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR and "unknown key 'cots'" in done.stderr


def test_without_the_flag_it_loads_nothing_heavy(run, here):
    (here / "test_idle.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    assert not {'numpy', 'pydantic', 'starlette'} & set(sys.modules)\n"
        "def test_fixture(cachecast):\n"
        "    assert False\n"
    )
    # Other plugins load libraries of their own.
    done = run("--disable-plugin-autoload", "-p", "cachecast", "test_idle.py")
    assert "1 passed, 1 skipped" in done.stdout
