"""One block Krylov space of M = XᵀX: how it grows by a pass, and how it restarts when full."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lsa_dask.blocks import tall
from lsa_dask.blocks.operator import Operator
from lsa_dask.blocks.tall import Tall
from lsa_dask.linalg.tsqr import orthonormalise
from lsa_dask.runtime import constant


class Ritz(NamedTuple):
    """The best eigenpairs of M within the basis, largest first, and the norms of their residuals."""

    values: np.ndarray
    vectors: np.ndarray
    residuals: np.ndarray


@dataclass(frozen=True)
class Krylov:
    """M · basis = basis · projected + frontier · coupling, with [basis, frontier] orthonormal.

    Only the basis's last block is coupled to the frontier. `steps` holds, for each pass, the coefficients of
    M · frontier in [basis, frontier, next frontier], and for each restart, the vectors that it kept. `drift`
    estimates how far rounding has turned the last block and the frontier towards the rest of the basis.
    """

    basis: Sequence[Tall]
    frontier: Tall
    projected: np.ndarray
    coupling: np.ndarray
    passes: int = 0
    steps: Sequence[tuple[str, np.ndarray]] = ()
    drift: tuple[float, float] = (0.0, 0.0)

    @property
    def size(self) -> int:
        return len(self.projected)

    def ritz(self) -> Ritz:
        values, vectors = np.linalg.eigh(self.projected)
        values, vectors = values[::-1], vectors[:, ::-1]
        residuals = np.linalg.norm(self.coupling @ vectors[-self.coupling.shape[1] :], axis=0)
        return Ritz(values, vectors, residuals)


def begin(operator: Operator, start: Tall, seed: Sequence[int]) -> Krylov:
    frontier = orthonormalise(operator.runtime, start, [], operator.dtype, seed).q
    return Krylov([], frontier, np.zeros((0, 0)), np.zeros((start.width, 0)))


def whole_space(operator: Operator, bounds: Sequence[int]) -> Krylov:
    """For a short side so short that one pass can project all of M."""
    everything = tall.identity(bounds, operator.dtype)
    gram = np.vstack(operator.runtime.compute(operator.gram(everything).chunks), dtype=np.float64)
    return Krylov([everything], everything, (gram + gram.T) / 2, np.zeros((1, len(gram))), passes=1)


def grow(operator: Operator, space: Krylov, seed: Sequence[int], most_drift: float) -> Krylov:
    """One pass over the matrix.

    But for rounding, the image of the frontier is orthogonal to all but the last two blocks. So the costly
    sweep over the whole basis waits until the drift would pass `most_drift`: Simon's partial
    reorthogonalisation. A restart turns the drift into an error of the kept vectors, which this estimate
    cannot follow, so from then on every pass sweeps.
    """
    basis, width = [*space.basis, space.frontier], space.frontier.width
    eps, stray, safe_length = float(np.finfo(operator.dtype).eps), 0.0, None
    if space.basis and all(kind == "pass" for kind, _ in space.steps):
        lengths = np.linalg.svd(space.coupling, compute_uv=False)
        # The image's part in far blocks.
        stray = _largest_value(space) * (eps + space.drift[1]) + lengths[0] * space.drift[0]
        safe_length = stray / most_drift if stray < most_drift * lengths[-1] else None
    frontier, coupling, column, swept = orthonormalise(
        operator.runtime,
        operator.gram(space.frontier),
        basis,
        operator.dtype,
        [*seed, space.passes],
        n_near=min(2, len(basis)),
        noise_level=eps * float(space.projected.diagonal().max(initial=0)),
        safe_length=safe_length,
    )
    projected = np.pad(space.projected, (0, width))
    projected[:, -width:] = column
    projected[-width:] = column.T
    steps = [*space.steps, ("pass", np.vstack([column, coupling]))]
    drift = space.drift[1], 0.0 if swept else stray / float(np.linalg.norm(coupling, -2))
    return Krylov(basis, frontier, projected, coupling, space.passes + 1, steps, drift)


def _largest_value(space: Krylov) -> float:
    """About the largest Ritz value, by power iteration: all of them would cost as much as a small pass."""
    vector, value = np.random.default_rng(0).standard_normal(space.size), 0.0
    for _ in range(16):
        vector = space.projected @ (vector / (np.linalg.norm(vector) or 1))
        value = float(np.linalg.norm(vector))
    return value


def restart(operator: Operator, space: Krylov, ritz: Ritz, n_kept: int) -> Krylov:
    """Shrink the basis to its best Ritz vectors. The frontier stays, so little progress is lost."""
    vectors = np.ascontiguousarray(ritz.vectors[:, :n_kept])
    return replace(
        space,
        basis=[collapse(operator, space, vectors)],
        projected=np.diag(ritz.values[:n_kept]),
        coupling=space.coupling @ vectors[-space.coupling.shape[1] :],
        steps=[*space.steps, ("restart", vectors)],
    )


def collapse(operator: Operator, space: Krylov, vectors: np.ndarray) -> Tall:
    """basis · vectors. This uses up the basis."""
    result = tall.combine(space.basis, constant(vectors), vectors.shape[1])
    spent = [chunk for block in space.basis for chunk in block.chunks]
    return result.with_chunks(operator.runtime.persist(result.chunks, spent))


def amplification(space: Krylov, value: float) -> float:
    """How much the passes so far have magnified, in the frontier, an eigenvector of M with this eigenvalue.

    An eigenvector's components in successive blocks obey the same recurrence as the blocks, so its growth
    can be followed without knowing it.
    """
    width = space.frontier.width
    in_basis, in_frontier = np.zeros((width, 0)), np.eye(width)
    for kind, step in space.steps:
        if kind == "restart":
            in_basis = in_basis @ step
            continue
        in_basis = np.hstack([in_basis, in_frontier])
        left, lengths, right = np.linalg.svd(step[-width:])
        lengths = np.maximum(lengths, value * 1e-12)  # an exhausted direction leaves nowhere to hide
        in_frontier = (value * in_frontier - in_basis @ step[:-width]) @ (right.T / lengths) @ left.T
        if np.linalg.norm(in_frontier) > 1e30:
            break
    return float(np.linalg.norm(in_frontier))
