"""Keeps chunks of rows as an operator's tiles, as they are or transposed."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lsa_dask.blocks.rearrange import cut_columns, stack_rows
from lsa_dask.blocks.sparse import Csc, Csr
from lsa_dask.runtime import Node, Runtime, constant, task


class Tile(NamedTuple):
    """A kept `Csr` or `Csc`, and its size."""

    node: Node
    n_rows: int
    n_cells: int
    nbytes: int


def is_wide(n_rows: int, n_columns: int) -> bool:
    """Whether a basis over rows saves more than transposing the matrix costs."""
    return n_columns > 1.5 * n_rows


def keep_tiles(
    runtime: Runtime, chunks: Sequence[Node], sums: Sequence[Node] = (), spent: Iterable[Node] = ()
) -> tuple[list[Tile], float]:
    """Persist the chunks, and add up `sums` in the same graph."""
    kept, values = runtime.run(chunks, [*(task(_size, node) for node in chunks), *sums], spent)
    return [Tile(node, *size) for node, size in zip(kept, values, strict=False)], sum(values[len(kept) :])


def keep_transposed(
    runtime: Runtime,
    chunks: Sequence[Node],
    firsts: Sequence[int],
    bounds: Sequence[int],
    n_cells: int,
    sums: Sequence[Node] = (),
) -> tuple[list[Tile], float]:
    """Likewise for the transpose of chunks whose rows start at `firsts`. Its tiles start at `bounds`."""
    shared = constant(bounds)
    cuts, values = runtime.run(
        [task(_cut, rows, first, shared) for rows, first in zip(chunks, firsts, strict=False)], sums
    )
    tiles = [
        task(_join, runtime.pick(_band, cuts, i, nbytes=16 * n_cells), stop - start)
        for i, (start, stop) in enumerate(pairwise(bounds))
    ]
    return keep_tiles(runtime, tiles, spent=cuts)[0], sum(values)


def _size(tile: Csr | Csc) -> tuple[int, int, int]:
    cells, numbers = (tile, 0) if isinstance(tile, Csr) else (tile.columns, tile.numbers.nbytes)
    return tile.n_rows, len(cells.indices), numbers + sum(array.nbytes for array in cells)


def _cut(rows: Csr, first: int, bounds: Sequence[int]) -> tuple[np.ndarray, np.ndarray, Csr]:
    starts, numbers, bands = cut_columns(rows, bounds)
    return starts, numbers + np.int32(first), bands


def _band(cut: tuple[np.ndarray, np.ndarray, Csr], number: int) -> tuple[np.ndarray, Csr]:
    starts, numbers, bands = cut
    start, stop = starts[number : number + 2]
    return numbers[start:stop].copy(), bands.rows(start, stop).copy()


def _join(bands: Iterable[tuple[np.ndarray, Csr]], n_rows: int) -> Csc:
    numbers, columns = zip(*bands, strict=True)
    return Csc(np.concatenate(numbers), stack_rows(columns), n_rows)
