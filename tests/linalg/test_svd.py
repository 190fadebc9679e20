import numpy as np
import pytest
import scipy.sparse as sp

from lsa_dask import Settings
from lsa_dask.blocks.tall import Tall, identity, noise
from lsa_dask.linalg import krylov
from lsa_dask.runtime import start, task
from tests.linalg.helpers import operator_of, solve, whole

N = 2000
INDEX = np.arange(1.0, N + 1)
# Singular values. A random start cannot tell a diagonal matrix from any other with the same spectrum.
SPECTRA = {
    "steep": INDEX**-0.5,
    "slow": INDEX**-0.15,
    "flat": np.sqrt(2 - (INDEX / N) ** 0.66),
    "all equal": np.ones(N),
    "spanning 1e4": np.maximum(10 ** (-INDEX / 15), 1e-5 / INDEX),
    "70 copies": np.where(INDEX <= 70, 3, INDEX**-0.15),
    "45 copies in the middle": np.sort(np.append(INDEX[45:] ** -0.3, [60**-0.3] * 45))[::-1],
    "three values": np.select([INDEX <= 40, INDEX <= 90], [3, 2], 1.0),
    "a cluster wider than a block": np.where(INDEX <= 200, 1 - INDEX * 4e-5, 0.3 / INDEX),
}


def worst_error(values, exact):
    return np.abs(values / exact[: len(values)] - 1).max()


@pytest.mark.parametrize("k", [1, 10, 60, 100])
@pytest.mark.parametrize("name", SPECTRA)
def test_every_value_is_within_tol(runtime, name, k):
    svd = solve(runtime, sp.diags_array(SPECTRA[name]), k)
    assert len(svd.values) == k or name == "spanning 1e4"
    assert worst_error(svd.values, SPECTRA[name]) <= 1e-3
    right = whole(runtime, svd.right)
    np.testing.assert_allclose(right.T @ right, np.eye(len(svd.values)), atol=1e-4)


@pytest.mark.parametrize("seed", range(25))
def test_random_spectra_are_within_tol(runtime, seed):
    rng = np.random.default_rng(seed)
    exact = INDEX ** -rng.uniform(0.05, 0.8)
    for _ in range(rng.integers(4)):
        size, place = rng.integers(2, 90), rng.integers(60)
        exact[-size:] = exact[place] * (1 + 10 ** rng.uniform(-7, -1) * rng.random(size))
        exact = np.sort(exact)[::-1]
    tol = 10.0 ** -rng.integers(2, 8)
    svd = solve(runtime, sp.diags_array(exact), int(rng.integers(1, 130)), tol, seed)
    assert worst_error(svd.values, exact) <= tol
    assert svd.error <= tol


def test_a_solve_that_stalls_in_a_cluster_of_values_goes_on_with_wider_blocks(runtime):
    cluster = 30**-0.2 * (1 + 1e-3 * np.random.default_rng(0).random(150))
    exact = np.sort(np.append(INDEX[:850] ** -0.2, cluster))[::-1]
    svd = solve(runtime, sp.diags_array(exact), 40, tol=1e-7)
    assert svd.width > 16
    assert worst_error(svd.values, exact) <= 1e-7
    assert svd.error <= 1e-7


def test_a_stalled_solve_keeps_its_blocks_if_wider_ones_would_not_fit(monkeypatch):
    monkeypatch.setattr("lsa_dask.linalg.svd._STALLED_PASSES", -20)
    with start(Settings(workers=1, memory="410MB")) as runtime:
        svd = solve(runtime, sp.diags_array(SPECTRA["steep"]), 220)
    assert svd.width == 32
    assert worst_error(svd.values, SPECTRA["steep"]) <= 1e-3


@pytest.mark.parametrize("shape", [(900, 700), (700, 40), (3, 600), (1, 1)])
def test_triplets_match_the_dense_svd(runtime, shape):
    matrix = sp.random_array(shape, density=0.05 if shape[0] > 3 else 1, rng=0).toarray()
    svd = solve(runtime, matrix, 8, tol=1e-9)
    left, exact, right = np.linalg.svd(matrix, full_matrices=False)
    k = min(8, *shape)
    np.testing.assert_allclose(svd.values, exact[:k], rtol=1e-9)
    rebuilt = whole(runtime, svd.left()) * svd.values @ whole(runtime, svd.right).T
    np.testing.assert_allclose(rebuilt, left[:, :k] * exact[:k] @ right[:k], atol=1e-3)


