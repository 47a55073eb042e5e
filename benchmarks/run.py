"""cachecast beside its peers, in requests per CPU-second on one core.

Usage: python benchmarks/run.py [WORD...] runs the rows whose name holds one of the words.
Each side is timed five times in each of two processes of its own, and the best is taken.
"""

import json
import os
import resource
import subprocess
import sys
import time
from functools import cache, partial

import ours
import peers
import workloads

SIDES = {name: partial(ours.scenario, source) for name, source in workloads.SCENARIOS.items()} | {
    "mooncake": ours.mooncake,
    "on given times": ours.on_poisson_times,
    "plain SimPy": peers.plain_simpy,
    "plain SimPy on given times": peers.plain_simpy_on_poisson_times,
    "cacheeconomics": peers.cacheeconomics,
    "libcachesim": peers.libcachesim,
    "kvcache-simulator": peers.kvcache_simulator,
}
# Our work, the peer, and the least ratio that we aim for.
RACES = [
    ("poisson", "plain SimPy", 100),
    ("poisson, ten times the requests", "plain SimPy", 100),
    ("bursty", "plain SimPy", 50),
    ("poisson", "cacheeconomics", 500),
    ("zipf", "libcachesim", 1),
    ("conversations of 25 turns", "plain SimPy", 10),
    ("conversations of 2,000 turns", "conversations of 20 turns", 0.5),
    ("workers", "plain SimPy", 3),
    ("suite", "plain SimPy", 3),
    ("mooncake", "kvcache-simulator", 20),
]
# For each peer that counts read tokens: the two sides whose counts must agree.
AGREEMENTS = {
    "plain SimPy": ("on given times", "plain SimPy on given times"),
    "cacheeconomics": ("on given times", "cacheeconomics"),
    "kvcache-simulator": ("mooncake", "kvcache-simulator"),
}


def time_side(name):
    work, seconds = SIDES[name](), []
    for _ in range(5):
        started = time.process_time()
        count, row = work()
        seconds.append(time.process_time() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    mebibytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return {"rate": count / min(seconds), "memory": mebibytes, "read": row.get("read_tokens")}


@cache
def measured(name):
    return max((in_own_process(name) for _ in range(2)), key=lambda result: result["rate"])


def in_own_process(name):
    one_core = os.environ | {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, __file__, "--side", name]
    done = subprocess.run(command, capture_output=True, text=True, env=one_core)
    if done.returncode:
        raise RuntimeError(done.stderr.strip().splitlines()[-1])
    return json.loads(done.stdout.splitlines()[-1])


def race(work, peer, target):
    mine, theirs = measured(work), measured(peer)
    ratio = mine["rate"] / theirs["rate"]
    counts = {measured(side)["read"] for side in AGREEMENTS.get(peer, [])}
    if len(counts) > 1:
        sys.exit(f"cachecast and {peer} disagree on the tokens read: {counts}")
    return [
        f"{mine['rate']:,.0f}",
        f"{theirs['rate']:,.0f}",
        f"{ratio:,.1f}x",
        f"{target}x {'met' if ratio >= target else 'MISSED'}",
        f"{mine['memory']:.0f} / {theirs['memory']:.0f}",
    ]


def main(words):
    print("| Work | Peer | Ours | Theirs | Ratio | Target | Peak MiB, ours / theirs |")
    print("|---|---|--:|--:|--:|---|--:|")
    for work, peer, target in RACES:
        if not words or any(word in work for word in words):
            try:
                cells = race(work, peer, target)
            except RuntimeError as error:
                cells = [f"not run: {error}"]
            print("|", " | ".join([work, peer, *cells]), "|", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--side"]:
        print(json.dumps(time_side(sys.argv[2])))
    else:
        main(sys.argv[1:])
