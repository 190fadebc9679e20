"""Users' text stays text, and columns line up."""

import io
import json
import random
import unicodedata

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rich.cells import cell_len

from lsa_dask.cli.terminal import inert, show, show_json, table, tell, width

# Clears the screen, sets the title, starts an 8-bit sequence, returns the carriage and reverses the text.
ACTIVE = "\x1b[2J\x1b]0;title\x07\x9b31m\r\u202e"


def assert_inert(text):
    assert not set(text) & set("\x1b\x07\x9b\r\u202e")


def test_no_control_character_survives():
    everything = "".join(map(chr, range(0x110000)))
    assert not {"Cc", "Cs", "Zl", "Zp"} & set(map(unicodedata.category, inert(everything)))


@pytest.mark.parametrize("text", ["naïve", "हिन्दी", "می\u200cخواهم", "[bold]x[/bold]", r"C:\data", "猫"])
def test_ordinary_text_is_unchanged(text):
    assert inert(text) == text


def test_what_a_stream_cannot_encode_is_escaped():
    assert inert("é猫", io.TextIOWrapper(io.BytesIO(), "latin-1")) == "é\\u732b"


def test_every_way_of_printing_is_filtered(capsys):
    show([ACTIVE])
    tell(f"first {ACTIVE}\nlsa-dask: second")
    out, err = capsys.readouterr()
    assert_inert(out + err)
    assert out.startswith("\\x1b[2J")
    assert err.splitlines()[1] == "  lsa-dask: second"


def test_json_is_inert_and_exact(capsys):
    value = {"id": ACTIVE + "\x7f猫"}
    show_json(value)
    out = capsys.readouterr().out
    assert_inert(out)
    assert json.loads(out) == value


def test_numbers_go_right_and_text_left():
    assert table([("猫", 1200, 0.5), ("kitten", 3, None)], ["term", "df", "score"]) == [
        "term       df  score",
        "猫      1,200    0.5",
        "kitten      3",
    ]
    assert table([], ["term", "df"]) == ["term  df"]


def test_columns_line_up_in_any_script():
    rng = random.Random(0)
    pieces = ["a", "猫", "한", "ｗ", "e\u0301", "ก\u0e34", "🙂", "\t", "\x1b"]
    rows = [("".join(rng.choices(pieces, k=rng.randrange(8))), "|") for _ in range(200)]
    lines = table(rows)
    assert {cell_len(line) for line in lines} == {width(lines[0])}


def test_names_and_terms_are_inert_in_summaries_and_errors(cli):
    name, column = f"in{ACTIVE}.parquet", f"words{ACTIVE}"
    tokens = [[f"odd{ACTIVE}", "fox"], [f"odd{ACTIVE}", "hen"], ["fox", "hen", "hen"]]
    pq.write_table(pa.table({column: tokens}), "plain.parquet")
    pq.write_table(
        pa.table({column: ["red fox", "red hen", "old fox"]}), name.replace("[", "(").replace("]", ")")
    )

    runs = [
        cli("fit", "plain.parquet", "-o", "tokens", "--text", column, "--preset", "raw"),
        cli("fit", "in*.parquet", "-o", "texts", "--text", column),
        cli("info", "tokens"),
        cli("fit", "in*.parquet", "-o", "other", "--text", "absent"),
        cli("fit", "plain.parquet", "-o", "other", f"--{ACTIVE}"),
    ]

    assert [said.status for said in runs] == [0, 0, 0, 2, 2]
    for said in runs:
        assert_inert(said.out + said.err)
        assert "\\x1b" in said.out + said.err
