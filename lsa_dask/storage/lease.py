"""One job at a time in a folder.

A job writes TOKEN.json once and rewrites TOKEN.beat while it lives. It holds the lease as long as TOKEN.json
exists, so a job that was given up for dead cannot get the lease back by renewing it. Nothing here needs
conditional writes or compares two machines' clocks.
"""

import logging
import os
import random
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from lsa_dask.errors import InputError, LsaError
from lsa_dask.storage.batch import remove_files
from lsa_dask.storage.failures import MissingError
from lsa_dask.storage.layout import LEASES
from lsa_dask.storage.location import Location

RENEW_SECONDS = 1.0
EXPIRE_SECONDS = 20.0

log = logging.getLogger("lsa_dask")


class Lease:
    def __init__(self, folder: Location, token: str) -> None:
        self._folder, self._token = folder, token
        self._leases = folder / LEASES
        self._stopped = threading.Event()
        self._renewing = threading.Lock()

    def acquire(self) -> None:
        pid = os.getpid()
        holder = {"host": socket.gethostname(), "pid": pid, "machine": _machine(), "started": _started(pid)}
        while True:
            for rival in self._rivals():
                self._outlive(rival)
            # Of two jobs that each write and then look, at least one sees the other.
            try:
                (self._leases / f"{self._token}.json").write_json(holder)
            except MissingError:
                # On a disk, a job that is leaving may delete the empty folder under us.
                if not self._folder.is_local:
                    raise
            if not self._rivals() and self.is_held():
                break
            remove_files(self._leases, [f"{self._token}.json"])
            time.sleep(random.SystemRandom().uniform(0.01, 0.3))
        remove_files(self._leases, [name for name in self._leases.children() if not name.endswith(".json")])
        threading.Thread(target=self._renew, name="lsa-dask-lease", daemon=True).start()

    def is_held(self) -> bool:
        return (self._leases / f"{self._token}.json").size() is not None

    def check(self) -> None:
        if not self.is_held():
            raise LsaError(
                f"This job lost its claim on {self._folder} and committed nothing: the folder was deleted, "
                "or another job took it over while this one was silent. Run the command again."
            )

    def stop_renewing(self) -> None:
        self._stopped.set()

    def release(self) -> None:
        self.stop_renewing()
        with self._renewing:
            remove_files(self._folder, [f"{LEASES}/{self._token}{end}" for end in (".beat", ".json")])

    def _renew(self) -> None:
        beats = 0
        while not self._stopped.wait(RENEW_SECONDS):
            beats += 1
            # An outage is for the job's own reads and writes to report.
            with self._renewing, suppress(LsaError):
                if self._stopped.is_set() or not self.is_held():
                    return
                (self._leases / f"{self._token}.beat").write_bytes(b"%d" % beats)

    def _rivals(self) -> list[str]:
        tokens = [name.removesuffix(".json") for name in self._leases.children() if name.endswith(".json")]
        return [token for token in tokens if token != self._token]

    def _outlive(self, rival: str) -> None:
        """Returns once the rival's lease is gone; refuses if the rival lives."""
        record = self._leases / f"{rival}.json"
        try:
            holder = record.read_json()
        except InputError:
            if record.exists() and record.read_bytes():
                raise
            holder = None  # just released, or emptied by a power cut
        if holder and self._lives(rival, holder) and record.exists():
            raise InputError(
                f"Another job is writing {self._folder} (process {holder['pid']} on {holder['host']}). "
                "Wait for it, stop it, or choose another output."
            )
        remove_files(self._leases, [f"{rival}.json", f"{rival}.beat"])

    def _lives(self, rival: str, holder: dict[str, Any]) -> bool:
        nearby = holder["machine"] is not None and holder["machine"] == _machine()
        if nearby and _started(holder["pid"]) != holder["started"]:
            return False
        # A live process is no proof: a notebook outlives a job that could not release its lease.
        log.info("%s is claimed from %s: checking whether that job still runs.", self._folder, holder["host"])
        first, deadline = self._beat(rival), time.monotonic() + EXPIRE_SECONDS
        while time.monotonic() < deadline and (self._leases / f"{rival}.json").exists():
            time.sleep(RENEW_SECONDS / 4)
            if self._beat(rival) not in (first, None):
                return True
        return False

    def _beat(self, rival: str) -> bytes | None:
        try:
            return (self._leases / f"{rival}.beat").read_bytes()
        except MissingError:
            return None


def _machine() -> str | None:
    """Equal for two jobs that can see each other's processes. Containers share host names and boot ids."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {os.readlink('/proc/self/ns/pid')} {os.getuid()}"
    except OSError:
        return None


def _started(pid: int) -> str | None:
    """A live process's start, in ticks since boot, which tells it from a later one with the same id."""
    try:
        state, *rest = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
    except OSError:
        return None
    return None if state in "ZX" else rest[18]
