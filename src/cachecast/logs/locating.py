"""Finds the files that users name: in folders, in archives, in workbooks and in pipes."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from cachecast.core.errors import InputError
from cachecast.io import archives
from cachecast.io.files import reading, scratch_folder
from cachecast.io.inputs import ZIP, InputFile
from cachecast.logs.counted import Counted
from cachecast.logs.formats import inspect_ai
from cachecast.logs.telling import LOG_ENDINGS, STANDARD_INPUT

MOST_MEMBERS = 100_000

_OTHER_NAME = "file(s) whose name is not that of a log"
# What a system or an editor leaves among a user's files.
_copies: ContextVar[dict[Path, InputFile]] = ContextVar("copies of pipes")
_LITTER = (".DS_Store", "._", "~$", "Thumbs.db")


@dataclass
class Located:
    """The files to read."""

    skipped: Counted
    files: dict[InputFile, bool] = field(default_factory=dict)
    """Each once, however often it is named, and whether it was named itself."""
    on_disk: list[Path] = field(default_factory=list)
    """Every file that was looked at."""


@contextmanager
def located(paths: Iterable[Path], skipped: Counted) -> Iterator[Located]:
    """Yields the files under these paths, which can be read until the block ends."""
    found = Located(skipped)
    with ExitStack() as stack:
        for path, was_named in _on_disk(paths, skipped).items():
            found.on_disk.append(path)
            try:
                _add(_readable_twice(path, stack), was_named, found, stack)
            except InputError:
                if was_named:
                    raise
                skipped.add_loss("file(s) that cannot be opened", InputFile.unopened(path))
        yield found


def _on_disk(paths: Iterable[Path], skipped: Counted) -> dict[Path, bool]:
    """Returns each file once, and whether it was named itself."""
    found: dict[Path, tuple[Path, bool]] = {}
    for path in paths:
        if not path.is_dir():
            found[path.resolve()] = path, True
            continue
        logs = []
        for file in _files_under(path):
            if _is_named_as_log(InputFile.unopened(file), skipped):
                logs.append(file)
                found.setdefault(file.resolve(), (file, False))
        if not logs:
            raise InputError(f"{path}: holds no logs; their names end in {', '.join(LOG_ENDINGS)}")
    return dict(found.values())


def _files_under(folder: Path) -> list[Path]:
    """Returns the ordinary files at any depth, outside git's own folder, with the oldest first."""
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        files += [Path(parent, name) for name in names]
    return sorted(filter(Path.is_file, files), key=_oldest_first)


def _oldest_first(path: Path) -> tuple[Path, int]:
    """Returns a key that puts usage.log.2 before usage.log.1, and that before usage.log."""
    name, _, number = path.name.removesuffix(".gz").rpartition(".")
    if name and number.isdecimal() and len(number) < 5:
        return path.with_name(name), -int(number)
    return path, 0


def _is_named_as_log(file: InputFile, skipped: Counted) -> bool:
    """Returns whether a file in a folder is to be read, and counts it as skipped if not."""
    if file.name.startswith(_LITTER):
        return False
    if file.ending not in LOG_ENDINGS:
        skipped.add(_OTHER_NAME, file)
        return False
    return True


@contextmanager
def pipes_kept(paths: Sequence[Path]) -> Iterator[None]:
    """Lets any pipes among these paths be located again and again, within the `with`."""
    with ExitStack() as stack:
        pipes = [path for path in paths if _is_pipe(path)]
        token = _copies.set({path: _readable_twice(path, stack) for path in pipes})
        stack.callback(_copies.reset, token)
        yield


def _is_pipe(path: Path) -> bool:
    return path == STANDARD_INPUT or (path.exists() and not (path.is_file() or path.is_dir()))


def _readable_twice(path: Path, stack: ExitStack) -> InputFile:
    """Returns the file at this path. A pipe gives its content only once, and so is copied."""
    if kept := _copies.get({}).get(path):
        return kept
    if not _is_pipe(path):
        return InputFile.at(path)
    copy = stack.enter_context(scratch_folder()) / "input"
    with reading(path), _pipe(path) as pipe, copy.open("wb") as target:
        shutil.copyfileobj(pipe, target)
    name = Path("standard input") if path == STANDARD_INPUT else path
    return replace(InputFile.at(copy), path=name)


@contextmanager
def _pipe(path: Path) -> Iterator[IO[bytes]]:
    if path.is_char_device():
        raise InputError(f"{path}: is a device, and not a file or a pipe")
    if path != STANDARD_INPUT:
        with path.open("rb") as pipe:
            yield pipe
    elif sys.stdin is None or sys.stdin.isatty():
        raise InputError("-: nothing is piped in")
    else:
        yield sys.stdin.buffer


def _add(file: InputFile, was_named: bool, found: Located, stack: ExitStack) -> None:
    """Adds the file, or else the logs in it if it is an archive or a workbook."""
    if not file.opening.startswith(ZIP):
        found.files[file] = was_named
        return
    with archives.members(file) as members:
        is_workbook, is_eval = archives.is_workbook(members), inspect_ai.is_eval(members)
    if is_workbook or is_eval:
        inside = archives.sheets(file) if is_workbook else [file]
        found.files |= dict.fromkeys(inside, was_named and len(inside) == 1)
        return
    members = stack.enter_context(archives.members(file))
    if len(members) > MOST_MEMBERS:
        raise InputError(f"{file}: is past the limit of {MOST_MEMBERS:,} files in an archive")
    logs = [each for each in members.values() if _is_named_as_log(each, found.skipped)]
    if not logs:
        raise InputError(f"{file}: is a zip archive that holds no logs")
    # An archive within it is not unpacked, and is then refused for what it is.
    found.files |= dict.fromkeys(sorted(logs, key=lambda each: _oldest_first(each.path)), False)
