"""The commands and their options, run in this process."""

import csv
import io
import json

import pytest
from support import command
from support.scenarios import GOOD, run_text

import cachecast


def test_init_then_run(here):
    assert command("init").status == 0
    done = command("run")
    assert done.status == 0 and done.out.splitlines()[2].startswith("This costs $")
    assert "no cache" in done.out and "Assumed" in done.err
    assert "--force" in command("init", "suite").err
    assert command("init", "suite", "--force").status == command("run").status == 0


def test_every_format_has_the_same_columns(here):
    as_json = json.loads(run_text(here, GOOD, "--format", "json").out)
    (as_csv,) = csv.DictReader(io.StringIO(run_text(here, GOOD, "--format", "csv").out))
    assert as_json["format"] == 1 and as_json["notes"]
    assert list(as_csv) == list(as_json["results"][0]) == cachecast.run("s.yaml").results.columns
    assert json.loads(as_csv["misses"]) == as_json["results"][0]["misses"]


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
    done = run_text(here, GOOD, *options)
    assert done.status == 2 and message in done.err


def test_estimate_and_models():
    done = command(
        "estimate", "--model", "claude-sonnet-4-6", "--prefix", "20k", "--rate", "5000/month"
    )
    assert 'With "1h" it would cost $30.55' in " ".join(done.out.split())
    assert "--rate" in command("estimate", "--model", "gpt-4o", "--prefix", "20k").err
    assert "gpt-5.5" in command("models").out
    assert "platform.claude.com" in command("models", "claude-haiku-5-5").out
