"""How well --blind predicts the public logs: the figures of docs/accuracy.md.

The defaults for Claude Code are learned from git-sync and the older logs in claude-code-layouts,
and those for best-effort caches from the first half of the Codex logs. The rest is held out.
"""

import os
from pathlib import Path

import numpy as np

import cachecast
from cachecast.cache.usage import INPUT
from cachecast.replaying.habits import NO_HABIT, Habits
from cachecast.replaying.logs import Logs
from cachecast.replaying.sizes import LONG
from cachecast.scenario.schema import LogSetup

DATA = Path(os.environ["CACHECAST_DATA"])
MULTIPLIERS = [0.1, 1.25, 2, 1]  # of a read, a write, a long write and uncached input


def logs(*folders):
    return sorted(path for folder in folders for path in (DATA / folder).rglob("*.jsonl*"))


def error(files, **options):
    row = cachecast.replay(files, blind=True, **options).findings.baseline
    return row["input_cost"] / row["billed_input_cost"] - 1, row


def simple_rule(files):
    """The previous prefix within the lifetime, else nothing; nothing after compaction."""
    sizes = Logs.read(files, LogSetup()).sizes()
    requests, long = sizes.requests, sizes.mark == LONG
    alive = sizes.gap < np.where(long, 3600, 300)[sizes.threads.before]
    same_model = requests.model[sizes.threads.parent] == requests.model
    read = sizes.earlier * (alive & same_model & ~requests.was_compacted)
    write = np.where(sizes.on_grid, 1, np.where(long, 2, 1.25))
    predicted = 0.1 * read + write * (sizes.extent - read) + sizes.total - sizes.extent
    billed = requests.usage[:, INPUT] @ MULTIPLIERS
    return predicted.sum() / billed.sum() - 1


def habits(files):
    """What these logs teach, with nothing assumed beforehand."""
    return Logs.read(files, LogSetup()).habits(Habits(NO_HABIT, NO_HABIT))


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
    print("Claude Code:", habits(learning).with_breakpoints)
    print("Best effort:", habits(halves[0]).best_effort, end="\n\n")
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
