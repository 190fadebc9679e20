import json

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lsa_dask.errors import InputError

RECORDS = [
    {"id": 2**40 + i, "text": text} for i, text in enumerate(['a "b" }],', "2024-01-01", "né\n", None])
]
LAYOUTS = {
    "t.jsonl": lambda records: "".join(json.dumps(record) + "\n" for record in records),
    "crlf.json": lambda records: "\r\n\r\n".join(json.dumps(r, ensure_ascii=False) for r in records),
    "array.json": json.dumps,
    "array.jsonl": json.dumps,
    "pretty.json": lambda records: json.dumps(records, indent=2),
    "objects.json": lambda records: "\n".join(json.dumps(record, indent=1) for record in records),
    "wrapped.json": lambda records: json.dumps(
        {"né": {"a": [{}]}, "data": records, "more": [1, {"b": "],"}]}
    ),
    "wrapped-pretty.json": lambda records: json.dumps({"message": "ok", "data": records}, indent=1),
    "no-extension": lambda records: "\n".join(map(json.dumps, records)),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_records(read, write, name, encoding):
    assert read(write(name, LAYOUTS[name](RECORDS), encoding)).table.to_pylist() == RECORDS


@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.text('a,"\\\n{}[] é😀', max_size=10), min_size=1, max_size=15),
    st.sampled_from(list(LAYOUTS)),
    st.integers(8, 400),
)
def test_any_texts_survive_any_cut(read, write, texts, name, shard_bytes):
    got = read(write(name, LAYOUTS[name]([{"text": t, "more": [{"a": t}]} for t in texts])), shard_bytes)
    assert got.texts == texts
    assert got.ids == [f"{name}:{row + 1}" for row in range(len(texts))]


def test_bare_texts_token_lists_and_nested_fields(read, write):
    assert read(write("a.json", '["one", "two, three"]')).texts == ["one", "two, three"]
    assert read(write("b.jsonl", '["a", "b"]\n["c"]\n')).texts == [["a", "b"], ["c"]]
    assert read(write("c.jsonl", '{"tokens": ["a", "b"]}\n{"tokens": []}\n')).texts == [["a", "b"], []]
    path = write("d.jsonl", '{"post": {"body": "hi", "by": 7}}\n{"post": null}\n')
    got = read(path, keep=["post.by", "post"])
    assert got.table.to_pylist()[0] == {
        "id": "d.jsonl:1",
        "text": "hi",
        "post.by": 7,
        "post": '{"body": "hi", "by": 7}',
    }


def test_what_arrow_would_refuse_or_round(read, write):
    lines = [
        r'{"id": 12345678901234567890123, "text": "cut \ud83d"}',
        '{"id": "007", "text": 42, "late": 1}',
        '{"id": 1, "text": NaN}',
    ]
    got = read(write("t.jsonl", "\n".join(lines)))
    assert got.ids == ["12345678901234567890123", "007", "1"]
    assert got.texts == ["cut \ufffd", "42", None]


@pytest.mark.parametrize(
    "bad",
    [b'{"text": "cut', b"null", b'{"text": "\xff"}', b'{"text": "a"}{"text": "b"}', b"{}null", b"[" * 9999],
)
def test_a_malformed_line_is_named_or_set_aside(read, write, bad):
    path = write("t.jsonl", '{"text": "é"}\n\n'.encode() + bad + b'\n{"text": "z"}\n')
    with pytest.raises(InputError, match=r"t\.jsonl, line 3"):
        read(path)
    got = read(path, on_error="skip")
    assert (got.texts, [reject["line"] for reject in got.rejects]) == (["é", "z"], [3])


@pytest.mark.parametrize("shard_bytes", [1 << 24, 32])
def test_an_array_cut_short_anywhere_is_refused(read, write, shard_bytes):
    whole = json.dumps([{"text": "a"}, {"text": "b"}], indent=1)
    for length in range(1, len(whole)):
        with pytest.raises(InputError):
            read(write("t.json", whole[:length]), shard_bytes)


def test_a_late_change_of_type_is_reported(read, write):
    path = write("t.jsonl", '{"id": 1, "text": "%s"}\n' % ("a" * 999) * 1100 + '{"id": "x", "text": "b"}\n')
    with pytest.raises(InputError, match=r"line 1101: field 'id' holds \"x\""):
        read(path)
    assert read(path, on_error="skip").table["id"].type == pa.int64()


