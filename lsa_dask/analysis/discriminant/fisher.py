"""Fisher's discriminant from sums that add across partitions."""

from typing import NamedTuple

import numpy as np

_SLAB_ROWS = 512
# Below this share of the mean variance, a direction's scatter is rounding noise.
_SINGULAR = 1e-8
SHRINKAGE = 0.1


class Fisher(NamedTuple):
    """`means` are those of `classes` in the projection, where each class has unit variance."""

    classes: np.ndarray
    mean: np.ndarray
    axes: np.ndarray
    means: np.ndarray
    priors: np.ndarray
    ratios: np.ndarray
    shrunk: bool

    def project(self, rows: np.ndarray) -> np.ndarray:
        return rows.astype(np.float64) @ self.axes - self.mean @ self.axes

    def evidence(self, projected: np.ndarray) -> np.ndarray:
        """Each class's log posterior, up to a constant for the row."""
        return projected @ self.means.T + (np.log(self.priors) - np.sum(self.means**2, axis=1) / 2)

    def predict(self, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The class of each of those rows."""
        best = [self.evidence(self.project(vectors[rows[slab]])).argmax(axis=1) for slab in slabs(len(rows))]
        return self.classes[np.concatenate([np.zeros(0, np.int64), *best])]


def slabs(n_rows: int) -> list[slice]:
    return [slice(start, start + _SLAB_ROWS) for start in range(0, n_rows, _SLAB_ROWS)]


def sums_of(vectors: np.ndarray, rows: np.ndarray, codes: np.ndarray, n_classes: int) -> np.ndarray:
    """A row for each class with its sum and then its size, over k rows with Σ x xᵀ."""
    k = vectors.shape[1]
    sums, order = np.zeros((n_classes + k, k + 1)), np.argsort(codes, kind="stable")
    for slab in slabs(len(rows)):
        values = vectors[rows[order[slab]]].astype(np.float64)
        classes, places = np.unique(codes[order[slab]], return_inverse=True)
        sums[classes, :k] += (places == np.arange(len(classes))[:, None]) @ values
        sums[n_classes:, :k] += values.T @ values
    sums[:n_classes, k] = np.bincount(codes, minlength=n_classes)
    return sums


def sizes_in(sums: np.ndarray) -> np.ndarray:
    return sums[: len(sums) - sums.shape[1] + 1, -1].astype(np.int64)


def fit(sums: np.ndarray) -> Fisher:
    k, classes = sums.shape[1] - 1, np.flatnonzero(sizes_in(sums))
    sizes = sums[classes, k]
    means, priors, second = (
        sums[classes, :k] / sizes[:, None],
        sizes / sizes.sum(),
        sums[-k:, :k] / sizes.sum(),
    )
    mean = priors @ means
    scatter, directions = np.linalg.eigh(second - (means.T * priors) @ means)
    variance = max((np.trace(second) - mean @ mean) / k, 1e-6)
    # With too few rows, the directions in which no class varies are the most telling, and have no scale.
    shrunk = bool(scatter[0] < _SINGULAR * variance)
    whitening = directions / np.sqrt(scatter + shrunk * SHRINKAGE * variance)
    _, spread, between = np.linalg.svd(
        np.sqrt(priors)[:, None] * (means - mean) @ whitening, full_matrices=False
    )
    n_axes = max(1, min(len(classes) - 1, k))
    axes = whitening @ between[:n_axes].T
    projected = (means - mean) @ axes
    outermost = (np.abs(projected) >= np.abs(projected).max(axis=0) * (1 - 1e-5)).argmax(axis=0)
    signs = np.where(projected[outermost, np.arange(n_axes)] < 0, -1, 1)
    ratios = spread[:n_axes] ** 2 / max(np.sum(spread**2), 1e-300)
    return Fisher(classes, mean, axes * signs, projected * signs, priors, ratios, shrunk)
