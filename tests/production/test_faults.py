"""A few of each of benchmarks/faults.py's trials, which assert as they go."""

import subprocess

import pytest

from benchmarks import faults


@pytest.fixture
def trial(tmp_path):
    return faults.Trial(tmp_path, 1200)


def test_a_killed_worker(trial):
    faults.kill_workers(trial, ("solve", "documents"))


def test_a_killed_driver(trial):
    faults.kill_driver(trial, kills=2, overwrite=True)


def test_a_full_disk(trial):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    faults.fill_output(trial, (0.7,))


def test_s3_stops_while_documents_are_written(tmp_path, s3):
    faults.stop_s3(faults.Trial(tmp_path, 1200, s3), ("documents",))
