"""Every example in the manual runs, and prints what the page shows."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import ROOT, command

from cachecast.providers.prices import Prices
from cachecast.providers.rules import Rules
from cachecast.scenario.schema import Scenario
from cachecast.studies.results.columns import COLUMNS
from cachecast.traffic.kinds import KINDS
from cachecast.traffic.segment import Segment

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```$", re.M | re.S)


def check_session(session):
    for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M):
        line, _, target = line.partition(" > ")
        done = command(*shlex.split(line, comments=True)[1:])
        if target:
            Path(target).write_text(done.out)
        assert done.status == int("# exits with 1" in line), done.err
        for part in shown.split("...\n"):
            assert " ".join(part.split()) in " ".join((done.out + done.err).split()), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_and_links(page, here, own_pytest):
    shutil.copytree(ROOT / "examples", here / "examples")
    text = page.read_text()
    for language, name, content in FENCE.findall(text):
        if name:
            (here / name).write_text(content)
        elif language == "console":
            check_session(content)
        elif language == "python":
            names = {"__name__": "example"}
            exec(content, names)
            for test in [value for key, value in names.items() if key.startswith("test_")]:
                test()
    for target in re.findall(r"\]\((?!https:)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_reference_names_every_key_and_column():
    keys = (ROOT / "docs/scenarios.md").read_text()
    for settings in [Scenario, Segment, Rules, Prices, *KINDS.values()]:
        assert [key for key in settings.model_fields if f"`{key}" not in keys] == []
    columns = (ROOT / "docs/results.md").read_text()
    assert [c for c in COLUMNS if f"`{re.sub('_(low|high)$', '', c)}`" not in columns] == []
