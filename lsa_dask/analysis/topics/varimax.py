"""Varimax with Kaiser's row normalisation. It sees the rows only through sums over them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lsa_dask.arrays import offsets_of
from lsa_dask.matrix.frame import unit

MAX_PASSES = 1000
#: Up to this many columns, one pass for all fourth moments (n⁴ of them) costs less than a pass for each step.
FEW_COLUMNS = 40
_ANGLE_TOL = 1e-5
_SLAB_BYTES = 128 << 10
_PAIR_ROWS = 2048
# A column of T has length 1, so a shorter row is rounding noise, which normalising would blow up.
_NO_LOADING = 1e-7


class Rotation(NamedTuple):
    matrix: np.ndarray
    passes: int
    converged: bool


def normalised(axes: np.ndarray) -> np.ndarray:
    rows, lengths = unit(axes)
    rows[lengths < _NO_LOADING] = 0
    return rows


def gram(rows: np.ndarray) -> np.ndarray:
    return sum((slab.T.astype(np.float64) @ slab for slab in _slabs(rows)), np.zeros((rows.shape[1],) * 2))


def moments(rows: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """With L the rotated rows and powers taken cell by cell: Lᵀ L³ and (L²)ᵀ L²."""
    sums, rotation = np.zeros((2, *rotation.shape)), rotation.astype(np.float32)
    for slab in _slabs(rows):
        loadings = slab @ rotation
        squares = loadings * loadings
        sums[0] += loadings.T @ (squares * loadings)
        sums[1] += squares.T @ squares
    return sums


def fourth_moments(rows: np.ndarray) -> np.ndarray:
    """Σ z zᵀ, where z has a row's products of two cells, in the order of `np.triu_indices`."""
    n = rows.shape[1]
    starts = offsets_of(np.arange(n, 0, -1))
    sums, pairs = np.zeros((starts[-1], starts[-1])), np.empty((starts[-1], _PAIR_ROWS), np.float32)
    for start in range(0, len(rows), _PAIR_ROWS):
        columns = rows[start : start + _PAIR_ROWS].T.copy()
        products = pairs[:, : columns.shape[1]]
        for a in range(n):
            np.multiply(columns[a], columns[a:], out=products[starts[a] : starts[a + 1]])
        sums += products @ products.T
    return sums


def turned(fourth: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """`moments` from `fourth_moments`, since a squared loading is linear in z."""
    a, b = np.triu_indices(n := len(rotation))
    squaring = rotation[a] * rotation[b] * np.where(a == b, 1, 2)[:, None]
    weighted = np.empty((n, n, n))  # Σ x xᵀ L², for each column of L
    weighted[a, b] = weighted[b, a] = by_pair = fourth @ squaring
    return np.stack([rotation.T @ np.einsum("abj,bj->aj", weighted, rotation), squaring.T @ by_pair])


def rotate(moments_at: Callable[[np.ndarray], np.ndarray], gram: np.ndarray, n_rows: int) -> Rotation:
    """The usual polar iteration finds the hill, and Kaiser's angles for all pairs at once climb it.

    The polar iteration alone crawls near the top, and stays put or cycles on symmetric data.
    """
    rotation = best = np.eye(len(gram))
    height, polar, step, angles = -np.inf, True, 1.0, np.zeros_like(gram)
    for passes in range(1, MAX_PASSES + 1):
        cubes, squares = moments_at(rotation) / n_rows
        cross = rotation.T @ gram @ rotation / n_rows
        criterion = np.trace(squares) - np.sum(np.diag(cross) ** 2)
        if not polar and criterion < height - 1e-6 * np.trace(squares):
            step /= 2
            rotation = best @ _nearest_rotation(np.eye(len(gram)) + step * np.tan(angles))
            continue
        gradient = cubes - cross * np.diag(cross)
        polar = polar and criterion > height + 1e-3 * abs(criterion)
        best, height = rotation, criterion
        if polar:
            rotation = best @ _nearest_rotation(gradient)
            continue
        before, angles = angles, _pair_angles(gradient, squares, cross)
        if np.abs(angles).max() < _ANGLE_TOL:
            return Rotation(best, passes, True)
        overshot = np.vdot(angles, before) < -0.5 * np.vdot(before, before)
        step = step * 0.7 if overshot else min(1.0, step * 1.2)
        rotation = best @ _nearest_rotation(np.eye(len(gram)) + step * np.tan(angles))
    return Rotation(best, MAX_PASSES, False)


def _pair_angles(gradient: np.ndarray, squares: np.ndarray, cross: np.ndarray) -> np.ndarray:
    """For each two columns, the turn that would be best if the others stood still."""
    fourth, second = np.diag(squares), np.diag(cross)
    sine = 4 * (gradient - gradient.T)
    cosine = fourth[:, None] + fourth - 6 * squares - (second[:, None] - second) ** 2 + 4 * cross**2
    matters = np.hypot(sine, cosine) > 1e-4 * (fourth[:, None] + fourth)
    angles = np.triu(np.where(matters, np.arctan2(sine, cosine) / 4, 0), 1)
    return angles - angles.T


def _nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix)
    return left @ right


def _slabs(rows: np.ndarray) -> list[np.ndarray]:
    step = max(256, _SLAB_BYTES // (4 * rows.shape[1]))
    return [rows[start : start + step] for start in range(0, len(rows), step)]
