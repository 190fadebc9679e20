"""Jobs that are killed, race each other, or lose their disk or store."""

import errno
import itertools
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from lsa_dask import InputError, LsaError
from lsa_dask.storage import Location, StorageError, claim, lease, publish, read_manifest, write_table
from tests.conftest import ROOT
from tests.storage.jobs import assert_tidy, fit, in_view, prepare, table

HOLDER = """
import pickle, sys
from lsa_dask.storage import claim, lease
from tests.storage.jobs import prepare
lease.RENEW_SECONDS = 0.1
with claim(pickle.load(sys.stdin.buffer), "model") as out:
    arguments = prepare(out, 2)
    print(flush=True)
    sys.stdin.read()
    out.commit(*arguments)
"""

# Forks a job for each line read, and kills it before its nth change to the disk.
KILLER = """
import itertools, os, signal, sys
from lsa_dask.storage import Location
from tests.storage.jobs import fit, table
import pyarrow.parquet
table(1)
for line in sys.stdin:
    step, folder = line.split()
    if not os.fork():
        steps = itertools.count()
        def hook(event, args):
            changes = event in ("os.rename", "os.remove", "os.rmdir")
            if changes and next(steps) == int(step):
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(hook)
        fit(Location(folder), 2)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@contextmanager
def running(code, *args):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code, *args], cwd=ROOT, bufsize=0, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def holder(folder):
    """Another process, which has staged version 2 and commits when its input closes."""
    with running(HOLDER) as process:
        process.stdin.write(pickle.dumps(folder))
        assert process.stdout.readline(), process.stderr.read()
        yield process


def test_a_second_job_is_refused_while_the_first_lives(root):
    with holder(root) as first:
        with pytest.raises(InputError, match=f"Another job is writing .*process {first.pid} on"):
            fit(root, 3)
        first.communicate()
    assert_tidy(root, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_job_killed_on_this_machine_is_not_waited_for(root, monkeypatch):
    monkeypatch.setattr(lease.Lease, "_beat", lambda *args: pytest.fail("watched a dead job's lease"))
    fit(root, 1)
    with holder(root) as first:
        first.kill()
        while psutil.Process(first.pid).status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.01)
        assert in_view(root) == [1] * 4
        with claim(root, "model") as out:
            assert (out.work / "solver.json").read_json() == 2
    assert_tidy(root, 1)


@pytest.mark.parametrize("successor_done", [False, True])
def test_a_silent_job_elsewhere_loses_the_folder_and_cannot_commit(root, monkeypatch, successor_done):
    monkeypatch.setattr(lease, "EXPIRE_SECONDS", 0.3)
    monkeypatch.setattr(lease, "_machine", lambda: "another machine")
    with holder(root) as first, ExitStack() as second:
        first.send_signal(signal.SIGSTOP)
        out = second.enter_context(claim(root, "model"))
        arguments = prepare(out, 3)
        if successor_done:
            out.commit(*arguments)
            second.close()
        first.send_signal(signal.SIGCONT)
        assert b"lost its claim" in first.communicate()[1]
        if not successor_done:
            out.commit(*arguments)
    assert_tidy(root, 3)


def test_a_job_overtaken_after_its_last_check_cannot_commit(root, monkeypatch):
    place = publish.place

    def overtaken(folder, moves):
        if "manifest.json" in moves.values():
            monkeypatch.undo()
            (root / "_running/leases").remove()
            fit(root, 3)
        place(folder, moves)

    fit(root, 1)
    monkeypatch.setattr(publish, "place", overtaken)
    with pytest.raises(LsaError, match="lost its claim"):
        fit(root, 2)
    assert_tidy(root, 3)


def test_of_jobs_that_start_together_one_wins(root):
    jobs, refused = 4, threading.Semaphore(0)
    start = threading.Barrier(jobs)

    def job(version):
        start.wait()
        try:
            with claim(root, "model") as out:
                assert all(refused.acquire(timeout=20) for _ in range(jobs - 1))
                return out.commit(*prepare(out, version))["version"]
        except InputError as error:
            assert "Another job" in str(error)
            refused.release()

    with ThreadPoolExecutor(jobs) as pool:
        (winner,) = filter(None, pool.map(job, range(1, jobs + 1)))
    assert_tidy(root, winner)


@pytest.mark.parametrize("replacing", [False, True])
def test_a_kill_at_every_step(tmp_path, replacing):
    outcomes = set()
    with running(KILLER) as killer:
        for step in itertools.count():
            folder = Location(tmp_path / str(step))
            if replacing:
                fit(folder, 1)
            killer.stdin.write(f"{step} {folder}\n".encode())
            status = int(killer.stdout.readline())
            if status == 0:
                break
            assert status == -signal.SIGKILL
            committed = replacing or (folder / "manifest.json").exists()
            version = read_manifest(folder, "model")["version"] if committed else None
            outcomes.add(version)
            with claim(folder, "model"):
                assert in_view(folder) == ([version] * 4 if committed else [])
            if not committed:
                version = fit(folder, 3)["version"]
            assert_tidy(folder, version)
    assert outcomes == {1 if replacing else None, 2}


@pytest.mark.parametrize("step", range(3))
@pytest.mark.parametrize("store_stays_down", [False, True])
def test_a_failure_at_each_step_of_the_swap(root, monkeypatch, step, store_stays_down):
    monkeypatch.setattr(lease, "EXPIRE_SECONDS", 0.1)
    place, steps = publish.place, itertools.count()

    def failing(folder, moves):
        if next(steps) != step:
            return place(folder, moves)
        place(folder, dict(list(moves.items())[:-1]))
        with folder.explained("write"):
            raise ConnectionError if store_stays_down else OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    fit(root, 1)
    monkeypatch.setattr(publish, "place", failing)
    with pytest.raises(StorageError, match="unreachable" if store_stays_down else "Free some space"):
        fit(root, 2)
    version = 2 if step == 2 else 1
    assert read_manifest(root, "model")["version"] == version
    if not store_stays_down:
        assert in_view(root) == [version] * 4
    with claim(root, "model"):
        pass
    assert_tidy(root, version)


@pytest.fixture
def small_disk(tmp_path):
    mount = subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", tmp_path], capture_output=True
    )
    if mount.returncode:
        pytest.skip("mounting a small disk needs root")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_disk_that_fills_at_any_point(small_disk):
    folder, ballast = Location(small_disk / "m"), small_disk / "ballast"
    fit(folder, 1)
    for pages in itertools.count():
        with pytest.raises(OSError, match="No space"):
            ballast.write_bytes(bytes(1 << 20))
        os.truncate(ballast, ballast.stat().st_size - pages * os.sysconf("SC_PAGESIZE"))
        try:
            fit(folder, 2)
            break
        except StorageError as error:
            assert "Free some space" in str(error)
            assert read_manifest(folder, "model")["version"] == 1 and in_view(folder) == [1] * 4
    assert pages > 5
    assert_tidy(folder, 2)


def test_a_full_disk_in_a_task_reaches_the_driver(small_disk, client):
    with pytest.raises(StorageError, match=r"big\.parquet: No space left on device\. Free some"):
        client.submit(write_table, Location(small_disk / "big.parquet"), table(200_000)).result()
    assert list(small_disk.iterdir()) == []


def test_a_job_rides_out_a_restart_and_a_pause_of_s3(s3):
    folder = Location(f"{s3.url}/m", s3.storage_options)
    fit(folder, 1)
    with claim(folder, "model") as out, ThreadPoolExecutor(1) as pool:
        s3.stop()
        preparing = pool.submit(prepare, out, 2)
        s3.restart(down_for=3)
        arguments = preparing.result()
        with s3.paused():
            committing = pool.submit(out.commit, *arguments)
            time.sleep(0.5)
            assert not committing.done()
        committing.result()
    assert_tidy(folder, 2)


def test_the_test_server_stays_on_loopback(s3):
    connections = psutil.Process(s3.server.process.pid).net_connections()
    assert {end.ip for each in connections for end in (each.laddr, each.raddr) if end} <= {"127.0.0.1", "::1"}
    assert connections
