import csv
import io
import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from helpers import ROOT, command, scenario, suite
from markdown_it import MarkdownIt

import cachecast

PARALLEL = ROOT / "scenarios/suite-parallel.yaml"
HOSTILE = '=1+1 <img src=x onerror="document.title=1"> [red]|*a*[b](c) \x1b[2J'


@pytest.fixture(scope="module")
def hostile():
    prompt = [{"name": HOSTILE, "tokens": 3000, "cache": True}]
    return cachecast.run(suite(*prompt) | {"name": HOSTILE, "variants": {HOSTILE: {}}})


def words_in(svg):
    return " ".join(ElementTree.parse(svg).getroot().itertext())


def test_expect_fails_with_the_column_and_the_dearest_cause():
    done = command(
        "run", PARALLEL, "--set", "expect.cost=<= $0.60", "--set", "expect.hit_rate=>= 80%"
    )
    assert done.status == 1 and "FAILED" in done.out
    assert "cost is 0.7512, not <= $0.60" in done.err and "race" in done.err
    assert "hit_rate" not in done.err
    expect = {"cost": "<= 0.43035", "elapsed": "< 1m", "saving": ["> -5%", "< 0.9"]}
    cachecast.run(PARALLEL, {"traffic.prime": True, "expect": expect}).check()
    with pytest.raises(AssertionError, match="assumed_cost is null"):
        cachecast.run(PARALLEL, {"expect.assumed_cost": "< 1"}).check()


@pytest.mark.parametrize("expect", [{"cots": "< 1"}, {"cost": 1}, {"hit_rate": "> 40"}])
def test_a_bad_expect_is_bad_input(expect):
    with pytest.raises(cachecast.InputError, match="expect"):
        cachecast.run(PARALLEL, {"expect": expect})


def test_plots(tmp_path):
    cachecast.run(PARALLEL).plot(tmp_path / "run.svg")
    assert all(
        word in words_in(tmp_path / "run.svg")
        for word in ("$0.75", "race", "worker 16", "shared entry")
    )
    sweep = cachecast.sweep(scenario(), "traffic.rate=1/h..50/h", points=5)
    sweep.plot(tmp_path / "sweep.svg")
    assert all(word in words_in(tmp_path / "sweep.svg") for word in ("no cache", "theory", "2.9"))
    assert "* baseline" in sweep.to_text()
    cachecast.sweep(suite(), ["traffic.workers=1,200", "traffic.cases=1,200"]).plot(
        tmp_path / "grid.png"
    )
    assert (tmp_path / "grid.png").read_bytes().startswith(b"\x89PNG")


def test_names_stay_text_in_a_terminal_markdown_and_a_spreadsheet(hostile):
    assert "\x1b" not in hostile.to_text() and "[red]" in hostile.to_text(200)
    rendered = MarkdownIt().enable("table").render(hostile.to_markdown())
    assert "[red]|*a*[b](c)" in rendered and "<img" not in rendered and "<a " not in rendered
    assert list(csv.reader(io.StringIO(hostile.to_csv())))[2][0].startswith("'=1+1")


def test_a_notebook_shows_the_page_without_its_frame(hostile):
    assert "<svg" in hostile._repr_html_() and "<body" not in hostile._repr_html_()


def test_the_page_in_a_browser(hostile, tmp_path):
    browser = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if browser is None:
        pytest.skip("needs Chromium")
    page = hostile.to_html(tmp_path / "page.html")
    assert "<script" not in page and 'src="http' not in page and 'href="http' not in page
    quiet = "gpu quic background-networking component-update sync".split()
    flags = ["--headless", "--no-first-run", f"--user-data-dir={tmp_path}/profile"]
    flags += [f"--disable-{name}" for name in quiet]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    words = [browser, *flags, "--dump-dom", (tmp_path / "page.html").as_uri()]
    shown = subprocess.run(words, capture_output=True, text=True, timeout=60, check=True).stdout
    assert shown.count("<svg") == 3 and "<title>=1+1 &lt;img" in shown
    assert shown.index("Caching saves 89%") < shown.index("<table") < shown.index("Assumptions")


def test_the_bill_of_a_replay_has_one_bar_for_no_cache(tmp_path):
    log = tmp_path / "u.csv"
    log.write_text("time,model,prompt_tokens,cached_tokens\n0,gpt-4o,4444000,2000000\n")
    cachecast.replay(log).plot(tmp_path / "bill.svg")
    assert (tmp_path / "bill.svg").read_text().count(">$11.11</text>") == 1
