import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

import lsa_dask
from lsa_dask import InputError
from lsa_dask.analysis.clusters import start, ward
from lsa_dask.analysis.clusters.lloyd import Held, lloyd
from tests.mining.support import FIT, counts_of, planted, read, unit_vectors


def sphere(seed, rows=1500, k=8):
    points = np.random.default_rng(seed).standard_normal((rows, k))
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)


def test_clusters_are_as_tight_as_scikit_learns_best(model, corpus, saved):
    clusters, (vectors, has_terms) = saved["clusters"], unit_vectors(model)
    documents = pd.read_parquet(f"{clusters.folder}/documents")
    assert list(documents["id"]) == list(corpus["id"])
    assert list(documents["cluster"].notna()) == list(has_terms)
    labels, distances = (
        documents["cluster"][has_terms].astype(int),
        cdist(vectors, clusters.centres, "sqeuclidean"),
    )
    assert list(labels) == list(distances.argmin(axis=1) + 1)
    assert clusters.inertia == pytest.approx(distances.min(axis=1).sum(), rel=1e-5)
    assert clusters.inertia <= KMeans(6, n_init=10, random_state=0).fit(vectors).inertia_ * 1.001
    assert adjusted_rand_score(corpus["theme"][has_terms], labels) > 0.9
    assert list(clusters.summary["size"]) == sorted(np.bincount(labels)[1:], reverse=True)


def test_descriptions_follow_from_the_texts(model, corpus, saved):
    clusters, (vectors, has_terms) = saved["clusters"], unit_vectors(model)
    terms, labels = (
        model.terms().compute()["term"].to_numpy(),
        read(clusters)["cluster"][has_terms].to_numpy(),
    )
    present = counts_of(corpus["text"][has_terms], terms) > 0
    cosines = 1 - cdist(vectors, clusters.centres, "cosine")
    for each, column in zip(clusters.records, cosines.T, strict=True):
        inside = labels == each["cluster"]
        shares = pd.Series(present[inside].mean(axis=0), terms)
        scores = shares * np.log(np.maximum(shares, 1e-9) / present.mean(axis=0))
        np.testing.assert_allclose(scores[each["terms"]], scores.nlargest(10))
        np.testing.assert_allclose(each["shares"], shares[each["terms"]])
        typical = pd.Series(column, corpus["id"][has_terms])[inside].nlargest(5)
        assert [document["id"] for document in each["documents"]] == list(typical.index)
        assert each["cohesion"] == pytest.approx(column[inside].mean(), abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_skipping_rows_changes_no_step_of_lloyds(seed):
    points = sphere(seed)
    theirs = KMeans(7, init=points[:7].astype(float), tol=0).fit(points.astype(float))
    ours = lloyd(Held(points), points[:7].astype(float), 0)
    np.testing.assert_allclose(ours.centres, theirs.cluster_centers_, atol=1e-6)


def test_empty_clusters_start_again():
    found = lloyd(Held(points := sphere(0)), points[[0, 0, 0, 1]].astype(float), 1e-4)
    assert len(found.sizes) == 4 and found.sizes.min() > 200


@pytest.mark.parametrize("seed", range(6))
def test_the_hierarchy_is_scipys_ward_of_the_repeated_centres(seed):
    rng = np.random.default_rng(seed)
    centres, sizes = rng.standard_normal((n := rng.integers(2, 30), 5)), rng.integers(1, 9, n)
    ours, theirs = ward.linkage(centres, sizes), hierarchy.ward(centres.repeat(sizes, axis=0))
    assert hierarchy.is_valid_linkage(ours)
    np.testing.assert_allclose(ours[:, 2], theirs[-(n - 1) :, 2])
    for count in range(1, n):
        cuts = [hierarchy.fcluster(merges, count, "maxclust") for merges in (ours, theirs)]
        assert adjusted_rand_score(cuts[0].repeat(sizes), cuts[1]) == 1


@pytest.mark.parametrize("n", [1, 4, 11, 12, 15])
def test_spare_centres_merge_as_scipys_ward_cuts_them(n):
    found = lloyd(Held(points := sphere(2, 200)), points[:12].astype(float), 0)
    repeated = found.centres.repeat(found.sizes, axis=0)
    cut = hierarchy.fcluster(hierarchy.ward(repeated), min(n, 12), "maxclust")
    theirs, ours = pd.DataFrame(repeated).groupby(cut).mean().to_numpy(), start._merged(found, n)
    np.testing.assert_allclose(ours[ours[:, 0].argsort()], theirs[theirs[:, 0].argsort()], atol=1e-12)


def test_the_saved_hierarchy_is_weighted_by_size(saved):
    clusters = saved["clusters"]
    theirs = hierarchy.ward(clusters.centres.repeat(clusters.summary["size"], axis=0))
    np.testing.assert_allclose(clusters.linkage[:, 2], theirs[-5:, 2])
    merges = pd.read_parquet(f"{clusters.folder}/hierarchy.parquet")
    assert sorted([*merges["left"], *merges["right"]]) == list(range(1, 11))
    assert merges["size"].iloc[-1] == clusters.summary["size"].sum()


def test_the_silhouette_is_scikit_learns():
    points = sphere(1, 400)
    labels = cdist(points, points[:9]).argmin(axis=1)
    expected = silhouette_score(points, labels, metric="cosine")
    assert start.silhouette(points, points[:9].astype(float)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("themes", [2, 3, 7, 16])
def test_the_planted_count_is_chosen(themes, tmp_path):
    corpus = planted(range(themes), rows=60 * themes, purity=0.6)
    assert len(lsa_dask.fit(corpus, tmp_path / "model", **FIT | {"k": 30, "tol": 1e-3}).cluster()) == themes


def test_too_many_clusters(model, tmp_path):
    with pytest.raises(InputError, match="600 clusters are more than the 593 documents with terms"):
        model.cluster(600, tmp_path / "out")
    copies = lsa_dask.fit(["red apple", "green pear", "blue plum"] * 5, tmp_path / "copies")
    with pytest.raises(InputError, match="more than the 3 distinct directions"):
        copies.cluster(4, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    assert list(copies.cluster().summary["size"]) == [5, 5, 5]


def test_a_direction_that_the_sample_misses_gets_its_cluster(tmp_path, monkeypatch):
    monkeypatch.setattr("lsa_dask.analysis.clusters.find._SAMPLE_ROWS", 30)
    texts = ["red apple", "green pear"] * 2000 + ["blue plum"] * 2
    assert list(lsa_dask.fit(texts, tmp_path / "model").cluster(3).summary["size"]) == [2000, 2000, 2]
