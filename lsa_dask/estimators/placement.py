"""Where a fit runs. It may itself be a task on a Dask worker, as in a distributed grid search."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from lsa_dask.runtime import Runtime, start
from lsa_dask.runtime.budget import LEAST_TASK, Budget
from lsa_dask.runtime.cluster import connect
from lsa_dask.settings import Settings

# Cells times components, below which a pass takes less time than handing it to threads.
_LITTLE_WORK = 1 << 22


@contextmanager
def running(settings: Settings, cells: int | None) -> Iterator[Runtime]:
    """A runtime for a matrix in this process, which has that many cells, or else for a Dask collection."""
    local, little = cells is not None, cells is not None and cells * max(settings.k, 16) <= _LITTLE_WORK
    with placed(settings, local) as settings, start(settings, little=little, local=local) as runtime:
        yield runtime


@contextmanager
def placed(settings: Settings, local: bool = False) -> Iterator[Settings]:
    """The settings to run with. `local` says that the job will not use a cluster, even if there is one."""
    worker = _worker()
    if worker is None:
        yield settings
    elif local or not _finds_cluster(settings):
        yield _share_of(worker, settings)
    else:
        from distributed import worker_client

        # Fits that held every thread while they waited for their own tasks would wait for ever.
        with worker_client():
            yield settings


def _worker() -> Any:
    if "distributed" not in sys.modules:
        return None
    from distributed import get_worker

    try:
        return get_worker()
    except ValueError:
        return None


def _finds_cluster(settings: Settings) -> bool:
    with connect(settings) as client:
        return client is not None


def _share_of(worker: Any, settings: Settings) -> Settings:
    """A task has one of the worker's threads, and that thread's part of its memory."""
    threads, memory = settings.workers or 1, settings.memory
    if not memory and (limit := worker.memory_manager.memory_limit):
        least = Budget(limit, threads, threads).memory_for(2 * LEAST_TASK)
        memory = max(int(0.8 * limit / worker.state.nthreads), least)  # workers pause at 80%
    return replace(settings, workers=threads, memory=memory)
