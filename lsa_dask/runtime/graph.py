"""Lazy tasks, and their translation to a Dask graph.

`dask.delayed` would hash and search every argument and optimise every graph, which costs more than a
solver pass over a small corpus.
"""

import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from dask.delayed import Delayed
from dask.task_spec import Task, TaskRef

from lsa_dask.runtime.spill import fetch

_PROCESS = os.urandom(6).hex()  # two drivers may share a scheduler
_numbers = itertools.count()


@dataclass(slots=True, eq=False)
class Node:
    """A value that a task will compute or, once `fn` is None, one that a runtime keeps for us."""

    key: Any
    fn: Callable[..., Any] | None = None
    args: tuple[Any, ...] = ()
    kept: Any = None


class Stream:
    """An argument that arrives as an iterable of the nodes' values, each passed through `fn(value, *args)`.

    Spilled values load one at a time, so a task may stream more than its memory holds.
    """

    def __init__(self, nodes: Iterable[Node], fn: Callable[..., Any] | None = None, *args: Any) -> None:
        self.nodes, self.fn, self.args = list(nodes), fn, args


class Chain(Stream):
    """A stream of the items of the nodes' values, which are lists."""


def task(fn: Callable[..., Any], *args: Any) -> Node:
    name = getattr(fn, "__name__", "task").strip("_<>")
    return Node((f"{name}-{_PROCESS}", next(_numbers)), fn, args)


def constant(value: Any) -> Node:
    """An argument of many tasks. As a task of its own, it travels once and not with each of them."""
    return task(_constant, value)


def tree(fn: Callable[[list[Any]], Any], nodes: Sequence[Node], fan_in: int = 8) -> Node:
    """Reduce with bounded fan-in and in a fixed order, so that sums repeat exactly."""
    while True:
        nodes = [task(_reduce, fn, Stream(nodes[i : i + fan_in])) for i in range(0, len(nodes), fan_in)]
        if len(nodes) == 1:
            return nodes[0]


def _constant(value: Any) -> Any:
    return value


def _reduce(fn: Callable[[list[Any]], Any], values: Iterable[Any]) -> Any:
    return fn(list(values))


def to_dask(nodes: Iterable[Node], keep: Callable[[Any], Any] | None) -> tuple[dict[Any, Any], list[Node]]:
    """The graph that computes `nodes`, and the kept nodes that it refers to. `keep` wraps each result.

    A node that is only ever a plain argument of one other runs within that one's task. Its value is then
    never stored, spilled or sent.
    """
    graph: dict[Any, Any] = {}
    kept: dict[Any, Node] = {}
    pending: list[Node | Delayed] = list(nodes)
    uses = _count_uses(pending)
    while pending:
        node = pending.pop()
        if node.key in graph or node.key in kept:
            continue
        if isinstance(node, Delayed):
            from dask.optimization import cull

            graph.update(cull(dict(node.__dask_graph__()), [node.key])[0])
        elif node.fn is None:
            kept[node.key] = node
        else:
            inputs: list[Node | Delayed] = []
            call = _Call(node.fn, [_slot(arg, inputs, uses) for arg in node.args], keep)
            graph[node.key] = Task(node.key, call, *[TaskRef(each.key) for each in inputs])
            pending += inputs
    return graph, list(kept.values())


def _count_uses(wanted: Sequence[Any]) -> Counter[Any]:
    uses: Counter[Any] = Counter()
    pending = list(wanted)
    while pending:
        arg = pending.pop()
        if isinstance(arg, Stream):
            pending += [*arg.nodes, *arg.args]
        elif isinstance(arg, Node):
            uses[arg.key] += 1
            pending += arg.args if uses[arg.key] == 1 else ()
    return uses


class _One(NamedTuple):
    position: int


class _Many(NamedTuple):
    positions: slice
    fn: Callable[..., Any] | None
    args: Sequence[Any]
    chained: bool


def _slot(arg: Any, inputs: list[Node | Delayed], uses: Counter[Any]) -> Any:
    """Move an argument's nodes to `inputs`, and say where they went."""
    first = len(inputs)
    if isinstance(arg, Node) and arg.fn and uses[arg.key] == 1:
        return _Call(arg.fn, [_slot(each, inputs, uses) for each in arg.args], None)
    if isinstance(arg, Node | Delayed):
        inputs.append(arg)
        return _One(first)
    if isinstance(arg, Stream):
        inputs += arg.nodes
        positions = slice(first, len(inputs))
        return _Many(positions, arg.fn, [_slot(each, inputs, uses) for each in arg.args], type(arg) is Chain)
    return arg


def _fill(slot: Any, values: Sequence[Any]) -> Any:
    if isinstance(slot, _One):
        return fetch(values[slot.position])
    if isinstance(slot, _Call):
        return slot(*values)
    if isinstance(slot, _Many):
        found = _Values(values[slot.positions], slot.fn, [_fill(each, values) for each in slot.args])
        return [item for items in found for item in items] if slot.chained else found
    return slot


@dataclass(slots=True)
class _Values:
    values: Sequence[Any]
    fn: Callable[..., Any] | None
    args: Sequence[Any]

    def __iter__(self) -> Iterator[Any]:
        for value in self.values:
            yield self.fn(fetch(value, whole=False), *self.args) if self.fn else fetch(value)


@dataclass(slots=True)
class _Call:
    fn: Callable[..., Any]
    slots: Sequence[Any]
    keep: Callable[[Any], Any] | None

    def __call__(self, *values: Any) -> Any:
        result = self.fn(*[_fill(slot, values) for slot in self.slots])
        return self.keep(result) if self.keep else result
