"""Starts the clusters in cluster_configs/, changing only what names a site's machines."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest
import yaml
from distributed import Client, Security

from lsa_dask import InputError, LsaError, Settings
from lsa_dask.runtime.cluster import connect
from lsa_dask.runtime.preflight import check_workers
from lsa_dask.storage import Location
from tests.conftest import ROOT
from tests.s3_server import free_port

CONFIGS = ROOT / "cluster_configs"
JOIN = """
import sys
from lsa_dask import Settings
from lsa_dask.runtime.cluster import connect
with connect(Settings(scheduler=sys.argv[1])) as client:
    assert client.submit(sum, [1, 2]).result() == 3
"""


def make_certs(folder):
    subprocess.run([CONFIGS / "make-certs.sh", folder], check=True, capture_output=True)


def adapted(name, folder, options=None, **keys):
    config = yaml.safe_load((CONFIGS / name).read_text()) | keys
    config["options"] = config.get("options", {}) | (options or {})
    if "tls" in config:
        make_certs(folder / "certs")
    (folder / name).write_text(yaml.safe_dump(config))
    return Settings(cluster=str(folder / name))


def assert_gone(processes):
    deadline = time.monotonic() + 20
    while alive := [each for each in processes if is_alive(each)]:
        assert time.monotonic() < deadline, alive
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def listeners(processes):
    return {c.laddr.ip for each in processes for c in each.net_connections() if c.status == "LISTEN"}


@contextmanager
def checked(settings, folder, workers):
    """The cluster works over TLS, listens on loopback only, and is gone afterwards."""
    environment = dict(os.environ)
    with connect(settings) as client:
        assert len(client.nthreads()) == workers
        assert all(address.startswith("tls://") for address in [client.scheduler.address, *client.nthreads()])
        assert client.submit(sum, [1, 2]).result() == 3
        check_workers(client, [Location(settings.cluster)], [Location(folder)])
        pids = {client.run_on_scheduler(os.getpid), *client.run(os.getpid).values()}
        pids |= set(client.run(os.getpid, nanny=True).values())
        processes = [psutil.Process(pid) for pid in pids]
        assert listeners(processes) == {"127.0.0.1"}
        yield client
    assert_gone([each for each in processes if each.pid != os.getpid()])
    assert dict(os.environ) == environment


def test_local_tls_admits_only_our_authoritys_clients(tmp_path):
    make_certs(tmp_path / "other")
    stranger = Security(
        tls_ca_file=str(tmp_path / "certs/ca.pem"),
        tls_client_cert=str(tmp_path / "other/dask.pem"),
        tls_client_key=str(tmp_path / "other/dask.key"),
    )
    files = {"CA_FILE": "ca.pem", "CLIENT__CERT": "dask.pem", "CLIENT__KEY": "dask.key"}
    ours = {
        f"DASK_DISTRIBUTED__COMM__TLS__{name}": f"{tmp_path}/certs/{file}" for name, file in files.items()
    }
    with checked(adapted("local-tls.yaml", tmp_path), tmp_path, 2) as client:
        subprocess.run(
            [sys.executable, "-c", JOIN, client.scheduler.address], env=os.environ | ours, check=True
        )
        with pytest.raises(OSError):
            Client(client.scheduler.address, security=stranger, timeout=0.5, set_as_default=False)


@pytest.mark.parametrize(("send", "number"), [(os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT)])
def test_a_signal_stops_the_local_cluster(send, number):
    code = f"""
import signal, time
from lsa_dask import Settings
from lsa_dask.runtime.cluster import connect
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    with connect(Settings(cluster={str(CONFIGS / "local.yaml")!r})) as client:
        busy = client.submit(time.sleep, 600)
        print(len(client.nthreads()), flush=True)
        busy.result()
finally:
    print(client.status)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], start_new_session=True, **pipes) as job:
        try:
            assert job.stdout.readline() == "2\n"
            family = [psutil.Process(job.pid), *psutil.Process(job.pid).children(recursive=True)]
            assert listeners(family) == {"127.0.0.1"}
            send(job.pid, number)
            status, errors = job.communicate(timeout=30)
            assert status == "closed\n" and "nanny.py" not in errors
        finally:
            job.kill()
    assert job.returncode in (-number, 128 + number)
    assert_gone(family)


