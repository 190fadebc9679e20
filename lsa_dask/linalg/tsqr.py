"""Orthonormalise a tall block against a basis, with a tall-skinny QR tree.

Each chunk is reduced to a small factor R with the same RᵀR. The factors meet in a tree of QR
decompositions (Demmel, Grigori, Hoemmen and Langou's TSQR), and the block is multiplied by the inverse of
the root. That is as fast as a matrix product, but exact only for a well-conditioned block, so it is
repeated until the block is one: once for most solver passes, twice for the first.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lsa_dask.blocks import tall
from lsa_dask.blocks.tall import Tall
from lsa_dask.errors import LsaError
from lsa_dask.runtime import Node, Runtime, task, tree

_WELL_CONDITIONED = 8.0
_MOST_ROUNDS = 12


class Factored(NamedTuple):
    """block = [basis] · coefficients + q · r, where q is orthonormal.

    If `swept`, q was made orthogonal to the whole basis, and otherwise to its near blocks alone.
    """

    q: Tall
    r: np.ndarray
    coefficients: np.ndarray
    swept: bool


class _Round(NamedTuple):
    r: np.ndarray
    inverse: np.ndarray
    n_null: int  # directions that held rounding noise only; they come last
    settled: bool


def orthonormalise(
    runtime: Runtime,
    block: Tall,
    basis: Sequence[Tall],
    dtype: np.dtype,
    seed: Sequence[int],
    n_near: int = 0,
    noise_level: float = 0.0,
    safe_length: float | None = None,
) -> Factored:
    """Directions that the block lacks are filled at random, with zero rows in r.

    Most of the block is expected to lie in the last `n_near` blocks of the basis. Taking that part out first
    lets one sweep over the whole basis be enough. Directions shorter than `noise_level` count as lacking.
    That sweep is left out if no direction is shorter than `safe_length`.
    """
    r = np.eye(block.width)
    coefficients = np.zeros((sum(each.width for each in basis), block.width))
    sweeps = [blocks for blocks in (basis[len(basis) - n_near :], basis) if blocks]
    if safe_length is not None:
        sweeps = sweeps[:1]
    for attempt in range(_MOST_ROUNDS):
        removed: list[Node] = []
        for blocks in sweeps:
            removed.append(tall.inner(blocks, block))
            block = tall.subtract(block, blocks, removed[-1])
        root = tree(_merge_factors, [task(_factor_leaf, chunk) for chunk in block.chunks])
        plan = task(_plan_round, root, removed[-1] if removed else None, dtype, noise_level, safe_length)
        block = block.map(_apply_round, plan)
        chunks, (outcome, *parts) = runtime.run(block.chunks, [plan, *removed])
        block = block.with_chunks(chunks)
        for part in parts:
            coefficients[-len(part) :] += part @ r
        r = outcome.r @ r
        if outcome.settled:
            return Factored(block, r, coefficients, swept=safe_length is None)
        if outcome.n_null:
            fill = tall.noise(block.bounds, outcome.n_null, dtype, [*seed, attempt])
            block = tall.subtract(block, [fill], np.eye(block.width)[-outcome.n_null :])
        sweeps, noise_level, safe_length = [basis] if basis else [], 0.0, None
    raise LsaError("The solver could not orthonormalise its basis. Try another --seed.")


def _factor_leaf(chunk: np.ndarray) -> np.ndarray:
    """A square root of the Gram matrix. Unlike Cholesky's, it exists for short and rank-deficient chunks."""
    values, vectors = np.linalg.eigh(tall.transposed_times(chunk, chunk))
    return np.sqrt(np.maximum(values, 0))[:, None] * vectors.T


def _merge_factors(factors: list[np.ndarray]) -> np.ndarray:
    return np.asarray(np.linalg.qr(np.vstack(factors), mode="r"))


def _plan_round(
    root: np.ndarray,
    removed: np.ndarray | None,
    dtype: np.dtype,
    noise_level: float,
    safe_length: float | None,
) -> _Round:
    _, lengths, directions = np.linalg.svd(root)
    cancelled = 0.0 if removed is None else float(np.linalg.norm(removed, 2))
    eps = float(np.finfo(dtype).eps)
    # The leaves squared the lengths, so shorter ones than this are known only to be short.
    lengths = np.maximum(lengths, lengths[0] * 4 * eps**0.5)
    real = lengths > max(noise_level, eps * cancelled)
    scales = np.divide(1, lengths, out=np.zeros_like(lengths), where=real)
    least = max(lengths[0] / _WELL_CONDITIONED, cancelled if safe_length is None else safe_length)
    settled = real.all() and lengths[-1] > least
    r = (lengths * real)[:, None] * directions
    return _Round(r, directions.T * scales, int((~real).sum()), bool(settled))


def _apply_round(chunk: np.ndarray, plan: _Round) -> np.ndarray:
    return tall.times(chunk, plan.inverse)
