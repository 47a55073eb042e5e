"""The program as a process: signals, pipes, consoles, clusters and what it ships."""

import json
import os
import signal
import subprocess
import sys
import time

import jsonschema
import pytest
from helpers import ROOT, command, rows, scenario

import cachecast
from cachecast.scenario.json_schema import json_schema
from cachecast.scenario.yaml_text import parse_yaml

PROGRAM = [sys.executable, "-m", "cachecast"]
BUSY = [ROOT / "scenarios/endpoint-busy.yaml", "--set", "traffic.rate=100/s"]
posix = pytest.mark.skipif(os.name != "posix", reason="uses process groups")


@posix
@pytest.mark.parametrize(
    "options", [["--set", "replications=50"], ["--save-requests", "r.parquet"]]
)
def test_ctrl_c_leaves_no_file_and_no_worker(here, options):
    cachecast.run(BUSY[0], {"duration": "1h"})  # compiles, if that is still to do
    running = subprocess.Popen(
        [*PROGRAM, "run", *BUSY, *options], stderr=subprocess.PIPE, start_new_session=True
    )
    time.sleep(4)
    os.killpg(running.pid, signal.SIGINT)
    # Standard error closes only when every worker has gone too.
    _, said = running.communicate(timeout=10)
    assert running.returncode == 130 and b"Traceback" not in said
    assert not list(here.iterdir())


def test_a_closed_pipe_is_no_error():
    running = subprocess.Popen([*PROGRAM, "models"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    running.stdout.close()
    assert (running.stderr.read(), running.wait()) == (b"", 0)


def test_a_narrow_console_without_utf_8():
    words = [
        "sweep",
        ROOT / "scenarios/suite.yaml",
        "--vary",
        "traffic.workers=1,9,200",
        "--set",
        "name=Größe 日本",
    ]
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "COLUMNS": "50", "NO_COLOR": "1"}
    done = subprocess.run([*PROGRAM, *words], capture_output=True, env=environment, check=True)
    lines = done.stdout.decode("ascii").splitlines()
    assert (
        "157" in lines[2] + lines[3]
        and max(map(len, lines[2:])) <= 50
        and b"\x1b" not in done.stdout
    )


def test_help_and_estimate_do_not_load_the_simulator():
    script = "import sys, cachecast, cachecast.cli.main; assert 'numpy' not in sys.modules; "
    script += "cachecast.estimate('gpt-4o', '9k', rate='1/h').to_text(); "
    script += "assert not {'numba', 'polars', 'scipy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert command("--version").out == f"cachecast {cachecast.__version__}\n"


def test_the_json_schema_is_current_and_fits_the_scenarios():
    assert command("schema").out == json_schema(), "run `make generated`"
    validator = jsonschema.Draft202012Validator(json.loads(json_schema()))
    for path in [*ROOT.glob("scenarios/*.yaml"), *ROOT.glob("src/cachecast/templates/*.yaml")]:
        validator.validate(parse_yaml(path.read_text())[0])
        cachecast.load(path)
    assert not validator.is_valid(scenario(traffic={"kind": "poisson", "rate": "1/h", "cv": 2}))


@posix
def test_a_cluster_gives_the_same_results_though_a_worker_dies():
    from distributed import LocalCluster

    source = scenario(traffic={"kind": "poisson", "rate": "1M/month"}, replications=60)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options, silence_logs=50) as cluster:
        victims = [next(iter(cluster.workers.values())).pid]

        def kill_once(done, known):
            if victims and known > 1e7:
                os.kill(victims.pop(), signal.SIGKILL)

        remote = cachecast.run(source, scheduler=cluster.scheduler_address, progress=kill_once)
    assert not victims and rows(remote) == rows(cachecast.run(source))
