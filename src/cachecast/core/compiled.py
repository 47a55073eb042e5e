"""How the inner loops are compiled."""

import logging
import re
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir

from cachecast.core.indexing import Compiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, which lets numba leave out reference counting.
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": Compiler,
}
_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from cachecast\b([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compiles a loop that Python calls, and keeps its machine code on disk.

    Its indexes are not checked, and must not be negative: see core/indexing.py.
    """
    # numba checks only a kernel's own file before it reuses machine code, though helpers and
    # constants from other files are compiled in. So their content is made part of its name.
    function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename)):08x}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder can be written, not even the user's cache
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compiles a helper that only kernels call."""
    compile_it = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, compile_it(function))


def _fingerprint(file: Path) -> int:
    """Returns a checksum of a module and of all that it imports from this package."""
    checksums: dict[Path, bytes] = {}
    waiting = [file]
    while waiting:
        module = waiting.pop()
        if module not in checksums:
            checksums[module], imported = _checksum_and_imports(module)
            waiting += imported
    return zlib.crc32(b"".join(checksums.values()))


@cache
def _checksum_and_imports(file: Path) -> tuple[bytes, list[Path]]:
    """Returns the checksum of a module alone, and the files of this package that it imports."""
    source = file.read_bytes()
    imported = []
    for module, names in _IMPORT.findall(source):
        path = _PACKAGE.joinpath(*module.decode().split("."))
        if path.is_dir():
            imported += [_file_of(path, name) for name in re.findall(r"\w+", names.decode())]
        else:
            imported.append(path.with_suffix(".py"))
    return zlib.crc32(source).to_bytes(4), imported


def _file_of(folder: Path, name: str) -> Path:
    """Returns the package's module of this name, or its `__init__.py` if there is none."""
    module = folder / f"{name}.py"
    if module.is_file():
        return module
    return folder / "__init__.py"


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """In a kernel, `prefetch(array, index)` starts to fetch an element that is needed soon."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        """Emits a call of LLVM's prefetch on the address of the element."""
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pointer = ir.IntType(8).as_pointer()
        int32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, int32, int32, int32])
        fetch = numba.core.cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        for_reading, in_every_cache_level, as_data = int32(0), int32(3), int32(1)
        builder.call(fetch, [address, for_reading, in_every_cache_level, as_data])

    return numba.void(array, index), generate


class _Announcer(numba.core.event.Listener):  # type: ignore[misc]
    """Says once that the wait is for the compiler."""

    said = False

    def on_start(self, event: Any) -> None:
        is_ours = event.data["dispatcher"].py_func.__module__.startswith("cachecast.")
        if is_ours and not self.said:
            self.said = True
            logging.getLogger("cachecast").info("Compiling for this machine; later runs skip this.")

    def on_end(self, event: Any) -> None:
        pass


numba.core.event.register("numba:compile", _Announcer())
