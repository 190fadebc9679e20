"""Corpora that have broken other LSA tools."""

import numpy as np
import pyarrow as pa
import pytest

import lsa_dask
from tests.acceptance.support import DEMO, LETTERS, Written, assert_same, themed_corpus, write_corpus


def long_table(counts):
    rows, columns = np.nonzero(counts)
    return pa.table({"id": rows, "term": [f"w{c:03}" for c in columns], "count": counts[rows, columns]})


@pytest.mark.parametrize("k", [3, 4, 100])
def test_k_above_the_rank_gives_the_rank_and_says_so(fit, k):
    found = fit(LETTERS, preset="raw", k=k)
    assert found.model.k == 2
    assert found.document_vectors.shape == (4, 2)
    assert any("rank" in note for note in found.manifest["notes"])


def test_an_empty_vocabulary_says_what_each_filter_removed(fit):
    with pytest.raises(lsa_dask.InputError, match=r"\b[56]\b") as error:
        fit(LETTERS)
    assert "--min-length" in str(error.value)


@pytest.mark.parametrize("tol", [1e-2, 1e-3, 1e-6])
def test_singular_values_that_span_four_orders_are_each_within_tol(fit, tol):
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.2, (400, 300))
    for i, size in enumerate(np.geomspace(1e5, 10, 12)):
        counts[5 * i : 5 * i + 2, 7 * i : 7 * i + 3] += int(size)
    values = np.linalg.svd(counts, compute_uv=False)[:30]
    assert values[0] / values[-1] > 1e4

    found = fit(long_table(counts), counts=True, preset="raw", k=30, tol=tol)

    np.testing.assert_allclose(found.values, values, rtol=tol)


@pytest.mark.parametrize("preset", ["raw", "default"])
def test_a_rank_five_corpus_gives_five_components(fit, preset):
    rng = np.random.default_rng(0)
    themes = [" ".join(f"w{i:03}" for i in rng.integers(0, 200, 60)) for _ in range(5)]
    if preset == "raw":  # only raw counts add up
        texts = [" ".join(np.repeat(themes, rng.integers(0, 4, 5))) for _ in range(1000)]
    else:
        texts = rng.choice(themes, 1000).tolist()
    assert fit(texts, preset=preset, k=20).model.k == 5


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("preset", ["default", "sklearn", "sas", "raw"])
@pytest.mark.parametrize("copies", [1, 6])
def test_one_document_or_identical_ones_give_finite_output_or_a_clear_error(fit, copies, preset, center):
    settings = {"preset": preset, "center": center, "min_df": 1, "k": 3}
    # Centring leaves nothing, and neither does the entropy of words that are spread evenly.
    if center or (copies > 1 and preset in ("default", "sas")):
        with pytest.raises(lsa_dask.InputError, match=r"--center|--global-weight|identical|same"):
            fit(["river bank river"] * copies, **settings)
        return
    found = fit(["river bank river"] * copies, **settings)
    assert found.model.k == 1
    assert np.isfinite(found.term_vectors).all()
    assert (found.document_vectors > 0).all()


@pytest.mark.parametrize("global_weight", ["entropy", "idf", "smooth-idf"])
def test_a_start_word_that_never_occurs_is_no_term(fit, global_weight):
    found = fit(DEMO, start_words=["oven", "star", "goal", "zeppelin"], global_weight=global_weight, k=3)
    assert len(found.vocabulary) == 3
    assert "zeppelin" not in found.vocabulary
    assert np.isfinite(found.document_vectors).all()
    assert np.isfinite(found.term_vectors).all()


