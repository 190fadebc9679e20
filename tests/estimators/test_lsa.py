import pickle
import subprocess
import sys
import tempfile

import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils import estimator_checks

import lsa_dask
from lsa_dask import LSA, InputError
from lsa_dask.estimators.base import RankWarning
from lsa_dask.settings import names_in

LETTERS = ["c a a b c b c", "a b c a b c c", "d e f f d", "f d e d f"]


@pytest.fixture(scope="module")
def fitted(texts):
    return LSA(8).fit(texts)


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_get_params_invariance",
        "check_set_params",
        "check_transformers_unfitted",
        "check_get_feature_names_out_error",
    ],
)
def test_scikit_learns_checks_that_fit_no_numbers(check):
    getattr(estimator_checks, check)("LSA", LSA())


def test_every_setting_of_terms_and_space_is_a_parameter():
    assert set(names_in("terms", "space")) - set(LSA().get_params()) == {"k", "seed", "unit", "align"}


def test_the_sklearn_preset_is_scikit_learns_pipeline(texts):
    train, new = texts[:250], texts[250:]
    tfidf = TfidfVectorizer().fit(train)
    svd = decomposition.TruncatedSVD(5, algorithm="arpack", random_state=0).fit(tfidf.transform(train))
    lsa = LSA(5, preset="sklearn", tol=1e-10).fit(train)
    assert_array_equal(lsa.terms_, tfidf.get_feature_names_out())
    assert_allclose(lsa.components_, svd.components_, atol=1e-4)
    assert_allclose(lsa.singular_values_, svd.singular_values_, rtol=1e-6)
    assert_allclose(lsa.variance_ratio_, svd.singular_values_**2 / 250, rtol=1e-5)
    assert_allclose(lsa.transform(new), normalize(svd.transform(tfidf.transform(new))), atol=1e-4)


@pytest.mark.parametrize(
    "settings",
    [{}, {"center": True}, {"window": 3}, {"preset": "sas", "min_df": 2}, {"ngrams": 2, "scaling": "none"}],
)
def test_vectors_are_the_stored_models(texts, tmp_path, settings):
    model = lsa_dask.fit(texts, tmp_path, k=8, seed=3, **{"scaling": "unit"} | settings)
    lsa = LSA(8, random_state=3, **settings)
    assert_allclose(lsa.fit_transform(texts), model.transform(texts), atol=1e-6)
    assert_array_equal(lsa.transform(texts), model.transform(texts))


def test_vectors_have_length_one_or_are_zero(fitted, texts):
    vectors = fitted.transform([texts[0], "", None, "the xyzzy"])
    assert vectors.dtype == np.float32
    assert_allclose(np.linalg.norm(vectors, axis=1), [1, 0, 0, 0], atol=1e-6)
    assert fitted.transform([]).shape == (0, 8)


@pytest.mark.parametrize(
    "kind",
    [
        *(tuple, iter, np.array, pd.Series, pd.DataFrame, pl.Series, pl.DataFrame, pa.array),
        lambda texts: np.array(texts, object)[:, None],
    ],
)
def test_containers_of_texts(fitted, texts, kind):
    assert_allclose(LSA(8).fit_transform(kind(texts)), fitted.transform(kind(texts)), atol=1e-6)


def test_texts_that_look_like_paths_are_texts():
    names = ["sales.csv", "sales.parquet", "costs.csv", "costs.parquet"]
    assert list(LSA(2, preset="sklearn").fit(names).terms_) == ["costs", "csv", "parquet", "sales"]


@pytest.mark.parametrize(
    "X", ["one text", [1, 2], np.ones((3, 2)), pd.DataFrame({"a": ["x"], "b": ["y"]}), 5]
)
def test_what_is_not_texts_is_refused(fitted, X):
    for call in (LSA().fit, fitted.transform):
        with pytest.raises(InputError, match=r"texts|string"):
            call(X)


def test_components_beyond_the_rank_are_zero():
    with pytest.warns(RankWarning, match="rank 2,"):
        vectors = (lsa := LSA(4, preset="raw")).fit_transform(LETTERS)
    assert_allclose(lsa.singular_values_**2, [34, 18, 0, 0], rtol=1e-6)
    assert_allclose(vectors, np.eye(4)[[0, 0, 1, 1]], atol=1e-6)
    assert_allclose(lsa.transform(LETTERS), vectors, atol=1e-6)
    assert (lsa.n_components_, lsa.components_.shape, len(lsa.get_feature_names_out())) == (2, (4, 6), 4)


