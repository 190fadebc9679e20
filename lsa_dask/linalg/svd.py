"""The truncated SVD by randomized block Krylov iteration: block Lanczos on XᵀX, with thick restarts."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from lsa_dask.blocks import tall
from lsa_dask.blocks.operator import Operator
from lsa_dask.blocks.tall import Tall
from lsa_dask.linalg import krylov, stopping
from lsa_dask.linalg.krylov import Krylov, Ritz
from lsa_dask.runtime import Runtime

MOST_PASSES = 1000
_STALLED_PASSES = 200  # more than the usual ones
_FEW_CELLS = 100_000  # below this, float64 costs nothing worth saving
_RITZ_BYTES = 32  # for each entry of the projected matrix: itself, its eigenvectors and LAPACK's workspace

Guess = Callable[[Operator, int], Tall]  # that many columns near the answer, each of about unit length


class Checkpoints(Protocol):
    """Where a long solve leaves its progress. `name` tells the attempts of one solve apart."""

    def load(self, name: str) -> Krylov | None: ...

    def save(self, name: str, space: Krylov) -> None: ...


class Shape(NamedTuple):
    """Columns in a block, in a full basis, and in one just restarted."""

    width: int
    capacity: int
    n_kept: int


@dataclass(frozen=True)
class Svd:
    """X ≈ left · diag(values) · rightᵀ. There are fewer than k values if X's rank is lower."""

    operator: Operator
    values: np.ndarray
    right: Tall
    residuals: np.ndarray  # ‖XᵀX v − σ² v‖ / σ²
    error: float  # estimated, relative, of the worst value
    passes: int
    width: int

    def left(self) -> Tall:
        """A graph of the left vectors, with a chunk for each tile."""
        return self.operator.multiply(self.right.map(np.divide, self.values.astype(self.operator.dtype)))


def truncated_svd(
    build: Callable[[np.dtype], Operator],
    n_cells: int,
    k: int,
    tol: float,
    seed: int,
    guess: Guess | None = None,
    checkpoints: Checkpoints | None = None,
) -> Svd:
    """The k leading singular triplets, each value within `tol`. `build` makes X in a given precision."""
    operator = build(first_precision(n_cells, tol))
    k = min(k, operator.n_columns)
    width, passes = block_width(k, operator.resident, operator.widest), 0
    wide, runtime = max(64, 16 * math.ceil(k / 16)), operator.runtime
    affordable = _ritz_bytes(operator, shape_for(k, wide, runtime.task_memory)) <= runtime.budget.task
    while True:
        with runtime.stage("solve", count_tasks=False):
            shape = shape_for(k, width, runtime.task_memory)
            # Narrow blocks crawl through a cluster of values that is wider than they are.
            gives_way = width < wide and affordable
            most_passes = usual_passes(k, width, tol) + _STALLED_PASSES if gives_way else MOST_PASSES
            space, ritz = _iterate(operator, k, shape, tol, most_passes, seed, guess, checkpoints)
            passes += space.passes
            rounding = stopping.rounding_errors(ritz, k, operator.dtype)
            n = stopping.rank(ritz, k)
            if operator.dtype == np.float64 or rounding.max() <= tol / 2:
                stalled = gives_way and space.passes >= most_passes
                unsure = stalled or stopping.may_miss_copies(ritz.values[:n], width, tol)
                if not unsure or width >= wide or space.size == operator.n_columns:
                    values, errors = ritz.values[:n], stopping.estimated_errors(ritz, k, width) + rounding
                    right = krylov.collapse(operator, space, np.ascontiguousarray(ritz.vectors[:, :n]))
                    residuals, error = ritz.residuals[:n] / values, float(errors[:n].max(initial=0))
                    return Svd(
                        operator, np.sqrt(values), right, residuals, error, passes, space.frontier.width
                    )
                width = wide
                del space  # or its basis would be kept throughout the next attempt
                continue
        del operator, space
        operator = build(np.dtype(np.float64))


def first_precision(n_cells: int, tol: float) -> np.dtype:
    return np.dtype(np.float64 if tol < 1e-4 or n_cells < _FEW_CELLS else np.float32)


