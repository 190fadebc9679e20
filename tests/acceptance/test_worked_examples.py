import re

import numpy as np

from tests.acceptance.support import BANKS, DEMO, LETTERS, cosine


def test_letters_put_each_group_on_its_own_axis(fit):
    found = fit(LETTERS, preset="raw", k=2)

    np.testing.assert_allclose(found.values, np.sqrt([34, 18]), rtol=1e-6)
    assert found.ids == ["d1", "d2", "d3", "d4"]
    np.testing.assert_allclose(found.document_vectors, np.sqrt([[17, 0], [17, 0], [0, 9], [0, 9]]), atol=1e-5)
    assert found.vocabulary == list("abcdef")
    counts = np.array([[2, 0], [2, 0], [3, 0], [0, 2], [0, 1], [0, 2]])
    np.testing.assert_allclose(found.term_vectors, counts * np.sqrt(2), atol=1e-5)


def printed_table(page, heading):
    """The labelled rows of the first fenced block after a heading."""
    block = page.split(heading, 1)[1].split("```")[1]
    rows = [line.split() for line in block.strip("\n").splitlines()[1:]]
    return {row[0].lower(): np.array(row[1:], float) for row in rows}


def test_deerwesters_titles_give_the_published_factors(fit, corpora):
    page = (corpora / "deerwester.md").read_text(encoding="utf-8")
    titles = dict(re.findall(r"^([cm]\d): (.+)$", page, re.MULTILINE))
    s0 = np.array(re.search(r"S0: `(.+)`", page)[1].split(), float)
    t0, d0 = printed_table(page, "\nT0 ("), printed_table(page, "\nD0:")

    found = fit(
        list(titles.values()),
        preset="raw",
        k=9,
        min_df=2,
        stop_words=["a", "and", "of", "the"],
        scaling="none",
    )

    assert found.vocabulary == sorted(t0)
    terms, documents = np.array([t0[t] for t in found.vocabulary]), np.array([d0[name] for name in titles])
    signs = np.sign((found.term_vectors * terms).sum(axis=0))
    np.testing.assert_allclose(found.values, s0, rtol=0, atol=0.006)
    np.testing.assert_allclose(found.term_vectors * signs, terms, rtol=0, atol=0.006)
    np.testing.assert_allclose(found.document_vectors * signs, documents, rtol=0, atol=0.006)


def test_money_documents_with_no_shared_word_are_closer_than_two_kinds_of_bank(fit):
    found = fit(BANKS, k=2)
    words = {
        name: set(re.findall(r"\w+", text.lower())) - {"the"}
        for name, text in zip(found.ids, found.documents["snippet"].to_pylist(), strict=True)
    }
    assert not words["money-1"] & words["money-2"]
    assert words["money-1"] & words["river-1"] == {"bank"}

    vector = dict(zip(found.ids, found.document_vectors, strict=True))
    assert cosine(vector["money-1"], vector["money-2"]) > cosine(vector["money-1"], vector["river-1"]) + 0.3


def test_held_out_demo_documents_fall_nearest_their_own_theme(fit):
    found = fit(DEMO, k=20, keep="label", where="split=train", scaling="unit")
    held_out = fit(DEMO, k=2, keep="label", where="split=test").documents
    labels = np.array(found.documents["label"].to_pylist())
    themes = np.unique(labels)
    centres = np.array([found.document_vectors[labels == theme].mean(axis=0) for theme in themes])

    guesses = themes[np.argmax(found.model.transform(held_out["snippet"].to_pylist()) @ centres.T, axis=1)]

    assert len(themes) == 6
    assert np.mean(guesses == held_out["label"].to_pylist()) > 0.8
