"""Machine operations that numba lacks, in portable LLVM: each CPU gets the vector code that it has.

Positions are in bytes. A word is a little-endian int64, and a mask has one bit for each byte of a block.
NUMBA_BOUNDSCHECK covers these too.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

BLOCK = 64

intrinsic: Any = extending.intrinsic  # its own type would have callers pass the typing context

_BYTE, _INT, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_BYTES, _BITS = ir.VectorType(_BYTE, BLOCK), ir.VectorType(ir.IntType(1), BLOCK)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, at: Any, to: Any, size: Any) -> Any:
    view = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        end = builder.add(at, _WORD(size) if isinstance(size, int) else size)
        for byte in (at, builder.sub(end, _WORD(1))):
            cgutils.do_boundscheck(context, builder, byte, builder.mul(view.nitems, view.itemsize))
    return builder.bitcast(builder.gep(builder.bitcast(view.data, _BYTE.as_pointer()), [at]), to.as_pointer())


def emit_repeated(builder: Any, value: Any, count: int) -> Any:
    """A vector that has this value in each place."""
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, count)(None))


def emit_prefetch(builder: Any, pointer: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [pointer, _INT(0), _INT(3), _INT(1)])  # for reading, to keep, data


def _each(builder: Any, value: Any) -> Any:
    return emit_repeated(builder, builder.trunc(value, _BYTE), BLOCK)


def _between(builder: Any, block: Any, low: Any, high: Any) -> Any:
    above = builder.sub(block, _each(builder, low))
    return builder.icmp_unsigned("<=", above, _each(builder, builder.sub(high, low)))


@intrinsic
def borrow(_: Any, array: Any) -> Any:
    """A kernel's argument without its reference count, which each helper would update atomically."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        view.meminfo = cgutils.get_null_value(view.meminfo.type)
        return view._getvalue()

    return array(array), build


@intrinsic
def load(_: Any, data: Any, at: Any) -> Any:
    """The word that starts at this byte."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, data, args[0], args[1], _WORD, 8), align=1)

    return types.int64(data, types.int64), build


@intrinsic
def store(_: Any, data: Any, at: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _pointer(context, builder, data, args[0], args[1], _WORD, 8), align=1)

    return types.void(data, types.int64, types.int64), build


@intrinsic
def between(_: Any, data: Any, at: Any, low: Any, high: Any) -> Any:
    """The mask of a block's bytes that lie from `low` to `high`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = builder.load(_pointer(context, builder, data, args[0], args[1], _BYTES, BLOCK), align=1)
        return builder.bitcast(_between(builder, block, args[2], args[3]), _WORD)

    return types.int64(data, types.int64, types.int64, types.int64), build


@intrinsic
def copy_lower(_: Any, out: Any, to: Any, data: Any, at: Any, mask: Any) -> Any:
    """Copy a block with A to Z in lower case, and with zero for the bytes outside the mask."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = builder.load(_pointer(context, builder, data, args[2], args[3], _BYTES, BLOCK), align=1)
        upper = _between(builder, block, _WORD(ord("A")), _WORD(ord("Z")))
        block = builder.select(upper, builder.or_(block, _each(builder, _WORD(0x20))), block)
        block = builder.select(builder.bitcast(args[4], _BITS), block, _BYTES(None))
        builder.store(block, _pointer(context, builder, out, args[0], args[1], _BYTES, BLOCK), align=1)

    return types.void(out, types.int64, data, types.int64, types.int64), build


@intrinsic
def prefetch(_: Any, data: Any, at: Any) -> Any:
    """Start to bring this byte into the cache."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emit_prefetch(builder, _pointer(context, builder, data, args[0], args[1], _BYTE, 1))

    return types.void(data, types.int64), build


@intrinsic
def lowest(_: Any, mask: Any) -> Any:
    """The place of the lowest set bit, or 64."""
    return types.int64(types.int64), lambda c, builder, s, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def ones(_: Any, mask: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.int64), lambda c, builder, s, args: builder.ctpop(args[0])


@intrinsic
def mix(_: Any, left: Any, right: Any) -> Any:
    """Hash two words: the halves of their 128-bit product, XORed."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.IntType(128)
        salts = (0x2545F4914F6CDD1D, 0x61C8864680B583EB)
        factors = [builder.zext(builder.xor(a, _WORD(s)), wide) for a, s in zip(args, salts, strict=True)]
        product = builder.mul(*factors)
        return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), _WORD)

    return types.int64(types.int64, types.int64), build


@intrinsic
def address(_: Any, data: Any) -> Any:
    """Where an array starts in memory."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(context.make_array(data)(context, builder, args[0]).data, _WORD)

    return types.int64(data), build


@intrinsic
def copy(_: Any, out: Any, to: Any, source: Any, size: Any) -> Any:
    """Copy bytes from an address."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.if_then(builder.icmp_signed(">", args[3], _WORD(0))):
            target = _pointer(context, builder, out, args[0], args[1], _BYTE, args[3])
            cgutils.raw_memcpy(builder, target, builder.inttoptr(args[2], target.type), args[3], 1)

    return types.void(out, types.int64, types.int64, types.int64), build


def _call(builder: Any, function: Any, result: Any, args: list[Any]) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(builder.inttoptr(function, kind.as_pointer()), args)


@intrinsic
def call_for_pointer(_: Any, function: Any, first: Any, second: Any, third: Any) -> Any:
    """Call a C `void *function(void *, void *, int)`. All pointers are given as addresses."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, args[0], _WORD, [args[1], args[2], builder.trunc(args[3], _INT)])

    return types.int64(*[types.int64] * 4), build


@intrinsic
def call_for_int(_: Any, function: Any, first: Any) -> Any:
    """Call a C `int function(void *)`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sext(_call(builder, args[0], _INT, [args[1]]), _WORD)

    return types.int64(types.int64, types.int64), build
