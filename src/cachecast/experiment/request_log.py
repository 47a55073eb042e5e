"""A row for every request of a plan's first replication."""

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from cachecast.cache.causes import CAUSE_NAMES
from cachecast.cache.usage import CLASS_NAMES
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
    }
)
_Sink = Callable[[pl.DataFrame], None]


def save_requests(plans: Mapping[str, Plan], path: Path) -> None:
    """Streams the requests to a CSV or Parquet file, as they are served, variant after variant."""
    open_sink = _parquet_sink
    as_text: Callable[[str], str] = str
    if path.suffix.lower() == ".csv":
        open_sink, as_text = _csv_sink, files.as_cell
    with files.replacing(path) as draft, open_sink(draft) as sink:
        sink(pl.DataFrame(schema=_SCHEMA))
        for variant, plan in plans.items():
            simulate(
                plan, range(1), watchers=Watchers(served=_writer(variant, plan, as_text, sink))
            )


def _writer(
    variant: str, plan: Plan, as_text: Callable[[str], str], sink: _Sink
) -> Callable[[Served], None]:
    """Returns a watcher that gives the sink a row for each request that is served.

    `as_text` makes a name safe for the file's format.
    """
    causes = pl.Series(CAUSE_NAMES)
    sources = pl.Series([as_text(name) for name in plan.log_files] or [None], dtype=pl.String)
    models = pl.Series([as_text(planned.model.name) for planned in plan.models])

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
        }
        sink(pl.DataFrame(columns, _SCHEMA))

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
