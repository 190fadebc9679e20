"""Tall dense matrices in row chunks. Every function builds a graph and runs nothing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from lsa_dask.blocks import dense_products, sparse
from lsa_dask.runtime import Node, Stream, task, tree
from lsa_dask.runtime.scratch import pages

_CACHED_BYTES = 1 << 20  # of a chunk's rows at a time, so that temporaries stay in cache


@dataclass(frozen=True)
class Tall:
    """Chunk i holds the rows from `bounds[i]` up to `bounds[i + 1]`."""

    chunks: Sequence[Node]
    bounds: Sequence[int]
    width: int

    def map(self, fn: Callable[..., np.ndarray], *args: Any, width: int | None = None) -> "Tall":
        chunks = [task(fn, chunk, *args) for chunk in self.chunks]
        return Tall(chunks, self.bounds, self.width if width is None else width)

    def with_chunks(self, chunks: Sequence[Node]) -> "Tall":
        return replace(self, chunks=chunks)


def even_bounds(n_rows: int, n_chunks: int) -> list[int]:
    return [n_rows * i // n_chunks for i in range(n_chunks + 1)]


def identity(bounds: Sequence[int], dtype: DTypeLike) -> Tall:
    chunks = [task(np.eye, stop - start, bounds[-1], start, dtype) for start, stop in pairwise(bounds)]
    return Tall(chunks, bounds, bounds[-1])


def noise(bounds: Sequence[int], width: int, dtype: DTypeLike, seed: Sequence[int]) -> Tall:
    """Random columns of about unit length."""
    chunks = [
        task(_noise, (stop - start, width), bounds[-1], dtype, [*seed, start])
        for start, stop in pairwise(bounds)
    ]
    return Tall(chunks, bounds, width)


def inner(blocks: Sequence[Tall], other: Tall) -> Node:
    """[blocks]ᵀ · other, in float64."""
    return tree(add, [task(_inner, _beside(blocks, i), chunk) for i, chunk in enumerate(other.chunks)])


def subtract(other: Tall, blocks: Sequence[Tall], coefficients: Node | np.ndarray) -> Tall:
    """other − [blocks] · coefficients."""
    return other.with_chunks(
        [task(_subtract, chunk, _beside(blocks, i), coefficients) for i, chunk in enumerate(other.chunks)]
    )


def combine(blocks: Sequence[Tall], coefficients: Node | np.ndarray, width: int) -> Tall:
    """[blocks] · coefficients."""
    chunks = [task(_combine, _beside(blocks, i), coefficients) for i in range(len(blocks[0].chunks))]
    return Tall(chunks, blocks[0].bounds, width)


def side_by_side(blocks: Sequence[Tall]) -> Tall:
    if len(blocks) == 1:
        return blocks[0]
    chunks = [task(concatenate, _beside(blocks, i), 1) for i in range(len(blocks[0].chunks))]
    return Tall(chunks, blocks[0].bounds, sum(block.width for block in blocks))


def rechunk(tall: Tall, bounds: Sequence[int]) -> Tall:
    if list(bounds) == list(tall.bounds):
        return tall
    chunks = []
    for start, stop in pairwise(bounds):
        first = min(int(np.searchsorted(tall.bounds, start, "right")), len(tall.chunks)) - 1
        last = max(int(np.searchsorted(tall.bounds, stop)), first + 1)
        chunks.append(task(_cut, Stream(tall.chunks[first:last]), start - tall.bounds[first], stop - start))
    return Tall(chunks, bounds, tall.width)


def add(arrays: Iterable[np.ndarray]) -> np.ndarray:
    """Holds one of them at a time, beside the sum."""
    rest = iter(arrays)
    total = next(rest)
    for i, array in enumerate(rest):
        total = np.add(total, array, out=total if i else None)
    return total


def concatenate(arrays: Iterable[np.ndarray], axis: int = 0) -> np.ndarray:
    """`np.concatenate` for a stream."""
    return np.concatenate(list(arrays), axis)


def times(chunk: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """chunk · factor, for a small factor."""
    out = sparse.aligned((len(chunk), factor.shape[1]), chunk.dtype, pages)
    out.fill(0)
    _add_product(out, chunk, factor, out)
    return out


def transposed_times(chunk: np.ndarray, other: np.ndarray) -> np.ndarray:
    """chunkᵀ · other, in float64."""
    chunk, other = np.ascontiguousarray(chunk), np.ascontiguousarray(other)
    out = np.zeros((chunk.shape[1], other.shape[1]))
    dense_products.add_inner(chunk, other, np.empty_like(out, other.dtype), out, _lanes(other))
    return out


def _beside(blocks: Sequence[Tall], chunk: int) -> Stream:
    return Stream(block.chunks[chunk] for block in blocks)


def _noise(shape: tuple[int, int], n_rows: int, dtype: Any, seed: Sequence[int]) -> np.ndarray:
    # Uniform numbers serve a random start as well as normal ones, and are drawn five times faster.
    values = np.random.default_rng(seed).random(shape, dtype)
    values -= 0.5
    values *= (12 / n_rows) ** 0.5
    return values


def _inner(blocks: Iterable[np.ndarray], other: np.ndarray) -> np.ndarray:
    return np.vstack([transposed_times(block, other) for block in blocks])


def _subtract(other: np.ndarray, blocks: Iterable[np.ndarray], coefficients: np.ndarray) -> np.ndarray:
    out, first = sparse.aligned(other.shape, other.dtype), 0
    for block in blocks:
        _add_product(other, block, -coefficients[first : first + block.shape[1]], out)
        other, first = out, first + block.shape[1]
    return out


def _add_product(start: np.ndarray, block: np.ndarray, factor: np.ndarray, out: np.ndarray) -> None:
    start, block, factor = (np.ascontiguousarray(each, out.dtype) for each in (start, block, factor))
    dense_products.add_product(start, block, factor, out, _lanes(out))


def _lanes(chunk: np.ndarray) -> tuple[int, ...]:
    line = sparse.padded_width(1, chunk.dtype)
    return (0,) * (1 if chunk.shape[1] % line else line)


def _combine(blocks: Iterable[np.ndarray], coefficients: np.ndarray) -> np.ndarray:
    blocks = list(blocks)
    coefficients = coefficients.astype(blocks[0].dtype)
    out = sparse.aligned((len(blocks[0]), coefficients.shape[1]), coefficients.dtype, pages)
    step = max(256, _CACHED_BYTES // (len(coefficients) * out.itemsize))
    for start in range(0, len(out), step):
        rows = slice(start, start + step)
        np.matmul(np.concatenate([block[rows] for block in blocks], axis=1), coefficients, out=out[rows])
    return out


def _cut(chunks: Iterable[np.ndarray], skip: int, n_rows: int) -> np.ndarray:
    parts = []
    for chunk in chunks:
        parts.append(chunk[skip : skip + n_rows])
        skip, n_rows = 0, n_rows - len(parts[-1])
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
