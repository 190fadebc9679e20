"""A sparse matrix in tiles of rows, known to the solver only by its products."""

import heapq
import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from lsa_dask.arrays import offsets_of
from lsa_dask.blocks import sparse, tall
from lsa_dask.blocks.sparse import Csc, Csr
from lsa_dask.blocks.tall import Tall
from lsa_dask.blocks.tiles import Tile
from lsa_dask.runtime import Node, Runtime, Stream, task
from lsa_dask.runtime.scratch import scratch

_MOST_SUMS = 4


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
        runtime.budget.require(
            narrowest_bytes(runtime, n_columns, self.dtype),
            f"a matrix whose shorter side is {n_columns:,} long",
            "keep fewer terms with --min-df or --max-terms",
        )
        self.widest = widest_block(runtime, n_columns, self.dtype)
        self.groups = group_tiles(runtime, tiles, n_columns, self.dtype)
        self.nbytes = sum(tile.nbytes for tile in tiles)
        #: Whether the tiles stay in memory, and how often the products so far have gone through them.
        self.resident, self.reads = runtime.pin([tile.node for tile in tiles], self.nbytes), 0

    def gram(self, block: Tall) -> Tall:
        """XᵀX · block. A group of tiles yields one partial sum, so traffic does not grow with the tiles."""
        reads = self._reads(block, sparse.panel_width)
        return tall.side_by_side([self._gram(panels, width, block.bounds) for panels, width in reads])

    def multiply(self, block: Tall) -> Tall:
        """X · block, with a chunk for each tile."""
        bounds = offsets_of([tile.n_rows for tile in self.tiles]).tolist()
        return tall.side_by_side(
            [
                Tall([task(_multiply, tile.node, panels, width) for tile in self.tiles], bounds, width)
                for panels, width in self._reads(block, sparse.padded_width)
            ]
        )

    def _gram(self, panels: Node, width: int, bounds: Sequence[int]) -> Tall:
        partials = [task(_gram_product, Stream(group), panels, self.shift) for group in self.groups]
        # Every chunk takes from every sum, so many sums are first added whole.
        while len(partials) > _MOST_SUMS:
            partials = [task(tall.add, Stream(partials[i : i + 4])) for i in range(0, len(partials), 4)]
        chunks = [
            task(tall.add, self.runtime.pick(_take, partials, slice(*rows), width, nbytes=math.inf))
            for rows in pairwise(bounds)
        ]
        return Tall(chunks, bounds, width)

    def _reads(self, block: Tall, panel_width: Callable[[int, np.dtype], int]) -> list[tuple[Node, int]]:
        """For each read of the tiles, as many of the block's columns as memory allows, and their number.

        The kernels index any row, so the columns come whole, as a stack of panels.
        """
        reads = []
        for start in range(0, block.width, self.widest):
            width = min(self.widest, block.width - start)
            nbytes = self.n_columns * block.width * self.dtype.itemsize
            chunks = self.runtime.pick(_columns, block.chunks, slice(start, start + width), nbytes=nbytes)
            each = panel_width(width, self.dtype)
            shape = math.ceil(width / each), self.n_columns + 1, each
            reads.append((task(_assemble, chunks, shape, self.dtype, self.shift), width))
        self.reads += len(reads)
        return reads


def count_groups(runtime: Runtime, n_cells: int, n_columns: int, dtype: np.dtype) -> int:
    """A group for each thread, or several where a task cannot reach that many tiles."""
    # A group zeroes and adds a whole block, which must not outweigh its share of the cells.
    busy = min(runtime.threads, max(1, n_cells // (2 * n_columns)))
    within_reach = math.ceil(2 * n_cells * (4 + dtype.itemsize) / runtime.reach)
    return busy * max(1, math.ceil(within_reach / busy))


def narrowest_bytes(runtime: Runtime, n_columns: int, dtype: np.dtype) -> float:
    """A task holds its product whole, a tile beside it, and the block, which a process's threads share."""
    blocks = 1.2 + 1 / runtime.budget.process_threads
    return blocks * n_columns * sparse.padded_width(1, dtype) * dtype.itemsize


def widest_block(runtime: Runtime, n_columns: int, dtype: np.dtype) -> int:
    lines = max(1, int(runtime.task_memory / narrowest_bytes(runtime, n_columns, dtype)))
    width = lines * sparse.padded_width(1, dtype)
    return width - width % sparse.panel_width(width, dtype)


def group_tiles(runtime: Runtime, tiles: Sequence[Tile], n_columns: int, dtype: np.dtype) -> list[list[Node]]:
    """Groups of about equal work: each tile, largest first, joins the lightest group."""
    n_groups = min(len(tiles), count_groups(runtime, sum(tile.n_cells for tile in tiles), n_columns, dtype))
    loads: list[tuple[int, int, list[Node]]] = [(0, i, []) for i in range(n_groups)]
    for tile in sorted(tiles, key=lambda tile: -tile.n_cells):
        load, i, group = loads[0]
        group.append(tile.node)
        heapq.heapreplace(loads, (load + tile.n_cells + 3 * tile.n_rows + 1, i, group))
    return [group for _, _, group in sorted(loads, key=lambda entry: entry[1])]


def _columns(chunk: np.ndarray, columns: slice) -> np.ndarray:
    return chunk[:, columns]


def _take(panels: np.ndarray, rows: slice, width: int) -> np.ndarray:
    return (panels[0, rows] if len(panels) == 1 else np.hstack(list(panels[:, rows])))[:, :width]


def _assemble(
    chunks: Iterable[np.ndarray], shape: tuple[int, int, int], dtype: np.dtype, shift: np.ndarray | None
) -> np.ndarray:
    panels, start = sparse.aligned(shape, dtype, scratch.lend), 0
    for chunk in chunks:
        for i, panel in enumerate(panels[:, start : start + len(chunk)]):
            columns = chunk[:, i * shape[2] : (i + 1) * shape[2]]
            panel[:, : columns.shape[1]], panel[:, columns.shape[1] :] = columns, 0
        start += len(chunk)
    panels[:, -1] = 0 if shift is None else -(shift.astype(dtype) @ panels[:, :-1])
    return panels


def _multiply(tile: Csr | Csc, panels: np.ndarray, width: int) -> np.ndarray:
    return sparse.multiply(tile, panels[0], width)


def _gram_product(tiles: Iterable[Csr | Csc], panels: np.ndarray, shift: np.ndarray | None) -> np.ndarray:
    product = sparse.gram_product(tiles, panels)
    if shift is not None:
        for start in range(0, len(shift), step := 8192):
            product[:, :-1][:, start : start + step] -= shift[start : start + step, None] * product[:, -1:]
    return product
