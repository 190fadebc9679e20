"""A matrix beyond the memory budget is read from disk a few times, and one within it not at all."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh

from lsa_dask import Settings
from lsa_dask.blocks.sparse import Csr
from lsa_dask.blocks.tall import Tall
from lsa_dask.runtime import spill, start, task
from lsa_dask.runtime.budget import Budget
from tests.linalg.helpers import solve

K = 100


@pytest.fixture(scope="module")
def text_like():
    """Unit rows of themed, Zipfian words, and ARPACK's triplets."""
    rng = np.random.default_rng(0)
    n_rows, n_terms, length = 12_000, 2_000, 45
    themes = rng.choice(400, (n_rows, 1), p=(p := np.arange(1, 401) ** -0.7) / p.sum())
    ranks = (n_terms ** rng.random((n_rows, length))).astype(int)
    columns = (ranks * 7919 + themes * 613) % n_terms
    rows = np.arange(n_rows).repeat(length)
    matrix = sp.csr_array((np.full(rows.size, length**-0.5), (rows, columns.ravel()))).sqrt()
    values, right = eigsh((matrix.T @ matrix).toarray(), K, v0=np.ones(n_terms))
    return matrix, values[::-1] ** 0.5, right[:, ::-1]


@pytest.fixture
def tiles_read(monkeypatch):
    """Bytes of tiles that have been mapped back from disk."""
    sizes, get = [], spill.Held.get

    def counting(self, whole):
        value = get(self, whole)
        if self._file and isinstance(value, Csr):
            sizes.append(sum(array.nbytes for array in value))
        return value

    monkeypatch.setattr(spill.Held, "get", counting)
    return sizes


@contextmanager
def within(megabytes):
    """A runtime that keeps only this much in memory."""
    with patch.object(Budget, "kept", megabytes * 10**6), start(Settings(workers=2)) as runtime:
        yield runtime


def test_a_streamed_matrix_is_read_at_most_eight_times(text_like, tiles_read):
    matrix, exact, _ = text_like
    with within(2) as runtime:
        svd = solve(runtime, matrix, K)
    assert not svd.operator.resident
    assert svd.operator.reads == svd.passes
    assert 4 * svd.operator.nbytes < sum(tiles_read) <= 8 * svd.operator.nbytes
    np.testing.assert_allclose(svd.values, exact, rtol=1e-3)


def test_the_basis_goes_to_disk_before_a_matrix_that_fits(text_like, tiles_read):
    matrix, exact, _ = text_like
    with within(6) as runtime:
        svd = solve(runtime, matrix, K)
        assert runtime.spill._folder
    assert svd.operator.resident
    assert not tiles_read
    np.testing.assert_allclose(svd.values, exact, rtol=1e-3)


@pytest.mark.parametrize("warm", [False, True])
def test_a_streamed_solve_finds_a_component_of_unseen_terms(text_like, tiles_read, warm):
    matrix, exact, right = text_like
    planted = 1.03 * exact[-1]
    matrix = sp.block_diag([matrix, np.full((4, 4), planted / 4)])

    def guess(operator, width):
        block = np.pad(right, ((0, 4), (0, 0))) @ np.random.default_rng(0).standard_normal((K, width))
        return Tall([task(np.asarray, block / K**0.5, operator.dtype)], [0, len(block)], width)

    with within(2) as runtime:
        svd = solve(runtime, matrix, K, guess=guess if warm else None)
    assert not svd.operator.resident
    assert svd.passes <= 8
    np.testing.assert_allclose(svd.values, np.sort([*exact, planted])[:0:-1], rtol=1e-3)


def test_a_streamed_solve_finds_every_copy_of_a_repeated_value(text_like, tiles_read):
    matrix, exact, _ = text_like
    copies = [exact[20] * 1.001] * 60
    with within(2) as runtime:
        svd = solve(runtime, sp.block_diag([matrix, sp.diags_array(copies)]), K)
    assert not svd.operator.resident
    np.testing.assert_allclose(svd.values, np.sort([*exact, *copies])[::-1][:K], rtol=1e-3)
