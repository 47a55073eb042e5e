"""A segment's `file` has the tokens that the same text has in a request."""

import json

import pytest
from support import baseline, suite
from support.texts import RULES, claude, prose, replayed, text

import cachecast

FROM_FILE = {"name": "rules", "file": "rules.md", "cache": True}


@pytest.fixture
def scenario(here):
    (here / "rules.md").write_text(RULES)
    (here / "s.yaml").write_text(json.dumps(suite(FROM_FILE, workers=4)))
    return here / "s.yaml"


@pytest.mark.parametrize("model", ["claude-sonnet-4-6", "claude-opus-5", "gpt-6.1-sol"])
def test_as_in_a_body(scenario, here, model):
    in_body = replayed(here, [claude([text(RULES, True)], "", model=model)])["write_tokens"]
    row = baseline(scenario, {"model": model, "traffic.cases": 1})
    assert row["write_tokens"] == pytest.approx(in_body, abs=10)
    assert row["cost_best"] < row["cost"] < row["cost_worst"]


@pytest.mark.parametrize("sentences", [60, 250])
def test_a_scenario_that_is_written_elsewhere_costs_what_was_promised(scenario, here, sentences):
    (here / "rules.md").write_text(prose("rules", sentences))
    (here / "out").mkdir()
    promised = cachecast.optimize(scenario, write="out/s.yaml").results["cost"][0]
    assert baseline(here / "out/s.yaml")["cost"] == promised < baseline(scenario)["cost"]


@pytest.mark.parametrize(
    ("keys", "message"), [({"file": "none.md"}, "cannot read it"), ({"tokens": 5}, "not both")]
)
def test_faults_are_named(scenario, keys, message):
    with pytest.raises(cachecast.InputError, match=f"prompt.rules.*{message}"):
        cachecast.run(suite(FROM_FILE | keys))
