"""Data that is already in Python."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from lsa_dask.corpus import Inputs, as_texts
from lsa_dask.errors import InputError

TEXTS = ["one", "two words", None, ""]


@pytest.mark.parametrize(
    "make",
    [list, tuple, iter, np.array, pd.Series, pl.Series, pa.array, lambda texts: pa.chunked_array([texts])],
)
def test_sequences_of_texts(read, make):
    got = read(make(TEXTS), text="body", id="key", optional=["body", "key"])
    assert (got.ids, got.texts, got.corpus.unique_ids) == ([0, 1, 2, 3], TEXTS, True)
    assert as_texts(make(TEXTS)).to_pylist() == TEXTS


def test_token_lists_and_wrong_items(read):
    assert read([["a", "b"], [], ("c",)]).texts == [["a", "b"], [], ["c"]]
    assert as_texts(["cut \ud83d"]).to_pylist() == ["cut \ufffd"]
    for source, cause in [(["a", 5], "Item 1"), ([["a"], "b"], "Item 1"), ([], "no rows"), (5, "int")]:
        with pytest.raises(InputError, match=cause):
            read(source)


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_a_polars_column_of_token_lists(read, kind):
    lists = [["a", "b"], None, []]
    column = pl.Series("text", lists, pl.List(kind))
    assert read(column).texts == read(column.to_frame()).texts == lists


def test_polars_categories_and_nested_columns_can_be_filtered_and_kept(read):
    columns = {"id": [b"a", b"b"], "text": ["one", "two"], "label": ["x", "y"], "tags": [["p"], ["q", "r"]]}
    frame = pl.DataFrame(columns, schema_overrides={"text": pl.Categorical, "label": pl.Enum(["x", "y"])})
    got = read(frame, where="label=y", keep=["label", "tags"])
    assert got.table.to_pydict() == {name: values[1:] for name, values in columns.items()}


ODD = {"id": ["a", "b", "c"], "text": ["cut \ud83d", float("nan"), 5], "unused": [object(), 1, "x"]}


@pytest.mark.parametrize(
    "source",
    [
        ODD,
        dict(zip(ODD["id"], ODD["text"], strict=True)),
        [dict(zip(ODD, row, strict=True)) for row in zip(*ODD.values(), strict=True)],
        pd.DataFrame(ODD, dtype=object),
    ],
    ids=["columns", "texts by id", "records", "pandas"],
)
def test_odd_python_values_read_alike_in_every_container(read, source):
    got = read(source)
    assert (got.ids, got.texts) == (["a", "b", "c"], ["cut \ufffd", None, "5"])


def test_pandas_columns_with_levels_have_dotted_names(read):
    frame = pd.DataFrame([["a", "one"]], columns=pd.MultiIndex.from_tuples([("id", ""), ("post", "body")]))
    assert read(frame).table.to_pydict() == {"id": ["a"], "text": ["one"]}


def test_numpy_records_are_no_token_lists(read):
    with pytest.raises(InputError, match="Cannot read"):
        read(pd.DataFrame({"id": ["a"], "text": ["one"]}).to_records(index=False))


def test_strings_that_name_data_files_are_paths(read, write):
    path = str(write("t.csv", "text\nhello\n"))
    assert read([path]).texts == ["hello"]
    with pytest.raises(InputError, match="does not exist"):
        read([path, "typo.csv"])
    assert [as_texts(source) for source in (path, [path], Inputs(["a"]), pd.DataFrame())] == [None] * 4
    for texts in (["https://example.org/post"], ["tests"], ["see notes.txt"], [path, "and words"]):
        assert as_texts(texts).to_pylist() == texts


@pytest.mark.parametrize(
    "make", [dict, pa.table, pd.DataFrame, pl.DataFrame, lambda c: pa.table(c).to_pylist()]
)
def test_tables(read, make):
    columns = {"Id": [2**40, 1, 2, 3], "Content": TEXTS, "split": list("abab")}
    got = read(make(columns), 40, where="split=a", keep="split")
    assert got.table.to_pydict() == {"id": [2**40, 2], "text": ["one", None], "split": ["a", "a"]}
    assert got.filtered == 2


def test_pandas_index_and_odd_columns(read):
    columns = {"text": ["a", 5, np.nan], "unused": [object()] * 3}
    got = read(pd.DataFrame(columns, index=pd.Index(["x", "y", "z"], name="id")))
    assert (got.ids, got.texts) == (["x", "y", "z"], ["a", "5", None])


def test_keys_follow_content_and_tasks_carry_only_their_rows(read):
    texts = [f"text number {i}" for i in range(4000)]
    first, again, changed = read(texts, 20_000), read(texts, 20_000), read([*texts[:-1], "x" * 16], 20_000)
    assert first.keys == again.keys and first.corpus.key == again.corpus.key != changed.corpus.key
    assert first.keys[:-1] == changed.keys[:-1]
    assert max(len(pickle.dumps(each.load().args)) for each in first.corpus.partitions) < 25_000


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_dask_frame_is_read_by_tasks(read, request, on_cluster):
    frame = dd.from_pandas(
        pd.DataFrame({"text": [f"t{i}" for i in range(90)], "n": range(90)}), npartitions=3
    )
    scheduler = request.getfixturevalue("client").scheduler.address if on_cluster else None
    got = read(frame[frame.n >= 40], 300, keep="n", scheduler=scheduler)
    assert got.table.to_pydict() == {
        "id": list(range(50)),
        "text": [f"t{i}" for i in range(40, 90)],
        "n": list(range(40, 90)),
    }
    assert len(got.keys) > 2 and set(got.keys) == {None} and got.corpus.key is None


def test_a_dask_frame_that_changes_is_refused(read):
    calls = []

    def growing(_):
        calls.append(1)
        return pd.DataFrame({"text": ["a"] * len(calls)})

    with pytest.raises(InputError, match="other rows each time"):
        read(dd.from_map(growing, [0], meta=pd.DataFrame({"text": ["a"]}).iloc[:0]))
