"""One chunk of a sparse matrix, and its products with dense blocks."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from lsa_dask.blocks import products
from lsa_dask.blocks.carry import Carry
from lsa_dask.blocks.panels import CACHE_LINE
from lsa_dask.runtime.scratch import scratch

_fresh = partial(np.empty, dtype=np.uint8)


class Csr(NamedTuple):
    """Compressed rows: int64 `indptr`, int32 `indices` in any order within a row, and `data`."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1

    @property
    def row_lengths(self) -> np.ndarray:
        return self.indptr[1:] - self.indptr[:-1]

    def row_sums(self) -> np.ndarray:
        """In float64."""
        sums, filled = np.zeros(self.n_rows), self.row_lengths > 0
        sums[filled] = np.add.reduceat(self.data, self.indptr[:-1][filled], dtype=np.float64)
        return sums

    def rows(self, start: int, stop: int) -> "Csr":
        cells = slice(self.indptr[start], self.indptr[stop])
        return Csr(self.indptr[start : stop + 1] - cells.start, self.indices[cells], self.data[cells])

    def copy(self) -> "Csr":
        """Of a part, so that the whole can be freed or unmapped."""
        return Csr(*(array.copy() for array in self))


class Csc(NamedTuple):
    """Compressed columns: `columns` has a row for each column that `numbers` names, and the rest are empty.

    A tile of terms stays in this form, so that its products go through the documents in order.
    """

    numbers: np.ndarray
    columns: Csr
    n_rows: int

    def row_sums(self) -> np.ndarray:
        return np.bincount(self.columns.indices, self.columns.data, self.n_rows)


def padded_width(width: int, dtype: DTypeLike) -> int:
    """The next width at which a row is a whole number of cache lines."""
    step = CACHE_LINE // np.dtype(dtype).itemsize
    return -(-width // step) * step


def padded_zeros(n_rows: int, width: int, dtype: DTypeLike) -> np.ndarray:
    """A block for the products: each row starts on a cache line, so none is fetched in more than it needs."""
    return aligned((n_rows, padded_width(width, dtype)), dtype, partial(np.zeros, dtype=np.uint8))


def aligned(
    shape: tuple[int, ...], dtype: DTypeLike, allocate: Callable[[int], np.ndarray] = _fresh
) -> np.ndarray:
    """An array that starts on a cache line, in bytes from `allocate`."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = allocate(size + CACHE_LINE)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def panel_width(width: int, dtype: DTypeLike) -> int:
    """Columns for one sweep of a kernel. Two cache lines beat twice one, and more overflow the cache."""
    return min(padded_width(width, dtype), 2 * padded_width(1, dtype))


def multiply(matrix: Csr | Csc, block: np.ndarray, width: int) -> np.ndarray:
    """matrix · block[:, :width], for a padded block."""
    lanes = (0,) * math.gcd(block.shape[1], panel_width(block.shape[1], block.dtype))
    spare_rows = block.shape[1] // max(width, 1)  # for the padding
    out = aligned((matrix.n_rows + spare_rows, width), block.dtype)[: matrix.n_rows]
    if isinstance(matrix, Csr):
        products.multiply_rows(*matrix, block, out, lanes)
    else:
        out.fill(0)  # a page of `np.zeros` that is read first would fault twice
        carry, (indptr, indices, data) = Carry(out[None]), matrix.columns
        for start, stop in carry.runs(indptr, indices):
            numbers, run = matrix.numbers[start:stop], indptr[start : stop + 1]
            products.scatter_rows(numbers, run, indices, data, block, out, lanes)
        carry.put_back()
    return out


def gram_product(tiles: Iterable[Csr | Csc], panels: np.ndarray) -> np.ndarray:
    """Σ tileᵀ · tile · panel, for each of a stack of panels, in one read of the tiles."""
    panels, lanes = _realigned(panels), (0,) * panels.shape[2]
    out = aligned(panels.shape, panels.dtype, scratch.lend)
    out.fill(0)
    carry = Carry(out)
    for tile in tiles:
        if isinstance(tile, Csr):
            for start, stop in carry.runs(tile.indptr, tile.indices):
                run = tile.indptr[start : stop + 1]
                for panel, sums in zip(panels, out, strict=True):
                    products.add_gram_product(run, tile.indices, tile.data, panel, sums, lanes)
        else:
            for panel, sums in zip(panels, out, strict=True):
                products.gather_rows(
                    tile.numbers, *tile.columns, multiply(tile, panel, len(lanes)), sums, lanes
                )
    carry.put_back()
    return out


def _realigned(block: np.ndarray) -> np.ndarray:
    """A block that came from another worker starts anywhere, and a row would span one more cache line."""
    if block.ctypes.data % CACHE_LINE == 0:
        return block
    copy = aligned(block.shape, block.dtype)
    copy[:] = block
    return copy
