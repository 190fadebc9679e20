"""`transform` into an output that exists."""

import json
import random
import shutil

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lsa_dask
from tests.acceptance.support import assert_same, snapshot, vectors
from tests.production.support import texts, write, write_day


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("additions")
    return lsa_dask.fit(write_day(folder / "lake", 0, 300), folder / "model", k=6)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def rows(out):
    return pq.read_table(out / "documents").sort_by("id")


def assert_as_if_done_at_once(model, lake, out, **settings):
    model.transform(lake, out.with_name("once"), overwrite=True, **settings)
    found, wanted = rows(out), rows(out.with_name("once"))
    assert found.drop_columns("vector") == wanted.drop_columns("vector")
    assert_same(vectors(found), vectors(wanted), 1e-5)


def test_days_one_at_a_time_and_then_the_whole_lake(model, lake, out, parsed):
    for day in ("01", "02", "03"):
        before = snapshot(out / "documents")
        model.transform(lake / f"date=2025-01-{day}", out)
        assert parsed() == [day]
        assert before.items() <= snapshot(out / "documents").items()
    counts = model.transform(lake, out)["counts"]
    assert parsed() == ["04"] and (counts["documents"], counts["total_documents"]) == (150, 600)
    assert model.transform(lake, out)["notes"] == ["Nothing is new."] and parsed() == []
    days = duckdb.sql(f"select date, count(*) from '{out}/documents/*.parquet' group by 1 order by 1")
    assert days.fetchall() == [(f"2025-01-0{day}", 150) for day in range(1, 5)]
    assert_same(vectors(rows(out))[150:300], model.transform(texts(2, 150)), 1e-5)


def test_days_deleted_from_the_lake_stay(model, lake, out):
    model.transform(lake, out)
    shutil.rmtree(lake / "date=2025-01-01")
    write_day(lake, 5)
    model.transform(lake, out)
    write_day(lake, 1)
    assert_as_if_done_at_once(model, lake, out)


@pytest.mark.parametrize("settings", [{}, {"unit": "sentence", "scaling": "unit"}], ids=str)
def test_a_changed_file_that_shared_a_shard(lake, tmp_path, out, parsed, settings):
    model = lsa_dask.fit(lake, tmp_path / "model", k=4, **settings)
    assert model.transform(lake, out)["counts"]["shards"] == 1
    for day, n in [(2, 40), (3, 0), (2, 170), (1, 5), (4, 5)]:
        parsed()
        model.transform(write_day(lake, day, n, seed=n), out)
        assert parsed() == [f"0{day}"] * bool(n)
        assert_as_if_done_at_once(model, lake, out)


def test_duplicate_ids_across_days(model, lake, out, parsed):
    model.transform(lake, out)
    before = rows(out)
    write(lake / "date=2025-01-05/part-0.parquet", texts(5, 3), id=[1000, 2001, 5000])
    with pytest.raises(lsa_dask.InputError, match="Duplicate ids: 2 rows"):
        model.transform(lake, out)
    assert rows(out) == before
    parsed()
    model.transform(lake, out, on_duplicate="last")
    assert set(parsed()) <= {"05"}
    assert_as_if_done_at_once(model, lake, out, on_duplicate="last")

    # A corrected day keeps its place in time, even when it is read together with a new one.
    write_day(lake, 1, seed=11)
    write(lake / "date=2025-01-06/part-0.parquet", texts(6, 2), id=[1001, 5000])
    model.transform(lake, out, on_duplicate="last")
    assert rows(out)["date"].to_pylist()[:3] == ["2025-01-05", "2025-01-06", "2025-01-01"]
    assert_as_if_done_at_once(model, lake, out, on_duplicate="last")


@pytest.mark.parametrize("kind", ["no rows", "no files", "marker", "header", "zero bytes", "no match"])
def test_an_empty_day_first_and_later(model, lake, out, kind):
    day = lake / "date=2025-01-09"
    day.mkdir()
    if kind == "no rows":
        write_day(lake, 9, 0)
    elif name := {"marker": "_SUCCESS", "header": "a.csv", "zero bytes": "a.jsonl"}.get(kind):
        (day / name).write_text("id,text\n" if kind == "header" else "")
    source = f"{day}/*.parquet" if kind == "no match" else day
    assert model.transform(source, out)["counts"]["documents"] == len(rows(out)) == 0
    model.transform(lake, out)
    assert model.transform(source, out)["counts"]["total_documents"] == 600
    assert_as_if_done_at_once(model, lake, out)


