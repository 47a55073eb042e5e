"""64-bit keys. A prefix's key is made from its parent's key and from its last content."""

import hashlib
from typing import Any

import numpy as np

_ODD = np.uint64(0x9E3779B97F4A7C15)
_OTHER_ODD = np.uint64(0xBF58476D1CE4E5B9)
_HALF = np.uint64(32)


def mix(parent: Any, content: Any) -> Any:
    """Returns the key of a pair. It takes arrays of uint64, or single values inside a kernel."""
    key = (parent * _OTHER_ODD + content) * _ODD
    key = (key ^ (key >> _HALF)) * _OTHER_ODD
    return key ^ (key >> _HALF)


def named(text: str) -> int:
    """Returns the key of a name, which is the same in every process."""
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8)
    return int.from_bytes(digest.digest())
