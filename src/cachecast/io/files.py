"""Reading users' files with clear errors, and writing files whole or not at all."""

import os
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cachecast.core.errors import InputError, either

MEBIBYTE = 1 << 20
PICTURES, TABLES = (".svg", ".png"), (".csv", ".parquet")

_drafts: set[Path] = set()

File = str | os.PathLike[str]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns the ways in which reading a file fails into an InputError."""
    try:
        yield
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot read it: {cause}") from None


def read_text(path: Path, limit: int) -> str:
    with reading(path), path.open("rb") as file:
        data = file.read(min(limit, os.fstat(file.fileno()).st_size or limit) + 1)
        if len(data) > limit:
            raise InputError(f"{path}: is past the limit of {limit // MEBIBYTE:,} MiB")
        return data.decode("utf-8-sig")


def check_target(
    path: Path, inputs: Iterable[Path] = (), replace: bool = True, endings: tuple[str, ...] = ()
) -> None:
    """Refuses, before any work is done, an output that cannot or must not be written."""
    if endings and path.suffix.lower() not in endings:
        raise InputError(f"{path}: its name must end in {either(endings)}")
    if path.is_dir():
        raise InputError(f"{path}: is a folder; name a file")
    if not path.parent.is_dir():
        raise InputError(f"{path}: cannot write it: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: is not an ordinary file; name one")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path}: is an input of this command; name another file to write")
    if not replace and path.exists() and path.stat().st_size:
        raise InputError(f"{path}: exists; name another file, or replace it with --force")


def remove_drafts() -> None:
    for folder in list(_drafts):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` only if all went well.

    It lies in a folder of its own, which may be used for scratch files too.
    """
    target = path.resolve()
    folder = target.with_name(f".cachecast-{secrets.token_hex(6)}")
    _drafts.add(folder)
    try:
        folder.mkdir(0o700)
        yield folder / "draft"
        if target.exists():
            shutil.copymode(target, folder / "draft")
        (folder / "draft").replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror or error}") from None
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _drafts.discard(folder)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace", newline="")


def printable(text: str, keep: str = "") -> str:
    """Without the control characters that a terminal would act on."""
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def as_cell(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless a quote comes first."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
