"""Loops over a stream of form numbers."""

import numpy as np

from lsa_dask.jit import kernel
from lsa_dask.machine import prefetch

Array = np.ndarray

_LOOK_AHEAD = 32  # tokens between asking for a sum and using it


@kernel("indptr", "ids", "totals")
def select(indptr: Array, ids: Array, keep: Array, totals: Array) -> None:
    """Count every form, and squeeze out those that are not kept."""
    start = n = 0
    for row in range(1, len(indptr)):
        for i in range(start, indptr[row]):
            # Unsigned indices spare numba's test for a negative one.
            form = np.uint32(ids[np.uint64(i)])
            totals[form] += 1
            ids[np.uint64(n)] = form
            n += keep[form]
        start, indptr[row] = indptr[row], n


@kernel("indptr", "ids", "counts", "sums")
def tally(indptr: Array, ids: Array, weights: Array | None, terms: Array, counts: Array, sums: Array) -> None:
    """Turn rows of forms into rows of distinct terms and their counts. `sums` is a zero for each term."""
    for i in range(len(ids)):
        ids[i] = terms[np.uint32(ids[i])]
    start = n = 0
    for row in range(1, len(indptr)):
        first = n
        for i in range(start, indptr[row]):
            prefetch(sums, sums.itemsize * ids[np.uint64(min(i + _LOOK_AHEAD, len(ids) - 1))])
            term = np.uint32(ids[np.uint64(i)])
            ids[np.uint64(n)] = term
            n += sums[term] == 0  # arithmetic, because a branch here is a coin toss
            sums[term] += 1 if weights is None else weights[i]
        for cell in range(first, n):
            term = np.uint32(ids[np.uint64(cell)])
            counts[np.uint64(cell)], sums[term] = sums[term], 0
        start, indptr[row] = indptr[row], n


@kernel("places", "grouped")
def group(terms: Array, forms: Array, places: Array, grouped: Array) -> None:
    """A counting sort of forms by term. `places` starts as where each term's forms begin."""
    for i in range(len(terms)):
        grouped[places[terms[i]]] = forms[i]
        places[terms[i]] += 1


@kernel("indptr", "ids")
def join_phrases(
    indptr: Array, ids: Array, words: Array, edges: Array, children: Array, ending: Array
) -> None:
    """Replace each phrase by its number's complement, leftmost and longest first.

    The phrases are a trie. `words` gives each form's word number, or -1; edge `node << 32 | word`, in
    sorted `edges`, leads to the node in `children`; `ending` is the phrase that ends at a node, or -1.
    """
    at = n = 0
    for row in range(1, len(indptr)):
        while at < indptr[row]:
            form, after, node = np.int64(ids[at]), at + 1, 0
            for i in range(at, indptr[row]):
                if words[ids[i]] < 0:
                    break
                edge, low, high = node << 32 | words[ids[i]], 0, len(edges) - 1
                while low < high:
                    middle = (low + high) >> 1
                    low, high = (middle + 1, high) if edges[middle] < edge else (low, middle)
                if edges[low] != edge:
                    break
                node = children[low]
                if ending[node] >= 0:
                    form, after = ~ending[node], i + 1
            ids[n] = form
            at, n = after, n + 1
        indptr[row] = n
