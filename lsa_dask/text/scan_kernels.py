"""Loops over text: find its tokens, and describe their forms."""

from typing import Any

import numpy as np

from lsa_dask.jit import inline, kernel
from lsa_dask.machine import BLOCK, between, borrow, lowest, ones, store
from lsa_dask.text import characters as ch
from lsa_dask.text.fold_kernels import decode, fold

Array = np.ndarray

DONE = 0
PIECE = 2048  # bytes folded at a time, so that they are still in the fastest cache when their edges are found


@inline
def _find_edges(folded: Array, at: int, end: int, edges: Array, n: int) -> int:
    """Add where tokens start and end to the `n` edges so far. Returns their new number."""
    inside = 0
    while at < end:
        word = between(folded, at, 1, 255)
        changes = word ^ (word << 1 | inside)
        inside = word >> BLOCK - 1 & 1
        to, n = n, n + ones(changes)
        while to < n:
            for step in range(8):  # a fixed count overshoots, but spares the branch predictor
                store(edges, 8 * (to + step), at + lowest(changes))
                changes &= changes - 1
            to += 8
        at += BLOCK
    return n


@kernel("folded", "edges", "indptr")
def scan(
    data: Array,
    starts: Array,
    ends: Array,
    table: Array,
    sklearn: bool,
    folded: Array,
    edges: Array,
    indptr: Array,
    row: int,
    at: int,
    n_before: int,
) -> tuple[int, int, int, int, int, int]:
    """Fold texts from byte `at` of `row` on, which `n_before` tokens precede. `edges` is as long as `folded`.

    Returns the numbers of tokens and folded bytes, the row and the bytes of the piece that stopped it, and
    why: DONE, FULL or UNKNOWN.
    """
    data, table, folded, edges = borrow(data), borrow(table), borrow(folded), borrow(edges)
    # Plain constants would have numba compile the helpers a second time, for their literal types.
    size: Any = np.int64(1)
    n: Any = np.int64(0)
    folded[0] = 0
    while row < len(starts):
        at, last = max(at, starts[row]), ends[row]
        end = min(at + PIECE, last)
        while end < last and data[end] > 32:
            end += 1
        to = fold(data, at, end, table, sklearn, folded, size)
        if to < 0:
            return n >> 1, size, row, at, end, to
        n = _find_edges(folded, size, to, edges, n)
        at, size = end, to
        if end == last:
            row += 1
            indptr[row] = n_before + (n >> 1)
    return n >> 1, size, row, at, at, DONE


@kernel("lengths", "flags")
def describe(data: Array, offsets: Array, table: Array, lengths: Array, flags: Array) -> None:
    """Each form's length in letters, and the union of its characters' flags."""
    data = borrow(data)
    for form in range(len(lengths)):
        at, end, length, union = offsets[form], offsets[form + 1], 0, 0
        while at < end:
            code, at = decode(data, at, end)
            own = table[code] >> ch.FLAG_SHIFT
            length += 1 + (own & ch.WIDE != 0)
            union |= own
        lengths[form], flags[form] = length, union
