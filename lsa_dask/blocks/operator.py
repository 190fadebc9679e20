"""A sparse matrix in tiles of rows, known to the solver only by its products."""

import heapq
import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from lsa_dask.arrays import offsets_of
from lsa_dask.blocks import sparse, tall
from lsa_dask.blocks.sparse import Csr
from lsa_dask.blocks.tall import Tall
from lsa_dask.runtime import Node, Runtime, Stream, task

_MOST_SUMS = 4


class Tile(NamedTuple):
    """A kept `Csr` and its size."""

    node: Node
    n_rows: int
    n_cells: int


class Operator:
    """X − u vᵀ, where X is the tiles one above the other.

    To centre, tiles carry u as one more column, and `shift` is v. Blocks then get the extra row −vᵀ·block,
    so the kernels subtract it as they go and the matrix stays sparse.
    """

    def __init__(
        self,
        runtime: Runtime,
        tiles: Sequence[Tile],
        n_columns: int,
        dtype: DTypeLike,
        shift: Node | None = None,
    ) -> None:
        self.runtime, self.tiles, self.shift = runtime, tiles, shift
        self.n_columns = n_columns
        self.dtype: np.dtype = np.dtype(dtype)
        self.widest = widest_block(runtime, n_columns, self.dtype)
        n_cells = sum(tile.n_cells for tile in tiles)
        self.groups = _group(tiles, min(len(tiles), count_groups(runtime, n_cells, n_columns, self.dtype)))

    def gram(self, block: Tall) -> Tall:
        """XᵀX · block. A group of tiles yields one partial sum, so traffic does not grow with the tiles."""
        return tall.side_by_side([self._gram(*panel, block.bounds) for panel in self._panels(block)])

    def multiply(self, block: Tall) -> Tall:
        """X · block, with a chunk for each tile."""
        bounds = offsets_of([tile.n_rows for tile in self.tiles]).tolist()
        return tall.side_by_side(
            [
                Tall([task(sparse.multiply, tile.node, panel, width) for tile in self.tiles], bounds, width)
                for panel, width in self._panels(block)
            ]
        )

    def _gram(self, panel: Node, width: int, bounds: Sequence[int]) -> Tall:
        partials = [task(_gram_product, Stream(group), panel, self.shift) for group in self.groups]
        # Every chunk takes from every sum, so many sums are first added whole.
        while len(partials) > _MOST_SUMS:
            partials = [task(tall.add, Stream(partials[i : i + 4])) for i in range(0, len(partials), 4)]
        chunks = [
            task(tall.add, self.runtime.pick(_take, partials, slice(*rows), width, nbytes=math.inf))
            for rows in pairwise(bounds)
        ]
        return Tall(chunks, bounds, width)

    def _panels(self, block: Tall) -> list[tuple[Node, int]]:
        """The block whole, for the kernels to index: as many columns at a time as memory allows."""
        panels = []
        for start in range(0, block.width, self.widest):
            columns = slice(start, min(start + self.widest, block.width))
            nbytes = self.n_columns * block.width * self.dtype.itemsize
            chunks = self.runtime.pick(_columns, block.chunks, columns, nbytes=nbytes)
            shape = self.n_columns, columns.stop - start
            panels.append((task(_assemble, chunks, shape, self.dtype, self.shift), shape[1]))
        return panels


def count_groups(runtime: Runtime, n_cells: int, n_columns: int, dtype: np.dtype) -> int:
    """A group for each thread, or several where a task cannot reach that many tiles."""
    # A group zeroes and adds a whole block, which must not outweigh its share of the cells.
    busy = min(runtime.threads, max(1, n_cells // (2 * n_columns)))
    within_reach = math.ceil(2 * n_cells * (4 + dtype.itemsize) / runtime.reach)
    return busy * max(1, math.ceil(within_reach / busy))


def narrowest_bytes(runtime: Runtime, n_columns: int, dtype: np.dtype) -> float:
    """A task holds its product whole, a tile beside it, and the block, which a process's threads share."""
    blocks = 1.3 + 1 / runtime.budget.process_threads
    return blocks * n_columns * sparse.padded_width(1, dtype) * dtype.itemsize


def widest_block(runtime: Runtime, n_columns: int, dtype: np.dtype) -> int:
    narrowest = narrowest_bytes(runtime, n_columns, dtype)
    what = f"a matrix whose shorter side is {n_columns:,} long"
    runtime.budget.require(narrowest, what, "keep fewer terms with --min-df or --max-terms")
    return sparse.padded_width(1, dtype) * int(runtime.task_memory / narrowest)


def _group(tiles: Sequence[Tile], n_groups: int) -> list[list[Node]]:
    """Groups of about equal work: each tile, largest first, joins the lightest group."""
    loads: list[tuple[int, int, list[Node]]] = [(0, i, []) for i in range(n_groups)]
    for tile in sorted(tiles, key=lambda tile: -tile.n_cells):
        load, i, group = loads[0]
        group.append(tile.node)
        heapq.heapreplace(loads, (load + tile.n_cells + 3 * tile.n_rows + 1, i, group))
    return [group for _, _, group in sorted(loads, key=lambda entry: entry[1])]


def _columns(chunk: np.ndarray, columns: slice) -> np.ndarray:
    return chunk[:, columns]


def _take(partial: np.ndarray, rows: slice, width: int) -> np.ndarray:
    return partial[rows, :width]


def _assemble(
    chunks: Iterable[np.ndarray], shape: tuple[int, int], dtype: np.dtype, shift: np.ndarray | None
) -> np.ndarray:
    block, start = sparse.padded_zeros(shape[0] + 1, shape[1], dtype), 0
    for chunk in chunks:
        block[start : start + len(chunk), : shape[1]] = chunk
        start += len(chunk)
    if shift is not None:
        block[-1] = -(shift.astype(dtype) @ block[:-1])
    return block


def _gram_product(tiles: Iterable[Csr], block: np.ndarray, shift: np.ndarray | None) -> np.ndarray:
    product = sparse.gram_product(tiles, block)
    if shift is not None:
        for start in range(0, len(shift), step := 8192):
            product[:-1][start : start + step] -= np.outer(shift[start : start + step], product[-1])
    return product
