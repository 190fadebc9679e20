"""The matrix and solve stages: from the weighted matrix to Σ and T."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lsa_dask.blocks import tall
from lsa_dask.blocks.operator import Operator
from lsa_dask.blocks.tall import Tall
from lsa_dask.blocks.tiles import is_wide
from lsa_dask.errors import InputError
from lsa_dask.linalg.svd import Checkpoints, Guess, truncated_svd
from lsa_dask.matrix import tiling
from lsa_dask.matrix.weighted import WeightedMatrix
from lsa_dask.matrix.windows import tile_windows
from lsa_dask.runtime import Node, task
from lsa_dask.settings import Settings

_SHARES = {"low": 2 / 3, "medium": 5 / 6}
_NOISE = 1e-12


@dataclass(frozen=True)
class Factors:
    """`axes` is T, up to signs, with a kept chunk for each partition of the vocabulary, as `means` has."""

    sigma: np.ndarray
    axes: Tall
    means: Sequence[Node] | None
    variance: float  # ‖A‖²_F, after any centring
    residuals: np.ndarray
    computed: np.ndarray  # all singular values, before --resolution
    convergence: dict[str, object]


def by_documents(matrix: WeightedMatrix, settings: Settings) -> bool:
    """Whether the solver's basis has a row for each document, and not for each term."""
    return not settings.window and is_wide(matrix.n_rows, matrix.vocabulary.n_terms)


def factor(
    matrix: WeightedMatrix,
    settings: Settings,
    guess: Guess | None,
    checkpoints: Checkpoints,
    n_kept: int | None = None,
) -> Factors:
    """`n_kept` overrides --resolution."""
    runtime, transposed = matrix.runtime, by_documents(matrix, settings)
    means: Sequence[Node] | None = None
    variance = 0.0

    def build(dtype: np.dtype) -> Operator:
        nonlocal means, variance
        with runtime.stage("matrix"):
            if settings.window:
                tiles = tile_windows(matrix, dtype, settings.window, settings.window_weight)
            elif transposed:
                tiles = tiling.tile_terms(matrix, dtype, settings.center, settings.k)
            else:
                tiles = tiling.tile_documents(matrix, dtype, settings.center)
            means, variance = tiles.means, tiles.squares
            if means:
                variance -= matrix.n_documents * sum(runtime.compute([task(np.dot, m, m) for m in means]))
            if dtype == np.float64 or _suits_float32(tiles.squares, variance):
                if variance <= _NOISE * tiles.squares:
                    raise InputError(_why_zero(settings, centred_away=tiles.squares > 0))
                return tiles.operator
        del tiles
        return build(np.dtype(np.float64))

    svd = truncated_svd(
        build, matrix.vocabulary.n_cells, settings.k, settings.tol, settings.seed, guess, checkpoints
    )
    k = min(n_kept or at_resolution(svd.values, settings.resolution), len(svd.values))
    with runtime.stage("axes"):
        axes = tall.rechunk(svd.left() if transposed else svd.right, matrix.vocabulary.bounds)
        axes = axes.map(_stored_precision, k, width=k)
        spent = [*svd.right.chunks, *(tile.node for tile in svd.operator.tiles)]
        axes = axes.with_chunks(runtime.persist(axes.chunks, spent))
    convergence = {
        "converged": svd.error <= settings.tol,
        "passes": svd.passes,
        "tol": settings.tol,
        "error": svd.error,
        "residual": float(svd.residuals.max()),
        "precision": svd.operator.dtype.name,
        "block": svd.width,
        "matrix_bytes": svd.operator.nbytes,
        "streamed_bytes": 0 if svd.operator.resident else svd.operator.reads * svd.operator.nbytes,
        "side": "documents" if transposed else "terms",
    }
    return Factors(svd.values[:k], axes, means, variance, svd.residuals[:k], svd.values, convergence)


def at_resolution(sigma: np.ndarray, resolution: str) -> int:
    """The most dimensions whose share of Σσ² is within the resolution's, and at least two."""
    if resolution == "high":
        return len(sigma)
    shares = np.cumsum(sigma**2) / (sigma**2).sum()
    return min(len(sigma), max(2, int((shares <= _SHARES[resolution] + _NOISE).sum())))


def _suits_float32(squares: float, variance: float) -> bool:
    """The solver's sums reach σ⁴, and centring must leave more than the rounding of what it takes away."""
    return squares < 1e18 and variance > max(1e-6, 1e-8 * squares)


def _stored_precision(axes: np.ndarray, k: int) -> np.ndarray:
    axes = axes[:, :k]
    if axes.dtype == np.float64:
        # What lies outside the space must be zero: scaled to unit length, noise would point somewhere.
        axes = np.where(np.abs(axes) < _NOISE, 0, axes)
    return np.ascontiguousarray(axes, np.float32)


def _why_zero(settings: Settings, centred_away: bool) -> str:
    if centred_away:
        return "All documents have the same weighted terms, so --center leaves nothing to factor. Drop it."
    if settings.window:
        return (
            f"No two kept terms stand within --window {settings.window} of each other more often than by "
            "chance. Add text, lower --min-df, or use --window-weight raw."
        )
    return (
        f"Every term has the weight 0 under --global-weight {settings.global_weight}, because each is spread "
        "evenly over all documents. Add documents that differ, or use --global-weight none."
    )
