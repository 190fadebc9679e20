"""A cell is local(count) · global(term), and a row is then normalised."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from lsa_dask.blocks.sparse import Csr
from lsa_dask.jit import kernel
from lsa_dask.matrix.tally import Tally

_PIVOT_SLOPE = 0.7
_LOCAL: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "count": lambda f: f,
    "binary": np.ones_like,
    "log": lambda f: np.log2(1 + f),
    "sublinear": lambda f: 1 + np.log(f),
}


class Weighting(NamedTuple):
    """How a row of counts is weighted, given its terms' weights. `pivot` is the fit's mean row norm."""

    local: str
    normalize: str
    pivot: float = 0.0


class Weighted(NamedTuple):
    """Rows with the sum of their norms before normalising, and of their squares after it."""

    rows: Csr
    norms: float
    squares: float


def global_weights(name: str, tally: Tally, n_documents: int, n_rows: int) -> np.ndarray:
    """`n_documents` have a kept term; `n_rows` counts the others too."""
    if name == "idf":
        return np.log2(n_documents / tally.df) + 1
    if name == "smooth-idf":
        return np.log((1 + n_rows) / (1 + tally.df)) + 1
    if name == "entropy" and n_documents > 1:
        weights = 1 + (tally.f_log_f / tally.total - np.log(tally.total)) / np.log(n_documents)
        return np.where(weights < 1e-11, 0, weights)  # a term spread evenly over all documents
    return np.ones(len(tally.df))


def mutual_information(by_class: Csr, class_sizes: np.ndarray) -> np.ndarray:
    """From each term's documents per class. A term that no labelled document has weighs nothing."""
    weights, seen = np.zeros(by_class.n_rows), by_class.row_lengths > 0
    starts, joint = by_class.indptr[:-1][seen], by_class.data.astype(np.float64)
    if len(starts):
        best = np.maximum.reduceat(joint / class_sizes[by_class.indices], starts)
        weights[seen] = np.log(best * class_sizes.sum() / np.add.reduceat(joint, starts))
    return np.where(weights < 1e-11, 0, weights)


def weigh(
    cells: Csr, columns: np.ndarray, weights: np.ndarray, weighting: Weighting, dtype: DTypeLike
) -> Weighted:
    """Term t goes to column `columns[t]` with the weight `weights[t]`, or is left out if that is −1."""
    local = _LOCAL[weighting.local](cells.data.astype(dtype))
    slope, floor = {
        "none": (0.0, 1.0),
        "l2": (1.0, 0.0),
        "pivoted": (_PIVOT_SLOPE, (1 - _PIVOT_SLOPE) * weighting.pivot),
    }[weighting.normalize]
    indptr, indices = np.empty_like(cells.indptr), np.empty_like(cells.indices)
    norms, squares = _weigh(
        cells.indptr, cells.indices, local, columns, weights, slope, floor, indptr, indices
    )
    rows = Csr(indptr, indices[: indptr[-1]], local[: indptr[-1]])
    if indptr[-1] < 0.9 * len(indices):
        rows = Csr(indptr, rows.indices.copy(), rows.data.copy())
    return Weighted(rows, norms, squares)


def spread(places: np.ndarray, values: np.ndarray, size: int, elsewhere: int) -> np.ndarray:
    """Values for some of a shard's terms, as an array over all of them."""
    out = np.full(size, elsewhere, values.dtype)
    out[places] = values
    return out


@kernel("data", "out_indptr", "out_indices")
def _weigh(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    slope: float,
    floor: float,
    out_indptr: np.ndarray,
    out_indices: np.ndarray,
) -> tuple[float, float]:
    """Rewrites `data` in place, closing the gaps that pruned terms leave."""
    end = out_indptr[0] = 0
    norms = squares = 0.0
    for row in range(len(indptr) - 1):
        total = 0.0
        for cell in range(indptr[row], indptr[row + 1]):
            term = indices[cell]
            value = data[cell] * weights[term]
            out_indices[end], data[end] = columns[term], value
            total += value * value
            end += columns[term] >= 0
        out_indptr[row + 1] = end
        if total > 0:
            scale = 1 / (slope * np.sqrt(total) + floor)
            for cell in range(out_indptr[row], end):
                data[cell] *= scale
            norms += np.sqrt(total)
            squares += total * scale * scale
    return norms, squares
