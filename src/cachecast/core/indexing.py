"""A compiler for kernels in which an index never counts from the end.

numba tests the sign of each index at each use, which takes a fifth of the time of our loops. Here a
negative index is out of bounds like any other, which NUMBA_BOUNDSCHECK=1 reports. Slices and
constants such as `times[-1]` keep their usual meaning.
"""

from typing import Any

from numba.core import compiler, compiler_machinery, ir, typed_passes, types
from numba.core.types import containers


def _is_indexing(node: Any) -> bool:
    """Returns whether a step of numba's code gets or sets an item whose index is not constant."""
    return isinstance(node, ir.SetItem) or (isinstance(node, ir.Expr) and node.op == "getitem")


def _unsigned(index: Any) -> Any:
    """Returns the type of an index, with unsigned numbers in place of the signed ones."""
    if isinstance(index, containers.BaseTuple):
        return containers.Tuple([_unsigned(each) for each in index])
    if isinstance(index, types.Integer) and not isinstance(index, types.IntegerLiteral):
        return types.uintp
    return index


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignedIndexes(compiler_machinery.FunctionPass):  # type: ignore[misc]
    _name = "cachecast_unsigned_indexes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        """Has each index of an array cast to an unsigned number, for which numba needs no test."""
        for node, signature in list(state.calltypes.items()):
            if _is_indexing(node) and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                del state.calltypes[node]  # it refuses to overwrite
                state.calltypes[node] = signature.replace(args=(array, _unsigned(index), *value))
        return True


class Compiler(compiler.CompilerBase):  # type: ignore[misc]
    """numba's own compiler, with that one pass more."""

    def define_pipelines(self) -> list[Any]:
        """Returns the passes, as the only way to compile."""
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_UnsignedIndexes, typed_passes.NoPythonSupportedFeatureValidation)
        passes.finalize()
        return [passes]
