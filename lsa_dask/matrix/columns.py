"""Which of a shard's terms the vocabulary kept, and under which numbers."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lsa_dask.blocks.sparse import Csr
from lsa_dask.jit import kernel
from lsa_dask.matrix.vocabulary import Members, Vocabulary
from lsa_dask.matrix.weights import spread
from lsa_dask.runtime import Node, Runtime, task


class ShardNodes(NamedTuple):
    """Tasks that load the parts of a count shard. Nothing runs for those that go unused."""

    cells: Node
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


def locate(runtime: Runtime, vocabulary: Vocabulary, shard: int) -> Node:
    """A shard's `Columns`."""
    return task(_columns, runtime.pick(_run_of, vocabulary.members, shard, nbytes=vocabulary.members_bytes))


def non_empty(cells: Csr, columns: Columns) -> np.ndarray:
    """The rows that have a kept term."""
    filled = np.zeros(cells.n_rows, bool)
    _mark_filled(cells.indptr, cells.indices, own_numbers(columns), filled)
    return filled


def own_numbers(columns: Columns) -> np.ndarray:
    """For each of a shard's terms, its number among the shard's kept terms, or −1."""
    return spread(columns.places, np.arange(len(columns.places), dtype=np.int32), columns.n_terms, -1)


def _run_of(members: Members, shard: int) -> np.ndarray:
    return members.numbers[members.offsets[shard] : members.offsets[shard + 1]].copy()


def _columns(runs: Iterable[np.ndarray]) -> Columns:
    ids = np.concatenate(list(runs))
    places = np.flatnonzero(ids >= 0)
    return Columns(places.astype(np.int32), ids[places], len(ids))


@kernel("filled")
def _mark_filled(indptr: np.ndarray, indices: np.ndarray, numbers: np.ndarray, filled: np.ndarray) -> None:
    for row in range(len(filled)):
        for cell in range(indptr[row], indptr[row + 1]):
            if numbers[indices[cell]] >= 0:
                filled[row] = True
                break
