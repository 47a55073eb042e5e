"""How the inner loops are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, which lets numba leave out reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# numba checks only a kernel's own file before it reuses machine code. Kernels inline helpers
# from cache/, so its content is made part of their names.
_HELPERS = zlib.crc32(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("cache/*.py")))
)


def kernel(function: Function) -> Function:
    """A loop that Python calls. Its machine code is kept on disk."""
    function.__qualname__ += f"_{_HELPERS:08x}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder can be written, not even the user's cache
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A helper that only kernels call."""
    compile_it = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, compile_it(function))
