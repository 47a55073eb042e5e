"""The segments whose length comes from a text file."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from cachecast.core.outlook import Range
from cachecast.io import files
from cachecast.providers import catalogue
from cachecast.wire.tokens.counter import Counter, counter_for

_LARGEST = 32 * files.MEBIBYTE
_FILES_KEPT = 1024


def tokens_in(path: Path, models: Mapping[str, float]) -> Range:
    """Returns the tokens that a mix of models counts in a file, or raises InputError."""
    with files.reading(path):
        changed = path.stat().st_mtime_ns
    ends = [0.0, 0.0, 0.0]
    for name, share in models.items():
        counter = counter_for(catalogue.resolve(name) if catalogue.is_listed(name) else None)
        tokens = share * _count(path.absolute(), changed, counter)
        ends = [end + tokens * factor for end, factor in zip(ends, counter.spread, strict=True)]
    return Range._make(ends)


@lru_cache(maxsize=_FILES_KEPT)
def _count(path: Path, changed: int, counter: Counter) -> float:
    """Counts a file once for each time that it was `changed`, since a search plans it often."""
    return counter.of_text(files.read_text(path, _LARGEST).replace("\r\n", "\n"))
