"""The exact top n of each query: within one partition, and across partitions."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lsa_dask.analysis.retrieval import kernels
from lsa_dask.analysis.retrieval.shelf import Key, Shelf
from lsa_dask.blocks.sparse import Csr

_TILE_QUERIES = 512
_TILE_SCORES = 1 << 18  # a tile is searched while it is still in the processor's cache
NO_POSTINGS = Csr(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))
_NO_CODES = np.zeros((0, 0, kernels.RUN), np.int8), np.zeros((0, kernels.RUN), np.float32)


class Queries(NamedTuple):
    """A row scores its product with a query's vector, plus `words` times its postings for those words."""

    vectors: np.ndarray
    norms: np.ndarray
    words: Csr

    @classmethod
    def of(cls, vectors: np.ndarray, words: Csr | None = None) -> "Queries":
        vectors = np.ascontiguousarray(vectors, np.float32)
        words = words or NO_POSTINGS._replace(indptr=np.zeros(len(vectors) + 1, np.int64))
        return cls(vectors, np.sqrt(np.square(vectors, dtype=np.float64).sum(axis=1)), words)


class Candidates(NamedTuple):
    """Rows to rank, none longer than `longest`. `standing` says what each may be found by.

    A lone query is bound by the speed of memory, so it screens with `codes` of a quarter the size, if any.
    """

    vectors: np.ndarray
    standing: np.ndarray
    longest: float = 1.0
    codes: tuple[np.ndarray, np.ndarray] = _NO_CODES

    @classmethod
    def of(cls, vectors: np.ndarray, allowed: np.ndarray) -> "Candidates":
        vectors = np.ascontiguousarray(vectors, np.float32)
        standing = np.where(allowed, np.int8(kernels.BY_VECTOR), np.int8(kernels.BARRED))
        return cls(vectors, standing, float(np.sqrt(np.einsum("ij,ij->i", vectors, vectors).max(initial=0))))

    def quantised(self) -> "Candidates":
        (rows, k), run = self.vectors.shape, kernels.RUN
        codes = np.empty((runs := -(-rows // run), k, run), np.int8), np.empty((runs, run), np.float32)
        kernels.quantise(self.vectors, *codes)
        return self._replace(codes=codes)

    def without(self, rising: np.ndarray, first: int) -> "Candidates":
        """Bars those of its rows, which are numbered from `first`."""
        standing = self.standing.copy()
        standing[rising[slice(*rising.searchsorted([first, first + len(standing)]))] - first] = kernels.BARRED
        return self._replace(standing=standing)


class Ranking(NamedTuple):
    """For each query its best scores and their rows, best first once merged. Unfilled places score −inf."""

    scores: np.ndarray
    rows: np.ndarray

    def found(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The query, the rank from 1, the row and the score of each filled place."""
        queries, places = np.nonzero(self.scores > -np.inf)
        return queries, places + 1, self.rows[queries, places], self.scores[queries, places]


def shelved(shelf: Shelf, key: Key, read: Callable[..., Candidates], *args: Any) -> Candidates:
    """As `shelf.get`. Codes repay their making only if they are kept."""
    if (candidates := shelf.find((read, *key))) is None:
        candidates = read(*args)
        if shelf.fits(1.3 * candidates.vectors.nbytes):
            candidates = shelf.keep((read, *key), candidates.quantised())
    return candidates


def rank(
    queries: Queries,
    pieces: Iterable[Candidates],
    n: int,
    first_row: int,
    barred: Sequence[np.ndarray | None] = (),
    postings: Csr = NO_POSTINGS,
    first_posted: int = 0,
) -> Ranking:
    """Rows count on through the pieces: from `first_row` in the result, `first_posted` in `postings`, and 0
    in `barred`. Room is taken for n of them, however few there are."""
    shape, words, done = (len(queries.vectors), max(1, n)), queries.words, 0
    scores, rows = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.int64)
    cursors, ends = _cursors(postings, first_posted)[words.indices], postings.indptr[1:][words.indices]
    lexical = words.data, cursors, ends, postings.indices, postings.data
    listed = [some for some in barred if some is not None]
    left_out = np.sort(np.concatenate(listed)) if listed else None
    for piece in pieces:
        vectors, standing, longest, codes = piece if left_out is None else piece.without(left_out, done)
        codes = codes if len(scores) == 1 else _NO_CODES
        space = np.empty(min(_TILE_SCORES, len(scores) * len(vectors)), np.float32)
        for low in range(0, len(scores), _TILE_QUERIES):
            some = slice(low, low + _TILE_QUERIES)
            block, term_starts = queries.vectors[some], words.indptr[low : some.stop + 1]
            width = _TILE_SCORES // len(block)
            asked = block, queries.norms[some], vectors, standing, longest, *codes, term_starts, *lexical
            state = np.zeros(min(width, len(vectors)), np.float32), scores[some], rows[some]
            for start in range(0, len(vectors), width):
                tile = space[: len(block) * min(width, len(vectors) - start)].reshape(len(block), -1)
                if not len(codes[0]):
                    np.matmul(block, vectors[start : start + width].T, out=tile)
                kernels.select(tile, start, *asked, first_posted + done, first_row + done, *state)
        done += len(vectors)
    return Ranking(scores, rows)


def merge(n: int, rankings: Sequence[Ranking]) -> Ranking:
    scores, rows = (np.concatenate(arrays, axis=1) for arrays in zip(*rankings, strict=True))
    best = np.arange(len(rows))[:, None], np.lexsort((rows, -scores))[:, :n]
    return Ranking(scores[best], rows[best])


def _cursors(postings: Csr, first: int) -> np.ndarray:
    """Where each term's postings reach the row `first`."""
    if not first:
        return postings.indptr[:-1]
    return postings.indptr[:-1] + np.diff(
        np.flatnonzero(postings.indices < first).searchsorted(postings.indptr)
    )
