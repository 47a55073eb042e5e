"""Tells the format of each file, and reads it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from cachecast.core import progress, wording
from cachecast.core.errors import InputError, either, shown, unknown
from cachecast.io.inputs import ZIP, InputFile
from cachecast.io.lines import is_json, json_object, json_rows, line_batches, numbered_lines
from cachecast.io.nested import plain_name
from cachecast.io.records import records_in
from cachecast.io.tables import column_names, is_parquet
from cachecast.logs.format import Format, Json
from cachecast.logs.formats import (
    BY_NAME,
    GENERAL,
    OF_AGENTS,
    PARTICULAR,
    anthropic_totals,
    inspect_ai,
    usage_rows,
    vcr,
)
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log
from cachecast.logs.telling import is_yaml_cassette
from cachecast.logs.usage.columns import is_wanted
from cachecast.logs.usage.strangers import counts_in
from cachecast.logs.usage.table_files import has_columns

_ROWS_TO_RECOGNISE = 200
_ROWS_IN_A_STRIDE = 23
_MOST_FIELDS_NAMED = 4
_is_of_saved_requests = has_columns("variant", "cause", "ping")


class _UnknownFormatError(InputError):
    """The file can be read, but is no known log. `fields` are any that look like counts."""

    def __init__(self, message: str, fields: list[str] | None = None) -> None:
        super().__init__(message)
        self.fields = fields or []


def read_logs(files: dict[InputFile, bool], reading: Reading) -> list[Log]:
    """Returns the logs among these files. Each says whether it was named itself.

    Raises InputError if none is a log, or if one that was named is damaged.
    """
    refusals = []
    by_format: defaultdict[Format, list[InputFile]] = defaultdict(list)
    for file, was_named in files.items():
        try:
            log_format = _format_of(file, reading)
        except InputError as error:
            # A folder holds other files too, and a session may end before its first request.
            if was_named and not isinstance(error, _UnknownFormatError):
                raise
            refusals.append(error)
            _count_as_skipped(file, error, reading)
            continue
        if was_named and log_format in OF_AGENTS:
            _refuse_other_agent(file, log_format)
        reading.formats.add(log_format.name)
        by_format[log_format].append(file)
    by_file = _read_all(by_format, reading)
    logs = [by_file[file] for file in files if file in by_file]
    if not logs:
        raise refusals[0] if refusals else InputError("there is no log to read")
    for log in logs:
        if not log.requests.size and len(files) > 1:
            reading.skipped.add("file(s) without requests", log.file)
    _check_options_were_used(reading)
    return logs


def _read_all(by_format: dict[Format, list[InputFile]], reading: Reading) -> dict[InputFile, Log]:
    size = sum(file.size for files in by_format.values() for file in files)
    by_file = {}
    with progress.reading(size):
        for log_format, files in by_format.items():
            for log in log_format.read(files, reading):
                reading.room.take(log.file, log.requests.size, log.block_count)
                by_file[log.file] = log
    return by_file


def _refuse_other_agent(file: InputFile, own: Format) -> None:
    """Raises InputError if a sample of the rows shows that two tools' files were joined."""
    for first, lines in line_batches(file):
        for index in [*range(0, len(lines), _ROWS_IN_A_STRIDE), len(lines) - 1]:
            other = _agent_of(lines[index], own)
            if other is not own:
                raise InputError(
                    f"{file}:{first + index}: is a row of {other.name} in a log of {own.name}; "
                    "name the two files, or their folder"
                )


def _agent_of(line: bytes, likely: Format) -> Format:
    try:
        row = json_object(line)
    except InputError:
        return likely
    return next((each for each in [likely, *OF_AGENTS] if each.recognises(row)), likely)


def _count_as_skipped(file: InputFile, error: InputError, reading: Reading) -> None:
    if not isinstance(error, _UnknownFormatError):
        reading.skipped.add_loss("file(s) that cannot be read; name one to see why", file)
    elif file.ending != Path(file.name.lower().removesuffix(".gz")).suffix and file.opening:
        reading.skipped.add_loss("rotated file(s) in no known format", file)
    elif error.fields:
        reason = "file(s) with counts of tokens in no known format; name one to see which"
        reading.skipped.add_loss(reason, file)
    else:
        reading.skipped.add("file(s) without requests in a known format", file)


