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
from lsa_dask.pipeline.factor import Factors
from lsa_dask.pipeline.project import Projector, Stretch, stretches
from lsa_dask.runtime import Node, Stream, task, tree
from lsa_dask.storage import Location
from lsa_dask.store.shards import Shard


class Comparison(NamedTuple):
    """`rotation` turns the new principal axes into the old model's frame, if both have as many."""

    rotation: np.ndarray | None
    drift: dict[str, Any]


def guess_from(
    old: Projector,
    matrix: WeightedMatrix,
    folder: Location,
    found: Sequence[Shard],
    by_documents: bool,
    seed: int,
) -> Guess:
    """Random mixtures of the old singular vectors, on the side that the solver works on."""
    k = len(old.frame.sigma)

    def guess(operator: Operator, width: int) -> Tall:
        mixture = np.random.default_rng([seed, 3]).standard_normal((k, width)) / k**0.5
        if not by_documents:
            chunks = [task(getattr, node, "axes") for node in _old_axes(old, matrix)]
            bounds = matrix.vocabulary.bounds
        else:
            frame, mixture = task(Frame._make, old.frame), mixture / old.frame.sigma[:, None]
            chunks = [
                task(
                    _joined,
                    Stream(
                        task(
                            _old_vectors,
                            part,
                            old.excerpts(task(getattr, part, "keys")),
                            old.weighting,
                            frame,
                        )
                        for part in stretches(old.runtime, folder, shard, k)
                    ),
                    k,
                )
                for shard in found
            ]
            bounds = offsets_of([shard.rows for shard in found]).tolist()
        return Tall(chunks, bounds, k).map(np.matmul, task(np.asarray, mixture, operator.dtype), width=width)

    return guess


def compare(
    old: Projector, n_old_terms: int, matrix: WeightedMatrix, factors: Factors, signs: np.ndarray
) -> Comparison:
    """The orthogonal Procrustes rotation between the vectors of shared terms, and how far the space moved."""
    axes = _old_axes(old, matrix)
    products = [task(_overlap, *pair) for pair in zip(factors.axes.chunks, axes, strict=True)]
    overlap, *shared = old.runtime.compute(
        [tree(tall.add, products), *(task(getattr, a, "n_known") for a in axes)]
    )
    overlap = overlap * signs[:, None]
    cosines = np.linalg.svd(overlap, compute_uv=False).clip(max=1)
    drift = {
        "drift": float(1 - (cosines**2).mean()),
        "largest_angle_degrees": float(np.degrees(np.arccos(cosines.min()))),
        "new_terms": matrix.vocabulary.n_terms - sum(shared),
        "removed_terms": n_old_terms - sum(shared),
    }
    if len(factors.sigma) != len(old.frame.sigma):
        return Comparison(None, drift)
    # Weighted by σ, since that is how much of the documents each axis carries.
    left, _, right = np.linalg.svd(factors.sigma[:, None] * overlap * old.frame.sigma)
    return Comparison(
        left @ right if old.frame.rotation is None else left @ right @ old.frame.rotation, drift
    )


class _OldAxes(NamedTuple):
    axes: np.ndarray  # the old T in the rows of a new partition, zero for new terms
    n_known: int


def _old_axes(old: Projector, matrix: WeightedMatrix) -> list[Node]:
    frame = task(Frame._make, old.frame)
    return [
        task(_in_new_rows, terms, old.excerpts(task(_keys, terms)), frame)
        for terms in matrix.vocabulary.partitions
    ]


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
