"""Tables as people published them, against the standard library told each file's true dialect."""

import csv
import json

import pytest

DELIMITERS = {"tab": "\t", "comma": ",", "semicolon": ";"}


@pytest.fixture
def index(corpora):
    with (corpora / "files" / "index.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def true_texts(path, entry):
    with path.open(encoding=entry["encoding"], newline="") as file:
        if path.suffix == ".jsonl":
            return [json.loads(line)[entry["text_column"]] for line in file]
        quotes = {"none": {"quoting": csv.QUOTE_NONE}, "single": {"quotechar": "'"}}.get(entry["quote"], {})
        rows = [row for row in csv.reader(file, delimiter=DELIMITERS[entry["delimiter"]], **quotes) if row]
    if entry["header"] == "no":
        return [row[int(entry["text_column"])] for row in rows]
    return [row[rows[0].index(entry["text_column"])] for row in rows[1:]]


@pytest.mark.parametrize("shard_bytes", [1 << 24, 1 << 16])
def test_each_file_gives_its_true_texts_with_no_flag_but_text(corpora, index, read, shard_bytes):
    entries = [entry for entry in index if entry["text_column"] != "-"]
    assert len(entries) >= 8
    for entry in entries:
        path = corpora / "files" / entry["file"]
        texts = read(path, shard_bytes, text=entry["text_column"]).texts
        assert len(texts) == int(entry["records"]), path.name
        assert texts == true_texts(path, entry), path.name


def test_every_column_of_the_csv_spectrum(corpora, index, read):
    paths = [corpora / "files" / entry["file"] for entry in index if entry["text_column"] == "-"]
    assert len(paths) >= 11
    for path in paths:
        records = json.loads(path.with_suffix(".json").read_bytes())
        for column in records[0]:
            assert read(path, text=column).texts == [record[column] for record in records], path.name