@pytest.fixture
def sshd(tmp_path):
    """Connection options for an OpenSSH server of our own."""
    binary = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not binary:
        pytest.skip("needs OpenSSH's sshd")
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    port = free_port()
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "sshd.conf").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\n"
        "PasswordAuthentication no\nKbdInteractiveAuthentication no\nStrictModes no\nPidFile none\n"
    )
    with subprocess.Popen([binary, "-D", "-e", "-f", tmp_path / "sshd.conf"]) as server:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.02)
        yield {"port": port, "client_keys": [f"{tmp_path}/user"], "known_hosts": f"{tmp_path}/known"}
        for process in psutil.Process(server.pid).children(recursive=True):
            process.kill()
        server.kill()


def test_ssh(tmp_path, sshd):
    site = {"hosts": ["127.0.0.1"] * 3, "remote_python": sys.executable, "connect_options": sshd}
    with checked(adapted("ssh.yaml", tmp_path, site), tmp_path, 2) as client:
        assert list(client.nthreads().values()) == [8, 8]


def test_ssh_to_a_host_that_is_down(tmp_path):
    site = {"hosts": ["127.0.0.1"] * 2, "connect_options": {"port": free_port()}}
    with (
        pytest.raises(LsaError, match="Cannot start the cluster"),
        connect(adapted("ssh.yaml", tmp_path, site)),
    ):
        pass


@pytest.fixture
def sbatch(tmp_path, monkeypatch):
    """Sets what a stand-in for SLURM's sbatch does with a job script."""

    def command(name, body):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    command("scancel", 'touch cancelled; [ -f "job-$1" ] && kill -- "-$1"; exit 0')
    return lambda body: command("sbatch", body)


@pytest.mark.skipif(sys.platform != "linux", reason="needs setsid and the interface lo")
def test_slurm_job_scripts_start_workers(tmp_path, sbatch):
    sbatch('cp "$1" script; setsid bash script >log 2>&1 & touch "job-$!"; echo "Submitted batch job $!"')
    with checked(adapted("slurm.yaml", tmp_path, {"interface": "lo"}, workers=1, wait=60), tmp_path, 1):
        assert "#SBATCH --cpus-per-task=8" in (tmp_path / "script").read_text()
    assert (tmp_path / "cancelled").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="needs the interface lo")
@pytest.mark.parametrize(
    ("body", "message", "cancelled"),
    [("echo invalid partition >&2; exit 1", "invalid partition", False), ("echo 7", "no workers", True)],
)
def test_slurm_jobs_that_never_start(tmp_path, sbatch, body, message, cancelled):
    sbatch(body)
    settings = adapted("slurm.yaml", tmp_path, {"interface": "lo"}, wait=0.3)
    with pytest.raises(LsaError, match=message), connect(settings):
        pass
    assert (tmp_path / "cancelled").exists() == cancelled


def test_the_kubernetes_commands_parse():
    from distributed.cli import dask_scheduler, dask_worker

    job = yaml.safe_load((CONFIGS / "kubernetes.yaml").read_text())
    cluster = job["spec"]["cluster"]["spec"]
    for role, command in [("scheduler", dask_scheduler.main), ("worker", dask_worker.main)]:
        args = cluster[role]["spec"]["containers"][0]["args"]
        assert args[:2] == ["dask", role]
        assert not command.make_context(role, args[2:]).params["preload_argv"]
    assert cluster["scheduler"]["service"]["selector"]["dask.org/cluster-name"] == job["metadata"]["name"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "Cannot read the cluster file"),
        ("", "must hold keys"),
        ("type: local\npassword: [hunter2", "not one valid YAML document at line 2"),
        ("type: local\nworker: 2", "unknown key 'worker'"),
        ("type: yarn", "needs a `type`"),
        ("type: local\nworkers: 0", "a whole number above 0"),
        ("type: local\nworkers: 1\noptions: {thread: 2}", "thread"),
        ("type: ssh", "needs `hosts`"),
        ("type: ssh\noptions: {hosts: [localhost, node.invalid]}", "mixes this machine with others"),
        ("type: slurm\nworkers: 1", "must name the `interface`"),
        ("type: local\ntls: {ca_file: a, cert: b, key: c}", "which does not exist"),
        ((CONFIGS / "kubernetes.yaml").read_text(), "kubectl apply"),
    ],
    ids=range(12),
)
def test_a_bad_cluster_file(tmp_path, text, message):
    if text is not None:
        (tmp_path / "c.yaml").write_text(text)
    with (
        pytest.raises(InputError, match=message) as error,
        connect(Settings(cluster=str(tmp_path / "c.yaml"))),
    ):
        pass
    assert "hunter2" not in str(error.value)
