"""The terms stage: fixes the signs of T, and writes `terms/`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.linalg.signs import Leaders, leaders_of, least_of, peaks_of, signs_of
from lsa_dask.matrix.frame import Frame
from lsa_dask.matrix.projection import TermSpace
from lsa_dask.matrix.vocabulary import Terms
from lsa_dask.matrix.weighted import TermWeights, WeightedMatrix
from lsa_dask.pipeline.factor import Factors
from lsa_dask.runtime import Node, constant, task
from lsa_dask.settings import Settings
from lsa_dask.storage import Output, Staged
from lsa_dask.store import terms as stored_terms

_LEADING_COMPONENTS = 5
_LEADING_TERMS = 8
_FIRST_ROWS = 1024


@dataclass(frozen=True)
class Oriented:
    """The sign that makes each component's largest loading positive, and the terms that then lead it."""

    signs: np.ndarray
    leading: list[list[str]]
    offset: np.ndarray | None  # μ · T
    forms: Sequence[Node]


class _Candidates(NamedTuple):
    """Of one partition: by component, the first term with a largest loading, and the terms at both ends."""

    largest: Leaders
    ends: list[list[tuple[str, float]]]


def orient(matrix: WeightedMatrix, factors: Factors) -> Oriented:
    runtime, chunks = matrix.runtime, factors.axes.chunks
    forms = [task(stored_terms.spellings, terms) for terms in matrix.vocabulary.partitions]
    forms, peaks = runtime.run(forms, [task(peaks_of, chunk) for chunk in chunks])
    least = least_of(peaks)
    found: list[_Candidates] = runtime.compute(
        [task(_candidates, *args, least) for args in zip(chunks, forms, peaks, strict=True)]
    )
    signs = signs_of([c.largest for c in found], len(least))
    leading = []
    for j, sign in enumerate(signs[:_LEADING_COMPONENTS]):
        ranked = sorted({(-round(value * sign, 6), term) for c in found for term, value in c.ends[j]})
        leading.append([term for value, term in ranked[:_LEADING_TERMS] if value < 0])
    offset = None
    if factors.means:
        offset = signs * sum(
            runtime.compute([task(np.dot, *p) for p in zip(factors.means, chunks, strict=True)])
        )
    return Oriented(signs, leading, offset, forms)


def write_terms(
    matrix: WeightedMatrix,
    factors: Factors,
    oriented: Oriented,
    frame: Frame,
    out: Output,
    settings: Settings,
    whole_counts: bool,
) -> tuple[list[Node], list[tuple[Staged, Staged]]]:
    """Each partition's kept `TermSpace`, and its two files. This uses up the axes."""
    shared, spaces, writes, files = constant(frame), [], [], []
    for p, terms in enumerate(matrix.vocabulary.partitions):
        space = task(_space, terms, matrix.weights[p], factors.axes.chunks[p], oriented.signs, shared)
        public, state = (out.stage(f"{folder}/part-{p:05}.parquet") for folder in ("terms", "state/terms"))
        means = factors.means[p] if factors.means else None
        places, forms = (public.location, state.location), oriented.forms[p]
        writes.append(
            task(stored_terms.write, places, terms, forms, space, means, settings.wide, whole_counts)
        )
        spaces.append(space)
        files.append((public, state))
    spent = [*factors.axes.chunks, *oriented.forms, *matrix.vocabulary.partitions, *matrix.columns]
    return matrix.runtime.run(spaces, writes, spent)[0], files


def _candidates(axes: np.ndarray, forms: pa.Array, peaks: np.ndarray, least: np.ndarray) -> _Candidates:
    names = stored_terms.names(forms)
    largest = leaders_of(axes, peaks, least, lambda rows: arrays.take(names, rows).to_pylist())
    ends = []
    for column in axes[:, :_LEADING_COMPONENTS].T.copy():
        rows = np.arange(len(column))
        if len(rows) > 2 * _LEADING_TERMS:
            # Common terms come first, so a few rows rule out most of the rest.
            low, high = np.sort(column[:_FIRST_ROWS])[[_LEADING_TERMS - 1, -_LEADING_TERMS]]
            rows = np.flatnonzero((column <= low) | (column >= high))
            rows = rows[column[rows].argsort(kind="stable")][np.r_[:_LEADING_TERMS, -_LEADING_TERMS:0]]
        ends.append(list(zip(arrays.take(names, rows).to_pylist(), column[rows].tolist(), strict=True)))
    return _Candidates(largest, ends)


def _space(
    terms: Terms, weights: TermWeights, axes: np.ndarray, signs: np.ndarray, frame: Frame
) -> TermSpace:
    return TermSpace(terms.tally.keys, terms.rows, weights.values, *frame.write_terms(axes, signs))
