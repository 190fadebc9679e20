"""Where k-means starts, and with how many clusters: decided on a sample that one task holds."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lsa_dask.analysis.clusters import assign
from lsa_dask.analysis.clusters.lloyd import SAME, Clustering, Held, lloyd
from lsa_dask.analysis.clusters.ward import linkage
from lsa_dask.arrays import offsets_of
from lsa_dask.runtime import Node, Stream, task

MOST_CHOSEN = 40
_SEEDING_ROWS = 4096
_ROUGH_TOL = 1e-2
_SPARES = (1, 0.5, 0.25)  # for each round, as a share of the clusters
_MOST_SPARES = 500
_ROUND_PASSES = 3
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
    """Adds spare centres and merges back to n, with fewer spares each round, and keeps what helps.

    Merging finds the arrangements that Lloyd's steps cannot reach, so a few of those are enough in a round.
    """
    rng, best = np.random.default_rng(seed), None
    for spares in _SPARES:
        count = grown_count(n, spares)
        centres = seeds(rows[: max(_SEEDING_ROWS, 4 * n)], count, rng, best.centres if best else None)
        grown = lloyd(Held(rows), centres, _ROUGH_TOL, _ROUND_PASSES + (best is None))
        trial = lloyd(Held(rows), _merged(grown, n), _ROUGH_TOL, _ROUND_PASSES)
        best = trial if best is None or trial.fit > best.fit else best
    assert best is not None
    return best


def grown_count(n: int, spares: float = _SPARES[0]) -> int:
    """The centres of a round, before it merges them. Their costs take the square of this in memory."""
    return n + 1 + min(int(n * spares), _MOST_SPARES)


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
    sums, sizes = list(found.centres * found.sizes[:, None]), found.sizes.tolist()
    left = set(range(len(sizes)))
    for a, b in linkage(found.centres, found.sizes, n)[:, :2].astype(int).tolist():
        left ^= {a, b, len(sizes)}
        sums.append(sums[a] + sums[b])
        sizes.append(sizes[a] + sizes[b])
    return np.array([sums[node] / sizes[node] for node in sorted(left)])


def _shuffled(parts: Iterable[np.ndarray], order: np.ndarray) -> np.ndarray:
    return np.concatenate(list(parts))[order]
