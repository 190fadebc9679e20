"""The stages of `cluster`: start on a sample, iterate over all documents, and describe the clusters."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask.analysis import leaders
from lsa_dask.analysis.clusters import describe, start, ward
from lsa_dask.analysis.clusters.lloyd import Chunked, Clustering, lloyd
from lsa_dask.analysis.clusters.result import Clusters, ClusterScorer, Placed
from lsa_dask.analysis.documents import PartRef, Vectors, read_directions
from lsa_dask.analysis.job import Analysis, Call, Findings, run, whole_number
from lsa_dask.errors import InputError
from lsa_dask.runtime import Node, task, tree

MOST_CLUSTERS = 5000
LABEL_TERMS = 5
_TOL = 1e-4
_SAMPLE_ROWS = 20_000
_SAMPLE_BYTES = 12 << 20  # three copies fit in the smallest task
_ATTEMPTS = 2
_HIERARCHY = pa.schema(
    [
        (name, pa.float64() if name == "height" else pa.int64())
        for name in ("node", "left", "right", "height", "clusters", "size")
    ]
)


def find_clusters(call: Call, n: int | None = None, seed: int = 0) -> Clusters:
    counts, seed = call.model.manifest["counts"], whole_number(seed, "--seed", 0)
    if n is not None:
        n, rows = whole_number(n, "-n", 1), counts["documents"] - counts["empty_documents"]
        if n > rows:
            raise InputError(
                f"{n:,} clusters are more than the {rows:,} documents with terms in {call.model.folder}. "
                "Ask for fewer with -n, or leave it out."
            )
        if n > MOST_CLUSTERS:
            raise InputError(f"-n {n} is above the limit of {MOST_CLUSTERS:,} clusters. Ask for fewer.")
    return run(Clusters, call, {"n": n, "seed": seed}, partial(_find, n=n, seed=seed))


def _find(job: Analysis, n: int | None, seed: int) -> Findings:
    runtime = job.runtime
    job.require(row_bytes=10 * job.model.k + 64, term_bytes=64)
    with runtime.stage("read"):
        read = [task(_read, ref) for ref in job.refs]
        kept = runtime.persist([task(getattr, node, name) for node in read for name in Vectors._fields])
        rows, masks = kept[0::2], kept[1::2]
        chunks = [chunk for chunk, ref in zip(rows, job.refs, strict=True) if ref.rows_with_terms]
    with runtime.stage("start"):
        centres, choice = _start(job, chunks, n, seed)
    with runtime.stage("k-means", count_tasks=False):
        found = _iterate(job, chunks, centres, n)
    order = np.argsort(-found.sizes, kind="stable")
    scorer = ClusterScorer(found.centres[order])
    with runtime.stage("describe"):
        placed = [task(scorer.place, *pair) for pair in zip(rows, masks, strict=True)]
        clusters, inertia = _describe(job, placed, scorer)
    facts = {
        "clusters": clusters,
        "hierarchy": _hierarchy(scorer.centres, [cluster["size"] for cluster in clusters]),
        "inertia": inertia,
        "convergence": {"converged": found.converged, "passes": found.passes},
        "choice": choice,
    }
    return Findings(scorer, facts, {"clusters": None, "hierarchy": _HIERARCHY})


def _read(ref: PartRef) -> Vectors:
    """Only the rows with terms, which move up in place: a copy would double the memory."""
    values, has_terms = read_directions(ref)
    rows = np.flatnonzero(has_terms)
    for first in range(0, len(rows) if len(rows) < len(values) else 0, 1024):
        some = rows[first : first + 1024]
        values[first : first + len(some)] = values.take(some, axis=0)
    return Vectors(values[: len(rows)], has_terms)


def _start(job: Analysis, chunks: Sequence[Node], n: int | None, seed: int) -> tuple[np.ndarray, Any]:
    runtime, k, most = job.runtime, job.model.k, n or start.MOST_CHOSEN
    size = min(job.rows_with_terms, max(min(_SAMPLE_ROWS, _SAMPLE_BYTES // (4 * k)), 10 * most))
    runtime.budget.require(
        10 * size * k + 32 * start.grown_count(most) ** 2, f"{most:,} clusters", "lower -n"
    )
    sizes = [ref.rows_with_terms for ref in job.refs if ref.rows_with_terms]
    (sample,), choice = runtime.persist([start.sample(chunks, sizes, size, seed)]), None
    if n is None:
        (chosen,) = runtime.compute([task(start.choose, sample, seed)])
        n = len(chosen.centres)
        silhouettes = [{"n": count, "silhouette": value} for count, value in chosen.silhouettes.items()]
        choice = {"sample": size, "silhouettes": silhouettes}
    attempts = runtime.compute([task(start.attempt, sample, n, [seed, i]) for i in range(_ATTEMPTS)])
    centres = max(attempts, key=lambda found: found.fit).centres
    # A sample may have fewer distinct rows than the corpus. Spare centres start empty, and are moved.
    return np.concatenate([centres, np.full((n - len(centres), k), 2.0)]), choice


def _iterate(job: Analysis, chunks: Sequence[Node], centres: np.ndarray, n: int | None) -> Clustering:
    found = lloyd(Chunked(job.runtime, chunks), centres, _TOL)
    if n and len(found.sizes) < n:
        raise InputError(
            f"{n:,} clusters are more than the {len(found.sizes):,} distinct directions that the documents "
            f"of {job.model.folder} have. Ask for fewer with -n, or fit with a larger -k."
        )
    if not found.converged:
        job.notes.append(f"A few documents were still changing cluster after {found.passes:,} passes.")
    return found


def _describe(job: Analysis, placed: list[Node], scorer: ClusterScorer) -> tuple[list[dict[str, Any]], float]:
    runtime, n = job.runtime, len(scorer.centres)
    labels = [task(getattr, node, "labels") for node in placed]
    tallies = [task(describe.tally, *pair, n) for pair in zip(job.refs, labels, strict=True)]
    typical = tree(
        leaders.merge_documents, [task(_typical, node, number, n) for number, node in enumerate(placed)]
    )
    writes = job.write_documents([task(scorer.table, node) for node in placed])
    tallies, (((sizes, cosines), best), *_) = runtime.run(tallies, [typical, *writes])
    terms = describe.descriptive_terms(job, tallies, sizes)
    documents = leaders.describe_documents(runtime, job.refs, best, job.keys)
    lengths = np.linalg.norm(scorer.centres, axis=1)
    clusters = [
        {
            "cluster": j + 1,
            "label": ", ".join(term for *_, term, _ in terms[j][:LABEL_TERMS]),
            "size": int(sizes[j]),
            "cohesion": float(cosines[j] / max(sizes[j], 1)),
            "terms": [term for *_, term, _ in terms[j]],
            "shares": [share for *_, share in terms[j]],
            "documents": documents[j],
        }
        for j in range(n)
    ]
    return clusters, max(0.0, float(np.sum(sizes * (1 + lengths**2) - 2 * lengths * cosines)))


def _typical(placed: Placed, number: int, n: int) -> tuple[np.ndarray, leaders.Leaders]:
    """Each cluster's size and sum of cosines, and its most central rows."""
    labels, cosines = placed
    sizes, sums = np.bincount(labels + 1, minlength=n + 1), np.bincount(labels + 1, cosines, n + 1)
    best = []
    for rows in np.split(np.argsort(labels, kind="stable"), sizes.cumsum()[:-1])[1:]:
        rows = rows[leaders.top(cosines[rows], leaders.DOCUMENTS)]
        best.append([(-float(cosines[row]), number, row) for row in rows.tolist()])
    return np.stack([sizes[1:], sums[1:]]), best


def _hierarchy(centres: np.ndarray, sizes: list[int]) -> list[dict[str, Any]]:
    merges = []
    for left, right, height, clusters in ward.linkage(centres, np.maximum(sizes, 1)).tolist():
        sizes = [*sizes, sizes[int(left)] + sizes[int(right)]]
        values = len(sizes), int(left) + 1, int(right) + 1, height, int(clusters), sizes[-1]
        merges.append(dict(zip(_HIERARCHY.names, values, strict=True)))
    return merges
