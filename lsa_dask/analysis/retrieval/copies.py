"""Rows that a later folder holds again, as when the model's own input is transformed with the new days."""

from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask import arrays, corpus
from lsa_dask.analysis.documents import PartRef, key_columns
from lsa_dask.analysis.retrieval.collection import Collection, id_texts
from lsa_dask.corpus.shuffle import hashes
from lsa_dask.runtime import task
from lsa_dask.settings import Settings
from lsa_dask.store import shards


def earlier_copies(collection: Collection) -> list[Any]:
    """For each part, its rows whose id and counts come again later: an array, a node for one, or None.

    An id alone would hide documents: two files that are each numbered from 1 share all of theirs.
    """
    parts, shelf = collection.parts, collection.shelf
    if len(collection.folders) == 1:
        return [None] * len(parts)
    keys = [(*collection.generations, number) for number in range(len(parts))]
    kept = [shelf.find(key) for key in keys]
    if all(rows is not None for rows in kept):
        return [rows if len(rows) else None for rows in kept]
    collection.require_shards()
    marks = [task(shelf.get, (ref.file,), _marks, ref, key_columns(collection.model)) for ref in parts]
    found = corpus.superseded(collection.runtime, marks, collection.n_rows, Settings(on_duplicate="last"))
    for key, rows in zip(keys, found, strict=True):
        if rows is None:
            shelf.keep(key, np.zeros(0, np.int64))
    return [rows and task(shelf.keep, key, rows) for key, rows in zip(keys, found, strict=True)]


def _marks(ref: PartRef, columns: list[str]) -> pa.Array:
    """64 bits for each row, whatever the order of its cells and the other terms of its shard."""
    span = ref.part.start, ref.part.stop
    cells = shards.read_cells(ref.folder, ref.shard).rows(*span)
    values = shards.read_keys(ref.folder, ref.shard).hashes[cells.indices]
    values *= 2 * cells.data.astype(np.uint64) + np.uint64(1)
    words = np.diff(np.append(np.uint64(0), values.cumsum(out=values))[cells.indptr])
    rows = shards.read_rows(ref.folder, ref.shard, columns)[slice(*span)]
    marks = words + hashes(id_texts(rows["id"]))
    return arrays.to_arrow(marks + hashes(rows["sentence"]) if "sentence" in columns else marks)
