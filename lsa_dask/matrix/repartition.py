"""The one shuffle of cells: from shards of documents to partitions of terms."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from lsa_dask.blocks.rearrange import join_rows, sum_duplicates
from lsa_dask.blocks.sparse import Csr
from lsa_dask.matrix.columns import Columns
from lsa_dask.runtime import Node, Runtime, task

Piece = tuple[Columns, Csr]  # a row for each of a shard's kept terms


def by_term(
    runtime: Runtime, pieces: Sequence[Node], bounds: Sequence[int], nbytes: float, add_over: int = 0
) -> list[Node]:
    """For each partition, its terms' rows from all pieces, which must be kept nodes of `nbytes` together.

    If pieces share columns, `add_over` is their number, and cells that meet are added.
    """
    return [
        task(_join, runtime.pick(_rows, pieces, first, stop, nbytes=nbytes), stop - first, add_over)
        for first, stop in pairwise(bounds)
    ]


def _rows(piece: Piece, first: int, stop: int) -> tuple[np.ndarray, Csr]:
    columns, matrix = piece[:2]
    terms = columns.within(first, stop)
    rows = matrix.rows(terms.start, terms.stop)
    # Copies, so that a spilled piece can be unmapped.
    return columns.ids[terms] - np.int32(first), Csr(rows.indptr, rows.indices.copy(), rows.data.copy())


def _join(parts: Iterable[tuple[np.ndarray, Csr]], n_rows: int, add_over: int) -> Csr:
    joined = join_rows(list(parts), n_rows)
    return sum_duplicates(joined, add_over) if add_over else joined
