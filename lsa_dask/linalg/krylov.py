"""One block Krylov space of M = XᵀX: how it grows by a pass, and how it restarts when full."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lsa_dask.blocks import tall
from lsa_dask.blocks.operator import Operator
from lsa_dask.blocks.tall import Tall
from lsa_dask.linalg.tsqr import orthonormalise
from lsa_dask.runtime import task


class Ritz(NamedTuple):
    """The best eigenpairs of M within the basis, largest first, and the norms of their residuals."""

    values: np.ndarray
    vectors: np.ndarray
    residuals: np.ndarray


@dataclass(frozen=True)
class Krylov:
    """M · basis = basis · projected + frontier · coupling, with [basis, frontier] orthonormal.

    Only the basis's last block is coupled to the frontier. `steps` holds, for each pass, the coefficients of
    M · frontier in [basis, frontier, next frontier], and for each restart, the vectors that it kept.
    """

    basis: Sequence[Tall]
    frontier: Tall
    projected: np.ndarray
    coupling: np.ndarray
    passes: int = 0
    steps: Sequence[tuple[str, np.ndarray]] = ()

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
    [gram] = operator.runtime.compute([tall.inner([everything], operator.gram(everything))])
    return Krylov([everything], everything, (gram + gram.T) / 2, np.zeros((1, len(gram))), passes=1)


def grow(operator: Operator, space: Krylov, seed: Sequence[int]) -> Krylov:
    """One pass over the matrix."""
    basis, width = [*space.basis, space.frontier], space.frontier.width
    noise_level = float(np.finfo(operator.dtype).eps * space.projected.diagonal().max(initial=0))
    image = operator.gram(space.frontier)
    frontier, coupling, column = orthonormalise(
        operator.runtime, image, basis, operator.dtype, [*seed, space.passes], min(2, len(basis)), noise_level
    )
    projected = np.pad(space.projected, (0, width))
    projected[:, -width:] = column
    projected[-width:] = column.T
    steps = [*space.steps, ("pass", np.vstack([column, coupling]))]
    return Krylov(basis, frontier, projected, coupling, space.passes + 1, steps)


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
    # As a task of its own, it travels once and not with every chunk's task.
    result = tall.combine(space.basis, task(np.asarray, vectors), vectors.shape[1])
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
