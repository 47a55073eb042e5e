"""How well --blind predicts the public logs: the figures of docs/accuracy.md.

The defaults for Claude Code are learned from git-sync and the older logs in claude-code-layouts,
and those for best-effort caches from the first half of the Codex logs. The rest is held out.
"""

import os
from pathlib import Path

import numpy as np

import cachecast
from cachecast.logs import forecast, outline
from cachecast.scenario.schema import Replay
from cachecast.studies import logged

DATA = Path(os.environ["CACHECAST_DATA"])


def logs(*folders):
    return sorted(path for folder in folders for path in (DATA / folder).rglob("*.jsonl*"))


def error(files, **options):
    row = cachecast.replay(files, blind=True, **options).findings.baseline
    return row["input_cost"] / row["billed_input_cost"] - 1, row


def simple_rule(files):
    """The previous prefix within the lifetime, else nothing; nothing after compaction."""
    drawn = logged.read(files, Replay()).outline(blind=False)
    calls, long = drawn.calls, drawn.mark == outline.LONG
    alive = drawn.gap < np.where(long, 3600, 300)[calls["before"]]
    same_model = calls["model"][calls["parent"]] == calls["model"]
    read = drawn.earlier * (alive & same_model & ~calls["reset"])
    write = np.where(drawn.on_grid, 1, np.where(long, 2, 1.25))
    predicted = 0.1 * read + write * (drawn.extent - read) + calls["total"] - drawn.extent
    billed = (
        0.1 * calls["read"] + 1.25 * calls["write"] + 2 * calls["long_write"] + calls["uncached"]
    )
    return predicted.sum() / billed.sum() - 1


def each_log(files):
    """Errors of the logs with 20 requests or more, each predicted alone."""
    errors = []
    for file in files:
        try:
            off, row = error([file])
        except cachecast.InputError:
            continue
        errors += [(abs(off), abs(simple_rule([file])))] * (row["requests"] >= 20)
    return np.array(errors)


def line(name, files):
    errors = each_log(files)
    median, p90 = np.quantile(errors, [0.5, 0.9], axis=0)
    ours = f"{error(files)[0]:+.1%} | {median[0]:.1%} | {p90[0]:.1%}"
    print(
        f"| {name} | {len(errors)} | {ours} | {simple_rule(files):+.1%} | {median[1]:.1%} | "
        f"{p90[1]:.1%} |"
    )


def main():
    learning = logs("claude-code/git-sync", "claude-code-layouts")
    held_out = logs("claude-code/skills", "claude-code/auth-go", "claude-code/entire-graph")
    codex = logs("codex")
    halves = codex[: len(codex) // 2], codex[len(codex) // 2 :]
    neutral = [forecast.Habits((0, 0, 1), 1e9, (0, 1, 0, 1))] * 2
    print("Claude Code:", logged.read(learning, Replay()).habits(neutral)[0])
    print("Best effort:", logged.read(halves[0], Replay()).habits(neutral)[1], end="\n\n")
    print("| Logs | Of 20+ requests | Total | Median | p90 | Simple rule: total | Median | p90 |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    line("Claude Code, learned from", learning)
    line("Claude Code, held out", held_out)
    line("Codex, learned from", halves[0])
    line("Codex, held out", halves[1])
    rng, errors = np.random.default_rng(0), []
    for _ in range(20):
        shuffled = list(rng.permutation(codex))
        errors.append(error(shuffled[10:], calibrate=shuffled[:10])[0])
    size = np.abs(errors)
    print(
        f"\nCodex, calibrated on 10 logs, 20 draws: median {np.median(size):.1%}, worst "
        f"{size.max():.1%}"
    )


if __name__ == "__main__":
    main()
