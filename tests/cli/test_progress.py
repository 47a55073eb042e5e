"""Long work says how far it is, and how long it has left."""

import gzip
import json
import os
import subprocess
import sys

import pytest
from support import block, command, request, scenario, write_lines

import cachecast
from cachecast.cli import progress as shown
from cachecast.core import progress


def heard(work):
    told = []
    with progress.told_to(lambda activity, share: told.append((activity, share))):
        work()
    return told


def test_parts_share_out_what_is_left():
    def work():
        with progress.part(0.2):
            progress.expect(10)
            progress.advance(5)
        for _ in progress.each("ab"):
            progress.expect(4)
            progress.advance(1)

    assert [share for _, share in heard(work)] == pytest.approx([0, 0.1, 0.2, 0.3, 0.6, 0.7])


def test_the_time_left_follows_the_pace_of_each_activity():
    pace = shown.Pace(clock=iter([0, 0, 3, 10, 20, 70]).__next__)
    assert pace.words("Reading", 0) == "0%"
    assert pace.words("Reading", 0.25) == "25%, about 9 s left"
    assert pace.words("Simulating", 0) == "0%"
    assert pace.words("Simulating", 0.5) == "50%, about 10 s left"
    assert pace.words("Simulating", 0.25) == "25%, about 3 min left"


def test_a_search_moves_through_its_whole_range():
    shares = []
    cachecast.optimize(scenario(model="gpt-5.1"), progress=lambda done, all: shares.append(done))
    assert 0 <= min(shares) < 0.5 < max(shares) <= 1 + 1e-9


@pytest.mark.parametrize("is_packed", [False, True])
def test_reading_is_counted_once_in_the_bytes_on_disk(tmp_path, is_packed):
    lines = [request(time, block("head", 2000, cache=True)) for time in range(10)]
    paths = [write_lines(tmp_path / name, lines) for name in ("a.jsonl", "b.jsonl")]
    if is_packed:
        for path in paths:
            path.write_bytes(gzip.compress(path.read_bytes()))
    told = heard(lambda: cachecast.replay(paths, model="claude-sonnet-4-6"))
    assert [share for activity, share in told if activity == "Reading"] == [0, 0.5, 1]


def test_without_a_terminal_only_long_work_writes_lines(here, monkeypatch):
    (here / "s.yaml").write_text(json.dumps(scenario(duration="300d", replications=40)))
    monkeypatch.setattr(shown, "_SECONDS_BETWEEN_LINES", 1e9)
    quick = command("run", "s.yaml", "--jobs", 1)
    monkeypatch.setattr(shown, "_SECONDS_BETWEEN_LINES", 0)
    slow = command("run", "s.yaml", "--jobs", 1)
    assert "left" not in quick.err and " s left.\n" in slow.err and slow.out == quick.out


@pytest.mark.skipif(os.name != "posix", reason="uses a pseudo-terminal")
def test_a_terminal_gets_a_bar(here):
    (here / "s.yaml").write_text(json.dumps(scenario(duration="300d", replications=40)))
    program = (
        "from cachecast.cli import main, progress; progress._SECONDS_BEFORE_BAR = 0; main.main()"
    )
    screen, terminal = os.openpty()
    subprocess.run(
        [sys.executable, "-c", program, "run", "s.yaml", "--jobs", "1"],
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        check=True,
    )
    text = os.read(screen, 1 << 16).decode(errors="replace")
    os.close(screen)
    os.close(terminal)
    assert "Simulating" in text and " s left" in text
