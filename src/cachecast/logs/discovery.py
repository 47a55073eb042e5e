"""Finds the logs under some paths, and the format of each."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from types import ModuleType

from cachecast.core.errors import InputError
from cachecast.io.lines import ending, is_json, json_rows, numbered_lines
from cachecast.io.spans import flattened
from cachecast.logs import blocks
from cachecast.logs.blocks import BlockLog
from cachecast.logs.formats import bodies, claude_code, codex, mooncake, native, usage_rows
from cachecast.logs.reader import Reading
from cachecast.logs.recording import Recording
from cachecast.logs.threads import Threads, threaded
from cachecast.logs.usage import UsageLog

# Each has `recognises(row)` and `read(path, reading)`. The first that knows a row reads its file.
FORMATS = [native, mooncake, codex, claude_code, bodies, usage_rows]
_ENDINGS = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
_ROWS_TO_RECOGNISE = 200


def log_files(paths: Iterable[Path]) -> dict[Path, bool]:
    """Each once, however often it is named, and whether it was named itself."""
    found: dict[Path, tuple[Path, bool]] = {}
    for path in paths:
        inside = sorted(p for p in path.rglob("*") if ending(p) in _ENDINGS and p.is_file())
        if path.is_dir() and not inside:
            raise InputError(f"{path}: holds no logs; their names end in {', '.join(_ENDINGS)}")
        for file in inside or [path]:
            found.setdefault(file.resolve(), (file, not inside))
    return dict(found.values())


def _format_of(path: Path, reading: Reading) -> ModuleType:
    if not is_json(path) or reading.options.columns.input:
        return usage_rows
    faults: list[InputError] = []
    for _, row in islice(json_rows(path, lambda *_: None, faults), _ROWS_TO_RECOGNISE):
        for reader in FORMATS:
            if any(map(reader.recognises, flattened(row))):
                return reader
    if not any(numbered_lines(path)):
        raise InputError(f"{path}: is empty")
    raise next(iter(faults), None) or InputError(
        f"{path}: no row is of a known log format, or has input tokens. docs/logs.md lists the "
        "formats; name other columns with --set log.columns.input=NAME"
    )


def read_logs(files: dict[Path, bool], reading: Reading) -> Recording | Threads:
    """Logs with content give a recording at once. Those with usage alone need an outline first."""
    logs: list[BlockLog | UsageLog] = []
    refusals = []
    for path, named in files.items():
        try:
            reader = _format_of(path, reading)
            if not named and not is_json(path):
                usage_rows.check_header(path, reading)
        except InputError as error:
            # A folder holds other files too, and a session may end before its first request.
            if named and len(files) == 1:
                raise
            refusals.append(error)
            reading.skipped.add("file(s) without requests in a known format", path)
            continue
        logs.append(reader.read(path, reading))
    if not logs:
        raise refusals[0]
    with_usage = [log for log in logs if isinstance(log, UsageLog)]
    with_blocks = [log for log in logs if isinstance(log, BlockLog)]
    if with_usage and with_blocks:
        raise InputError(
            f"{with_blocks[0].path} has the content of prompts and {with_usage[0].path} only their "
            "usage; replay them apart"
        )
    return (
        threaded(with_usage, reading.skipped) if with_usage else blocks.record(with_blocks, reading)
    )
