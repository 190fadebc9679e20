"""One chunk of a sparse matrix, and its products with dense blocks."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from lsa_dask.blocks import products

_CACHE_LINE = 64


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


def padded_width(width: int, dtype: DTypeLike) -> int:
    """The next width at which a row is a whole number of cache lines."""
    step = _CACHE_LINE // np.dtype(dtype).itemsize
    return -(-width // step) * step


def padded_zeros(n_rows: int, width: int, dtype: DTypeLike) -> np.ndarray:
    """A block for the products: each row starts on a cache line, so none is fetched in more than it needs."""
    shape = n_rows, padded_width(width, dtype)
    size = shape[0] * shape[1] * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.__array_interface__["data"][0] % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def multiply(matrix: Csr, block: np.ndarray, width: int) -> np.ndarray:
    """matrix · block[:, :width], for a padded block."""
    out = np.empty((matrix.n_rows, width), block.dtype)
    products.multiply_rows(*matrix, block, out, _lanes(block))
    return out


def gram_product(tiles: Iterable[Csr], block: np.ndarray) -> np.ndarray:
    """Σ tileᵀ · tile · block, for a padded block."""
    block, out = _aligned(block), padded_zeros(len(block), block.shape[1], block.dtype)
    for tile in tiles:
        products.add_gram_product(*tile, block, out, _lanes(block))
    return out


def _aligned(block: np.ndarray) -> np.ndarray:
    """A block that came from another worker starts anywhere, and a row would span one more cache line."""
    if block.__array_interface__["data"][0] % _CACHE_LINE == 0:
        return block
    copy = padded_zeros(len(block), block.shape[1], block.dtype)
    copy[:] = block
    return copy


def _lanes(block: np.ndarray) -> tuple[int, ...]:
    # Two cache lines at a time are a quarter faster than one. More gain nothing.
    lines = 1 if block.shape[1] * block.itemsize % (2 * _CACHE_LINE) else 2
    return (0,) * (lines * _CACHE_LINE // block.itemsize)
