"""`model.documents()`, `model.terms()` and `model.vectors()`."""

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lsa_dask
from lsa_dask.store import collections

BIG = 2**60 + 1


@pytest.fixture(scope="module", params=[False, True], ids=["vector", "wide"])
def model(request, texts, labels, tmp_path_factory):
    gap = [None] * (len(texts) - 1)  # nulls in some files only
    kept = {"label": labels, "big": [BIG] * (len(texts) - 1) + [None], "flag": [*gap, True]}
    table = pa.table({"id": [f"{i:03}" for i in range(len(texts))], "text": texts, **kept})
    folder = tmp_path_factory.mktemp("model")
    return lsa_dask.fit(table, folder, k=3, keep=list(kept), wide=request.param, shard_size="8kB")


@pytest.fixture(params=["threads", "cluster"])
def scheduler(request):
    return "threads" if request.param == "threads" else request.getfixturevalue("client")


def vectors_in(frame):
    return np.stack(frame["vector"]) if "vector" in frame else frame[["svd_1", "svd_2", "svd_3"]].to_numpy()


def test_nothing_is_computed_until_asked(model, never_computes):
    with never_computes():
        documents, _, vectors = model.documents(), model.terms(), model.vectors()
    assert documents.npartitions > 1
    assert (vectors.shape, vectors.dtype) == ((300, 3), np.float32)


def test_documents_and_vectors(model, texts, labels, scheduler):
    documents = model.documents().compute(scheduler=scheduler)
    assert list(documents["id"]) == [f"{i:03}" for i in range(300)]
    assert list(documents["label"]) == labels
    assert list(documents.index) == list(range(len(model.documents())))
    assert model.documents().loc[200:200]["id"].compute().tolist() == ["200"]
    assert vectors_in(documents).dtype == np.float32
    assert_allclose(vectors_in(documents), model.transform(texts), atol=1e-6)
    assert_array_equal(model.vectors().compute(scheduler=scheduler), vectors_in(documents))


def test_terms(model, scheduler):
    terms, stored = model.terms().compute(scheduler=scheduler), pq.read_table(f"{model.path}/terms")
    assert list(terms["term"]) == stored["term"].to_pylist()
    assert [list(forms) for forms in terms["forms"]] == stored["forms"].to_pylist()
    assert_allclose(np.linalg.norm(vectors_in(terms), axis=0), model.singular_values, rtol=1e-5)


def test_every_partition_has_the_declared_types(model):
    for frame in (model.documents(), model.terms()):
        for part in dask.compute(*frame.to_delayed()):
            pd.testing.assert_series_equal(part.dtypes, frame.dtypes)
    assert model.documents()["big"].compute().tolist() == [BIG] * 299 + [pd.NA]


def test_only_the_selected_columns_are_read(model, monkeypatch):
    read, asked = collections.read_table, set()
    monkeypatch.setattr(collections, "read_table", lambda f, names: asked.update(names) or read(f, names))
    assert list(model.documents()[["label", "id"]].compute().columns) == ["label", "id"]
    assert len(model.documents()["id"].compute()) == 300
    assert asked == {"id", "label"}


def test_vectors_survive_filters_and_joins(model, texts, labels):
    documents = model.documents()
    joined = documents[documents.label == labels[0]].merge(pd.DataFrame({"id": ["000"], "n": [1]}), on="id")
    assert_allclose(vectors_in(joined.compute()), model.transform(texts[:1]), atol=1e-6)


def test_a_model_written_over_another_gives_its_own_rows(texts, tmp_path):
    for n in (40, 60):
        model = lsa_dask.fit(texts[:n], tmp_path, k=2, overwrite=True)
        assert len(model.documents().compute()) == len(model.vectors().compute()) == n
