"""Each setting for logs changes the replay, is noted as ignored, or is refused by its name."""

import re
from typing import get_args

import pytest
from support import block, request, rows
from support.logs import MAIN, body, session
from support.sessions import SONNET, loop, replay, used

from cachecast import InputError
from cachecast.core.settings import Settings
from cachecast.scenario.schema import LogSetup, Scenario

GAPS = [20, 20, 400, 60, 700, 30]
USAGE = loop(GAPS, bodies=False)
BODIES = loop(GAPS, bodies=True)
TWO_CONVERSATIONS = USAGE + loop(GAPS, bodies=False, name="b", time=5)
AGENT = session("a", MAIN)
COMPACT = {"compact.at": 3000, "compact.to": 500}
UNDATED = [line | {"timestamp": line["timestamp"] % 10_000} for line in USAGE]
AMBIGUOUS = [used(0, 0, 5000) | {"timestamp": f"0{n}/01/2027"} for n in (1, 2)]
HOLDS_CACHED = [{"timestamp": 0, "model": SONNET, "input_tokens": 9000, "cached_tokens": 4000}]
HOLDS_CACHED_AND_OUTPUT = [HOLDS_CACHED[0] | {"output_tokens": 500}]
OWN_COLUMNS = [
    line | {"when2": 9 * n, "llm": "claude-opus-5", "text": "same", "other": f"c{n}", "number": 5}
    for n, line in enumerate(USAGE)
]


def trace(*prompts):
    return [request(20 * n, *blocks, model=SONNET) for n, blocks in enumerate(prompts)]


HEAD = block("head", 3000)
MARKED = block("head", 3000, "5m")
TOOL_RESULTS = [block(f"result {n}", 10, role="tool_result") for n in range(30)]
TOOL_RUN = trace([MARKED], [HEAD, *TOOL_RESULTS, block("end", 10, "5m")])
TWO_MARKS = trace([MARKED, block("end", 2000, "5m")])
FORKS = trace(*([HEAD, block(f"q{n}", 500)] for n in range(3)))
STAMPED = [body(f"It is 09:0{n}. " + "Keep to the rules. " * 900) for n in range(3)]

LONG = {"ttl": "1h"}
GRID = {"model": "gpt-4o", "rules.lifetime": "5m"}
RENTED = {"model": "gemini-2.5-flash", "auto_cache": False}
PINGS = {"keep_alive.every": "4m"}
ONE_A_MINUTE = {"cache_key.limit": "1/m"}
STICKY = {"routing.caches": 2, "routing.by": "conversation"}
CHANCE = {"rules.miss_rate": "50%"}

# For each key: a value, a log, and the other settings beside which it has an effect.
EFFECTIVE = {
    "name": ("Ours", USAGE, {}),
    "model": ("claude-opus-5", USAGE, {}),
    "ttl": ("1h", USAGE, {}),
    "head_ttl": ("1h", TWO_MARKS, {}),
    "auto_cache": (True, FORKS, {}),
    "output_tokens": (7, USAGE, {}),
    "token_scale": (2, USAGE, {}),
    "long_after": ("5m", USAGE, {}),
    "batch": (True, USAGE, {}),
    "assumed_hit_rate": ("50%", USAGE, {}),
    "expect": ({"hit_rate": "> 99%"}, USAGE, {}),
    "seed": (1, USAGE, CHANCE),
    "replications": (3, USAGE, CHANCE),
    "keep_alive.every": ("2m", USAGE, PINGS),
    "keep_alive.max_pings": (1, USAGE, PINGS),
    "cache_key.limit": ("60/m", USAGE, ONE_A_MINUTE),
    "cache_key.by": ("conversation", TWO_CONVERSATIONS, {"cache_key.limit": "3/m"}),
    "routing.caches": (3, USAGE, {}),
    "routing.by": ("round_robin", USAGE, STICKY),
    "routing.failover": ("50%", USAGE, STICKY),
    "latency.first_token": ("100s", USAGE, {}),
    "latency.write_delay": ("100s", USAGE, {}),
    "latency.prefill_tokens_per_second": (10, USAGE, {}),
    "latency.tokens_per_second": (1, USAGE, {"rules.ready_after_reply": True}),
    "rules.kind": ("grid", USAGE, {}),
    "rules.min_tokens": (5000, USAGE, {}),
    "rules.lifetime": ("10m", USAGE, {}),
    "rules.long_lifetime": ("10m", USAGE, {"ttl": "long"}),
    "rules.survival": ([["1s", 0]], USAGE, {}),
    "rules.grace": ("2m", USAGE, {}),
    "rules.refresh": (False, trace(*[[MARKED]] * 20), {}),
    "rules.miss_rate": ("100%", USAGE, {}),
    "rules.lookback": (40, TOOL_RUN, {"rules.merge_tool_runs": False}),
    "rules.merge_tool_runs": (False, TOOL_RUN, {"rules.merge_tool_runs": True}),
    "rules.max_breakpoints": (1, AGENT, {"routing.caches": 3}),
    "rules.ready_after_reply": (True, USAGE, {"latency.tokens_per_second": 1}),
    "rules.retention": ("24h", USAGE, {"model": "gpt-4o", "rules.retention": "in_memory"}),
    "rules.step": (777, USAGE, GRID),
    "rules.hidden_tokens": (50, USAGE, GRID),
    "rules.tail_tokens": (1000, USAGE, GRID),
    "rules.whole_units": (True, FORKS, GRID),
    "prices.input": (9, USAGE, {}),
    "prices.output": (9, USAGE, {}),
    "prices.read_multiplier": (0.5, USAGE, {}),
    "prices.write_multiplier": (3, USAGE, {}),
    "prices.long_write_multiplier": (3, USAGE, LONG),
    "prices.batch_multiplier": (0.1, USAGE, {"batch": True}),
    "prices.storage": (9, BODIES, RENTED),
    "prices.as_of": ("2025-05-01", USAGE, {"model": "o3"}),
    "traffic.workers": (2, FORKS, {}),
    "traffic.prime": (True, STAMPED, {"traffic.workers": 3}),
    "traffic.setup": ("1m", FORKS, {"traffic.workers": 3}),
    "compact.at": (2000, USAGE, COMPACT),
    "compact.to": (1000, USAGE, COMPACT),
    "compact.summary": (100, USAGE, COMPACT),
    "compact.cold_at": (1000, USAGE, COMPACT),
    "breakpoints": ("end", STAMPED, {}),
    "move": ("system[0].text", STAMPED, {}),
    "sort": ("tools", [body(tools="ab"), body(tools="ba")], {}),
    "excerpts": (True, STAMPED, {}),
    "log.unit": ("ms", UNDATED, {}),
    "log.dates": ("month_first", AMBIGUOUS, {"log.dates": "day_first"}),
    "log.cached": ("separate", HOLDS_CACHED, {"log.cached": "included"}),
    "log.models": ({SONNET: "claude-opus-5"}, USAGE, {}),
    "log.format": ("totals", USAGE, {}),
    "log.ignore": ("output_tokens", HOLDS_CACHED_AND_OUTPUT, {}),
    "log.gap": ("10m", [{k: v for k, v in line.items() if k != "timestamp"} for line in USAGE], {}),
    "log.columns.time": ("when2", OWN_COLUMNS, {}),
    "log.columns.model": ("llm", OWN_COLUMNS, {}),
    "log.columns.conversation": ("other", OWN_COLUMNS, LONG),
    "log.columns.id": ("text", 2 * OWN_COLUMNS, {}),
    "log.columns.input": ("number", OWN_COLUMNS, {"log.cached": "separate"}),
    "log.columns.read": ("number", OWN_COLUMNS, {"log.cached": "separate"}),
    "log.columns.write": ("number", OWN_COLUMNS, {"log.cached": "separate"}),
    "log.columns.long_write": ("number", OWN_COLUMNS, {"log.cached": "separate"}),
    "log.columns.thoughts": ("number", OWN_COLUMNS, {}),
    "log.columns.output": ("number", OWN_COLUMNS, {}),
}


