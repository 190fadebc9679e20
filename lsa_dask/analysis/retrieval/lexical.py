"""Lexical evidence: BM25 over the count shards, which keep every word however rare."""

from typing import NamedTuple

import numpy as np

from lsa_dask.analysis.retrieval.shelf import Shelf
from lsa_dask.arrays import offsets_of
from lsa_dask.blocks.rearrange import transpose
from lsa_dask.blocks.sparse import Csr
from lsa_dask.matrix.keys import Keys
from lsa_dask.storage import Location
from lsa_dask.store import shards
from lsa_dask.store.shards import Shard

# BM25's customary constants.
_K1, _B = 1.2, 0.75
# BM25+ with δ = 1. Without this floor, a rare word in a long document counts for less than a chance cosine.
_PRESENT = 1 / (_K1 + 2)


class _Index(NamedTuple):
    keys: Keys
    postings: Csr
    lengths: np.ndarray


def index_bytes(shard: Shard) -> int:
    """The most that `postings` holds at once."""
    return 24 * shard.cells + 64 * shard.terms + 24 * shard.rows


def postings(shelf: Shelf, folder: Location, shard: Shard, keys: Keys, mean_length: float) -> Csr:
    """For each key, the shard's rows that have it, rising, with its count saturated to between 0 and 1."""
    index = shelf.get((folder, shard.name), _read_index, folder, shard)
    places, found = index.keys.find(keys)
    starts, lengths = np.zeros((2, len(keys.hashes)), np.int64)
    starts[places] = index.postings.indptr[found]
    lengths[places] = index.postings.indptr[found + 1] - starts[places]
    indptr = offsets_of(lengths)
    cells = (starts - indptr[:-1]).repeat(lengths)
    cells += np.arange(len(cells))
    rows, counts = index.postings.indices[cells], index.postings.data[cells]
    saturated = counts / (counts + _K1 * (1 - _B) + _K1 * _B / mean_length * index.lengths[rows])
    return Csr(indptr, rows, _PRESENT + (1 - _PRESENT) * saturated)


def query_weights(counts: Csr, df: np.ndarray, n_rows: int) -> Csr:
    """log2(1 + count) · idf. A word that no row has weighs nothing."""
    idf = np.log1p((n_rows - df + 0.5) / (df + 0.5)) * (df > 0)
    return counts._replace(data=(np.log2(1.0 + counts.data) * idf[counts.indices]).astype(np.float32))


def row_sums(matrix: Csr, values: np.ndarray) -> np.ndarray:
    """The sum in each row of a value for each cell."""
    sums, filled = np.zeros(matrix.n_rows), matrix.row_lengths > 0
    sums[filled] = np.add.reduceat(values, matrix.indptr[:-1][filled], dtype=np.float64)
    return sums


def _read_index(folder: Location, shard: Shard) -> _Index:
    cells = shards.read_cells(folder, shard)
    cells = cells._replace(data=cells.data.astype(np.float32))
    lengths = row_sums(cells, cells.data).astype(np.float32)
    return _Index(shards.read_keys(folder, shard), transpose(cells, shard.terms), lengths)
