"""Scenarios, and parts of them, that several tests start from."""

from support import ROOT, command, scenario

SYSTEM = {"name": "system", "tokens": 5000, "cache": True}
HISTORY = {"name": "history", "adds": 500, "cache": True}


def chat(history=None, **traffic):
    traffic = {"kind": "conversations", "count": 1, "turns": 10, "think": "30s"} | traffic
    return scenario(traffic=traffic, prompt=[SYSTEM, HISTORY | (history or {})], output_tokens=300)


def with_helpers(**traffic):
    head = {"name": "helper", "tokens": 2000, "cache": True}
    helper = {"count": 2, "prompt": [head, HISTORY], "tools": {"steps": 2, "gap": "150s"}}
    return chat(turns=1, subagents={"helper": helper}, **traffic)


SHARED = {"name": "shared", "tokens": 3000, "cache": True}

LONG_RUN = {"duration": "300d", "replications": 2, "latency": {"first_token": 0}}

PARALLEL = ROOT / "scenarios/suite-parallel.yaml"

GOOD = """\
model: claude-sonnet-4-6
traffic: {kind: ci_suite, cases: 200}
prompt:
  - {name: shared, tokens: 3000, cache: true}
  - {name: case, tokens: 400, per: request}
"""


def run_text(here, text, *options):
    (here / "s.yaml").write_text(text)
    return command("run", "s.yaml", *options)
