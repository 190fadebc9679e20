"""Which of a shard's terms the vocabulary kept, and under which numbers."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lsa_dask.blocks.sparse import Csr
from lsa_dask.jit import kernel
from lsa_dask.matrix.keys import Keys
from lsa_dask.matrix.vocabulary import Terms, Vocabulary
from lsa_dask.matrix.weights import spread
from lsa_dask.runtime import Node, Runtime, task


class ShardNodes(NamedTuple):
    """Tasks that load the parts of a count shard. Nothing runs for those that go unused."""

    cells: Node
    keys: Node
    labels: Node
    sequence: Node
    n_rows: int


class Columns(NamedTuple):
    """The kept terms of a shard that has `n_terms`: their places in it, and their numbers in the vocabulary.

    Both rise from one partition to the next.
    """

    places: np.ndarray
    ids: np.ndarray
    n_terms: int

    def within(self, first: int, stop: int) -> slice:
        return slice(*self.ids.searchsorted(np.array([first, stop], self.ids.dtype)))


def locate(runtime: Runtime, vocabulary: Vocabulary, keys: Node) -> Node:
    """A shard's `Columns`."""
    return task(_columns, keys, runtime.pick(_find, vocabulary.partitions, keys, nbytes=vocabulary.nbytes))


def non_empty(cells: Csr, columns: Columns) -> np.ndarray:
    """The rows that have a kept term."""
    filled = np.zeros(cells.n_rows, bool)
    _mark_filled(cells.indptr, cells.indices, own_numbers(columns), filled)
    return filled


def own_numbers(columns: Columns) -> np.ndarray:
    """For each of a shard's terms, its number among the shard's kept terms, or −1."""
    return spread(columns.places, np.arange(len(columns.places), dtype=np.int32), columns.n_terms, -1)


def _find(terms: Terms, keys: Keys) -> tuple[np.ndarray, np.ndarray]:
    places, found = terms.tally.keys.find(keys)
    return places.astype(np.int32), terms.rows[found] + np.int32(terms.first)


def _columns(keys: Keys, found: Iterable[tuple[np.ndarray, np.ndarray]]) -> Columns:
    places, ids = zip(*found, strict=True)
    return Columns(np.concatenate(places), np.concatenate(ids), len(keys.hashes))


@kernel("filled")
def _mark_filled(indptr: np.ndarray, indices: np.ndarray, numbers: np.ndarray, filled: np.ndarray) -> None:
    for row in range(len(filled)):
        for cell in range(indptr[row], indptr[row + 1]):
            if numbers[indices[cell]] >= 0:
                filled[row] = True
                break
