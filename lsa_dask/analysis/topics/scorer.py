"""From a document's counts to its topics."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.analysis.columns import nullable
from lsa_dask.analysis.documents import PartRef
from lsa_dask.analysis.vocabulary import TermFiles, leading_axes
from lsa_dask.blocks.sparse import Csr
from lsa_dask.matrix.frame import Frame
from lsa_dask.matrix.projection import Excerpt, Folded, Subspace, TermSpace, excerpt, space_bytes
from lsa_dask.matrix.weights import Weighting
from lsa_dask.pipeline.scoring import Scorer
from lsa_dask.runtime import Node, Runtime, Stream, task
from lsa_dask.store import shards
from lsa_dask.store.model import StoredModel
from lsa_dask.store.terms import read_space

# Values that are equal on paper must not fall on either side of a cutoff by their rounding.
_REACHES = 1 - 1e-6
_LEAST_SCORE = np.finfo(np.float32).tiny
_SLAB_ROWS = 4096


@dataclass(frozen=True)
class TopicScorer(Scorer):
    """Column j of `rotation` makes the topic `numbers[j]` from the leading columns of T."""

    numbers: np.ndarray
    rotation: np.ndarray
    term_cutoffs: np.ndarray
    document_cutoffs: np.ndarray

    def to_json(self) -> dict[str, Any]:
        return {name: values.tolist() for name, values in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**{name: np.array(values) for name, values in stored.items()})

    @property
    def schema(self) -> pa.Schema:
        scores = [(f"topic_{number}", pa.float32()) for number in self.numbers]
        return pa.schema([("topic", pa.int32()), ("topics", pa.list_(pa.int32())), *scores])

    @property
    def width(self) -> int:
        return 3 * len(self.numbers) + 16

    def score(self, space: Subspace, cells: Csr, folded: Folded) -> pa.Table:
        known = np.flatnonzero(space.columns >= 0)
        known = known[np.argsort(space.columns[known])]
        axes = leading_axes(space.vectors[: len(known), : space.k], None, space.frame, len(self.numbers))
        members = [Excerpt(known, space.weights[known], self.member_weights(axes))]
        return self.table(_fold(cells, len(space.columns), members, space.weighting, len(self.numbers)))

    def member_weights(self, axes: np.ndarray) -> np.ndarray:
        """Each term's weight in the topics that it belongs to, and 0 in the others."""
        weights = rotated(axes, self.rotation)
        weights[np.abs(weights) < self.term_cutoffs * _REACHES] = 0
        return weights

    def belongs(self, scores: np.ndarray) -> np.ndarray:
        return scores >= np.maximum(self.document_cutoffs * _REACHES, _LEAST_SCORE).astype(np.float32)

    def table(self, scored: Folded) -> pa.Table:
        scores, numbers = scored.principal, self.numbers.astype(np.int32)
        belongs, has_terms = self.belongs(scores), scored.n_terms > 0
        rows, columns = np.divmod(np.flatnonzero(belongs), len(numbers))
        sizes = np.bincount(rows, minlength=len(scores))
        best = nullable(numbers[(scores * belongs).argmax(axis=1)], sizes > 0)
        offsets = arrays.to_arrow(arrays.offsets_of(sizes).astype(np.int32))
        every = pa.ListArray.from_arrays(offsets, arrays.to_arrow(numbers[columns]))
        return pa.Table.from_arrays(
            [best, every, *(nullable(s, has_terms) for s in scores.T)], schema=self.schema
        )


def rotated(axes: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """In float64, so that a term's weights do not depend on which others are rotated with it."""
    weights = np.empty_like(axes)
    for start in range(0, len(axes), _SLAB_ROWS):
        weights[start : start + _SLAB_ROWS] = axes[start : start + _SLAB_ROWS] @ rotation
    return weights


def leading_spaces(model: StoredModel, n: int) -> list[Node]:
    """For each partition of the terms, a `TermSpace` whose vectors are the first n columns of T."""
    return [task(_leading_space, files, model.frame, model.settings.wide, n) for files in model.term_files]


def member_space(space: TermSpace, scorer: TopicScorer) -> TermSpace:
    return space._replace(vectors=scorer.member_weights(space.vectors))


def topic_scores(
    model: StoredModel, refs: Sequence[PartRef], members: Sequence[Node], n: int, runtime: Runtime | None
) -> list[Node]:
    """For each part, `Folded` rows whose coordinates are their scores."""
    nodes = []
    for ref in refs:
        keys = task(shards.read_keys, ref.folder, ref.shard)
        if runtime:
            excerpts = runtime.pick(
                excerpt, members, keys, nbytes=space_bytes(model.manifest["counts"]["terms"], n)
            )
        else:
            excerpts = Stream([task(excerpt, space, keys) for space in members])
        nodes.append(task(_score_part, ref, excerpts, model.weighting, n))
    return nodes


def _leading_space(files: TermFiles, frame: Frame, wide: bool, n: int) -> TermSpace:
    space = read_space(files, len(frame.sigma), wide)
    return space._replace(vectors=leading_axes(space.vectors, space.lengths, frame, n), lengths=None)


def _score_part(ref: PartRef, excerpts: Iterable[Excerpt], weighting: Weighting, n: int) -> Folded:
    cells = shards.read_cells(ref.folder, ref.shard).rows(ref.part.start, ref.part.stop)
    return _fold(cells, ref.shard.terms, excerpts, weighting, n)


def _fold(cells: Csr, n_keys: int, members: Iterable[Excerpt], weighting: Weighting, n: int) -> Folded:
    return Subspace(n_keys, members, weighting, Frame(np.ones(n), "none")).fold_in(cells)
