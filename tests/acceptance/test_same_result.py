"""How the work is divided and where it runs must not show in the result."""

import numpy as np
import pytest

import lsa_dask
from tests.acceptance.support import (
    DEMO,
    Written,
    assert_same,
    assert_same_model,
    themed_corpus,
    write_corpus,
)

TEXTS, _ = themed_corpus(1, n_documents=600, n_terms=900, n_themes=6)
TEXT_BYTES = sum(map(len, TEXTS))
TIGHT = {"k": 8, "tol": 1e-6}


def in_shards(fit, folder, texts, cuts, **settings):
    """Each file is a shard, if small files are grouped no further than --shard-size."""
    return fit(write_corpus(folder, texts, cuts), shard_size=1 if cuts else None, **settings)


@pytest.mark.parametrize("cuts", [(), (2,), (1, 2, 3)])
def test_min_df_counts_over_all_shards(fit, tmp_path, cuts):
    texts = ["apple pear", "kiwi pear", "apple plum", "kiwi plum"]
    found = in_shards(fit, tmp_path / "in", texts, cuts, min_df=2, k=2)
    assert found.manifest["counts"]["shards"] >= len(cuts) + 1
    assert found.vocabulary == ["apple", "kiwi", "pear", "plum"]


def test_short_shards_a_one_row_shard_and_an_empty_file_change_nothing(fit, tmp_path):
    texts = TEXTS[:60]
    split = fit(write_corpus(tmp_path / "in", texts, (1, 1, 4, 30, 59)), shard_size=300, **TIGHT)
    assert split.manifest["counts"]["shards"] >= 5
    assert split.ids == list(range(60))
    assert_same_model(split, fit(texts, **TIGHT), least=2)


@pytest.mark.parametrize("shards", [2, 3, 5])
def test_the_number_of_shards_changes_nothing(fit, shards):
    whole = fit(TEXTS, shard_size=10 * TEXT_BYTES, **TIGHT)
    split = fit(TEXTS, shard_size=TEXT_BYTES // shards, **TIGHT)
    assert whole.manifest["counts"]["shards"] == 1
    assert split.manifest["counts"]["shards"] >= shards
    assert_same_model(split, whole)


def test_the_seed_changes_nothing(fit):
    assert_same_model(fit(TEXTS, seed=1, **TIGHT), fit(TEXTS, seed=2, **TIGHT))
    np.testing.assert_allclose(fit(TEXTS, k=30, seed=1).values, fit(TEXTS, k=30, seed=2).values, rtol=1e-3)


def test_the_number_of_threads_changes_nothing(fit):
    assert_same_model(fit(TEXTS, workers=1, **TIGHT), fit(TEXTS, workers=3, **TIGHT))


def test_the_same_command_twice_gives_identical_vectors(fit):
    first, second = (fit(DEMO, k=30, shard_size=5000, workers=4) for _ in range(2))
    assert first.documents.equals(second.documents)
    assert first.terms.equals(second.terms)


@pytest.mark.parametrize("center", [False, True])
def test_a_cluster_gives_the_result_of_threads(fit, tmp_path, client, center):
    from distributed import get_task_stream

    source = write_corpus(tmp_path / "in", TEXTS, (100, 350))
    settings = TIGHT | {"center": center, "shard_size": TEXT_BYTES // 4}
    with get_task_stream(client) as stream:
        remote = fit(source, scheduler=client.scheduler.address, **settings)
    remote.model.transform(source, tmp_path / "again", scheduler=client.scheduler.address)

    assert len({task["worker"] for task in stream.data}) == 2
    assert_same_model(remote, fit(source, **settings))
    assert_same(Written(tmp_path / "again").document_vectors, remote.document_vectors, 1e-5)


def test_an_active_client_is_used(fit, client):
    from distributed import get_task_stream

    with client.as_current(), get_task_stream(client) as stream:
        remote = fit(TEXTS, **TIGHT)
    assert stream.data
    assert_same_model(remote, fit(TEXTS, **TIGHT))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"preset": "sas"},
        {"preset": "sklearn"},
        {"center": True, "normalize": "pivoted", "scaling": "none"},
    ],
    ids=str,
)
def test_transform_of_the_training_documents_gives_the_vectors_of_fit(fit, tmp_path, settings):
    found = fit(DEMO, k=20, keep="label", **settings)
    model = lsa_dask.load(found.folder)

    model.transform(DEMO, tmp_path / "again")

    again = Written(tmp_path / "again")
    assert again.documents.drop_columns("vector").equals(found.documents.drop_columns("vector"))
    assert_same(again.document_vectors, found.document_vectors, 1e-5)
    assert_same(model.transform(found.documents["snippet"].to_pylist()), found.document_vectors, 1e-5)
