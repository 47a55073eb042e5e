"""Public logs replay to what their providers billed."""

import pytest
from support import rows

import cachecast


@pytest.mark.parametrize(
    ("folder", "requests", "read", "blind_error"),
    [
        ("claude-code", 8212, 1_601_523_726, 0.02),
        ("claude-code-layouts", 878, 36_970_931, 0.1),
        ("codex", 2914, 288_883_712, 0.05),
    ],
)
def test_agent_logs(data, folder, requests, read, blind_error):
    row = rows(cachecast.replay(data / folder))["baseline"]
    assert (row["requests"], row["billed_read_tokens"], row["read_tokens"]) == (
        requests,
        read,
        read,
    )
    assert row["cost"] == pytest.approx(row["billed_cost"])
    blind = rows(cachecast.replay(data / folder, blind=True))["baseline"]
    assert blind["input_cost"] == pytest.approx(row["billed_input_cost"], rel=blind_error)


def test_recorded_bodies_are_reconstructed(data):
    for path in (data / "bodies").glob("*.jsonl"):
        row = rows(cachecast.replay(path))["baseline"]
        assert row["cost"] == pytest.approx(
            row["billed_cost"], rel=0.1 if "mistral" in path.name else 1e-9
        )
