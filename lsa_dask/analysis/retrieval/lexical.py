"""Lexical evidence: BM25 over the count shards, which keep every word however rare."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lsa_dask.analysis.retrieval.collection import Collection
from lsa_dask.analysis.retrieval.shelf import Shelf
from lsa_dask.blocks.rearrange import transpose
from lsa_dask.blocks.sparse import Csr
from lsa_dask.jit import kernel
from lsa_dask.matrix.keys import Keys
from lsa_dask.runtime import Node, Stream, task, tree
from lsa_dask.storage import Location
from lsa_dask.store import shards
from lsa_dask.store.shards import Shard

# BM25's customary constants.
_K1, _B = 1.2, 0.75
# BM25+ with δ = 1. Without this floor, a rare word in a long document counts for less than a chance cosine.
_PRESENT = 1 / (_K1 + 2)


class Evidence(NamedTuple):
    """Nodes for some keys: their postings by (folder, shard's name), and the collection's `size`.

    That is its rows with tokens, and then its tokens.
    """

    postings: dict[tuple[Location, str], Node]
    size: Node


class _Index(NamedTuple):
    keys: Keys
    postings: Csr
    lengths: np.ndarray


def evidence(collection: Collection, keys: Node, copies: Sequence[Any] = ()) -> Evidence:
    """`copies` has, for each part, the rows that do not count, or None."""
    collection.require_shards()
    shelf = collection.shelf
    gone: dict[Any, list[Node]] = {place: [] for place in collection.shards}
    for ref, rows in zip(collection.parts, copies, strict=False):
        if rows is not None:
            gone[ref.shard_place].append(task(np.add, rows, ref.part.start))
    sources = {
        place: (shelf, place[0], shard, Stream(gone[place])) for place, shard in collection.shards.items()
    }
    whole = np.array([(shard.rows_with_tokens, shard.tokens) for shard in collection.shards.values()]).sum(
        axis=0
    )
    less = [task(_size, *source) for place, source in sources.items() if gone[place]]
    size = task(np.subtract, whole, tree(sum, less) if less else 0)
    return Evidence({place: task(_postings, *source, keys, size) for place, source in sources.items()}, size)


def query_weights(counts: Csr, df: np.ndarray, size: np.ndarray) -> Csr:
    """log2(1 + count) · idf. A word that no row has weighs nothing."""
    idf = np.log1p((size[0] - df + 0.5) / (df + 0.5)) * (df > 0)
    return counts._replace(data=(np.log2(1.0 + counts.data) * idf[counts.indices]).astype(np.float32))


def _index(shelf: Shelf, folder: Location, shard: Shard) -> _Index:
    return shelf.get(((folder, shard.name),), _read_index, folder, shard)


def _read_index(folder: Location, shard: Shard) -> _Index:
    cells = shards.read_cells(folder, shard)
    cells = cells._replace(data=cells.data.astype(np.float32))
    lengths = cells.row_sums().astype(np.float32)
    return _Index(shards.read_keys(folder, shard), transpose(cells, shard.terms), lengths)


def _size(shelf: Shelf, folder: Location, shard: Shard, rows: Iterable[np.ndarray]) -> np.ndarray:
    lengths = _index(shelf, folder, shard).lengths[np.concatenate(list(rows))]
    return np.array([np.count_nonzero(lengths), lengths.sum(dtype=np.float64)])


def _postings(
    shelf: Shelf, folder: Location, shard: Shard, gone: Iterable[np.ndarray], keys: Keys, size: np.ndarray
) -> Csr:
    """For each key, the shard's rows that have it, rising, with its count saturated to between 0 and 1."""
    own, postings, lengths = _index(shelf, folder, shard)
    if rows := list(gone):
        lengths = lengths.copy()
        lengths[np.concatenate(rows)] = 0
    places, found = own.find(keys)
    most = (postings.indptr[found + 1] - postings.indptr[found]).sum()
    out = np.zeros(len(keys.hashes) + 1, np.int64), np.empty(most, np.int32), np.empty(most, np.float32)
    end = _saturate(*postings, lengths, size[1] / size[0], places, found, *out)
    return Csr(out[0], out[1][:end], out[2][:end])


@kernel("out_indptr", "out_rows", "out_values")
def _saturate(
    indptr: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    lengths: np.ndarray,
    mean_length: float,
    places: np.ndarray,
    found: np.ndarray,
    out_indptr: np.ndarray,
    out_rows: np.ndarray,
    out_values: np.ndarray,
) -> int:
    """The term `found[i]` becomes the key `places[i]`. Rows of length 0 are left out."""
    end, slope = 0, np.float32(_K1 * _B / mean_length)
    for i in range(len(found)):
        for cell in range(np.uint64(indptr[found[i]]), np.uint64(indptr[found[i] + 1])):
            length, count = lengths[np.uint32(rows[cell])], counts[cell]
            saturated = count / (count + np.float32(_K1 * (1 - _B)) + slope * length)
            out_rows[np.uint64(end)] = rows[cell]
            out_values[np.uint64(end)] = np.float32(_PRESENT) + np.float32(1 - _PRESENT) * saturated
            end += length != 0
        out_indptr[places[i] + 1] = end
    for key in range(1, len(out_indptr)):
        out_indptr[key] = max(out_indptr[key], out_indptr[key - 1])
    return end
