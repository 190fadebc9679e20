"""What a fit takes from an earlier model: a start for the solver, and the frame for its vectors."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lsa_dask.arrays import offsets_of
from lsa_dask.blocks import tall
from lsa_dask.blocks.operator import Operator
from lsa_dask.blocks.tall import Tall
from lsa_dask.linalg.svd import Guess
from lsa_dask.matrix.frame import Frame
from lsa_dask.matrix.projection import Excerpt, Subspace
from lsa_dask.matrix.vocabulary import Terms
from lsa_dask.matrix.weighted import WeightedMatrix
from lsa_dask.matrix.weights import Weighting
from lsa_dask.pipeline.factor import Factors, by_documents
from lsa_dask.pipeline.project import Projector, Stretch, stretches
from lsa_dask.runtime import Node, Stream, constant, task, tree
from lsa_dask.runtime.progress import log
from lsa_dask.settings import Settings, flag
from lsa_dask.storage import Location
from lsa_dask.store.model import StoredModel
from lsa_dask.store.shards import Shard

# No rotation undoes a change in one of these: the vectors get other lengths, or other meanings.
_SHAPING = (
    *("scaling", "normalize", "local_weight", "global_weight", "center"),
    *("window", "window_weight", "unit", "ngrams", "language", "stem", "tokenizer"),
)
_FAR = 0.25  # a drift that is worth a warning


class Comparison(NamedTuple):
    """`rotation` turns the new principal axes into the old model's frame. `report` is for the manifest."""

    rotation: np.ndarray | None
    report: dict[str, Any] | None
    notes: list[str]


class Refresh:
    def __init__(self, old: StoredModel, matrix: WeightedMatrix, settings: Settings) -> None:
        self.old, self.matrix, self.settings = old, matrix, settings
        with matrix.runtime.stage("weights"):
            self._space = Projector.of(matrix.runtime, old)

    @property
    def n_kept(self) -> int | None:
        """--resolution may choose another number each night, and the old frame has room for one only."""
        new, old = self.settings, self.old.settings
        same = (new.k, new.resolution) == (old.k, old.resolution)
        return self.old.k if new.align and same and new.resolution != "high" else None

    def guess(self, folder: Location, found: Sequence[Shard]) -> Guess:
        """Random mixtures of the old singular vectors, on the side that the solver works on."""
        k = self.old.k

        def guess(operator: Operator, width: int) -> Tall:
            mixture = np.random.default_rng([self.settings.seed, 3]).standard_normal((k, width)) / k**0.5
            if by_documents(self.matrix, self.settings):
                mixture /= self.old.frame.sigma[:, None]
                chunks = [self._folded(folder, shard) for shard in found]
                bounds = offsets_of([shard.rows for shard in found]).tolist()
            else:
                chunks = [task(getattr, node, "axes") for node in self._old_axes()]
                bounds = self.matrix.vocabulary.bounds
            weights = constant(mixture.astype(operator.dtype))
            return Tall(chunks, bounds, k).map(np.matmul, weights, width=width)

        return guess

    def compare(self, factors: Factors, signs: np.ndarray) -> Comparison:
        """The orthogonal Procrustes rotation between shared terms' vectors, and how far the space moved."""
        axes, frame = self._old_axes(), self.old.frame
        products = [task(_overlap, *pair) for pair in zip(factors.axes.chunks, axes, strict=True)]
        overlap, *shared = self.matrix.runtime.compute(
            [tree(tall.add, products), *(task(getattr, a, "n_known") for a in axes)]
        )
        overlap = overlap * signs[:, None]
        cosines = np.linalg.svd(overlap, compute_uv=False).clip(max=1)
        rotation = None
        if self.settings.align and len(factors.sigma) == self.old.k:
            # Weighted by σ, since that is how much of the documents each axis carries.
            left, _, right = np.linalg.svd(factors.sigma[:, None] * overlap * frame.sigma)
            rotation = left @ right if frame.rotation is None else left @ right @ frame.rotation
        drift = float(1 - (cosines**2).mean())
        notes = self._breaks(len(factors.sigma), drift) if self.settings.align else []
        for note in notes:
            log.warning("%s", note)
        report = {
            "from": self.old.id,
            "aligned": rotation is not None,
            "compatible": rotation is not None and not notes,
            "drift": drift,
            "largest_angle_degrees": float(np.degrees(np.arccos(cosines.min()))),
            "new_terms": self.matrix.vocabulary.n_terms - sum(shared),
            "removed_terms": self.old.manifest["counts"]["terms"] - sum(shared),
        }
        return Comparison(rotation, report, notes)

    def _breaks(self, k: int, drift: float) -> list[str]:
        """Why the new vectors cannot stand in for the old ones, if they cannot."""
        changed = [n for n in _SHAPING if getattr(self.settings, n) != getattr(self.old.settings, n)]
        if k != self.old.k:
            cause = (
                f"This model has {k} dimensions and the earlier one {self.old.k}, so its vectors are on its "
                "own principal axes"
            )
        elif changed:
            cause = f"The earlier model has another {', '.join(map(flag, changed))}, which no rotation undoes"
        elif drift > _FAR:
            cause = f"The space has drifted by {drift:.2f}, more than a rotation makes up for"
        else:
            return []
        return [f"{cause}. Retrain what was trained on the earlier vectors."]

    def _old_axes(self) -> list[Node]:
        frame = constant(self.old.frame)
        return [
            task(_in_new_rows, terms, self._space.excerpts(task(_keys, terms)), frame)
            for terms in self.matrix.vocabulary.partitions
        ]

    def _folded(self, folder: Location, shard: Shard) -> Node:
        """A shard's documents on the old principal axes."""
        space, frame = self._space, constant(self.old.frame)
        parts = [
            task(_old_vectors, part, space.excerpts(task(getattr, part, "keys")), space.weighting, frame)
            for part in stretches(space.runtime, folder, shard, self.old.k)
        ]
        return task(_joined, Stream(parts), self.old.k)


class _OldAxes(NamedTuple):
    axes: np.ndarray  # the old T in the rows of a new partition, zero for new terms
    n_known: int


def _keys(terms: Terms) -> Any:
    return terms.tally.keys


def _in_new_rows(terms: Terms, excerpts: Iterable[Excerpt], frame: Frame) -> _OldAxes:
    axes, n_known = np.zeros((len(terms.rows), len(frame.sigma)), np.float32), 0
    for places, _, vectors in excerpts:
        axes[terms.rows[places]] = frame.read_terms(vectors)
        n_known += len(places)
    return _OldAxes(axes, n_known)


def _old_vectors(
    part: Stretch, excerpts: Iterable[Excerpt], weighting: Weighting, frame: Frame
) -> np.ndarray:
    return Subspace(len(part.keys.hashes), excerpts, weighting, frame).fold_in(part.cells).principal


def _joined(parts: Iterable[np.ndarray], k: int) -> np.ndarray:
    return np.concatenate([np.zeros((0, k), np.float32), *parts])


def _overlap(axes: np.ndarray, old: _OldAxes) -> np.ndarray:
    return (axes.T @ old.axes).astype(np.float64)
