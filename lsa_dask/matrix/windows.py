"""The terms × terms matrix of how often two terms stand near each other."""

import numpy as np

from lsa_dask.arrays import offsets_of
from lsa_dask.blocks.operator import Operator
from lsa_dask.blocks.sparse import Csr
from lsa_dask.blocks.tall import concatenate
from lsa_dask.blocks.tiles import keep_tiles
from lsa_dask.jit import kernel
from lsa_dask.matrix.columns import Columns, own_numbers
from lsa_dask.matrix.repartition import Piece, by_term
from lsa_dask.matrix.tiling import Tiling
from lsa_dask.matrix.weighted import WeightedMatrix
from lsa_dask.runtime import Stream, task


def tile_windows(matrix: WeightedMatrix, dtype: np.dtype, window: int, weight: str) -> Tiling:
    """Pairs are kept terms of one row, at most `window` kept terms apart. Each counts in both orders."""
    runtime, bounds, n_terms = matrix.runtime, matrix.vocabulary.bounds, matrix.vocabulary.n_terms
    pieces = [
        task(_count_pairs, shard.sequence, columns, window, dtype)
        for shard, columns in zip(matrix.shards, matrix.columns, strict=True)
    ]
    pieces, sizes = runtime.run(pieces, [task(_n_cells, piece) for piece in pieces])
    counts = by_term(runtime, pieces, bounds, sum(sizes) * (4 + dtype.itemsize), n_terms)
    rows, spent = counts, pieces
    if weight == "ppmi":
        totals = task(concatenate, Stream(task(Csr.row_sums, node) for node in counts))
        totals, *spent = runtime.persist([totals, *counts], spent=pieces)
        rows = [task(_positive_pmi, node, first, totals) for node, first in zip(spent, bounds, strict=False)]
    tiles, squares = keep_tiles(runtime, rows, [task(_squares, node) for node in rows], spent)
    return Tiling(Operator(runtime, tiles, n_terms, dtype), squares)


def _count_pairs(sequence: Csr, columns: Columns, window: int, dtype: np.dtype) -> Piece:
    n_terms = len(columns.ids)
    # A wall between rows, and at both ends, stops a window without a search for its row.
    tokens = np.empty(len(sequence.indices) + sequence.n_rows + 1, np.int32)
    frequencies = np.zeros(n_terms, np.int64)
    tokens = tokens[: _wall_in(sequence.indptr, sequence.indices, own_numbers(columns), tokens, frequencies)]
    starts = offsets_of(frequencies)
    most = int(np.minimum(2 * window * frequencies, n_terms).sum()) + 1
    out = Csr(np.zeros(n_terms + 1, np.int64), np.empty(most, np.int32), np.empty(most, dtype))
    scratch = starts[:-1].copy(), np.empty(starts[-1], np.int32), np.zeros(n_terms, np.int32)
    _pair_up(tokens, window, starts, columns.ids, *scratch, *out)
    return columns, Csr(out.indptr, out.indices[: out.indptr[-1]], out.data[: out.indptr[-1]])


def _n_cells(piece: Piece) -> int:
    return len(piece[1].indices)


def _positive_pmi(counts: Csr, first: int, totals: np.ndarray) -> Csr:
    """max(0, ln(P(a, b) / (P(a) P(b)))), without the zeros."""
    out = Csr(*(np.empty_like(array) for array in counts))
    _keep_lifts(*counts, totals[first:], totals, totals.sum(), *out)
    return Csr(out.indptr, out.indices[: out.indptr[-1]], np.log(out.data[: out.indptr[-1]]))


def _squares(rows: Csr) -> float:
    return float(np.einsum("i,i", rows.data, rows.data, dtype=np.float64))


@kernel("tokens", "frequencies")
def _wall_in(
    indptr: np.ndarray, terms: np.ndarray, numbers: np.ndarray, tokens: np.ndarray, frequencies: np.ndarray
) -> int:
    tokens[0], end = -1, 1
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            number = numbers[terms[at]]
            if number >= 0:
                tokens[end] = number
                frequencies[number] += 1
                end += 1
        tokens[end] = -1
        end += 1
    return end


@kernel("ends", "occurrences", "counts", "indptr", "indices", "data")
def _pair_up(
    tokens: np.ndarray,
    window: int,
    starts: np.ndarray,
    ids: np.ndarray,
    ends: np.ndarray,
    occurrences: np.ndarray,
    counts: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
) -> None:
    """Visits one term's occurrences at a time, so that its row is counted in a dense array and not sorted."""
    for at in range(len(tokens)):
        if tokens[at] >= 0:
            occurrences[ends[tokens[at]]] = at
            ends[tokens[at]] += 1
    end = 0
    for term in range(len(counts)):
        for occurrence in range(starts[term], starts[term + 1]):
            for direction in (-1, 1):
                at = occurrences[occurrence]
                for distance in range(1, window + 1):
                    neighbour = tokens[at + direction * distance]
                    if neighbour < 0:
                        break
                    indices[end] = neighbour
                    end += counts[neighbour] == 0
                    counts[neighbour] += 1
        for cell in range(indptr[term], end):
            neighbour = indices[cell]
            indices[cell], data[cell] = ids[neighbour], counts[neighbour]
            counts[neighbour] = 0
        indptr[term + 1] = end


@kernel("out_indptr", "out_indices", "lifts")
def _keep_lifts(
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    row_totals: np.ndarray,
    totals: np.ndarray,
    total: float,
    out_indptr: np.ndarray,
    out_indices: np.ndarray,
    lifts: np.ndarray,
) -> None:
    end = out_indptr[0] = 0
    for row in range(len(indptr) - 1):
        for cell in range(indptr[row], indptr[row + 1]):
            lift = counts[cell] * total / (row_totals[row] * totals[indices[cell]])
            out_indices[end], lifts[end] = indices[cell], lift
            end += lift > 1
        out_indptr[row + 1] = end
