"""The cells below a CSV file's header, and which of their rows are data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cachecast.core.arrays import Array, Bools, Ints
from cachecast.io.inputs import InputFile
from cachecast.io.lines import Skip
from cachecast.io.rows import LINE, as_mask, stripped

TOTAL_ROW = "Total row(s)"
SWALLOWED = "quoted cell(s) with lines like rows, as between two stray quotes"

_TOTAL = r"(?i)^((grand|sub) ?-?)?(totals?|sum|average|overall|all)\b.{0,20}$"
_SUBTOTAL = re.compile(r"(?i)(grand |sub-?)totals?:?")
_TIME_OF_DAY = re.compile(r"\d:\d\d")
_TIME = r"^[\d.]{9,}$|\d:\d\d|^\d+[-/.]\d+[-/.]\d+$"
_PADDING = ' \t\u00a0"'


@dataclass(frozen=True)
class Grid:
    """All cells in one series, column after column, so that one call can test them all."""

    cells: pl.Series
    """Stripped text, or null for an empty one."""
    lines: Ints
    width: int

    @classmethod
    def of(cls, parsed: pl.DataFrame, first_line: int, has_quotes: bool) -> "Grid":
        """Returns the rows that hold anything."""
        written, *others = parsed.get_columns()
        for column in others:
            written.append(column)
        lines = np.arange(parsed.height) + first_line
        if has_quotes:  # a quoted cell may span lines, which moves all later rows down
            breaks = written.str.count_matches("\n", literal=True).fill_null(0).to_numpy()
            breaks_within = breaks.reshape(parsed.width, -1).sum(axis=0, dtype=np.int64)
            lines += breaks_within.cumsum() - breaks_within
        grid = cls(stripped(written, _PADDING), lines, parsed.width)
        return grid.without(~grid.rows_with(grid.cells.is_not_null()))

    def where(self, answers: pl.Series) -> Array:
        """Returns a test's answers for all cells, by column and row. Null counts as no."""
        return as_mask(answers).reshape(self.width, len(self.lines))

    def rows_with(self, answers: pl.Series) -> Bools:
        """Returns which rows have a cell for which a test's answer is yes."""
        return np.asarray(self.where(answers).any(axis=0))

    def column(self, index: int) -> pl.Series:
        """Returns the cells of one column."""
        return self.cells.slice(index * len(self.lines), len(self.lines))

    def without(self, rows: Bools) -> "Grid":
        """Returns the other rows."""
        if not rows.any():
            return self
        return Grid(self.cells.filter(np.tile(~rows, self.width)), self.lines[~rows], self.width)

    @cached_property
    def frame(self) -> pl.DataFrame:
        """Returns the columns under their numbers, and LINE."""
        columns = {str(index): self.column(index) for index in range(self.width)}
        return pl.DataFrame(columns | {LINE: pl.Series(self.lines)})


def repeat_header(grid: Grid, header: Sequence[str]) -> Bools:
    """Returns which rows are the header again, as in files that were joined."""
    is_alike = np.ones(len(grid.lines), np.bool_)
    for index, name in enumerate(header):
        column = grid.column(index)
        is_alike &= as_mask(column == name if name else column.is_null())
        if not is_alike.any():
            break
    return is_alike


def note_swallowed_rows(grid: Grid, separator: str, file: InputFile, skip: Skip) -> None:
    """Tells `skip` of each cell with a line like a row, as two stray quotes would enclose."""
    spans_lines = as_mask(grid.cells.str.contains("\n", literal=True))
    edge = re.escape(separator)
    lines = pl.element().str
    extra_cells = lines.count_matches(separator, literal=True).cast(pl.Int64) - (grid.width - 2)
    # The stray text may have separators of its own, and then a time tells a row from a list.
    is_as_wide = (extra_cells == 0) | ((extra_cells > 0) & lines.contains(_TIME_OF_DAY.pattern))
    is_like_a_row = is_as_wide & lines.contains(rf"(^|{edge})\d+{edge}\d+({edge}|$)")
    # The cell begins with the end of one row, and ends with the start of another.
    rejoined = grid.cells.filter(spans_lines).str.replace(r"(?s)^(.*?)\n(.*)$", "${2}${1}")
    has_row = rejoined.str.split("\n").list.eval(is_like_a_row).list.any()
    for cell in np.flatnonzero(spans_lines)[as_mask(has_row)]:
        skip(SWALLOWED, file, grid.lines[cell % len(grid.lines)])


def without_remarks(grid: Grid, file: InputFile, skip: Skip) -> Grid:
    """Returns the rows that are data, and tells `skip` of comments and of rows of totals."""
    comments, totals = _lines_of_comments(grid), _lines_of_totals(grid)
    for reason, lines in {"comment(s)": comments, TOTAL_ROW: totals}.items():
        for line in lines:
            skip(reason, file, line)
    return grid.without(np.isin(grid.lines, [*comments, *totals]))


def _lines_of_comments(grid: Grid) -> list[int]:
    """Returns the lines of comments, and of rows that are commented out.

    A first cell may also begin with # as a ticket's number does. That is data if it has a count
    after it, unless the column holds times, or holds the same name without the #.
    """
    first = grid.column(0)
    is_marked = as_mask(first.str.contains("^(#|//)"))
    if not is_marked.any():
        return []
    later_cells = pl.exclude(LINE, "0")
    is_comment = ~pl.any_horizontal(later_cells.str.contains(r"^\d").fill_null(False))
    others = first.filter(~is_marked).drop_nulls()
    names = others.filter(others.str.contains(r"^\D")).unique()
    bare = pl.col("0").str.strip_chars_start("#/ ")
    is_comment |= bare.is_in(names.implode())
    if len(others) and others.str.contains(_TIME).all():
        is_comment |= bare != ""  # a spreadsheet writes only #s for a time that does not fit
    return grid.frame.filter(is_marked).filter(is_comment)[LINE].to_list()


def _lines_of_totals(grid: Grid) -> list[int]:
    """Returns the lines that are labelled as totals, and have gaps or a sum or mean of the others.

    The label alone is not enough, since a customer or a task may be called so.
    """
    is_labelled = grid.rows_with(grid.cells.str.contains(_TOTAL))
    if is_labelled.all() or not is_labelled.any():
        return []
    labelled, others = grid.frame.filter(is_labelled), grid.frame.filter(~is_labelled)
    sums = others.select(pl.exclude(LINE).cast(pl.Int64, strict=False).sum()).row(0, named=True)
    is_varied = {name: others[name].n_unique() > 1 for name, total in sums.items() if total}
    lines = []
    for row in labelled.iter_rows(named=True):
        has_gaps = any(row[name] is None and not others[name].has_nulls() for name in sums)
        adds_up = any(
            row[name] in (str(total), str(round(total / len(others))), str(total // len(others)))
            for name, total in sums.items()
            if total and (is_varied[name] or row[name] == str(total))
        )
        is_subtotal = any(_SUBTOTAL.fullmatch(row[name] or "") for name in sums)
        is_subtotal &= not any(_TIME_OF_DAY.search(row[name] or "") for name in sums)
        if has_gaps or is_subtotal or (adds_up and len(others) > 1):
            lines.append(row[LINE])
    return lines
