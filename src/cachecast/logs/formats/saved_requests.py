"""The requests that cachecast itself saves from a run or a replay."""

from cachecast.core.errors import InputError
from cachecast.io.inputs import InputFile
from cachecast.logs.format import Format, one_by_one
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log
from cachecast.logs.usage.columns import UsageColumns
from cachecast.logs.usage.layout import Layout
from cachecast.logs.usage.table import log_of_table
from cachecast.logs.usage.table_files import has_columns, table_in

LAYOUT = Layout(
    {
        "uncached_tokens": "input",
        "read_tokens": "read",
        "write_tokens": "short_write",
        "long_write_tokens": "long_write",
        "variant": "variant",
        "ping": "ping",
        "cache": "cache_number",
    },
    includes_cached=False,
    is_settled=True,
)


def read(file: InputFile, reading: Reading) -> Log:
    """Returns the file's requests, or raises InputError if they are of several variants."""
    table = table_in(file, LAYOUT, reading)
    columns = UsageColumns(table, reading.options.columns, LAYOUT)
    variants = columns.text("variant").n_unique()
    if variants > 1:
        raise InputError(
            f"{file}: has the same traffic under {variants} variants, which would be billed "
            f"{variants} times. Keep only the rows of one, by the column 'variant'"
        )
    pings = columns.lines[columns.is_true("ping")]
    if len(pings):
        reading.doubted.add("ping(s), replayed as requests", file, int(pings[0]), len(pings))
    return log_of_table(table, LAYOUT, [], reading)


recognises = has_columns("variant", "cause", "ping")
FORMAT = Format("saved-requests", recognises, one_by_one(read), is_table=True)
