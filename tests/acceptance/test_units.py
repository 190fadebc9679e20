"""Sentences, windows and n-grams, against dense matrices built here."""

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from lsa_dask import InputError
from tests.acceptance.support import Written, assert_same, themed_corpus, vectors, write_corpus


def sentence_corpus():
    sentences = [text.capitalize() + "!" for text in themed_corpus(1, 150)[0] if text]
    texts = ["  ".join(sentences[i : i + 1 + i % 4]) for i in range(0, len(sentences), 5)]
    return ["Él llegó 🙂. " + texts[0], "", None, *texts[1:]]


@pytest.mark.parametrize("scaling", ["sigma", "unit"])
def test_sentences_are_the_rows_and_documents_fold_in_whole(fit, tmp_path, scaling):
    texts = sentence_corpus()
    source = write_corpus(tmp_path / "in", texts, cuts=[7], group=[i % 3 for i in range(len(texts))])
    found = fit(source, unit="sentence", k=5, tol=1e-6, keep="group", snippet=1000, scaling=scaling)

    rows = found.documents.to_pylist()
    sentences = [(texts[row["id"]] or "")[row["start"] : row["end"]] for row in rows]
    assert sentences == [row["snippet"] for row in rows]
    assert sentences[0] == "Él llegó 🙂."
    assert [row["id"] for row in rows if row["sentence"] == 0] == list(range(len(texts)))
    assert len(rows) > 1.2 * len(texts)
    assert_same(found.document_vectors, fit(sentences, k=5, tol=1e-6, scaling=scaling).document_vectors)

    sources = pq.read_table(found.folder / "source_documents")
    assert sources.column_names == ["id", "vector", "n_terms", "snippet", "group"]
    assert sources["snippet"].to_pylist() == texts
    assert_same(vectors(sources), found.model.transform(texts), 1e-5)
    found.model.transform(source, tmp_path / "out")
    assert Written(tmp_path / "out").documents.equals(found.documents)


def cooccurrences(texts, vocabulary, window):
    counts = np.zeros((len(vocabulary), len(vocabulary)))
    for text in texts:
        terms = [vocabulary.index(word) for word in text.split() if word in vocabulary]
        for i, a in enumerate(terms):
            for b in terms[i + 1 : i + 1 + window]:
                counts[a, b] += 1
                counts[b, a] += 1
    return counts


@pytest.mark.parametrize("window", [1, 5])
@pytest.mark.parametrize("weight", ["ppmi", "raw"])
def test_a_window_factors_the_cooccurrence_matrix(fit, tmp_path, weight, window):
    texts = themed_corpus(2)[0]
    source = write_corpus(tmp_path / "in", texts, cuts=[1, 30])
    found = fit(source, preset="raw", min_df=4, window=window, window_weight=weight, k=4, tol=1e-6)

    assert found.manifest["counts"]["dropped_terms"]["min_df"] > 0
    matrix = cooccurrences(texts, found.vocabulary, window)
    if weight == "ppmi":
        totals = matrix.sum(axis=0)
        matrix = np.log(np.maximum(matrix * totals.sum() / np.outer(totals, totals), 1))
    _, values, right = np.linalg.svd(matrix)
    np.testing.assert_allclose(found.values, values[:4], rtol=1e-6)
    np.testing.assert_allclose(
        found.spectrum["variance_ratio"], values[:4] ** 2 / (matrix**2).sum(), rtol=1e-6
    )
    axes = right[:4].T * np.sign(right[np.arange(4), np.abs(right[:4]).argmax(axis=1)])
    assert_same(found.term_vectors, axes * values[:4])
    rows = np.array([[text.split().count(word) for word in found.vocabulary] for text in texts])
    assert_same(found.document_vectors, rows @ axes)


def test_a_window_without_pairs_is_a_clear_error(fit):
    with pytest.raises(InputError, match="--window 3"):
        fit(["alone", "alone", "apart", "apart"], window=3)


def test_ngrams_are_scikit_learns(fit, tmp_path):
    texts = themed_corpus(3)[0]
    found = fit(write_corpus(tmp_path / "in", texts, cuts=[40]), preset="sklearn", ngrams=2, min_df=2, k=6)
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2)
    matrix = vectorizer.fit_transform(texts).toarray()
    assert found.vocabulary == vectorizer.get_feature_names_out().tolist()
    np.testing.assert_allclose(found.values, np.linalg.svd(matrix, compute_uv=False)[:6], rtol=1e-3)


def test_a_document_of_200_megabytes(fit, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "huge.txt").write_bytes(b"rivers flood banks, " * 10_000_000)
    (tmp_path / "in" / "small.txt").write_text("banks lend money")
    found = fit(tmp_path / "in", min_df=1, k=2)
    counts = dict(zip(found.vocabulary, found.terms["count"].to_pylist(), strict=True))
    assert counts == {"banks": 10**7 + 1, "flood": 10**7, "lend": 1, "money": 1, "rivers": 10**7}
    assert found.documents["n_terms"].to_pylist() == [3, 3]
