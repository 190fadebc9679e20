"""Folders, globs, names, Parquet, text files, compression and limits."""

import bz2
import gzip
import http.server
import json
import os
import re
import subprocess
import sys
import threading
import zipfile
from datetime import UTC, date, datetime
from functools import partial

import fsspec
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lsa_dask.corpus import Inputs, batch, plan
from lsa_dask.corpus.catalog import NO_FILES
from lsa_dask.corpus.formats.stream import encoding_of
from lsa_dask.corpus.listing import list_files
from lsa_dask.errors import InputError
from lsa_dask.runtime import start
from lsa_dask.settings import Settings
from lsa_dask.storage import Location

TEXTS = [f"document {i} " + "word " * (i % 40) for i in range(2000)]
PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "zst": lambda data: pa.compress(data, "zstd", True)}


def test_a_folder_is_read_in_natural_order_without_its_litter(read, write, tmp_path):
    for name in ["part.10.parquet", "part.2.parquet", "sub/000000_0"]:
        write(f"d/{name}", {"text": [name]})
    for name in ["_SUCCESS", ".DS_Store", "_temporary/a.csv", "Thumbs.db", "~$a.xlsx", "m/_lsa-dask.model"]:
        write(f"d/{name}", "litter")
    write("d/m/documents/part.parquet", {"text": ["our own result"]})
    write("d/empty.parquet", {"text": pa.array([], pa.string())})
    write("d/empty.csv", "")
    (tmp_path / "d/sub/loop").symlink_to(tmp_path / "d")
    assert read(tmp_path / "d").ids == ["part.2.parquet:1", "part.10.parquet:1", "sub/000000_0:1"]
    assert read(f"{tmp_path}/d/*/documents/*.parquet", allow_empty=True).ids == []
    assert read(f"{tmp_path}/d/part*").ids == ["part.2.parquet:1", "part.10.parquet:1"]


def test_a_glob_enters_linked_folders_as_a_shell_does(read, write, tmp_path):
    write("d/own/a.txt", "a"), write("elsewhere/b.txt", "b"), write("d/top.txt", "c")
    (tmp_path / "d/linked").symlink_to(tmp_path / "elsewhere")
    assert read(f"{tmp_path}/d/*/*.txt").ids == ["linked/b.txt", "own/a.txt"]
    assert read(f"{tmp_path}/d/**").ids == ["linked/b.txt", "own/a.txt", "top.txt"]
    assert read(f"{tmp_path}/d/**/*.txt").ids == ["own/a.txt", "top.txt"]
    with pytest.raises(InputError, match="must stand alone"):
        read(f"{tmp_path}/d/**.txt")


@pytest.mark.parametrize("pattern", ["", "*", "**", "**/*", "*/*.txt"])
def test_a_folder_that_links_lead_to_is_read_once(read, write, tmp_path, pattern):
    write("d/2024/a.txt", "a"), write("d/2025/b.txt", "b"), write("d/top.txt", "c")
    (tmp_path / "d/2024/up").symlink_to(tmp_path / "d")
    (tmp_path / "d/latest").symlink_to(tmp_path / "d/2025")
    top = [] if pattern == "*/*.txt" else ["top.txt"]
    assert read(f"{tmp_path}/d/{pattern}").ids == ["2024/a.txt", "2025/b.txt", *top]


@given(st.sets(st.text("a-é0019", min_size=1, max_size=5), min_size=1, max_size=12))
@settings(max_examples=40, derandomize=True, deadline=None)
def test_numbers_in_names_sort_by_value(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    for name in names:
        (folder / name).touch()

    def key(name):
        return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))], name

    assert [file.name for file in list_files([folder], None, False, NO_FILES)] == sorted(names, key=key)


def test_files_without_an_extension_are_told_by_content(read, write, tmp_path):
    for name, content in enumerate(["plain", ' {"text": "a record"}', gzip.compress(b"packed"), "[a] b", ""]):
        write(f"d/{name}", content)
    got = read(tmp_path / "d")
    assert got.ids == ["0", "1:1", "2", "3", "4"]
    assert got.texts == ["plain", "a record", "packed", "[a] b", ""]


