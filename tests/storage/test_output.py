import pickle
import shutil
import threading

import pytest

from lsa_dask import InputError, LsaError
from lsa_dask.storage import Location, claim, read_manifest
from tests.storage.jobs import assert_tidy, fit, in_view, prepare, shard


def test_the_old_generation_is_in_view_until_the_commit(root):
    first = fit(root, 1)
    assert_tidy(root, 1)
    with claim(root, "model") as out:
        arguments = prepare(out, 2)
        assert out.previous == read_manifest(root, "model") == first
        assert in_view(root) == [1] * 4
        assert pickle.loads(pickle.dumps(arguments[1])) == arguments[1]
        second = out.commit(*arguments)
    assert_tidy(root, 2)
    assert set(first["files"]) & set(second["files"]) == {"spectrum.parquet"}


def test_kept_files_stay(root):
    first = fit(root, 1)
    with claim(root, "model") as out:
        day = out.stage("terms/day=2027-01-02/part-0.parquet")
        day.location.write_bytes(b"abc")
        out.commit({}, [day], list(first["files"]))
    assert read_manifest(root, "model")["files"] == first["files"] | {day.name: 3}


def test_the_users_files_stay(root):
    fit(root, 1)
    theirs = ["report.html", "documents/README", "state/counts/notes.txt"]
    for name in theirs:
        (root / name).write_bytes(b"mine")
    with claim(root / "topics", "topics") as out:
        file = out.stage("documents/part-0.bin")
        file.location.write_bytes(b"topics")
        out.commit({}, [file], [])
    nested = [f"topics/{name}" for name in (root / "topics").files()]
    fit(root, 2)
    assert_tidy(root, 2, theirs + nested)


@pytest.mark.parametrize("name", ["notes.txt", ".hidden", "manifest.json", "deep/er/file"])
def test_a_foreign_folder_is_left_alone(root, name):
    (root / name).write_bytes(b"{}")
    with pytest.raises(InputError, match="not empty and lsa-dask did not write it"):
        fit(root, 1)
    with pytest.raises(InputError, match="is a file"):
        fit(root / name, 1)
    assert root.files() == {name: 2}


def test_another_kind_is_refused(root):
    fit(root, 1)
    with pytest.raises(InputError, match="holds a model, not a `topics` output"), claim(root, "topics"):
        pass
    with pytest.raises(InputError, match="holds a model"):
        read_manifest(root, "topics")
    assert_tidy(root, 1)


def test_bad_input_removes_only_what_the_claim_created(root):
    (root / "other").write_bytes(b"x")
    with pytest.raises(InputError, match="no text"), claim(root / "a/b", "model") as out:
        prepare(out, 1)
        raise InputError("no text")
    assert root.children() == ["other"]


def test_bad_input_leaves_an_empty_folder_that_was_there(tmp_path):
    with pytest.raises(InputError), claim(Location(tmp_path), "model") as out:
        prepare(out, 1)
        raise InputError("no text")
    assert list(tmp_path.iterdir()) == []


def test_a_stopped_job_leaves_what_it_needs_to_resume(root):
    with pytest.raises(KeyboardInterrupt), claim(root, "model") as out:
        prepare(out, 1)
        raise KeyboardInterrupt
    with pytest.raises(InputError, match="incomplete"):
        read_manifest(root, "model")
    with pytest.raises(InputError, match="typo"), claim(root, "model"):
        raise InputError("typo")
    assert set(root.files()) == {"_lsa-dask.model", "_running/work/solver.json", shard(1)}
    fit(root, 2)
    assert_tidy(root, 2)


def test_a_file_that_no_task_wrote_stops_the_commit(root):
    fit(root, 1)
    with pytest.raises(LsaError, match=r"lost.* is missing"), claim(root, "model") as out:
        manifest, staged, kept = prepare(out, 2)
        out.commit(manifest, [*staged, out.stage("documents/lost.parquet")], kept)
    assert in_view(root) == [1] * 4


