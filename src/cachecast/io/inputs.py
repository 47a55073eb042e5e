"""A file to read, wherever it lies: on a disk, in an archive, or in what a pipe gave."""

import codecs
import gzip
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import IO, cast

from cachecast.core import progress
from cachecast.core.errors import InputError
from cachecast.io.files import MEBIBYTE, reading

SMALL_ARCHIVE = 256 * MEBIBYTE
MOST_GROWTH = 200
"""A packed file may unpack to SMALL_ARCHIVE, or to this many times its size if that is more."""

GZIP = b"\x1f\x8b"
ZIP = b"PK\x03\x04"
PARQUET = b"PAR1"

_OPENING = 512
# A rotated file has a number or a date after its ending: usage.jsonl.1, usage.log-20270101.
# Bedrock adds .out to the name of a batch's input.
_ROTATION = re.compile(r"([.-]\d[\d_T-]*|\.out)?(\.gz)?$")
_NOT_TEXT = {
    rb"PK\x03\x04": "a zip archive; unpack it first",
    rb"\x1f\x8b": "gzipped twice; unpack it first",
    rb"\x28\xb5\x2f\xfd": "packed with zstd; unpack it first",
    rb"BZh\d1AY": "packed with bzip2; unpack it first",
    rb"\xfd7zXZ": "packed with xz; unpack it first",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7z or RAR archive; unpack it first",
    rb".{257}ustar": "a tar archive; unpack it first",
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Office file; save it as .xlsx or CSV",
    rb"SQLite format 3": "an SQLite database; export its rows as CSV or JSON",
    rb"%PDF-": "a PDF, which is not read; export the rows as CSV",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
    rb"(?i:\s*<(!doctype html|html))": "a web page, as a download that failed may be",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the file that it stands for",
    rb".*\x00": "binary, and not text",
}


@dataclass(frozen=True, eq=False)
class InputFile:
    """A file that can be read any number of times. As text, it is its name in messages."""

    path: Path
    """For a member of an archive, this leads through the archive."""
    open_packed: Callable[[], IO[bytes]]
    size: int
    """In bytes, as it is stored."""
    is_member: bool = False

    @classmethod
    def at(cls, path: Path) -> "InputFile":
        """Returns the ordinary file at this path, or raises InputError if there is none."""
        with reading(path):
            return cls(path, lambda: path.open("rb"), path.stat().st_size)

    @classmethod
    def unopened(cls, path: Path) -> "InputFile":
        """Returns a file that is only to be named in messages, and so need not be there."""
        return cls(path, lambda: path.open("rb"), size=0)

    @cached_property
    def ending(self) -> str:
        """Returns the suffix of its name that tells the format."""
        return ending(self.path)

    def __str__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        """Returns its name without any folders."""
        return self.path.name

    @property
    def is_gzipped(self) -> bool:
        """Returns whether its content is that of gzip, whatever its name."""
        return self._packed_opening.startswith(GZIP)

    @cached_property
    def _packed_opening(self) -> bytes:
        with reading(self.path), self.open_packed() as stream:
            return stream.read(_OPENING)

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """Yields its content, unpacked if it is gzipped. A failure to read raises InputError."""
        with reading(self.path), self.open_packed() as stream:
            if self.is_gzipped:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream))
            else:
                yield stream

    @cached_property
    def opening(self) -> bytes:
        """Returns the first bytes of its content."""
        if not self.is_gzipped:
            return self._packed_opening
        with self.opened() as stream:
            return stream.read(_OPENING)

    def read(self, limit: int, advice: str) -> bytes:
        """Returns all its content, or raises InputError with the advice if that is past `limit`."""
        if self.size > limit and not (self.is_gzipped or self.is_member):
            raise InputError(f"{self}: {advice}")
        content = io.BytesIO()
        with self.opened() as stream:
            while chunk := stream.read(MEBIBYTE):
                content.write(chunk)
                if stream.tell() > limit:
                    raise InputError(f"{self}: {advice}")
                self.note_read(stream)
        return content.getvalue()

    def note_read(self, stream: IO[bytes]) -> None:
        """Tells how far its content has been read. Raises InputError if it may not go so far."""
        self.check_unpacked(stream.tell())
        packed = getattr(stream, "fileobj", stream)  # that of a gzip file
        progress.reach(self, min(packed.tell(), self.size))

    def check_unpacked(self, size: int) -> None:
        """Raises InputError if it may not unpack to so many bytes."""
        if size > max(SMALL_ARCHIVE, MOST_GROWTH * self.size):
            raise InputError(
                f"{self}: unpacks past the limit of {SMALL_ARCHIVE // MEBIBYTE} MiB and of "
                f"{MOST_GROWTH} times its size. If that is right, unpack it first"
            )

    def check_is_text(self) -> None:
        """Raises InputError, which says what the file is, if it is known to be no text."""
        if self.opening.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise InputError(f"{self}:1: this is not UTF-8 text but UTF-16; save it as UTF-8")
        for signature, what in _signatures().items():
            if signature.match(self.opening):
                raise InputError(f"{self}: is {what}")


@cache
def _signatures() -> dict[re.Pattern[bytes], str]:
    return {re.compile(signature, re.DOTALL): what for signature, what in _NOT_TEXT.items()}


def ending(path: Path) -> str:
    """Returns the suffix that tells the format, in lower case: ".csv" for log.CSV.1.gz."""
    return Path(_ROTATION.sub("", path.name, count=1).lower().removesuffix(".gz")).suffix
