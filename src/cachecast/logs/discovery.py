"""Finds the logs under some paths, and reads each in its own format."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from cachecast.core import wording
from cachecast.core.errors import InputError
from cachecast.io.lines import ending, is_json, json_rows, numbered_lines
from cachecast.io.spans import flattened
from cachecast.logs.formats import FORMATS, Format, usage_rows
from cachecast.logs.reading import Reading
from cachecast.logs.rows import Log

_ENDINGS = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
_ROWS_TO_RECOGNISE = 200


def log_files(paths: Iterable[Path]) -> dict[Path, bool]:
    """Returns each file once, however often it is named, and whether it was named itself."""
    found: dict[Path, tuple[Path, bool]] = {}
    for path in paths:
        if not path.is_dir():
            found.setdefault(path.resolve(), (path, True))
            continue
        inside = sorted(p for p in path.rglob("*") if ending(p) in _ENDINGS and p.is_file())
        if not inside:
            raise InputError(f"{path}: holds no logs; their names end in {', '.join(_ENDINGS)}")
        for file in inside:
            found.setdefault(file.resolve(), (file, False))
    return dict(found.values())


def read_logs(files: dict[Path, bool], reading: Reading) -> list[Log]:
    """Returns the logs among these files, or raises InputError if none is one."""
    logs = []
    refusals = []
    for path, was_named in files.items():
        try:
            log_format = _format_of(path, reading)
            if not was_named and not is_json(path):
                usage_rows.check_header(path, reading)
        except InputError as error:
            # A folder holds other files too, and a session may end before its first request.
            refusals.append(error)
            reading.skipped.add("file(s) without requests in a known format", path)
            continue
        logs.append(log_format.read(path, reading))
    if not logs:
        raise refusals[0]
    _check_options_were_used(reading)
    return logs


def _format_of(path: Path, reading: Reading) -> Format:
    """Returns the format that first recognises a row of the file, or raises InputError."""
    if not is_json(path) or reading.options.columns.input:
        return usage_rows
    faults: list[InputError] = []
    for _, row in islice(json_rows(path, skip=lambda *_: None, faults=faults), _ROWS_TO_RECOGNISE):
        for log_format in FORMATS:
            if any(map(log_format.recognises, flattened(row))):
                return log_format
    if not any(numbered_lines(path)):
        raise InputError(f"{path}: is empty")
    if faults:
        raise faults[0]
    raise InputError(
        f"{path}: no row is of a known log format, or has input tokens. docs/logs.md lists the "
        f"formats; name other columns with {wording.setting('log.columns.input', 'NAME')}"
    )


def _check_options_were_used(reading: Reading) -> None:
    unused = sorted(reading.options.model_fields_set & {"cached", "columns"})
    if unused and not reading.has_read_table:
        raise InputError(
            f"log.{unused[0]}: is for rows of usage and of bodies; the format of these logs "
            "settles it already"
        )