@pytest.mark.parametrize(
    "settings", [{}, {"center": True}, {"preset": "sas"}, {"normalize": "pivoted"}], ids=str
)
def test_blank_documents_keep_their_rows_and_change_nothing(fit, tmp_path, settings):
    texts = [text for text in themed_corpus(2)[0] if text]
    blanks = ["", None, "the and of", " \n"]

    found = fit(write_corpus(tmp_path / "in", blanks + texts), k=3, tol=1e-6, **settings)

    assert found.ids == list(range(4 + len(texts)))
    assert found.documents["n_terms"].to_pylist()[:4] == [0] * 4
    assert not found.document_vectors[:4].any()
    assert not found.model.transform(["", "the and of"]).any()
    assert found.manifest["counts"]["empty_documents"] == 4
    assert_same(found.document_vectors[4:], fit(texts, k=3, tol=1e-6, **settings).document_vectors)


def test_ids_keep_their_exact_values(fit, tmp_path):
    texts = ["red fox", "red hen", "old fox"]
    numbers = [2**40, 2**53 + 1, -1]
    assert fit(pa.table({"id": numbers, "text": texts}), k=1).ids == numbers

    (tmp_path / "in.csv").write_text("id,text\n007,red fox\n7,red hen\n1e3,old fox\n")
    assert fit(tmp_path / "in.csv", k=1).ids == ["007", "7", "1e3"]


def test_a_word_used_seventy_thousand_times(fit):
    found = fit(["echo " * 70_000, "quiet"], preset="raw", k=2)
    assert found.terms["count"].to_pylist() == [70_000, 1]
    np.testing.assert_allclose(found.values, [70_000, 1], rtol=1e-3)


def test_totals_past_32_bits(fit):
    counts = np.array([[2**31 - 1, 0], [2**31 - 1, 2**30], [2**31 - 1, 0]])
    found = fit(long_table(counts), counts=True, preset="raw", k=2)
    assert found.terms["count"].to_pylist() == counts.sum(axis=0).tolist()
    np.testing.assert_allclose(found.values, np.linalg.svd(counts, compute_uv=False), rtol=1e-3)


def test_words_with_combining_marks_stay_whole(fit):
    found = fit(["हिन्दी भाषा", "भाषा caf\u00e9", "हिन्दी cafe\u0301", "CAF\u00c9"], k=2)
    assert dict(zip(found.vocabulary, found.terms["df"].to_pylist(), strict=True)) == {
        "caf\u00e9": 3,
        "भाषा": 2,
        "हिन्दी": 2,
    }


@pytest.mark.parametrize("texts", [["我 爱 猫", "我 爱 狗", "他 爱 猫"], ["我爱猫", "我爱狗", "他爱猫"]])
def test_chinese_yields_terms_with_or_without_spaces(fit, texts):
    found = fit(texts, k=2)
    assert any("猫" in term for term in found.vocabulary)
    assert min(found.documents["n_terms"].to_pylist()) > 0


def test_unknown_words_are_left_out_and_their_share_is_reported(fit, tmp_path):
    model = fit(DEMO, k=10).model

    told = model.transform(["telescope quux planet xyzzy", "plugh"], tmp_path / "new")["counts"]

    assert (told["tokens"], told["unknown_tokens"], told["empty_documents"]) == (5, 3, 1)
    assert told["unknown_share"] == pytest.approx(0.6)
    known = model.transform(["telescope planet", ""])
    assert known[0].any()
    assert_same(Written(tmp_path / "new").document_vectors, known, 1e-5)


def test_ten_thousand_files_are_grouped_into_a_few_shards(fit, tmp_path):
    (tmp_path / "in").mkdir()
    for i in range(10_000):
        (tmp_path / "in" / f"{i:05}.txt").write_text(f"w{i % 50:03} w{i % 31:03} w{i % 7:03}")
    found = fit(tmp_path / "in", k=3, workers=2)
    assert len(set(found.ids)) == 10_000
    assert found.manifest["counts"]["shards"] <= 32


def test_a_phrase_and_the_n_gram_that_spells_it_are_one_term(fit):
    texts = ["interest rates rise", "interest and rates fall", "rates of interest"]
    terms = fit(texts, k=2, ngrams=2, phrases=["interest rates"], min_df=1).terms.to_pylist()
    assert [term["count"] for term in terms if term["term"] == "interest rates"] == [2]
    assert all(term["forms"][0] == term["term"] for term in terms)
