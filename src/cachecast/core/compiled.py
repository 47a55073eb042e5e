"""How the inner loops are compiled."""

import logging
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, which lets numba leave out reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# numba checks only a kernel's own file before it reuses machine code. Kernels inline helpers
# from cache/, so its content is made part of their names.
_HELPERS = zlib.crc32(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].glob("cache/*.py")))
)


class _Announcer(numba.core.event.Listener):  # type: ignore[misc]
    """Says once that the wait is for the compiler."""

    said = False

    def on_start(self, event: Any) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith("cachecast."):
            self.said = True
            logging.getLogger("cachecast").info("Compiling for this machine; later runs skip this.")

    def on_end(self, event: Any) -> None:
        pass


numba.core.event.register("numba:compile", _Announcer())


def kernel(function: Function) -> Function:
    """A loop that Python calls. Its machine code is kept on disk."""
    function.__qualname__ += f"_{_HELPERS:08x}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder can be written, not even the user's cache
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """In a kernel, `prefetch(array, index)` starts to fetch an element that is needed soon."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        fetch = numba.core.cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        # For a read, to be kept in every level of the processor's cache, of data.
        builder.call(fetch, [address, number(0), number(3), number(1)])

    return numba.void(array, index), generate


def inline(function: Function) -> Function:
    """A helper that only kernels call."""
    compile_it = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, compile_it(function))
