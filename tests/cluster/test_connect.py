import json
import subprocess
import sys

import pytest
from distributed import Client, LocalCluster

from lsa_dask import InputError, LsaError, Settings
from lsa_dask.runtime import cluster
from lsa_dask.runtime.cluster import connect
from tests.s3_server import free_port

EMPTY = {
    "n_workers": 0,
    "processes": False,
    "protocol": "tcp",
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
}


def test_no_cluster_means_no_import_of_distributed():
    code = """
import sys
from lsa_dask import Settings
from lsa_dask.runtime.cluster import connect
with connect(Settings()) as client:
    print(client, "distributed" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "None False\n"


@pytest.mark.parametrize("way", ["address", "host and port", "file", "environment"])
def test_joining_a_scheduler_leaves_it_running(client, tmp_path, monkeypatch, way):
    address = client.scheduler.address
    (tmp_path / "scheduler.json").write_text(json.dumps({"address": address}))
    given = {"address": address, "host and port": address[6:], "file": tmp_path / "scheduler.json"}
    if way == "environment":
        monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", address)
    with connect(Settings(scheduler=str(given[way]) if way in given else None)) as joined:
        assert joined.submit(sum, [1, 2]).result() == 3
    assert joined.status == "closed"
    assert len(client.nthreads()) == 2


def test_an_ambient_client_is_used_and_left_open(client):
    with Client(client.scheduler.address) as ambient:
        with connect(Settings()) as found:
            assert found is ambient
        assert ambient.submit(sum, [1, 2]).result() == 3
    with connect(Settings()) as found:
        assert found is None


@pytest.mark.parametrize(
    ("scheduler", "kind", "message"),
    [
        ("tcp://127.0.0.1:{port}", LsaError, "Cannot reach a Dask scheduler"),
        ("http://127.0.0.1:{port}", InputError, "An address looks like"),
        ("tls://127.0.0.1:{port}", InputError, "distributed.comm.tls"),
        ("missing.json", InputError, "does not exist"),
        (__file__, InputError, "holds no scheduler's address"),
    ],
)
def test_a_scheduler_that_is_not_there(monkeypatch, scheduler, kind, message):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with pytest.raises(kind, match=message), connect(Settings(scheduler=scheduler.format(port=free_port()))):
        pass


def test_no_workers_fails_but_an_adaptive_cluster_is_woken(monkeypatch):
    with LocalCluster(**EMPTY) as empty:
        settings = Settings(scheduler=empty.scheduler_address)
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "NO_WORKERS_SECONDS", 0.2)
            with pytest.raises(LsaError, match="has no workers"), connect(settings):
                pass
        empty.adapt(minimum=0, maximum=1, interval="100ms", wait_count=100)
        with connect(settings) as joined:
            assert len(joined.nthreads()) == 1
