"""The loops of a search. `select` keeps each query's best rows in a heap while tiles of scores pass by."""

import numpy as np

from lsa_dask.jit import inline, kernel

#: What a row may be found by.
BARRED, BY_WORDS, BY_VECTOR = 0, 1, 2
#: Rows are screened in runs of this many.
RUN = 64
_LEVELS = 127


@kernel("tile", "cursors", "evidence", "scores", "rows")
def select(
    tile: np.ndarray,
    start: int,
    queries: np.ndarray,
    norms: np.ndarray,
    vectors: np.ndarray,
    standing: np.ndarray,
    longest: float,
    codes: np.ndarray,
    steps: np.ndarray,
    term_starts: np.ndarray,
    weights: np.ndarray,
    cursors: np.ndarray,
    ends: np.ndarray,
    posted_rows: np.ndarray,
    posted_values: np.ndarray,
    first_posted: int,
    first_row: int,
    evidence: np.ndarray,
    scores: np.ndarray,
    rows: np.ndarray,
) -> None:
    """`tile` is queries · vectors[start:]ᵀ from BLAS or, if there are `codes`, room for bounds from those.

    Either only screens, since even BLAS rounds by a row's place in its tile. A row that may enter a heap is
    scored again in a fixed order. Equal rows then tie exactly, and the earlier wins.

    Each term of a query has a weight, and a cursor in that term's postings. `evidence` is zeroed scratch.
    """
    width = tile.shape[1]
    first, sums = first_posted + start, np.empty(RUN, np.float32)
    for q in range(len(tile)):
        for term in range(term_starts[q], term_starts[q + 1]):
            at, weight = cursors[term], weights[term]
            while at < ends[term] and posted_rows[at] < first + width:
                evidence[posted_rows[at] - first] += weight * posted_values[at]
                at += 1
            cursors[term] = at
        rough, query, heap, heap_rows = tile[q], queries[q], scores[q], rows[q]
        reach = norms[q] * longest  # no product is larger
        least, slack = BY_VECTOR + (norms[q] == 0), reach * (len(query) + 4) * 2.4e-7
        floor, error = _floor(heap[0], slack), np.float32(0)
        for d in range(len(query) if len(codes) else 0):
            error += np.float32(0.51) * abs(query[d])  # half a step, and rounding
        for low in range(0, width, RUN):
            high = min(low + RUN, width)
            if len(codes):
                if floor > reach and not _any_reaches(evidence, evidence, low, high, 2 * (floor - reach)):
                    continue
                run = (start + low) // RUN
                _bound(query, codes[run], steps[run], error, sums)
                for j in range(np.uint64(high - low)):
                    rough[np.uint64(low) + j] = sums[j]
            if not _any_reaches(rough, evidence, low, high, floor):
                continue
            for j in range(np.uint64(low), np.uint64(high)):
                if rough[j] + evidence[j] < floor:
                    continue
                row = start + np.int64(j)
                if standing[row] >= (BY_WORDS if evidence[j] else least):
                    score = np.float32(_dot(query, vectors[row]) + evidence[j])
                    if score > heap[0]:
                        _replace_worst(heap, heap_rows, score, first_row + row)
                        floor = _floor(heap[0], slack)
        if term_starts[q] < term_starts[q + 1]:
            for j in range(width):
                evidence[j] = 0


@kernel("vectors", "weights")
def blend(held: np.ndarray, term_starts: np.ndarray, vectors: np.ndarray, weights: np.ndarray) -> None:
    """Scales each query's vector to the length c, and its terms' weights to the sum 1 − c."""
    for q in range(len(vectors)):
        total = squares = 0.0
        for term in range(term_starts[q], term_starts[q + 1]):
            total += weights[term]
            squares += np.float64(weights[term]) * weights[term]
        # A stored document may share no word with any other, and then the cosine is all there is.
        c = min(np.sqrt(_dot(held[q], held[q]) / squares), 1.0) if squares else 1.0
        length = np.sqrt(_dot(vectors[q], vectors[q]))
        c = c if length else 0.0
        for d in range(vectors.shape[1] if length else 0):
            vectors[q, d] *= c / length
        for term in range(term_starts[q], term_starts[q + 1] if total else 0):
            weights[term] *= (1 - c) / total


@kernel("codes", "steps")
def quantise(vectors: np.ndarray, codes: np.ndarray, steps: np.ndarray) -> None:
    """A byte for each coordinate, in multiples of its row's step. `codes` is runs × coordinates × rows."""
    k = vectors.shape[1]
    columns, scales = np.zeros((k, RUN), np.float32), np.empty(RUN, np.float32)
    for run in range(len(codes)):
        for j in range(min(RUN, len(vectors) - run * RUN)):
            row = vectors[run * RUN + j]
            for d in range(k):
                columns[d, j] = row[d]
        for j in range(RUN):
            scales[j] = 1e-30
        for d in range(k):
            for j in range(RUN):
                size = abs(columns[d, j])
                scales[j] = size if size > scales[j] else scales[j]
        for j in range(RUN):
            steps[run, j], scales[j] = scales[j] / _LEVELS, _LEVELS / scales[j]
        for d in range(k):
            for j in range(RUN):
                codes[run, d, j] = np.int32(np.rint(columns[d, j] * scales[j]))


@inline
def _bound(query: np.ndarray, codes: np.ndarray, steps: np.ndarray, error: float, sums: np.ndarray) -> None:
    """The most that each row's product can be, if it is at most `error` steps off."""
    for j in range(RUN):
        sums[j] = 0
    last = np.uint64(len(query) - 1)
    for first in range(0, len(query), 4):  # four at a time, since the sums live in memory
        a = np.uint64(first)
        b, c, d = min(a + np.uint64(1), last), min(a + np.uint64(2), last), min(a + np.uint64(3), last)
        w, x, y, z = query[a], query[b] * (b > a), query[c] * (c > b), query[d] * (d > c)
        for j in range(RUN):
            pair = w * np.float32(codes[a, j]) + x * np.float32(codes[b, j])
            sums[j] += pair + (y * np.float32(codes[c, j]) + z * np.float32(codes[d, j]))
    for j in range(RUN):
        sums[j] = (sums[j] + error) * steps[j]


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
    """In four sums, since each addition waits for the one before it."""
    w = x = y = z = np.float64(0)
    for i in range(np.uint64(len(a) // 4)):
        j = np.uint64(4) * i
        w += np.float64(a[j]) * b[j]
        x += np.float64(a[j + np.uint64(1)]) * b[j + np.uint64(1)]
        y += np.float64(a[j + np.uint64(2)]) * b[j + np.uint64(2)]
        z += np.float64(a[j + np.uint64(3)]) * b[j + np.uint64(3)]
    for i in range(np.uint64(len(a) // 4 * 4), np.uint64(len(a))):
        w += np.float64(a[i]) * b[i]
    return (w + x) + (y + z)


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
