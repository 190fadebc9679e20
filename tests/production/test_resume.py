"""Reruns reuse finished work when inputs and settings match, and never otherwise."""

import os

import numpy as np
import pytest
import scipy.sparse as sp

import lsa_dask
from lsa_dask import Settings
from lsa_dask.pipeline import checkpoints
from lsa_dask.runtime import Progress, start
from lsa_dask.storage import Location
from tests.acceptance.support import snapshot
from tests.linalg.helpers import solve
from tests.production.support import At, assert_same_space, fit_until, texts, write, write_day, written

EXACT = {"k": 12, "tol": 1e-6, "shard_size": "25kB"}


@pytest.fixture(autouse=True)
def save_every_pass(monkeypatch):
    monkeypatch.setattr(checkpoints, "LEAST_INTERVAL", 0)
    monkeypatch.setattr(checkpoints, "_OVERHEAD", np.inf)


@pytest.mark.parametrize("n_words", [400, 5000])
@pytest.mark.parametrize("refresh", [False, True])
def test_shards_and_passes_are_reused(tmp_path, parsed, n_words, refresh):
    lake = tmp_path / "lake"
    write_day(lake, 1, 500, n_words=n_words)
    settings = EXACT | {"from_": lsa_dask.fit(lake, tmp_path / "old", **EXACT) if refresh else None}
    write_day(lake, 2, n_words=n_words)
    whole = lsa_dask.fit(lake, tmp_path / "whole", **settings)
    last = whole.info()["convergence"]["passes"] - 1
    for passes in (3, last):
        fit_until("solve", lake, tmp_path / "model", after=passes, **settings)
        with pytest.raises(lsa_dask.InputError, match="incomplete"):
            lsa_dask.load(tmp_path / "model")
    parsed()
    model = lsa_dask.fit(lake, tmp_path / "model", **settings)
    assert parsed() == [] and model.info()["convergence"]["resumed_passes"] == last
    assert model.id == whole.id
    np.testing.assert_array_equal(written(model)[1], written(whole)[1])
    assert not (tmp_path / "model/_running").exists()


def test_a_shard_that_a_power_cut_left_empty_is_parsed_again(lake, tmp_path):
    fit_until("solve", lake, tmp_path / "model", **EXACT)
    next((tmp_path / "model/state/counts").glob("*.cells.parquet")).write_bytes(b"")
    counts = lsa_dask.fit(lake, tmp_path / "model", **EXACT).info()["counts"]
    assert counts["reused_shards"] == counts["shards"] - 1


def test_unpacked_input_is_deleted_once_it_is_parsed(tmp_path):
    source, sizes = write(tmp_path / "one-row-group.parquet", texts(0, 2000)), []

    class Watch(Progress):
        def update(self, done, total, detail=""):
            sizes.append(sum(Location(tmp_path / "model/_running/work/unpacked").files().values()))

    lsa_dask.fit(source, tmp_path / "model", k=3, shard_size="25kB", progress=Watch())
    assert max(sizes) > 200_000 and sizes[-1] == 0


def test_a_solve_that_had_started_again_in_float64_resumes(tmp_path):
    matrix = sp.diags_array(np.append(100, np.arange(2.0, 2001) ** -0.3))
    with start(Settings(workers=2)) as runtime:
        runs = [checkpoints.FolderCheckpoints(runtime, Location(tmp_path)) for _ in range(2)]
        first, again = (solve(runtime, matrix, 20, checkpoints=each) for each in runs)
    assert {file.stem for file in tmp_path.glob("*.npz")} == {"float32-16", "float64-16"}
    assert runs[1].resumed_passes == first.passes
    np.testing.assert_array_equal(again.values, first.values)


def test_a_rerun_with_other_resources(lake, tmp_path):
    fit_until("solve", lake, tmp_path / "model", after=4, workers=2, **EXACT)
    model = lsa_dask.fit(lake, tmp_path / "model", workers=1, memory="600MB", **EXACT)
    assert_same_space(model, lsa_dask.fit(lake, tmp_path / "fresh", **EXACT))


