"""Starts the cluster that a cluster file describes, through Dask's own cluster managers."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import dask
import distributed

from lsa_dask import extras
from lsa_dask.errors import InputError, LsaError
from lsa_dask.runtime.cluster_file import QUEUES, Spec
from lsa_dask.settings import Settings

# Left alone, every scheduler and worker serves HTTP on all interfaces, even with no dashboard.
_LOOPBACK = "127.0.0.1:0"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@contextmanager
def launch(spec: Spec, settings: Settings) -> Iterator[Any]:
    """The running cluster, whose workers may not have joined yet."""
    with ExitStack() as stack:
        stack.enter_context(_environment_kept())
        # Processes started here or over SSH inherit Dask's configuration.
        stack.enter_context(dask.config.set(_tls_config(spec.tls) if spec.tls else {}))
        start = {"local": _local, "ssh": _ssh}.get(spec.type, _queue)
        try:
            cluster = start(spec, settings, stack)
        except LsaError:
            raise
        except Exception as error:
            cause = error.__cause__ or error
            kind = InputError if isinstance(cause, TypeError | ValueError) else LsaError
            detail = " ".join(str(cause).split()).rstrip(".") or type(cause).__name__
            raise kind(f"Cannot start the cluster in {spec.file}: {detail}. Check that file.") from None
        yield cluster


def _local(spec: Spec, settings: Settings, stack: ExitStack) -> Any:
    defaults = {
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": _LOOPBACK,
        "worker_dashboard_address": _LOOPBACK,
        "local_directory": settings.work_dir,
        "silence_logs": logging.ERROR,
        "security": distributed.Security() if spec.tls else None,
    }
    if spec.options.get("processes", True):
        # A terminal sends Ctrl-C to the workers too, and each would print a traceback.
        defaults["preload"] = ["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"]
    options = _over(defaults, spec.options)
    return stack.enter_context(distributed.LocalCluster(n_workers=spec.workers, **options))


def _ssh(spec: Spec, settings: Settings, stack: ExitStack) -> Any:
    extras.require("ssh", f"The cluster in {spec.file}")
    protocol = "tls" if spec.tls else "tcp"
    shared = {"protocol": protocol, "dashboard_address": _LOOPBACK}
    defaults = {
        "connect_options": {"connect_timeout": spec.wait},
        "scheduler_options": shared | {"port": 0},
        "worker_options": shared | {"local_directory": settings.work_dir},
    }
    options = _over(defaults, spec.options)
    here = [host in _THIS_MACHINE for host in options["hosts"]]
    for role, is_here in [("scheduler_options", here[0]), ("worker_options", any(here[1:]))]:
        if is_here and not {"interface", "host"} & set(options[role]):
            if not all(here):
                raise InputError(
                    f"The cluster file {spec.file} mixes this machine with others. Name the `interface` on "
                    f"which they reach each other, under `{role}`."
                )
            options[role]["host"] = "127.0.0.1"
    return stack.enter_context(distributed.SSHCluster(**options))


def _queue(spec: Spec, settings: Settings, stack: ExitStack) -> Any:
    extras.require("jobqueue", f"The cluster in {spec.file}")
    import dask_jobqueue

    defaults: dict[str, Any] = {"scheduler_options": {"dashboard_address": _LOOPBACK}}
    if settings.work_dir:
        defaults["local_directory"] = settings.work_dir
    if spec.tls:
        defaults["security"] = distributed.Security()
    options = _over(defaults, spec.options)
    options["worker_extra_args"] = ["--dashboard-address", _LOOPBACK, *options.get("worker_extra_args", [])]
    cluster = getattr(dask_jobqueue, QUEUES[spec.type])(**options)

    @stack.callback
    def close() -> None:
        # Having closed everything, Dask asserts that each job was closed, even one that was never accepted.
        with suppress(AssertionError):
            cluster.close()

    async def submit() -> None:
        # Scaling from outside the cluster's loop would only log a job that the queue rejects.
        cluster.scale(spec.workers)
        await cluster

    cluster.sync(submit)
    return cluster


def _over(defaults: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    merged = dict(defaults)
    for name, value in options.items():
        if isinstance(value, dict) and name in merged and isinstance(merged[name], dict):
            merged[name] = _over(merged[name], value)
        elif value is not None or name not in merged:
            # A null `dashboard_address` would mean every interface.
            merged[name] = value
    return merged


def _tls_config(files: dict[str, str]) -> dict[str, Any]:
    config: dict[str, Any] = {"require-encryption": True, "tls.ca-file": files["ca_file"]}
    for role in ("scheduler", "worker", "client"):
        config |= {f"tls.{role}.cert": files["cert"], f"tls.{role}.key": files["key"]}
    return {f"distributed.comm.{name}": value for name, value in config.items()}


@contextmanager
def _environment_kept() -> Iterator[None]:
    """Nannies set their workers' variables, such as OMP_NUM_THREADS, in this process."""
    names = [*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"]
    names += ["__DASK_PARENT_PID", "DASK_PARENT"]  # the second is its name in older releases
    before = {name: os.environ.get(name) for name in names}
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
