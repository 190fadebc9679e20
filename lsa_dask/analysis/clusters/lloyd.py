"""Lloyd's iteration, over rows that one task holds or over chunks that a runtime keeps."""

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple, Protocol

import numpy as np

from lsa_dask.analysis.clusters import assign
from lsa_dask.blocks.tall import add
from lsa_dask.runtime import Node, Runtime, task, tree

MAX_PASSES = 300
#: Rows whose squared distance is smaller differ only by rounding.
SAME = 1e-9


class Points(Protocol):
    def reassign(self, centres: np.ndarray, slack: np.ndarray) -> np.ndarray:
        """What each cluster gains since the last call: sums, and counts in a last column."""

    def farthest(self, centres: np.ndarray) -> tuple[float, np.ndarray]: ...


class Held:
    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows
        self.assignment: assign.Assignment | None = None

    def reassign(self, centres: np.ndarray, slack: np.ndarray) -> np.ndarray:
        self.assignment, gains = assign.reassign(self.rows, self.assignment, centres, slack)
        return gains

    def farthest(self, centres: np.ndarray) -> tuple[float, np.ndarray]:
        return assign.farthest(self.rows, centres)


class Chunked:
    def __init__(self, runtime: Runtime, chunks: Sequence[Node]) -> None:
        self.runtime, self.chunks, self.passes = runtime, chunks, 0
        self.steps: Sequence[Node | None] = [None] * len(chunks)

    def reassign(self, centres: np.ndarray, slack: np.ndarray) -> np.ndarray:
        self.passes += 1
        self.runtime.progress.update(self.passes, None, f"pass {self.passes}")
        steps = [task(_step, *pair, centres, slack) for pair in zip(self.chunks, self.steps, strict=True)]
        self.steps, (total,) = self.runtime.run(steps, [tree(_add_gains, steps)])
        return total[1]

    def farthest(self, centres: np.ndarray) -> tuple[float, np.ndarray]:
        found = self.runtime.compute([task(assign.farthest, chunk, centres) for chunk in self.chunks])
        return max(found, key=itemgetter(0))


class Clustering(NamedTuple):
    """`sizes` are those of the rows nearest to each centre. Of two, the one with more `fit` is tighter."""

    centres: np.ndarray
    sizes: np.ndarray
    fit: float
    passes: int
    converged: bool


def lloyd(points: Points, centres: np.ndarray, tol: float, max_passes: int = MAX_PASSES) -> Clustering:
    """Stop once the centres' squared moves add up to `tol` of a coordinate's mean variance.

    An empty cluster restarts at the farthest row. If all rows sit on centres, it is dropped.
    """
    totals, slack, passes = np.zeros((len(centres), centres.shape[1] + 1)), np.zeros(0, np.float32), 0
    while True:
        passes += 1
        totals += points.reassign(centres, slack)
        sums, sizes = totals[:, :-1], totals[:, -1]
        filled = sizes > 0
        means = np.where(filled[:, None], sums / np.maximum(sizes, 1)[:, None], centres)
        restarted = False
        for empty in np.flatnonzero(~filled):
            distance, row = points.farthest(means[filled])
            if distance < SAME:
                break
            means[empty], filled[empty], restarted = row, True, True
        variance = (1 - np.sum((sums.sum(axis=0) / sizes.sum()) ** 2)) / centres.shape[1]
        settled = not restarted and np.sum((means - centres) ** 2) <= max(tol * variance, 1e-14)
        if settled or passes == max_passes:
            fit, kept = float(np.vdot(means, sums)), sizes > 0
            return Clustering(centres[kept], sizes[kept].astype(np.int64), fit, passes, bool(settled))
        centres, slack = means, assign.slack(centres, means)


Step = tuple[assign.Assignment | None, np.ndarray]


def _step(rows: np.ndarray, before: Step | None, centres: np.ndarray, slack: np.ndarray) -> Step:
    return assign.reassign(rows, before[0] if before else None, centres, slack)


def _add_gains(steps: list[Step]) -> Step:
    return None, add(gains for _, gains in steps)
