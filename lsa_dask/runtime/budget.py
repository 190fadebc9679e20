"""How a memory budget is shared between the interpreter, running tasks and kept results."""

import math
from dataclasses import dataclass

from lsa_dask.errors import InputError

# Python with NumPy, Arrow, Dask and numba's compiler, and what their allocators have not returned yet.
INTERPRETER = 330 << 20
_TASK_SHARE = 0.55
_KEPT_SHARE = 0.30
LEAST_TASK = 32 << 20


@dataclass(frozen=True)
class Budget:
    """`memory` is for one process that runs `process_threads` of the job's `threads`."""

    memory: int
    process_threads: int
    threads: int

    @property
    def task(self) -> int:
        """Bytes for one running task: its inputs, scratch space and result."""
        return int((self.memory - INTERPRETER) * _TASK_SHARE / self.process_threads)

    @property
    def kept(self) -> int:
        """Bytes of results that one process keeps in memory."""
        return int((self.memory - INTERPRETER) * _KEPT_SHARE)

    @property
    def processes(self) -> int:
        return max(1, self.threads // self.process_threads)

    def keeps(self, nbytes: int) -> bool:
        """Whether results of this size can stay in the processes' memory, with room for passing ones."""
        return nbytes <= 0.8 * self.kept * self.processes

    def memory_for(self, task_bytes: float) -> int:
        """The least budget that gives each task this much."""
        return math.ceil(INTERPRETER + max(task_bytes, LEAST_TASK) * self.process_threads / _TASK_SHARE)

    def require(self, task_bytes: float, what: str, remedy: str = "") -> None:
        """Refuse work whose single task cannot fit, and say which budget it needs."""
        if task_bytes <= self.task:
            return
        options = [f"raise --memory to {math.ceil(self.memory_for(task_bytes) / 5e7) * 50}MB"]
        options += ["use fewer --workers"] if self.process_threads > 1 else []
        options += [remedy] if remedy else []
        raise InputError(
            f"A memory budget of {self.memory / 1e6:,.0f}MB is too small for {what}: {', or '.join(options)}."
        )


def affordable_threads(memory: int) -> int:
    """More threads than this would leave each too little memory to work well."""
    return max(1, int((memory - INTERPRETER) * _TASK_SHARE) // (2 * LEAST_TASK))
