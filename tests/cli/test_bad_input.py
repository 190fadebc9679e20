"""Bad input exits 2 with one message, and nothing is lost or left looking complete."""

from pathlib import Path

import pytest

import lsa_dask
from tests.acceptance.support import BANKS, DEMO, LETTERS, snapshot, write_corpus


@pytest.fixture(autouse=True)
def bad_files(tmp_path):
    whole = write_corpus(tmp_path / "damaged", ["red fox", "red hen", "old fox", "old hen"], (2,))
    (whole / "part-001.parquet").write_bytes((whole / "part-001.parquet").read_bytes()[:-20])
    write_corpus(tmp_path / "blank", ["", None, " "])
    (tmp_path / "nothing").mkdir()
    (tmp_path / "numbers.csv").write_text("width,height\n1,2\n3,4\n")
    (tmp_path / "header.csv").write_text("id,text\n")
    (tmp_path / "broken.jsonl").write_text('{"text": "red fox"}\n{"text": "red\n')
    (tmp_path / "typo.toml").write_text("min_dff = 3\n")


CASES = {
    "missing path": (["absent.csv"], "absent.csv"),
    "missing path among others": ([BANKS, "absent.csv"], "absent.csv"),
    "glob with no match": (["*.xyz"], "*.xyz"),
    "empty folder": (["nothing"], "nothing"),
    "missing text column": ([BANKS, "--text", "body"], "body"),
    "missing id column": ([BANKS, "--id", "key"], "key"),
    "missing kept column": ([BANKS, "--keep", "year"], "year"),
    "missing filter column": ([BANKS, "--where", "year=1999"], "year"),
    "filter that matches nothing": ([BANKS, "--where", "label=opera"], "--where"),
    "no text column": (["numbers.csv"], "height"),
    "no rows": (["header.csv"], "no "),
    "blank texts": (["blank"], "text"),
    "empty vocabulary": ([LETTERS], "--min-length"),
    "every term too rare": ([BANKS, "--min-df", 50], "--min-df"),
    "corrupt Parquet": (["damaged"], "part-001.parquet"),
    "corrupt JSON": (["broken.jsonl"], "broken.jsonl"),
    "k zero": ([BANKS, "-k", 0], "-k"),
    "k negative": ([BANKS, "-k", -3], "-k"),
    "k not a number": ([BANKS, "-k", "many"], "many"),
    "unknown choice": ([BANKS, "--global-weight", "bm25"], "entropy"),
    "unknown language": ([BANKS, "--language", "elvish"], "elvish"),
    "unknown flag": ([BANKS, "--colour"], "--colour"),
    "missing word list": ([BANKS, "--stop-words", "absent.txt"], "absent.txt"),
    "missing job file": ([BANKS, "--config", "absent.toml"], "absent.toml"),
    "misspelt setting": ([BANKS, "--config", "typo.toml"], "min_df?"),
    "missing earlier model": ([BANKS, "--from", "absent"], "absent"),
}


def assert_refused(said, cause):
    assert (said.status, said.out) == (2, ""), said.err
    assert said.err.count("lsa-dask: error: ") == 1
    assert cause in said.err.split("lsa-dask: error: ")[1]
    assert "Traceback" not in said.err


@pytest.mark.parametrize(("arguments", "cause"), CASES.values(), ids=CASES)
def test_one_message_names_the_cause_and_no_model_appears(cli, arguments, cause):
    assert_refused(cli("fit", *arguments, "-o", "model"), cause)
    assert not Path("model/manifest.json").exists()
    assert not list(Path("model").glob("documents/*.parquet"))


@pytest.mark.parametrize("case", ["missing path", "empty vocabulary", "corrupt Parquet"])
def test_a_failed_overwrite_leaves_the_old_model_and_the_folder_usable(cli, case):
    cli("fit", BANKS, "-o", "model", "-k", 2)
    before = snapshot(Path("model"))

    assert cli("fit", *CASES[case][0], "-o", "model", "--overwrite").status == 2

    after = snapshot(Path("model"))
    assert before.items() <= after.items()
    assert not [path for path in after.keys() - before.keys() if path.parts[0] in ("documents", "terms")]
    assert lsa_dask.load("model").k == 2
    assert cli("fit", DEMO, "-o", "model", "-k", 3, "--overwrite", "--json").json["k"] == 3


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json", "documents/part-00000.parquet"])
def test_a_folder_that_is_not_ours_is_left_alone(cli, name, flags):
    Path("mine", name).parent.mkdir(parents=True)
    Path("mine", name).write_text("{}")
    assert_refused(cli("fit", BANKS, "-o", "mine", *flags), "mine")
    assert snapshot(Path("mine")) == {Path(name): b"{}"}


def test_a_file_is_not_replaced_by_a_model(cli):
    assert_refused(cli("fit", BANKS, "-o", "numbers.csv", "--overwrite"), "numbers.csv")
    assert Path("numbers.csv").read_text().startswith("width")


def test_another_model_needs_overwrite(cli):
    cli("fit", BANKS, "-o", "model", "-k", 2)
    before = snapshot(Path("model"))
    assert_refused(cli("fit", DEMO, "-o", "model"), "--overwrite")
    assert snapshot(Path("model")) == before


def test_transform_does_not_write_over_its_model(cli):
    cli("fit", BANKS, "-o", "model", "-k", 2)
    before = snapshot(Path("model"))
    assert_refused(cli("transform", "model", BANKS, "-o", "model", "--overwrite"), "model")
    assert snapshot(Path("model")) == before


@pytest.mark.parametrize("folder", ["absent", "nothing", "blank"])
def test_a_folder_that_is_no_model(cli, folder):
    assert_refused(cli("info", folder), folder)
    assert_refused(cli("transform", folder, BANKS, "-o", "new"), folder)


@pytest.mark.parametrize(("arguments", "cause"), [([], "COMMAND"), (["fti"], "fit"), (["fit", BANKS], "-o")])
def test_a_wrong_command_line(cli, arguments, cause):
    assert_refused(cli(*arguments), cause)
