"""What holds for all three analyses."""

import json
import shutil

import duckdb
import numpy as np
import pandas as pd
import polars
import pyarrow.parquet as pq
import pytest

import lsa_dask
from lsa_dask import InputError
from tests.mining.support import FIT, assert_same, plain, planted, read


def analyse(model, folder=None, n=6, **settings):
    def place(name):
        return folder and folder / name

    return {
        "topics": model.topics(min(n, model.k), place("topics"), **settings),
        "clusters": model.cluster(n, place("clusters"), **settings),
        "classes": model.discriminant("theme", place("classes"), test="split=test", **settings),
    }


@pytest.mark.parametrize("written", [{"scaling": "unit", "wide": True}, {"scaling": "none"}])
def test_answers_depend_on_neither_scaling_nor_layout_nor_shards(corpus, saved, tmp_path, written):
    for name, found in analyse(lsa_dask.fit(corpus, tmp_path / "model", **FIT, **written), tmp_path).items():
        assert_same(read(found), read(saved[name]))
        assert list(found.summary["label"]) == list(saved[name].summary["label"])


def test_answers_do_not_depend_on_a_refreshs_rotation(corpus, saved, tmp_path):
    old = lsa_dask.fit(corpus[:300], tmp_path / "old", **FIT)
    refreshed = lsa_dask.fit(corpus, tmp_path / "new", from_=old)
    assert refreshed.stored.frame.rotation is not None
    for name, found in analyse(refreshed, tmp_path).items():
        assert_same(read(found), read(saved[name]))


def test_threads_and_a_cluster_give_identical_results(model, corpus, saved, tmp_path, client):
    for name, found in analyse(model, tmp_path, scheduler=client.scheduler.address).items():
        assert (found.id, found.records) == (saved[name].id, saved[name].records)
        assert_same(read(found), read(saved[name]), atol=0)
    joined = model.discriminant("theme", labels=corpus, test="split=test", scheduler=client.scheduler.address)
    assert joined.id == saved["classes"].id
    model.transform(corpus, tmp_path / "out", with_=list(saved.values()), scheduler=client.scheduler.address)
    assert_same(
        pd.read_parquet(tmp_path / "out/documents")[["cluster"]], read(saved["clusters"])[["cluster"]]
    )


def test_results_without_a_folder_and_moved_ones_are_the_same(model, saved, tmp_path):
    for name, found in analyse(model, workers=1).items():
        loaded = model.load_result(shutil.copytree(str(saved[name].folder), tmp_path / name))
        assert (type(loaded), loaded.id, loaded.records) == (type(found), found.id, found.records)
        assert loaded.scorer.to_json() == found.scorer.to_json()
        assert_same(read(found), read(loaded)[read(found).columns], atol=1e-6)


def test_other_tools_read_the_output(saved):
    for result in saved.values():
        files = f"{result.folder}/documents/*.parquet"
        assert duckdb.sql(f"select count(distinct id) from '{files}'").fetchall() == [(600,)]
        assert len(polars.read_parquet(files)) == 600
        assert len(pd.read_parquet(f"{result.folder}/{result.GROUPS}.parquet")) == 6


@pytest.mark.parametrize("kind", [{}, {"center": True}, {"window": 3}, {"unit": "sentence"}, {"k": 1}])
def test_every_kind_of_model_is_analysed_and_scores_its_own_texts_alike(tmp_path, kind):
    corpus = planted(rows=200)
    corpus["text"] += corpus["text"].str[:30].str.replace("t", "? T", n=1)
    model = lsa_dask.fit(corpus, tmp_path / "model", **FIT | kind)
    results = analyse(model, tmp_path, n=1 if model.k == 1 else 6)
    model.transform(corpus, tmp_path / "out", with_=[tmp_path / name for name in results], scaling="unit")
    scored = (
        pd.read_parquet(tmp_path / "out/documents")
        .drop(columns="vector")
        .rename(columns={"discriminant": "vector"})
    )
    assert (len(scored) > len(corpus)) == ("unit" in kind)
    for result in results.values():
        expected = read(result).drop(columns=["label", "test"], errors="ignore")
        assert ("sentence" in expected) == ("unit" in kind)
        assert_same(scored[expected.columns], expected, atol=1e-4)


def test_texts_are_scored_in_python(corpus, saved):
    for result in saved.values():
        found = plain(result.predict(corpus["text"][:50]))
        assert_same(found, read(result)[found.columns][:50], atol=1e-5)
    assert saved["classes"].predict(["t4w0 t4w1 unheard", "unheard"])["predicted"].fillna("").tolist() == [
        "t4",
        "",
    ]


def test_scores_of_a_series_line_up_with_its_frame(corpus, saved):
    shuffled, clusters = corpus.sample(frac=1, random_state=0), saved["clusters"]
    found = shuffled.assign(cluster=clusters.predict(shuffled["text"])["cluster"])
    assert list(found["cluster"].fillna(0)) == list(read(clusters)["cluster"].fillna(0)[shuffled.index])


def test_a_model_and_its_results_keep_the_terms_once(model, saved, tmp_path):
    loaded = lsa_dask.load(shutil.copytree(model.path, tmp_path / "model"))
    loaded.transform(["t4w0"])
    shutil.rmtree(tmp_path / "model/terms")
    for result in saved.values():
        found = loaded.load_result(result.folder.path).predict(["t4w0"])
        assert_same(plain(found), plain(result.predict(["t4w0"])))


