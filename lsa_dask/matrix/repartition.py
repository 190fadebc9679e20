"""Adds up rows that shards hold for their terms, by partition of the vocabulary."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from lsa_dask.blocks.rearrange import join_rows, sum_duplicates
from lsa_dask.blocks.sparse import Csr
from lsa_dask.matrix.columns import Columns
from lsa_dask.runtime import Node, Runtime, task

Piece = tuple[Columns, Csr]  # a row for each of a shard's kept terms


def by_term(
    runtime: Runtime, pieces: Sequence[Node], bounds: Sequence[int], nbytes: float, n_columns: int
) -> list[Node]:
    """For each partition, its terms' rows from all pieces, which must be kept nodes of `nbytes` together.

    Cells that meet in one of the `n_columns` columns are added.
    """
    return [
        task(_join, runtime.pick(_rows, pieces, first, stop, nbytes=nbytes), stop - first, n_columns)
        for first, stop in pairwise(bounds)
    ]


def _rows(piece: Piece, first: int, stop: int) -> tuple[np.ndarray, Csr]:
    columns, matrix = piece[:2]
    terms = columns.within(first, stop)
    return columns.ids[terms] - np.int32(first), matrix.rows(terms.start, terms.stop).copy()


def _join(parts: Iterable[tuple[np.ndarray, Csr]], n_rows: int, n_columns: int) -> Csr:
    return sum_duplicates(join_rows(list(parts), n_rows), n_columns)
