import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition
from sklearn.utils import estimator_checks

from lsa_dask import InputError, TruncatedSVD
from lsa_dask.estimators import chunks
from lsa_dask.estimators import decomposition as ours
from lsa_dask.estimators.base import RankWarning

ATTRIBUTES = ["components_", "singular_values_", "explained_variance_", "explained_variance_ratio_"]
SHAPES = [(700, 300), (300, 900), (30, 20)]


def random_matrix(shape, seed=0):
    matrix = sp.random_array(shape, density=0.1, rng=np.random.default_rng(seed))
    return sp.csr_array(matrix @ sp.diags_array(np.arange(1.0, shape[1] + 1)[::-1] ** -0.5))


def in_dask(matrix, blocks, kind=sp.csr_array):
    return da.from_array(matrix.toarray(), blocks).map_blocks(kind)


def assert_like_arpack(svd, matrix, atol=1e-5):
    exact = decomposition.TruncatedSVD(svd.n_components, algorithm="arpack", random_state=0).fit(matrix)
    for name in ATTRIBUTES:
        assert_allclose(getattr(svd, name), getattr(exact, name), atol=atol, err_msg=name)
    return exact


@pytest.mark.filterwarnings("ignore::lsa_dask.estimators.base.RankWarning")
@estimator_checks.parametrize_with_checks([TruncatedSVD()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_get_feature_names_out_error",
        "check_dataframe_column_names_consistency",
    ],
)
def test_scikit_learns_checks_of_names_and_frames(check):
    getattr(estimator_checks, check)("TruncatedSVD", TruncatedSVD())


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("chunk_cells", [1 << 20, 2000])
def test_attributes_signs_and_vectors_are_scikit_learns(monkeypatch, shape, chunk_cells):
    monkeypatch.setattr(chunks, "CHUNK_CELLS", chunk_cells)
    matrix, svd = random_matrix(shape), TruncatedSVD(5, tol=1e-10)
    vectors = svd.fit_transform(matrix)
    exact = assert_like_arpack(svd, matrix)
    assert_allclose(vectors, exact.transform(matrix), atol=1e-5)
    assert_allclose(svd.transform(matrix), vectors, atol=1e-12)
    assert_allclose(svd.inverse_transform(vectors), exact.inverse_transform(vectors), atol=1e-5)


@pytest.mark.parametrize("shape", [(3000, 500), (500, 3000)])
def test_the_default_tolerance_holds_and_the_operator_has_the_shorter_side(monkeypatch, shape):
    solve, solved = ours.truncated_svd, []
    monkeypatch.setattr(ours, "truncated_svd", lambda *args: solved.append(solve(*args)) or solved[0])
    matrix = random_matrix(shape)
    svd = TruncatedSVD(30).fit(matrix)
    assert_allclose(svd.singular_values_, np.linalg.svd(matrix.toarray(), compute_uv=False)[:30], rtol=1e-3)
    assert_allclose(svd.components_ @ svd.components_.T, np.eye(30), atol=1e-4)
    assert solved[0].operator.n_columns == 500


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia", "dense"])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32, np.longdouble])
def test_every_format_and_type(form, dtype):
    dense = np.random.default_rng(0).poisson(0.5, (24, 12)).astype(dtype)
    matrix = dense if form == "dense" else sp.coo_matrix(dense).asformat(form)
    svd = TruncatedSVD(3)
    assert svd.fit_transform(matrix).dtype == (np.float32 if dtype == np.float32 else np.float64)
    assert_like_arpack(svd, dense.astype(float), atol=1e-4)


def test_split_and_unsorted_cells_count_as_their_sum_and_the_input_is_untouched():
    rng = np.random.default_rng(0)
    matrix = sp.csr_array((rng.random(400), rng.integers(0, 12, 400), np.arange(0, 401, 10)), shape=(40, 12))
    before = pickle.dumps((matrix.data, matrix.indices, matrix.indptr))
    assert_like_arpack(TruncatedSVD(3).fit(matrix), matrix.toarray())
    assert pickle.dumps((matrix.data, matrix.indices, matrix.indptr)) == before


@pytest.mark.parametrize("scale", [1e-120, 1e-25, 1e25, 1e120])
def test_the_unit_of_the_cells_does_not_matter(scale):
    matrix = random_matrix((3000, 400))
    plain, scaled = TruncatedSVD(3).fit(matrix), TruncatedSVD(3).fit(matrix * scale)
    assert_allclose(scaled.singular_values_, plain.singular_values_ * scale, rtol=1e-3)
    assert_allclose(scaled.explained_variance_ratio_, plain.explained_variance_ratio_, rtol=1e-3)


