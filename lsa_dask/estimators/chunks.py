"""A caller's matrix as chunks of whole rows, and the sums over them that a fit needs."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import dask
import numpy as np
import scipy.sparse as sp
from dask.delayed import Delayed
from sklearn.utils import check_array

from lsa_dask.blocks.rearrange import sum_duplicates
from lsa_dask.blocks.sparse import Csr
from lsa_dask.errors import InputError
from lsa_dask.runtime import Node, Runtime, task

FLOATS = (np.float64, np.float32)
CHUNK_CELLS = 1 << 20


class Totals(NamedTuple):
    """By column, the number of cells and their sum; and the length of all cells as one vector."""

    counts: np.ndarray
    sums: np.ndarray
    norm: float


class Moments(NamedTuple):
    """Of each column of some rows: the mean, and the sum of squares about it."""

    n: int
    mean: np.ndarray
    squares: np.ndarray


def float_type(dtype: Any) -> np.dtype:
    return np.dtype(np.float32 if dtype == np.float32 else np.float64)


def split(runtime: Runtime, matrix: Any) -> list[Node]:
    """Chunks of about equal work, from a CSR matrix or an array in this process."""
    n_rows, n_columns = matrix.shape
    work = (matrix.indptr if sp.issparse(matrix) else n_columns * np.arange(n_rows + 1)).astype(np.int64)
    # Each chunk costs some arrays as long as a row.
    n_chunks = math.ceil(work[-1] / max(CHUNK_CELLS, 2 * n_columns))
    return [task(_rows, matrix, *rows) for rows in pairwise(cuts(work, n_chunks, runtime.threads))]


def cuts(offsets: np.ndarray, n_chunks: int, threads: int) -> list[int]:
    """The bounds of runs of rows with about as many cells each."""
    if n_chunks > 1:
        n_chunks = threads * math.ceil(n_chunks / threads)
    inner = np.searchsorted(offsets, np.linspace(0, offsets[-1], n_chunks + 1)[1:-1])
    return sorted({0, *inner.tolist(), len(offsets) - 1})


def check_shape(array: Any) -> None:
    if array.ndim != 2:
        raise InputError(f"Expected a 2D array, and this Dask array has {array.ndim} axes. Reshape it.")
    if math.isnan(array.shape[1]):
        raise InputError("The Dask array's number of columns is unknown. Call its compute_chunk_sizes().")


def row_blocks(array: Any) -> list[Delayed]:
    """A Dask array's blocks, with those of the same rows joined and checked."""
    join = dask.delayed(_joined)
    return [join(array.shape[1], float_type(array.dtype), *row) for row in array.to_delayed()]


def as_cells(chunk: Any) -> sp.csr_array:
    """Compressed rows, in which no cell is split in two."""
    chunk = sp.csr_array(chunk)
    indptr, indices, data = sum_duplicates(as_csr(chunk), chunk.shape[1])
    return sp.csr_array((data, indices, indptr.astype(chunk.indptr.dtype)), shape=chunk.shape)


def as_csr(chunk: Any) -> Csr:
    return Csr(
        chunk.indptr.astype(np.int64),
        np.ascontiguousarray(chunk.indices, np.int32),
        np.ascontiguousarray(chunk.data),
    )


def totals_of(cells: sp.csr_array) -> Totals:
    columns, data = cells.indices.astype(np.intp), cells.data.astype(np.float64)
    counts, sums = (np.bincount(columns, weights, cells.shape[1]) for weights in (None, data))
    peak = float(np.abs(data).max(initial=0)) or 1.0
    data /= peak  # or the squares could overflow
    return Totals(counts, sums, peak * math.sqrt(data @ data))


def add_totals(parts: Sequence[Totals]) -> Totals:
    counts, sums, norms = zip(*parts, strict=True)
    return Totals(np.sum(counts, axis=0), np.sum(sums, axis=0), math.hypot(*norms))


def project(chunk: Any, axes: np.ndarray) -> np.ndarray:
    """chunk · axes, in the chunk's precision."""
    return (chunk @ axes).astype(chunk.dtype, copy=False)


def moments_of(vectors: np.ndarray, unit: float) -> Moments:
    """In multiples of `unit`."""
    mean, squares = vectors.sum(axis=0, dtype=np.float64) / max(len(vectors), 1), np.zeros(vectors.shape[1])
    for start in range(0, len(vectors), step := 1024):
        slab = vectors[start : start + step] - mean
        slab /= unit
        squares += np.einsum("ij,ij->j", slab, slab)
    return Moments(len(vectors), mean / unit, squares)


def add_moments(parts: Sequence[Moments]) -> Moments:
    n = sum(part.n for part in parts)
    mean = np.sum([part.n * part.mean for part in parts], axis=0) / max(n, 1)
    return Moments(n, mean, np.sum([p.squares + p.n * (p.mean - mean) ** 2 for p in parts], axis=0))


def _rows(matrix: Any, start: int, stop: int) -> Any:
    if not sp.issparse(matrix):
        return matrix[start:stop]
    indptr, indices, data = Csr(matrix.indptr, matrix.indices, matrix.data).rows(start, stop)
    return sp.csr_array((data, indices, indptr), shape=(stop - start, matrix.shape[1]))


def _joined(n_columns: int, dtype: np.dtype, *blocks: Any) -> Any:
    blocks = tuple(
        check_array(
            block.tocsr() if hasattr(block, "tocsr") else block,  # pydata/sparse's too
            accept_sparse="csr",
            ensure_min_samples=0,
            ensure_min_features=0,
            input_name="X",
        ).astype(dtype, copy=False)
        for block in blocks
    )
    chunk = blocks[0] if len(blocks) == 1 else sp.hstack([sp.csr_array(b) for b in blocks], format="csr")
    if chunk.shape[1] != n_columns:
        raise InputError(
            f"The Dask array declares {n_columns:,} columns, and its chunks have {chunk.shape[1]:,}. "
            "Give map_blocks or from_delayed the chunks' true shape."
        )
    return chunk
