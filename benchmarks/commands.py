"""Whole commands in CPU time: `commands.py` prints all tables, and `commands.py NAME...` some."""

import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

import log_samples
from timing import call, command, print_head, print_row, unit

HERE = Path(__file__).parent.resolve()
SMALL = HERE.parent / "scenarios" / "endpoint-quiet.yaml"
AGENT = HERE.parent / "scenarios" / "coding-agent.yaml"
PLATFORM = HERE / "platform.yaml"
MODELS = "claude-sonnet-5,claude-haiku-4-5,gpt-5.1,gemini-2.5-flash,gpt-6-sol"
TRIES = 5

CHAT = {
    "model": "claude-sonnet-4-6",
    "replications": 2,
    "traffic": {"kind": "conversations", "turns": 25, "think": {"exponential": "2m"}},
    "prompt": [
        {"name": "system", "tokens": "20k", "cache": True},
        {"name": "history", "adds": 500, "cache": True},
    ],
}
# Each command's words, and the same as arguments in Python.
STUDIES = [
    (["run"], ""),
    (["sweep", "--vary", "duration=1d..7d"], "'duration=1d..7d'"),
    (["optimize"], ""),
    (["compare", "--models", MODELS], repr(MODELS)),
    (["sensitivity"], ""),
]
OPTIONS_OF_RUN = [
    [],
    ["--set", "model=gpt-5.1"],
    ["--set", "keep_alive={every: 4m, max_pings: 3}"],
    ["--by", "turn"],
    ["--save-requests", "requests.csv"],
    ["--html", "page.html"],
]
# Each kind of log, with the requests in a large one. A small one has a hundredth as many.
LOGS = {
    "usage, nested JSON": (log_samples.nested_json, 500_000),
    "usage, CSV": (log_samples.flat_csv, 500_000),
    "usage, CSV without ids": (log_samples.flat_csv_without_sessions, 500_000),
    "usage, Parquet": (log_samples.parquet, 500_000),
    "OpenTelemetry spans": (log_samples.otlp, 300_000),
    "Claude Code": (log_samples.claude_code, 60_000),
    "Codex": (log_samples.codex, 100_000),
    "native": (log_samples.native, 500_000),
    "Mooncake": (log_samples.mooncake, 300_000),
    "bodies": (log_samples.bodies, 30_000),
    "one chain of responses": (log_samples.response_chain, 2_000),
}
STUDIES_OF_LOGS = [STUDIES[2], STUDIES[3], (["fit"], "")]


def log(write, requests):
    return write(Path(tempfile.mkdtemp(dir=".")), requests)


def chat(requests):
    traffic = CHAT["traffic"] | {"rate": f"{requests / 50}/month"}
    Path("chat.yaml").write_text(json.dumps(CHAT | {"traffic": traffic}))
    return "chat.yaml"


def in_python(name, source, small, arguments):
    text, warming = (f"{name}({str(path)!r}, {arguments})" for path in (source, small))
    return f"{call(text, warming):.1f}"


def targets():
    print_head(["Work"], [f"Units of {unit():.2f} s", "Target", "Peak MiB"])
    for work, target, (name, source) in [
        ("`run`, small", 1.7, ["run", SMALL]),
        ("`run`, coding agent", 8, ["run", AGENT]),
        ("`run`, platform", 12, ["run", PLATFORM]),
        ("`optimize`, platform", 50, ["optimize", PLATFORM]),
        ("`replay`, 2 million rows", 20, ["replay", (log_samples.flat_csv, 2_000_000)]),
        ("`replay`, 2,000 files", 8, ["replay", (log_samples.small_json_files, 40_000)]),
    ]:
        path = source if isinstance(source, Path) else log(*source)
        tries = [command(name, path) for _ in range(TRIES)]
        units = [taken.seconds / unit() for taken in tries]
        print_row(
            work,
            f"{median(units):.1f} ({min(units):.1f} to {max(units):.1f})",
            f"{target} {'met' if median(units) <= target else '**missed**'}",
            f"{median(taken.mebibytes for taken in tries):,.0f}",
        )


def studies():
    print_head(["Command"], ["Small", "Coding agent", "In Python", "Platform"])
    for (name, *words), arguments in STUDIES:
        small, agent, platform = (
            f"{command(name, path, *words).seconds:.1f}" for path in (SMALL, AGENT, PLATFORM)
        )
        print_row(f"`{name}`", small, agent, in_python(name, AGENT, SMALL, arguments), platform)


def options():
    print_head(["Command"], ["300,000 requests", "3 million"])
    for words in OPTIONS_OF_RUN:
        taken = [command("run", chat(requests), *words) for requests in (300_000, 3_000_000)]
        print_row(f"`{' '.join(['run', *words])}`", *(f"{each.seconds:.1f}" for each in taken))


def logs():
    figures = ["Requests", "A hundredth", "All", "In Python", "Bytes a request"]
    print_head(["Log"], figures)
    for kind, (write, requests) in LOGS.items():
        small, large = log(write, requests // 100), log(write, requests)
        model = CHAT["model"] if write is log_samples.mooncake else None  # it names none
        words = ["--model", model] if model else []
        few, many = command("replay", small, *words), command("replay", large, *words)
        print_row(
            kind,
            f"{requests:,}",
            f"{few.seconds:.1f}",
            f"{many.seconds:.1f}",
            in_python("replay", large, small, f"model={model!r}"),
            f"{(many.mebibytes - few.mebibytes) * 2**20 / (0.99 * requests):,.0f}",
        )


def studies_of_logs():
    small, large = (log(log_samples.nested_json, requests) for requests in (1000, 100_000))
    print_head(["Command"], ["1,000 rows", "100,000", "In Python"])
    for (name, *words), arguments in STUDIES_OF_LOGS:
        taken = [f"{command(name, path, *words).seconds:.1f}" for path in (small, large)]
        print_row(f"`{name}`", *taken, in_python(name, large, small, arguments))


def main(names):
    command("run", SMALL)  # compiles
    for table in (targets, studies, options, logs, studies_of_logs):
        if not names or table.__name__ in names:
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                table()
                os.chdir(HERE)


if __name__ == "__main__":
    main(sys.argv[1:])