@pytest.mark.parametrize("place", [None, "work_dir", "shared_dir"])
def test_no_file_is_left_and_errors_name_parameters(texts, tmp_path, monkeypatch, place):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    options = {place: tmp_path} if place else {}
    LSA(3, **options).fit(texts)
    with pytest.raises(InputError, match="lower min_length"):
        (failed := LSA(3, **options)).fit(LETTERS)
    assert not list(tmp_path.iterdir())
    with pytest.raises(NotFittedError):
        failed.transform(texts)


def test_a_pickle_needs_no_file_and_holds_no_text(texts, tmp_path):
    (words := tmp_path / "stop.txt").write_text("comet\nthe\n")
    lsa = LSA(8, stop_words=words).fit(texts)
    words.unlink()
    assert "comet" not in lsa.terms_
    assert texts[0][:30].encode() not in pickle.dumps(lsa)
    script = (
        "import pickle, sys; lsa, texts = pickle.load(sys.stdin.buffer); "
        "sys.stdout.buffer.write(lsa.transform(texts).tobytes())"
    )
    sent = pickle.dumps((lsa, texts))
    done = subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True, check=True)
    assert done.stdout == lsa.transform(texts).tobytes()


def test_mutual_information_takes_its_classes_from_y(texts, labels, tmp_path):
    settings = {"global_weight": "mutual-information", "tol": 1e-8}
    model = lsa_dask.fit(pa.table({"text": texts, "c": labels}), tmp_path, k=4, label="c", **settings)
    frame = dd.from_pandas(pd.DataFrame({"x": texts, "y": labels}), 3)
    for X, y in [(texts, np.unique(labels, return_inverse=True)[1]), (frame.x, frame.y)]:
        assert_allclose(LSA(4, **settings).fit(X, y).singular_values_, model.singular_values, rtol=1e-6)
    for X, y in [(texts, None), (texts, labels[1:]), (frame.x, labels), (texts, pd.Series([1, *labels[1:]]))]:
        with pytest.raises(InputError, match=r"\by\b"):
            LSA(4, **settings).fit(X, y)


def test_frames_out(texts):
    frame = pd.DataFrame({"body": texts}, index=np.arange(len(texts))[::-1])
    lsa = LSA(2).set_output(transform="pandas")
    found = lsa.fit_transform(frame["body"])
    assert list(found.columns) == ["lsa0", "lsa1"]
    assert found.index.equals(frame.index)
    pd.testing.assert_frame_equal(lsa.transform(dd.from_pandas(frame, 3)).compute(), found[::-1], atol=1e-6)
    both = make_column_transformer((LSA(2), "body")).set_output(transform="pandas").fit_transform(frame)
    assert list(both.columns) == ["lsa__lsa0", "lsa__lsa1"]


@pytest.mark.parametrize(
    "kind",
    [
        lambda texts: dd.from_pandas(
            pd.Series(texts, pd.Index(np.arange(300) // 2, name="id")), 3, sort=False
        ),
        lambda texts: da.from_array(np.array(texts, object), ((100, 0, 200),)),
        lambda texts: db.from_sequence(texts, npartitions=3),
    ],
)
def test_texts_in_dask(texts, never_computes, kind):
    lsa = LSA(4, tol=1e-10).fit(lazy := kind(texts))
    with never_computes():
        vectors = lsa.transform(lazy)
    assert_allclose(vectors.compute(scheduler="sync"), LSA(4, tol=1e-10).fit_transform(texts), atol=1e-3)


def test_token_lists_in_memory_and_in_dask(texts):
    tokens = [text.lower().split() for text in texts]
    here, lazy = (LSA(4).fit(X) for X in (tokens, db.from_sequence(tokens, npartitions=2)))
    assert_array_equal(here.terms_, lazy.terms_)
    assert_allclose(here.singular_values_, lazy.singular_values_, rtol=1e-3)


def test_without_scikit_learn_the_error_gives_the_install_command():
    script = "import sys; sys.modules['sklearn'] = None; from lsa_dask import *; from lsa_dask import LSA"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'scikit-learn" in done.stderr
