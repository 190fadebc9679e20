"""Kernels that multiply sparse or dense rows by a dense block, a panel of its columns at a time."""

from typing import Any

import numpy as np

from lsa_dask.blocks.panels import axpy, load, prefetch, store, zeros
from lsa_dask.jit import kernel

_LOOK_AHEAD = 128  # cells between asking for a block's row and using it; 16 would be a third slower


@kernel("out")
def multiply_rows(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, block: np.ndarray, out: np.ndarray, lanes: Any
) -> None:
    """out = A · block, less the block's padding. `lanes` is a tuple as long as a panel is wide."""
    last = np.uint64(max(len(indices) - 1, 0))
    padded = np.empty((1, block.shape[1]), block.dtype)
    for row in range(len(indptr) - 1):
        for column in range(0, block.shape[1], len(lanes)):
            total = zeros(block, lanes)
            for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                prefetch(block, indices[min(cell + np.uint64(_LOOK_AHEAD), last)], column, total)
                total = axpy(data[cell], load(block, indices[cell], column, total), total)
            store(padded, 0, column, total)
        for column in range(out.shape[1]):
            out[row, column] = padded[0, column]


@kernel("out")
def add_gram_product(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, block: np.ndarray, out: np.ndarray, lanes: Any
) -> None:
    """out += Aᵀ · A · block, in one read of A and without storing A · block. The block is one panel wide."""
    last = np.uint64(max(len(indices) - 1, 0))
    for row in range(len(indptr) - 1):
        start, stop = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        total = zeros(block, lanes)
        for cell in range(start, stop):
            prefetch(block, indices[min(cell + np.uint64(_LOOK_AHEAD), last)], 0, total)
            total = axpy(data[cell], load(block, indices[cell], 0, total), total)
        for cell in range(start, stop):
            prefetch(out, indices[min(cell + np.uint64(_LOOK_AHEAD), last)], 0, total)
            target = indices[cell]
            store(out, target, 0, axpy(data[cell], total, load(out, target, 0, total)))


@kernel("out")
def scatter_rows(
    numbers: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    block: np.ndarray,
    out: np.ndarray,
    lanes: Any,
) -> None:
    """out += Aᵀ · block[numbers]. The block's padding, which is zero, is added past the end of each row."""
    last, last_row = np.uint64(max(len(indices) - 1, 0)), len(numbers) - 1
    for row in range(len(numbers)):
        for column in range(0, block.shape[1], len(lanes)):
            source = load(block, numbers[row], column, zeros(block, lanes))
            prefetch(block, numbers[min(row + 16, last_row)], column, source)
            for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                prefetch(out, indices[min(cell + np.uint64(_LOOK_AHEAD), last)], column, source)
                target = indices[cell]
                store(out, target, column, axpy(data[cell], source, load(out, target, column, source)))


@kernel("out")
def gather_rows(
    numbers: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    block: np.ndarray,
    out: np.ndarray,
    lanes: Any,
) -> None:
    """out[numbers] += A · block. The block is one panel wide."""
    last, last_row = np.uint64(max(len(indices) - 1, 0)), len(numbers) - 1
    for row in range(len(numbers)):
        total = load(out, numbers[row], 0, zeros(out, lanes))
        prefetch(out, numbers[min(row + 16, last_row)], 0, total)
        for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            prefetch(block, indices[min(cell + np.uint64(_LOOK_AHEAD), last)], 0, total)
            total = axpy(data[cell], load(block, indices[cell], 0, total), total)
        store(out, numbers[row], 0, total)


@kernel("out")
def add_dense_product(
    start: np.ndarray, block: np.ndarray, factor: np.ndarray, out: np.ndarray, lanes: Any
) -> None:
    """out = start + block · factor. For a narrow block this is twice as fast as BLAS and a sum."""
    last = np.uint64(max(len(out) - 1, 0))
    for a in range(np.uint64(0), np.uint64(len(out)), np.uint64(4)):
        b, c, d = min(a + np.uint64(1), last), min(a + np.uint64(2), last), min(a + np.uint64(3), last)
        for column in range(0, out.shape[1], len(lanes)):
            like = zeros(out, lanes)
            prefetch(block, min(a + np.uint64(32), last), 0, like)
            w, x = load(start, a, column, like), load(start, b, column, like)
            y, z = load(start, c, column, like), load(start, d, column, like)
            for i in range(np.uint64(len(factor))):
                row = load(factor, i, column, like)
                w, x = axpy(block[a, i], row, w), axpy(block[b, i], row, x)
                y, z = axpy(block[c, i], row, y), axpy(block[d, i], row, z)
            store(out, a, column, w)
            store(out, b, column, x)
            store(out, c, column, y)
            store(out, d, column, z)
