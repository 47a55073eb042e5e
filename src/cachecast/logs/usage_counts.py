"""From the counts of usage rows, in any provider's convention, to counts that do not overlap."""

import polars as pl

from cachecast.io.nested import parsed
from cachecast.io.tables import Table
from cachecast.logs.reader import Reading
from cachecast.logs.usage import TOKENS, anthropic_tokens

c = pl.col
# The top-level figures of Anthropic's own usage leave out its compaction.
COMPACTED = (c("iterations").str.contains("compaction") & c("whole_input").is_null()).fill_null(
    False
)


def disjoint(
    frame: pl.DataFrame, table: Table, reading: Reading
) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """Counts each cached token once, whichever way each row has it."""
    long = pl.coalesce("long_write", _long_in_details(), 0)
    frame = frame.with_columns(
        given=pl.coalesce("whole_input", "input") + c("tool_input").fill_null(0),
        read=pl.max_horizontal("read_apart", "read_within", "read", 0),
        written=pl.max_horizontal(
            "write_apart", "write_within", "write", c("short_write").fill_null(0) + long
        ),
        long_write=long,
        output=pl.sum_horizontal("output", "thoughts"),
        included=pl.when(c("whole_input").is_not_null() | c("read_within").is_not_null())
        .then(True)
        .when(c("read_apart").is_not_null() | c("write_apart").is_not_null())
        .then(False),
    ).with_columns(cached=c("read") + c("written"))
    stated, notes = reading.options.cached, []
    included = (
        frame["included"]
        if stated is None
        else pl.repeat(stated == "included", len(frame), eager=True)
    )
    impossible = included.fill_null(True) & (frame["given"] < frame["cached"])
    if impossible.any():
        if stated or (impossible & frame["read_within"].is_not_null()).any():
            raise table.fault(
                impossible.arg_true()[0],
                "more tokens are cached than the input holds. "
                "If it leaves them out, add --set log.cached=separate",
            )
        notes.append(
            f"In {table.path.name} some inputs are smaller than their cached tokens, so all were "
            f"taken to leave them out."
        )
        included = frame["read_within"].is_not_null()
    elif stated is None:
        # Some tracing tools keep Anthropic's names, but add the cached tokens to the input.
        apart = frame.filter(~c("included"), c("cached") > 0)
        if len(apart) and (apart["given"] >= apart["cached"]).all():
            notes.append(
                f"In {table.path.name} the input was taken to leave cached tokens out, as its "
                "column names say, yet it is always large enough to hold them. If it does, add "
                "--set log.cached=included."
            )
    for row in (included.is_null() & (frame["cached"] > 0)).arg_true().head(1):
        raise table.fault(
            row,
            "these column names do not say whether the input includes the cached tokens; "
            "add --set log.cached=included or --set log.cached=separate",
        )
    uncached = c("given") - c("cached") * included.fill_null(False)
    frame = frame.with_columns(uncached=uncached, write=c("written") - c("long_write"))
    return _with_compaction(frame.with_columns(c(TOKENS).cast(pl.Int64)), table), tuple(notes)


def _long_in_details() -> pl.Expr:
    """Bedrock lists an object for each lifetime, with its keys in any order."""
    entry = c("write_details").str.extract(r"(\{[^{}]*\b1h\b[^{}]*\})")
    return entry.str.extract(r"(?i)input_?tokens\W+(\d+)").cast(pl.Int64, strict=False)


def _with_compaction(frame: pl.DataFrame, table: Table) -> pl.DataFrame:
    rows = frame.select(COMPACTED).to_series().arg_true()
    added = []
    for row, text in zip(rows, frame["iterations"].gather(rows), strict=True):
        if not isinstance(steps := parsed(text), list):
            raise table.fault(row, "iterations is not a JSON list")
        added.append(anthropic_tokens({"iterations": steps}))
    extra = pl.DataFrame(added, schema=dict.fromkeys(TOKENS, pl.Int64), orient="row")
    return frame.with_columns(
        frame[name].scatter(rows, frame[name].gather(rows) + extra[name]) for name in TOKENS
    )