def test_damage_is_named_and_can_be_overwritten(root):
    with pytest.raises(InputError, match="does not exist"):
        read_manifest(root, "model")
    part = next(iter(fit(root, 1)["files"]))
    (root / "spectrum.parquet").write_bytes(b"short")
    with pytest.raises(InputError, match=r"spectrum\.parquet has 5 bytes"):
        read_manifest(root, "model")
    (root / part).remove()
    with pytest.raises(InputError, match=f"{part} is missing"):
        read_manifest(root, "model")
    fit(root, 2)
    (root / "manifest.json").remove()
    fit(root, 3)
    assert_tidy(root, 3)


def test_a_manifest_cannot_name_files_outside_its_folder(root):
    manifest = fit(root / "m", 1)
    (root / "precious").write_bytes(b"x")
    (root / "m/manifest.json").write_json(manifest | {"files": {"../precious": 1}})
    with pytest.raises(InputError, match="not a manifest"):
        fit(root / "m", 2)
    assert (root / "precious").exists()


def test_a_moved_folder_opens_and_can_be_replaced(tmp_path):
    fit(Location(tmp_path / "a"), 1)
    moved = Location(shutil.move(tmp_path / "a", tmp_path / "b"))
    assert_tidy(moved, 1)
    fit(moved, 2)
    assert_tidy(moved, 2)


def test_a_reader_always_finds_a_whole_generation(root):
    fit(root, 1)
    last = 40 if root.is_local else 5
    writer = threading.Thread(target=lambda: [fit(root, version) for version in range(2, last + 1)])
    writer.start()
    seen = []
    try:
        while writer.is_alive():
            seen.append(read_manifest(root, "model")["version"])
    finally:
        writer.join()
    assert seen == sorted(seen)
    assert_tidy(root, last)


def test_other_tools_see_the_committed_generation_after_a_failed_run(tmp_path):
    import dask.dataframe
    import duckdb
    import pandas
    import polars

    fit(Location(tmp_path), 2)
    with pytest.raises(RuntimeError), claim(Location(tmp_path), "model") as out:
        prepare(out, 3)
        raise RuntimeError
    pattern = f"{tmp_path}/documents/*.parquet"
    assert list(pandas.read_parquet(tmp_path / "documents")["version"]) == [2] * 4
    assert list(polars.read_parquet(pattern)["version"]) == [2] * 4
    assert list(dask.dataframe.read_parquet(pattern)["version"].compute(scheduler="sync")) == [2] * 4
    assert duckdb.sql(f"select version from '{pattern}'").fetchall() == [(2,)] * 4


def test_a_commit_on_s3_lists_and_deletes_in_bulk(s3):
    root, calls = Location(f"{s3.url}/m", s3.storage_options), []
    for _ in range(2):
        with claim(root, "model") as out:
            staged = [out.stage(f"documents/part-{number}.parquet") for number in range(100)]
            root.fs.pipe({file.location.path: b"x" for file in staged})
            root.fs.s3.meta.events.register(
                "before-call", lambda model, **_: calls.append(model.name), "count"
            )
            out.commit({}, staged, [])
            root.fs.s3.meta.events.unregister("before-call", unique_id="count")
    assert calls.count("CopyObject") == 2 * 101
    assert len(calls) < 2 * 150
    assert len(root.files()) == 102


def test_an_output_among_the_files_of_another_is_refused(tmp_path):
    model = Location(tmp_path / "model")
    with claim(model, "model") as out:
        (file := out.stage("documents/part.parquet")).location.write_bytes(b"rows")
        out.commit({}, [file])
    (tmp_path / "link").symlink_to(tmp_path / "model/state")
    before = model.files()
    for name in ["model/documents/x", "model/terms", "model/_running/work/x", "link/x"]:
        with pytest.raises(InputError, match="of the output"), claim(Location(tmp_path / name), "topics"):
            pass
    assert model.files() == before
    for name in ["model/topics", "elsewhere/documents/x"]:
        with claim(Location(tmp_path / name), "topics") as out:
            assert out.commit({}, [])["kind"] == "topics"
