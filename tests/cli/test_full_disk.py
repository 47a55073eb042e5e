"""When the disk is full, the program says so and leaves nothing half written."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support import command, write_lines
from support.scenarios import GOOD
from support.sessions import loop

resource = pytest.importorskip("resource")

ROOM = 8
EARLIER = "what the file held before"


def limit_files(size):
    _, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, hard))


@contextmanager
def room_for(size):
    """Python ignores the signal for a file that is too large, so the write itself fails."""
    before, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
    limit_files(size)
    try:
        yield
    finally:
        limit_files(before)


@pytest.fixture
def inputs(here):
    (here / "scenario.yaml").write_text(GOOD)
    write_lines(here / "log.jsonl", loop([60, 400, 60], bodies=False))
    return here


@pytest.mark.parametrize("share", [0, 0.5, 0.99])
@pytest.mark.parametrize(
    "words",
    [
        "run --save-requests out.csv",
        "run --save-requests out.parquet",
        "run --html out.html",
        "run --plot out.svg",
        "replay log.jsonl --save-requests out.parquet",
        "estimate --model gpt-4o --prefix 9k --rate 1/h --plot out.png",
        "optimize --force --write out.yaml",
        "init --force --write out.yaml",
    ],
)
def test_a_file_that_does_not_fit_leaves_the_old_one(inputs, words, share):
    target = inputs / words.split()[-1]
    assert command(*words.split()).status == 0
    size = target.stat().st_size
    target.write_text(EARLIER)
    before = set(inputs.iterdir())
    with room_for(int(share * size)):
        done = command(*words.split())
    assert done.status == 2
    assert done.err.startswith(f"error: {target.name}: cannot write it: File too large")
    assert target.read_text() == EARLIER and set(inputs.iterdir()) == before


def ended(words, is_buffered=True, **streams):
    environment = os.environ | {
        "PYTHONUNBUFFERED": "" if is_buffered else "1",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    return subprocess.run(
        [sys.executable, "-m", "cachecast", *words.split()],
        env=environment,
        preexec_fn=lambda: limit_files(ROOM),
        text=True,
        **streams,
    )


@pytest.mark.parametrize("is_buffered", [True, False])
@pytest.mark.parametrize("words", ["schema", "init --write -", "--version", "--help"])
def test_standard_output_that_does_not_fit(here, words, is_buffered):
    with (here / "out").open("w") as out:
        done = ended(words, is_buffered, stdout=out, stderr=subprocess.PIPE)
    assert done.returncode == 2
    assert done.stderr.startswith("error: ") and done.stderr.endswith("File too large\n")
    assert done.stderr.count("\n") == 1


def test_the_status_tells_of_it_when_the_message_does_not_fit_either(here):
    with (here / "out").open("w") as out:
        assert ended("schema", stdout=out, stderr=out).returncode == 2
