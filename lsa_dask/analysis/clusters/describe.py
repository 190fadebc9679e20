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
from lsa_dask.blocks.rearrange import transpose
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
    order = np.argsort(labels.astype(np.min_scalar_type(-n)), kind="stable")  # small ones get a radix sort
    bounds, most = np.bincount(labels + 1, minlength=n + 1).cumsum(), len(cells.indices) + 1
    found = Csr(np.zeros(n + 1, np.int64), np.empty(most, np.int32), np.empty(most, np.int32))
    _count(cells.indptr, cells.indices, order, bounds, np.zeros(ref.shard.terms, np.int32), *found)
    return Tally(shards.read_keys(ref.folder, ref.shard), transpose(found.rows(0, n), ref.shard.terms))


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


@kernel("seen", "out_indptr", "out_terms", "out_counts")
def _count(
    indptr: np.ndarray,
    indices: np.ndarray,
    rows: np.ndarray,
    bounds: np.ndarray,
    seen: np.ndarray,
    out_indptr: np.ndarray,
    out_terms: np.ndarray,
    out_counts: np.ndarray,
) -> None:
    """Each cluster's terms, and in how many of its rows. Those lie between `bounds` in `rows`."""
    end = np.uint64(0)
    for cluster in range(len(bounds) - 1):
        for row in rows[bounds[cluster] : bounds[cluster + 1]]:
            for cell in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                # Written always and kept if new: a branch here would be mispredicted.
                out_terms[end] = term = np.uint32(indices[cell])
                end += np.uint64(seen[term] == 0)
                seen[term] += 1
        out_indptr[cluster + 1] = end
        for cell in range(np.uint64(out_indptr[cluster]), end):
            term = np.uint32(out_terms[cell])
            out_counts[cell], seen[term] = seen[term], 0
