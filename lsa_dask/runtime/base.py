"""What graph builders may ask of a scheduler."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from lsa_dask.runtime.budget import LEAST_TASK, Budget
from lsa_dask.runtime.graph import Chain, Node, Stream, task
from lsa_dask.runtime.process import release_memory
from lsa_dask.runtime.progress import Progress
from lsa_dask.storage import Location


class Runtime(ABC):
    """Runs graphs, keeps their results, and times a job's stages."""

    #: Bytes of kept values that one task may take as streams.
    reach: float
    #: The memory that a task should take when work can be split at will.
    piece_bytes: int

    def __init__(self, budget: Budget, progress: Progress) -> None:
        budget.require(LEAST_TASK, "any job")
        self.budget, self.progress = budget, progress
        self.threads, self.memory, self.task_memory = budget.threads, budget.memory, budget.task
        self.timings: dict[str, float] = {}
        self._counting_tasks = False

    @abstractmethod
    def run(
        self, keep: Sequence[Node], get: Sequence[Node], spent: Iterable[Node] = ()
    ) -> tuple[list[Node], list[Any]]:
        """In one graph, persist `keep` and compute `get`.

        `spent` are kept nodes that no later graph will use. Each is freed as soon as this one is done
        with it, so that a stage's input and output are never both whole in memory.
        """

    def check_access(self, readable: Sequence[Location], writable: Sequence[Location]) -> None:  # noqa: B027
        """Fail early if tasks will not see these places as the driver does. Local threads always do."""

    def pin(self, nodes: Sequence[Node], nbytes: int) -> bool:
        """Whether these kept nodes, which will be used again and again, can stay in memory."""
        return self.budget.keeps(nbytes)

    def compute(self, nodes: Sequence[Node]) -> list[Any]:
        """Bring values to the driver. They must be small."""
        return self.run([], nodes)[1]

    def persist(self, nodes: Sequence[Node], spent: Iterable[Node] = ()) -> list[Node]:
        """Compute values and keep them for later graphs, as long as the returned nodes live."""
        return self.run(nodes, [], spent)[0]

    def pick(self, fn: Callable[..., Any], sources: Sequence[Node], *args: Any, nbytes: float) -> Stream:
        """A stream of `fn(source, *args)`, where `fn` takes a small part of sources that total `nbytes`.

        The consumer picks for itself if it can reach all sources. Otherwise other tasks do, each from as many
        sources as it can reach, and only the parts travel on.
        """
        if nbytes <= self.reach:
            return Stream(sources, fn, *args)
        step = max(1, int(len(sources) * self.reach / (2 * nbytes)))
        return Chain(
            task(list, Stream(sources[i : i + step], fn, *args)) for i in range(0, len(sources), step)
        )

    @contextmanager
    def stage(self, name: str, count_tasks: bool = True) -> Iterator[None]:
        """Time a stage. Its progress is its finished tasks, unless it reports its own."""
        started, self._counting_tasks = time.perf_counter(), count_tasks
        self.progress.begin(name)
        yield
        release_memory()
        seconds, self._counting_tasks = time.perf_counter() - started, False
        self.timings[name] = self.timings.get(name, 0) + seconds
        self.progress.end(seconds)

    def _report(self, done: int, total: int) -> None:
        if self._counting_tasks:
            self.progress.update(done, total)