@pytest.mark.parametrize("header", ["n\tPost Body", '"post-body",n'])
def test_a_table_among_small_text_files_is_told_by_its_header(read, write, header):
    rows = "1\ta row" if "\t" in header else "a row,1"
    paths = [
        write("d/a.txt", "The body, and so on"),
        write("d/b.txt", f"{header}\n{rows}\n"),
        write("d/c.txt", "c"),
    ]
    for source in (paths, paths[0].parent):
        assert read(source, text="post_body").texts == ["The body, and so on", "a row", "c"]
    assert read([paths[0], write("e.txt", "n;Text\n1;a row\n")]).ids == ["a.txt", "e.txt:1"]


def test_a_name_that_is_not_utf8(read, write, tmp_path):
    write(os.fsdecode(b"d/caf\xe9/a.txt"), "words")
    assert read(tmp_path / "d").table.to_pylist() == [{"id": "caf\\xe9/a.txt", "text": "words"}]


def test_text_files_that_change_after_the_listing_are_read_whole(write, tmp_path):
    paths = [write(f"d/{name}.txt", name * 3) for name in "abc"]
    with start(Settings()) as runtime:
        (partition,) = plan(tmp_path / "d", Settings(), runtime, Location(tmp_path / "w"), 1 << 24).partitions
        paths[0].write_text("longer"), paths[2].write_text("c")
        assert runtime.compute([partition.load()])[0].table["text"].to_pylist() == ["longer", "bbb", "c"]
        paths[1].unlink()
        with pytest.raises(InputError, match=r"b\.txt: it does not exist"):
            runtime.compute([partition.load()])


def test_a_readme_beside_tables_is_no_document(read, write, tmp_path):
    write("d/a.csv", "text\nhello\n"), write("d/README.md", "About")
    got = read(tmp_path / "d")
    assert got.texts == ["hello"] and "README.md" in got.corpus.notes[0]


def test_nothing_to_read(read, write, tmp_path):
    write("d/_SUCCESS", ""), write("delta/_delta_log/0.json", "{}")
    for name, cause in [("x", "does not exist"), ("d", "no files"), ("*.csv", "No file"), ("delta", "Delta")]:
        with pytest.raises(InputError, match=cause):
            read(tmp_path / name)
    assert read(tmp_path / "d", allow_empty=True, keep="a").corpus.partitions == []


def test_hive_folders_are_columns_even_when_one_is_given_alone(read, write, tmp_path):
    for day in ["2027-01-01", "2027-01-02"]:
        write(f"d/day={day}/city=S%C3%A3o/p.parquet", {"text": [day]})
    whole, alone = read(tmp_path / "d"), read(tmp_path / "d/day=2027-01-02")
    row = {"id": "day=2027-01-02/city=S%C3%A3o/p.parquet:1", "text": "2027-01-02", "day": "2027-01-02"}
    assert alone.table.to_pylist() == whole.table.to_pylist()[1:] == [row | {"city": "São"}]
    assert alone.corpus.unique_ids
    assert read(tmp_path / "d", where="day=2027-01-02").ids == alone.ids


def test_where_leaves_other_partition_folders_unopened(read, write, tmp_path):
    write("d/month=01/p.parquet", {"text": ["january"], "month": [1]})
    write("d/month=02/p.parquet", "damaged")
    assert read(tmp_path / "d", where="month=1").texts == ["january"]
    with pytest.raises(InputError, match="No partition folder"):
        read(tmp_path / "d", where="month=3")


def test_equal_names_in_two_inputs_get_distinct_ids(read, write):
    a, b = write("a/t.txt", "one"), write("b/t.txt", "two")
    assert read([a, b, a]).ids == read(Inputs([str(a.parent), str(b)])).ids == ["a/t.txt", "b/t.txt"]


