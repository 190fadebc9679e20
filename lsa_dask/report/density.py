"""How many of all the documents lie in each cell of a grid, for each pair of dimensions.

A page cannot hold the documents, but it can hold every pair's grid: counts are kept to within a factor of
two, and most cells are empty.
"""

import math
import zlib
from collections.abc import Sequence

import numpy as np

from lsa_dask.analysis.documents import PartRef, read_vectors
from lsa_dask.blocks.tall import add
from lsa_dask.jit import kernel
from lsa_dask.report.survey import Survey
from lsa_dask.runtime import Runtime, task, tree

Pair = tuple[int, int]

MOST_DIMENSIONS = 100
_FINE_DIMENSIONS, _FINE, _COARSE = 12, 96, 48
_LANES = 4
_SLAB_ROWS = 8192
_GROUP_ROWS = 100_000  # fewer would cost less to count than their grids cost to send


def pair_of(x: int, y: int, k: int) -> Pair:
    """A model of one dimension has that against itself, so that its counts lie on the diagonal."""
    return (min(x, y), max(x, y)) if k > 1 else (0, 0)


def all_pairs(k: int) -> list[Pair]:
    return [(i, j) for j in range(min(k, MOST_DIMENSIONS)) for i in range(j)] or [(0, 0)]


def grids(
    runtime: Runtime, refs: Sequence[PartRef], survey: Survey, pairs: Sequence[Pair]
) -> dict[Pair, bytes]:
    """For each pair, zlib of a square of bytes, with a row for each step from `low` to `high` of the first.

    A byte is the number of binary digits in its cell's count.
    """
    n_groups = min(runtime.threads, len(refs), math.ceil(sum(ref.rows for ref in refs) / _GROUP_ROWS))
    found: dict[Pair, bytes] = {}
    for bins in (_FINE, _COARSE):
        own = [pair for pair in pairs if (pair[1] < _FINE_DIMENSIONS) == (bins == _FINE)]
        step = max(1, runtime.task_memory // (5 * 4 * bins**2))  # a sum of two holds three
        for band in (own[start : start + step] for start in range(0, len(own), step)):
            arguments = np.array(band), bins, survey.low, survey.high
            counts = [task(_count, refs[i::n_groups], *arguments) for i in range(n_groups)]
            (packed,) = runtime.compute([task(_packed, tree(add, counts, fan_in=2))])
            found.update(zip(band, packed, strict=True))
    return found


def _count(
    refs: Sequence[PartRef], pairs: np.ndarray, bins: int, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    padded = np.concatenate([pairs, pairs[[0] * (-len(pairs) % _LANES)]])
    counts, used = np.zeros((len(padded), bins * bins), np.uint32), int(pairs.max()) + 1
    start = low[:used].astype(np.float32)
    scale = (bins / np.maximum(high - low, 1e-30))[:used].astype(np.float32)
    for ref in refs:
        values, has_terms = read_vectors(ref)
        for first in range(0, len(values), _SLAB_ROWS):
            rows = slice(first, first + _SLAB_ROWS)
            steps = np.clip((values[rows, :used][has_terms[rows]] - start) * scale, 0, bins - 1)
            _tally(steps.astype(np.uint8).T.copy(), padded, bins, counts)
        del values
    return counts[: len(pairs)]


def _packed(counts: np.ndarray) -> list[bytes]:
    return [zlib.compress(np.frexp(grid)[1].astype(np.uint8).tobytes(), 4) for grid in counts]


@kernel("counts")
def _tally(steps: np.ndarray, pairs: np.ndarray, bins: int, counts: np.ndarray) -> None:
    """Four grids at once: most rows fall in a few cells, and one grid would wait on its own last store."""
    width, one = np.uint32(bins), np.uint32(1)
    for p in range(0, len(pairs), _LANES):
        a, b, c, d = counts[p], counts[p + 1], counts[p + 2], counts[p + 3]
        ax, ay, bx, by = (
            steps[pairs[p, 0]],
            steps[pairs[p, 1]],
            steps[pairs[p + 1, 0]],
            steps[pairs[p + 1, 1]],
        )
        cx, cy = steps[pairs[p + 2, 0]], steps[pairs[p + 2, 1]]
        dx, dy = steps[pairs[p + 3, 0]], steps[pairs[p + 3, 1]]
        for row in range(steps.shape[1]):
            a[ax[row] * width + ay[row]] += one
            b[bx[row] * width + by[row]] += one
            c[cx[row] * width + cy[row]] += one
            d[dx[row] * width + dy[row]] += one
