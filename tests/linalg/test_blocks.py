import numpy as np
import pytest
import scipy.sparse as sp

from lsa_dask import arrays
from lsa_dask.blocks import rearrange, sparse, tall
from lsa_dask.blocks.tall import Tall
from lsa_dask.hashing import hashes
from lsa_dask.linalg.tsqr import orthonormalise
from lsa_dask.matrix.keys import Keys
from lsa_dask.runtime import task
from tests.linalg.helpers import as_csr, operator_of, whole


def chunked(block, bounds):
    return Tall([task(np.copy, part) for part in np.split(block, bounds[1:-1])], bounds, block.shape[1])


def dense(rows, n_columns):
    return sp.csr_array((rows.data, rows.indices, rows.indptr), shape=(rows.n_rows, n_columns)).toarray()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [1, 7, 16, 32, 33, 100])
def test_products_match_scipy(dtype, width):
    matrix = sp.random_array((300, 70), density=0.03, rng=width, format="csr")
    block = sparse.padded_zeros(70, width, dtype)
    block[:, :width] = np.random.default_rng(0).standard_normal((70, width))
    rows, wanted = as_csr(matrix, dtype), matrix @ block[:, :width]
    tol = 300 * np.finfo(dtype).eps
    np.testing.assert_allclose(sparse.multiply(rows, block, width), wanted, atol=tol)
    tiles = [rows.rows(0, 0), rows.rows(0, 120), rows.rows(120, 300)]
    panels = np.stack(np.hsplit(block, block.shape[1] // sparse.padded_width(1, dtype)))
    found = np.hstack(list(sparse.gram_product(tiles, panels)))
    np.testing.assert_allclose(found[:, :width], matrix.T @ wanted, atol=tol)


@pytest.mark.parametrize("seed", range(5))
def test_rearranging_matches_scipy(seed):
    a, b = (sp.random_array((20, 30), density=0.2, rng=[seed, i], format="csr") for i in range(2))
    np.testing.assert_array_equal(dense(rearrange.transpose(as_csr(a, float), 30), 20), a.T.toarray())
    order = np.random.default_rng(seed).permutation(20).astype(np.int32)
    joined = rearrange.join_rows(
        [(order, as_csr(a[order], float)), (order[:9], as_csr(b[order[:9]], float))], 20
    )
    summed = rearrange.sum_duplicates(joined, 30)
    wanted = a.toarray() + b.toarray() * np.isin(np.arange(20), order[:9])[:, None]
    np.testing.assert_array_equal(dense(summed, 30), wanted)
    assert len(summed.data) == np.count_nonzero(wanted)


@pytest.mark.parametrize("by_columns", [False, True])
@pytest.mark.parametrize(
    ("shape", "width"), [((2, 40), 1), ((300, 70), 16), ((20_000, 90), 37), ((50, 200), 100)]
)
def test_either_form_of_tile_gives_the_products(runtime, shape, width, by_columns):
    matrix = sp.random_array(shape, density=0.04, rng=width, format="csr")
    block = np.random.default_rng(0).standard_normal((shape[1], width))
    operator = operator_of(runtime, matrix, np.float64, 5, by_columns)
    chunks = chunked(block, [0, 7, shape[1]])
    np.testing.assert_allclose(whole(runtime, operator.multiply(chunks)), matrix @ block, atol=1e-12)
    np.testing.assert_allclose(whole(runtime, operator.gram(chunks)), matrix.T @ (matrix @ block), atol=1e-10)


@pytest.mark.parametrize("n_tiles", [1, 300])
def test_long_sums_stay_exact_in_either_form_of_tile(n_tiles):
    n, row = 1_200_000, np.array([0.1, 0.7, 0.3])
    rows = as_csr(sp.csr_array(np.tile(row, (n, 1))), np.float32)
    tiles = [rows.rows(i, i + n // n_tiles) for i in range(0, n, n // n_tiles)]
    gram = sparse.gram_product(tiles, np.ones((2, 3, 16), np.float32))
    np.testing.assert_allclose(gram / (n * row.sum() * row[:, None]), 1, rtol=5e-4)
    terms = sparse.Csc(np.zeros(n, np.int32), rows, 3)
    product = sparse.multiply(terms, np.ones((1, 16), np.float32), 16)
    np.testing.assert_allclose(product / (n * row[:, None]), 1, rtol=5e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(0, 16, 16), (1, 1, 1), (131, 7, 5), (517, 134, 16), (258, 16, 48)])
def test_dense_products_match_numpy(dtype, shape):
    rng, (n_rows, width, other_width) = np.random.default_rng(0), shape
    chunk, other = (rng.standard_normal((n_rows, n)).astype(dtype) for n in (width, other_width))
    factor, slack = rng.standard_normal((width, other_width)), 1000 * np.finfo(dtype).eps
    np.testing.assert_allclose(tall.times(chunk, factor), chunk @ factor, atol=slack)
    np.testing.assert_allclose(tall.transposed_times(chunk, other), chunk.T.astype(float) @ other, atol=slack)


def test_rechunking_keeps_the_rows(runtime):
    block = np.arange(60.0).reshape(20, 3)
    for bounds in ([0, 20], [0, 0, 7, 7, 19, 20, 20], [0, 5, 12, 20]):
        result = tall.rechunk(chunked(block, [0, 5, 5, 6, 20]), bounds)
        assert [len(chunk) for chunk in runtime.compute(result.chunks)] == np.diff(bounds).tolist()
        np.testing.assert_array_equal(whole(runtime, result), block)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("case", ["plain", "ill-conditioned", "rank 3", "within the basis", "zero"])
def test_tsqr_survives_short_empty_and_deficient_chunks(runtime, dtype, case):
    rng = np.random.default_rng(0)
    bounds = [0, 0, 1, 4, *range(20, 400, 19), 400]
    basis = np.linalg.qr(rng.standard_normal((400, 10)))[0].astype(dtype)
    mixing = np.linalg.qr(rng.standard_normal((8, 8)))[0]
    block = {
        "plain": rng.standard_normal((400, 8)),
        "ill-conditioned": rng.standard_normal((400, 8)) * np.logspace(0, -12, 8) @ mixing,
        "rank 3": rng.standard_normal((400, 3)) @ mixing[:3],
        "within the basis": basis[:, :8] @ mixing,
        "zero": np.zeros((400, 8)),
    }[case].astype(dtype)

    q, r, coefficients, _ = orthonormalise(
        runtime, chunked(block, bounds), [chunked(basis, bounds)], np.dtype(dtype), [0]
    )

    together, tol = np.hstack([basis, whole(runtime, q)]), 200 * np.finfo(dtype).eps
    np.testing.assert_allclose(together.T @ together, np.eye(18), atol=tol)
    np.testing.assert_allclose(together @ np.vstack([coefficients, r]), block, atol=tol)


def test_keys_with_equal_hashes_are_told_apart():
    def keys(*pairs):
        return Keys(np.array([h for h, _ in pairs], np.uint64), arrays.from_strings([s for _, s in pairs]))

    known = keys((1, "a"), (5, "bb"), (5, "bc"), (5, "b"), (9, "z"))
    places, found = known.find(keys((0, "a"), (5, "b"), (5, "bd"), (5, "bb"), (9, "z"), (10, "z")))
    assert (places.tolist(), found.tolist()) == ([1, 3, 4], [3, 1, 4])


def test_the_hash_that_stored_models_depend_on():
    def reference(word):
        h = 0xCBF29CE484222325
        for byte in word.encode():
            h = (h ^ byte) * 0x100000001B3 % 2**64
        return (h ^ h >> 32) * 0x9E3779B97F4A7C15 % 2**64

    words = ["", "a", "bank", "猫", "x" * 300]
    assert hashes(arrays.from_strings(words)).tolist() == list(map(reference, words))
