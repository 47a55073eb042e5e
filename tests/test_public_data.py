"""Figures that other tools, or the providers, gave for public traces."""

from helpers import baseline, rows, scenario

import cachecast


def test_mooncake_agrees_with_two_other_tools(data):
    def read(step, lifetime):
        rules = {"rules": {"min_tokens": 0, "step": step, "lifetime": lifetime}}
        changes = rules | {"latency.first_token": 0}
        report = cachecast.replay(
            data / "mooncake/conversation_trace.jsonl", changes, model="gpt-4o"
        )
        return rows(report)["baseline"]["read_tokens"]

    assert read(1, "1d") == 54_098_411  # kvcache-simulator 0.1.3
    assert read(512, "5m") == 42_417_152  # cacheeconomics 0.2.1


def test_azure_arrivals(data):
    traffic = {"kind": "trace", "path": data / "azure/AzureLLMInferenceTrace_code.csv"}
    row = baseline(scenario(traffic=traffic))
    assert (row["requests"], row["write_tokens"]) == (8819, 7 * 20_000)
