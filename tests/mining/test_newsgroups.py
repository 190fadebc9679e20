"""20 Newsgroups with default settings."""

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import normalized_mutual_info_score

import lsa_dask
from tests.mining.support import read, unit_vectors


@pytest.fixture(scope="module")
def posts(corpora):
    return corpora / "newsgroups.parquet"


@pytest.fixture(scope="module")
def everything(posts, tmp_path_factory):
    return lsa_dask.fit(posts, tmp_path_factory.mktemp("all") / "model", keep=["label", "split"])


@pytest.fixture(scope="module")
def training(posts, tmp_path_factory):
    return lsa_dask.fit(posts, tmp_path_factory.mktemp("train") / "model", label="label", where="split=train")


def test_the_discriminant_is_accurate_and_scikit_learns(everything):
    vectors, has_terms = unit_vectors(everything)
    rows = read(everything)[has_terms]
    labels, test = rows["label"].to_numpy(), (rows["split"] == "test").to_numpy()
    theirs = LinearDiscriminantAnalysis().fit(vectors[~test], labels[~test])
    ours = everything.discriminant("label", test="split=test")
    assert ours.accuracy >= 0.75
    assert ours.accuracy == pytest.approx(theirs.score(vectors[test], labels[test]), abs=3e-4)
    assert np.mean(read(ours)["predicted"][has_terms] == theirs.predict(vectors)) > 0.9998


def test_posts_that_the_model_never_saw_are_classified_as_well(posts, training, tmp_path):
    training.transform(posts, tmp_path / "out", where="split=test", with_=training.discriminant())
    scored = pd.read_parquet(tmp_path / "out/documents")
    assert np.mean(scored["predicted"] == scored["label"]) >= 0.75


@pytest.mark.parametrize("fitted", ["training", "everything"])
def test_clusters_follow_the_groups(request, fitted):
    model = request.getfixturevalue(fitted)
    labels = read(model)["label"]
    found = [read(model.cluster(20, seed=seed))["cluster"].fillna(0) for seed in range(3)]
    assert np.mean([normalized_mutual_info_score(labels, clusters) for clusters in found]) >= 0.61


def test_topic_labels_name_the_groups_subjects(everything):
    labels = [set(label.split(", ")) for label in everything.topics(25).labels.values()]
    subjects = "hockey baseball encryption orbit motorcycle car jesus gun israel armenian scsi sale graphics"
    assert [word for word in subjects.split() if not any(word in label for label in labels)] == []
