import csv
import io
import json

import pytest
from helpers import command

import cachecast

GOOD = """\
model: claude-sonnet-4-6
traffic: {kind: ci_suite, cases: 200}
prompt:
  - {name: shared, tokens: 3000, cache: true}
  - {name: case, tokens: 400, per: request}
"""


def run(here, text, *options):
    (here / "s.yaml").write_text(text)
    return command("run", "s.yaml", *options)


def test_init_then_run(here):
    assert command("init").status == 0
    done = command("run")
    assert done.status == 0 and done.out.splitlines()[2].startswith("Caching saves")
    assert "no cache" in done.out and "Assumed" in done.err
    assert "--force" in command("init", "suite").err
    assert command("init", "suite", "--force").status == command("run").status == 0


def test_every_format_has_the_same_columns(here):
    as_json = json.loads(run(here, GOOD, "--format", "json").out)
    (as_csv,) = csv.DictReader(io.StringIO(run(here, GOOD, "--format", "csv").out))
    assert as_json["format"] == 1 and as_json["notes"]
    assert list(as_csv) == list(as_json["results"][0]) == cachecast.run("s.yaml").results.columns
    assert json.loads(as_csv["misses"]) == as_json["results"][0]["misses"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD + "model: gpt-4o\n", "s.yaml:6: the key 'model' repeats line 1"),
        (
            GOOD + "duratoin: 1d\n",
            "s.yaml:6: duratoin: unknown key 'duratoin'; did you mean 'duration'?",
        ),
        (GOOD.replace("cache:", "cahce:"), "s.yaml:4: prompt.shared.cahce: unknown key"),
        (GOOD.replace("ci_suite", "ci-suit"), "s.yaml:2: traffic.kind: unknown kind"),
        (GOOD.replace(", cases: 200", ""), "s.yaml:2: traffic: needs the key 'cases'"),
        (GOOD.replace("3000", "3,000"), "s.yaml:4: inside { } or [ ] a comma ends a value"),
        (GOOD.replace("3000", "3.000"), "s.yaml:4: prompt.shared.tokens: 3.000 is ambiguous"),
        (
            GOOD.replace("true", "10m"),
            "s.yaml:4: prompt.shared.cache: claude-sonnet-4-6 has no 10m",
        ),
        (GOOD.replace("per: request", "per: tenant"), "s.yaml:5: prompt.case.per: unknown label"),
        (GOOD.replace("name: case", "name: shared"), "s.yaml:5: prompt.shared: an earlier segment"),
        (GOOD.replace("sonnet", "sonet"), "s.yaml:1: model: unknown model"),
        (
            GOOD.replace("  - {name: case", "\t- {name: case"),
            "s.yaml:5: not valid YAML: found a tab",
        ),
        (GOOD.replace("200", "1e14"), "s.yaml:2: traffic.cases: is past the limit"),
        (GOOD + "routing: {caches: 2, by: tenant}", "s.yaml:6: routing.by: unknown way"),
        (
            GOOD + "variants:\n  a: {prompt.sharde.cache: 1h}",
            "s.yaml:7: variant 'a': prompt.sharde",
        ),
        (
            GOOD + "variants:\n  a: {prompt.shared.cache: 2h}",
            "s.yaml:7: variant 'a': prompt.shared",
        ),
        (GOOD + "variants:\n  a: {seed: 3}", "s.yaml:7: variants.a.seed: is shared"),
        ("", "s.yaml:1: a scenario is keys and values"),
    ],
)
def test_a_mistake_names_its_file_line_and_cause(here, text, message):
    done = run(here, text)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "traffic.wrkers=5"], "--set: traffic.wrkers: unknown key"),
        (["--set", "traffic"], "write KEY=VALUE"),
        (["--set", "traffic={kind: poisson, rate: 1e9/s}"], "requests, past the limit"),
        (["--save-requests", "s.txt"], ".csv or .parquet"),
        (["--save-requests", "no/s.csv"], "there is no folder"),
        (["--jobs", "0"], "--jobs"),
        (["--seed", "-1"], "--seed"),
    ],
)
def test_bad_options(here, options, message):
    done = run(here, GOOD, *options)
    assert done.status == 2 and message in done.err


def test_set_applies_before_variants_and_can_mend_a_file(here):
    text = GOOD.replace("200", "many") + "variants:\n  two: {traffic.cases: 2}\n  same: {}"
    done = run(here, text, "--set", "traffic.cases=7", "--format", "json")
    assert [row["requests"] for row in json.loads(done.out)["results"]] == [7, 2, 7]


def test_a_loaded_scenario_can_be_run_and_changed(here):
    run(here, GOOD + "latency: {first_token: {uniform: [1s, 2s]}}\nstart: 2027-02-01")
    loaded = cachecast.load("s.yaml")
    assert cachecast.run(loaded, {"traffic.cases": 3}).results["requests"][0] == 3
    assert cachecast.run(loaded).to_json() == cachecast.run("s.yaml").to_json()


def test_estimate_and_models():
    done = command(
        "estimate", "--model", "claude-sonnet-4-6", "--prefix", "20k", "--rate", "5000/month"
    )
    assert '"1h" would save 90%' in " ".join(done.out.split())
    assert "--rate" in command("estimate", "--model", "gpt-4o", "--prefix", "20k").err
    assert "gpt-5.5" in command("models").out
    assert "platform.claude.com" in command("models", "claude-haiku-5-5").out
