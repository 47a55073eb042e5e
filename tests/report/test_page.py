"""What a page says, and in which order."""

import re

import pytest

import cachecast
from cachecast.report.stories.inputs import inputs_of
from cachecast.report.stories.stated import value_words

CHAT = {
    "model": "claude-sonnet-4-6",
    "duration": "1d",
    "replications": 2,
    "scale": 2,
    "routing": {"caches": 3},
    "traffic": {"kind": "conversations", "rate": "20/day", "turns": 4, "think": "7m"},
    "prompt": [
        {"name": "system", "tokens": "5k", "cache": "1h"},
        {"name": "history", "adds": 200, "cache": True},
    ],
    "variants": {"`<b>one</b>`": {"routing.caches": 1}},
}


@pytest.fixture(scope="module")
def chat():
    return cachecast.run(CHAT)


@pytest.fixture(scope="module")
def page(chat):
    return chat.to_html()


def test_the_decision_and_its_chart_come_before_the_inputs_and_the_evidence(page):
    landmarks = ['class="answer"', "<svg", "<h2>The inputs", "<h2>Hits and misses", "<h2>Assum"]
    places = [page.index(landmark) for landmark in landmarks]
    assert places == sorted(places)


def test_main_notes_are_open_and_the_others_folded(chat, page):
    shown = re.search("<aside>.*</aside>", page, re.DOTALL)[0]
    folded = page[page.rindex("<details>") :]
    assert shown.count("<li>") == len(chat.main_notes) > 0
    assert folded.count("<li>") == len(chat.notes) - len(chat.main_notes) > 0


def test_a_word_is_explained_once_and_only_if_it_is_used(page):
    assert page.count("<dt>Breakpoint:") == 1 and "<dt>Compaction:" not in page


def test_a_name_in_backticks_stays_text(page):
    assert "<b>" not in page and "<code>&lt;b&gt;one" in page


def test_the_inputs_of_a_scenario(chat):
    _, traffic, prompt, variants = inputs_of(chat.findings)
    facts = dict(traffic.rows)
    assert facts["traffic"] == "conversations, 40/day"
    assert facts["pause after a reply"] == "7m"
    assert facts["routing"] == "3 separate caches, chosen at random"
    assert prompt.rows[0] == ["system", "5,000", "the same for all", "yes, 1h"]
    assert variants.rows == [["`<b>one</b>`", "routing.caches: 1"]]


def test_the_inputs_of_a_log_have_its_dates_and_settings_and_no_path(tmp_path):
    log = tmp_path / "u.csv"
    lines = [f"2026-12-0{day}T09:00:00Z,gpt-5.1,9000,0\n" for day in (1, 5)]
    log.write_text("time,model,prompt_tokens,cached_tokens\n" + "".join(lines))
    report = cachecast.replay(log, {"routing.caches": 2})
    (table,) = inputs_of(report.findings)
    facts = dict(table.rows)
    assert (facts["source"], facts["dates"]) == ("1 log file", "2026-12-01 to 2026-12-05")
    assert facts["setting `routing`"] == "(caches: 2)"
    assert str(tmp_path) not in report.to_html()


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("keep_alive.every", "43140.0s", "11h59m"),
        ("think", {"uniform": ["60.0s", "7200.0s"]}, "1m to 2h"),
        ("traffic.path", "/home/me/times.csv", "times.csv"),
        ("prompt", [{"file": "C:\\me\\rules.md"}], "(file: rules.md)"),
    ],
)
def test_what_was_stated_is_given_exactly_and_without_folders(key, value, words):
    assert value_words(value, key) == words


@pytest.mark.parametrize(
    ("time", "dates"), [("2026-12-01T09:00:00Z", "from 2026-12-01"), (0, None)]
)
def test_advice_on_a_log_gives_a_date_only_if_the_log_has_one(tmp_path, time, dates):
    log = tmp_path / "u.csv"
    log.write_text(f"time,model,prompt_tokens,cached_tokens\n{time},gpt-5.1,9000,0\n")
    (table,) = inputs_of(cachecast.optimize(log).findings)
    assert dict(table.rows).get("dates") == dates
