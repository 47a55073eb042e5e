"""cachecast beside its peers, in requests per CPU-second on one core.

Usage: python benchmarks/run.py [WORD...] runs the rows whose work holds one of the words.
Each side has a process of its own, and the two take turns for five runs. A figure is the median,
with the lowest and the highest. A row whose sides disagree gets no figures.
"""

import multiprocessing
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import NamedTuple

import agreement
from races import races

SEEDS = range(1, 6)
_work = None  # of the side that this process runs


class Run(NamedTuple):
    totals: dict
    rate: float
    mebibytes: float


def set_up(side):
    global _work
    _work = side.set_up()


def time_work(seed):
    started = time.process_time()
    totals = _work(seed)
    seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    mebibytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return Run(totals, totals["requests"] / seconds, mebibytes)


def take_turns(sides, seeds):
    """Returns the runs of each side. Taking turns lets a slow spell of the machine hit both."""
    fresh = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, fresh) as first, ProcessPoolExecutor(1, fresh) as second:
        for process, side in zip((first, second), sides, strict=True):
            process.submit(set_up, side).result()
        ours, theirs = [], []
        for seed in seeds:
            ours.append(first.submit(time_work, seed).result())
            theirs.append(second.submit(time_work, seed).result())
    return ours, theirs


def check(race, ours, theirs):
    """Raises DisagreementError unless the two sides give the same answers."""
    if race.exact:
        [mine], [peers] = take_turns(race.exact, SEEDS[:1])
        agreement.check_equal(mine.totals, peers.totals)
    if race.is_same_work:
        agreement.check_close(
            [agreement.per_unit(run.totals, race.ours.seconds) for run in ours],
            [agreement.per_unit(run.totals, race.theirs.seconds) for run in theirs],
            race.tolerance,
        )


def spread(values, form, unit=""):
    return f"{median(values):{form}}{unit} ({min(values):{form}} to {max(values):{form}})"


def verdict(ratio, target):
    if target is None:
        return "none"
    return f"{target}x {'met' if ratio >= target else '**missed**'}"


def cells(race):
    ours, theirs = take_turns((race.ours, race.theirs), SEEDS)
    check(race, ours, theirs)
    ratios = [mine.rate / peers.rate for mine, peers in zip(ours, theirs, strict=True)]
    return [
        spread([run.rate / 1000 for run in ours], ",.0f"),
        spread([run.rate / 1000 for run in theirs], ",.0f"),
        spread(ratios, ",.2f" if median(ratios) < 10 else ",.1f", "x"),
        verdict(median(ratios), race.target),
        f"{ours[-1].mebibytes:.0f} / {theirs[-1].mebibytes:.0f}",
    ]


def main(words):
    os.environ.update(POLARS_MAX_THREADS="1", OPENBLAS_NUM_THREADS="1")
    print("| Work | Peer | Ours, thousands | Theirs | Ratio | Target | Peak MiB, ours / theirs |")
    print("|---|---|--:|--:|--:|---|--:|")
    all_agree = True
    for race in races():
        if words and not any(word in race.work for word in words):
            continue
        try:
            row = cells(race)
        except agreement.DisagreementError as error:
            row, all_agree = [f"**the two disagree** on {error}"], False
        except (ImportError, FileNotFoundError) as error:
            row = [f"not run: {error}"]
        print("|", " | ".join([race.work, race.peer, *row]), "|", flush=True)
    if not all_agree:
        sys.exit("cachecast and a peer disagree")


if __name__ == "__main__":
    main(sys.argv[1:])
