"""Scenario files: their spellings, their mistakes and their schema."""

import json
from datetime import UTC, datetime

import jsonschema
import pytest
from support import ROOT, baseline, command, scenario
from support.scenarios import GOOD, run_text

import cachecast
from cachecast.providers.prices import Prices
from cachecast.scenario.json_schema import json_schema
from cachecast.scenario.yaml_text import parse_yaml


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
    done = run_text(here, text)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_set_applies_before_variants_and_can_mend_a_file(here):
    text = GOOD.replace("200", "many") + "variants:\n  two: {traffic.cases: 2}\n  same: {}"
    done = run_text(here, text, "--set", "traffic.cases=7", "--format", "json")
    assert [row["requests"] for row in json.loads(done.out)["results"]] == [7, 2, 7]


def test_a_loaded_scenario_can_be_run_and_changed(here):
    run_text(here, GOOD + "latency: {first_token: {uniform: [1s, 2s]}}\nstart: 2027-02-01")
    loaded = cachecast.load("s.yaml")
    assert cachecast.run(loaded, {"traffic.cases": 3}).results["requests"][0] == 3
    assert cachecast.run(loaded).to_json() == cachecast.run("s.yaml").to_json()


@pytest.mark.parametrize("given_as", [dict, Prices.parse])
def test_another_model_keeps_only_the_date_of_the_prices(given_as):
    source = scenario(prices=given_as({"input": 9, "as_of": "2026-06-01"}))
    changed = cachecast.load(source, {"model": "gpt-4o"})
    assert changed.prices.given() == {"as_of": datetime(2026, 6, 1, tzinfo=UTC)}


def test_a_scenario(here):
    text = (
        "\ufeff---\r\nmodel: Claude Sonnet 4.6\r\nduration: 1 hour\r\n"
        "traffic:\r\n  kind: Steady\r\n  rate: 60 RPM\r\nprompt:\r\n"
        "- name: 1\r\n  tokens: 20,000\r\n  cache: Yes\r\n"
    )
    (here / "s.yaml").write_bytes(text.encode())
    assert baseline("s.yaml")["read_tokens"] == 3599 * 20_000


def test_the_json_schema_is_current_and_fits_the_scenarios():
    assert command("schema").out == json_schema(), "run `make generated`"
    validator = jsonschema.Draft202012Validator(json.loads(json_schema()))
    for path in [*ROOT.glob("scenarios/*.yaml"), *ROOT.glob("src/cachecast/templates/*.yaml")]:
        validator.validate(parse_yaml(path.read_text())[0])
        cachecast.load(path)
    assert not validator.is_valid(scenario(traffic={"kind": "poisson", "rate": "1/h", "cv": 2}))