def _format_of(file: InputFile, reading: Reading) -> Format:
    """Returns the file's format, or raises InputError that says what the file is instead."""
    stated = _stated_format(reading)
    # Of the archives that are left, any other than an eval's log lies within another.
    if file.opening.startswith(ZIP) and (not file.is_member or file.ending == ".eval"):
        return inspect_ai.FORMAT
    if not is_parquet(file):
        file.check_is_text()
        if not any(numbered_lines(file)):
            raise _UnknownFormatError(f"{file}: is empty")
        if is_yaml_cassette(file):
            return vcr.FORMAT
    if stated:
        _note_other_format(file, stated, reading)
        return stated
    if reading.options.columns.input:
        return usage_rows.FORMAT
    return _format_by_content(file, reading)


def _format_by_content(file: InputFile, reading: Reading) -> Format:
    if is_parquet(file) or not is_json(file):
        return _format_of_table(file, reading)
    return _format_of_json(file)


def _note_other_format(file: InputFile, stated: Format, reading: Reading) -> None:
    """Notes a file that has what only another format has, since rows of it may go unread."""
    with suppress(InputError):
        told = _format_by_content(file, reading)
        if told in PARTICULAR and told is not stated:
            reason = f"file(s) in the format {told.name}, read as {stated.name}"
            reading.doubted.add_loss(reason, file)


def _stated_format(reading: Reading) -> Format | None:
    name = reading.options.format
    if name is None:
        return None
    for known, log_format in BY_NAME.items():
        if plain_name(known) == plain_name(name):
            return log_format
    raise InputError(f"{wording.option('log_format')}: {unknown('format', name, BY_NAME)}")


def _format_of_table(file: InputFile, reading: Reading) -> Format:
    if file.ending in (".yaml", ".yml"):
        raise _UnknownFormatError(f"{file}: is YAML, but no VCR cassette")
    wanted = partial(is_wanted, chosen=reading.options.columns, layout=usage_rows.LAYOUT)
    header = dict.fromkeys(column_names(file, wanted), 1)
    if _is_of_saved_requests(header):
        raise _UnknownFormatError(
            f"{file}: was written by {wording.option('save_requests')}, and lacks the prompts, "
            "dates and prices that a replay needs. Use the log or the scenario that it came from"
        )
    for log_format in [*PARTICULAR, *GENERAL]:
        if log_format.is_table and log_format.recognises(header):
            return log_format
    if anthropic_totals.is_of_costs(header):
        raise _UnknownFormatError(
            f"{file}: is the Console's export of costs, which has no tokens; export its usage"
        )
    if usage_rows.may_be_packed(header):
        return usage_rows.FORMAT
    raise _unknown(file, [header], "no column holds input tokens")


def _format_of_json(file: InputFile) -> Format:
    """Returns the format of the first row that any recognises."""
    faults: list[InputError] = []
    for row in _first_records(file, faults):
        for log_format in [*PARTICULAR, *GENERAL]:
            if log_format.recognises(row):
                return log_format
    if faults:
        raise faults[0]
    with_counts = (row for row in _first_records(file, []) if counts_in([row]))
    raise _unknown(
        file, list(islice(with_counts, 1)), "no row is of a known log format, or has input tokens"
    )


def _first_records(file: InputFile, faults: list[InputError]) -> Iterator[Json]:
    for _, row in islice(json_rows(file, skip=lambda *_: None, faults=faults), _ROWS_TO_RECOGNISE):
        yield from islice(records_in(row), _ROWS_TO_RECOGNISE)


def _unknown(file: InputFile, rows: list[Json], cause: str) -> _UnknownFormatError:
    fields = counts_in(rows)[:_MOST_FIELDS_NAMED]
    if fields:
        cause += f" by a known name; it has {either(map(shown, fields), 'and')}"
    return _UnknownFormatError(
        f"{file}: {cause}. docs/logs.md lists the formats. In a table, name the column with "
        f"{wording.setting('log.columns.input', 'NAME')}, and likewise read, write, output, time "
        "and model",
        fields,
    )


def _check_options_were_used(reading: Reading) -> None:
    options = reading.options
    for name in options.ignore:
        if plain_name(name) not in reading.fields_met:
            raise InputError(f"log.ignore: {shown(name)} is not a count in these logs")
    named = {plain_name(name) for name in options.columns.given().values()}
    if options.cached and not reading.takes_cached:
        unused = "cached"
    elif named and not (reading.has_read_table or named <= reading.fields_met):
        unused = "columns"
    else:
        return
    raise InputError(
        f"log.{unused}: is for rows of usage and of bodies; the format of these logs settles it "
        "already"
    )
