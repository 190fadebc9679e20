"""How alike chosen documents are, before and after the reduction."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lsa_dask.analysis.retrieval import words
from lsa_dask.analysis.retrieval.collection import Collection
from lsa_dask.blocks.sparse import Csr
from lsa_dask.matrix.frame import unit
from lsa_dask.matrix.projection import Subspace
from lsa_dask.matrix.weights import Weighting, weigh
from lsa_dask.runtime import constant, task


class Similarity(NamedTuple):
    """Cosines between the documents `ids`: of their weighted rows, and of their vectors."""

    ids: list[Any]
    before: np.ndarray
    after: np.ndarray


def pairwise(collection: Collection, ids: Sequence[Any]) -> Similarity:
    what = f"the similarities of {len(ids):,} documents"
    collection.runtime.budget.require(24 * len(ids) ** 2, what, "choose fewer")
    bags, _ = words.stored_bags(collection, [versions[-1] for versions in collection.find(ids)])
    space = words.subspace(collection, bags.keys, constant(bags.keys))
    [(before, after)] = collection.runtime.compute([task(_cosines, space, bags.counts)])
    return Similarity(list(ids), before, after)


def _cosines(space: Subspace, counts: Csr) -> tuple[np.ndarray, np.ndarray]:
    from scipy.sparse import csr_array

    weighting = Weighting(space.weighting.local, "l2")
    indptr, indices, data = weigh(counts, space.columns, space.weights, weighting, np.float32).rows
    rows = csr_array((data, indices, indptr), shape=(counts.n_rows, max(1, len(space.columns))))
    directions = unit(space.fold_in(counts).principal)[0]
    return (rows @ rows.T).toarray(), directions @ directions.T
