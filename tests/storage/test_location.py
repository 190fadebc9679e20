import functools
import http.server
import pickle
import subprocess
import sys
import threading
import traceback
import zipfile
from itertools import compress

import numpy as np
import pyarrow as pa
import pytest

from lsa_dask import InputError, arrays
from lsa_dask.storage import Location, MissingError, StorageError, read_table, redact, write_table
from lsa_dask.storage.bulk import read_files
from tests.s3_server import free_port


def test_files_round_trip(root, tmp_path):
    assert not root.exists() and root.files() == {} and root.children() == []
    (root / "a/b[0].json").write_json({"é": 1})
    (root / "a/b0.json").write_bytes(b"0123456789")
    assert (root / "a/b[0].json").read_json() == {"é": 1}
    with pickle.loads(pickle.dumps(root / "a/b0.json")).open() as file:
        file.seek(-3, 2)
        assert (file.read(2), file.tell(), file.read()) == (b"78", 9, b"9")
    (root / "a/b0.json").copy_to(root / "c")
    (root / "c").copy_to(Location(tmp_path / "copy"))
    assert (tmp_path / "copy").read_bytes() == b"0123456789"

    (root / "a/b[0].json").remove()
    assert root.files() == {"a/b0.json": 10, "c": 10}
    assert root.children() == ["a", "c"] and (root / "a").is_dir() and (root / "a/b0.json").name == "b0.json"
    root.remove()
    root.remove()
    assert not root.exists()


def test_removing_a_folder_spares_names_that_start_alike(root):
    for name in ("m/a", "m2/a", "m.txt"):
        (root / name).write_bytes(b"x")
    (root / "m").remove()
    assert list(root.files()) == ["m.txt", "m2/a"]


def test_tables_round_trip(root):
    table = pa.table({"id": ["007", None], "n": [2**40, 1]})
    assert write_table(root / "t.parquet", table, compression="zstd") == (root / "t.parquet").size()
    assert read_table(root / "t.parquet") == table
    assert read_table(root / "t.parquet", ["n"]) == table.select(["n"])
    (root / "bad.parquet").write_bytes(b"not Parquet at all")
    with pytest.raises(InputError, match=r"bad\.parquet is not readable Parquet"):
        read_table(root / "bad.parquet")
    with pytest.raises(MissingError, match=r"gone\.parquet: it does not exist"):
        read_table(root / "gone.parquet")


def test_a_failed_write_keeps_the_old_file(root):
    def half(file):
        file.write(b"ne")
        raise KeyboardInterrupt

    (root / "f").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        (root / "f").write_with(half)
    assert root.files() == {"f": 3}


def test_local_paths_become_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for typed in ("a::b?x=1", "./a::b?x=1/", "~/a::b?x=1", f"file://{tmp_path}/a::b?x=1"):
        assert str(Location(typed) / "c") == f"{tmp_path}/a::b?x=1/c"


