"""Fixtures that every suite may use."""

import os
from pathlib import Path

import pytest

# Set before any S3 client exists, and inherited by workers and subprocesses.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

pytest_plugins = ["tests.s3_server"]

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def corpora():
    """The folder of public corpora beside the checkout."""
    folder = ROOT.parent / "shared" / "corpora"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the public corpora are not in {folder}")
    return folder


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """A client of two single-thread worker processes, on loopback only.

    It is not the default client, which would pull every later test onto the cluster: pass
    `scheduler=client.scheduler.address`, or enter `client.as_current()`.
    """
    from distributed import Client, LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        memory_limit="2GiB",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path_factory.mktemp("workers")),
    ) as cluster:
        # Entering the client would make it the current one.
        client = Client(cluster, set_as_default=False)
        yield client
        client.close()
