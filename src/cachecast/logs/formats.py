"""Finds the logs under some paths, and the format of each."""

from collections.abc import Iterable
from pathlib import Path

from cachecast.errors import InputError
from cachecast.logs import blocks, mooncake, native
from cachecast.logs.recording import Recording
from cachecast.reading.lines import ending, json_object, numbered_lines
from cachecast.reading.times import Spelling

FORMATS = [native, mooncake]
_ENDINGS = (".jsonl", ".ndjson", ".json")


def log_files(paths: Iterable[Path]) -> list[Path]:
    """Each once, however often it is named."""
    found: dict[Path, Path] = {}
    for path in paths:
        inside = sorted(p for p in path.rglob("*") if ending(p) in _ENDINGS and p.is_file())
        if path.is_dir() and not inside:
            raise InputError(f"{path}: holds no logs; their names end in {', '.join(_ENDINGS)}")
        for file in inside or [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def read_logs(files: list[Path], spelling: Spelling) -> Recording:
    vocabulary, logs = blocks.Vocabulary(), []
    for path in files:
        number, line = next(numbered_lines(path), (0, b""))
        if not number:
            raise InputError(f"{path}: holds no requests")
        try:
            first = json_object(line)
        except InputError as error:
            raise InputError(f"{path}:{number}: {error}") from None
        reader = next((reader for reader in FORMATS if reader.recognises(first)), None)
        if reader is None:
            raise InputError(f"{path}:{number}: has neither `blocks` nor `hash_ids`")
        logs.append(reader.read(path, vocabulary, spelling))
    return blocks.record(logs, vocabulary)