def block_width(k: int, resident: bool, widest: int) -> int:
    """Narrow blocks need the least arithmetic, and wide ones the fewest reads of a matrix that is on disk."""
    narrow, wide = 16 if k <= 128 else 32 if k <= 512 else 64, min(128, 32 * math.ceil(1.25 * k / 32))
    return min(narrow if resident else wide, max(widest, 16))


def shape_for(k: int, width: int, task_memory: int) -> Shape:
    """Room for about half the passes that text takes: twice the memory would save a fifth of the time."""
    n_kept = k + max(32, k // 4, width)  # the error estimates look a block past k
    roomy = min(n_kept + max(k, 6 * width), math.isqrt(task_memory // _RITZ_BYTES))
    return Shape(width, max(roomy, n_kept + 3 * width), n_kept)


def usual_passes(k: int, width: int, tol: float) -> int:
    """For text, as measured. It does not depend on the corpus's size."""
    return round((4.5 + 3.1 * k / width) * (math.log10(1 / tol) / 3) ** 0.4)


def basis_bounds(runtime: Runtime, n_rows: int, shape: Shape, dtype: np.dtype) -> list[int]:
    """Chunks such that one task can restart its share of the basis, and every thread has a share."""
    # Three times over, since the peak comes in a restart, with the running tasks' results beside the basis.
    nbytes = 3 * n_rows * (shape.capacity + shape.n_kept) * dtype.itemsize
    # Past a few dozen chunks, scheduling them takes longer than their arithmetic.
    busy = min(runtime.threads, max(1, n_rows // 4096), 32)
    return tall.even_bounds(n_rows, busy * math.ceil(nbytes / runtime.piece_bytes / busy))


def _ritz_bytes(operator: Operator, shape: Shape) -> int:
    return _RITZ_BYTES * min(operator.n_columns, shape.capacity) ** 2


def _iterate(
    operator: Operator,
    k: int,
    shape: Shape,
    tol: float,
    most_passes: int,
    seed: int,
    guess: Guess | None,
    checkpoints: Checkpoints | None,
) -> tuple[Krylov, Ritz]:
    runtime, n, dtype, width = operator.runtime, operator.n_columns, operator.dtype, shape.width
    runtime.budget.require(_ritz_bytes(operator, shape), f"{k:,} dimensions", "lower -k")
    bounds = basis_bounds(runtime, n, shape, dtype)
    if n <= shape.capacity + width:
        space = krylov.whole_space(operator, bounds)
        return space, space.ritz()

    most_drift = min(tol / 10, 1e-4, float(np.finfo(dtype).eps) ** 0.5)
    name = f"{dtype.name}-{width}"
    resumed = checkpoints.load(name) if checkpoints else None
    space = resumed or krylov.begin(operator, _start(operator, bounds, width, seed, guess), [seed, 1])
    while True:
        detail, n_passes = "", 1
        if space.size >= k + width:
            ritz = space.ritz()
            errors = stopping.estimated_errors(ritz, k, width)
            rounding = stopping.rounding_errors(ritz, k, dtype)
            detail = f", error {min(errors.max(), 1):.1e} for {tol:.1e}"
            tols = np.maximum(tol - rounding, rounding)
            done = (errors <= tols).all()
            if done and (last := stopping.rank(ritz, k) - 1) >= 0:
                share = (2 * n if guess else n) ** -0.5
                done = stopping.has_exposed(space, ritz.values[last] * (1 + 2 * tols[last]), share)
            if done or space.passes >= most_passes:
                return space, ritz
            if space.size + width > shape.capacity:
                space = krylov.restart(operator, space, ritz, shape.n_kept)
            n_passes = min(
                stopping.passes_to_wait(errors / tols, k, width), (shape.capacity - space.size) // width
            )
        for _ in range(n_passes):
            runtime.progress.update(space.passes, None, f"pass {space.passes}{detail}")
            space = krylov.grow(operator, space, [seed, 2], most_drift)
        if checkpoints:
            checkpoints.save(name, space)


def _start(operator: Operator, bounds: list[int], width: int, seed: int, guess: Guess | None) -> Tall:
    start = tall.noise(bounds, width, operator.dtype, [seed, 0])
    if guess is None:
        return start
    return tall.subtract(start, [tall.rechunk(guess(operator, width), bounds)], np.eye(width))