def test_another_model_or_layout_is_refused(model, lake, tmp_path, out):
    model.transform(lake / "date=2025-01-01", out)
    before, other = rows(out), lsa_dask.fit(lake, tmp_path / "other", from_=model)
    with pytest.raises(lsa_dask.InputError, match="cannot be mixed"):
        other.transform(lake, out)
    with pytest.raises(lsa_dask.InputError, match="--scaling sigma"):
        model.transform(lake, out, scaling="unit")
    with pytest.raises(lsa_dask.InputError, match="column 'id'"):
        model.transform(write(tmp_path / "date=x/a.parquet", ["w1"], id=["a"]), out)
    assert rows(out) == before
    other.transform(lake, out, overwrite=True)
    assert_as_if_done_at_once(other, lake, out)


def test_days_chosen_with_where_from_one_growing_file(model, tmp_path, out):
    for day in (1, 2, 3):
        days = np.arange(1, day + 1).repeat(10)
        file = write(tmp_path / "all.parquet", texts(0, 30)[: len(days)], id=range(len(days)), day=days)
        assert model.transform(file, out, where=f"day={day}")["counts"]["total_documents"] == 10 * day
    model.transform(file, out, where="day=2")
    assert_as_if_done_at_once(model, file, out)
    model.transform(file, out)
    assert_as_if_done_at_once(model, file, out)


def test_days_chosen_with_where_from_the_lake(model, lake, out):
    for day in range(1, 5):
        model.transform(lake, out, where=f"date=2025-01-0{day}")
    assert_as_if_done_at_once(model, lake, out)


def test_where_on_folders_whose_names_begin_alike(model, tmp_path, out):
    for day in (1, 10, 11):
        write(tmp_path / f"lake/day={day}/a.parquet", texts(day, 5))
    for day in (10, 1, 11):
        model.transform(tmp_path / "lake", out, where=f"day={day}")
    assert_as_if_done_at_once(model, tmp_path / "lake", out)


def test_generated_ids_differ_between_plain_folders_with_one_file_name(model, tmp_path, out, parsed):
    for day in ("mon", "tue", "wed"):
        model.transform(write(tmp_path / "lake" / day / "part.parquet", texts(0, 5)).parent, out)
    assert len(set(rows(out)["id"].to_pylist())) == 15
    parsed()
    assert model.transform(tmp_path / "lake", out)["counts"]["total_documents"] == 15 and parsed() == []


def test_tables_in_memory_add_up(model, out):
    first, second = (pa.table({"id": range(at, at + 5), "text": texts(at, 5)}) for at in (0, 5))
    for table in (first, second, first):
        model.transform(table, out)
    assert rows(out)["id"].to_pylist() == list(range(10))


def test_a_column_with_no_values_on_the_first_day(model, tmp_path, out):
    for day, tags in [(1, [None]), (2, ["a"]), (3, [None])]:
        model.transform(write(tmp_path / f"{day}.parquet", ["w1"], id=[day], tag=tags), out, keep="tag")
    assert rows(out)["tag"].to_pylist() == [None, "a", None]


def test_a_second_list_of_texts_is_asked_for_ids(tmp_path):
    model, out = lsa_dask.fit(texts(1, 60), tmp_path / "model", k=4), tmp_path / "out"
    model.transform(texts(2, 3), out)
    with pytest.raises(lsa_dask.InputError, match="ids of your own"):
        model.transform(texts(3, 2), out)
    assert model.transform(dict(enumerate(texts(3, 2), 3)), out)["counts"]["total_documents"] == 5


def test_a_folder_of_text_files_that_come_change_and_go(tmp_path):
    rng, words = random.Random(0), ["ant", "bee", "cat", "dog", "elk", "fox"]
    model = lsa_dask.fit([" ".join(rng.sample(words, 3)) for _ in range(20)], tmp_path / "m", k=2)
    folder, latest = tmp_path / "texts", {}
    folder.mkdir()
    for night in range(5):
        names = [f"{number}.txt" for number in rng.sample(range(25), 9)]
        (folder / names.pop()).unlink(missing_ok=True)
        for name in names:
            latest[name] = " ".join(rng.sample(words, 3)) + "." * night
            (folder / name).write_text(latest[name])
        result = model.transform(folder, tmp_path / "out", shard_size=200)
        assert result["counts"]["documents"] == len(names)
        table = pq.read_table(tmp_path / "out/documents")
        assert sorted(zip(*table.select(["id", "snippet"]).to_pydict().values(), strict=True)) == sorted(
            latest.items()
        )


def test_an_output_from_before_format_1_is_not_added_to(model, out):
    model.transform({"id": ["a"], "text": ["one"]}, out)
    manifest = out / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": "0.1.0"}))
    with pytest.raises(lsa_dask.InputError, match=r"before format 1.*--overwrite"):
        model.transform({"id": ["b"], "text": ["two"]}, out)
    assert rows(out)["id"].to_pylist() == ["a"]
