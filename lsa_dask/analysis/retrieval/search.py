"""Ranks a collection's documents for queries, by the cosine alone or blended with lexical evidence."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lsa_dask import arrays, text
from lsa_dask.analysis.documents import PartRef, Vectors, direction_slabs, read_directions
from lsa_dask.analysis.retrieval import kernels, lexical, words
from lsa_dask.analysis.retrieval.collection import Collection
from lsa_dask.analysis.retrieval.copies import earlier_copies
from lsa_dask.analysis.retrieval.ranking import NO_POSTINGS, Candidates, Queries, Ranking, merge, rank
from lsa_dask.analysis.retrieval.shelf import Shelf
from lsa_dask.analysis.retrieval.words import Bags
from lsa_dask.blocks import sparse
from lsa_dask.blocks.sparse import Csr
from lsa_dask.corpus.columns import listed
from lsa_dask.errors import InputError
from lsa_dask.hashing import hashes
from lsa_dask.matrix.frame import unit
from lsa_dask.matrix.projection import Subspace
from lsa_dask.runtime import constant, task, tree
from lsa_dask.runtime.progress import log

Hit = dict[str, Any]
_DROPPED = {
    "min_length": "too short (--min-length)",
    "numbers": "numbers (fit with --keep-numbers)",
    "stop_words": "stop words",
    "start_words": "not among the --start-words",
    "too_long": "too long",
}


class Own(NamedTuple):
    """The rows that a query was made from, and for each key how many of them have it."""

    rows: np.ndarray
    df: np.ndarray


def search(collection: Collection, query: str, n: int, blend: bool) -> list[Hit]:
    counts = text.count(arrays.from_strings([query]), collection.model.lexicon)
    ranking, known = rank_documents(collection, words.bags_of(counts), n, blend)
    unknown = _unknown_words(counts, known, collection.model.settings.ngrams)
    why = "in no document" if blend else "not among the model's terms"
    if found := hits(collection, ranking):
        if unknown:
            log.warning("Ignored, as %s: %s.", why, listed(unknown))
        return found
    if known.any():
        raise InputError(
            "The query's words have no weight in the model's dimensions. Add others, or drop --mode lsa."
        )
    causes = [f"{why}: {listed(unknown)}"] if unknown else []
    remedy = "Try other words." if blend or not unknown else "Without --mode lsa, rare words are found too."
    raise InputError(f"The query has no known word ({dropped_words(counts, causes)}). {remedy}")


def dropped_words(counts: text.Counts, others: Sequence[str] = ()) -> str:
    causes = [f"{_DROPPED[name]}: {listed(forms.to_pylist())}" for name, forms in counts.dropped.items()]
    return "; ".join([*others, *causes]) or "it has no letters or digits"


def hits(collection: Collection, ranking: Ranking) -> list[Hit]:
    _, _, rows, scores = ranking.found()
    found = zip(collection.records(rows), plain_scores(scores), strict=True)
    return [{"id": record["id"], "score": score} | record for record, score in found]


def plain_scores(scores: np.ndarray) -> list[float]:
    """With the digits that float32 has, and no more."""
    return [float(str(score)) for score in scores]


def rank_documents(
    collection: Collection, bags: Bags, n: int, blend: bool, own: Own | None = None
) -> tuple[Ranking, np.ndarray]:
    """The ranking, and which of the keys were of use."""
    shelf, keys, copies = collection.shelf, constant(bags.keys), earlier_copies(collection)
    space = words.subspace(collection, bags.keys, keys)
    postings: dict[Any, Any] = {}
    if blend:
        postings, size = lexical.evidence(collection, keys, copies)
        df = tree(sum, [task(getattr, node, "row_lengths") for node in postings.values()])
        df = task(np.subtract, df, own.df) if own else df
        queries, known = task(_blended, space, bags.counts, df, size), task(np.greater, df, 0)
    else:
        queries, known = task(_directions, space, bags.counts), task(_in_space, space)
    barred = {ref.file: rows for ref, rows in collection.split(own.rows)} if own else {}
    scans = []
    for ref, again in zip(collection.parts, copies, strict=True):
        evidence = postings.get(ref.shard_place, NO_POSTINGS)
        scans.append(task(_scan, shelf, ref, queries, n, evidence, barred.get(ref.file), again))
    ranking, used = collection.runtime.compute([tree(partial(merge, n), scans, 4), known])
    return ranking, used


def _directions(space: Subspace, counts: Csr) -> Queries:
    return Queries.of(unit(space.fold_in(counts).principal)[0])


def _in_space(space: Subspace) -> np.ndarray:
    return space.columns >= 0


def _blended(space: Subspace, counts: Csr, df: np.ndarray, size: np.ndarray) -> Queries:
    """c · cosine + (1 − c) · BM25 / its upper bound, where c is how much of the query the space holds.

    c is the length of the query's projection on the k axes over its own length. It is near 0 for a rare
    word, whose cosine is noise, and grows for the many common words of a topical query.
    """
    principal, weights = space.fold_in(counts).principal, lexical.query_weights(counts, df, size)
    columns = space.columns[weights.indices]
    inside = Csr(weights.indptr, np.maximum(columns, 0), weights.data * (columns >= 0))
    held = space.frame.read_terms(sparse.multiply(inside, space.vectors, space.k))
    kernels.blend(held, weights.indptr, principal, weights.data)
    return Queries.of(principal, weights)


def _candidates(vectors: Vectors) -> Candidates:
    standing = np.where(vectors.has_terms, np.int8(kernels.BY_VECTOR), np.int8(kernels.BY_WORDS))
    return Candidates(np.ascontiguousarray(vectors.values), standing)


def _read_candidates(ref: PartRef) -> Candidates:
    return _candidates(read_directions(ref)).quantised()


def _scan(shelf: Shelf, ref: PartRef, queries: Queries, n: int, postings: Csr, *barred: Any) -> Ranking:
    pieces: Iterable[Candidates]
    if shelf.find((_read_candidates, ref.file)) is not None or shelf.fits((5 * ref.k + 5) * ref.rows):
        pieces = [shelf.get((ref.file,), _read_candidates, ref)]
    else:  # fresh memory for the whole file would cost as much as decoding it
        pieces = map(_candidates, direction_slabs(ref))
    return rank(queries, pieces, min(n, ref.rows), ref.first, barred, postings, ref.part.start)


def _unknown_words(counts: text.Counts, known: np.ndarray, ngrams: int) -> list[str]:
    """As they were typed, apart from case. Runs of words are not expected to be known."""
    if known.all():
        return []
    terms = np.sort(hashes(counts.terms).argsort()[~known])
    if counts.forms is None:
        spellings = arrays.take(counts.terms, terms).to_pylist()
    else:
        spellings = [forms[0]["form"] for forms in arrays.take(counts.forms, terms).to_pylist()]
    return [word for word in spellings if ngrams == 1 or " " not in word]
