"""`fit --dry-run` sizes a job and writes nothing."""

import tempfile

import dask.dataframe as dd
import pyarrow.parquet as pq
import pytest

import lsa_dask
from tests.acceptance.support import snapshot


@pytest.mark.parametrize("on_cluster", [False, True])
@pytest.mark.parametrize("kind", ["files", "gzip", "list", "arrow", "pandas", "dask", "refresh"])
def test_sizes_are_those_of_the_fit(lake, tmp_path, monkeypatch, request, kind, on_cluster):
    frame = pq.read_table(lake, columns=["id", "text"]).to_pandas()
    frame.to_csv(tmp_path / "all.csv.gz", index=False)
    source = {
        "gzip": tmp_path / "all.csv.gz",
        "list": list(frame["text"]),
        "arrow": pq.read_table(lake),
        "pandas": frame,
        "dask": dd.from_pandas(frame, 3),
    }.get(kind, lake)
    model = lsa_dask.fit(source, tmp_path / "model", k=5)
    settings = {"from_": model} if kind == "refresh" else {"k": 5}
    if on_cluster:
        settings["scheduler"] = request.getfixturevalue("client").scheduler.address
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = sorted(tmp_path.rglob("*")), snapshot(tmp_path)
    plan = lsa_dask.plan(source, tmp_path / "new/model", **settings)
    assert (sorted(tmp_path.rglob("*")), snapshot(tmp_path)) == before
    for name in ("documents", "terms", "cells"):
        assert plan[name] == model.info()["counts"][name]
    assert (plan["traffic_bytes_per_pass"] > 0) == on_cluster


def test_a_work_folder_that_does_not_exist_yet(lake, tmp_path):
    assert lsa_dask.plan(lake, tmp_path / "model", work_dir=tmp_path / "scratch")["documents"] == 600


def test_a_sample_of_many_files(lake, tmp_path):
    for day in lake.iterdir():
        for i in range(1, 4):
            (day / f"part-{i}.parquet").write_bytes((day / "part-0.parquet").read_bytes())
    plan = lsa_dask.plan(lake, tmp_path / "model", id="none")
    assert plan["sampled_share"] < 0.5 and plan["documents"] == pytest.approx(2400, rel=0.05)


def test_on_s3(lake, s3, client):
    s3.fs.put(str(lake), f"{s3.name}/lake", recursive=True)
    before = s3.fs.find(s3.name)
    for scheduler in (None, client.scheduler.address):
        settings = {"storage_options": s3.storage_options, "scheduler": scheduler}
        plan = lsa_dask.plan(f"{s3.url}/lake", f"{s3.url}/model", **settings)
        assert plan["documents"] == 600 and s3.storage_options["secret"] not in str(plan)
    assert s3.fs.find(s3.name) == before
