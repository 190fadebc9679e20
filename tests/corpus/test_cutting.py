"""A large file is cut in stretches side by side, and gives the records that one scan from the top would."""

import csv
import io
import json
import random

import pytest

from lsa_dask.corpus import batch
from lsa_dask.corpus.formats import cutting
from lsa_dask.errors import InputError

PARTS = [
    "word ",
    "word ",
    "word ",
    "\n",
    "\r\n",
    '"',
    ",",
    "\n7,row\n",
    '\n8,"row"\n',
    '{"',
    '"},{',
    "\\",
    "]",
]


def awkward(n=150):
    """Texts that hold what looks like other records, some of them longer than a stretch."""
    choose = random.Random(0)
    return ["".join(choose.choices(PARTS, k=choose.choice([1, 5, 20, 200]))) for _ in range(n)]


def as_csv(texts):
    out = io.StringIO()
    csv.writer(out).writerows([["n", "text"], *enumerate(texts)])
    return out.getvalue()


def records(texts):
    return [{"text": text, "about": {"tags": [1]}} for text in texts]


WRITERS = {
    "t.csv": as_csv,
    "t.jsonl": lambda texts: "".join(json.dumps(record) + "\n" for record in records(texts)),
    "array.json": lambda texts: json.dumps(records(texts)),
    "indented.json": lambda texts: json.dumps(records(texts), indent=1),
    "strings.json": json.dumps,
    "objects.json": lambda texts: "".join(json.dumps(record, indent=1) for record in records(texts)),
    "wrapped.json": lambda texts: json.dumps({"data": records(texts), "pages": [[1]] * 300}),
}


@pytest.fixture
def scans(monkeypatch):
    """The bytes at which scans started and stopped."""
    seen, scan = [], cutting._Cutter._scan

    def watched(self, start, line, stop):
        seen.append((start, stop))
        return scan(self, start, line, stop)

    monkeypatch.setattr(cutting._Cutter, "_scan", watched)
    return seen


@pytest.mark.parametrize("shard_bytes", [700, 2500])
@pytest.mark.parametrize("name", WRITERS)
def test_a_wrong_guess_changes_no_record(read, write, name, shard_bytes):
    texts = awkward()
    got = read(write(name, WRITERS[name](texts)), shard_bytes)
    assert got.texts == texts
    assert got.ids == [f"{name}:{row + 1}" for row in range(len(texts))]


@pytest.mark.parametrize("shard_bytes", [700, 2500])
def test_lines_are_counted_across_stretches(read, write, scans, shard_bytes):
    lines = ["n,text", *(part for text in awkward() for part in (as_csv([text])[8:-2], "too,many,fields"))]
    content = "\n".join(lines)
    got = read(write("t.csv", content), shard_bytes, on_error="skip")
    wanted = [n for n, line in enumerate(content.split("\n"), 1) if line == "too,many,fields"]
    assert [reject["line"] for reject in got.rejects] == wanted
    assert len(scans) > len({stop for _, stop in scans}) > 1  # some guesses were wrong


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "array.json", "indented.json", "objects.json"])
def test_ordinary_records_are_scanned_once_and_alike_on_any_threads(read, write, scans, name):
    path = write(name, WRITERS[name]([f"text, {i}\nwith two lines" for i in range(3000)]))
    keys = read(path, 16_000, workers=2).keys
    assert len(scans) == len({stop for _, stop in scans}) > 4
    assert read(path, 16_000, workers=1).keys == keys


def test_an_unclosed_quote_is_not_scanned_for_each_stretch(read, write, scans, monkeypatch):
    content = "n,text\n" + "1,fine\n" * 1000 + '2,"open\n' + "3,fine\n" * 5000
    got = read(path := write("t.csv", content), 2000, on_error="skip")
    assert (len(got.texts), [reject["line"] for reject in got.rejects]) == (6000, [1002])
    assert sum((stop or len(content)) - start for start, stop in scans) < 3 * len(content)
    monkeypatch.setattr(batch, "MAX_RECORD", 10_000)
    monkeypatch.setattr("lsa_dask.corpus.formats.stream._CHUNK", 1000)
    with pytest.raises(InputError, match="line 1002: a record is larger"):
        read(path, 2000)


@pytest.mark.parametrize("shard_bytes", [1 << 24, 64])
def test_a_total_is_the_last_row_whatever_blank_rows_follow(read, write, shard_bytes):
    assert read(write("t.csv", "n,text\n1,one\nTotal,\n" + ",\n" * 100), shard_bytes).texts == ["one"]
