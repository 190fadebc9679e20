import numpy as np
import pandas as pd
import pytest

import lsa_dask
from lsa_dask import InputError
from lsa_dask.analysis.topics import varimax
from tests.mining.support import FIT, counts_of, dense_varimax, planted, read


def criterion(loadings):
    return np.var((loadings / np.linalg.norm(loadings, axis=1, keepdims=True)) ** 2, axis=0).sum()


def rotate(axes):
    rows = varimax.normalised(axes.astype(np.float32))
    return varimax.rotate(lambda rotation: varimax.moments(rows, rotation), varimax.gram(rows), len(rows))


def themes_of(topics):
    return {each["terms"][0][:2]: each["topic"] for each in topics.records}


def test_topics_are_those_of_a_dense_varimax(model, corpus, saved):
    terms, topics = read_terms(model), saved["topics"]
    weights = dense_varimax((np.stack(terms["vector"]) / model.singular_values)[:, :6])
    weights *= np.sign(weights[np.abs(weights).argmax(axis=0), range(6)])
    leaders = list(terms["term"].to_numpy()[weights.argmax(axis=0)])
    weights = weights[:, [leaders.index(each["terms"][0]) for each in topics.records]]
    cutoffs = np.abs(weights).mean(axis=0) + np.abs(weights).std(axis=0)
    weights[np.abs(weights) < cutoffs] = 0
    np.testing.assert_allclose(topics.summary["term_cutoff"], cutoffs, atol=1e-5)
    written = pd.read_parquet(f"{topics.folder}/terms").pivot(index="term", columns="topic", values="weight")
    np.testing.assert_allclose(written.reindex(terms["term"]).fillna(0), weights, atol=1e-4)

    rows = np.log2(1 + counts_of(corpus["text"], terms["term"])) * terms["weight"].to_numpy()
    has_terms = rows.any(axis=1)
    scores = rows[has_terms] / np.linalg.norm(rows[has_terms], axis=1, keepdims=True) @ weights
    belongs = scores >= np.abs(scores).mean(axis=0) + np.abs(scores).std(axis=0)
    documents = pd.read_parquet(f"{topics.folder}/documents")
    assert list(documents["id"]) == list(corpus["id"])
    np.testing.assert_allclose(documents.filter(like="topic_")[has_terms], scores, atol=1e-4)
    assert [list(t) for t in documents["topics"][has_terms]] == [list(np.flatnonzero(b) + 1) for b in belongs]
    assert list(documents["topic"][has_terms].fillna(0)) == list(
        ((scores * belongs).argmax(axis=1) + 1) * belongs.any(axis=1)
    )
    assert documents[~has_terms].drop(columns=["id", "topics"]).isna().all(axis=None)
    assert list(topics.summary["size"]) == list(belongs.sum(axis=0))
    for each, column in zip(topics.records, scores.T, strict=True):
        assert [d["id"] for d in each["documents"]] == list(
            corpus["id"][has_terms].iloc[np.argsort(-column)[:5]]
        )


def read_terms(model):
    return model.terms().compute().reset_index(drop=True)


@pytest.mark.parametrize("seed", range(8))
def test_the_rotation_ends_where_no_turn_of_two_columns_helps(seed):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.standard_normal((rng.integers(12, 400), n := rng.integers(2, 10))) ** 3)[0]
    axes = axes @ np.linalg.qr(rng.standard_normal((n, n)))[0]
    found = rotate(axes)
    assert found.converged
    np.testing.assert_allclose(found.matrix.T @ found.matrix, np.eye(n), atol=1e-10)
    assert criterion(axes @ found.matrix) == pytest.approx(
        criterion(dense_varimax(axes @ found.matrix)), abs=1e-6
    )


@pytest.mark.parametrize("n", [1, 2, 7])
def test_fourth_moments_give_the_sums_of_any_rotation(n):
    rng = np.random.default_rng(n)
    rows, rotation = rng.standard_normal((5000, n), np.float32), np.linalg.qr(rng.standard_normal((n, n)))[0]
    loadings = rows @ rotation
    expected = [loadings.T @ loadings**3, (loadings**2).T @ loadings**2]
    np.testing.assert_allclose(varimax.turned(varimax.fourth_moments(rows), rotation), expected, atol=0.05)


def test_many_topics_are_rotated_pass_by_pass_to_the_same_end(model, saved, monkeypatch):
    monkeypatch.setattr(varimax, "FEW_COLUMNS", 5)
    np.testing.assert_allclose(model.topics(6).scorer.rotation, saved["topics"].scorer.rotation, atol=1e-4)


def test_the_rotation_leaves_a_symmetric_start():
    axes = np.array([[1, 1], [1, 1], [1, -1], [1, -1]]) / 2
    np.testing.assert_allclose(np.abs(axes @ rotate(axes).matrix).min(axis=1), 0, atol=1e-4)


@pytest.mark.parametrize("on_disk", [True, False])
def test_matching_topics_keep_their_numbers_in_another_model(model, saved, tmp_path, on_disk):
    old = saved["topics"] if on_disk else model.topics(6)
    later = lsa_dask.fit(planted([7, 5, 4, 3, 1, 0], seed=1), tmp_path / "later", **FIT)
    new = later.topics(output=tmp_path / "new", from_=str(old.folder) if on_disk else old)
    expected = themes_of(old) | {"t7": 7}
    assert new.info()["retired"] == [expected.pop("t2")]
    assert themes_of(new) == expected != themes_of(later.topics(6))
    assert set(read(new).filter(like="topic_")) == {f"topic_{number}" for number in expected.values()}
    # A theme that comes back must not take over the number of one that has just gone.
    again = model.topics(output=tmp_path / "new", from_=tmp_path / "new", overwrite=True)
    assert themes_of(again) == themes_of(old) | {"t2": 8}


def test_topics_are_limited_by_k(model):
    assert len(model.topics()) == 12
    with pytest.raises(InputError, match=r"13 topics need as many dimensions.*has 12"):
        model.topics(13)
    with pytest.raises(InputError, match="-n must be a whole number of at least 1"):
        model.topics(0)
