"""Retrieval on public collections, beside published results and BM25."""

import re
from collections import defaultdict

import numpy as np
import pyarrow.parquet as pq
import pytest
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.metrics.pairwise import cosine_similarity

import lsa_dask
from benchmarks import relevance

TITLES = {
    "c1": "Human machine interface for Lab ABC computer applications",
    "c2": "A survey of user opinion of computer system response time",
    "c3": "The EPS user interface management system",
    "c4": "System and human system engineering testing of EPS",
    "c5": "Relation of user-perceived response time to error measurement",
    "m1": "The generation of random, binary, unordered trees",
    "m2": "The intersection graph of paths in trees",
    "m3": "Graph minors IV: Widths of trees and well-quasi-ordering",
    "m4": "Graph minors: A survey",
}
PAPER = {"preset": "raw", "min_df": 2, "min_length": 2, "keep_numbers": False}


@pytest.mark.parametrize("mode", ["lsa", "blend"])
def test_deerwesters_query_finds_titles_that_share_no_word_with_it(fit, mode):
    model = fit(list(TITLES.values()), {"id": list(TITLES)}, k=2, stop_words=["and", "of", "the"], **PAPER)
    hits = model.search("human computer interaction", mode=mode)
    assert {hit["id"] for hit in hits[:5]} == {"c1", "c2", "c3", "c4", "c5"}
    if mode == "lsa":  # the paper's cone
        assert [hit["score"] > 0.9 for hit in hits] == [True] * 5 + [False] * 4


def precision_at_nine_recalls(ranked, relevant):
    precisions = relevance.precisions(ranked, relevant)
    recalls = np.arange(1, len(precisions) + 1) / len(relevant)
    return np.mean([precisions[recalls >= level - 1e-9].max(initial=0) for level in np.arange(1, 10) / 10])


def test_deerwesters_med_result(corpora, tmp_path):
    task = relevance.judged(corpora / "ir" / "med")
    model = lsa_dask.fit(task.documents, tmp_path / "m", stop_words=sorted(ENGLISH_STOP_WORDS), **PAPER)
    vectorizer = CountVectorizer(stop_words="english", min_df=2, token_pattern="[a-z]{2,}")
    matrix = vectorizer.fit_transform(task.documents["text"].to_pylist())
    ids = np.array(task.documents["id"].to_pylist())
    matching = ids[np.argsort(-cosine_similarity(vectorizer.transform(task.queries), matrix))]

    lsi, terms = (
        np.mean(list(map(precision_at_nine_recalls, rankings, task.relevant)))
        for rankings in (relevance.ours(model, task, "lsa", len(ids)), matching)
    )

    assert lsi == pytest.approx(0.51, abs=0.03)
    assert terms == pytest.approx(0.45, abs=0.03)
    assert lsi > terms + 0.03


def test_one_default_suits_the_classic_collections(corpora, tmp_path):
    found = []
    for name in ("med", "cisi", "cranfield"):
        task = relevance.judged(corpora / "ir" / name)
        found.append(relevance.compare(lsa_dask.fit(task.documents, tmp_path / name), task))
    assert all(each["blend"] >= each["BM25"] for each in found)
    assert np.mean([each["blend"] for each in found]) >= 0.41
    assert np.mean([each["lsa"] for each in found]) >= 0.42


@pytest.fixture(scope="module")
def news(corpora, tmp_path_factory):
    table = pq.read_table(corpora / "newsgroups.parquet", columns=["id", "text"])[::3]
    return table, lsa_dask.fit(table, tmp_path_factory.mktemp("news"))


def test_the_default_finds_known_items_where_the_cosine_fails(news):
    table, model = news
    found = relevance.compare(model, relevance.known_items(table, 200))
    assert found["blend"] > 0.9 * found["BM25"] > 3 * found["lsa"]


def test_documents_with_a_rare_word_come_first(news):
    table, model = news
    assert relevance.rare_words_first(model, table, 40) == 1


def test_a_follow_up_ranks_higher_in_the_blend(news):
    table, model = news
    threads = defaultdict(list)
    for row in table.to_pylist():
        threads[re.sub("^(subject: *|re: *)+", "", row["text"].partition("\n")[0].lower())].append(row["id"])
    pairs = [ids for ids in threads.values() if len(ids) == 2][::10]
    blend, lsa = (
        sum(b in [hit["id"] for hit in model.similar(doc=a, n=1, mode=mode)] for a, b in pairs)
        for mode in ("blend", "lsa")
    )
    assert blend > max(lsa, len(pairs) / 2)
