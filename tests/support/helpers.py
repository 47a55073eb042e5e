"""Short ways to describe a scenario or a trace, to run it, and to read the result."""

import contextlib
import csv
import io
import json
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import cachecast
from cachecast.cli.main import main

ROOT = Path(__file__).parents[2]
USAGE = ("read_tokens", "write_tokens", "long_write_tokens", "uncached_tokens")


def scenario(**keys):
    return {
        "model": "claude-sonnet-4-6",
        "traffic": {"kind": "poisson", "rate": "12/h"},
        "prompt": [{"name": "system", "tokens": "20k", "cache": True}],
    } | keys


def suite(*prompt, **traffic):
    shared = {"name": "shared", "tokens": 3000, "cache": True}
    case = {"name": "case", "tokens": 400, "per": "case"}
    traffic = {"kind": "ci_suite", "cases": 200} | traffic
    return scenario(traffic=traffic, prompt=list(prompt) or [shared, case])


def rows(report):
    return {row["variant"]: row for row in json.loads(report.to_json())["results"]}


def baseline(source, changes=None, **options):
    return rows(cachecast.run(source, changes, **options))["baseline"]


def misses(row):
    return {(miss["cause"], miss["segment"]): miss["requests"] for miss in row["misses"]}


def block(name, tokens, cache=None, role=None):
    return {"id": name, "tokens": tokens, "cache": cache, "role": role}


def request(time, *blocks, first_token=0, **keys):
    return {"time": time, "first_token": first_token, "blocks": list(blocks)} | keys


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def saved(call, *arguments, **options):
    """The baseline's rows of --save-requests."""
    with tempfile.TemporaryDirectory() as folder:
        call(*arguments, save_requests=Path(folder, "requests.csv"), **options)
        with Path(folder, "requests.csv").open() as file:
            return [row for row in csv.DictReader(file) if row["variant"] == "baseline"]


def replayed(requests, model="claude-sonnet-5", changes=None):
    with tempfile.TemporaryDirectory() as folder:
        trace = write_lines(Path(folder, "trace.jsonl"), requests)
        return saved(cachecast.replay, trace, {"replications": 1} | (changes or {}), model=model)


def usage(records):
    return [tuple(int(record[name]) for name in USAGE) for record in records]


def command(*words):
    """Runs the command line in this process."""
    out, err = io.StringIO(), io.StringIO()
    argv = mock.patch.object(sys, "argv", ["cachecast", *map(str, words)])
    with argv, contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main()
        except SystemExit as end:
            return SimpleNamespace(status=end.code or 0, out=out.getvalue(), err=err.getvalue())
