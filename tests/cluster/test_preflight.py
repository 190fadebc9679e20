import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from distributed import Client, LocalCluster

from lsa_dask import InputError, __version__
from lsa_dask.runtime.preflight import check_workers
from lsa_dask.storage import Location

# A worker with another disk mounted over three folders, and an overlay over a fourth.
ELSEWHERE = """
cd "$0"
for name in empty copy out; do mount -t tmpfs tmpfs $name; done
echo same size > copy/a.txt; touch -d 2001-01-01 copy/a.txt
mkdir out/upper out/work
mount -t overlay overlay -o lowerdir=overlaid,upperdir=out/upper,workdir=out/work overlaid
exec "$@"
"""


def test_shared_files_pass_and_no_probe_is_left(client, tmp_path, s3):
    for root in (Location(tmp_path), Location(s3.url, s3.storage_options)):
        (root / "in/a.txt").write_bytes(b"text")
        check_workers(client, [root / "in", root / "in/a.txt"], [root / "out"])
        assert list(root.files()) == ["in/a.txt"]


@contextmanager
def on_one_worker(client, change, undo):
    worker = min(client.nthreads())
    client.run(exec, change, {}, workers=[worker])
    try:
        yield worker
    finally:
        client.run(exec, undo, {}, workers=[worker])


def test_another_version(client):
    change = "import lsa_dask.version as v; v.__version__ = {!r}".format
    with (
        on_one_worker(client, change("0.0.1"), change(__version__)) as worker,
        pytest.raises(InputError, match=rf"{worker} runs lsa-dask 0\.0\.1, and this job runs {__version__}"),
    ):
        check_workers(client, [], [])


def test_a_missing_package(client):
    hide = "import sys, lsa_dask.version; sys.modules['lsa_dask.version'] = None"
    show = "import sys, lsa_dask; sys.modules['lsa_dask.version'] = lsa_dask.version"
    with on_one_worker(client, hide, show), pytest.raises(InputError, match="cannot import lsa-dask"):
        check_workers(client, [], [])


def test_the_same_paths_on_another_disk(tmp_path):
    if sys.platform != "linux" or subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("a mount namespace needs root on Linux")
    root = Location(tmp_path)
    for name in ("empty", "copy", "out", "overlaid"):
        (root / name / "a.txt").write_bytes(b"same size\n")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **loopback) as cluster, Client(cluster) as client:
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, "--no-nanny"]
        command += ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
        with subprocess.Popen(["unshare", "--mount", "sh", "-ec", ELSEWHERE, tmp_path, *command]) as worker:
            try:
                client.wait_for_workers(1, timeout=30)
                for readable, writable, message in [
                    ([root / "empty/a.txt"], [], r"a\.txt does not exist"),
                    ([root / "copy"], [], r"a\.txt is not the file that this machine sees"),
                    ([], [root / "out"], "out is not the folder that this machine sees"),
                    ([], [root / "overlaid"], "does not arrive here"),
                ]:
                    with pytest.raises(InputError, match=message):
                        check_workers(client, readable, writable)
            finally:
                worker.kill()
    assert os.listdir(tmp_path / "out") == ["a.txt"]