def test_mixed_inputs_unify_without_loss(read, write):
    a = write("a.parquet", {"ID": [2**63 - 1], "Body": ["a"], "n": pa.array([1], pa.int32())})
    b = write("b.jsonl", '{"id": 5, "text": "b", "n": 0.5}')
    c = write("c.csv", "id,text\n007,c\n")
    assert read([a, b], keep="n").table.to_pydict() == {
        "id": [2**63 - 1, 5],
        "text": ["a", "b"],
        "n": [1, 0.5],
    }
    assert read([a, c, write("d.txt", "d")]).ids == [str(2**63 - 1), "007", "d.txt"]
    with pytest.raises(InputError, match="one type"):
        read([a, write("e.parquet", {"id": [0.5], "text": ["e"]})])
    with pytest.raises(InputError, match="token lists"):
        read([a, write("f.parquet", {"text": [["f"]]})])


def test_kept_columns(read, write):
    path = write("t.parquet", {"key": [1], "id": ["x"], "text": ["a"], "vector": [2], "Label": ["b"]})
    got = read(path, id="key", keep=["id", "text", "vector"], label="label")
    assert got.table.column_names == ["id", "text", "input_id", "input_text", "input_vector", "label"]
    assert read(path, keep="id").table.column_names == ["id", "text"]
    assert read(path, id="none").ids == ["t.parquet:1"]
    for name in ["id", "keep", "label"]:
        with pytest.raises(InputError, match=f"no column 'gone'.*--{name}"):
            read(path, **{name: "gone"})
        assert read(path, optional=["gone"], **{name: "gone"}).table.to_pylist() == [{"id": "x", "text": "a"}]


@pytest.mark.parametrize(
    "where, rows",
    [
        (["n=1", "n=3.0"], "ac"),
        (["n="], "b"),
        (["x=0.1"], "a"),
        (["ok=TRUE", "n=3"], "c"),
        (["day=2027-01-02"], "b"),
        (["at=2027-01-02"], "bc"),
        (["at=2027-01-02T05:00:00Z"], "c"),
        (["kind=a=b"], "ac"),
    ],
)
def test_where_compares_by_type(read, write, where, rows):
    columns = {
        "text": list("abc"),
        "n": [1, None, 3],
        "x": pa.array([0.1, 0.2, 0.3], pa.float32()),
        "ok": [True, False, True],
        "day": [date(2027, 1, day) for day in (1, 2, 3)],
        "at": [datetime(2027, 1, day, hour, tzinfo=UTC) for day, hour in [(1, 0), (2, 0), (2, 5)]],
        "kind": pa.array(["a=b", "c", "a=b"]).dictionary_encode(),
    }
    got = read(path := write("t.parquet", columns), where=where)
    assert ("".join(got.texts), got.filtered) == (rows, 3 - len(rows))
    with pytest.raises(InputError, match="holds int64"):
        read(path, where="n=many")


@pytest.mark.parametrize("kind", [pa.string(), pa.binary()])
def test_invalid_utf8_in_parquet_is_named_or_set_aside(read, write, kind):
    path = write("t.parquet", {"text": pa.array([b"a", b"\xc3", None, b"\xed\xa0\x80", b"e"]).view(kind)})
    with pytest.raises(InputError, match=r"t.parquet, row 2: column 'text' is not valid UTF-8"):
        read(path)
    got = read(path, on_error="skip")
    assert (got.texts, [reject["line"] for reject in got.rejects]) == (["a", None, "e"], [2, 4])


def test_damaged_parquet_is_refused(read, write):
    whole = write("t.parquet", {"text": TEXTS}).read_bytes()
    for damaged in [whole[:-9], whole[:4] + bytes(200) + whole[204:], b"text\nhello\n"]:
        with pytest.raises(InputError, match=r"t\.parquet is not readable Parquet"):
            read(write("t.parquet", damaged))


def test_nested_fields_and_token_lists_in_parquet(read, write):
    path = write("t.parquet", {"post": [{"body": "a", "by": 1}], "words": [["x", "y"]]})
    assert read(path, text="post.body", keep="post.by").table.to_pylist()[0]["post.by"] == 1
    assert read(path, text="words").texts == [["x", "y"]]


