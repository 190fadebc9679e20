"""The terms that belong to topics: as users read them, and as a later run recognises its topics by."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.analysis import leaders
from lsa_dask.analysis.columns import fixed_lists
from lsa_dask.analysis.vocabulary import TermFiles, read_terms
from lsa_dask.blocks.tall import add
from lsa_dask.matrix.projection import Excerpt, TermSpace, excerpt
from lsa_dask.runtime import Node, Runtime, task, tree
from lsa_dask.storage import Location, read_table
from lsa_dask.store.shards import keys_of
from lsa_dask.store.vectors import vectors_of

#: The folder in which topics keep their terms by key.
FOLDER = "state/members"
LEAST_COSINE = 0.5


def strongest(members: TermSpace, files: TermFiles) -> leaders.Leaders:
    terms, found = read_terms(files), []
    for weights in members.vectors.T:
        rows = np.flatnonzero(weights > 0)
        rows = rows[leaders.top(weights[rows], leaders.TERMS)]
        found.append(list(zip((-weights[rows]).tolist(), arrays.take(terms, rows).to_pylist(), strict=True)))
    return found


def sizes(members: TermSpace) -> np.ndarray:
    return np.count_nonzero(members.vectors, axis=0)


def public_table(members: TermSpace, files: TermFiles, numbers: np.ndarray) -> pa.Table:
    rows, columns = np.divmod(np.flatnonzero(members.vectors != 0), len(numbers))
    weights = members.vectors[rows, columns]
    order = np.lexsort((-weights, columns))
    terms = arrays.take(read_terms(files), rows[order])
    return arrays.table(
        {"topic": numbers.astype(np.int32)[columns[order]], "term": terms, "weight": weights[order]}
    )


def state_table(members: TermSpace) -> pa.Table:
    """By key, because the commonest spelling of a term may change from one model to the next."""
    places = np.flatnonzero(np.count_nonzero(members.vectors, axis=1)[members.rows])
    keys, weights = members.keys.take(places), members.vectors[members.rows[places]]
    return arrays.table({"hash": keys.hashes, "key": keys.strings, "vector": fixed_lists(weights)})


def read_state(file: Location) -> TermSpace:
    table = read_table(file)
    weights = vectors_of(table, table["vector"].type.list_size, False)
    return TermSpace(keys_of(table), np.arange(len(table)), np.ones(len(table)), weights, None)


def cosines(
    runtime: Runtime, new: Sequence[Node], old: Sequence[Node], n_old: int, nbytes: int
) -> np.ndarray:
    """Between the member weights of each new topic and each old one."""
    old = runtime.persist(old)
    products = [
        task(_products, space, runtime.pick(excerpt, old, task(getattr, space, "keys"), nbytes=nbytes), n_old)
        for space in new
    ]
    squares = [tree(add, [task(_squares, space) for space in spaces]) for spaces in (new, old)]
    product, new_squares, old_squares = runtime.compute([tree(add, products), *squares])
    return product / np.sqrt(np.outer(new_squares, old_squares))


def match(cosines: np.ndarray) -> dict[int, int]:
    """The old topic that each new one continues, if any: one to one, with the largest sum of cosines."""
    from scipy.optimize import linear_sum_assignment

    alike = np.where(np.abs(cosines) >= LEAST_COSINE, np.abs(cosines), 0)
    pairs = zip(*linear_sum_assignment(alike, maximize=True), strict=True)
    return {int(new): int(old) for new, old in pairs if alike[new, old]}


def _products(space: TermSpace, excerpts: Iterable[Excerpt], n_old: int) -> np.ndarray:
    total = np.zeros((space.vectors.shape[1], n_old))
    for places, _, weights in excerpts:
        total += space.vectors[space.rows[places]].T @ weights
    return total


def _squares(space: TermSpace) -> np.ndarray:
    return np.einsum("ij,ij->j", space.vectors, space.vectors, dtype=np.float64)
