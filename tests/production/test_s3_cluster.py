"""Real workers that reach the input, the word list and the output only through S3."""

import logging

import pyarrow.parquet as pq

import lsa_dask
from tests.acceptance.support import assert_same, vectors
from tests.production.support import assert_same_space, write_day, written

EXACT = {"k": 8, "tol": 1e-6, "shard_size": "50kB"}


def test_fit_refresh_and_transform_match_local_ones_and_leak_nothing(lake, tmp_path, s3, client, caplog):
    caplog.set_level(logging.DEBUG, "lsa_dask")
    s3.fs.put(str(lake), f"{s3.name}/lake", recursive=True)
    s3.fs.pipe_file(f"{s3.name}/stop.txt", b"w1\nw2\n")
    source, run = (
        f"{s3.url}/lake",
        {"storage_options": s3.storage_options, "scheduler": client.scheduler.address},
    )
    old = lsa_dask.fit(source, f"{s3.url}/old", stop_words=f"{s3.url}/stop.txt", **EXACT, **run)
    assert_same_space(old, lsa_dask.fit(lake, tmp_path / "old", stop_words=["w1", "w2"], **EXACT))
    old.transform(source, f"{s3.url}/out", **run)

    for day in (write_day(lake, 5, 20), write_day(lake, 4, seed=44)):
        s3.fs.put_file(str(day / "part-0.parquet"), f"{s3.name}/lake/{day.name}/part-0.parquet")
    new = lsa_dask.fit(source, f"{s3.url}/new", from_=f"{s3.url}/old", **run)
    assert new.info()["counts"]["reused_shards"] > 0
    assert_same(written(new)[1], written(lsa_dask.fit(lake, tmp_path / "new", from_=tmp_path / "old"))[1])
    assert old.transform(source, f"{s3.url}/out", **run)["counts"]["documents"] == 170
    added = pq.read_table(f"{s3.name}/out/documents", filesystem=s3.fs).sort_by("id")
    assert_same(vectors(added), old.transform(pq.read_table(lake)["text"].to_pylist()), 1e-5)

    logs = caplog.text + str(client.get_worker_logs()) + str(client.get_scheduler_logs())
    stored = s3.fs.cat(s3.name, recursive=True, on_error="omit")
    assert f"{s3.name}/new/manifest.json" in stored and "parse" in logs
    for name in ("key", "secret"):
        secret = s3.storage_options[name]
        assert secret not in logs and not any(secret.encode() in data for data in stored.values())