@pytest.mark.parametrize(
    "content",
    [{"text": ["one doc", "two doc"]}, {"text": {"0": "a", "1": "b"}}, {"hits": {"n": 4, "hits": RECORDS}}],
)
def test_one_object_around_the_documents_is_not_one_document(read, write, content):
    with pytest.raises(InputError, match="one JSON object"):
        read(write("t.json", json.dumps(content)))


def test_a_field_in_two_spellings_is_not_read_as_missing(read, write):
    with pytest.raises(InputError, match="'text', 'Text'"):
        read(write("t.jsonl", '{"text": "a"}\n{"Text": "b"}\n'))


def test_a_folder_with_one_object_in_each_file(read, write, tmp_path):
    for name in "ab":
        write(f"d/{name}.json", json.dumps({"title": "t", "body": name, "tags": ["x", "y"]}, indent=1))
    assert read(tmp_path / "d", keep="tags").table.to_pylist()[1] == {
        "id": "b.json:1",
        "text": "b",
        "tags": ["x", "y"],
    }


@pytest.mark.parametrize("rows", [[["id", "text"], ["1", "a b"]], [[1, "a b"], [2, "c"]]])
def test_rows_as_arrays_are_not_tokens(read, write, rows):
    with pytest.raises(InputError, match="rows as arrays"):
        read(write("t.json", json.dumps(rows)))


@pytest.mark.parametrize("shard_bytes", [1 << 24, 1 << 18])
def test_a_wrapper_longer_than_the_sample_is_split(read, write, shard_bytes):
    records = [{"id": i, "body": "word " * 100} for i in range(3000)]
    got = read(write("t.json", json.dumps({"posts": records, "links": [{"next": None}]})), shard_bytes)
    assert got.ids == list(range(3000))
    assert got.corpus.inputs[0]["records"] == "posts"
    assert (len(got.batches) > 1) == (shard_bytes < 1 << 20)


@pytest.mark.parametrize("shard_bytes", [1 << 24, 32])
def test_a_wrapper_cut_short_anywhere_is_refused(read, write, shard_bytes):
    whole = json.dumps({"data": [{"text": "a"}, {"text": "b"}], "n": 2}, indent=1)
    for length in range(1, len(whole)):
        with pytest.raises(InputError):
            read(write("t.json", whole[:length]), shard_bytes)


def test_a_large_wrapper_cut_short_is_refused(read, write):
    whole = json.dumps({"data": [{"text": "word " * 100}] * 3000, "n": 2})
    for missing in range(1, 14):
        with pytest.raises(InputError, match=r"ends|not valid JSON"):
            read(write("t.json", whole[:-missing]))


@pytest.mark.parametrize(
    "content",
    [
        {"train": RECORDS, "test": RECORDS},
        {"comments": RECORDS, "body": "the post"},
        {"body": "the post", "comments": RECORDS},
    ],
)
def test_a_wrapper_with_text_in_two_places_is_refused(read, write, content):
    with pytest.raises(InputError, match=r"text under both|one JSON object"):
        read(write("t.json", json.dumps(content)))


def test_a_document_with_comments_is_no_wrapper(read, write):
    assert read(write("t.json", json.dumps({"comments": RECORDS, "text": "post"}))).texts == ["post"]


def test_a_late_change_of_spelling_is_not_read_as_missing(read, write):
    path = write("t.jsonl", '{"text": "%s"}\n' % ("a" * 999) * 2200 + '{}\n{"Text": "b"}\n')
    with pytest.raises(InputError, match="line 2202: the field 'text' of earlier records is spelt 'Text'"):
        read(path)


@pytest.mark.parametrize("name", ["t.jsonl", "t.json"])
def test_a_named_field_may_first_occur_far_into_a_file(read, write, name):
    records = [{"text": "words " * 100}] * 4000 + [{"text": "late", "Stars": 5, "by": {"who": "x"}}]
    path = write(name, json.dumps(records) if name == "t.json" else "\n".join(map(json.dumps, records)))
    got = read(path, keep=["stars", "by.who"], optional=["stars"])
    assert got.table["stars"].to_pylist() == [None] * 4000 + [5] and got.table["by.who"][-1].as_py() == "x"
    other = write("other.jsonl", '{"text": "early", "stars": 5}')
    assert read([other, path], where="stars=5").texts == ["early", "late"]
    with pytest.raises(InputError, match="no column 'words'"):
        read(path, keep="words")
