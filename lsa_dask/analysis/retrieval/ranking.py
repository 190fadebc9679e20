"""The exact top n of each query: within one partition, and across partitions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lsa_dask.analysis.retrieval import kernels
from lsa_dask.blocks.sparse import Csr
from lsa_dask.matrix.frame import unit

_TILE_QUERIES = 512
_TILE_SCORES = 1 << 18  # a tile is searched while it is still in the processor's cache
_NO_POSTINGS = Csr(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))


class Queries(NamedTuple):
    """A row scores its product with a query's vector, plus `words` times its postings for those words."""

    vectors: np.ndarray
    words: Csr

    @classmethod
    def of(cls, vectors: np.ndarray) -> "Queries":
        no_words = _NO_POSTINGS._replace(indptr=np.zeros(len(vectors) + 1, np.int64))
        return cls(np.ascontiguousarray(vectors, np.float32), no_words)


class Candidates(NamedTuple):
    """Rows to rank, none longer than `longest`. `standing` says what each may be found by."""

    vectors: np.ndarray
    standing: np.ndarray
    longest: float = 1.0

    @classmethod
    def of(cls, vectors: np.ndarray, allowed: np.ndarray) -> "Candidates":
        vectors = np.ascontiguousarray(vectors, np.float32)
        standing = np.where(allowed, np.int8(kernels.BY_VECTOR), np.int8(kernels.BARRED))
        return cls(vectors, standing, float(np.sqrt(np.einsum("ij,ij->i", vectors, vectors).max(initial=0))))

    def without(self, *barred: np.ndarray | None) -> "Candidates":
        if not (rows := [some for some in barred if some is not None]):
            return self
        standing = self.standing.copy()
        standing[np.concatenate(rows)] = kernels.BARRED
        return self._replace(standing=standing)


class Ranking(NamedTuple):
    """For each query its best scores and their rows, best first. Unfilled places score −inf."""

    scores: np.ndarray
    rows: np.ndarray

    def found(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The query, the rank from 1, the row and the score of each filled place."""
        queries, places = np.nonzero(self.scores > -np.inf)
        return queries, places + 1, self.rows[queries, places], self.scores[queries, places]


def rank(
    queries: Queries,
    candidates: Candidates,
    n: int,
    first_row: int,
    postings: Csr = _NO_POSTINGS,
    first_posted: int = 0,
) -> Ranking:
    """The candidates are numbered from `first_row` in the result, and from `first_posted` in `postings`."""
    vectors, words = candidates.vectors, queries.words
    shape = len(queries.vectors), max(1, min(n, len(vectors)))
    scores, rows = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.int64)
    rounding = (vectors.shape[1] + 4) * np.finfo(np.float32).eps
    slack = unit(queries.vectors.astype(np.float64))[1] * rounding * candidates.longest
    cursors, ends = _cursors(postings, first_posted)[words.indices], postings.indptr[1:][words.indices]
    lexical = words.data, cursors, ends, postings.indices, postings.data, first_posted
    space = np.empty(_TILE_SCORES, np.float32)
    for low in range(0, len(scores), _TILE_QUERIES):
        some = slice(low, low + _TILE_QUERIES)
        block, term_starts = queries.vectors[some], words.indptr[low : some.stop + 1]
        width = _TILE_SCORES // len(block)
        state = np.zeros(width, np.float32), scores[some], rows[some]
        for start in range(0, len(vectors), width):
            piece = vectors[start : start + width]
            tile = np.matmul(block, piece.T, out=space[: len(block) * len(piece)].reshape(len(block), -1))
            kernels.select(
                tile, start, block, slack[some], vectors, candidates.standing, term_starts, *lexical, *state
            )
    return _best(scores, rows + first_row, n)


def merge(n: int, rankings: Sequence[Ranking]) -> Ranking:
    return _best(
        np.hstack([each.scores for each in rankings]), np.hstack([each.rows for each in rankings]), n
    )


def _best(scores: np.ndarray, rows: np.ndarray, n: int) -> Ranking:
    order = np.lexsort((rows, -scores))[:, :n]
    return Ranking(np.take_along_axis(scores, order, 1), np.take_along_axis(rows, order, 1))


def _cursors(postings: Csr, first: int) -> np.ndarray:
    """Where each term's postings reach the row `first`."""
    if not first:
        return postings.indptr[:-1]
    return postings.indptr[:-1] + np.diff(
        np.flatnonzero(postings.indices < first).searchsorted(postings.indptr)
    )
