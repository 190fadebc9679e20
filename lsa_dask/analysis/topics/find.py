"""The stages of `topics`: rotate, cut off the terms, number the topics, and score the documents."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lsa_dask.analysis import leaders
from lsa_dask.analysis.job import Analysis, Call, Findings, run, whole_number
from lsa_dask.analysis.topics import cutoffs, members, varimax
from lsa_dask.analysis.topics.result import Earlier, Topics
from lsa_dask.analysis.topics.scorer import TopicScorer, leading_spaces, member_space, rotated, topic_scores
from lsa_dask.blocks.tall import add
from lsa_dask.errors import InputError
from lsa_dask.matrix.projection import Folded, TermSpace, space_bytes
from lsa_dask.runtime import Node, Runtime, task, tree
from lsa_dask.storage import Location

DEFAULT_TOPICS = 25
LABEL_TERMS = 5


def find_topics(call: Call, n: int | None = None, from_: Topics | Location | None = None) -> Topics:
    k, earlier = call.model.k, None if from_ is None else Earlier.of(from_)
    if n is None:
        n = min(len(earlier.manifest["topics"]) if earlier else DEFAULT_TOPICS, k)
    if (count := whole_number(n, "-n", 1)) > k:
        raise InputError(
            f"{count:,} topics need as many dimensions, and {call.model.folder} has {k:,}. Ask for -n {k} or "
            "fewer, or fit with a larger -k."
        )
    options = {"n": count, "from": earlier.manifest["id"] if earlier else None}
    return run(Topics, call, options, partial(_find, n=count, earlier=earlier))


def _find(job: Analysis, n: int, earlier: Earlier | None) -> Findings:
    runtime, model = job.runtime, job.model
    runtime.budget.require(
        2 * model.space_bytes / len(model.term_files), "a file of terms", "fit the model with this --memory"
    )
    job.require(row_bytes=16 * n + 64, term_bytes=4 * n + 96)
    with runtime.stage("rotate", count_tasks=False):
        spaces = runtime.persist(leading_spaces(model, n))
        rotation = _rotate(job, spaces, n)
        scorer = _cut_terms(job, spaces, rotation.matrix)
    with runtime.stage("terms"):
        scorer, cosines = _renumber(job, spaces, scorer, earlier) if earlier else (scorer, {})
        spaces = runtime.persist([task(member_space, space, scorer) for space in spaces], spaces)
        top_terms, n_terms = _terms(job, spaces, scorer)
    with runtime.stage("documents"):
        scores = topic_scores(model, job.refs, spaces, n, runtime)
        scores, (spread,) = runtime.run(scores, [tree(cutoffs.merge, [task(_spread_of, s) for s in scores])])
        scorer = replace(scorer, document_cutoffs=cutoffs.of(spread, job.rows_with_terms))
        found = [task(_best_documents, s, scorer, number) for number, s in enumerate(scores)]
        writes = job.write_documents([task(scorer.table, s) for s in scores])
        ((sizes, best),) = job.compute([tree(leaders.merge_documents, found)], writes)
        documents = leaders.describe_documents(runtime, job.refs, best, job.keys)
    topics = [
        {
            "topic": number,
            "label": ", ".join(term for _, term in top_terms[j][:LABEL_TERMS]),
            "size": int(sizes[j]),
            "n_terms": int(n_terms[j]),
            "term_cutoff": float(scorer.term_cutoffs[j]),
            "document_cutoff": float(scorer.document_cutoffs[j]),
            "terms": [term for _, term in top_terms[j]],
            "weights": [-weight for weight, _ in top_terms[j]],
            "documents": documents[j],
        }
        | ({"match": cosines.get(number)} if earlier else {})
        for j, number in enumerate(scorer.numbers.tolist())
    ]
    facts: dict[str, Any] = {
        "topics": topics,
        "last_number": max(int(scorer.numbers.max()), earlier.manifest["last_number"] if earlier else 0),
        "unassigned": job.rows_with_terms - int(sizes[-1]),
        "convergence": {"converged": rotation.converged, "passes": rotation.passes},
    }
    if earlier:
        facts["retired"] = [
            each["topic"] for each in earlier.manifest["topics"] if each["topic"] not in cosines
        ]
    return Findings(scorer, facts, {"topics": None})


def _rotate(job: Analysis, spaces: Sequence[Node], n: int) -> varimax.Rotation:
    runtime = job.runtime
    rows = [task(varimax.normalised, task(getattr, space, "vectors")) for space in spaces]
    moments_at: Callable[[np.ndarray], np.ndarray]
    if n <= varimax.FEW_COLUMNS:
        gram, fourth = runtime.compute([_summed(fn, rows) for fn in (varimax.gram, varimax.fourth_moments)])
        moments_at = partial(varimax.turned, fourth)
    else:
        rows, (gram,) = runtime.run(rows, [_summed(varimax.gram, rows)])
        moments_at = partial(_pass, runtime, rows, itertools.count(1))
    rotation = varimax.rotate(moments_at, gram, job.model.manifest["counts"]["terms"])
    if not rotation.converged:
        job.notes.append(f"The rotation had not settled after {rotation.passes:,} passes; the best is used.")
    return rotation


def _summed(fn: Callable[..., np.ndarray], chunks: Sequence[Node], *args: Any) -> Node:
    return tree(add, [task(fn, chunk, *args) for chunk in chunks], fan_in=4)


def _pass(runtime: Runtime, rows: Sequence[Node], passes: Iterator[int], rotation: np.ndarray) -> np.ndarray:
    runtime.progress.update(done := next(passes), None, f"pass {done}")
    return runtime.compute([_summed(varimax.moments, rows, rotation)])[0]


def _cut_terms(job: Analysis, spaces: Sequence[Node], rotation: np.ndarray) -> TopicScorer:
    """Topics in order of their variance, each with its largest weight positive."""
    (spread,) = job.runtime.compute(
        [tree(cutoffs.merge, [task(_term_spread, space, rotation) for space in spaces])]
    )
    least = cutoffs.of(spread, job.model.manifest["counts"]["terms"])
    signs = np.where(spread[2] >= spread[3] * (1 - 1e-5), 1, -1)
    variances = job.model.frame.sigma[: len(rotation)] ** 2 @ rotation**2
    order = np.argsort(-np.round(variances / variances.max(), 6), kind="stable")
    return TopicScorer(np.arange(1, len(order) + 1), (rotation * signs)[:, order], least[order], np.zeros(0))


def _renumber(
    job: Analysis, spaces: Sequence[Node], scorer: TopicScorer, earlier: Earlier
) -> tuple[TopicScorer, dict[int, float]]:
    """Also gives the cosine of each topic that keeps a number. A retired number is never used again."""
    old = earlier.manifest["topics"]
    nbytes = space_bytes(sum(each["n_terms"] for each in old), len(old))
    new = [task(member_space, space, scorer) for space in spaces]
    cosines = members.cosines(job.runtime, new, earlier.spaces, len(old), nbytes)
    numbers, signs, kept = np.zeros_like(scorer.numbers), np.ones(len(scorer.numbers)), {}
    for i, j in members.match(cosines).items():
        numbers[i], signs[i] = old[j]["topic"], np.sign(cosines[i, j])
        kept[old[j]["topic"]] = min(1.0, float(abs(cosines[i, j])))
    numbers[numbers == 0] = earlier.manifest["last_number"] + 1 + np.arange(len(numbers) - len(kept))
    order = np.argsort(numbers)
    rotation = (scorer.rotation * signs)[:, order]
    return replace(
        scorer, numbers=numbers[order], rotation=rotation, term_cutoffs=scorer.term_cutoffs[order]
    ), kept


def _terms(job: Analysis, spaces: Sequence[Node], scorer: TopicScorer) -> list[Any]:
    """Each topic's strongest terms, and its number of terms."""
    pairs = list(zip(spaces, job.model.term_files, strict=True))
    strongest = tree(
        partial(leaders.merge, n=leaders.TERMS), [task(members.strongest, *pair) for pair in pairs]
    )
    writes = job.write("terms", [task(members.public_table, *pair, scorer.numbers) for pair in pairs])
    writes += job.write(members.FOLDER, [task(members.state_table, space) for space in spaces])
    return job.compute([strongest, _summed(members.sizes, spaces)], writes)


def _term_spread(space: TermSpace, rotation: np.ndarray) -> np.ndarray:
    return cutoffs.spread(rotated(space.vectors, rotation))


def _spread_of(scored: Folded) -> np.ndarray:
    return cutoffs.spread(scored.principal)


def _best_documents(scored: Folded, scorer: TopicScorer, number: int) -> tuple[np.ndarray, leaders.Leaders]:
    """The sizes of the topics and then of their union, and each one's best rows."""
    by_topic, best = scorer.belongs(scored.principal).T.copy(), []
    for scores, column in zip(scored.principal.T, by_topic, strict=True):
        rows = np.flatnonzero(column)
        rows = rows[leaders.top(scores[rows], leaders.DOCUMENTS)]
        best.append([(-float(scores[row]), number, row) for row in rows.tolist()])
    return np.array([*map(np.count_nonzero, by_topic), by_topic.any(axis=0).sum()]), best
