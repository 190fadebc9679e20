"""The weighted documents × terms matrix, as count shards and what it takes to weigh them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lsa_dask.blocks.sparse import Csr
from lsa_dask.matrix.classes import class_weights
from lsa_dask.matrix.columns import Columns, ShardNodes, locate, non_empty
from lsa_dask.matrix.vocabulary import Terms, Vocabulary
from lsa_dask.matrix.weights import Weighted, Weighting, global_weights, spread, weigh
from lsa_dask.runtime import Node, Runtime, task
from lsa_dask.settings import Settings


class TermWeights(NamedTuple):
    """The global weights of the terms numbered from `first`."""

    first: int
    values: np.ndarray


@dataclass(frozen=True)
class WeightedMatrix:
    """`columns` has each shard's kept `Columns`, and `weights` each partition's kept `TermWeights`."""

    runtime: Runtime
    shards: Sequence[ShardNodes]
    vocabulary: Vocabulary
    columns: Sequence[Node]
    weights: Sequence[Node]
    weighting: Weighting
    n_documents: int  # rows with a kept term

    @property
    def n_rows(self) -> int:
        return sum(shard.n_rows for shard in self.shards)

    def rows(self, number: int, dtype: np.dtype) -> Node:
        """A shard's `Weighted` rows."""
        columns = self.columns[number]
        weights = self.runtime.pick(_weights_of, self.weights, columns, nbytes=8 * self.vocabulary.n_terms)
        return task(_weigh, self.shards[number].cells, columns, weights, self.weighting, dtype)


def weigh_terms(
    runtime: Runtime, shards: Sequence[ShardNodes], vocabulary: Vocabulary, settings: Settings
) -> WeightedMatrix:
    columns = [locate(runtime, vocabulary, i) for i in range(len(shards))]
    filled = [task(non_empty, shard.cells, kept) for shard, kept in zip(shards, columns, strict=True)]
    columns, counts = runtime.run(
        columns, [task(np.count_nonzero, rows) for rows in filled], vocabulary.members
    )
    n_documents, n_rows = int(sum(counts)), sum(shard.n_rows for shard in shards)
    if settings.global_weight == "mutual-information":
        values = class_weights(runtime, shards, columns, vocabulary, str(settings.label))
        weights = [task(TermWeights, *pair) for pair in zip(vocabulary.bounds, values, strict=False)]
    else:
        weights = [
            task(_term_weights, terms, settings.global_weight, n_documents, n_rows)
            for terms in vocabulary.partitions
        ]
    weighting = Weighting(settings.local_weight, settings.normalize)
    matrix = WeightedMatrix(
        runtime, shards, vocabulary, columns, runtime.persist(weights), weighting, n_documents
    )
    if settings.normalize != "pivoted":
        return matrix
    norms = [task(getattr, matrix.rows(i, np.dtype(np.float64)), "norms") for i in range(len(shards))]
    return replace(matrix, weighting=weighting._replace(pivot=sum(runtime.compute(norms)) / n_documents))


def _term_weights(terms: Terms, name: str, n_documents: int, n_rows: int) -> TermWeights:
    values = global_weights(name, terms.tally, n_documents, n_rows)
    return TermWeights(terms.first, spread(terms.rows, values, len(values), 0))


def _weights_of(weights: TermWeights, columns: Columns) -> np.ndarray:
    ids = columns.ids[columns.within(weights.first, weights.first + len(weights.values))]
    return weights.values[ids - weights.first]


def _weigh(
    cells: Csr,
    columns: Columns,
    weights: Iterable[np.ndarray],
    weighting: Weighting,
    dtype: np.dtype,
) -> Weighted:
    places, _, n_terms = columns
    numbers = spread(places, columns.ids, n_terms, -1)
    return weigh(cells, numbers, spread(places, np.concatenate(list(weights)), n_terms, 0), weighting, dtype)
