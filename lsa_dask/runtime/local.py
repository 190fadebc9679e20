"""Dask's threaded scheduler: kernels release the GIL, blocks are shared, and nothing listens on a port."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import dask.threaded
import psutil
from dask.system import CPU_COUNT

from lsa_dask.runtime import process
from lsa_dask.runtime.base import Runtime
from lsa_dask.runtime.budget import Budget, affordable_threads
from lsa_dask.runtime.graph import Node, to_dask
from lsa_dask.runtime.progress import Progress
from lsa_dask.runtime.spill import Spill, fetch
from lsa_dask.settings import Settings


class LocalRuntime(Runtime):
    reach = math.inf  # spilled values stream from disk

    def __init__(self, budget: Budget, progress: Progress, pool: ThreadPoolExecutor, spill: Spill) -> None:
        super().__init__(budget, progress)
        self._pool, self.spill = pool, spill
        # Tasks are cheap here, and small ones keep the peak low.
        self.piece_bytes = min(budget.task, 160 << 20)

    def pin(self, nodes: Sequence[Node], nbytes: int) -> bool:
        if fits := super().pin(nodes, nbytes):
            for node in nodes:
                self.spill.pin(node.kept)
        return fits

    def run(
        self, keep: Sequence[Node], get: Sequence[Node], spent: Iterable[Node] = ()
    ) -> tuple[list[Node], list[Any]]:
        nodes = [*keep, *get]
        graph, kept = to_dask(nodes, self.spill.keep)
        total, done = len(graph), itertools.count(1)
        cache = {node.key: node.kept for node in kept}  # Dask drops an entry after its last use
        for node in spent:
            node.kept = None
        after_task = (None, None, None, lambda *_: self._report(next(done), total), None)
        keys = [node.key for node in nodes]
        held = dask.threaded.get(graph, keys, cache=cache, pool=self._pool, callbacks=[after_task])
        persisted = [Node(node.key, kept=value) for node, value in zip(keep, held, strict=False)]
        return persisted, [fetch(value) for value in held[len(keep) :]]


def default_memory() -> int:
    """Half of what the machine has. What is free would make the plan, and so the last digits, vary."""
    return min(psutil.virtual_memory().total, process.container_memory()) // 2


@contextmanager
def local_runtime(settings: Settings, progress: Progress, scratch: str | None) -> Iterator[LocalRuntime]:
    memory = settings.memory or default_memory()
    threads = settings.workers or min(CPU_COUNT, affordable_threads(memory))
    budget = Budget(memory, threads, threads)
    pool = ThreadPoolExecutor(threads, thread_name_prefix="lsa-dask")
    spill = Spill(budget.kept, settings.work_dir or scratch)
    wait = True
    try:
        with process.tuned(budget.task):
            yield LocalRuntime(budget, progress, pool, spill)
    except (KeyboardInterrupt, SystemExit):
        wait = False
        raise
    finally:
        # After an error, running tasks must end before the caller removes what they write.
        pool.shutdown(wait=wait, cancel_futures=True)
        spill.close()
