"""CSV, TSV and xlsx, saved in the ways that people save them."""

import csv
import io

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lsa_dask.errors import InputError

HEADER = ["id", "text", "score"]
ROWS = [
    ["007", "The café’s crème brûlée was “superb”, really.", "4.5"],
    ["12345678901234567890123", 'She said "no"; he left.\nThen it rained.', "3"],
    ["NA", "Größe und Preis: 20 € – naïve", "1"],
    ["a4", "null", "2"],
    ["a5", "It's fine, isn't it", "5"],
]
IDS, TEXTS = [row[0] for row in ROWS], [row[1] for row in ROWS]


def table(rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def padded(rows=(HEADER, *ROWS), separator=", ", **dialect):
    return "".join(separator.join(table([[cell]], **dialect)[:-1] for cell in row) + "\n" for row in rows)


SAVED = {
    "clean": table().encode(),
    "bom": table().encode("utf-8-sig"),
    "utf-16": table().encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + table()).encode("utf-16-be"),
    "utf-16 without a mark": table().encode("utf-16-le"),
    "windows-1252": table().encode("cp1252"),
    "crlf": table(lineterminator="\r\n").encode(),
    "cr": table(lineterminator="\r", quoting=csv.QUOTE_ALL).encode(),
    "no last newline": table().rstrip().encode(),
    "semicolons": table(delimiter=";").encode(),
    "tabs": table(delimiter="\t").encode(),
    "pipes": table(delimiter="|").encode(),
    "a space after each comma": padded().encode(),
    "spaces and quotes everywhere": padded(quoting=csv.QUOTE_ALL).encode(),
    "spaces after semicolons": padded(separator=";  ", delimiter=";").encode(),
    "spaces below the header": (table([HEADER]) + padded(ROWS)).encode(),
    "spaces below a title": ("Customer reviews\n\n" + padded()).encode(),
    "sep line": ("sep=;\n" + table(delimiter=";")).encode(),
    "all quoted": table(quoting=csv.QUOTE_ALL).encode(),
    "backslash escapes": table(doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL).encode(),
    "title": ("Customer reviews\nExported 1 March, by Ana\n\n" + table()).encode(),
    "padded title": table([["Reviews", "", ""], ["", "", ""], HEADER, *ROWS], delimiter=";").encode(),
    "empty rows": table([HEADER, [], *ROWS[:2], ["", "", ""], *ROWS[2:], [], ["", "", ""]]).encode(),
    "header case": table([[" ID", "Text ", "SCORE"], *ROWS]).encode(),
    "repeated header": table([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]).encode(),
    "totals": table([HEADER, *ROWS, ["Total", "", "15.5"]]).encode(),
    "index column": table([["", *HEADER], *([i, *row] for i, row in enumerate(ROWS))]).encode(),
}


@pytest.mark.parametrize("shard_bytes", [1 << 24, 64])
@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, write, way, shard_bytes):
    got = read(write("t.csv", SAVED[way]), shard_bytes)
    assert (got.ids, got.texts) == (IDS, TEXTS)


@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.text(' ab,;"\n\r\té\\', max_size=12), min_size=1, max_size=20),
    st.sampled_from([",", ";", "\t"]),
    st.integers(8, 400),
)
def test_any_texts_survive_any_cut(read, write, texts, delimiter, shard_bytes):
    rows = [["n", "text"], *enumerate(texts)]
    path = write("t.csv", table(rows, delimiter=delimiter, lineterminator="\r\n"))
    got = read(path, shard_bytes, delimiter=delimiter, quote='"')
    assert got.texts == texts
    assert got.ids == [f"t.csv:{row + 1}" for row in range(len(texts))]


def test_spaces_after_separators_are_no_part_of_any_value(read, write):
    rows = [["text", "id", "split"], [" one, 1", "a", "test"], ["two", "b", "train"], ["3", "c", "test"]]
    got = read(write("t.csv", padded(rows)), where="split=test")
    assert (got.ids, got.texts) == (["a", "c"], [" one, 1", "3"])
    got = read(write("t.csv", "a, one\nb, two\n"), header=False, id="0", text="1")
    assert got.texts == ["one", "two"]


@pytest.mark.parametrize("header", [["id", "text"], ["id", "text", "n"]])
def test_spaces_that_start_a_text_stay(read, write, header):
    rows = [[i, text, i][: len(header)] for i, text in enumerate([" one", "  two"])]
    assert read(write("t.csv", table([header, *rows]))).texts == [" one", "  two"]


def test_a_sound_table_is_not_broken_by_dropping_spaces(read, write):
    rows, texts = '1,, "Hi" he said\n2,, bye\n', [' "Hi" he said', " bye"]
    assert read(write("t.csv", "id,label,text\n" + rows)).texts == texts
    assert read(write("t.csv", rows), header=False, text="2").texts == texts
    with pytest.raises(InputError, match="line 2: a quoted field"):  # as it would be without the spaces
        read(write("t.csv", "id, label, text\n" + rows))


def test_the_summary_says_what_was_read_as_what(read, write):
    (entry,) = read(write("t.csv", table(delimiter=";"), "cp1252")).corpus.inputs
    assert entry.items() >= {"format": "csv", "encoding": "cp1252", "delimiter": ";", "id": "id"}.items()


@pytest.mark.parametrize(
    "bad, cause",
    [('x,"never closed,1', "not closed"), ("x,too,many,1", "4 fields"), ("x", "1 field"), (",no id,1", "id")],
)
@pytest.mark.parametrize("shard_bytes", [1 << 24, 64])
def test_a_malformed_row_is_named_or_set_aside(read, write, bad, cause, shard_bytes):
    path = write("t.csv", table([HEADER, *ROWS[:2]]) + bad + "\n" + table(ROWS[2:]))
    with pytest.raises(InputError, match=f"t.csv, line 5: .*{cause}.*--on-error skip"):
        read(path, shard_bytes)
    got = read(path, shard_bytes, on_error="skip")
    assert got.texts == TEXTS
    assert [(reject["file"], reject["line"]) for reject in got.rejects] == [("t.csv", 5)]


