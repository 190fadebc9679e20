"""One chunk's share of a Lloyd step.

A row remembers by what margin its centre won. It is looked at again only once the centres have moved far
enough to use that margin up (Hamerly's bound), and only rows that change cluster change the sums.
"""

from typing import NamedTuple

import numpy as np

from lsa_dask.jit import kernel

_SLAB_BYTES = 512 << 10


class Assignment(NamedTuple):
    labels: np.ndarray
    margins: np.ndarray


def affinities(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """x·c − ‖c‖²/2, which is largest for the nearest centre."""
    products = points @ centres.astype(np.float32).T
    products -= offsets(centres).astype(np.float32)
    return products


def offsets(centres: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", centres, centres) / 2


def slack(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For each cluster, the most that a move of the centres takes from a margin, for rows of length ≤ 1."""
    shifts, lifts = np.linalg.norm(after - before, axis=1), offsets(before) - offsets(after)
    return (shifts - lifts + np.max(shifts + lifts)).astype(np.float32)


def reassign(
    points: np.ndarray, before: Assignment | None, centres: np.ndarray, slack: np.ndarray
) -> tuple[Assignment, np.ndarray]:
    """Also gives what each cluster gains: the sum of its rows and, in a last column, their number."""
    if before is None:
        labels, margins = np.full(len(points), -1, np.int32), np.zeros(len(points), np.float32)
    else:
        labels, margins = before.labels.copy(), before.margins - slack.take(before.labels)
    doubtful = np.flatnonzero(margins <= 0)
    if len(doubtful) > 0.7 * len(points):  # gathering them would cost more than it saves
        doubtful = np.arange(len(points))
    gains = np.zeros((len(centres), points.shape[1] + 1))
    columns, halves = np.ascontiguousarray(centres.T, np.float32), offsets(centres).astype(np.float32)
    step = max(64, _SLAB_BYTES // (4 * max(columns.shape)))
    for start in range(0, len(doubtful), step):
        rows = doubtful[start : start + step]
        slab = points[start : start + step] if len(doubtful) == len(points) else points.take(rows, axis=0)
        _settle(slab, slab @ columns, halves, rows, labels, margins, gains)
    return Assignment(labels, margins), gains


def nearest(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest centre, and its product with that centre."""
    labels, products = np.empty(len(points), np.int32), np.empty(len(points), np.float32)
    step = max(64, _SLAB_BYTES // (4 * len(centres)))
    for start in range(0, len(points), step):
        found = affinities(points[start : start + step], centres)
        labels[start : start + step] = best = found.argmax(axis=1)
        products[start : start + step] = found[np.arange(len(best)), best]
    return labels, products + offsets(centres).astype(np.float32)[labels]


def farthest(points: np.ndarray, centres: np.ndarray) -> tuple[float, np.ndarray]:
    """The row that lies farthest from its centre, and its squared distance."""
    labels, products = nearest(points, centres)
    row = np.argmax(np.einsum("ij,ij->i", points, points) - 2 * (products - offsets(centres)[labels]))
    return float(np.sum((points[row] - centres[labels[row]]) ** 2)), points[row].astype(np.float64)


@kernel("labels", "margins", "gains")
def _settle(
    slab: np.ndarray,
    products: np.ndarray,
    halves: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    margins: np.ndarray,
    gains: np.ndarray,
) -> None:
    k = slab.shape[1]
    for i in range(len(rows)):
        first = second = np.float32(-np.inf)
        new = 0
        for j in range(len(halves)):
            value = products[i, j] - halves[j]
            new = j if value > first else new
            lower = value if value < first else first
            second = lower if lower > second else second
            first = value if value > first else first
        old = labels[rows[i]]
        labels[rows[i]], margins[rows[i]] = new, first - second
        if new != old:
            for d in range(k):
                gains[new, d] += slab[i, d]
            gains[new, k] += 1
            if old >= 0:
                for d in range(k):
                    gains[old, d] -= slab[i, d]
                gains[old, k] -= 1
