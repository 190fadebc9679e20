import datetime
import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from tests.retrieval.oracle import make_texts


def rows(path):
    return pq.read_table(path).to_pylist()


def expected(model, queries, n=10, **options):
    return [
        {"query_id": id_, "rank": rank, "id": hit["id"], "score": pytest.approx(hit["score"], abs=1e-6)}
        for id_, query in queries.items()
        for rank, hit in enumerate(model.search(query, n, **options), 1)
    ]


def test_commands_print_what_the_api_returns(cli, model):
    assert cli("search", model.path, "-n", 3, "w1", "w2", "--json").json == model.search("w1 w2", 3)
    assert cli("similar", model.path, "--doc", 7, "--mode", "lsa", "--json").json == model.similar(
        doc=7, mode="lsa"
    )
    assert cli("similar", model.path, "--term", "w2", "--min-df", 40, "--json").json == model.similar(
        term="w2", min_df=40
    )
    lines = cli("search", model.path, "w1", "-n", 2).out.splitlines()
    assert lines[0].split() == ["#", "id", "score", "snippet"]
    assert [line.split()[1] for line in lines[1:]] == [str(hit["id"]) for hit in model.search("w1", 2)]


def test_users_text_stays_text(cli, fit):
    columns = {
        "id": ["a\x1b[2J", "007"],
        "day": [datetime.date(2020, 1, 2)] * 2,
        "x\x07": [float("nan"), 2020.0],
    }
    model = fit(["cats \x1b]0;x\x07 dogs\nmice", "cats mice mice"], columns, k=1, keep=["day", "x\x07"])
    said = cli("search", model.path, "dogs cats \x1b[31mred")
    assert len(said.out.splitlines()) == 3
    assert "a\\x1b[2J" in said.out
    assert not {"\x1b", "\x07"} & set(said.out + said.err)
    [hit] = cli("similar", model.path, "--doc", "007", "--json").json
    assert (hit["id"], hit["day"], hit["x\x07"]) == ("a\x1b[2J", "2020-01-02", None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("search unseen", "no known word"),
        ("search", "either a QUERY"),
        ("search w1 -o hits.parquet", "go together"),
        ("search --queries absent.csv -o hits.parquet", "absent.csv"),
        ("search w1 -n many", "-n must be"),
        ("search w1 --text body", "--text says how to read --queries"),
        ("search w1 --memory 100MB", "raise --memory"),
        ("search w1 --in nowhere", "nowhere"),
        ("similar --doc 400", "has the id '400'"),
        ("similar --term unseen", "not among the model's terms"),
    ],
)
def test_bad_input_is_one_message(cli, model, arguments, message):
    command, *rest = arguments.split()
    said = cli(command, model.path, *rest)
    assert (said.status, said.out) == (2, "")
    assert message in said.err
    assert not list(Path().iterdir())


@pytest.mark.parametrize("mode", ["blend", "lsa"])
def test_a_batch_answers_as_single_queries_do(cli, model, mode):
    queries = {"007": "w1 w2", "x": "unseen", "7": "w80 only0x13"}
    Path("q.csv").write_text(
        "query_id,query,note\n" + "".join(f"{i},{q},a note\n" for i, q in queries.items())
    )

    said = cli(
        "search", model.path, "--queries", "q.csv", "-o", "hits.parquet", "-n", 4, "--mode", mode, "--json"
    )

    del queries["x"]
    assert rows("hits.parquet") == expected(model, queries, 4, mode=mode)
    assert pq.read_schema("hits.parquet").metadata[b"model_id"].decode() == model.id
    assert said.json["counts"] == {"queries": 3, "unanswered_queries": 1, "rejected_rows": 0, "rows": 8}
    assert "1 of 3 queries, such as 'x'" in said.err


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("q.txt", "w1, w2\r\nw80\r\n", []),
        ("q.csv", 'query\n"w1, w2"\nw80\n', []),
        ("q.jsonl", '{"id": 1, "text": "w1 w2"}\n{"id": 2, "text": "w80"}\n', []),
        ("q.tsv", "n\task\tother\n1\tw1 w2\tw9\n2\tw80\tw9\n", ["--id", "n", "--text", "ask"]),
        ("q.csv", "id,text\n1,w5\n1,w1 w2\n2,w80\n", ["--on-duplicate", "last"]),
    ],
)
def test_files_of_queries(cli, model, name, content, flags):
    Path(name).write_text(content)
    said = cli("search", model.path, "--queries", name, "-o", "hits.parquet", "-n", 1, *flags)
    assert said.status == 0, said.err
    assert [row["id"] for row in rows("hits.parquet")] == [model.search(q)[0]["id"] for q in ("w1 w2", "w80")]


def test_a_batch_that_outgrows_memory_is_answered_in_groups(model):
    queries = make_texts(2500, seed=2)
    tight = model.search_batch(queries, n=100, memory="450MB", workers=1)
    assert tight["rank"].num_chunks > 1
    assert tight == model.search_batch(queries, n=100)


def test_a_batch_of_unknown_words_is_an_empty_table(model):
    assert model.search_batch(["unseen", ""]).schema == model.search_batch(["w1"]).schema


def test_ids_of_different_types_meet_as_strings(model, tmp_path):
    model.transform(pa.table({"id": ["007"], "text": ["w1 novel"]}), tmp_path / "new")
    table = model.search_batch(["novel", "only0x13"], in_=tmp_path / "new")
    assert table["id"].to_pylist() == ["007", "13"]
    assert table["folder"].to_pylist() == [str(tmp_path / "new"), model.path]


def test_a_batch_replaces_nothing_unasked(cli, model):
    pq.write_table(pa.table({"text": ["w1"]}), "q.parquet")
    Path("mine.parquet").write_text("precious")

    def batch(*arguments):
        return cli("search", model.path, "--queries", "q.parquet", "-o", *arguments)

    assert "--overwrite" in batch("mine.parquet").err
    assert "holds the queries" in batch("q.parquet", "--overwrite").err
    assert "is inside" in batch(f"{model.path}/spectrum.parquet", "--overwrite").err
    assert "one Parquet file" in batch("hits.csv").err
    assert batch("mine.parquet", "--overwrite", "--text", "absent").status == 2
    assert Path("mine.parquet").read_text() == "precious"
    assert batch("mine.parquet", "--overwrite").status == 0
    assert len(rows("mine.parquet")) == 10
    assert sorted(path.name for path in Path().iterdir()) == ["mine.parquet", "q.parquet"]


def test_a_search_imports_nothing_heavy(model):
    script = (
        "import json, sys; from lsa_dask.cli import run; assert not run(sys.argv[1:]);"
        "print(json.dumps(list(sys.modules)), file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "search", model.path, "w1"], capture_output=True, check=True
    )
    assert not {"pandas", "sklearn", "distributed", "dask.array"} & set(json.loads(done.stderr))
