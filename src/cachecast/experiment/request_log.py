"""A row for every request of a plan's first replication."""

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from cachecast.cache import records as r
from cachecast.core.arrays import Ints
from cachecast.experiment.sample import simulate
from cachecast.io import files
from cachecast.simulation.batch import Batch
from cachecast.simulation.gateway import Watchers
from cachecast.simulation.plan import Plan

TOKEN_COLUMNS = [f"{name}_tokens" for name in r.CLASS_NAMES]
_SCHEMA = {
    "variant": pl.String,
    "time": pl.Float64,
    **dict.fromkeys(TOKEN_COLUMNS, pl.Int64),
    "cost": pl.Float64,
    "cause": pl.String,
    "source": pl.String,
    "model": pl.String,
    "ping": pl.Boolean,
}
Sink = Callable[[pl.DataFrame], None]


def save_requests(plans: Mapping[str, Plan], path: Path) -> None:
    """Streams them to the file, in the order served, one variant after another."""
    as_csv = path.suffix.lower() == ".csv"
    text = files.as_cell if as_csv else str
    with files.replacing(path) as draft, (_csv if as_csv else _parquet)(draft) as sink:
        sink(pl.DataFrame(schema=_SCHEMA))
        for variant, plan in plans.items():
            simulate(plan, range(1), watchers=Watchers(records=_framer(variant, plan, text, sink)))


def _framer(
    variant: str, plan: Plan, text: Callable[[str], str], sink: Sink
) -> Callable[[Batch, Ints], None]:
    causes = pl.Series([*r.CAUSES, None])
    sources = pl.Series([text(name) for name in plan.sources], dtype=pl.String)
    models = pl.Series([text(lane.model.name) for lane in plan.lanes for _ in lane.tariff.prices])

    def frame(batch: Batch, each: Ints) -> None:
        band = each[:, r.ROW] % len(plan.prices)
        source = batch.calls.get("source")
        columns = pl.DataFrame(
            {
                "time": batch.calls["time"].round(6),
                **dict(zip(TOKEN_COLUMNS, each.T, strict=False)),
                "cost": (each[:, : r.CLASSES] * plan.prices[band]).sum(axis=1).round(12),
                "cause": causes.gather(each[:, r.CAUSE]),
                "model": models.gather(band),
                "ping": each[:, r.ROW] // len(plan.prices) % 2 == 1,
            }
        ).with_columns(
            variant=pl.lit(text(variant)),
            source=pl.lit(None, pl.String) if source is None else sources.gather(source),
        )
        sink(columns.select(_SCHEMA.keys()))

    return frame


@contextmanager
def _csv(path: Path) -> Iterator[Sink]:
    with path.open("wb") as file:

        def write(frame: pl.DataFrame) -> None:
            buffer = io.BytesIO()
            frame.write_csv(buffer, include_header=file.tell() == 0, float_scientific=False)
            file.write(buffer.getbuffer())

        yield write


@contextmanager
def _parquet(path: Path) -> Iterator[Sink]:
    """Parquet cannot be appended to, so batches wait on disk and are then streamed into one."""
    parts: list[Path] = []

    def write(frame: pl.DataFrame) -> None:
        parts.append(path.with_name(f"{len(parts)}.parquet"))
        frame.write_parquet(parts[-1], compression="lz4", statistics=False)

    yield write
    pl.scan_parquet(parts, glob=False).sink_parquet(path)
