import datetime

import numpy as np
import pytest

import lsa_dask
from lsa_dask import InputError
from tests.retrieval.oracle import PLAIN, Oracle, assert_top, unit

CITIES = ["New York banks", "New York running banks", "Paris runs cafés", "Paris cafés running", "unique", ""]


@pytest.fixture(
    scope="module", params=[{}, {"scaling": "unit", "wide": True}, {"scaling": "none", "center": True}]
)
def pair(request, texts, tmp_path_factory):
    source = [{"id": i, "text": text} for i, text in enumerate(texts)]
    folder = tmp_path_factory.mktemp("model")
    model = lsa_dask.fit(source, folder, k=7, shard_size="8kB", **PLAIN, **request.param)
    return model, Oracle(texts, 7, center=request.param.get("center", False))


def by_term(oracle, scores, floor=2, without=None):
    found = zip(oracle.words, scores, oracle.df, strict=True)
    return {word: score for word, score, df in found if df >= floor and word != without}


@pytest.mark.parametrize("floor", [None, 30])
def test_term_to_terms(pair, floor):
    model, oracle = pair
    vectors = unit(oracle.axes * oracle.sigma)
    expected = by_term(oracle, vectors @ vectors[oracle.words.index("w27")], floor or 2, "w27")
    hits = model.similar(term="W27", n=12, min_df=floor)
    assert_top(hits, expected, 12, "term")
    assert [hit["df"] for hit in hits] == [oracle.df[oracle.words.index(hit["term"])] for hit in hits]


def test_the_floor_grows_with_the_corpus(fit, texts):
    twice = ["w1 w2 rare"] * 2
    small, large = (fit(some + twice, k=7, **PLAIN) for some in (texts[:300], texts * 3))
    assert "rare" in [hit["term"] for hit in small.similar(term="w1", n=999)]
    assert "rare" not in [hit["term"] for hit in large.similar(term="w1", n=999)]
    assert "rare" in [hit["term"] for hit in large.similar(term="w1", n=999, min_df=2)]
    assert len(large.similar(term="rare")) == 10


def test_document_to_documents(pair, texts):
    model, oracle = pair
    for mode, scores in (("blend", oracle.blend(texts[203], own=203)), ("lsa", oracle.cosines(texts[203]))):
        others = {i: score for i, score in enumerate(scores) if i != 203}
        assert_top(model.similar(doc=203, n=500, mode=mode), others, 500)


def test_document_to_terms(pair, texts):
    model, oracle = pair
    hits = model.similar(doc=203, to="terms", n=30)
    assert_top(hits, by_term(oracle, oracle.reconstruction[203]), 30, "term")
    assert [hit["contains"] for hit in hits] == [hit["term"] in texts[203].split() for hit in hits]
    assert {hit["contains"] for hit in hits} == {True, False}


def test_term_to_documents(pair, texts):
    model, oracle = pair
    assert_top(model.similar(term="w29", to="documents"), oracle.blend("w29"), 10)
    hits = model.similar(term="w29", to="documents", n=60, mode="lsa")
    assert_top(hits, oracle.reconstruction[:, oracle.words.index("w29")], 60)
    assert [hit["contains"] for hit in hits] == ["w29" in texts[hit["id"]].split() for hit in hits]
    assert {hit["contains"] for hit in hits} == {True, False}


def test_similarity_before_and_after(pair):
    model, oracle = pair
    chosen = [399, 3, 200, 3]
    ids, before, after = model.similarity(np.array(chosen))
    assert ids == chosen
    np.testing.assert_allclose(before, oracle.rows[chosen] @ oracle.rows[chosen].T, atol=1e-5)
    np.testing.assert_allclose(
        after, unit(oracle.vectors[chosen]) @ unit(oracle.vectors[chosen]).T, atol=2e-4
    )


def test_documents_without_terms_are_like_nothing(fit):
    model = fit(CITIES, k=2)
    for chosen in ([4, 5], [5]):
        assert not np.any(model.similarity(chosen)[1:])
    for doc in (4, 5):
        for to in ("terms", "documents"):
            with pytest.raises(InputError, match="has none of the model's terms"):
                model.similar(doc=doc, to=to)


@pytest.mark.parametrize(
    "ids",
    [
        [2**62 + 1, 2**62, -7, 7],
        ["007", "7", "07", "é"],
        [datetime.date(2020, 1, day) for day in (1, 2, 3, 4)],
    ],
)
def test_ids_match_as_typed_and_keep_their_type(fit, ids):
    model = fit(CITIES[:4], {"id": ids}, k=2)
    for own, other in ((0, 1), (1, 0), (2, 3)):
        for given in (ids[own], str(ids[own])):
            assert model.similar(doc=given)[0]["id"] == ids[other]


@pytest.mark.parametrize("settings", [{}, {"ngrams": 2}, {"phrases": ["new york"]}, {"preset": "sklearn"}])
def test_every_listed_term_can_be_asked_for(fit, settings):
    model = fit(CITIES, k=2, **settings)
    terms = set(model.terms().compute()["term"]) - {"unique"}
    for term in terms:
        assert {hit["term"] for hit in model.similar(term=term.upper(), n=99)} - {"unique"} == terms - {term}


def test_sentences(fit):
    model = fit(
        ["Cats chase mice. Stocks fell.", "Cats eat mice. Stocks rose.", "Stocks fell far."],
        k=2,
        unit="sentence",
    )
    assert {hit["id"] for hit in model.similar(doc=0)} == {1, 2}
    assert [(hit["id"], hit["sentence"]) for hit in model.similar(doc=0, sentence=0, n=1)] == [(1, 0)]
    assert [(hit["id"], hit["sentence"]) for hit in model.similar(doc=0, sentence=1, n=1)] == [(2, 0)]
    with pytest.raises(InputError, match="no sentence 2: give one from 0 to 1"):
        model.similar(doc=0, sentence=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"doc": "001"}, "has the id '001'.*such as '0'"),
        ({"term": "zebra"}, "'zebra' is not among the model's terms"),
        ({"term": "unique", "to": "documents"}, "--min-df"),
        ({"term": "the"}, "stop words"),
        ({"term": ""}, "no letters"),
        ({"term": "paris banks"}, "several terms"),
        ({}, "either a term"),
        ({"term": "paris", "doc": 0}, "either a term"),
        ({"term": "paris", "to": "topics"}, "--to must be"),
        ({"term": "paris", "mode": "lsa"}, "--mode applies"),
        ({"doc": 0, "min_df": 3}, "--min-df applies"),
        ({"doc": 0, "sentence": 0}, "--sentence applies"),
    ],
)
def test_what_cannot_be_answered_is_a_clear_error(fit, arguments, message):
    with pytest.raises(InputError, match=message):
        fit(CITIES, k=2).similar(**arguments)
