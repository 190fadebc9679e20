"""Lays the weighted matrix out as an operator whose columns are its shorter side."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lsa_dask.arrays import offsets_of
from lsa_dask.blocks import tall
from lsa_dask.blocks.operator import Operator, group_tiles
from lsa_dask.blocks.rearrange import append_column
from lsa_dask.blocks.sparse import Csc, Csr
from lsa_dask.blocks.tall import Tall
from lsa_dask.blocks.tiles import Tile, keep_tiles, keep_transposed
from lsa_dask.matrix.columns import non_empty
from lsa_dask.matrix.weighted import WeightedMatrix
from lsa_dask.runtime import Node, Runtime, Stream, task, tree


class Tiling(NamedTuple):
    """`squares` is ‖A‖²_F before any centring. `means` has the mean row, a chunk for each term partition."""

    operator: Operator
    squares: float
    means: Sequence[Node] | None = None


def tile_documents(matrix: WeightedMatrix, dtype: np.dtype, center: bool) -> Tiling:
    """A, with a tile for each shard."""
    runtime, n_terms = matrix.runtime, matrix.vocabulary.n_terms
    weighted = [matrix.rows(i, dtype) for i in range(len(matrix.shards))]
    rows = [task(getattr, node, "rows") for node in weighted]
    tiles, squares = keep_tiles(runtime, rows, [task(getattr, node, "squares") for node in weighted])
    if not center:
        return Tiling(Operator(runtime, tiles, n_terms, dtype), squares)
    groups = group_tiles(runtime, tiles, n_terms, dtype)
    sums = tree(tall.add, [task(_column_sums, Stream(group), n_terms) for group in groups])
    [mean] = runtime.persist([task(np.divide, sums, matrix.n_documents)])
    means = tall.rechunk(Tall([mean], [0, n_terms], 1), matrix.vocabulary.bounds).chunks
    flags = [task(_filled, tile.node) for tile in tiles]
    return Tiling(_shifted(runtime, tiles, n_terms, dtype, flags, mean), squares, means)


def tile_terms(matrix: WeightedMatrix, dtype: np.dtype, center: bool, k: int) -> Tiling:
    """Aᵀ, with a tile for each few partitions of the vocabulary."""
    runtime, vocabulary = matrix.runtime, matrix.vocabulary
    firsts = offsets_of([shard.n_rows for shard in matrix.shards]).tolist()
    weighted = [matrix.rows(i, dtype) for i in range(len(matrix.shards))]
    rows, sums = ([task(getattr, node, name) for node in weighted] for name in ("rows", "squares"))
    bounds = _tile_bounds(matrix, dtype, k)
    tiles, squares = keep_transposed(runtime, rows, firsts, bounds, vocabulary.n_cells, sums)
    if not center:
        return Tiling(Operator(runtime, tiles, matrix.n_rows, dtype), squares)
    filled = [task(non_empty, s.cells, kept) for s, kept in zip(matrix.shards, matrix.columns, strict=True)]
    means = [task(_row_means, tile.node, matrix.n_documents) for tile in tiles]
    flags, *means = runtime.persist([task(tall.concatenate, Stream(filled)), *means])
    operator = _shifted(runtime, tiles, matrix.n_rows, dtype, means, flags)
    return Tiling(operator, squares, tall.rechunk(Tall(means, bounds, 1), vocabulary.bounds).chunks)


def _tile_bounds(matrix: WeightedMatrix, dtype: np.dtype, k: int) -> list[int]:
    """Square tiles miss the cache least. A task must hold one, and its terms' vectors."""
    runtime, vocabulary = matrix.runtime, matrix.vocabulary
    nbytes = 2 * dtype.itemsize * max(vocabulary.n_terms * min(k, matrix.n_rows), 3 * vocabulary.n_cells)
    wanted = max(vocabulary.n_terms / matrix.n_rows, nbytes / runtime.piece_bytes)
    n_partitions = len(vocabulary.partitions)
    n_tiles = min(n_partitions, runtime.threads * math.ceil(wanted / runtime.threads))
    return [vocabulary.bounds[p] for p in tall.even_bounds(n_partitions, n_tiles)]


def _shifted(
    runtime: Runtime, tiles: Sequence[Tile], n_columns: int, dtype: np.dtype, u: Sequence[Node], v: Node
) -> Operator:
    rows = [task(append_column, tile.node, n_columns, part) for tile, part in zip(tiles, u, strict=True)]
    tiles, _ = keep_tiles(runtime, rows, spent=[tile.node for tile in tiles])
    return Operator(runtime, tiles, n_columns, dtype, shift=v)


def _filled(rows: Csr) -> np.ndarray:
    return rows.row_lengths > 0


def _column_sums(tiles: Iterable[Csr], n_columns: int) -> np.ndarray:
    sums = np.zeros(n_columns)
    for tile in tiles:
        sums += np.bincount(tile.indices, tile.data, n_columns)
    return sums


def _row_means(terms: Csc, n_documents: int) -> np.ndarray:
    return terms.row_sums() / n_documents
