"""A fit on a cluster whose machines share nothing but a network and S3, against the same fit on threads.

    python -m benchmarks.namespaces CORPUS

Needs Linux, root, iproute2, MinIO (.ci/install-s3) and the `test` extra. The driver, the scheduler and three
workers each get a network namespace, and a mount namespace in which the corpus, the S3 server's disk and the
temporary folder are empty. The bridge between them is in a namespace too: the host's network is untouched.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import lsa_dask
from tests.production.support import written
from tests.s3_server import SECRET, Bucket, Server, find_minio

NETWORK = "10.77.0"
WORKERS = 3
BOOT = """
set -e
for folder in "$1" "$2"; do mount -t tmpfs tmpfs "$folder"; done
cd "$2"; shift 2
echo; read -r connected
exec "$@"
"""


def ip(arguments: str, inside: int | None = None) -> None:
    enter = ["nsenter", "--net", "--target", str(inside)] if inside else []
    subprocess.run([*enter, "ip", *arguments.split()], check=True)


class Machines(ExitStack):
    def __init__(self, corpus: Path, work: Path, environment: dict[str, str]) -> None:
        super().__init__()
        self.hidden, self.log = [corpus if corpus.is_dir() else corpus.parent, work], work / "log"
        self.environment = environment | {"PATH": os.environ["PATH"], "HOME": str(work), "TMPDIR": str(work)}

    def boot(self, host: int, module: str, arguments: str) -> subprocess.Popen:
        command = [*self.hidden, sys.executable, "-m", module, *arguments.split()]
        process = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", BOOT, "boot", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.enter_context(self.log.open("ab")),
            env=self.environment,
        )
        self.callback(process.wait)
        self.callback(process.kill)
        process.stdout.readline()
        ip(f"link add port{host} master hub up type veth peer name eth0 netns {process.pid}")
        for step in (f"address add {NETWORK}.{host}/24 dev eth0", "link set eth0 up", "link set lo up"):
            ip(step, process.pid)
        process.stdin.write(b"\n")
        process.stdin.flush()
        return process


def received(pid: int) -> int:
    lines = Path(f"/proc/{pid}/net/dev").read_text().splitlines()
    return next(int(line.partition(":")[2].split()[0]) for line in lines if "eth0" in line)


def fit_on_cluster(machines: Machines, bucket: Bucket, k: int) -> None:
    from distributed import Client

    address, quiet = f"tcp://{NETWORK}.2:8786", "--no-dashboard --dashboard-address 127.0.0.1:0"
    machines.boot(2, "dask", f"scheduler --host {NETWORK}.2 --port 8786 {quiet}")
    worker = f"worker {address} --interface eth0 --nthreads 1 --memory-limit 2GB --no-nanny {quiet}"
    workers = [machines.boot(10 + i, "dask", worker) for i in range(WORKERS)]
    with Client(address, timeout=60, set_as_default=False) as client:
        client.wait_for_workers(WORKERS, timeout=60)
        print("workers:", *client.nthreads())
    driver = f"fit {bucket.url}/corpus -o {bucket.url}/model -k {k} --scheduler {address}"
    process = machines.boot(3, "lsa_dask", driver)
    summary, log = process.communicate()[0].decode(), machines.log.read_text()
    if process.returncode:
        raise SystemExit(log)
    print(summary)
    print("MB received by each worker:", *(f"{received(worker.pid) / 1e6:.0f}" for worker in workers))
    assert SECRET not in summary + log


def compare(remote: lsa_dask.Model, local: lsa_dask.Model) -> None:
    error = np.abs(remote.singular_values / local.singular_values - 1).max()
    print(f"largest relative difference of a singular value: {error:.1e}, for --tol {local.settings.tol:g}")
    assert error <= local.settings.tol
    for folder in ("documents", "terms"):
        (names, a), (local_names, b) = written(remote, folder), written(local, folder)
        assert names == local_names
        left, _, right = np.linalg.svd(a.T @ b)
        apart = np.linalg.norm(a @ (left @ right) - b) / np.linalg.norm(b)
        print(f"the same {len(names):,} {folder}; after one rotation their vectors differ by {apart:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=lambda path: Path(path).resolve())
    parser.add_argument("-k", type=int, default=100)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not args.inside:
        os.execvp("unshare", ["unshare", "--net", sys.executable, *sys.orig_argv[1:], "--inside"])
    for step in ("link add hub up type bridge", f"address add {NETWORK}.1/24 dev hub", "link set lo up"):
        ip(step)
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        work = Path(folder)
        server = Server(find_minio() or sys.exit("Run .ci/install-s3."), work, f"{NETWORK}.1")
        stack.callback(server.stop)
        server.start()
        bucket = Bucket(server)
        bucket.fs.put(str(args.corpus), f"{bucket.name}/corpus/", recursive=True)
        with Machines(args.corpus, work, bucket.environment) as machines:
            fit_on_cluster(machines, bucket, args.k)
        remote = lsa_dask.load(f"{bucket.url}/model", bucket.storage_options)
        compare(remote, lsa_dask.fit(args.corpus, work / "local", args.k))


if __name__ == "__main__":
    main()
