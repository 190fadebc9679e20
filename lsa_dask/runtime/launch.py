"""Starts the cluster that a YAML file describes, through Dask's own cluster managers."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dask
import distributed
import yaml
from dask.system import CPU_COUNT

from lsa_dask.errors import InputError, LsaError
from lsa_dask.settings import Settings

_QUEUES = {"slurm": "SLURMCluster", "pbs": "PBSCluster", "sge": "SGECluster", "lsf": "LSFCluster"}
_TYPES = ("local", "ssh", *_QUEUES)
_KEYS = ("type", "workers", "wait", "tls", "options")
_TLS_FILES = ("ca_file", "cert", "key")
# Left alone, every scheduler and worker serves HTTP on all interfaces, even with no dashboard.
_LOOPBACK = "127.0.0.1:0"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Spec:
    file: str
    type: str
    workers: int
    wait: float
    tls: dict[str, str] | None
    options: dict[str, Any]


def read_config(file: str) -> Spec:
    path = Path(file).expanduser()
    try:
        config = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the cluster file {file}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        # The error's own text quotes the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise InputError(f"The cluster file {file} is not one valid YAML document{place}.") from None

    def need(holds: object, what: str) -> None:
        if not holds:
            raise InputError(f"The cluster file {file} {what}. See docs/clusters.md.")

    need(isinstance(config, dict), "must hold keys, such as `type: local`")
    need(config.get("kind") != "DaskJob", f"is for Kubernetes to run: use `kubectl apply -f {file}`")
    for key in config:
        need(key in _KEYS, f"has the unknown key {key!r}; it takes {', '.join(_KEYS)}")
    kind, options, tls = config.get("type"), config.get("options") or {}, config.get("tls")
    need(kind in _TYPES, f"needs a `type`, one of {', '.join(_TYPES)}")
    need(isinstance(options, dict), "needs keys and values under `options`")
    need("n_workers" not in options, "must count its workers with `workers`, not `n_workers`")
    for name in ("connect_options", "scheduler_options", "worker_options"):
        need(isinstance(options.get(name, {}), dict), f"needs keys and values under `{name}`")

    workers = config.get("workers", CPU_COUNT if kind == "local" else None)
    if kind == "ssh":
        hosts = options.get("hosts", [])
        need(isinstance(hosts, list) and len(hosts) > 1, "needs `hosts`: the scheduler's, then the workers'")
        workers = workers or (len(hosts) - 1) * options.get("worker_options", {}).get("n_workers", 1)
    need(type(workers) is int and workers > 0, "needs `workers`, a whole number above 0")
    wait = config.get("wait", 900 if kind in _QUEUES else 60)
    need(type(wait) in (int, float) and wait > 0, "needs a number of seconds for `wait`")
    if kind in _QUEUES:
        named = {"interface", "host"} & {*options, *options.get("scheduler_options", {})}
        need(named, "must name the `interface` on which compute nodes reach this machine")
    if tls is not None:
        need(isinstance(tls, dict) and set(tls) == set(_TLS_FILES), "needs ca_file, cert and key under `tls`")
        tls = {name: str((path.parent / Path(str(tls[name])).expanduser()).absolute()) for name in tls}
        for name in tls.values():
            need(os.path.isfile(name), f"names the TLS file {name}, which does not exist")
    return Spec(file, kind, workers, wait, tls, options)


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
    _require("asyncssh", "ssh", spec)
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
    _require("dask_jobqueue", "jobqueue", spec)
    import dask_jobqueue

    defaults: dict[str, Any] = {"scheduler_options": {"dashboard_address": _LOOPBACK}}
    if settings.work_dir:
        defaults["local_directory"] = settings.work_dir
    if spec.tls:
        defaults["security"] = distributed.Security()
    options = _over(defaults, spec.options)
    options["worker_extra_args"] = ["--dashboard-address", _LOOPBACK, *options.get("worker_extra_args", [])]
    cluster = getattr(dask_jobqueue, _QUEUES[spec.type])(**options)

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


def _require(module: str, extra: str, spec: Spec) -> None:
    if find_spec(module) is None:
        raise InputError(f"The cluster in {spec.file} needs {module}. Run: pip install 'lsa-dask[{extra}]'")


def _tls_config(files: dict[str, str]) -> dict[str, Any]:
    config: dict[str, Any] = {"require-encryption": True, "tls.ca-file": files["ca_file"]}
    for role in ("scheduler", "worker", "client"):
        config |= {f"tls.{role}.cert": files["cert"], f"tls.{role}.key": files["key"]}
    return {f"distributed.comm.{name}": value for name, value in config.items()}


@contextmanager
def _environment_kept() -> Iterator[None]:
    """Nannies set their workers' variables, such as OMP_NUM_THREADS, in this process."""
    names = [*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED", "__DASK_PARENT_PID"]
    before = {name: os.environ.get(name) for name in names}
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