def test_reported_residuals_are_the_true_ones(runtime):
    matrix = sp.random_array((1500, 900), density=0.02, rng=1)
    svd = solve(runtime, matrix, 40)
    right = whole(runtime, svd.right).astype(float)
    true = np.linalg.norm(matrix.T @ (matrix @ right) / svd.values**2 - right, axis=0)
    assert true.max() > 1e-3
    np.testing.assert_allclose(svd.residuals, true, atol=1e-4)


def test_rank_is_decided_in_float64(runtime):
    rng = np.random.default_rng(0)
    svd = solve(runtime, rng.random((1000, 5)) @ rng.random((5, 800)), 20)
    assert len(svd.values) == 5
    assert svd.operator.dtype == np.float64


def test_millions_of_copies_of_a_row_do_not_swamp_float32():
    rows = sp.csr_array(np.kron(np.eye(3), np.random.default_rng(0).uniform(0.3, 1.3, 3)))
    copies = np.array([4_000_000, 500_000, 1000])
    with start(Settings(workers=1)) as runtime:
        svd = solve(runtime, rows[np.arange(3).repeat(copies)], 2)
    assert svd.operator.dtype == np.float32
    assert worst_error(svd.values, np.linalg.norm(rows.data[:3]) * copies**0.5) <= 1e-3


def test_a_zero_matrix_has_no_components(runtime):
    assert len(solve(runtime, sp.csr_array((900, 800)), 5).values) == 0


@pytest.mark.parametrize("k", [5, 30, 100])
def test_a_warm_start_finds_a_component_that_it_has_never_seen(runtime, k):
    exact = np.arange(1.0, 20_001) ** -0.15
    exact[-1] = 1.03 * exact[k - 1]

    def guess(operator, width):
        block = np.zeros((len(exact), width), operator.dtype)
        block[:k] = np.random.default_rng(0).standard_normal((k, width)) / k**0.5
        return Tall([task(np.asarray, block)], [0, len(exact)], width)

    warm = solve(runtime, sp.diags_array(exact), k, guess=guess)
    assert worst_error(warm.values, np.sort(exact)[::-1]) <= 1e-3
    assert warm.passes <= solve(runtime, sp.diags_array(exact), k).passes


def test_many_groups_of_tiles_add_up():
    matrix = sp.random_array((3000, 50), density=0.5, rng=3)
    with start(Settings(workers=19)) as runtime:
        operator = operator_of(runtime, matrix, np.float64, n_tiles=23)
        assert len(operator.groups) == 19
        gram = whole(runtime, operator.gram(identity([0, 7, 50], np.float64)))
    np.testing.assert_allclose(gram, (matrix.T @ matrix).toarray())


def test_a_cluster_gives_the_values_of_threads(runtime, client):
    matrix = sp.random_array((9000, 9000), density=0.002, rng=2) @ sp.diags_array(np.arange(1, 9001) ** -0.2)
    with start(Settings(scheduler=client.scheduler.address)) as remote:
        on_cluster = solve(remote, matrix, 20).values
    np.testing.assert_array_equal(on_cluster, solve(runtime, matrix, 20).values)


@pytest.mark.parametrize("width", [16, 128])
@pytest.mark.parametrize("first", [1, 5, 100])
def test_sweeps_are_left_out_only_while_the_basis_stays_orthogonal(runtime, width, first):
    values = np.append(first, np.arange(2.0, 5001) ** -0.1)
    operator = operator_of(runtime, sp.diags_array(values), np.float32)
    space, skipped = krylov.begin(operator, noise([0, 2000, 5000], width, np.float32, [0]), [1]), 0
    for _ in range(9):
        space = krylov.grow(operator, space, [2], most_drift=1e-4)
        skipped += space.drift[1] > 0
    basis = np.hstack([whole(runtime, block) for block in space.basis])
    np.testing.assert_allclose(basis.T @ basis, np.eye(space.size), atol=1e-4)
    assert (skipped > 0) == (first < 100)
