"""Kernels that multiply sparse rows by a dense block, a panel of its columns at a time."""

from typing import Any

import numpy as np

from lsa_dask.blocks.panels import axpy, load, prefetch, store, zeros
from lsa_dask.jit import inline, kernel

_LOOK_AHEAD = 128  # cells between asking for a block's row and using it; 16 would be a third slower


@inline
def _gather(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    row: int,
    block: np.ndarray,
    column: int,
    total: Any,
) -> Any:
    """total + A[row] · the panel of the block that starts at `column`."""
    last = np.uint64(len(indices) - 1)
    for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
        prefetch(block, indices[min(cell + np.uint64(_LOOK_AHEAD), last)], column, total)
        total = axpy(data[cell], load(block, indices[cell], column, total), total)
    return total


@inline
def _scatter(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    row: int,
    out: np.ndarray,
    column: int,
    source: Any,
) -> None:
    """Adds A[row]ᵀ · source to the panel of `out` that starts at `column`."""
    last = np.uint64(len(indices) - 1)
    for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
        prefetch(out, indices[min(cell + np.uint64(_LOOK_AHEAD), last)], column, source)
        target = indices[cell]
        store(out, target, column, axpy(data[cell], source, load(out, target, column, source)))


@kernel("out")
def multiply_rows(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, block: np.ndarray, out: np.ndarray, lanes: Any
) -> None:
    """out = A · block. `lanes` is a tuple as long as a panel is wide.

    The block's padding goes past the end of each row, where the next row overwrites it.
    """
    for row in range(len(indptr) - 1):
        for column in range(0, block.shape[1], len(lanes)):
            store(out, row, column, _gather(indptr, indices, data, row, block, column, zeros(block, lanes)))


@kernel("out")
def add_gram_product(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, block: np.ndarray, out: np.ndarray, lanes: Any
) -> None:
    """out += Aᵀ · A · block, in one read of A and without storing A · block. The block is one panel wide."""
    for row in range(len(indptr) - 1):
        total = _gather(indptr, indices, data, row, block, 0, zeros(block, lanes))
        _scatter(indptr, indices, data, row, out, 0, total)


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
    for row in range(len(numbers)):
        for column in range(0, block.shape[1], len(lanes)):
            source = load(block, numbers[row], column, zeros(block, lanes))
            prefetch(block, numbers[min(row + 16, len(numbers) - 1)], column, source)
            _scatter(indptr, indices, data, row, out, column, source)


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
    for row in range(len(numbers)):
        total = load(out, numbers[row], 0, zeros(out, lanes))
        prefetch(out, numbers[min(row + 16, len(numbers) - 1)], 0, total)
        store(out, numbers[row], 0, _gather(indptr, indices, data, row, block, 0, total))
