"""A real S3 server (MinIO) on loopback. The `s3` fixture gives each test a bucket of its own."""

import os
import shutil
import signal
import socket
import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

KEY, SECRET = "dummy-access-key", "dummy-secret-key"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self, binary, folder, host="127.0.0.1"):
        self.folder = folder
        address = f"{host}:{free_port()}"
        self.endpoint = f"http://{address}"
        self.command = [binary, "server", "--quiet", "--address", address, str(folder / "data")]
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "MINIO_ROOT_USER": KEY,
            "MINIO_ROOT_PASSWORD": SECRET,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        }
        self.process = None

    def options(self, **more):
        return {
            "key": KEY,
            "secret": SECRET,
            "endpoint_url": self.endpoint,
            "client_kwargs": {"region_name": "eu-west-1"},
            **more,
        }

    def filesystem(self):
        import s3fs

        quick = {"retries": {"total_max_attempts": 1}, "read_timeout": 10}
        return s3fs.S3FileSystem(**self.options(use_listings_cache=False, config_kwargs=quick))

    def start(self):
        """Returns once an object can be written. Does nothing if the server runs."""
        if self.process:
            return
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(self.command, env=self.environment, stdout=log, stderr=log)
        fs, deadline = self.filesystem(), time.monotonic() + 60
        while True:
            try:
                fs.makedirs("ready", exist_ok=True)
                fs.pipe_file("ready/ready", b"ready")
                return
            except Exception as error:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    self.stop()
                    pytest.fail(f"MinIO did not start ({error}): see {self.folder / 'log'}")
                time.sleep(0.1)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None


class Bucket:
    """`url` and `storage_options` address it; `environment` does the same for a subprocess."""

    def __init__(self, server):
        self.server = server
        self.name = f"test-{uuid.uuid4().hex[:12]}"
        self.url = f"s3://{self.name}"
        self.storage_options = server.options()
        self.environment = {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_ENDPOINT_URL": server.endpoint,
            "AWS_DEFAULT_REGION": "eu-west-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        self.fs = server.filesystem()
        self.fs.mkdir(self.name)
        self.stop, self.start = server.stop, server.start

    def restart(self, down_for=0):
        """Kills the server, and starts it again on the same port and data."""
        self.stop()
        time.sleep(down_for)
        self.start()

    @contextmanager
    def paused(self):
        """The server accepts connections and answers nothing."""
        self.server.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.server.process.send_signal(signal.SIGCONT)


def find_minio():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return shutil.which("minio") or shutil.which("minio", path=cache / "lsa-dask/s3/bin")


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    if not (binary := find_minio()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no S3 server: run .ci/install-s3")
    server = Server(binary, tmp_path_factory.mktemp("s3"))
    yield server
    server.stop()


@pytest.fixture
def s3(s3_server):
    s3_server.start()
    return Bucket(s3_server)
