"""Kernels that move the cells of sparse chunks."""

from collections.abc import Sequence

import numpy as np

from lsa_dask.arrays import offsets_of
from lsa_dask.blocks.sparse import Csr
from lsa_dask.jit import kernel


def transpose(matrix: Csr, n_columns: int, first_row: int = 0) -> Csr:
    """The transpose, whose columns are numbered from `first_row`."""
    lengths = np.zeros(n_columns, np.int64)
    _count_columns(matrix.indices, lengths)
    out = Csr(offsets_of(lengths), np.empty_like(matrix.indices), np.empty_like(matrix.data))
    _scatter_columns(*matrix, first_row, out.indptr[:-1].copy(), out.indices, out.data)
    return out


def join_rows(pieces: Sequence[tuple[np.ndarray, Csr]], n_rows: int) -> Csr:
    """Append each piece's rows to the rows that it names, which are distinct within a piece."""
    lengths = np.zeros(n_rows, np.int64)
    for rows, piece in pieces:
        lengths[rows] += piece.row_lengths
    indptr = offsets_of(lengths)
    out = Csr(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], pieces[0][1].data.dtype))
    ends = indptr[:-1].copy()
    for rows, piece in pieces:
        _append_rows(*piece, rows, ends, out.indices, out.data)
    return out


def sum_duplicates(matrix: Csr, n_columns: int) -> Csr:
    """Add up the cells of a row that share a column."""
    out = Csr(*(np.empty_like(array) for array in matrix))
    _sum_duplicates(*matrix, np.full(n_columns, -1, np.int64), *out)
    return Csr(out.indptr, out.indices[: out.indptr[-1]].copy(), out.data[: out.indptr[-1]].copy())


def append_column(matrix: Csr, column: int, values: np.ndarray) -> Csr:
    """Give each row one more cell."""
    ends = matrix.indptr[1:]
    indptr = matrix.indptr + np.arange(len(matrix.indptr))
    return Csr(indptr, np.insert(matrix.indices, ends, column), np.insert(matrix.data, ends, values))


@kernel("lengths")
def _count_columns(indices: np.ndarray, lengths: np.ndarray) -> None:
    for column in indices:
        lengths[column] += 1


@kernel("ends", "out_indices", "out_data")
def _scatter_columns(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    first_row: int,
    ends: np.ndarray,
    out_indices: np.ndarray,
    out_data: np.ndarray,
) -> None:
    for row in range(len(indptr) - 1):
        for cell in range(indptr[row], indptr[row + 1]):
            place = ends[indices[cell]]
            ends[indices[cell]] = place + 1
            out_indices[place], out_data[place] = first_row + row, data[cell]


@kernel("ends", "out_indices", "out_data")
def _append_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    rows: np.ndarray,
    ends: np.ndarray,
    out_indices: np.ndarray,
    out_data: np.ndarray,
) -> None:
    for row in range(len(rows)):
        place = ends[rows[row]]
        for cell in range(indptr[row], indptr[row + 1]):
            out_indices[place], out_data[place] = indices[cell], data[cell]
            place += 1
        ends[rows[row]] = place


@kernel("places", "out_indptr", "out_indices", "out_data")
def _sum_duplicates(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    places: np.ndarray,
    out_indptr: np.ndarray,
    out_indices: np.ndarray,
    out_data: np.ndarray,
) -> None:
    end = out_indptr[0] = 0
    for row in range(len(indptr) - 1):
        for cell in range(indptr[row], indptr[row + 1]):
            column = indices[cell]
            if places[column] >= out_indptr[row]:
                out_data[places[column]] += data[cell]
            else:
                places[column], out_indices[end], out_data[end] = end, column, data[cell]
                end += 1
        out_indptr[row + 1] = end
