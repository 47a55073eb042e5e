"""Usage logs as one table, in which each request knows the one before it in its conversation."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from cachecast.core.arrays import Columns
from cachecast.core.errors import InputError
from cachecast.core.quantities import LONGEST_TIME
from cachecast.io.times import Times
from cachecast.logs.recording import ModelName, check_alike
from cachecast.logs.usage import TOKENS, Skipped, UsageLog

# Where a log does not mark human turns, a pause this long is taken for one.
_HUMAN_PAUSE = 30e6
c = pl.col


@dataclass(frozen=True)
class Threads:
    calls: Columns
    """In time order. `parent` is the row that a prompt continues, and `before` the row whose entry
    it could read: its thread's last on the same model. Both are -1 if there is none."""
    models: list[ModelName]
    files: list[Path]
    start: datetime | None
    notes: list[str]


def _distinct(frame: pl.DataFrame, logs: list[UsageLog], skipped: Skipped) -> pl.DataFrame:
    """Sessions that are resumed or forked copy requests from other files."""
    same = ["id", "read", "write", "uncached"]
    frame = frame.with_columns(
        output=pl.when(c("id").is_null()).then("output").otherwise(c("output").max().over(same))
    )
    original = c("id").is_null() | pl.struct(same).is_first_distinct()
    copies = frame.filter(~original)
    if len(copies):
        skipped.add(
            "copied request(s)", logs[copies["source"][0]].path, copies["line"][0], len(copies)
        )
    return frame.filter(original)


def threaded(logs: list[UsageLog], skipped: Skipped) -> Threads:
    filled = [log for log in logs if len(log.frame)]
    if not filled:
        raise InputError(
            " ".join([f"{logs[0].path}: holds no requests with usage.", *skipped.notes])
        )
    check_alike([(log.path, log.dated) for log in filled])
    frames = [
        log.frame.with_columns(source=i, whole=log.whole_prompts) for i, log in enumerate(logs)
    ]
    frame = _distinct(pl.concat(frames).sort("time", maintain_order=True), logs, skipped)
    models = frame.select("model", "tier").unique(maintain_order=True).with_row_index("number")
    frame = frame.join(
        models, on=["model", "tier"], how="left", nulls_equal=True, maintain_order="left"
    )
    frame = frame.with_row_index("row").cast({"row": pl.Int64})
    parents = (
        frame.select(parent="id", parent_row="row", parent_model="number")
        .drop_nulls()
        .unique("parent")
    )
    frame = frame.join(parents, on="parent", how="left", maintain_order="left")

    in_thread = c("thread").is_not_null()
    logged_parent = pl.when(c("parent_row") < c("row")).then("parent_row")
    last = pl.when(in_thread).then(c("row").shift().over("thread", "number"))
    pause = c("time").diff().over("thread").fill_null(_HUMAN_PAUSE)
    frame = frame.with_columns(
        parent=pl.coalesce(
            logged_parent,
            pl.when(in_thread & ~c("whole")).then(c("row").shift().over("thread")),
            -1,
        ),
        before=pl.coalesce(last, pl.when(c("parent_model") == c("number")).then(logged_parent), -1),
        human=pl.when("whole").then("human").otherwise(in_thread & (pause >= _HUMAN_PAUSE)),
        conversation=pl.when(in_thread).then(c("row").first().over("thread")).otherwise(-1),
        delay=((c("replied") - c("time")) / 1e6).clip(0).fill_null(-1),
        gap=pl.when(in_thread).then(-c("time").diff(-1).over("thread") / 1e6).fill_null(np.inf),
        model="number",
    ).with_columns(
        turn=pl.when(in_thread)
        .then((c("human").cum_sum().over("thread").cast(pl.Int64) - 1).clip(0))
        .otherwise(0),
        # A reply has begun by the time that the next request in its thread is sent.
        delay=pl.when((c("gap") < c("delay")) | ((c("delay") < 0) & (c("gap") < 1)))
        .then("gap")
        .otherwise("delay"),
        total=pl.sum_horizontal(TOKENS[:-1]),
    )
    times = Times(frame["time"].to_numpy(), filled[0].dated)
    if times.seconds[-1] > LONGEST_TIME:
        raise InputError(
            f"{logs[frame['source'][0]].path}: the logs span over 30 years; are units mixed?"
        )
    whole = [
        *TOKENS,
        "total",
        "parent",
        "before",
        "conversation",
        "turn",
        "model",
        "source",
        "line",
    ]
    calls = {name: frame[name].cast(pl.Int64).to_numpy().copy() for name in whole}
    calls |= {
        name: frame[name].to_numpy().copy()
        for name in ("delay", "human", "reset", "subagent", "whole")
    }
    return Threads(
        calls | {"time": times.seconds},
        [ModelName(name, tier) for _, name, tier in models.rows()],
        [log.path for log in logs],
        times.start,
        list(dict.fromkeys(note for log in logs for note in log.notes)),
    )
