"""The state of a process that runs our tasks."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy  # noqa: F401  (threadpoolctl limits only a BLAS that is loaded)
from threadpoolctl import threadpool_limits


@contextmanager
def tuned() -> Iterator[None]:
    """Dask owns the cores, so BLAS gets one thread in each task."""
    with threadpool_limits(1, user_api="blas"):
        yield


def container_memory() -> int:
    """The control group's limit, which psutil does not see."""
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        path = Path("/sys/fs/cgroup", name)
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            return int(limit)
    return sys.maxsize
