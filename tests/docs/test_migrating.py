"""The rows of docs/migrating.md, each against the tool that it names."""

import csv

import numpy as np
import pytest
from gensim import corpora, matutils, models, similarities, utils
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

import lsa_dask
from tests.acceptance.support import DEMO

K = 5
with open(DEMO, encoding="utf-8", newline="") as file:
    TEXTS = [row["text"] for row in csv.DictReader(file)]
TOKENS = [utils.simple_preprocess(text) for text in TEXTS]
WORDS = corpora.Dictionary(TOKENS)
BOWS = [WORDS.doc2bow(tokens) for tokens in TOKENS]


@pytest.fixture
def fit(tmp_path):
    return lambda source=TOKENS, **settings: lsa_dask.fit(
        source, tmp_path / "model", K, **{"preset": "raw", "tol": 1e-8} | settings
    )


def lsi(corpus):
    """With a sketch as wide as the corpus, gensim's solver is exact."""
    return models.LsiModel(
        corpus, K, WORDS, onepass=False, extra_samples=len(BOWS), power_iters=0, random_seed=0
    )


def by_word(model, column):
    return np.stack(model.terms().compute().set_index("term")[column][[WORDS[i] for i in range(len(WORDS))]])


def test_the_raw_preset_is_lsi_of_counts(fit):
    ours, theirs = fit(), lsi(BOWS)
    assert_allclose(ours.singular_values, theirs.projection.s, rtol=1e-6)
    axes = by_word(ours, "vector") / ours.singular_values
    signs = np.sign((axes * theirs.projection.u).sum(axis=0))
    assert_allclose(axes * signs, theirs.projection.u, atol=1e-4)
    vectors = matutils.corpus2dense(theirs[BOWS], K).T
    assert_allclose(ours.vectors().compute() * signs, vectors, atol=1e-4)
    assert_allclose(ours.transform(TOKENS[:1]) * signs, vectors[:1], atol=1e-4)

    cosines = similarities.MatrixSimilarity(theirs[BOWS])[theirs[WORDS.doc2bow(["roast", "potatoes"])]]
    hits = ours.search("roast potatoes", mode="lsa")
    assert_allclose([hit["score"] for hit in hits], np.sort(cosines)[:-11:-1], atol=1e-4)
    assert_allclose([hit["score"] for hit in hits], cosines[[hit["id"] for hit in hits]], atol=1e-4)


def test_log_entropy_differs_by_one_document(fit):
    ours = fit(local_weight="log", global_weight="entropy", normalize="l2")
    theirs, n = models.LogEntropyModel(BOWS), len(BOWS)
    entropy = 1 - np.array([theirs.entr[i] for i in range(len(WORDS))])
    assert_allclose(1 - by_word(ours, "weight"), entropy * np.log(n + 1) / np.log(n), atol=1e-6)
    assert_allclose(ours.singular_values, lsi(theirs[BOWS]).projection.s, rtol=2e-3)


def test_idf_adds_one(fit):
    ours = fit(global_weight="idf", normalize="l2")
    idfs = models.TfidfModel(BOWS).idfs
    assert_allclose(by_word(ours, "weight") - 1, [idfs[i] for i in range(len(WORDS))])
    theirs = models.TfidfModel(BOWS, wglobal=lambda df, n: models.tfidfmodel.df2idf(df, n, add=1))
    assert_allclose(ours.singular_values, lsi(theirs[BOWS]).projection.s, rtol=1e-6)


def test_filter_extremes(fit):
    words = corpora.Dictionary(TOKENS)
    words.filter_extremes(no_below=3, no_above=0.05, keep_n=None)
    assert set(fit(min_df=3, max_df=0.05).terms()["term"].compute()) == set(words.values())


def test_a_serialized_corpus(fit, tmp_path):
    corpora.MmCorpus.serialize(str(tmp_path / "corpus.mm"), BOWS)
    ours = fit(tmp_path / "corpus.mm", counts=True)
    assert_allclose(ours.singular_values, lsi(BOWS).projection.s, rtol=1e-6)
    terms = ours.terms().compute()
    assert {int(term) - 1: df for term, df in zip(terms["term"], terms["df"], strict=True)} == WORDS.dfs


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (
            {"min_df": 2, "max_df": 0.1, "sublinear_tf": True},
            {"min_df": 2, "max_df": 0.1, "local_weight": "sublinear"},
        ),
        ({"ngram_range": (1, 2), "use_idf": False}, {"ngrams": 2, "global_weight": "none"}),
        ({"stop_words": "english"}, {"stop_words": ENGLISH_STOP_WORDS}),
    ],
)
def test_the_options_of_tfidf_vectorizer(fit, theirs, ours):
    matrix = TfidfVectorizer(**theirs).fit_transform(TEXTS)
    exact = np.linalg.eigvalsh((matrix @ matrix.T).toarray())[::-1][:K] ** 0.5
    assert_allclose(fit(TEXTS, preset="sklearn", **ours).singular_values, exact, rtol=1e-6)
