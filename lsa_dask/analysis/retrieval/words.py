"""Rows of counts to rank by, from typed text or from stored documents, and their place in the space."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lsa_dask import arrays, text
from lsa_dask.analysis.documents import PartRef
from lsa_dask.analysis.retrieval.collection import Collection
from lsa_dask.analysis.retrieval.shelf import Shelf
from lsa_dask.blocks.rearrange import sum_duplicates
from lsa_dask.blocks.sparse import Csr
from lsa_dask.hashing import hashes
from lsa_dask.matrix.keys import Keys, partitions_of
from lsa_dask.matrix.projection import Excerpt, Subspace, TermSpace, excerpt
from lsa_dask.matrix.tally import in_hash_order, inverse
from lsa_dask.runtime import Node, Stream, task
from lsa_dask.storage import Location
from lsa_dask.store import shards, terms


class Bags(NamedTuple):
    """Rows of counts, whose columns are places among `keys`."""

    counts: Csr
    keys: Keys


class TermPart(NamedTuple):
    """All that a task needs to read a hash partition of a model's terms."""

    number: int
    files: tuple[Location, Location]
    k: int
    wide: bool

    def space(self, shelf: Shelf) -> TermSpace:
        return shelf.get(self.files, terms.read_space, self.files, self.k, self.wide)


def bags_of(counts: text.Counts) -> Bags:
    return Bags(*in_hash_order(counts)[:2])


def stored_bags(collection: Collection, groups: Sequence[np.ndarray]) -> tuple[Bags, np.ndarray]:
    """A row for each group of the collection's rows, and for each key how many of those rows have it."""
    rising, places = np.unique(np.concatenate(groups), return_inverse=True)
    pieces = collection.runtime.compute(
        [task(_read_bags, collection.shelf, *piece) for piece in collection.split(rising)]
    )
    rows = [row for piece in pieces for row in piece]
    chosen = [rows[place] for place in places]
    numbers, strings = arrays.encode(pa.concat_arrays([strings for strings, _ in chosen]))
    keys = Keys(hashes(strings), strings)
    order = keys.hashes.argsort()
    indptr = arrays.offsets_of([len(counts) for _, counts in chosen])
    starts = indptr[arrays.offsets_of([len(group) for group in groups])]
    cells = Csr(starts, inverse(order)[numbers], np.concatenate([counts for _, counts in chosen]))
    return Bags(sum_duplicates(cells, len(order)), keys.take(order)), np.bincount(cells.indices)


def term_parts(collection: Collection) -> list[TermPart]:
    model = collection.model
    size = 3 * model.space_bytes / len(model.term_files)
    collection.runtime.budget.require(size, "a file of this model's terms")
    return [TermPart(i, files, model.k, model.settings.wide) for i, files in enumerate(model.term_files)]


def excerpts(collection: Collection, keys: Keys, node: Node) -> Stream:
    """What the space knows of `keys`, which `node` gives to tasks. Only their partitions are read."""
    parts = term_parts(collection)
    wanted = partitions_of(keys.hashes, len(parts))
    return Stream(task(_excerpt, collection.shelf, parts[number], node) for number in wanted)


def subspace(collection: Collection, keys: Keys, node: Node) -> Node:
    model = collection.model
    what = f"{len(keys.hashes):,} distinct words at once"
    collection.runtime.budget.require(len(keys.hashes) * 8 * (model.k + 16), what)
    return task(Subspace, len(keys.hashes), excerpts(collection, keys, node), model.weighting, model.frame)


def _excerpt(shelf: Shelf, part: TermPart, keys: Keys) -> Excerpt:
    return excerpt(part.space(shelf), keys)


def _read_counts(ref: PartRef) -> tuple[Csr, Keys]:
    return shards.read_cells(ref.folder, ref.shard), shards.read_keys(ref.folder, ref.shard)


def _read_bags(shelf: Shelf, ref: PartRef, rows: np.ndarray) -> list[tuple[pa.Array, np.ndarray]]:
    cells, keys = shelf.get((ref.shard_place,), _read_counts, ref)
    chosen = (cells.rows(row, row + 1) for row in rows + ref.part.start)
    return [(arrays.take(keys.strings, row.indices), row.data.astype(np.float64)) for row in chosen]