@pytest.mark.parametrize("texts", [TEXTS, ["the same " * 20] * 2000], ids=["distinct", "repeated"])
@pytest.mark.parametrize("row_group_size", [20, 10**6])
def test_one_large_file_becomes_even_partitions(read, write, texts, row_group_size):
    got = read(write("t.parquet", {"text": texts}, row_group_size=row_group_size), 40_000)
    sizes = [sum(map(len, each.table["text"].to_pylist())) for each in got.batches]
    assert got.texts == texts and got.ids[-1] == "t.parquet:2000"
    assert max(sizes) < min(50_000, 2 * min(sizes))


@pytest.mark.parametrize("extension", PACKERS)
def test_compressed_files_are_split_and_checked(read, write, extension):
    lines = [(json.dumps({"text": text}) + "\n").encode() for text in TEXTS]
    packed = b"".join(PACKERS[extension](b"".join(part)) for part in (lines[:700], lines[700:]))
    got = read(write(f"t.jsonl.{extension}", packed), 40_000)
    assert got.texts == TEXTS and len(got.batches) > 4
    with pytest.raises(InputError, match="damaged"):
        read(write(f"t.jsonl.{extension}", packed[:-20]))
    assert read(write(f"d/t.txt.{extension}", PACKERS[extension](b"hello")).parent).texts == ["hello"]


def test_a_file_that_is_as_large_as_its_content_is_still_unpacked(read, write):
    tables = (f"id,text\n1,{'a' * n}\n".encode() for n in range(100))
    content = next(table for table in tables if len(gzip.compress(table)) == len(table))
    assert read(write("t.csv.gz", gzip.compress(content))).texts == [content[10:-1].decode()]


def test_parquet_in_a_folder_whose_name_is_not_utf8(read, write, tmp_path):
    write("d/t.parquet", {"text": TEXTS})
    folder = (tmp_path / "d").rename(tmp_path / os.fsdecode(b"caf\xe9"))
    with start(Settings()) as runtime:
        planned = plan(folder, Settings(), runtime, Location(folder / "_work"), 40_000)
        loaded = runtime.compute([partition.load() for partition in planned.partitions])
    assert [text for each in loaded for text in each.table["text"].to_pylist()] == TEXTS


