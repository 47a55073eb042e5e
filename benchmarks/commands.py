"""Whole commands, in wall seconds: how fast they start, and how they grow with their input."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

START = 1_796_083_200
TEXT = "Some words of a prompt. " * 40
SCENARIO = {
    "model": "claude-sonnet-4-6",
    "replications": 2,
    "traffic": {"kind": "conversations", "turns": 25, "think": {"exponential": "2m"}},
    "prompt": [
        {"name": "system", "tokens": "20k", "cache": True},
        {"name": "history", "adds": 500, "cache": True},
    ],
}


def usage(n):
    read = 20_000 + 500 * (n % 10)
    return {"input_tokens": 3, "cache_read_input_tokens": read, "cache_creation_input_tokens": 500}


def native(n):
    blocks = [{"id": "s", "tokens": 3000, "cache": True}, {"id": f"q{n}", "tokens": 200}]
    return {"time": 20 * n, "model": SCENARIO["model"], "blocks": blocks}


def usage_row(n):
    keys = {"time": START + 20 * n, "model": SCENARIO["model"], "session_id": f"s{n // 10}"}
    return keys | {"usage": usage(n)}


def claude_code(n):
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(START + 20 * n))
    message = {"id": f"m{n}", "model": SCENARIO["model"], "usage": usage(n), "content": TEXT}
    links = {"uuid": f"a{n}", "parentUuid": f"a{n - 1}" if n % 10 else None}
    return links | {"type": "assistant", "timestamp": stamp, "message": message}


def body(n):
    system = [{"type": "text", "text": TEXT * 6, "cache_control": {"type": "ephemeral"}}]
    request = {"model": SCENARIO["model"], "system": system}
    return request | {"time": START + 20 * n, "messages": [{"role": "user", "content": f"{n}?"}]}


def scenario(requests):
    traffic = SCENARIO["traffic"] | {"rate": f"{requests / 50}/month"}
    Path("s.yaml").write_text(json.dumps(SCENARIO | {"traffic": traffic}))
    return "s.yaml"


def log_of(row):
    def written(requests):
        Path("log.jsonl").write_text("".join(f"{json.dumps(row(n))}\n" for n in range(requests)))
        return "log.jsonl"

    written.__name__ = row.__name__
    return written


# The command, its input, and the smaller number of requests.
GROWTH = [
    ("run", scenario, 1_000_000),
    ("run --set model=gpt-5.1", scenario, 1_000_000),
    ("run --set keep_alive={every:4m,max_pings:3}", scenario, 1_000_000),
    ("run --by turn", scenario, 1_000_000),
    ("run --save-requests requests.csv", scenario, 300_000),
    ("run --html page.html", scenario, 300_000),
    ("sweep --vary traffic.turns=5..50", scenario, 50_000),
    ("optimize", scenario, 100_000),
    ("replay", log_of(native), 50_000),
    ("replay", log_of(usage_row), 20_000),
    ("replay", log_of(claude_code), 20_000),
    ("replay", log_of(body), 5_000),
    ("fit", log_of(claude_code), 20_000),
]
STARTS = ["--help", "estimate --model gpt-4o --prefix 20k --rate 1/h", "run scenario.yaml"]


def seconds(*arguments, tries=1):
    taken = []
    for _ in range(tries):
        started = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        taken.append(time.perf_counter() - started)
    return min(taken)


def ours(command, *more, tries=1):
    words = (word.replace(":", ": ") for word in command.split())
    return seconds("-m", "cachecast", *words, *more, tries=tries)


def main():
    ours("init")
    yardstick = seconds("-c", "import numba, polars", tries=5)
    print(
        f"| Command | Seconds | Against `import numba, polars`, {yardstick:.2f} s |\n|---|--:|--:|"
    )
    for command in STARTS:
        taken = ours(command, tries=5)
        print(f"| `{command.split()[0]}` | {taken:.2f} | {taken / yardstick:.1f}x |")
    print(
        "\n| Command | Input | Requests | Seconds | With ten times as many |\n|---|---|--:|--:|--:|"
    )
    for command, source, requests in GROWTH:
        small, large = (
            ours(command, source(requests), tries=2),
            ours(command, source(10 * requests)),
        )
        kind = source.__name__.replace("_", " ")
        print(f"| `{command}` | {kind} | {requests:,} | {small:.1f} | {large:.1f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
