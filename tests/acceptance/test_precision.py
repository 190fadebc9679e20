"""Matrices large enough for float32, with values that it cannot work with."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp

CELLS = sp.random_array((2000, 700), density=0.1, rng=2, format="coo")


def as_counts(path, matrix):
    terms = [f"t{column}" for column in matrix.col]
    pq.write_table(pa.table({"id": matrix.row, "term": terms, "count": matrix.data}), path)
    return path


@pytest.mark.parametrize(("scale", "precision"), [(1e-13, "float64"), (1, "float32"), (1e9, "float64")])
def test_counts_of_any_size(fit, tmp_path, scale, precision):
    found = fit(as_counts(tmp_path / "in.parquet", CELLS * scale), counts=True, preset="raw", k=3)
    np.testing.assert_allclose(found.values, scale * np.linalg.svdvals(CELLS.toarray())[:3], rtol=1e-3)
    assert found.manifest["convergence"]["precision"] == precision


def test_centring_rows_that_hardly_differ(fit, tmp_path):
    rng = np.random.default_rng(0)
    matrix = rng.uniform(1e4, 2e4, 60).round(1) + rng.random((2000, 60)) * np.arange(1, 61) ** -0.5
    source = as_counts(tmp_path / "in.parquet", sp.coo_array(matrix))
    found = fit(source, counts=True, preset="raw", center=True, k=3, tol=1e-4)
    exact = np.linalg.svdvals(matrix - matrix.mean(axis=0))
    np.testing.assert_allclose(found.values, exact[:3], rtol=1e-4)
    np.testing.assert_allclose(found.spectrum["variance_ratio"], exact[:3] ** 2 / sum(exact**2), rtol=1e-2)