def test_a_file_changed_with_its_size_and_time_kept(tmp_path):
    file = tmp_path / "a.txt"
    file.write_text("\n".join(texts(0, 600)))
    fit_until("solve", file, tmp_path / "model", after=4, lines=True, **EXACT)
    status = file.stat()
    file.write_text(file.read_text().replace("w1", "v1"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    model = lsa_dask.fit(file, tmp_path / "model", lines=True, **EXACT)
    assert model.info()["counts"]["reused_shards"] == model.info()["convergence"]["resumed_passes"] == 0
    assert any(term.startswith("v1") for term in written(model, "terms")[0])


@pytest.mark.parametrize(
    ("change", "keeps_shards"),
    [
        ("word list", False),
        ({"min_length": 3}, False),
        ({"snippet": 10}, False),
        ({"window": 2}, False),
        ({"local_weight": "binary"}, True),
        ({"center": True}, True),
        ({"k": 10}, True),
    ],
    ids=str,
)
def test_work_for_other_settings_is_not_reused(lake, tmp_path, parsed, change, keeps_shards):
    words = tmp_path / "stop.txt"
    words.write_text("w10\nw11\nw12\n")
    settings = EXACT | {"stop_words": words}
    fit_until("solve", lake, tmp_path / "model", after=4, **settings)
    if change == "word list":
        words.write_text("w20\nw21\nw22\n")
    else:
        settings |= change
    parsed()
    model = lsa_dask.fit(lake, tmp_path / "model", **settings)
    assert len(parsed()) == (0 if keeps_shards else 4)
    assert model.info()["convergence"]["resumed_passes"] == 0
    assert model.id == lsa_dask.fit(lake, tmp_path / "fresh", **settings).id
    assert len(snapshot(tmp_path / "model")) == len(snapshot(tmp_path / "fresh"))


def test_a_finished_job_is_a_no_op_until_something_changes(lake, tmp_path, parsed):
    folder, words = tmp_path / "model", tmp_path / "stop.txt"
    words.write_text("w10\n")
    lsa_dask.fit(lake, folder, stop_words=words, **EXACT)
    before, _ = snapshot(folder), parsed()
    for more in ({}, {"overwrite": True}, {"workers": 1}):
        lsa_dask.fit(lake, folder, stop_words=words, progress=At("parse", pytest.fail), **EXACT, **more)
    words.write_text("w11\n")
    with pytest.raises(lsa_dask.InputError, match="other inputs or settings"):
        lsa_dask.fit(lake, folder, stop_words=words, **EXACT)
    assert snapshot(folder) == before and parsed() == []


@pytest.mark.parametrize("pattern", ["documents/*", "state/counts/*.cells.*", "spectrum.parquet"])
def test_overwrite_repairs_a_damaged_model(lake, tmp_path, pattern):
    first = lsa_dask.fit(lake, tmp_path / "model", **EXACT)
    next((tmp_path / "model").glob(pattern)).write_bytes(b"cut")
    with pytest.raises(lsa_dask.InputError, match="damaged"):
        lsa_dask.fit(lake, tmp_path / "model", **EXACT)
    lsa_dask.fit(lake, tmp_path / "model", overwrite=True, **EXACT)
    assert lsa_dask.load(tmp_path / "model").id == first.id


def test_a_second_fit_is_refused_and_the_old_model_is_readable_meanwhile(lake, tmp_path):
    folder = tmp_path / "model"
    old = lsa_dask.fit(lake, folder, k=3)

    def meanwhile():
        with pytest.raises(lsa_dask.InputError, match="Another job"):
            lsa_dask.fit(lake, folder, k=5, overwrite=True)
        assert lsa_dask.load(folder).id == old.id and len(written(old)[0]) == 600

    progress = At("documents", meanwhile)
    assert lsa_dask.fit(lake, folder, k=4, overwrite=True, progress=progress).k == 4 and progress.fired
