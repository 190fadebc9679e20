"""Ward's hierarchy over clusters, each standing for as many points at its centre as it has documents."""

import numpy as np


def _merge_costs(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """What merging each two clusters adds to the inertia."""
    squares = np.einsum("ij,ij->i", centres, centres)
    costs = (squares[:, None] + squares - 2 * centres @ centres.T) / (1 / sizes[:, None] + 1 / sizes)
    np.fill_diagonal(costs, np.inf)
    return costs


def linkage(centres: np.ndarray, sizes: np.ndarray, until: int = 1) -> np.ndarray:
    """The merges down to `until` clusters.

    In SciPy's form, which has no weights: the two nodes, the height, and the clusters under them.
    """
    n, costs, sizes = len(sizes), _merge_costs(centres, sizes), sizes.astype(np.float64)
    nodes, leaves, merges = np.arange(n), np.ones(n), np.zeros((max(n - until, 0), 4))
    partners, alive = costs.argmin(axis=1), np.ones(n, bool)
    for i in range(len(merges)):
        a = np.where(alive, costs[np.arange(n), partners], np.inf).argmin()
        b = partners[a]
        merges[i] = *sorted(nodes[[a, b]]), np.sqrt(2 * max(costs[a, b], 0)), leaves[a] + leaves[b]
        # Lance and Williams' update.
        joined = (sizes[a] + sizes) * costs[a] + (sizes[b] + sizes) * costs[b] - sizes * costs[a, b]
        costs[a] = costs[:, a] = joined / (sizes[a] + sizes[b] + sizes)
        costs[b] = costs[:, b] = np.inf
        nodes[a], leaves[a], sizes[a], alive[b] = n + i, merges[i, 3], sizes[a] + sizes[b], False
        # A merged cluster is never nearer than the nearer of its halves, so other partners stand.
        stale = np.flatnonzero(alive & ((partners == a) | (partners == b)))
        partners[stale] = costs[stale].argmin(axis=1)
    return merges
