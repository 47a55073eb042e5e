"""Results for programs: JSON, CSV and a frame, all with the same columns."""

import csv
import io
import json
from typing import TYPE_CHECKING, Any

from cachecast.io.files import as_cell
from cachecast.studies.results.findings import Findings, Row

if TYPE_CHECKING:
    import polars as pl

_JSON_FORMAT_VERSION = 1


def as_json(findings: Findings) -> str:
    """Returns the results, the study's extras and the notes as one JSON object."""
    report = {
        "format": _JSON_FORMAT_VERSION,
        "results": findings.rows,
        **findings.extras,
        "notes": findings.notes,
    }
    return json.dumps(_with_integers(report), indent=2, allow_nan=False) + "\n"


def as_csv(rows: list[Row]) -> str:
    """Returns the rows as CSV, with the columns of the first row."""
    columns = list(rows[0])
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(map(as_cell, columns))
    for row in _with_integers(rows):
        writer.writerow(_csv_cell(row[column]) for column in columns)
    return output.getvalue()


def as_frame(rows: list[Row]) -> "pl.DataFrame":
    """Returns the rows as a frame, in which a column has one type whether or not it is empty."""
    import polars as pl

    miss = pl.Struct(
        {
            "cause": pl.String,
            "segment": pl.String,
            "after": pl.String,
            "requests": pl.Float64,
            "tokens": pl.Float64,
            "cost": pl.Float64,
            **dict.fromkeys(("path", "kind", "advice", "first_sent_by"), pl.String),
            "excerpts": pl.List(pl.String),
        }
    )
    list_types = {"misses": pl.List(miss), "changes": pl.List(pl.String)}
    overrides = {column: kind for column, kind in list_types.items() if column in rows[0]}
    frame = pl.from_dicts(rows, schema_overrides=overrides, infer_schema_length=None, strict=False)
    # A column without any value is taken for one of numbers.
    return frame.cast({pl.Null: pl.Float64})


def _with_integers(value: Any) -> Any:
    """Returns a copy in which whole floats are integers, as 200 reads better than 200.0."""
    if isinstance(value, dict):
        return {key: _with_integers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_integers(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _csv_cell(value: Any) -> Any:
    """Returns lists, mappings and booleans as JSON, and text made safe for a spreadsheet."""
    if isinstance(value, list | dict | bool):
        return json.dumps(value)
    if isinstance(value, str):
        return as_cell(value)
    return value
