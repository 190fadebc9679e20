import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import confusion_matrix, precision_score, recall_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import lsa_dask
from lsa_dask import InputError
from lsa_dask.analysis.discriminant import labels as labelling
from lsa_dask.analysis.documents import parts_of
from tests.mining.support import FIT, assert_same, planted, read, unit_vectors


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """Themes that overlap, so that there are mistakes to count, and a fifth of the rows without a label."""
    corpus = planted(purity=0.12)
    corpus.loc[1::10, "theme"], corpus.loc[2::10, "theme"] = None, " "
    model = lsa_dask.fit(corpus, tmp_path_factory.mktemp("noisy") / "model", **FIT, shard_size="40kB")
    vectors, has_terms = unit_vectors(model)
    rows = corpus[has_terms]
    return (
        model,
        vectors,
        has_terms,
        rows["theme"].to_numpy(),
        rows["theme"].fillna(" ").to_numpy() != " ",
        rows,
    )


def test_it_is_scikit_learns_discriminant(noisy, tmp_path):
    model, vectors, has_terms, themes, known, rows = noisy
    train, test = (known & (rows["split"] == split).to_numpy() for split in ("train", "test"))
    theirs = LinearDiscriminantAnalysis().fit(vectors[train], themes[train])
    ours = model.discriminant("theme", tmp_path / "out", test="split=test")
    documents = pd.read_parquet(tmp_path / "out" / "documents")
    assert documents["predicted"][~has_terms].isna().all()
    documents, predicted = documents[has_terms], theirs.predict(vectors)
    assert list(documents["predicted"]) == list(predicted)
    assert ours.classes == list(theirs.classes_)
    np.testing.assert_allclose(np.stack(documents["probabilities"]), theirs.predict_proba(vectors), atol=1e-4)
    np.testing.assert_allclose(documents["probability"], theirs.predict_proba(vectors).max(axis=1), atol=1e-4)
    projection, expected = np.stack(documents["vector"]), theirs.transform(vectors)
    np.testing.assert_allclose(
        projection * np.sign(np.sum(projection * expected, axis=0)), expected, atol=1e-3
    )
    np.testing.assert_allclose(ours.info()["variance_ratios"], theirs.explained_variance_ratio_, atol=1e-5)
    assert ours.accuracy == theirs.score(vectors[test], themes[test]) < 0.9
    pairs = themes[test], predicted[test]
    np.testing.assert_array_equal(ours.confusion, confusion_matrix(*pairs))
    np.testing.assert_allclose(ours.summary["precision"], precision_score(*pairs, average=None))
    np.testing.assert_allclose(ours.summary["recall"], recall_score(*pairs, average=None))
    assert ours.info()["unlabelled_rows"] == np.count_nonzero(~known)


