"""Every format gives the bill of the same calls, or names the field that stands in its way."""

import random
import re

import pytest
from support import ROOT
from support.formats import KEY, SAMPLES
from support.logs import SECRET

import cachecast
from cachecast.logs.formats import BY_NAME

pytestmark = pytest.mark.usefixtures("baseline_only")
each_sample = pytest.mark.parametrize("sample", SAMPLES.values(), ids=list(SAMPLES))

WITHOUT_USAGE = {"measured", "native", "mooncake", "kv-cache-tester"}
NEW_NAMES = ["tok_cache_w", "cacheHitTokens", "extra_tokens", "tokens_v2"]


def replay(sample, folder, edit=dict, **options):
    path = sample.written(folder, edit)
    return cachecast.replay(path, {"replications": 2}, model=sample.model, jobs=1, **options)


def bill(report):
    return pytest.approx(report.findings.baseline["billed_cost"])


def test_every_format_has_a_sample_and_a_row_in_the_manual():
    assert {sample.format for sample in SAMPLES.values()} == set(BY_NAME) - WITHOUT_USAGE - {
        "totals"
    }
    manual = (ROOT / "docs" / "logs.md").read_text()
    assert all(f"\n| `{name}` |" in manual for name in BY_NAME)


@each_sample
def test_the_bill_needs_no_options_and_shows_no_secret(sample, tmp_path):
    report = replay(sample, tmp_path)
    assert bill(report) == sample.bill
    assert bill(replay(sample, tmp_path, log_format=sample.format.upper())) == sample.bill
    assert not any("The bill" in caveat or "states" in caveat for caveat in report.findings.caveats)
    shown = report.to_json() + report.to_text() + report.to_markdown()
    assert SECRET not in shown and KEY not in shown


def paths_in(usage, prefix=()):
    for key, value in usage.items():
        if isinstance(value, dict):
            yield from paths_in(value, (*prefix, key))
        else:
            yield *prefix, key


def editor(path, change, only=None):
    """Returns an `edit` that changes one field: in each object that has it, or in the nth."""
    seen = []

    def edit(usage):
        if path in paths_in(usage):
            seen.append(path)
            holder = usage
            for key in path[:-1]:
                holder = holder[key]
            if only in (None, len(seen)):
                change(holder, path[-1])
        return usage

    return edit


def changes(rng):
    """Yields each way to change a field, and the name by which it may be reported besides."""
    new = rng.choice(NEW_NAMES)
    yield lambda usage, key: usage.update({new: usage.pop(key)}), new
    yield lambda usage, key: usage.pop(key), None
    yield lambda usage, key: usage.update({key: None}), None
    yield lambda usage, key: usage.update({key: "lots"}), None


def outcome(sample, folder, edit):
    """Returns the bill, or None for a refusal, and all that is said."""
    try:
        report = replay(sample, folder, edit)
    except cachecast.InputError as error:
        return None, str(error)
    return report.findings.baseline["billed_cost"], " ".join(report.notes)


def names(text, key):
    return bool(re.search(rf"(?<![A-Za-z_]){re.escape(key)}(?!\w)", text))


@each_sample
def test_a_renamed_dropped_or_null_field_is_harmless_or_named(sample, tmp_path):
    rng, paths = random.Random(sample.text.__name__), {}
    sample.text(lambda usage: paths.update(dict.fromkeys(paths_in(usage))) or usage)
    for path in paths:
        for change, new_name in changes(rng):
            cost, said = outcome(sample, tmp_path, editor(path, change, rng.choice([None, 2])))
            assert SECRET not in said and KEY not in said
            is_named = names(said, path[-1]) or (new_name and names(said, new_name))
            assert is_named or cost == pytest.approx(sample.bill), (path, cost, said)


@each_sample
def test_an_added_count_is_named_unless_it_is_zero(sample, tmp_path):
    name = random.Random(sample.text.__name__).choice(NEW_NAMES)
    cost, said = outcome(sample, tmp_path, lambda usage: usage | {name: 777})
    assert names(said, name) and cost in (None, pytest.approx(sample.bill))
    cost, said = outcome(sample, tmp_path, lambda usage: usage | {name: 0})
    assert not names(said, name) and cost == pytest.approx(sample.bill)


def test_the_tools_of_one_folder_are_billed_together(tmp_path):
    chosen = ["codex", "gemini_lines", "opencode", "pi", "cline", "inspect", "claude_print", "otlp"]
    for name in chosen:
        SAMPLES[name].written(tmp_path)
    (tmp_path / "notes.md").write_text(SECRET)
    (tmp_path / "package.json").write_text("{}")
    report = cachecast.replay(tmp_path, {"replications": 2})
    assert bill(report) == sum(SAMPLES[name].bill for name in chosen)
    said = " ".join(report.notes)
    assert "notes.md" in said and "package.json" in said


def test_totals_are_not_added_to_requests_that_they_may_count(tmp_path):
    for name in ("pi", "anthropic_totals"):
        SAMPLES[name].written(tmp_path)
    with pytest.raises(cachecast.InputError, match=r"has totals, which may count .*pi\.jsonl"):
        cachecast.replay(tmp_path)


def test_an_unknown_format_is_refused_by_the_name_of_the_option(tmp_path):
    with pytest.raises(cachecast.InputError, match=r"`log_format`: .*did you mean 'langfuse'"):
        replay(SAMPLES["langfuse"], tmp_path, log_format="langfus")