def test_each_text_file_is_a_document_in_its_own_encoding(read, write, tmp_path):
    text = "Le cœur a ses raisons, que la raison ne connaît point – c’est très vrai.\r\n"
    for encoding in ["utf-8", "utf-8-sig", "utf-16", "cp1252"]:
        write(f"d/{encoding}.txt", text, encoding)
    write("d/z", ""), write("d/zz.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    with pytest.raises(InputError, match=r"zz\.png: this is neither text"):
        read(tmp_path / "d")
    got = read(tmp_path / "d", on_error="skip", text="body")
    assert (got.texts, got.rejects[0]["file"]) == ([text] * 4 + [""], "zz.png")


@pytest.mark.parametrize("shard_bytes", [1 << 24, 8])
def test_lines_are_named_by_their_number(read, write, shard_bytes):
    got = read(write("t.txt", '\ufeff"one, 1\r\n\r\ntwo\x85\u2028too\n \nthree'), shard_bytes, lines=True)
    assert dict(zip(got.ids, got.texts, strict=True)) == {
        "t.txt:1": '"one, 1',
        "t.txt:3": "two\x85\u2028too",
        "t.txt:5": "three",
    }


def test_ten_thousand_files_make_a_few_partitions(read, tmp_path):
    for i in range(10_000):
        (tmp_path / f"{i}.txt").write_text(f"note {i}")
    got = read(tmp_path)
    assert got.texts == [f"note {i}" for i in range(10_000)] and len(got.batches) <= 4


WRAPPERS = {"t.txt": (b"", b""), "t.csv": (b'id,text\n1,"', b'"\n'), "t.jsonl": (b'{"text": "', b'"}\n')}


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_document_of_200_mb(tmp_path, write, name):
    path = write(name, (b"long text " * 20_000_000).join(WRAPPERS[name]))
    with start(Settings()) as runtime:
        (partition,) = plan(path, Settings(), runtime, Location(tmp_path / "w"), 1 << 24).partitions
        (loaded,) = runtime.compute([partition.load()])
    path.unlink()
    assert [text.as_buffer().size for text in loaded.table["text"]] == [200_000_000]


@pytest.mark.parametrize("name", [*WRAPPERS, "t.parquet"])
def test_a_record_past_the_limit_is_refused(read, write, monkeypatch, name):
    monkeypatch.setattr(batch, "MAX_RECORD", 2 << 20)
    text = b"a" * (5 << 20)
    with pytest.raises(InputError, match="limit of 2 MiB"):
        read(write(name, text.join(WRAPPERS[name]) if name in WRAPPERS else {"text": [text.decode()]}))


def test_urls(read, write, tmp_path):
    store, root = fsspec.filesystem("memory"), tmp_path.name
    store.pipe(f"/{root}/day=1/a.parquet", write("a.parquet", {"text": ["a"]}).read_bytes())
    store.pipe(f"/{root}/day=2/b.csv.gz", gzip.compress(b"text\nb\n"))
    store.pipe({f"/{root}/day=3/c.txt": b"c", f"/{root}/day=3/d": b"d"})
    store.pipe({f"/{root}/out/_lsa-dask.model": b"", f"/{root}/out/c.txt": b"c", f"/{root}/_SUCCESS": b""})
    for source in [f"memory://{root}", f"memory://{root}/day=*", [f"memory://{root}"]]:
        assert read(source).ids == ["day=1/a.parquet:1", "day=2/b.csv.gz:1", "day=3/c.txt", "day=3/d"]
        assert read(source).texts == list("abcd")
    store.rm(f"/{root}", recursive=True)


def test_a_table_inside_a_local_archive(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", "\n".join(["text", *TEXTS]))
    for name in ("t.csv", "*.csv"):
        got = read(f"zip://{name}::{tmp_path}/a.zip", 40_000)
        assert (got.texts, got.ids[0]) == (TEXTS, "t.csv:1")


@pytest.mark.parametrize("tells_size", [True, False])
def test_a_web_server_that_sends_only_whole_files(read, write, tmp_path, tells_size):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_header(self, name, value):
            if tells_size or name != "Content-Length":
                super().send_header(name, value)

    write("t.csv", "\n".join(["text", *TEXTS]))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.handle_error = lambda *_: None  # the reader hangs up on what it did not ask for
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/t.csv"
        try:
            assert read(url).texts == TEXTS
            if tells_size:
                with pytest.raises(InputError, match="only whole files"):
                    read(url, 100_000)
            else:
                assert read(url, 100_000).texts == TEXTS
        finally:
            server.shutdown()


def test_parquet_is_read_without_heavy_imports(write, tmp_path):
    script = """
import sys
from lsa_dask import corpus, runtime, settings, storage
with runtime.start(s := settings.Settings()) as r:
    planned = corpus.plan(sys.argv[1], s, r, storage.Location(sys.argv[2]), 40_000)
    tables = [batch.table for batch in r.compute([each.load() for each in planned.partitions])]
    ids = [runtime.task(table.column, "id") for table in tables]
    assert len(ids) > 2 and not any(corpus.superseded(r, ids, 10**6, s))
assert not {"pandas", "pyarrow.dataset", "chardet", "clevercsv"} & set(sys.modules)
"""
    write("d/day=1/a.parquet", {"text": TEXTS}), write("d/b.parquet", {"id": [1], "text": ["a"]})
    subprocess.run([sys.executable, "-c", script, tmp_path / "d", tmp_path / "work"], check=True)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("£5 for the niño", "cp1252"),
        ("it’s fine", "cp1252"),
        ("naïve résumé", "cp1252"),
        ("Die Bären gehen über die Straße, und die Vögel müssen höher fliegen.", "mac-roman"),
        ("Die Bären gehen über die Straße, und die Vögel müssen höher fliegen.", "cp850"),
        ("Książka leży na stole, a uczniowie się śmieją, bo źle przeczytali tytuł.", "iso-8859-2"),
        ("très bien, à demain", "cp1252"),
        ("Dziękuję bardzo za pomoc", "cp1250"),
        ("Привет, как дела", "cp1251"),
    ],
)
def test_a_short_text_in_a_code_page_is_recognised(text, encoding):
    data = text.encode(encoding)
    assert data.decode(encoding_of(data, None)) == text
