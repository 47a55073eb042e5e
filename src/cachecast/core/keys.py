"""A prefix is named by a 64-bit key, made from its parent's key and its last content."""

import hashlib
from typing import Any

import numpy as np

_ODD = np.uint64(0x9E3779B97F4A7C15)
_OTHER = np.uint64(0xBF58476D1CE4E5B9)
_HALF = np.uint64(32)


def mix(parent: Any, content: Any) -> Any:
    """For arrays of uint64, and for single values inside a kernel."""
    key = (parent * _OTHER + content) * _ODD
    key = (key ^ (key >> _HALF)) * _OTHER
    return key ^ (key >> _HALF)


def named(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())
