import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from scipy.linalg import eigvalsh
from scipy.sparse.linalg import svds
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from threadpoolctl import threadpool_limits

from tests.acceptance.support import DEMO, Written, assert_same


@pytest.fixture(scope="module")
def posts(corpora):
    return pq.read_table(corpora / "newsgroups.parquet", columns=["text"])["text"].to_pylist()


@pytest.fixture(scope="module")
def reference(posts):
    vectorizer = TfidfVectorizer(min_df=2)
    matrix = vectorizer.fit_transform(posts)
    with threadpool_limits(1):  # BLAS threads stall each other on a busy machine
        values = svds(matrix, 100, return_singular_vectors=False, random_state=0)
    return vectorizer, matrix, np.sort(values)[::-1]


@pytest.mark.parametrize("tol", [None, 1e-6])
def test_newsgroups_give_scikit_learns_terms_weights_and_values(fit, corpora, reference, tol):
    vectorizer, matrix, values = reference

    found = fit(corpora / "newsgroups.parquet", preset="sklearn", min_df=2, k=100, tol=tol)

    assert found.vocabulary == vectorizer.get_feature_names_out().tolist()
    np.testing.assert_allclose(found.terms["weight"], vectorizer.idf_, rtol=1e-6)
    np.testing.assert_allclose(found.values, values, rtol=tol or 1e-3)
    assert found.manifest["convergence"]["converged"]
    # Each written vector is scikit-learn's own row, projected: so the cells agree too.
    assert_same(found.document_vectors, matrix @ (found.term_vectors / found.values), 1e-4)


@pytest.fixture(scope="module")
def sample(posts):
    texts = posts[::12]
    matrix = TfidfVectorizer(min_df=2).fit_transform(texts)
    return texts, np.sqrt(eigvalsh((matrix @ matrix.T).toarray())[::-1][:500])


@pytest.mark.parametrize("k", [1, 2, 7, 33, 200, 500])
def test_any_number_of_dimensions(fit, sample, k):
    texts, values = sample

    found = fit(texts, preset="sklearn", min_df=2, k=k)

    np.testing.assert_allclose(found.values, values[:k], rtol=1e-3)
    assert found.document_vectors.shape == (len(texts), k)
    axes = found.term_vectors / found.values
    np.testing.assert_allclose(axes.T @ axes, np.eye(k), atol=1e-3)


@pytest.mark.parametrize("min_df", [1, 6], ids=["more terms", "more documents"])
def test_center_is_dense_pca_in_fit_and_transform(fit, tmp_path, min_df):
    demo = pd.read_csv(DEMO)
    train, test = (demo.text[demo.split == split].tolist() for split in ("train", "test"))
    vectorizer = TfidfVectorizer(min_df=min_df)
    rows = vectorizer.fit_transform(train).toarray()
    pca = PCA(5, svd_solver="full").fit(rows)

    found = fit(DEMO, where="split=train", preset="sklearn", min_df=min_df, center=True, k=5, tol=1e-6)
    found.model.transform(DEMO, tmp_path / "new", where="split=test")

    np.testing.assert_allclose(found.values, pca.singular_values_, rtol=1e-6)
    np.testing.assert_allclose(found.spectrum["variance_ratio"], pca.explained_variance_ratio_, rtol=1e-5)
    assert_same(found.document_vectors, pca.transform(rows), 1e-2)
    folded = pca.transform(vectorizer.transform(test).toarray())
    assert_same(found.model.transform(test), folded, 1e-2)
    assert_same(Written(tmp_path / "new").document_vectors, folded, 1e-2)
