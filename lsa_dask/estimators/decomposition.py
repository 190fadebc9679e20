"""The truncated SVD of a matrix in chunks of rows: lays it out for the solver, and gathers the components."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from lsa_dask.arrays import offsets_of
from lsa_dask.blocks.operator import Operator
from lsa_dask.blocks.sparse import Csr
from lsa_dask.blocks.tiles import is_wide, keep_tiles, keep_transposed
from lsa_dask.errors import InputError
from lsa_dask.estimators import chunks
from lsa_dask.estimators.chunks import Totals
from lsa_dask.linalg.signs import leaders_of, least_of, peaks_of, signs_of
from lsa_dask.linalg.svd import truncated_svd
from lsa_dask.runtime import Node, Runtime, constant, task, tree
from lsa_dask.settings import Settings


class Surveyed(NamedTuple):
    """Kept chunks of compressed rows, the row at which each starts, and their totals."""

    cells: list[Node]
    bounds: list[int]
    totals: Totals


class Decomposition(NamedTuple):
    """`axes` has a row for each of the matrix's columns, and k columns: zeros beyond `len(values)`."""

    values: np.ndarray
    axes: np.ndarray
    passes: int
    error: float


def survey(runtime: Runtime, parts: Sequence[Any]) -> Surveyed:
    """The one read of the caller's chunks."""
    cells = [task(chunks.as_cells, part) for part in parts]
    totals = tree(chunks.add_totals, [task(chunks.totals_of, node) for node in cells])
    cells, [found, *shapes] = runtime.run(cells, [totals, *(task(np.shape, node) for node in cells)])
    bounds = offsets_of([shape[0] for shape in shapes]).tolist()
    if not bounds[-1]:
        raise InputError("The matrix has no rows. Pass at least one.")
    return Surveyed(cells, bounds, found)


def decompose(runtime: Runtime, matrix: Surveyed, settings: Settings, dtype: np.dtype) -> Decomposition:
    counts, n_rows = matrix.totals.counts, matrix.bounds[-1]
    axes = np.zeros((len(counts), settings.k), dtype)
    if not matrix.totals.norm:
        return Decomposition(np.zeros(0), axes, 0, 0.0)
    # The fullest columns first, which keeps the products in cache; empty ones, as hashing leaves, not at all.
    used = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    numbers = np.full(len(counts), -1, np.int32)
    numbers[used] = np.arange(len(used))
    # XᵀX squares the cells, and its residuals square them again. A power of two changes no digit.
    exponent = math.frexp(matrix.totals.norm)[1]
    transposed = is_wide(n_rows, len(used))

    def build(precision: np.dtype) -> Operator:
        shared = constant(numbers)
        rows = [task(_renumbered, node, shared, exponent, precision) for node in matrix.cells]
        if not transposed:
            return Operator(runtime, keep_tiles(runtime, rows)[0], len(used), precision)
        offsets = offsets_of(counts[used])
        bounds = chunks.cuts(offsets, math.ceil(offsets[-1] / chunks.CHUNK_CELLS), runtime.threads)
        tiles, _ = keep_transposed(runtime, rows, matrix.bounds, bounds, offsets[-1])
        return Operator(runtime, tiles, n_rows, precision)

    svd = truncated_svd(build, int(counts.sum()), settings.k, settings.tol, settings.seed)
    found = svd.left() if transposed else svd.right
    blocks = runtime.compute(found.chunks)
    signs = _signs(blocks, np.split(used, found.bounds[1:-1]))
    for start, block in zip(found.bounds, blocks, strict=False):
        axes[used[start : start + len(block)], : len(signs)] = block * signs
    return Decomposition(np.ldexp(svd.values, exponent), axes, svd.passes, svd.error)


def _signs(blocks: Sequence[np.ndarray], columns: Sequence[np.ndarray]) -> np.ndarray:
    """A column's name is its number."""
    least = least_of(peaks := list(map(peaks_of, blocks)))
    parts = zip(blocks, peaks, columns, strict=True)
    leaders = [leaders_of(block, peak, least, names.take) for block, peak, names in parts]
    return signs_of(leaders, len(least)).astype(blocks[0].dtype)


def _renumbered(cells: sp.csr_array, numbers: np.ndarray, exponent: int, dtype: np.dtype) -> Csr:
    data = np.ldexp(cells.data.astype(np.float64, copy=False), -exponent).astype(dtype, copy=False)
    return Csr(cells.indptr.astype(np.int64), numbers.take(cells.indices), data)
