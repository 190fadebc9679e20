"""The state of a process that runs our tasks."""

import ctypes
import platform
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import numpy  # noqa: F401  (threadpoolctl limits only a BLAS that is loaded)
import pyarrow as pa
from threadpoolctl import ThreadpoolController

from lsa_dask.runtime.scratch import scratch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_GLIBC = ctypes.CDLL(None) if sys.platform == "linux" and platform.libc_ver()[0] == "glibc" else None

_lock, _jobs, _undo = threading.Lock(), 0, ExitStack()


@contextmanager
def tuned(task_memory: int) -> Iterator[None]:
    """Sets the process up for tasks, until the last of its jobs has ended."""
    global _jobs
    with _lock:
        if (_jobs := _jobs + 1) == 1:
            _undo.enter_context(_tuning(task_memory))
    try:
        yield
    finally:
        with _lock:
            if (_jobs := _jobs - 1) == 0:
                _undo.close()


@contextmanager
def _tuning(task_memory: int) -> Iterator[None]:
    """Dask owns the cores, so BLAS gets one thread. And freed memory must really go, or no budget holds.

    Arrow's own allocator keeps hundreds of megabytes for later, and so does glibc once it has seen large
    blocks freed. Fresh pages are slow, though, so a thread keeps what a task can spare.
    """
    pool = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())
    spare = min(max(task_memory // 8, 24 << 20), 64 << 20)
    _map_blocks_from(spare // 4, keep=spare)
    scratch.largest = task_memory // 16
    try:
        with _one_blas_thread():
            yield
    finally:
        _map_blocks_from(32 << 20, keep=64 << 20)  # where glibc's own adjustment would have ended
        pa.set_memory_pool(pool)
        scratch.clear()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """May end on another thread than it began on.

    threadpoolctl ignores other threads until the one that set a limit leaves a `with`. So each change is made
    within one that has no library to restore.
    """
    nothing = _blas().select(user_api=[])
    with nothing.limit():
        limiter = _blas().limit(limits=1)
    try:
        yield
    finally:
        with nothing.limit():
            limiter.restore_original_limits()


@cache
def _blas() -> ThreadpoolController:
    """NumPy's is the one that tasks use. Finding it takes longer than a small job."""
    return ThreadpoolController().select(user_api="blas")


def _map_blocks_from(nbytes: int, keep: int) -> None:
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, nbytes)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, keep)


def release_memory() -> None:
    """Give the system the gaps that small blocks have left."""
    scratch.clear()
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def container_memory() -> int:
    """The control group's limit, which psutil does not see."""
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        path = Path("/sys/fs/cgroup", name)
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            return int(limit)
    return sys.maxsize
