"""The program as a process: signals, pipes, consoles and what it loads."""

import os
import signal
import subprocess
import sys
import time

import pytest
from support import ROOT, command

import cachecast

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
