"""Runs graphs on the caller's thread, for work that takes less time than handing it to another."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from lsa_dask.runtime import process
from lsa_dask.runtime.base import Runtime
from lsa_dask.runtime.budget import Budget
from lsa_dask.runtime.graph import Node, Stream
from lsa_dask.runtime.local import default_memory
from lsa_dask.runtime.progress import Progress
from lsa_dask.settings import Settings


class InlineRuntime(Runtime):
    """Nothing is spilled, and values live until their graph is done."""

    reach = math.inf

    def __init__(self, memory: int) -> None:
        super().__init__(Budget(memory, 1, 1), Progress())
        self.piece_bytes = self.task_memory

    @contextmanager
    def stage(self, name: str, count_tasks: bool = True) -> Iterator[None]:
        """Too short to report, and too small to have memory to give back."""
        yield

    def run(
        self, keep: Sequence[Node], get: Sequence[Node], spent: Iterable[Node] = ()
    ) -> tuple[list[Node], list[Any]]:
        done: dict[Node, Any] = {}
        kept = [Node(node.key, kept=_value(node, done)) for node in keep]
        return kept, [_value(node, done) for node in get]


@contextmanager
def inline_runtime(settings: Settings) -> Iterator[InlineRuntime]:
    runtime = InlineRuntime(settings.memory or default_memory())
    with process.tuned(runtime.task_memory):
        yield runtime


def _value(arg: Any, done: dict[Node, Any]) -> Any:
    if isinstance(arg, Node):
        if arg not in done:
            done[arg] = arg.fn(*[_value(each, done) for each in arg.args]) if arg.fn else arg.kept
        return done[arg]
    if isinstance(arg, Stream):
        values, args = ([_value(each, done) for each in some] for some in (arg.nodes, arg.args))
        return [arg.fn(value, *args) for value in values] if arg.fn else values
    return arg
