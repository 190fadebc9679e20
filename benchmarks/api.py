"""Our side of the cases that go through the Python API. `seconds` is the call alone."""

from typing import Any

import numpy as np

import lsa_dask
from benchmarks import tables
from benchmarks.call import COMPARED, timed, timed_each

Told = dict[str, Any]


def fit(source: str, output: str, k: int) -> Told:
    return lsa_dask.fit(source, output, k, preset="sklearn", min_df=2).info()


def truncated_svd(matrix: str, k: int) -> Told:
    from scipy.sparse import load_npz

    svd = lsa_dask.TruncatedSVD(k)
    seconds, _ = timed(svd.fit_transform, load_npz(matrix))
    return _spectrum(seconds, svd.singular_values_) | {"convergence": {"passes": int(svd.n_iter_)}}


def lsa(source: str, k: int) -> Told:
    estimator = lsa_dask.LSA(k, preset="sklearn", min_df=2, scaling="sigma")
    seconds, _ = timed(estimator.fit_transform, tables.texts(source))
    return _spectrum(seconds, estimator.singular_values_)


def _spectrum(seconds: float, values: np.ndarray) -> Told:
    return {"seconds": seconds, "spectrum": {"singular_values": values.tolist()}}


def transform_all(model: str, source: str) -> Told:
    texts, loaded = tables.texts(source), lsa_dask.load(model)
    loaded.transform(texts[:1])
    seconds, vectors = timed(loaded.transform, texts)
    return {"seconds": seconds, "vectors": vectors[:COMPARED].tolist()}


def transform_each(model: str, source: str) -> Told:
    loaded = lsa_dask.load(model)
    seconds, vectors = timed_each(lambda text: loaded.transform([text]), tables.texts(source)[:COMPARED])
    return {"seconds": seconds, "vectors": np.concatenate(vectors).tolist()}


def search_all(model: str, queries: str, mode: str) -> Told:
    texts, loaded = tables.texts(queries), lsa_dask.load(model)
    for _ in range(2):  # a loaded model keeps what it has read, as the peers keep their index
        loaded.search_batch(texts[:10], mode=mode)
    seconds, hits = timed(lambda batch: loaded.search_batch(batch, mode=mode), texts)
    return {"seconds": seconds, "scores": hits["score"].to_numpy()[hits["rank"].to_numpy() == 1].tolist()}


def search_each(model: str, queries: str, mode: str) -> Told:
    loaded = lsa_dask.load(model)
    seconds, hits = timed_each(lambda query: loaded.search(query, mode=mode), tables.texts(queries)[:30])
    return {"seconds": seconds, "scores": [found[0]["score"] for found in hits]}
