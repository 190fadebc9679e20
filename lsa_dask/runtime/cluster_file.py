"""Reads and checks the YAML file that `--cluster` names."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from dask.system import CPU_COUNT

from lsa_dask.errors import InputError

QUEUES = {"slurm": "SLURMCluster", "pbs": "PBSCluster", "sge": "SGECluster", "lsf": "LSFCluster"}
_TYPES = ("local", "ssh", *QUEUES)
_KEYS = ("type", "workers", "wait", "tls", "options")
_TLS_FILES = ("ca_file", "cert", "key")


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
    wait = config.get("wait", 900 if kind in QUEUES else 60)
    need(type(wait) in (int, float) and wait > 0, "needs a number of seconds for `wait`")
    if kind in QUEUES:
        named = {"interface", "host"} & {*options, *options.get("scheduler_options", {})}
        need(named, "must name the `interface` on which compute nodes reach this machine")
    if tls is not None:
        need(isinstance(tls, dict) and set(tls) == set(_TLS_FILES), "needs ca_file, cert and key under `tls`")
        tls = {name: str((path.parent / Path(str(tls[name])).expanduser()).absolute()) for name in tls}
        for name in tls.values():
            need(os.path.isfile(name), f"names the TLS file {name}, which does not exist")
    return Spec(file, kind, workers, wait, tls, options)
