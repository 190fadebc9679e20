"""A run of a block's columns that stays in registers, and the operations that kernels have on it.

LLVM vectorises a loop over a block's columns, but keeps the running sums in memory. A `Panel` has a fixed
width, and LLVM maps it to whatever SIMD the processor has. Nothing here checks bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from lsa_dask.machine import emit_prefetch, emit_repeated, intrinsic

CACHE_LINE = 64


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


@intrinsic
def zeros(_: Any, block: Any, lanes: Any) -> Any:
    panel = Panel(block.dtype, len(lanes))
    return panel(block, lanes), lambda context, *_: context.get_value_type(panel)(None)


@intrinsic
def load(_: Any, block: Any, row: Any, column: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.bitcast(_address(context, builder, signature, args), args[3].type.as_pointer())
        return builder.load(pointer, align=1, typ=args[3].type)

    return like(block, row, column, like), emit


@intrinsic
def store(_: Any, block: Any, row: Any, column: Any, panel: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.bitcast(_address(context, builder, signature, args), args[3].type.as_pointer())
        builder.store(args[3], pointer, align=1)

    return types.none(block, row, column, panel), emit


@intrinsic
def axpy(_: Any, a: Any, x: Any, y: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        repeated = emit_repeated(builder, args[0], x.width)
        return builder.fadd(builder.fmul(repeated, args[1], flags=["contract"]), args[2], flags=["contract"])

    return y(x.dtype, x, y), emit


@intrinsic
def prefetch(_: Any, block: Any, row: Any, column: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        for offset in range(0, like.width * like.dtype.bitwidth // 8, CACHE_LINE):
            emit_prefetch(builder, builder.gep(start, [cgutils.int32_t(offset)]))

    return types.none(block, row, column, like), emit