@pytest.fixture(autouse=True)
def baseline_only(monkeypatch):
    """The search for other policies takes most of a replay's time."""
    monkeypatch.setattr("cachecast.studies.replay.obvious_policies", lambda *_: {})


def dotted_keys(settings):
    for name, field in settings.model_fields.items():
        kinds = [field.annotation, *get_args(field.annotation)]
        nested = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Settings)]
        if nested:
            yield from (f"{name}.{key}" for key in dotted_keys(nested[0]))
        else:
            yield name


def outcome(folder, lines, changes):
    report = replay(folder, lines, {"replications": 2} | changes)
    return rows(report)["baseline"], report.findings.name, report.failures


def test_every_key_is_tried():
    assert set(EFFECTIVE) == set(dotted_keys(LogSetup))


@pytest.mark.parametrize("key", EFFECTIVE)
def test_a_key_changes_the_replay(tmp_path, key):
    value, lines, others = EFFECTIVE[key]
    assert outcome(tmp_path, lines, others | {key: value}) != outcome(tmp_path, lines, others)


FOR_GRIDS = ["step", "hidden_tokens", "tail_tokens", "whole_units", "retention"]
FOR_BREAKPOINTS = ["lookback", "merge_tool_runs", "max_breakpoints", "long_lifetime"]
IGNORED = [
    *((SONNET, f"rules.{key}") for key in FOR_GRIDS),
    (SONNET, "prices.storage"),
    *(("gpt-4o", f"rules.{key}") for key in FOR_BREAKPOINTS),
    *(("gpt-4o", key) for key in ["head_ttl", "auto_cache", "long_after"]),
    *(("gpt-4o", f"prices.{key}") for key in ["write_multiplier", "long_write_multiplier"]),
]


@pytest.mark.parametrize(("model", "key"), IGNORED)
def test_a_key_that_the_model_has_no_use_for_is_noted(tmp_path, model, key):
    changes = {key: EFFECTIVE[key][0], "model": model, "replications": 2}
    notes = replay(tmp_path, USAGE, changes).notes
    assert any(note.endswith(f"ignores `{key}`.") for note in notes)
    assert outcome(tmp_path, USAGE, changes) == outcome(tmp_path, USAGE, {"model": model})


FOR_SCENARIOS = sorted(Scenario.model_fields.keys() - LogSetup.model_fields.keys())


@pytest.mark.parametrize(
    ("key", "value", "lines"),
    [
        *((key, "any", USAGE) for key in FOR_SCENARIOS),
        ("model", {"mix": {SONNET: 1}}, USAGE),
        ("traffic.rate", "5/h", USAGE),
        ("traffic", {"prime": True}, USAGE),
        ("breakpoints", "end", USAGE),
        ("breakpoints", "system[7]", STAMPED),
        ("move", "nowhere", STAMPED),
        ("routing.by", "tenant", USAGE),
        ("cache_key.by", "worker", USAGE),
        ("log.cached", "included", AGENT),
        ("log.columns", {"time": "when"}, AGENT),
        ("log.columns.input", "tokens", USAGE),
    ],
)
def test_a_key_that_does_not_fit_the_log_is_refused(tmp_path, key, value, lines):
    with pytest.raises(InputError, match=rf"(^| ){re.escape(key)}: "):
        replay(tmp_path, lines, {key: value})
