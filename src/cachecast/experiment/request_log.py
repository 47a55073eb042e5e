"""A row for every request of a plan's first replication."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from cachecast.cache.causes import CAUSE_NAMES
from cachecast.cache.usage import CLASS_NAMES
from cachecast.client.batch import Outgoing
from cachecast.core.arrays import Ints
from cachecast.experiment.sample import simulate
from cachecast.io import files
from cachecast.simulation.engine import Watchers
from cachecast.simulation.pipeline import Served
from cachecast.simulation.plan import Plan

_TOKEN_COLUMNS = [f"{name}_tokens" for name in CLASS_NAMES]
_SCHEMA = pl.Schema(
    {
        "variant": pl.String,
        "time": pl.Float64,
        **dict.fromkeys(_TOKEN_COLUMNS, pl.Int64),
        "cost": pl.Float64,
        "cause": pl.String,
        "source": pl.String,
        "model": pl.String,
        "ping": pl.Boolean,
        "workload": pl.String,
        "cache": pl.Int64,
        "conversation": pl.Int64,
    }
)
_Sink = Callable[[pl.DataFrame], None]


def save_requests(plans: Mapping[str, Plan], path: Path) -> None:
    """Streams the requests to a CSV or Parquet file, as they are served, variant after variant."""
    open_sink = _parquet_sink
    as_text: Callable[[str], str] = str
    if path.suffix.lower() == ".csv":
        open_sink, as_text = _csv_sink, files.as_cell
    labels = _labels_in(plans.values())
    with files.replacing(path) as draft, open_sink(draft) as sink:
        sink(pl.DataFrame(schema=_schema(labels, as_text)))
        for variant, plan in plans.items():
            labelled = replace(plan, kept_labels=labels)
            write = _writer(variant, labelled, as_text, sink)
            simulate(labelled, range(1), watchers=Watchers(served=write))


def _labels_in(plans: Iterable[Plan]) -> tuple[str, ...]:
    """Returns the populations that the plans draw, and the labels of their traffic, like `case`."""
    names: list[str] = []
    for workload in (workload for plan in plans for workload in plan.workloads):
        names += [*workload.context.populations, *workload.traffic.labels()]
    return tuple(name for name in dict.fromkeys(names) if name != "conversation")


def _schema(labels: Iterable[str], as_text: Callable[[str], str]) -> pl.Schema:
    """Returns the columns: the usual ones, and then one for each label, which hides none."""
    names = [f"population.{name}" if name in _SCHEMA else as_text(name) for name in labels]
    return pl.Schema([*_SCHEMA.items(), *((name, pl.Int64) for name in names)])


def _conversations(requests: Outgoing, workloads: int) -> Ints:
    """Returns numbers that no two workloads share, and that are below 0 outside a conversation."""
    return (requests.conversation - 1) * workloads + requests.workload


def _numbered(numbers: Ints) -> pl.Series:
    """Returns numbers that count from 1, as groups do, with null for those that are below 0."""
    series = pl.Series(numbers + 1)
    return series.set(series < 1, None)


def _writer(
    variant: str, plan: Plan, as_text: Callable[[str], str], sink: _Sink
) -> Callable[[Served], None]:
    """Returns a watcher that gives the sink a row for each request that is served.

    `as_text` makes a name safe for the file's format.
    """
    causes = pl.Series(CAUSE_NAMES)
    sources = pl.Series([as_text(name) for name in plan.log_files] or [None], dtype=pl.String)
    models = pl.Series([as_text(planned.model.name) for planned in plan.models])
    workloads = pl.Series([as_text(workload.name) for workload in plan.workloads])
    schema = _schema(plan.kept_labels, as_text)
    label_columns = schema.names()[len(_SCHEMA) :]

    def write(served: Served) -> None:
        requests, outcomes = served.batch.requests, served.outcomes
        columns = {
            "variant": as_text(variant),
            "time": requests.time.round(6),
            **dict(zip(_TOKEN_COLUMNS, outcomes.tokens.T, strict=False)),
            "cost": plan.costs_of(outcomes).round(12),
            "cause": causes.gather(outcomes.cause),
            "source": sources.gather(requests.log_file),
            "model": models.gather(requests.model),
            "ping": requests.is_ping,
            "workload": workloads.gather(requests.workload),
            "cache": _numbered(requests.cache),
            "conversation": _numbered(_conversations(requests, len(plan.workloads))),
        }
        for index, name in enumerate(label_columns):
            columns[name] = _numbered(requests.labels[:, index])
        sink(pl.DataFrame(columns, schema))

    return write


@contextmanager
def _csv_sink(path: Path) -> Iterator[_Sink]:
    with path.open("wb") as file:

        def write(frame: pl.DataFrame) -> None:
            buffer = io.BytesIO()
            frame.write_csv(buffer, include_header=file.tell() == 0, float_scientific=False)
            file.write(buffer.getbuffer())

        yield write


@contextmanager
def _parquet_sink(path: Path) -> Iterator[_Sink]:
    """Gives a sink whose frames are joined into one Parquet file when the `with` ends.

    Parquet cannot be appended to, so until then each frame waits in a file of its own.
    """
    parts: list[Path] = []

    def write(frame: pl.DataFrame) -> None:
        parts.append(path.with_name(f"{len(parts)}.parquet"))
        frame.write_parquet(parts[-1], compression="lz4", statistics=False)

    try:
        yield write
        pl.scan_parquet(parts, glob=False).sink_parquet(path)
    except pl.exceptions.ComputeError as error:  # how polars reports a full disk
        raise OSError(str(error).rpartition(": ")[2]) from None
