"""The estimators inside the tools that people put them in."""

import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from dask_ml.wrappers import ParallelPostFit
from distributed import Client, get_client
from joblib.externals.loky import get_reusable_executor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline

from lsa_dask import LSA, TruncatedSVD

PIPELINES = {
    "LSA": Pipeline([("space", LSA()), ("classify", RidgeClassifier())]),
    "TruncatedSVD": Pipeline(
        [
            ("tfidf", TfidfVectorizer(stop_words="english")),
            ("space", TruncatedSVD()),
            ("classify", RidgeClassifier()),
        ]
    ),
}


def scores(name, texts, labels, n_jobs):
    grid = {"space__n_components": np.array([1, 20])}
    search = GridSearchCV(PIPELINES[name], grid, cv=2, n_jobs=n_jobs, error_score="raise", refit=False)
    return search.fit(texts, labels).cv_results_["mean_test_score"]


@pytest.fixture(scope="module", autouse=True)
def stop_joblibs_processes():
    yield
    get_reusable_executor().shutdown()


@pytest.mark.parametrize("backend", ["loky", "threading"])
@pytest.mark.parametrize("name", PIPELINES)
def test_a_parallel_grid_search(texts, labels, name, backend):
    serial = scores(name, texts, labels, 1)
    assert serial[1] > serial[0] + 0.2
    with joblib.parallel_config(backend):
        assert_allclose(scores(name, texts, labels, 2), serial, atol=0.01)


@pytest.mark.parametrize("name", PIPELINES)
def test_a_grid_search_on_dask_workers(client, texts, labels, name):
    with client.as_current(), joblib.parallel_config("dask", client=client):
        found = scores(name, texts, labels, 2)
    assert_allclose(found, scores(name, texts, labels, 1), atol=0.01)


def test_fits_that_hold_every_thread_and_use_the_cluster_finish(texts):
    def fit_both(texts):
        get_client()
        diagonal = da.from_array(np.diag([3.0, 2, 1]), (2, 3))
        return LSA(3).fit(texts).singular_values_, TruncatedSVD().fit(diagonal).singular_values_

    loopback = {
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
        "protocol": "tcp://",
    }
    with Client(n_workers=1, threads_per_worker=1, processes=False, host="127.0.0.1", **loopback) as client:
        of_texts, of_matrix = client.submit(fit_both, texts).result(timeout=60)
    assert_allclose(of_texts, LSA(3).fit(texts).singular_values_, rtol=1e-3)
    assert_allclose(of_matrix, [3, 2])


def test_parallel_post_fit_of_texts(client, texts, labels):
    frame = dd.from_pandas(pd.DataFrame({"text": texts}), 3)
    later = frame[frame.text.isin(texts[100:])]  # leaves a partition empty
    lsa = ParallelPostFit(LSA(8)).fit(texts)
    assert_allclose(
        lsa.transform(later).compute(scheduler=client), lsa.estimator.transform(texts[100:]), atol=1e-6
    )
    whole = ParallelPostFit(make_pipeline(LSA(8), RidgeClassifier())).fit(texts, labels)
    predicted = whole.predict(frame).compute(scheduler=client)
    assert_array_equal(predicted, whole.estimator.predict(texts))


def test_parallel_post_fit_of_sparse_chunks(client, texts):
    matrix = TfidfVectorizer().fit_transform(texts)
    svd = ParallelPostFit(TruncatedSVD(4)).fit(matrix)
    array = da.from_array(matrix.toarray(), (100, -1)).map_blocks(sp.csr_matrix)
    assert_allclose(svd.transform(array).compute(scheduler=client), matrix @ svd.components_.T, atol=1e-12)


@pytest.mark.parametrize("shape", [(900, 300), (300, 900)])
def test_a_persisted_array_is_factored_on_the_workers(client, monkeypatch, shape):
    dense = sp.random_array(shape, density=0.05, rng=np.random.default_rng(0)).toarray()
    array = client.persist(da.from_array(dense, (130, -1)).map_blocks(sp.csr_array))
    gather, gathered = client.gather, []
    monkeypatch.setattr(client, "gather", lambda *a, **k: gathered.extend(found := gather(*a, **k)) or found)
    with client.as_current():
        vectors = (svd := TruncatedSVD(3)).fit_transform(array)
    monkeypatch.undo()
    assert gathered
    assert not any(map(sp.issparse, gathered))
    assert_allclose(svd.singular_values_, np.linalg.svd(dense, compute_uv=False)[:3], rtol=1e-3)
    assert_allclose(vectors.compute(scheduler=client), dense @ svd.components_.T, atol=1e-12)


def test_lsa_fits_on_a_cluster(client, texts):
    lsa = LSA(4, scheduler=client.scheduler.address).fit(dd.from_pandas(pd.Series(texts), 3))
    assert_allclose(lsa.singular_values_, LSA(4).fit(texts).singular_values_, rtol=1e-3)
