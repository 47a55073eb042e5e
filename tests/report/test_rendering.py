"""A report as a terminal, Markdown, a spreadsheet, a notebook and a browser show it."""

import csv
import io
import os
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt
from support import suite

import cachecast

HOSTILE = '=1+1 <img src=x onerror="document.title=1"> [red]|*a*[b](c) \x1b[2J'


@pytest.fixture(scope="module")
def hostile():
    prompt = [{"name": HOSTILE, "tokens": 3000, "cache": True}]
    return cachecast.run(suite(*prompt) | {"name": HOSTILE, "variants": {HOSTILE: {}}})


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
    assert shown.count("<svg") == 1 and "<title>=1+1 &lt;img" in shown
    assert shown.index("89% less") < shown.index("<table") < shown.index("<details")
