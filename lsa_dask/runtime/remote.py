"""dask.distributed: workers keep results, spill them, and recompute those of a worker that dies."""

import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import dask.order
import distributed
from dask.core import get_dependencies

from lsa_dask.errors import LsaError
from lsa_dask.runtime import cluster, process
from lsa_dask.runtime.base import Runtime
from lsa_dask.runtime.budget import Budget
from lsa_dask.runtime.graph import Node, to_dask
from lsa_dask.runtime.preflight import check_workers
from lsa_dask.runtime.progress import Progress
from lsa_dask.settings import Settings
from lsa_dask.storage import Location

_TASKS_PER_GRAPH = 2000  # keeps a graph far below the size at which Dask warns
_UNLIMITED_WORKER = 4 << 30


class ClusterRuntime(Runtime):
    def __init__(self, budget: Budget, progress: Progress, client: distributed.Client) -> None:
        super().__init__(budget, progress)
        self.client = client
        self.reach = budget.task  # a worker holds all of a task's inputs while it runs
        self.piece_bytes = min(budget.task, 1 << 30)  # each task costs a millisecond or two in messages

    def run(
        self, keep: Sequence[Node], get: Sequence[Node], spent: Iterable[Node] = ()
    ) -> tuple[list[Node], list[Any]]:
        futures = self._submit([*keep, *get])
        for node in spent:
            node.kept = None
        try:
            self._wait(futures)
            values = self.client.gather(futures[len(keep) :])
        except distributed.KilledWorker as error:
            raise LsaError(
                f"Workers keep dying in the task {error.task}. They may lack memory: lower --memory or "
                "--shard-size, and see their logs."
            ) from None
        return [Node(node.key, kept=future) for node, future in zip(keep, futures, strict=False)], values

    def check_access(self, readable: Sequence[Location], writable: Sequence[Location]) -> None:
        check_workers(self.client, readable, writable)

    def _submit(self, nodes: Sequence[Node]) -> list[distributed.Future]:
        """A large graph goes in slices, in the order that Dask would run it."""
        graph, kept = to_dask(nodes, None)
        futures, wanted = {node.key: node.kept for node in kept}, {node.key for node in nodes}
        slices = [list(graph)]
        if len(graph) > _TASKS_PER_GRAPH:
            ordered = sorted(graph, key=dask.order.order(graph).__getitem__)
            slices = [ordered[i : i + _TASKS_PER_GRAPH] for i in range(0, len(ordered), _TASKS_PER_GRAPH)]
            for keys in slices:
                wanted |= {d for key in keys for d in get_dependencies(graph, key)}.difference(keys)
        for keys in slices:
            if outputs := [key for key in keys if key in wanted]:
                submitted = self.client.get({key: graph[key] for key in keys}, outputs, sync=False)
                futures |= zip(outputs, submitted, strict=True)
        return [futures[node.key] for node in nodes]

    def _wait(self, futures: Sequence[distributed.Future]) -> None:
        """Raise the first error at once, and give up on a cluster that has lost all its workers."""
        staffed, pending = time.monotonic(), list(futures)
        while pending := [future for future in pending if future.status != "finished"]:
            for future in pending:
                if future.status in ("error", "cancelled"):
                    future.result()
            self._report(len(futures) - len(pending), len(futures))
            try:
                with self.client.as_current():
                    distributed.wait(pending[-16:], timeout=0.5)
            except TimeoutError:
                if self.client.nthreads():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > cluster.NO_WORKERS_SECONDS:
                    raise LsaError(
                        "The cluster has lost all its workers. Start some and run the job again: it resumes."
                    ) from None
        self._report(len(futures), len(futures))


class _Tuning(distributed.WorkerPlugin):
    """Sets workers up as a local job sets up its own process, including those that join later."""

    def __init__(self, task_memory: int) -> None:
        self.task_memory = task_memory

    def setup(self, worker: distributed.Worker) -> None:
        self.undo = ExitStack()
        self.undo.enter_context(process.tuned(self.task_memory))

    def teardown(self, worker: distributed.Worker) -> None:
        self.undo.close()


@contextmanager
def cluster_runtime(client: distributed.Client, settings: Settings, progress: Progress) -> Iterator[Runtime]:
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    smallest = min(worker["memory_limit"] or _UNLIMITED_WORKER for worker in workers)
    threads = [worker["nthreads"] for worker in workers]
    # Workers pause at 80% of their limit.
    budget = Budget(settings.memory or int(smallest * 0.8), max(threads), sum(threads))
    runtime, name = ClusterRuntime(budget, progress, client), f"lsa-dask-{uuid.uuid4().hex}"
    runtime.check_access([], [])  # the plugin is our code, so they must have it first
    with suppress(OSError):  # a worker that has just died
        client.register_plugin(_Tuning(budget.task), name)
    try:
        yield runtime
    finally:
        if client.status == "running":
            with suppress(OSError, ValueError):
                client.unregister_worker_plugin(name)
