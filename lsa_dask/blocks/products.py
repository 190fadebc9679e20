"""Kernels that multiply CSR rows by a dense block.

LLVM vectorises a loop over a block's columns, but keeps the running sums in memory. So these kernels
name their vectors: a `Panel` is a fixed run of columns that stays in registers, and LLVM maps it to
whatever SIMD the processor has. The intrinsics live here because this file alone keys numba's cache.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from lsa_dask.jit import kernel

_intrinsic: Any = intrinsic  # its type hints do not know that callers leave out the first argument
_LOOK_AHEAD = 16  # cells between asking for a block's row and using it


class Panel(types.Type):
    def __init__(self, dtype: types.Float, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Panel({dtype}, {width})")


@register_model(Panel)
class _PanelModel(models.PrimitiveModel):
    def __init__(self, manager: Any, panel: Panel) -> None:
        super().__init__(manager, panel, ir.VectorType(manager[panel.dtype].get_value_type(), panel.width))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Of block[row, column], which are the first three arguments."""
    block = context.make_array(signature.args[0])(context, builder, args[0])
    index = [context.cast(builder, args[i], signature.args[i], types.intp) for i in (1, 2)]
    return cgutils.get_item_pointer(context, builder, signature.args[0], block, index)


@_intrinsic
def _zeros(_: Any, block: Any, lanes: Any) -> Any:
    panel = Panel(block.dtype, len(lanes))
    return panel(block, lanes), lambda context, *_: context.get_value_type(panel)(None)


@_intrinsic
def _load(_: Any, block: Any, row: Any, column: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.bitcast(_address(context, builder, signature, args), args[3].type.as_pointer())
        return builder.load(pointer, align=1, typ=args[3].type)

    return like(block, row, column, like), emit


@_intrinsic
def _store(_: Any, block: Any, row: Any, column: Any, panel: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.bitcast(_address(context, builder, signature, args), args[3].type.as_pointer())
        builder.store(args[3], pointer, align=1)

    return types.none(block, row, column, panel), emit


@_intrinsic
def _axpy(_: Any, a: Any, x: Any, y: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[1].type
        first = builder.insert_element(vector(None), args[0], ir.IntType(32)(0))
        repeated = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))
        return builder.fadd(builder.fmul(repeated, args[1], flags=["contract"]), args[2], flags=["contract"])

    return y(x.dtype, x, y), emit


@_intrinsic
def _prefetch(_: Any, block: Any, row: Any, column: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        i32, pointer = ir.IntType(32), cgutils.voidptr_t
        start = builder.bitcast(_address(context, builder, signature, args), pointer)
        prefetch = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(ir.VoidType(), [pointer, i32, i32, i32]), "llvm.prefetch.p0"
        )
        for offset in range(0, like.width * like.dtype.bitwidth // 8, 64):
            builder.call(prefetch, [builder.gep(start, [i32(offset)]), i32(0), i32(3), i32(1)])

    return types.none(block, row, column, like), emit


@kernel("out")
def multiply_rows(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, block: np.ndarray, out: np.ndarray, lanes: Any
) -> None:
    """out = A · block, less the block's padding. `lanes` is a tuple as long as a panel is wide."""
    last = np.uint64(max(len(indices) - 1, 0))
    padded = np.empty((1, block.shape[1]), block.dtype)
    for row in range(len(indptr) - 1):
        for column in range(0, block.shape[1], len(lanes)):
            total = _zeros(block, lanes)
            for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                _prefetch(block, indices[min(cell + np.uint64(_LOOK_AHEAD), last)], column, total)
                total = _axpy(data[cell], _load(block, indices[cell], column, total), total)
            _store(padded, 0, column, total)
        for column in range(out.shape[1]):
            out[row, column] = padded[0, column]


@kernel("out")
def add_gram_product(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, block: np.ndarray, out: np.ndarray, lanes: Any
) -> None:
    """out += Aᵀ · A · block, in one read of A and without storing A · block."""
    last = np.uint64(max(len(indices) - 1, 0))
    for row in range(len(indptr) - 1):
        start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        for column in range(0, block.shape[1], len(lanes)):
            total = _zeros(block, lanes)
            for cell in range(start, stop):
                _prefetch(block, indices[min(cell + np.uint64(_LOOK_AHEAD), last)], column, total)
                total = _axpy(data[cell], _load(block, indices[cell], column, total), total)
            for cell in range(start, stop):
                _prefetch(out, indices[min(cell + np.uint64(_LOOK_AHEAD), last)], column, total)
                target = indices[cell]
                _store(out, target, column, _axpy(data[cell], total, _load(out, target, column, total)))