@pytest.mark.parametrize(("shape", "rank"), [((1000, 400), 5), ((400, 1000), 5), ((6, 4), 4), ((1, 9), 1)])
def test_components_beyond_the_rank_are_zero(shape, rank):
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(shape[0], rank)) @ rng.normal(size=(rank, shape[1]))
    with pytest.warns(RankWarning, match=f"rank {rank},"):
        vectors = (svd := TruncatedSVD(20)).fit_transform(matrix)
    assert vectors.shape == (shape[0], 20)
    assert svd.n_components_ == rank
    assert not vectors[:, rank:].any()
    assert_allclose(svd.inverse_transform(vectors), matrix, atol=1e-8)
    assert np.isfinite(svd.explained_variance_ratio_).all()


def test_a_matrix_of_zeros():
    with pytest.warns(RankWarning, match="rank 0"):
        assert_array_equal(TruncatedSVD().fit_transform(sp.csr_array((5, 4))), np.zeros((5, 2)))


def test_a_tie_for_the_sign_goes_to_the_first_column():
    assert_array_equal(np.sign(TruncatedSVD(1).fit([[0, -1, 1], [0, -2, 2]]).components_), [[0, 1, -1]])


def test_a_seed_repeats():
    matrix = random_matrix((700, 300))
    first, again, other = (TruncatedSVD(5, random_state=seed).fit_transform(matrix) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_bad_parameter_is_named():
    with pytest.raises(InputError, match=r"^n_components must be a whole number"):
        TruncatedSVD(0).fit(np.eye(3))


@pytest.mark.parametrize("shape", SHAPES[:2])
@pytest.mark.parametrize(("width", "kind"), [(-1, sp.csr_matrix), (170, sp.coo_array), (170, np.asarray)])
def test_dask_arrays(never_computes, shape, width, kind):
    matrix = random_matrix(shape)
    array = in_dask(matrix, ((1, 0, 99, shape[0] - 100), width), kind)
    svd = TruncatedSVD(5, tol=1e-10).fit(array)
    exact = assert_like_arpack(svd, matrix)
    with never_computes():
        vectors = svd.transform(array)
        restored = svd.inverse_transform(vectors)
        frame = svd.set_output(transform="pandas").transform(array)
    assert (vectors.shape, restored.shape) == ((shape[0], 5), shape)
    assert_allclose(vectors.compute(), exact.transform(matrix), atol=1e-5)
    assert_allclose(restored.compute(), exact.inverse_transform(exact.transform(matrix)), atol=1e-5)
    assert_allclose(frame["truncatedsvd4"].compute(), vectors[:, 4].compute())


def test_chunks_of_unknown_length_are_read_once():
    matrix, reads = random_matrix((60, 20)), []

    def read(start):
        reads.append(start)
        return matrix[start : start + 30]

    blocks = [da.from_delayed(dask.delayed(read)(at), (np.nan, 20), meta=matrix[:0]) for at in (0, 30)]
    svd = TruncatedSVD(3)
    assert isinstance(svd.fit_transform(da.concatenate(blocks)), da.Array)
    assert sorted(reads) == [0, 30]
    assert_like_arpack(svd, matrix)


def test_a_dask_frame_keeps_its_names_and_index():
    frame = pd.DataFrame(random_matrix((30, 4)).toarray(), np.arange(30) * 2, list("abcd"))
    svd = TruncatedSVD().set_output(transform="pandas")
    found = svd.fit_transform(dd.from_pandas(frame, 3)).compute()
    assert list(svd.feature_names_in_) == list("abcd")
    pd.testing.assert_frame_equal(found, svd.transform(frame))


def test_bad_dask_arrays_are_refused():
    with pytest.raises(ValueError, match="NaN"):
        TruncatedSVD().fit(da.full((4, 4), np.nan, chunks=2))
    with pytest.raises(InputError, match="2D"):
        TruncatedSVD().fit(da.ones(4))
    with pytest.raises(InputError, match="declares 4 columns"):
        TruncatedSVD().fit(da.ones((4, 4)).map_blocks(lambda block: block[:, :3]))
    with pytest.raises(ValueError, match="5 features"):
        TruncatedSVD().fit(np.eye(4)).transform(da.ones((4, 5)))


def test_a_budget_below_the_interpreters_own_is_refused():
    matrix = sp.random_array((300, 200), density=0.2, rng=0)
    with pytest.raises(InputError, match="too small for any job: raise memory to"):
        TruncatedSVD(3, memory="200MB").fit(matrix)