def test_an_output_keeps_its_scorers_night_after_night(model, corpus, saved, tmp_path):
    out, (topics, clusters, _) = tmp_path / "out", saved.values()
    nights = [tmp_path / f"{night}.parquet" for night in range(3)]
    for night, rows in zip(nights, (corpus[:0], corpus[:300], corpus[300:]), strict=True):
        rows.to_parquet(night)
    model.transform(nights[0], out, with_=[topics, clusters])
    assert {"topic", "cluster"} < set(pd.read_parquet(out / "documents"))
    model.transform(nights[1], out, with_=[topics, clusters])
    for other in (None, [topics], [topics, model.cluster(5)], list(saved.values())):
        with pytest.raises(InputError, match=r"were scored with topics .*, clusters .*same --with"):
            model.transform(nights[2], out, with_=other)
    model.transform(nights[2], out, with_=[model.cluster(6), topics])
    assert len({str(polars.read_parquet_schema(file)) for file in (out / "documents").iterdir()}) == 1
    np.testing.assert_array_equal(pd.read_parquet(out / "documents")["cluster"], read(clusters)["cluster"])
    model.transform(nights[1], tmp_path / "plain")
    with pytest.raises(InputError, match="were scored with nothing"):
        model.transform(nights[2], tmp_path / "plain", with_=topics)


def test_clashing_columns_take_their_folders_name(model, corpus, saved, tmp_path):
    scorers = [*saved.values(), model.cluster(2, tmp_path / "coarse")]
    model.transform(corpus.assign(Topic="mine"), tmp_path / "out", keep=["Topic"], with_=scorers)
    found = pd.read_parquet(tmp_path / "out/documents")
    assert set(found["Topic"]) == {"mine"} and "predicted" in found
    assert [found[name].max() for name in ("topics_topic", "clusters_cluster", "coarse_cluster")] == [6, 6, 2]


def test_results_of_another_model_are_refused(corpus, saved, tmp_path):
    other = lsa_dask.fit(corpus[:100], tmp_path / "other", **FIT)
    for given in (saved["topics"], str(saved["clusters"].folder)):
        with pytest.raises(InputError, match=f"was made from the model .* is the model {other.id}"):
            other.transform(corpus, tmp_path / "out", with_=given)
    with pytest.raises(InputError, match="holds a model"):
        other.load_result(other.path)
    with pytest.raises(InputError, match="does not exist"):
        other.load_result(tmp_path / "nothing")


def rewrite_manifest(folder, **changes):
    file = folder / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize("name", ["topics", "clusters", "classes"])
def test_a_result_in_a_later_format_is_refused(model, saved, tmp_path, name):
    rewrite_manifest(folder := shutil.copytree(str(saved[name].folder), tmp_path / name), format_version=2)
    uses = [model.load_result, lambda path: model.transform(["t0w0"], tmp_path / "out", with_=path)]
    for use in uses + [lambda path: model.topics(from_=path)] * (name == "topics"):
        with pytest.raises(InputError, match="format_version 2"):
            use(folder)


def test_a_job_that_another_release_finished_is_not_repeated(model, tmp_path):
    model.cluster(3, tmp_path / "out")
    rewrite_manifest(tmp_path / "out", version="0.0.1")
    assert model.cluster(3, tmp_path / "out").info()["version"] == "0.0.1"


def test_a_file_of_vectors_with_other_rows_is_refused(model, tmp_path):
    first = min((shutil.copytree(model.path, tmp_path / "model") / "documents").iterdir())
    damaged = lsa_dask.load(tmp_path / "model")
    pq.write_table(pq.read_table(first)[1:], first)
    with pytest.raises(InputError, match=r"rows, not .* Restore it"):
        damaged.cluster(3)


def test_an_earlier_result_is_replaced_only_on_request(model, tmp_path):
    first = model.cluster(3, tmp_path / "out")
    assert model.cluster(3, tmp_path / "out").info() == first.info()
    with pytest.raises(InputError, match="--overwrite"):
        model.cluster(4, tmp_path / "out")
    with pytest.raises(InputError, match="holds a model"):
        model.cluster(4, model.path, overwrite=True)
    model.cluster(4, tmp_path / "out", overwrite=True)
    documents = pd.read_parquet(tmp_path / "out/documents")
    assert (len(documents), documents["cluster"].max()) == (600, 4)


@pytest.mark.parametrize(
    "texts", [["one lonely text"], ["same words"] * 4, ["aa bb", "aa bb", "cc dd", "cc dd"]]
)
def test_tiny_corpora_give_topics_and_clusters_that_are_not_empty(texts, tmp_path):
    model = lsa_dask.fit(texts, tmp_path / "model", preset="raw", snippet=0)
    for result in (model.topics(output=tmp_path / "topics"), model.cluster(output=tmp_path / "clusters")):
        assert len(result) == len(set(texts))
        assert sorted(sorted(each["terms"]) for each in result.records) == sorted(
            sorted(t.split()) for t in set(texts)
        )
        assert result.summary["size"].sum() == len(texts)


def test_a_work_dir_is_made_when_it_is_missing_and_refused_when_it_cannot_be(model, corpus, tmp_path):
    (tmp_path / "file").touch()
    calls = {
        "labels": lambda **run: model.discriminant("theme", labels=corpus[["id", "theme"]], **run),
        "queries": lambda **run: model.search_batch(["t0w0"], **run),
    }
    for name, call in calls.items():
        assert len(call(work_dir=str(tmp_path / name / "new")))
        assert not list((tmp_path / name / "new").iterdir())
        with pytest.raises(InputError, match="Cannot work in"):
            call(work_dir=str(tmp_path / "file" / "new"))
