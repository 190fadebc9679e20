"""The command as a real process: imports, pipes, terminals and signals."""

import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

import lsa_dask
from tests.acceptance.support import BANKS, themed_corpus, write_corpus

COMMAND = [sys.executable, "-m", "lsa_dask"]


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_help_imports_no_heavy_library():
    modules = imported_by("fit", "--help")
    assert "argparse" in modules
    assert not modules & {"numpy", "pyarrow", "dask", "numba", "rich", "fsspec"}


def test_a_parquet_fit_imports_only_what_it_needs(tmp_path):
    modules = imported_by("fit", write_corpus(tmp_path / "in", themed_corpus(0)[0]), "-o", tmp_path / "model")
    assert "pyarrow" in modules
    assert not modules & {"pandas", "sklearn", "distributed", "dask.array", "pyarrow.dataset", "rich"}


def test_closed_pipes_do_not_fail_the_job(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "fit", BANKS, "-o", tmp_path, "-k", "2"], stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == 0
    assert lsa_dask.load(tmp_path).k == 2


def test_an_ascii_terminal_gets_escapes_for_other_scripts(tmp_path):
    lsa_dask.fit(["кошка спит", "кошка ест", "собака спит"], tmp_path, k=1)
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*COMMAND, "info", tmp_path], env=env, capture_output=True, check=True)
    assert "кошка".encode("ascii", "backslashreplace") in done.stdout


def test_a_terminal_gets_bars_and_stdout_stays_clean(tmp_path):
    screen, terminal = pty.openpty()
    command = [*COMMAND, "fit", BANKS, "-o", tmp_path, "-k", "2"]
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=env) as process:
        os.close(terminal)
        drawn = b""
        with suppress(OSError):  # how Linux ends a terminal's output
            while data := os.read(screen, 65536):
                drawn += data
        os.close(screen)
        out = process.stdout.read()
    assert process.returncode == 0
    assert re.search(rb"parse .*100%", drawn)
    assert drawn.rindex(b"\x1b[?25h") > drawn.rindex(b"\x1b[?25l"), "the cursor is left hidden"
    assert b"Documents" in out
    assert b"\x1b" not in out


# A job whose worker thread never returns, and which waits for that thread on its way out.
STUCK_JOB = """
import signal, threading
from concurrent.futures import ThreadPoolExecutor
from lsa_dask.cli import process

def job():
    try:
        pool = ThreadPoolExecutor()
        try:
            busy = pool.submit(threading.Event().wait)
            print("started", flush=True)
            busy.result()
        finally:
            pool.shutdown(wait={wait})
    finally:
        print("unwound")

signal.signal(signal.SIGINT, signal.default_int_handler)
process.PATIENCE_SECONDS = 0.5 if {wait} else 30
process.own(job)
"""


@pytest.mark.parametrize(("number", "wait"), [(signal.SIGINT, False), (signal.SIGTERM, True)])
def test_a_signal_unwinds_and_exits_though_threads_are_busy(number, wait):
    command = [sys.executable, "-c", STUCK_JOB.format(wait=wait)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    try:
        assert process.stdout.readline() == "started\n"
        process.send_signal(number)
        out, err = process.communicate(timeout=25)
    finally:
        process.kill()
    assert (process.returncode, out) == (128 + number, "unwound\n")
    assert "Traceback" not in err


def test_a_terminated_fit_gives_up_its_folder_at_once(tmp_path):
    source = write_corpus(tmp_path / "in", themed_corpus(0, 2000, 3000)[0])
    command = [*COMMAND, "fit", source, "-o", tmp_path / "model", "--shard-size", "1kB", "--tol", "1e-9"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("parse" in line for line in process.stderr)
        process.terminate()
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 128 + signal.SIGTERM
    with pytest.raises(lsa_dask.InputError):
        lsa_dask.load(tmp_path / "model")
    assert lsa_dask.fit(source, tmp_path / "model", k=2).k == 2


@pytest.mark.parametrize(
    ("error", "traceback"), [(lsa_dask.LsaError("no workers"), False), (KeyError("no workers"), True)]
)
def test_other_failures_exit_1(cli, monkeypatch, error, traceback):
    def fail(args):
        raise error

    monkeypatch.setattr("lsa_dask.cli.info.run", fail)
    status, _, err = cli("info", "model")
    assert status == 1
    assert "no workers" in err
    assert ("Traceback" in err) == traceback
