"""Neighbours of a term or a document, among terms or documents."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from lsa_dask.analysis.documents import PartRef, read_vectors
from lsa_dask.analysis.retrieval import lexical, search, words
from lsa_dask.analysis.retrieval.collection import Collection, id_text
from lsa_dask.analysis.retrieval.copies import earlier_copies
from lsa_dask.analysis.retrieval.ranking import Candidates, Queries, Ranking, merge, rank, shelved
from lsa_dask.analysis.retrieval.search import Hit
from lsa_dask.analysis.retrieval.shelf import Shelf
from lsa_dask.analysis.retrieval.terms import look_up, rank_terms
from lsa_dask.analysis.retrieval.words import Bags
from lsa_dask.blocks.sparse import Csr
from lsa_dask.errors import InputError
from lsa_dask.matrix.frame import unit
from lsa_dask.matrix.projection import Subspace
from lsa_dask.runtime import constant, task, tree
from lsa_dask.runtime.progress import log


def default_floor(n_documents: int) -> int:
    """The vectors of words seen a few times are noise, and a large corpus has enough to crowd any list."""
    return math.ceil(math.sqrt(n_documents) / 10)


def terms_near_term(collection: Collection, typed: str, n: int, min_df: int | None) -> list[Hit]:
    """By the cosine of rows of TΣ."""
    term, counts = look_up(collection, typed), collection.model.manifest["counts"]
    floor = min_df or default_floor(counts["documents"] - counts["empty_documents"])
    direction = unit(term.axes[None] * collection.model.frame.sigma)[0]
    found = rank_terms(collection, Queries.of(direction), n, floor, term.row, None)
    if len(found) < min(n, counts["terms"] - 1) and floor > 1:
        log.warning("Terms in fewer than %d documents are left out: lower --min-df to see them.", floor)
    return found


def terms_of_document(
    collection: Collection, id_: Any, sentence: int | None, n: int, min_df: int | None
) -> list[Hit]:
    """By the document's row of the rank-k reconstruction, DΣTᵀ + μ."""
    bags, _ = _document(collection, id_, sentence)
    space = words.subspace(collection, bags.keys, constant(bags.keys))
    [folded] = collection.runtime.compute([task(Subspace.fold_in, space, bags.counts)])
    if not folded.n_terms[0]:
        raise _no_vector(id_)
    queries = Queries.of(np.append(folded.principal, 1)[None])
    return rank_terms(collection, queries, n, min_df or 1, -1, bags.keys)


def documents_of_term(collection: Collection, typed: str, n: int, blend: bool) -> list[Hit]:
    """A search for the term or, unblended, its column of the rank-k reconstruction."""
    term = look_up(collection, typed)
    if blend:
        once = Csr(np.array([0, 1]), np.zeros(1, np.int32), np.ones(1, np.int32))
        ranking, _ = search.rank_documents(collection, Bags(once, term.key), n, blend)
    else:
        queries = Queries.of(np.append(term.axes, term.mean)[None])
        most = max(ref.rows for ref in collection.parts)
        collection.runtime.budget.require(10 * collection.model.k * most, f"a file of {most:,} vectors")
        parts = zip(collection.parts, earlier_copies(collection), strict=True)
        scans = [task(_scan_documents, collection.shelf, ref, queries, n, copies) for ref, copies in parts]
        [ranking] = collection.runtime.compute([tree(partial(merge, n), scans)])
    rows, postings = ranking.found()[2], lexical.evidence(collection, constant(term.key)).postings
    checks = [
        task(_posted, postings[ref.shard_place], own, ref) for ref, own in collection.split(np.sort(rows))
    ]
    having = {row for found in collection.runtime.compute(checks) for row in found}
    return [
        {"id": hit["id"], "score": hit["score"], "contains": row in having} | hit
        for hit, row in zip(search.hits(collection, ranking), rows.tolist(), strict=True)
    ]


def documents_near_document(
    collection: Collection, id_: Any, sentence: int | None, n: int, blend: bool
) -> list[Hit]:
    """A search for the document's own counts."""
    bags, own = _document(collection, id_, sentence)
    ranking, known = search.rank_documents(collection, bags, n, blend, own)
    if not (found := search.hits(collection, ranking)) and not known.any():
        raise _no_vector(id_)
    return found


def _document(collection: Collection, id_: Any, sentence: int | None) -> tuple[Bags, search.Own]:
    """The counts of its latest version, if `transform` has added another."""
    [versions] = collection.find([id_])
    rows, barred = versions[-1], np.concatenate(versions)
    if sentence is not None:
        if not 0 <= sentence < len(rows):
            raise InputError(
                f"Document {id_text(id_)!r} has no sentence {sentence}: give one from 0 to {len(rows) - 1}."
            )
        rows = barred = rows[sentence : sentence + 1]
    bags, df = words.stored_bags(collection, [rows])
    if not len(df):
        raise _no_vector(id_)
    return bags, search.Own(barred, df)


def _no_vector(id_: Any) -> InputError:
    return InputError(
        f"The document {id_text(id_)!r} has none of the model's terms, so nothing is like it. Choose another."
    )


def _read_documents(ref: PartRef) -> Candidates:
    vectors, has_terms = read_vectors(ref)
    return Candidates.of(np.column_stack([vectors, has_terms]), has_terms)


def _scan_documents(
    shelf: Shelf, ref: PartRef, queries: Queries, n: int, copies: np.ndarray | None
) -> Ranking:
    return rank(
        queries, [shelved(shelf, (ref.file,), _read_documents, ref)], min(n, ref.rows), ref.first, [copies]
    )


def _posted(postings: Csr, rows: np.ndarray, ref: PartRef) -> Sequence[int]:
    before, after = (postings.indices.searchsorted(rows + ref.part.start, side) for side in ("left", "right"))
    return (ref.first + rows[before < after]).tolist()
