"""Kernels that multiply tall dense chunks, four panels at a time.

BLAS first copies its operands into another layout, which for a narrow block takes as long as the arithmetic.
These read a block where it lies, and each step asks for four numbers of the rows to come. Past the block's
end, that does nothing.
"""

from typing import Any

import numpy as np

from lsa_dask.blocks.panels import axpy, load, prefetch, store, zeros
from lsa_dask.jit import inline, kernel

_SLAB_ROWS = 128  # few enough to stay in the cache, and for their sums to lose nothing in float32


@inline
def _four(first: np.uint64, count: int) -> tuple[np.uint64, ...]:
    """Four places from `first`. Past the end, the last one is repeated."""
    last = np.uint64(count - 1)
    second, third, fourth = first + np.uint64(1), first + np.uint64(2), first + np.uint64(3)
    return first, min(second, last), min(third, last), min(fourth, last)


@kernel("out")
def add_product(
    start: np.ndarray, block: np.ndarray, factor: np.ndarray, out: np.ndarray, lanes: Any
) -> None:
    """out = start + block · factor."""
    for first in range(np.uint64(0), np.uint64(len(out)), np.uint64(4)):
        a, b, c, d = _four(first, len(out))
        for column in range(0, out.shape[1], len(lanes)):
            like = zeros(out, lanes)
            w, x = load(start, a, column, like), load(start, b, column, like)
            y, z = load(start, c, column, like), load(start, d, column, like)
            for i in range(np.uint64(len(factor))):
                row = load(factor, i, column, like)
                prefetch(block, a + np.uint64(16), np.uint64(4) * i, like)
                w, x = axpy(block[a, i], row, w), axpy(block[b, i], row, x)
                y, z = axpy(block[c, i], row, y), axpy(block[d, i], row, z)
            store(out, a, column, w)
            store(out, b, column, x)
            store(out, c, column, y)
            store(out, d, column, z)


@kernel("slab", "out")
def add_inner(block: np.ndarray, other: np.ndarray, slab: np.ndarray, out: np.ndarray, lanes: Any) -> None:
    """out += blockᵀ · other. `slab`, of out's shape and the blocks' type, takes a few rows' sums."""
    for start in range(0, len(block), _SLAB_ROWS):
        stop = min(start + _SLAB_ROWS, len(block))
        for first in range(np.uint64(0), np.uint64(len(out)), np.uint64(4)):
            a, b, c, d = _four(first, len(out))
            for column in range(0, out.shape[1], len(lanes)):
                w = x = y = z = zeros(other, lanes)
                ahead = first * np.uint64(_SLAB_ROWS)
                for i in range(np.uint64(start), np.uint64(stop)):
                    row = load(other, i, column, w)
                    prefetch(block, np.uint64(stop), ahead, w)
                    ahead += np.uint64(4)
                    w, x = axpy(block[i, a], row, w), axpy(block[i, b], row, x)
                    y, z = axpy(block[i, c], row, y), axpy(block[i, d], row, z)
                store(slab, a, column, w)
                store(slab, b, column, x)
                store(slab, c, column, y)
                store(slab, d, column, z)
        for place in range(np.uint64(out.size)):
            out.flat[place] += slab.flat[place]
