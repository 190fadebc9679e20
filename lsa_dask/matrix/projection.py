"""The one routine that turns counts into vectors: for a fit's documents, for new ones and for queries."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from lsa_dask.arrays import offsets_of
from lsa_dask.blocks import sparse
from lsa_dask.blocks.sparse import Csr
from lsa_dask.matrix.frame import Frame
from lsa_dask.matrix.keys import Keys
from lsa_dask.matrix.weights import Weighting, weigh


class TermSpace(NamedTuple):
    """A partition of a model's terms. `rows` leads from `keys` to the other arrays, which are as written."""

    keys: Keys
    rows: np.ndarray
    weights: np.ndarray
    vectors: np.ndarray
    lengths: np.ndarray | None


class Excerpt(NamedTuple):
    """What a partition knows of some keys: their places among those, their weights and their vectors."""

    places: np.ndarray
    weights: np.ndarray
    vectors: np.ndarray


class Folded(NamedTuple):
    """Rows of DΣ on the principal axes, and each row's number of distinct known terms."""

    principal: np.ndarray
    n_terms: np.ndarray


def space_bytes(n_terms: int, k: int) -> int:
    """About what `TermSpace`s of that many terms take: a vector, a key and a weight for each."""
    return n_terms * (4 * k + 48)


def joined(partitions: list[TermSpace]) -> TermSpace:
    """All of a model's partitions as one. Empties the list as it goes, so that no vector is held twice."""
    if len(partitions) == 1:
        return partitions.pop()
    starts = offsets_of([len(part.weights) for part in partitions])
    lengths = [part.lengths for part in partitions if part.lengths is not None]
    whole = TermSpace(
        Keys.joined([part.keys for part in partitions]),
        np.concatenate([part.rows + starts[i] for i, part in enumerate(partitions)]),
        np.concatenate([part.weights for part in partitions]),
        np.empty((starts[-1], partitions[0].vectors.shape[1]), partitions[0].vectors.dtype),
        np.concatenate(lengths) if lengths else None,
    )
    for i in reversed(range(len(partitions))):
        whole.vectors[starts[i] : starts[i + 1]] = partitions.pop().vectors
    return whole


def excerpt(space: TermSpace, keys: Keys) -> Excerpt:
    places, found = space.keys.find(keys)
    rows = space.rows[found]
    vectors = space.vectors.take(rows, axis=0)
    if space.lengths is not None:
        vectors *= space.lengths[rows, None]
    return Excerpt(places, space.weights[rows], vectors)


class Subspace:
    """The part of a space that concerns `n_keys` keys, from each partition's excerpt for them."""

    def __init__(self, n_keys: int, excerpts: Iterable[Excerpt], weighting: Weighting, frame: Frame) -> None:
        self.weighting, self.frame, self.k = weighting, frame, len(frame.sigma)
        # Sized for all keys; the pages of those that turn out unknown are never touched.
        self.vectors = sparse.padded_zeros(n_keys, self.k, np.float32)
        self.columns, self.weights = np.full(n_keys, -1, np.int32), np.zeros(n_keys)
        start = 0
        for places, weights, vectors in excerpts:
            stop = start + len(places)
            self.vectors[start:stop, : self.k] = vectors
            self.columns[places], self.weights[places] = np.arange(start, stop), weights
            start = stop

    def fold_in(self, cells: Csr) -> Folded:
        """(row − μ) · T for rows of counts, whose columns are places among the keys."""
        weighted = weigh(cells, self.columns, self.weights, self.weighting, np.float32)
        product = sparse.multiply(weighted.rows, self.vectors, self.k)
        principal = self.frame.read_terms(product, out=product)
        n_terms = weighted.rows.row_lengths
        if (offset := self.frame.offset) is not None:
            np.subtract(principal, offset.astype(np.float32), out=principal, where=n_terms[:, None] > 0)
        return Folded(principal, n_terms)

    def unknown_tokens(self, cells: Csr) -> float:
        return float(cells.data[(self.columns < 0).take(cells.indices)].sum())
