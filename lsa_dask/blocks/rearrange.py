"""Kernels that move the cells of sparse chunks."""

from collections.abc import Sequence

import numpy as np

from lsa_dask.arrays import offsets_of
from lsa_dask.blocks.sparse import Csc, Csr
from lsa_dask.jit import kernel


def transpose(matrix: Csr, n_columns: int) -> Csr:
    lengths = np.zeros(n_columns, np.int64)
    _count_columns(matrix.indices, lengths)
    out = Csr(offsets_of(lengths), np.empty_like(matrix.indices), np.empty_like(matrix.data))
    _scatter_columns(*matrix, out.indptr[:-1].copy(), out.indices, out.data)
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


def stack_rows(parts: Sequence[Csr]) -> Csr:
    lengths = np.concatenate([part.row_lengths for part in parts])
    indices, data = (
        np.concatenate([part.indices for part in parts]),
        np.concatenate([part.data for part in parts]),
    )
    return Csr(offsets_of(lengths), indices, data)


def cut_columns(matrix: Csr, bounds: Sequence[int]) -> tuple[np.ndarray, np.ndarray, Csr]:
    """The bands of columns between `bounds`, one above the other and without their empty rows.

    Returns the row at which each band starts, each row's old number, and the rows. Each band numbers its
    columns from 0.
    """
    starts = np.array(bounds, np.int32)
    # A column's band is the one that its run of 2^shift columns starts in, or soon follows that.
    shift = max(0, (bounds[-1] >> 12).bit_length())
    near = starts.searchsorted(np.arange(0, bounds[-1], 1 << shift), "right") - 1
    bands, sizes = np.empty_like(matrix.indices), np.zeros((3, len(starts) - 1), np.int64)
    _count_bands(matrix.indptr, matrix.indices, starts, near, shift, bands, sizes)
    rows, cells = offsets_of(sizes[0]), offsets_of(sizes[1])
    numbers = np.empty(rows[-1], np.int32)
    out = Csr(np.full(rows[-1] + 1, cells[-1]), np.empty_like(matrix.indices), np.empty_like(matrix.data))
    _fill_bands(
        *matrix, starts, bands, np.stack([rows[:-1], cells[:-1], np.zeros_like(sizes[2])]), numbers, *out
    )
    return rows, numbers, out


def append_column(matrix: Csr | Csc, column: int, values: np.ndarray) -> Csr | Csc:
    """Give each row one more cell."""
    if isinstance(matrix, Csc):
        n, dtype = matrix.n_rows, matrix.columns.data.dtype
        added = Csr(np.array([0, n]), np.arange(n, dtype=np.int32), values.astype(dtype))
        return Csc(np.append(matrix.numbers, np.int32(column)), stack_rows([matrix.columns, added]), n)
    ends = matrix.indptr[1:]
    indptr = matrix.indptr + np.arange(len(matrix.indptr))
    return Csr(indptr, np.insert(matrix.indices, ends, column), np.insert(matrix.data, ends, values))


@kernel("bands", "sizes")
def _count_bands(
    indptr: np.ndarray,
    indices: np.ndarray,
    starts: np.ndarray,
    near: np.ndarray,
    shift: int,
    bands: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """`sizes` has each band's rows, its cells, and one more than the last row that was seen in it."""
    for row in range(1, len(indptr)):
        for cell in range(indptr[row - 1], indptr[row]):
            band = near[indices[cell] >> shift]
            while indices[cell] >= starts[band + 1]:
                band += 1
            bands[cell] = band
            sizes[0, band] += sizes[2, band] != row
            sizes[1, band] += 1
            sizes[2, band] = row


@kernel("ends", "numbers", "out_indptr", "out_indices", "out_data")
def _fill_bands(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    starts: np.ndarray,
    bands: np.ndarray,
    ends: np.ndarray,
    numbers: np.ndarray,
    out_indptr: np.ndarray,
    out_indices: np.ndarray,
    out_data: np.ndarray,
) -> None:
    for row in range(1, len(indptr)):
        for cell in range(indptr[row - 1], indptr[row]):
            band = bands[cell]
            place = ends[1, band]
            if ends[2, band] != row:
                numbers[ends[0, band]], out_indptr[ends[0, band]], ends[2, band] = row - 1, place, row
                ends[0, band] += 1
            out_indices[place], out_data[place], ends[1, band] = (
                indices[cell] - starts[band],
                data[cell],
                place + 1,
            )


@kernel("lengths")
def _count_columns(indices: np.ndarray, lengths: np.ndarray) -> None:
    for column in indices:
        lengths[column] += 1


@kernel("ends", "out_indices", "out_data")
def _scatter_columns(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    ends: np.ndarray,
    out_indices: np.ndarray,
    out_data: np.ndarray,
) -> None:
    for row in range(len(indptr) - 1):
        for cell in range(indptr[row], indptr[row + 1]):
            place = ends[indices[cell]]
            ends[indices[cell]] = place + 1
            out_indices[place], out_data[place] = row, data[cell]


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
