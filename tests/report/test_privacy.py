"""Reports name no text from inside a log."""

import pytest
from support import command, write_lines
from support.logs import MAIN, SECRET, session

pytestmark = pytest.mark.usefixtures("few_replications")


def test_nothing_from_inside_a_log_reaches_an_output(here):
    write_lines(here / "s.jsonl", session(SECRET, MAIN))
    options = ["--html", "r.html", "--save-requests", "r.csv", "--by", "source", "--format", "json"]
    outputs = [
        command("replay", "s.jsonl", *options),
        command("fit", "s.jsonl"),
        command("optimize", "s.jsonl"),
    ]
    assert [done.status for done in outputs] == [0, 0, 0]
    assert SECRET not in str(outputs) + (here / "r.html").read_text() + (here / "r.csv").read_text()