def test_local_files_need_no_heavy_imports(tmp_path):
    write_table(Location(tmp_path / "t"), pa.table({"a": [1]}))
    code = """
import sys
from lsa_dask.storage import *
with claim(Location("m"), "model") as out:
    file = out.stage("documents/a.parquet")
    write_table(file.location, read_table(Location("t")))
    out.commit({}, [file], [])
read_manifest(Location("m"), "model")
print({"pandas", "pyarrow.dataset", "fsspec", "dask"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "set()\n"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("sftp://me:hunter2@host.invalid/a", "sftp://host.invalid/a"),
        ("ftp://me:hun/t@er2@host.invalid:21/a@b", "ftp://host.invalid:21/a@b"),
        ("https://hunter2@host.invalid/a", "https://host.invalid/a"),
        ("https://host.invalid:8443/a@b?X-Amz-Signature=hunter2&b=/c", "https://host.invalid:8443/a@b"),
        ("zip://a::https://me:hunter2@host.invalid/a.zip", "zip://a::https://host.invalid/a.zip"),
        ("abfs://container@account.invalid/a", "abfs://container@account.invalid/a"),
        ("s3://bucket/a?.csv", "s3://bucket/a?.csv"),
    ],
)
def test_urls_are_shown_without_credentials(url, shown):
    location = Location(url, {"secret": "hunter2"})
    assert str(location) == redact(url) == shown
    assert "hunter2" not in repr(location) + location.name + str(location / "x")


def test_readers_of_a_file_in_memory_do_not_move_each_other(tmp_path):
    file = Location(f"memory://{tmp_path.name}/a")
    file.write_bytes(b"0123456789")
    with file.open() as reader:
        assert file.read_range(3, 6) == b"345"
        assert reader.read() == b"0123456789"
    file.remove()


def test_signed_http_urls(tmp_path):
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *args):
            requests.append(self.path + str(self.headers))

    (tmp_path / "a.txt").write_text("text")
    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        site = Location(f"http://127.0.0.1:{server.server_port}/?sig=hunter2", {"secret": "for-s3"})
        try:
            assert (site / "a.txt").read_bytes() == b"text"
            with pytest.raises(MissingError) as missing:
                (site / "b.txt").read_bytes()
        finally:
            server.shutdown()
    with pytest.raises(StorageError, match="unreachable") as down:
        (site / "a.txt").exists()
    assert requests[0].startswith("/a.txt?sig=hunter2") and "for-s3" not in "".join(requests)
    assert "hunter2" not in "".join(traceback.format_exception(missing.value)) + str(down.value)


def test_a_file_in_an_archive_on_s3(s3, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("in/a.txt", "text")
    Location(tmp_path / "a.zip").copy_to(Location(f"{s3.url}/a.zip", s3.storage_options))
    assert (
        Location(f"zip://in::{s3.url}/a.zip", {"s3": s3.storage_options}) / "a.txt"
    ).read_bytes() == b"text"


def test_options_come_from_the_environment(s3, monkeypatch):
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    code = f"from lsa_dask.storage import Location; Location('{s3.url}/a').write_bytes(b'hello')"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert s3.fs.cat_file(f"{s3.name}/a") == b"hello"


def test_bad_credentials_options_and_buckets(s3):
    for url, options, message in [
        (s3.url, {"secret": "hunter2"}, "Check the credentials"),
        (s3.url, {"secrett": "hunter2"}, "names in storage_options"),
        ("s3://no-such-bucket", {}, "bucket must exist"),
        (f"s3://me:hunter2@{s3.name}", {}, "cannot hold credentials"),
    ]:
        with pytest.raises(InputError, match=message) as error:
            Location(f"{url}/a", s3.storage_options | options).write_bytes(b"x")
        assert "hunter2" not in "".join(traceback.format_exception(error.value))


def test_an_unreachable_store_is_not_a_missing_file(s3):
    once = {"retries": {"total_max_attempts": 1}}
    options = s3.storage_options | {"endpoint_url": f"http://127.0.0.1:{free_port()}", "config_kwargs": once}
    file = Location(f"{s3.url}/a", options)
    for call in (file.exists, file.read_bytes, file.files, file.children, lambda: file.write_bytes(b"")):
        with pytest.raises(StorageError, match=f"{s3.url}/a.*unreachable"):
            call()


def test_a_missing_driver_gives_the_install_command():
    code = "import sys; sys.modules['s3fs'] = None; import lsa_dask.storage as s; s.Location('s3://b/a').fs"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 's3fs" in result.stderr
    with pytest.raises(InputError, match="unknown protocol s33://"):
        Location("s33://b/a").exists()


def test_many_files_are_read_at_once_unless_their_size_has_changed(root):
    contents = [b"%d" % number * number for number in range(40)]
    for number, content in enumerate(contents):
        (root / str(number)).write_bytes(content)
    sizes = np.array(list(map(len, contents)))
    sizes[[3, 5, 7]] = 2, 6, -1
    urls = arrays.from_strings([(root / str(number)).url for number in range(40)])
    data, is_read = read_files(urls, sizes, [root.storage_options] * 40)
    assert np.flatnonzero(~is_read).tolist() == [3, 5, 7]
    assert list(compress(arrays.to_bytes(data), is_read)) == list(compress(contents, is_read))
