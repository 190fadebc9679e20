"""Finds or starts the Dask cluster that a job runs on. `distributed` is imported only if there is one."""

import json
import logging
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsa_dask.errors import InputError, LsaError
from lsa_dask.settings import Settings

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 20.0
NO_WORKERS_SECONDS = 60.0

log = logging.getLogger("lsa_dask")


@contextmanager
def connect(settings: Settings) -> Iterator["Client | None"]:
    """A client whose cluster has workers, or None for local threads. Closes only what it opened."""
    with ExitStack() as stack:
        client: Client | None
        if settings.cluster:
            client = _start(settings.cluster, settings, stack)
        elif not settings.scheduler and (client := _ambient()):
            _wait_for_workers(client, 1, NO_WORKERS_SECONDS)
        elif scheduler := settings.scheduler or os.environ.get("DASK_SCHEDULER_ADDRESS"):
            client = _join(_address(scheduler), stack)
            _wait_for_workers(client, 1, NO_WORKERS_SECONDS)
        else:
            client = None
        yield client


def _ambient() -> "Client | None":
    if "distributed" not in sys.modules:
        return None
    from distributed import default_client

    try:
        client = default_client()
    except ValueError:
        return None
    if client.asynchronous:
        raise InputError(
            "The active Dask client is asynchronous, and lsa-dask's calls block. Call it in a thread "
            f"(asyncio.to_thread), with scheduler={client.scheduler.address!r}."
        )
    return client


def _start(config: str, settings: Settings, stack: ExitStack) -> "Client":
    from lsa_dask.runtime.cluster_file import read_config
    from lsa_dask.runtime.launch import launch

    spec = read_config(config)
    stack.enter_context(_unwinding_on_sigterm())
    cluster = stack.enter_context(launch(spec, settings))
    client = _join(cluster.scheduler_address, stack, security=cluster.security)
    _wait_for_workers(client, spec.workers, spec.wait)
    return client


def _address(scheduler: str) -> str:
    if re.fullmatch(r"\w+://.+|[^/]+:\d+", scheduler):
        return scheduler
    # A batch script starts the scheduler and the job together, so the file may be late or half written.
    deadline = time.monotonic() + CONNECT_SECONDS
    path = Path(scheduler).expanduser()
    while True:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return json.loads(path.read_bytes())["address"]
        if time.monotonic() > deadline:
            cause = "holds no scheduler's address" if path.exists() else "does not exist"
            raise InputError(
                f"--scheduler {scheduler} {cause}. Give an address such as tcp://host:8786, or the file "
                "that `dask scheduler --scheduler-file` writes."
            )
        time.sleep(0.1)


def _join(address: str, stack: ExitStack, **options: Any) -> "Client":
    from distributed import Client

    try:
        # As the default client it would capture the caller's own Dask work, on other threads too.
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False, **options)
    except OSError as error:
        cause = error.__cause__ or error
        raise LsaError(
            f"Cannot reach a Dask scheduler at {address} ({str(cause) or 'no answer'}). Check that it runs, "
            "the address, and the TLS settings."
        ) from None
    except (ValueError, TypeError, RuntimeError) as error:
        remedy = (
            "Set distributed.comm.tls in Dask's configuration: see docs/clusters.md."
            if address.startswith("tls:")
            else "An address looks like tcp://host:8786."
        )
        raise InputError(f"Cannot use the scheduler {address}: {str(error).rstrip('.')}. {remedy}") from None
    stack.callback(client.close)
    return client


def _wait_for_workers(client: "Client", wanted: int, seconds: float) -> None:
    if len(client.nthreads()) >= wanted:
        return
    log.info("Waiting up to %.0f s for %d worker(s) at %s.", seconds, wanted, client.scheduler.address)
    # An adaptive cluster starts workers only when it has a task.
    demand = client.submit(int, pure=False)
    deadline = time.monotonic() + seconds
    try:
        while (joined := len(client.nthreads())) < wanted:
            if time.monotonic() > deadline:
                found = f"only {joined} of {wanted} workers" if joined else "no workers"
                raise LsaError(
                    f"The cluster at {client.scheduler.address} has {found} after {seconds:.0f} s. Check "
                    "that they started and can reach the scheduler. A cluster file's `wait` allows more time."
                )
            time.sleep(0.05)
    finally:
        demand.release()


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """By default SIGTERM ends Python on the spot, which would leave batch jobs and remote workers running."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
