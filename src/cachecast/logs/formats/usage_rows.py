"""A row of usage per request, in CSV, JSON Lines or Parquet, under any provider's field names."""

from pathlib import Path

import polars as pl

from cachecast.core.errors import InputError, unknown
from cachecast.core.quantities import MOST_TOKENS
from cachecast.io.nested import DamagedCellError, Fields
from cachecast.io.tables import LINE, Table, column_names, plain_name, read_table
from cachecast.io.time_column import is_time_name, times_of
from cachecast.logs.reader import Reading
from cachecast.logs.usage import SCHEMA, UsageLog
from cachecast.logs.usage_counts import COMPACTED, disjoint
from cachecast.logs.usage_fields import FIELDS, ROW_NUMBER, is_packed, role_of
from cachecast.logs.usage_skips import NOT_REQUESTS

_COUNTS = (
    "input whole_input read_apart read_within read write_apart write_within write short_write "
    "long_write output thoughts tool_input"
).split()
_TIERS = ("service_tier", "speed", "inference_geo")
_NO_VALUE = ["", "-", "null", "none", "nan", "n/a", "na"]
_NO_INPUT = (
    "no column holds input tokens. Name it with --set log.columns.input=NAME, and likewise read, "
    "write, output, time and model"
)
c = pl.col


def recognises(row: dict[str, object]) -> bool:
    fields = Fields(_is_input, is_packed)
    try:
        fields.of(row)
    except DamagedCellError:
        return True  # Reading it names the line.
    return any(column for column, _ in fields.names.values())


def _is_input(name: str) -> bool:
    return role_of(name) in ("input", "whole_input")


def _is_known(name: str) -> bool:
    return bool(role_of(name)) or is_time_name(name)


def check_header(path: Path, reading: Reading) -> None:
    """Refuses a table that is something else than usage."""
    names = map(plain_name, column_names(path, _is_known))
    if not (reading.options.columns.input or any(map(_is_input, names))):
        raise InputError(f"{path}: {_NO_INPUT}")


def read(path: Path, reading: Reading) -> UsageLog:
    mapped = {plain_name(name): role for role, name in reading.options.columns.given().items()}
    table = read_table(
        path, lambda name: name in mapped or _is_known(name), reading.skipped.add, is_packed
    )
    for role, name in reading.options.columns.given().items():
        if plain_name(name) not in table.frame.columns:
            raise InputError(f"{path}: log.columns.{role}: {unknown('column', name, table.names)}")
    frame = _by_role(table, mapped)
    used = _requests(frame, table, reading)
    if len(used) and not used.any():
        # Other files may hold requests.
        return UsageLog(path, pl.DataFrame(schema=SCHEMA | {"time": pl.Int64, "replied": pl.Int64}))
    table = Table(path, table.frame.filter(used), table.names)
    times = times_of(table, reading.options.columns.time, reading.spelling, "log.columns.time")
    frame, notes = disjoint(frame.filter(used), table, reading)
    tiers = [pl.lit(f"{name}=") + c(name).str.to_lowercase() for name in _TIERS]
    frame = frame.with_columns(
        line=table.frame[LINE],
        thread=c("conversation"),
        id=pl.when(c("id").str.contains(f"^{ROW_NUMBER}$").not_()).then("id"),
        tier=pl.concat_str(tiers, separator=",", ignore_nulls=True).replace("", None),
        **dict.fromkeys(["human", "reset", "subagent"], pl.lit(False)),
        **dict.fromkeys(["parent", "time", "replied"], pl.lit(None)),
    )
    frame = frame.select(*SCHEMA).cast(pl.Schema(SCHEMA))
    return UsageLog(
        path,
        frame.with_columns(time=times.micros, replied=pl.lit(None, pl.Int64)),
        times.dated,
        notes=notes,
    )


def _requests(frame: pl.DataFrame, table: Table, reading: Reading) -> pl.Series:
    """Which rows are requests. The others are counted, each under one reason."""
    used = frame["input"].is_not_null() | frame["whole_input"].is_not_null()
    if not used.any() and len(used):
        raise InputError(f"{table.path}: {_NO_INPUT}")
    for row in (~used & (frame.select(_COUNTS[2:]).sum_horizontal() > 0)).arg_true().head(1):
        raise table.fault(row, "has other token counts but none for the input; give it, or 0")
    empty = (pl.sum_horizontal(_COUNTS) == 0) & ~COMPACTED
    kept = pl.repeat(True, len(frame), eager=True)
    for reason, rule in {"row(s) without usage": empty | ~used, **NOT_REQUESTS}.items():
        skipped = kept & frame.select(rule.fill_null(False)).to_series()
        for line in table.frame[LINE].filter(skipped).head(1):
            reading.skipped.add(reason, table.path, line, int(skipped.sum()))
        kept &= ~skipped
    return kept


def _by_role(table: Table, mapped: dict[str, str]) -> pl.DataFrame:
    """A column for each role, from whichever of its spellings each row has."""
    roles = {name: mapped.get(name) or role_of(name) for name in table.frame.columns}
    replaced = list(mapped.values())
    columns = {}
    for role in FIELDS:
        names = sorted(
            (name for name in roles if roles[name] == role), key=lambda n: "response" not in n
        )
        if any(
            own in role.split("_") and role not in ("long_write", "short_write", "tool_input")
            for own in replaced
        ):
            names = [name for name in names if name in mapped]
        values = [
            _counts(table, name) if role in _COUNTS else _text(table.frame[name]) for name in names
        ]
        empty = pl.repeat(None, len(table.frame), dtype=pl.Int64 if role in _COUNTS else pl.String)
        columns[role] = pl.coalesce(*values, empty)
    # The id may be the response's, and a span's children name the span's own.
    columns["span"] = (
        pl.lit(_text(table.frame["spanid"])) if "spanid" in roles else pl.lit(None, pl.String)
    )
    return pl.select(column.alias(role) for role, column in columns.items())


def _text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        return pl.Series(
            [None if value is None else str(value) for value in column.to_list()], dtype=pl.String
        )
    return column.cast(pl.String).str.strip_chars().replace("", None)


def _counts(table: Table, name: str) -> pl.Series:
    column = table.frame[name]
    if not column.dtype.is_numeric():
        text = _text(column)
        column = text.cast(pl.Int64, strict=False)
        if column.null_count() > text.null_count():
            # A count has no fraction, so a mark before three digits groups thousands.
            text = text.str.to_lowercase().replace(_NO_VALUE, [None] * len(_NO_VALUE))
            plain = text.str.replace(r"[.,]0{1,2}$", "")
            grouped = plain.str.contains(r"^\d{1,3}([,.'\s]\d{3})+$")
            plain = pl.select(
                pl.when(grouped).then(plain.str.replace_all(r"\D", "")).otherwise(plain)
            ).to_series()
            column = plain.cast(pl.Float64, strict=False).fill_null(-1).set(text.is_null(), None)
    column = column.cast(pl.Float64).fill_nan(None)
    for row in (~column.is_between(0, MOST_TOKENS) | (column % 1 != 0)).arg_true().head(1):
        written = next(each for each in table.names if plain_name(each) == name)
        raise table.fault(row, f"{written} is not a whole number from 0 to {MOST_TOKENS:,}")
    return column.cast(pl.Int64)