def test_without_test_rows_it_cross_validates_and_trains_on_all(noisy):
    model, vectors, has_terms, themes, known, _ = noisy
    parts = [
        labelling._labelled(ref, {"theme": "theme"}, None, "theme", {}, 0) for ref in parts_of(model.stored)
    ]
    folds = np.concatenate([part.folds for part in parts])[has_terms][known]
    assert np.bincount(folds).min() > len(folds) / 7
    theirs = LinearDiscriminantAnalysis()
    held_out = cross_val_predict(theirs, vectors[known], themes[known], cv=PredefinedSplit(folds))
    ours = model.discriminant("theme")
    np.testing.assert_array_equal(ours.confusion, confusion_matrix(themes[known], held_out))
    assert list(read(ours)["predicted"][has_terms]) == list(
        theirs.fit(vectors[known], themes[known]).predict(vectors)
    )


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "excel.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", encoding="utf-8-sig"),
    "float-ids.tsv": lambda frame, path: frame.astype({"id": float}).to_csv(path, index=False, sep="\t"),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "json": lambda frame, path: frame.to_json(path, orient="records"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


@pytest.mark.parametrize("numbers", [False, True])
@pytest.mark.parametrize("form", [*WRITERS, "frame", "table", "series", "dict"])
def test_labels_are_joined_on_id_from_any_source(model, corpus, saved, tmp_path, form, numbers):
    frame = corpus[["id", "theme"]].rename(columns={"theme": "label"}).sample(frac=1, random_state=0)
    frame = pd.concat([frame, frame[:3], pd.DataFrame({"id": [7], "label": ["t0"]})], ignore_index=True)
    if numbers:
        frame["label"] = frame["label"].str[1].astype(int)
    series = frame.set_index("id")["label"]
    source = {
        "frame": frame,
        "table": pa.Table.from_pandas(frame),
        "series": series,
        "dict": series.to_dict(),
    }.get(form)
    if form in WRITERS:
        WRITERS[form](frame, source := tmp_path / f"labels.{form}")
    found = model.discriminant(labels=source, test="split=test")
    np.testing.assert_array_equal(found.confusion, saved["classes"].confusion)
    np.testing.assert_allclose(found.axes, saved["classes"].axes, atol=1e-8)
    assert found.info()["notes"][0].startswith("Labels of unknown ids were not used: 1,")


def test_the_join_works_in_many_buckets_and_brings_the_test_column(
    model, corpus, saved, tmp_path, monkeypatch
):
    monkeypatch.setattr("lsa_dask.analysis.discriminant.join._BYTES_PER_ROW", 1 << 20)
    frame = corpus.rename(columns={"id": "doc", "split": "fold"}).drop(columns="text")
    frame[::-1].to_csv(tmp_path / "labels.csv", index=False)
    found = model.discriminant(
        "theme", tmp_path / "out", labels=tmp_path / "labels.csv", id="doc", test="fold=test"
    )
    assert_same(read(found), read(saved["classes"]), atol=1e-6)


def test_a_few_labels_are_enough(model, corpus):
    rows = corpus[corpus["text"].str.len() > 150].groupby("theme").head(2)
    found = model.discriminant("theme", labels=rows)
    assert "shrunk" in found.info()["notes"][0]
    assert np.mean(read(found)["predicted"] == corpus["theme"]) > 0.85


def test_a_class_that_only_test_rows_have_counts_as_missed(model, corpus):
    frame = corpus.assign(theme=corpus["theme"].mask(corpus.index % 30 == 0, "new"))
    found = model.discriminant("theme", labels=frame, test="split=test")
    assert found.summary.set_index("label").loc["new", ["size", "held_out", "recall"]].tolist() == [0, 20, 0]
    assert found.accuracy < 0.91 and "never predicted" in found.info()["notes"][0]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"label": "genre"}, "--label genre: .* keeps no such column. Its kept columns are 'theme', 'split'"),
        ({"label": "theme", "test": "fold=1"}, "--test fold: .* keeps no such column"),
        ({"label": "theme", "test": "split=dev"}, "--test split=dev matches no document"),
        ({"label": "theme", "test": ["split=test", "split=train"]}, "leaves none to train on"),
        ({"label": "theme", "test": "split"}, "--test must be COL=VALUE"),
        ({"label": "theme", "test": "id=abc"}, "--test id=abc: .* holds int64"),
        ({"label": "split", "test": "split=test"}, "a single class in the column 'split', 'train'"),
        ({"label": "id"}, "No two training rows share a value"),
        ({"labels": {1000: ["a"], 1001: ["a", "b"]}}, "holds list.* one label for each document"),
        ({"labels": {1: "a", 2: "b"}}, "No id of the labels, such as 1, 2, is an id of .* such as 1000"),
        ({"labels": {1000: "", 1001: None}}, "No document with terms has a label"),
        ({"labels": pd.DataFrame({"id": [1000, 1000], "label": ["a", "b"]})}, "1000 both 'a' and 'b'"),
        ({"labels": pd.DataFrame({"doc": [1000, 1001], "label": ["a", "b"]})}, "no column named id"),
        ({"labels": pd.DataFrame({"id": [1000], "kind": ["a"]})}, "has no column 'label'"),
        ({"labels": ["a", "b"]}, "has no ids to join labels on"),
    ],
)
def test_bad_labels_are_explained(model, tmp_path, given, message):
    with pytest.raises(InputError, match=message):
        model.discriminant(output=tmp_path / "out", **given)
    assert not (tmp_path / "out").exists()


def test_weights_that_have_seen_the_held_out_labels_are_pointed_out(corpus, saved, tmp_path):
    model = lsa_dask.fit(corpus, tmp_path / "m", **FIT, label="theme", global_weight="mutual-information")
    [note] = model.discriminant(test="split=test").info()["notes"]
    assert "held-out rows too" in note and not saved["classes"].info()["notes"]


@pytest.mark.parametrize("in_file", [True, False])
def test_a_finished_job_is_known_by_its_labels(model, corpus, tmp_path, in_file):
    def given(table):
        table.to_csv(tmp_path / "labels.csv", index=False)
        return {"labels": tmp_path / "labels.csv" if in_file else table, "test": "held=True"}

    table = corpus[["id", "theme"]].assign(held=corpus["id"] % 2 == 0)
    same = given(table)
    first = model.discriminant("theme", tmp_path / "out", **same)
    assert model.discriminant("theme", tmp_path / "out", **same).info() == first.info()
    for changed in (table.assign(held=~table["held"]), table.replace("t0", "t1")):
        with pytest.raises(InputError, match="--overwrite"):
            model.discriminant("theme", tmp_path / "out", **given(changed))


def test_labels_as_a_series(model, corpus):
    labels = corpus.set_index("id")["theme"]
    lazy = model.discriminant(labels=dd.from_pandas(labels, 2))
    assert lazy.records == model.discriminant("theme").records
    with pytest.raises(InputError, match="`label` names a column"):
        model.discriminant(labels)
