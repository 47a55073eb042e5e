"""Results for programs: JSON, CSV and a frame, all with the same columns."""

import csv
import io
import json
from typing import TYPE_CHECKING, Any

from cachecast.io.files import as_cell
from cachecast.studies.results.findings import Findings, Row

if TYPE_CHECKING:
    import polars as pl

FORMAT = 1


def _whole(value: Any) -> Any:
    """200 reads better than 200.0."""
    if isinstance(value, dict):
        return {key: _whole(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_json(findings: Findings) -> str:
    report = {
        "format": FORMAT,
        "results": findings.rows,
        **findings.extras,
        "notes": findings.notes,
    }
    return json.dumps(_whole(report), indent=2, allow_nan=False) + "\n"


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict | bool):
        return json.dumps(value)
    return as_cell(value) if isinstance(value, str) else value


def as_csv(rows: list[Row]) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(map(as_cell, rows[0]))
    writer.writerows([_cell(row[name]) for name in rows[0]] for row in _whole(rows))
    return output.getvalue()


def as_frame(rows: list[Row]) -> "pl.DataFrame":
    """A column has the same type whether or not it is empty."""
    import polars as pl

    numbers = dict.fromkeys(["requests", "tokens", "cost"], pl.Float64)
    miss = pl.Struct({"cause": pl.String, "segment": pl.String, **numbers})
    lists = {"misses": pl.List(miss), "changes": pl.List(pl.String)}
    known = {name: kind for name, kind in lists.items() if name in rows[0]}
    frame = pl.from_dicts(rows, schema_overrides=known, infer_schema_length=None, strict=False)
    return frame.cast({pl.Null: pl.Float64})
