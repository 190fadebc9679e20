"""Later plans over the same files."""

import gzip
import json

import numpy as np
import pytest

from lsa_dask.corpus import plan
from lsa_dask.runtime import start
from lsa_dask.settings import Settings
from lsa_dask.storage import Location

TEXTS = [f"document number {i}" for i in range(300)]


def described(got):
    return [(json.loads(json.dumps(each.describe())), each.sources()) for each in got.corpus.partitions]


def places(files):
    return files["place"].to_pylist()


@pytest.fixture
def folder(write, tmp_path):
    write("d/b.parquet", {"text": TEXTS})
    write("d/d.csv.gz", gzip.compress("\n".join(["text", *TEXTS]).encode()))
    write("d/f.json", json.dumps([{"text": text} for text in TEXTS]))
    for i in range(20):
        write(f"d/h{i}.txt", TEXTS[i])
    return tmp_path / "d"


def test_new_files_leave_earlier_partitions_as_they_were(read, write, folder):
    old = read(folder, 3000)
    write("d/a.txt", "first"), write("d/z.txt", "last")
    # Another shard size, and no spool: the earlier partitions are still made and read.
    new = read(folder, 5000, described(old))
    assert new.keys[1:-1] == old.keys and new.corpus.key != old.corpus.key
    assert new.table.to_pylist() == read(folder).table.to_pylist()


def test_only_partitions_of_changed_files_change(read, write, folder):
    old = read(folder, 3000)
    write("d/f.json", '[{"text": "changed"}]'), (folder / "h19.txt").unlink()
    new = read(folder, 3000, described(old))
    touched = {str(folder / "f.json"), str(folder / "h19.txt")}
    assert set(old.keys) & set(new.keys) == {
        each.key for each in old.corpus.partitions if not touched & set(places(each.sources()))
    }
    assert new.table.to_pylist() == read(folder).table.to_pylist()


def test_some_of_a_files_partitions_are_not_taken_for_all(read, folder):
    old = read(folder, 3000)
    for shard_bytes in (3000, 7000):
        assert read(folder, shard_bytes, described(old)[::2]).ids == old.ids


def test_other_settings_share_no_key(read, folder):
    old = read(folder, 3000)
    assert not set(old.keys) & set(read(folder, 3000, described(old), lines=True).keys)


def test_unchanged_files_are_not_opened(read, folder, tmp_path, monkeypatch):
    old = read(folder, 3000)
    for method in ("open", "read_bytes"):
        monkeypatch.setattr(Location, method, lambda file: pytest.fail(f"{file} was opened"))
    with start(Settings()) as runtime:
        corpus = plan(folder, Settings(), runtime, Location(tmp_path / "w"), 3000, described(old))
        assert [partition.key for partition in corpus.partitions] == old.keys
    assert corpus.key == old.corpus.key and corpus.inputs == old.corpus.inputs


def test_a_cluster_reads_the_same(read, folder, client):
    local, remote = read(folder, 3000), read(folder, 3000, scheduler=client.scheduler.address)
    assert remote.table == local.table and remote.keys == local.keys


def test_files_that_are_done_can_be_skipped(read, write, folder):
    done = read(folder).corpus.files
    changed, emptied = write("d/h3.txt", "changed"), write("d/f.json", "[]")
    new = read(folder, skip=done)
    assert new.texts == ["changed"] and set(places(new.corpus.files)) == {str(changed), str(emptied)}


def test_each_row_is_traced_to_its_file(read, folder):
    got = read(folder, 3000)
    pairs = zip(got.corpus.partitions, got.batches, strict=True)
    traced = [place for each, batch in pairs for place in np.repeat(places(each.sources()), batch.origins)]
    assert traced == [str(folder / id_.partition(":")[0]) for id_ in got.ids]
