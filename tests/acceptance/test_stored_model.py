"""A model is plain files that other tools read, and that can be moved."""

import json

import numpy as np
import pyarrow as pa
import pytest

import lsa_dask
from tests.acceptance.support import BANKS, DEMO, ROOT, Written, assert_same, snapshot


def with_pandas(folder):
    import pandas as pd

    return pd.read_parquet(folder).to_dict("list")


def with_dask(folder):
    import dask.dataframe as dd

    return dd.read_parquet(folder).compute().to_dict("list")


def with_duckdb(folder):
    import duckdb

    return pa.table(duckdb.read_parquet(f"{folder}/*.parquet")).to_pydict()


def with_polars(folder):
    import polars as pl

    return pl.read_parquet(f"{folder}/*.parquet").to_dict(as_series=False)


@pytest.mark.parametrize("read", [with_pandas, with_dask, with_duckdb, with_polars])
def test_other_tools_read_the_output_in_input_order(fit, read):
    found = fit(DEMO, k=6, keep="label", shard_size=2500)
    assert found.manifest["counts"]["shards"] > 10

    documents, terms = read(found.folder / "documents"), read(found.folder / "terms")

    assert documents["id"] == [f"doc-{i:03}" for i in range(1, 301)]
    assert set(documents) == {"id", "vector", "n_terms", "snippet", "label"}
    assert_same(np.array(documents["vector"]), found.model.transform(documents["snippet"]), 1e-5)
    assert set(terms) == {"term", "vector", "df", "count", "weight", "forms"}
    assert np.array(terms["vector"]).shape == (found.manifest["counts"]["terms"], 6)


def test_vectors_are_fixed_size_lists_of_float32(fit):
    found = fit(BANKS, k=2)
    assert found.documents["vector"].type == found.terms["vector"].type == pa.list_(pa.float32(), 2)
    assert found.spectrum.column_names == ["component", "singular_value", "variance_ratio", "residual"]


def test_the_model_gives_lazy_frames(fit):
    import dask.dataframe as dd

    found = fit(DEMO, k=3)
    documents, terms = found.model.documents(), found.model.terms()
    assert isinstance(documents, dd.DataFrame)
    np.testing.assert_array_equal(np.stack(documents.compute()["vector"]), found.document_vectors)
    assert sorted(terms["term"].compute()) == found.vocabulary


def test_wide_writes_a_column_for_each_dimension_and_changes_no_answer(fit, tmp_path):
    narrow, wide = fit(DEMO, k=3), fit(DEMO, k=3, wide=True)
    wide.model.transform(DEMO, tmp_path / "again")

    for table, wanted in [
        (wide.documents, narrow.document_vectors),
        (wide.terms, narrow.term_vectors),
        (Written(tmp_path / "again").documents, narrow.document_vectors),
    ]:
        assert "vector" not in table.column_names
        assert_same(np.column_stack([table[f"svd_{i}"] for i in (1, 2, 3)]), wanted, 1e-5)
    assert_same(wide.model.transform(["bake the bread"]), narrow.model.transform(["bake the bread"]), 1e-5)


def test_a_term_is_shown_as_its_commonest_spelling(fit):
    terms = fit(["Running runs", "running late", "run late"], k=1).terms.to_pydict()
    assert terms["term"] == ["late", "running"]
    assert sorted(terms["forms"][1]) == ["run", "running", "runs"]


@pytest.mark.parametrize(("snippet", "wanted"), [(5, "naïve"), (200, "naïve fox")])
def test_a_snippet_is_counted_in_characters(fit, snippet, wanted):
    found = fit(["naïve fox", "old fox", "old hen"], k=1, snippet=snippet)
    assert found.documents["snippet"][0].as_py() == wanted


def test_snippet_zero_keeps_no_text(fit):
    assert "snippet" not in fit(BANKS, k=2, snippet=0).documents.column_names


def test_a_moved_model_opens(fit, tmp_path):
    found = fit(BANKS, k=2)
    wanted = found.model.transform(["cash loan"])
    moved = found.folder.rename(tmp_path / "elsewhere")

    np.testing.assert_array_equal(lsa_dask.load(moved).transform(["cash loan"]), wanted)
    assert not any(str(found.folder).encode() in data for data in snapshot(moved).values())


def test_any_deleted_file_is_named(fit, tmp_path):
    found = fit(BANKS, k=2)
    assert {name.split("/")[0] for name in found.manifest["files"]} >= {"documents", "terms", "state"}
    for name in found.manifest["files"]:
        (found.folder / name).rename(tmp_path / "aside")
        with pytest.raises(lsa_dask.InputError, match=name):
            lsa_dask.load(found.folder)
        (tmp_path / "aside").rename(found.folder / name)


def test_a_newer_format_is_refused(fit):
    found = fit(BANKS, k=2)
    newer = found.manifest | {"format_version": found.manifest["format_version"] + 1}
    (found.folder / "manifest.json").write_text(json.dumps(newer))
    with pytest.raises(lsa_dask.InputError, match=r"(?i)newer|upgrade"):
        lsa_dask.load(found.folder)


def test_the_demo_job_runs(tmp_path, monkeypatch, capsys):
    import runpy

    monkeypatch.setattr("sys.argv", ["demo.py", str(tmp_path)])
    runpy.run_path(str(ROOT / "jobs" / "demo.py"), run_name="__main__")
    assert "240 documents" in capsys.readouterr().out
    assert Written(tmp_path / "held-out").document_vectors.shape == (60, 20)


def test_the_fits_job_file_serves_transform_after_a_flag_overruled_it(fit, tmp_path):
    (job := tmp_path / "job.toml").write_text("k = 8\nsnippet = 5\n")
    model = fit(DEMO, k=3, config=job).model
    assert model.transform(DEMO, tmp_path / "out", config=job)["k"] == 3
    with pytest.raises(lsa_dask.InputError, match="-k 3"):
        model.transform(DEMO, tmp_path / "other", k=8)
