"""Keeps each query's best rows in a heap while tiles of scores pass by."""

import numpy as np

from lsa_dask.jit import inline, kernel

#: What a row may be found by.
BARRED, BY_WORDS, BY_VECTOR = 0, 1, 2
_RUN = 64


@kernel("cursors", "evidence", "scores", "rows")
def select(
    tile: np.ndarray,
    start: int,
    queries: np.ndarray,
    slack: np.ndarray,
    vectors: np.ndarray,
    standing: np.ndarray,
    term_starts: np.ndarray,
    weights: np.ndarray,
    cursors: np.ndarray,
    ends: np.ndarray,
    posted_rows: np.ndarray,
    posted_values: np.ndarray,
    first_posted: int,
    evidence: np.ndarray,
    scores: np.ndarray,
    rows: np.ndarray,
) -> None:
    """`tile` is queries · vectors[start:]ᵀ from BLAS, right to within `slack`.

    BLAS rounds by a row's place in its tile, so it only screens: a row that may enter a heap is scored again
    in a fixed order. Equal rows then tie exactly, and the earlier wins.

    Each term of a query has a weight, and a cursor in that term's postings. `evidence` is zeroed scratch.
    """
    width = tile.shape[1]
    first = first_posted + start
    for q in range(len(tile)):
        for term in range(term_starts[q], term_starts[q + 1]):
            at, weight = cursors[term], weights[term]
            while at < ends[term] and posted_rows[at] < first + width:
                evidence[posted_rows[at] - first] += weight * posted_values[at]
                at += 1
            cursors[term] = at
        rough, query, heap, heap_rows = tile[q], queries[q], scores[q], rows[q]
        least = BY_VECTOR if slack[q] > 0 else BY_VECTOR + 1
        floor = _floor(heap[0], slack[q])
        for low in range(0, width, _RUN):
            high = min(low + _RUN, width)
            if not _any_reaches(rough, evidence, low, high, floor):
                continue
            for j in range(low, high):
                row = start + j
                if rough[j] + evidence[j] >= floor and standing[row] >= (BY_WORDS if evidence[j] else least):
                    score = np.float32(_dot(query, vectors[row]) + evidence[j])
                    if score > heap[0]:
                        _replace_worst(heap, heap_rows, score, row)
                        floor = _floor(heap[0], slack[q])
        if term_starts[q] < term_starts[q + 1]:
            for j in range(width):
                evidence[j] = 0


@inline
def _floor(worst: float, slack: float) -> np.float32:
    return np.float32(worst - slack - 3e-7 * abs(worst))


@inline
def _any_reaches(rough: np.ndarray, evidence: np.ndarray, low: int, high: int, floor: float) -> bool:
    # Unsigned indices and no early exit let the compiler use vector instructions.
    reached = False
    for j in range(np.uint64(low), np.uint64(high)):
        reached |= rough[j] + evidence[j] >= floor
    return reached


@inline
def _dot(a: np.ndarray, b: np.ndarray) -> np.float64:
    even = odd = np.float64(0)
    for i in range(np.uint64(len(a) // 2)):
        j = i + i
        even += np.float64(a[j]) * b[j]
        odd += np.float64(a[j + np.uint64(1)]) * b[j + np.uint64(1)]
    return even + odd + (np.float64(a[-1]) * b[-1] if len(a) % 2 else 0)


@inline
def _replace_worst(scores: np.ndarray, rows: np.ndarray, score: np.float32, row: int) -> None:
    """The root is the worst: the lowest score and, among equals, the latest row. `row` is later than all."""
    at = 0
    while 2 * at + 1 < len(scores):
        child, other = 2 * at + 1, 2 * at + 2
        if other < len(scores) and (
            scores[other] < scores[child] or (scores[other] == scores[child] and rows[other] > rows[child])
        ):
            child = other
        if scores[child] >= score:
            break
        scores[at], rows[at] = scores[child], rows[child]
        at = child
    scores[at], rows[at] = score, row
