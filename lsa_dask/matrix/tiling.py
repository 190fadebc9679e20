"""Lays the weighted matrix out as an operator whose columns are its shorter side."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lsa_dask.arrays import offsets_of
from lsa_dask.blocks import tall
from lsa_dask.blocks.operator import Operator, Tile
from lsa_dask.blocks.rearrange import append_column, transpose
from lsa_dask.blocks.sparse import Csr
from lsa_dask.blocks.tall import Tall
from lsa_dask.matrix.columns import Columns, non_empty
from lsa_dask.matrix.repartition import Piece, by_term
from lsa_dask.matrix.weighted import WeightedMatrix
from lsa_dask.matrix.weights import Weighted
from lsa_dask.runtime import Node, Runtime, Stream, task, tree


class Tiling(NamedTuple):
    """`squares` is ‖A‖²_F before any centring. `means` has the mean row, a chunk for each term partition."""

    operator: Operator
    squares: float
    means: Sequence[Node] | None = None


def is_wide(n_rows: int, n_terms: int) -> bool:
    """Whether a basis over documents saves more than transposing the matrix costs."""
    return n_terms > 1.5 * n_rows


def tile_documents(matrix: WeightedMatrix, dtype: np.dtype, center: bool) -> Tiling:
    """A, with a tile for each shard."""
    runtime, n_terms = matrix.runtime, matrix.vocabulary.n_terms
    weighted = [matrix.rows(i, dtype) for i in range(len(matrix.shards))]
    rows = [task(getattr, node, "rows") for node in weighted]
    tiles, squares = keep_tiles(runtime, rows, [task(getattr, node, "squares") for node in weighted])
    if not center:
        return Tiling(Operator(runtime, tiles, n_terms, dtype), squares)
    groups = Operator(runtime, tiles, n_terms, dtype).groups
    sums = tree(tall.add, [task(_column_sums, Stream(group), n_terms) for group in groups])
    [mean] = runtime.persist([task(np.divide, sums, matrix.n_documents)])
    means = tall.rechunk(Tall([mean], [0, n_terms], 1), matrix.vocabulary.bounds).chunks
    flags = [task(_filled, tile.node) for tile in tiles]
    return Tiling(_shifted(runtime, tiles, n_terms, dtype, flags, mean), squares, means)


def tile_terms(matrix: WeightedMatrix, dtype: np.dtype, center: bool) -> Tiling:
    """Aᵀ, with a tile for each partition of the vocabulary."""
    runtime, vocabulary = matrix.runtime, matrix.vocabulary
    firsts = offsets_of([shard.n_rows for shard in matrix.shards]).tolist()
    weighted = [matrix.rows(i, dtype, own_numbering=True) for i in range(len(matrix.shards))]
    pieces = [task(_transposed, *args) for args in zip(weighted, matrix.columns, firsts, strict=False)]
    pieces, squares = runtime.run(pieces, [task(getattr, node, "squares") for node in weighted])
    rows = by_term(runtime, pieces, vocabulary.bounds, vocabulary.n_cells * (4 + dtype.itemsize))
    tiles, _ = keep_tiles(runtime, rows, [], spent=pieces)
    if not center:
        return Tiling(Operator(runtime, tiles, matrix.n_rows, dtype), sum(squares))
    filled = [task(non_empty, s.cells, kept) for s, kept in zip(matrix.shards, matrix.columns, strict=True)]
    means = [task(_row_means, tile.node, matrix.n_documents) for tile in tiles]
    flags, *means = runtime.persist([task(tall.concatenate, Stream(filled)), *means])
    return Tiling(_shifted(runtime, tiles, matrix.n_rows, dtype, means, flags), sum(squares), means)


def keep_tiles(
    runtime: Runtime, rows: Sequence[Node], squares: Sequence[Node], spent: Iterable[Node] = ()
) -> tuple[list[Tile], float]:
    """Persist `Csr` nodes as tiles, and add up `squares` in the same graph."""
    kept, values = runtime.run(rows, [*(task(_size, node) for node in rows), *squares], spent)
    return [Tile(node, *size) for node, size in zip(kept, values, strict=False)], sum(values[len(kept) :])


def _shifted(
    runtime: Runtime, tiles: Sequence[Tile], n_columns: int, dtype: np.dtype, u: Sequence[Node], v: Node
) -> Operator:
    rows = [task(append_column, tile.node, n_columns, part) for tile, part in zip(tiles, u, strict=True)]
    tiles, _ = keep_tiles(runtime, rows, [], spent=[tile.node for tile in tiles])
    return Operator(runtime, tiles, n_columns, dtype, shift=v)


def _size(rows: Csr) -> tuple[int, int]:
    return rows.n_rows, len(rows.indices)


def _transposed(weighted: Weighted, columns: Columns, first_row: int) -> Piece:
    return columns, transpose(weighted.rows, len(columns.ids), first_row)


def _filled(rows: Csr) -> np.ndarray:
    return rows.row_lengths > 0


def _column_sums(tiles: Iterable[Csr], n_columns: int) -> np.ndarray:
    sums = np.zeros(n_columns)
    for tile in tiles:
        sums += np.bincount(tile.indices, tile.data, n_columns)
    return sums


def _row_means(terms: Csr, n_documents: int) -> np.ndarray:
    return terms.row_sums() / n_documents
