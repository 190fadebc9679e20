"""The top-n kernel against a full sort."""

from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse

from lsa_dask.analysis.retrieval.ranking import Candidates, Queries, merge, rank
from lsa_dask.blocks.sparse import Csr


def csr(dense):
    matrix = scipy.sparse.csr_array(dense.astype(np.float32))
    return Csr(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)


@pytest.mark.parametrize("seed", range(12))
def test_any_split_gives_the_full_sort_with_ties_in_row_order(seed):
    rng = np.random.default_rng(seed)
    n_queries, n_rows, k, n = (
        rng.choice([1, 3, 600]),
        rng.integers(1, 2500),
        rng.integers(1, 9),
        3 ** (seed % 8),
    )
    # Small whole numbers: every score is exact, and ties abound.
    vectors, queries = rng.integers(-2, 3, (n_rows, k)), rng.integers(1, 3, (n_queries, k))
    words, postings = rng.random((n_queries, 6)) < 0.3, (rng.random((6, n_rows)) < 0.1) * 2
    allowed = rng.random(n_rows) < 0.9
    bounds = [0, *np.sort(rng.integers(0, n_rows, 3)), n_rows]
    asked = Queries.of(queries, csr(words))

    pieces = [Candidates.of(vectors[a:b], np.ones(b - a, bool)).quantised() for a, b in pairwise(bounds)]
    barred, half = np.flatnonzero(~allowed), bounds[2]
    found = [
        rank(asked, some, n, first, [barred - first], csr(postings), first)
        for some, first in ((pieces[:2], 0), (pieces[2:], half))
    ]
    _, _, rows, scores = merge(n, found).found()

    true = np.where(allowed, queries @ vectors.T + words @ postings, -np.inf)
    order = np.argsort(-true, kind="stable")[:, : min(n, allowed.sum())]
    np.testing.assert_array_equal(rows, order.ravel())
    np.testing.assert_array_equal(scores, np.take_along_axis(true, order, 1).ravel())


def test_equal_rows_tie_exactly_wherever_blas_meets_them():
    rng = np.random.default_rng(0)
    candidates = Candidates.of(np.tile(rng.normal(size=101), (1037, 1)), np.ones(1037, bool))
    queries = rng.normal(size=(300, 101))

    together, alone = (
        merge(20, [rank(Queries.of(some), [candidates], 20, 0)]) for some in (queries, queries[:1])
    )

    np.testing.assert_array_equal(together.rows, np.tile(np.arange(20), (300, 1)))
    np.testing.assert_array_equal(together.scores[:1], alone.scores)


@pytest.mark.parametrize("seed", range(10))
def test_screening_with_bytes_changes_no_score(seed):
    rng = np.random.default_rng(seed)
    n_rows, k = rng.integers(1, 5000), rng.integers(1, 130)
    # Rows far closer to each other than a byte can tell, of all sizes or of one.
    vectors = (rng.normal(size=k) + rng.normal(size=(n_rows, k)) * 0.003) * 10.0 ** (seed - 5)
    vectors *= rng.lognormal(0, seed % 2, (n_rows, 1)) * (rng.random((n_rows, 1)) < 0.95)
    plain = Candidates.of(vectors, np.ones(n_rows, bool))
    postings = csr((rng.random((3, n_rows)) < 0.01) * rng.random((3, n_rows)) * plain.longest)

    for weight in (0, 0.3, 30):
        asked = Queries.of(rng.normal(size=(1, k)), csr(np.full((1, 3), weight)))
        exact, screened = (
            merge(9, [rank(asked, [c], 9, 0, (), postings)]) for c in (plain, plain.quantised())
        )
        np.testing.assert_array_equal(screened.rows, exact.rows)
        np.testing.assert_array_equal(screened.scores, exact.scores)