def test_one_bad_byte_does_not_turn_utf8_into_another_encoding(read, write):
    path = write("t.csv", table().encode() + b"x,caf\xe9,1\n")
    with pytest.raises(InputError, match=r"line 8.*UTF-8.*--encoding"):
        read(path)
    assert read(path, on_error="skip").texts == TEXTS


def test_stray_quotes_in_tsv_do_not_swallow_rows(read, write):
    texts = ['"Great start', "fine", 'a screen of 15"', "last"]
    assert read(write("t.tsv", "text\tn\n" + "".join(f"{text}\t1\n" for text in texts))).texts == texts


def test_a_lone_column_needs_no_quotes_around_commas(read, write):
    path = write("t.csv", 'Review\nGood, cheap\n"Bad; ""slow"""\nOne, two, three\n')
    assert read(path).texts == ["Good, cheap", 'Bad; "slow"', "One, two, three"]


def test_a_first_row_is_never_guessed_away(read, write):
    path = write("t.csv", "ham,see you soon\nspam,win a prize\nham,on my way\n")
    for options in ({}, {"text": "1"}):
        with pytest.raises(InputError, match="--no-header"):
            read(path, **options)
    assert read(path, header=False, text="1").texts == ["see you soon", "win a prize", "on my way"]


@pytest.mark.parametrize(
    "content",
    [
        "Customer reviews\nauthor,opinion\nann,good\n",
        "Reviews\nauthor,opinion\nann,good\nbob,bad\n",
        "Reviews,\nauthor,opinion\nann,good\nbob,bad\n",
        "review,great\nnews,other\nreview,bad\n",
        "ham,nice message\nspam,win\n",
    ],
)
def test_a_title_or_a_row_that_mentions_text_is_no_header(read, write, content):
    with pytest.raises(InputError, match=r"--text|--no-header"):
        read(write("t.csv", content))


def test_quoted_tsv_that_is_cut_short_is_not_read_as_unquoted(read, write):
    with pytest.raises(InputError, match="line 4"):
        read(write("t.tsv", 'id\ttext\n1\t"a ""b"" c"\n2\t"d"\n3\t"cut'))


def test_rows_above_a_header_are_never_guessed_away(read, write):
    path = write("t.csv", table([["a", "b", "c"], HEADER, *ROWS]))
    with pytest.raises(InputError, match="--skip-rows 1"):
        read(path)
    assert read(path, skip_rows=1).texts == TEXTS


def test_flags_override_detection(read, write):
    path = write("t.dat", "made today\nid^text\n1^'a^b'\n2^Привет\n", "koi8-r")
    got = read(path, delimiter="^", quote="'", encoding="koi8-r", skip_rows=1)
    assert got.texts == ["a^b", "Привет"]
    for name, value in [("encoding", "klingon"), ("delimiter", "::"), ("quote", "«")]:
        with pytest.raises(InputError, match=f"--{name}"):
            read(path, **{"delimiter": "^", name: value})


def test_the_text_column_is_found_or_the_columns_are_listed(read, write):
    assert read(write("a.csv", "stars,opinion\n1,poor\n5,fine\n")).texts == ["poor", "fine"]
    assert read(write("a.csv", "Review Text,Star rating\npoor,1\n")).texts == ["poor"]
    path = write("b.csv", "id,question,answer\n1,why,because\n2,how,\n")
    with pytest.raises(InputError, match=r"'id', 'question', 'answer'.*--text"):
        read(path)
    with pytest.raises(InputError, match="Did you mean --text answer"):
        read(path, text="answr")
    assert read(path, text=["Question", "answer"]).texts == ["why\n\nbecause", "how\n\n"]
    with pytest.raises(InputError, match="2 columns named"):
        read(write("c.csv", "text,text\na,b\n"))


def test_a_table_named_txt_is_a_table(read, write):
    assert read(write("t.txt", table(delimiter="\t"), "utf-16")).texts == TEXTS


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("shard_bytes", [1 << 24, 64])
def test_a_workbook_with_a_cover_a_title_and_a_margin(read, tmp_path, shard_bytes):
    rows = [[], [None, "Reviews"], [], [None, *HEADER], *([None, i, t, 1.5] for i, t in enumerate(TEXTS))]
    got = read(workbook(tmp_path / "t.xlsx", Cover=[["Notes"]], Data=rows), shard_bytes, keep="score")
    assert (got.ids, got.texts, got.table["id"].type) == ([0, 1, 2, 3, 4], TEXTS, pa.int64())
    assert got.table["score"].to_pylist() == ["1.5"] * 5
    assert any("'Cover'" in note for note in got.corpus.notes)


def test_several_sheets_need_a_choice(read, tmp_path):
    path = workbook(
        tmp_path / "t.xlsx", May=[HEADER, *ROWS[:2]], June=[HEADER, *ROWS[1:], [None, "no id", 1]]
    )
    with pytest.raises(InputError, match=r"'May', 'June'.*--sheet"):
        read(path)
    assert read(path, sheet="May").ids == IDS[:2]
    with pytest.raises(InputError, match="line 6"):
        read(path, sheet="June")


def test_a_damaged_workbook_is_refused(read, write, tmp_path):
    whole = workbook(tmp_path / "t.xlsx", Data=[HEADER, *ROWS]).read_bytes()
    with pytest.raises(InputError, match="not a readable workbook"):
        read(write("t.xlsx", whole[:-200]))
