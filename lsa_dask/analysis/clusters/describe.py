"""Descriptive terms: those that many of a cluster's documents have, and few of the others."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lsa_dask import arrays
from lsa_dask.analysis import leaders
from lsa_dask.analysis.documents import PartRef
from lsa_dask.analysis.job import Analysis
from lsa_dask.analysis.vocabulary import Names, read_names
from lsa_dask.blocks.sparse import Csr
from lsa_dask.jit import kernel
from lsa_dask.matrix.keys import Keys
from lsa_dask.runtime import Node, task, tree
from lsa_dask.store import shards


class Tally(NamedTuple):
    """For each of a shard's keys, the clusters that have it and in how many rows."""

    keys: Keys
    by_term: Csr


Cells = tuple[np.ndarray, np.ndarray, np.ndarray]


def tally(ref: PartRef, labels: np.ndarray, n: int) -> Tally:
    """`labels` has each row's cluster, or −1."""
    cells = shards.read_cells(ref.folder, ref.shard).rows(ref.part.start, ref.part.stop)
    order = np.argsort(
        labels.astype(np.min_scalar_type(-n)), kind="stable"
    )  # small integers get a radix sort
    rows = order[np.count_nonzero(labels < 0) :]
    found = _count(cells.indptr, cells.indices, rows, labels, ref.shard.terms)
    return Tally(shards.read_keys(ref.folder, ref.shard), Csr(*found))


def descriptive_terms(job: Analysis, tallies: Sequence[Node], sizes: np.ndarray) -> leaders.Leaders:
    """For each cluster: (−score, a tie-breaker, the term, the share of its documents that have the term)."""
    runtime, model = job.runtime, job.model
    nbytes = sum(
        8 * min(ref.shard.cells, len(sizes) * ref.shard.terms) + 32 * ref.shard.terms for ref in job.refs
    )
    terms = 1 + model.manifest["counts"]["terms"] // len(model.term_files)
    step = max(1, runtime.task_memory // (16 * terms))
    names, found = [task(read_names, files) for files in model.term_files], []
    for first in range(0, len(sizes), step):
        clusters = range(first, min(first + step, len(sizes)))
        best = [
            task(_best, runtime.pick(_cells, tallies, each, nbytes=nbytes), each, sizes, clusters)
            for each in names
        ]
        found.append(tree(partial(leaders.merge, n=leaders.TERMS), best))
    return [cluster for some in runtime.compute(found) for cluster in some]


def _cells(tally: Tally, names: Names) -> Cells:
    """The (term, cluster, rows) of one partition's terms."""
    places, terms = names.keys.find(tally.keys)
    starts = tally.by_term.indptr[places]
    lengths = tally.by_term.indptr[places + 1] - starts
    cells = np.arange(lengths.sum()) + np.repeat(starts - arrays.offsets_of(lengths)[:-1], lengths)
    return terms.astype(np.int32).repeat(lengths), tally.by_term.indices[cells], tally.by_term.data[cells]


def _best(parts: Iterable[Cells], names: Names, sizes: np.ndarray, clusters: range) -> leaders.Leaders:
    counts, everywhere = np.zeros((len(clusters), len(names.terms)), np.int64), np.zeros(len(names.terms))
    for terms, owners, rows in parts:
        everywhere += np.bincount(terms, rows, len(everywhere))
        wanted = (owners >= clusters.start) & (owners < clusters.stop)
        counts[owners[wanted] - clusters.start, terms[wanted]] += rows[wanted]
    best = []
    for inside, size in zip(counts, sizes[clusters.start : clusters.stop], strict=True):
        terms = np.flatnonzero(inside)
        share, overall = inside[terms] / size, everywhere[terms] / sizes.sum()
        # A lone cluster differs from nothing, and is described by its commonest terms.
        scores = share * np.log(share / overall) if len(sizes) > 1 else share
        top = leaders.top(scores, leaders.TERMS)
        top = top[scores[top] > 0]
        shown = arrays.take(names.terms, terms[top]).to_pylist()
        ties = names.keys.hashes[terms[top]].tolist()
        best.append(list(zip((-scores[top]).tolist(), ties, shown, share[top].tolist(), strict=True)))
    return best


@kernel()
def _count(
    indptr: np.ndarray, indices: np.ndarray, rows: np.ndarray, labels: np.ndarray, n_terms: int
) -> Cells:
    """`rows` come cluster by cluster, so a term needs a new cell only when its latest is another's."""
    latest, ends = np.full(n_terms, -1, np.int32), np.zeros(n_terms + 2, np.int64)
    for row in rows:
        for cell in range(indptr[row], indptr[row + 1]):
            term = indices[cell]
            ends[term + 2] += latest[term] != labels[row]
            latest[term] = labels[row]
    for term in range(n_terms):
        ends[term + 2] += ends[term + 1]
        latest[term] = -1
    clusters, counts = np.empty(ends[-1], np.int32), np.zeros(ends[-1], np.int32)
    for row in rows:
        for cell in range(indptr[row], indptr[row + 1]):
            term = indices[cell]
            ends[term + 1] += latest[term] != labels[row]
            latest[term] = clusters[ends[term + 1] - 1] = labels[row]
            counts[ends[term + 1] - 1] += 1
    return ends[:-1], clusters, counts
