"""Folders that earlier releases wrote must keep working. A failure calls for a migration, not new files."""

import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

import lsa_dask
from lsa_dask.store.model import FORMAT_VERSION
from tests.stored import freeze


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def folder(request, tmp_path):
    return shutil.copytree(freeze.HERE / f"format-{request.param}", tmp_path / "moved")


def leaves(value, path=""):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {place: leaf for key, item in items for place, leaf in leaves(item, f"{path}/{key}").items()}
    return {path: value}


def test_every_folder_gives_the_answers_that_it_gave(folder):
    recorded = json.loads((folder / "answers.json").read_text())
    assert leaves(freeze.answers(folder)) == pytest.approx(leaves(recorded), abs=1e-4, nan_ok=True)


@pytest.mark.parametrize("name", freeze.MODELS)
def test_a_model_folds_in_its_own_documents_as_it_did(folder, name):
    lsa_dask.load(folder / name).transform(folder / "first.csv", folder / "again")
    stored, again = (pq.read_table(folder / each / "documents").to_pydict() for each in (name, "again"))
    assert leaves(again) == pytest.approx(leaves(stored), abs=1e-5)


def test_a_model_can_be_refreshed_analysed_and_reported(folder):
    old = lsa_dask.load(folder / "refreshed")
    new = lsa_dask.fit(freeze.sources(folder), folder / "new", from_=folder / "refreshed")
    np.testing.assert_allclose(new.singular_values, old.singular_values, rtol=2e-3)
    assert len(old.topics(2).records) == len(old.cluster(2).records) == 2
    old.report(folder / "report.html")
    assert old.id in (folder / "report.html").read_text()


def test_a_transform_output_can_be_added_to_and_searched(folder):
    model, output = lsa_dask.load(folder / "default"), folder / "transformed"
    before = pq.read_table(output / "documents")
    model.transform(folder / "first.csv", output, with_=[folder / "clusters"])
    after = pq.read_table(output / "documents")
    assert len(after) == len(before) + model.info()["counts"]["documents"]
    assert after[: len(before)].equals(before)
    hits = model.search("stars in the night sky", len(after), in_=output)
    assert {hit["id"] for hit in hits} & set(before["id"].to_pylist())
