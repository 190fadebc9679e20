"""Where k-means starts, and with how many clusters: decided on a sample that one task holds."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lsa_dask.analysis.clusters import assign
from lsa_dask.analysis.clusters.lloyd import SAME, Clustering, Held, lloyd
from lsa_dask.analysis.clusters.ward import merge_costs
from lsa_dask.arrays import offsets_of
from lsa_dask.runtime import Node, Stream, task

MOST_CHOSEN = 40
_SEEDING_ROWS = 4096
_ROUGH_TOL = 1e-2
_SWAPS = 6
_NEARLY_BEST = 0.9


class Choice(NamedTuple):
    """The silhouette at each count that was tried, and the centres at the chosen one."""

    silhouettes: dict[int, float]
    centres: np.ndarray


def sample(chunks: Sequence[Node], rows: Sequence[int], size: int, seed: int) -> Node:
    """`size` of the rows in random order, the same ones however they are chunked."""
    bounds = offsets_of(rows)
    drawn = np.random.default_rng(seed).choice(int(bounds[-1]), size, replace=False)
    order = np.argsort(drawn)
    cuts = drawn[order].searchsorted(bounds)
    parts = [
        task(np.take, chunk, drawn[order[cuts[i] : cuts[i + 1]]] - bounds[i], 0)
        for i, chunk in enumerate(chunks)
    ]
    return task(_shuffled, Stream(parts), np.argsort(order))


def attempt(rows: np.ndarray, n: int, seed: Sequence[int]) -> Clustering:
    """k-means from fresh seeds; then the closest clusters merge, and another splits, while that helps."""
    rng = np.random.default_rng(seed)
    best = lloyd(Held(rows), seeds(rows[: max(_SEEDING_ROWS, 4 * n)], n, rng), _ROUGH_TOL)
    for _ in range(_SWAPS if 1 < n == len(best.sizes) < len(rows) else 0):
        extra = seeds(rows[: max(_SEEDING_ROWS, 4 * n)], n + 1 + n // 8, rng, best.centres)
        grown = lloyd(Held(rows), extra, _ROUGH_TOL, max_passes=6)
        trial = lloyd(Held(rows), _merged(grown, n), _ROUGH_TOL)
        best = trial if trial.fit > best.fit else best
    return best


def seeds(rows: np.ndarray, n: int, rng: np.random.Generator, given: np.ndarray | None = None) -> np.ndarray:
    """Greedy k-means++ for unit rows: of a few rows drawn by squared distance, take the most useful."""
    centres = rows[rng.integers(len(rows), size=1)].astype(np.float64) if given is None else given
    labels, products = assign.nearest(rows, centres)
    distances = np.maximum(1 - 2 * (products - assign.offsets(centres)[labels]), 0).astype(np.float32)
    chosen = list(centres)
    while len(chosen) < n:
        weights = np.cumsum(distances + SAME, dtype=np.float64)
        drawn = rows[weights.searchsorted(rng.random(2 + int(math.log(n))) * weights[-1])]
        after = np.clip(2 - 2 * (drawn @ rows.T), 0, distances)
        best = after.sum(axis=1).argmin()
        chosen.append(drawn[best])
        distances = after[best]
    return np.array(chosen, np.float64)


def choose(rows: np.ndarray, seed: int) -> Choice:
    """Cluster finely, then merge one pair at a time, and judge each count by its silhouette."""
    most = min(MOST_CHOSEN, max(2, len(rows) // 3), len(rows))
    found = lloyd(Held(rows), seeds(rows[:_SEEDING_ROWS], most, np.random.default_rng(seed)), _ROUGH_TOL)
    tried = {}
    while len(found.sizes) > 1:
        tried[len(found.sizes)] = silhouette(rows, found.centres), found.centres
        found = lloyd(Held(rows), _merged(found, len(found.sizes) - 1), _ROUGH_TOL, max_passes=4)
    if not tried:
        return Choice({}, found.centres)
    silhouettes = {n: tried[n][0] for n in sorted(tried)}
    return Choice(silhouettes, tried[chosen_count(silhouettes)][1])


def chosen_count(silhouettes: dict[int, float]) -> int:
    """The peak, if there is one. Text often has none, and then more clusters must earn their place."""
    peak = max(silhouettes, key=silhouettes.__getitem__)
    enough = silhouettes[peak] - (1 - _NEARLY_BEST) * abs(silhouettes[peak])
    if any(value < enough for n, value in silhouettes.items() if n > peak):
        return peak
    return min(n for n, value in silhouettes.items() if value >= enough)


def silhouette(rows: np.ndarray, centres: np.ndarray) -> float:
    """By cosine distance, whose mean over a cluster needs only the cluster's sum."""
    (labels, _), totals = assign.reassign(rows, None, centres, np.zeros(0))
    sizes, own = totals[:, -1], (labels, np.arange(len(rows)))
    means = totals[:, :-1] / np.maximum(sizes, 1)[:, None]
    cosines = means.astype(np.float32) @ rows.T
    inside = np.maximum(1 - cosines[own], 0) * sizes[labels] / np.maximum(sizes[labels] - 1, 1)
    cosines[own] = cosines[sizes == 0] = -1
    outside = np.maximum(1 - cosines.max(axis=0), 0)
    widths = (outside - inside) / np.maximum(np.maximum(inside, outside), SAME)
    return float(np.mean(widths * (sizes[labels] > 1)))


def _merged(found: Clustering, n: int) -> np.ndarray:
    """The centres after the merges, down to n, that add least to the inertia."""
    centres, sizes = found.centres.copy(), found.sizes.astype(np.float64)
    while len(sizes) > n:
        costs = merge_costs(centres, sizes)
        a, b = np.unravel_index(costs.argmin(), costs.shape)
        centres[a] = (sizes[a] * centres[a] + sizes[b] * centres[b]) / (sizes[a] + sizes[b])
        sizes[a] += sizes[b]
        centres, sizes = np.delete(centres, b, axis=0), np.delete(sizes, b)
    return centres


def _shuffled(parts: Iterable[np.ndarray], order: np.ndarray) -> np.ndarray:
    return np.concatenate(list(parts))[order]
