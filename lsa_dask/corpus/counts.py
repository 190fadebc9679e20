"""--counts: gathers the cells of each document, wherever they lie, into one row.

Only ids are shuffled by hash, to find each document's first place. Its cells then move once, to the partition
of that place, and a table that is in order already is merely cut.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.corpus.batch import Batch
from lsa_dask.corpus.partition import Corpus, Partition
from lsa_dask.corpus.schema import CELL
from lsa_dask.corpus.shuffle import Buckets, bucket, by_bucket, by_id, comparable, from_partition
from lsa_dask.corpus.spans import even_cuts
from lsa_dask.digests import digest
from lsa_dask.runtime import Node, Runtime, Stream, task

_QUANTILES = 64
# Without an id for each cell, a partition has room for this many times the cells.
_SHRINKAGE = 3


def by_document(cells: Corpus, runtime: Runtime) -> Corpus:
    """Documents come in the order of their first cells. Every partition depends on all the input."""

    def split() -> list[Partition]:
        parts = cells.partitions
        n = max(min(len(parts), runtime.threads), -(-len(parts) // _SHRINKAGE))
        nbytes = sum(part.nbytes for part in parts)
        shuffled = cache(partial(_shuffle, parts, n, nbytes, runtime))

        def load(number: int) -> Node:
            documents, accounts = shuffled()
            own = accounts[number * len(parts) // n : (number + 1) * len(parts) // n]
            return task(_batch, runtime.pick(bucket, documents, number, nbytes=nbytes), Stream(own))

        keys = [part.key for part in parts]
        key = digest(keys, n) if all(keys) else None
        return [
            Partition(key and digest(key, i), nbytes // n, partial(load, i), lambda: cells.files)
            for i in range(n)
        ]

    schema = cells.schema.set(1, pa.field("text", pa.list_(CELL)))
    return replace(cells, split=split, schema=schema, unique_ids=True)


def _shuffle(parts: list[Partition], n: int, nbytes: int, runtime: Runtime) -> tuple[list[Node], list[Node]]:
    """Documents in buckets by final partition, and each input partition's batch without its rows."""
    m, batches = len(parts), [part.load() for part in parts]
    tables = [task(_documents, batch) for batch in batches]
    spread = [task(_spread_ids, table, number, n) for number, table in enumerate(tables)]
    kept = runtime.persist(tables + spread + [task(_without_rows, batch) for batch in batches])
    firsts = [task(_first_places, runtime.pick(bucket, kept[m : 2 * m], b, nbytes=nbytes)) for b in range(n)]
    firsts, samples = runtime.run(firsts, [task(_sample, node) for node in firsts], kept[m : 2 * m])
    places, weights = np.concatenate(samples, axis=1)
    order = np.argsort(places, kind="stable")
    boundaries = places[order][even_cuts(weights[order], max(1, -(-int(weights.sum()) // n)))[1:-1]]
    moves = [
        task(_by_first_place, table, runtime.pick(from_partition, firsts, i, nbytes=nbytes), boundaries, n)
        for i, table in enumerate(kept[:m])
    ]
    return runtime.persist(moves, kept[:m]), kept[2 * m :]


def _documents(batch: Batch) -> pa.Table:
    """Zero counts are left out."""
    cells = arrays.combined(batch.table["text"])
    used = arrays.numbers(cells.field("count")) > 0
    lists = _lists(arrays.offsets_of(used), cells if used.all() else cells.filter(arrays.to_arrow(used)))
    return _merged(batch.table.set_column(1, "text", lists))


def _merged(table: pa.Table) -> pa.Table:
    """A row for each id, with the cells of all its rows and the kept columns of the first."""
    codes, ids = arrays.encode(arrays.combined(comparable(table["id"])))
    lists, order = arrays.combined(table["text"]), np.arange(len(table))
    if (codes[1:] < codes[:-1]).any():
        order = np.argsort(codes, kind="stable")
        lists, codes = arrays.take(lists, order), codes[order]
    starts = np.searchsorted(codes, np.arange(len(ids) + 1, dtype=codes.dtype))
    firsts = table.drop_columns("text").take(arrays.to_arrow(order[starts[:-1]]))
    return firsts.add_column(1, "text", _lists(_offsets(lists)[starts], lists.values))


def _lists(offsets: np.ndarray, cells: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(arrays.to_arrow(offsets.astype(np.int32)), cells)


def _offsets(lists: pa.Array) -> np.ndarray:
    return arrays.to_numpy(lists, np.int32, 1)


def _without_rows(batch: Batch) -> Batch:
    return replace(batch, table=pa.Table.from_batches([], batch.table.schema))


def _spread_ids(documents: pa.Table, number: int, n: int) -> Buckets:
    return by_id(documents["id"], number, n, size=np.diff(_offsets(arrays.combined(documents["text"]))))


def _first_places(parts: Iterable[pa.Table]) -> pa.Table:
    """By place, the first place with the same id. That one's row has the size of the whole document."""
    table = pa.concat_tables(parts)
    codes, places = arrays.encode(arrays.combined(table["id"]))[0], arrays.numbers(table["place"])
    firsts, sizes = np.unique(codes, return_index=True)[1], np.zeros(len(table), np.int64)
    sizes[firsts] = np.bincount(codes, arrays.numbers(table["size"])) + 1
    return arrays.table({"place": places, "first": places[firsts][codes], "size": sizes})


def _sample(firsts: pa.Table) -> np.ndarray:
    """A few places, each with the number of cells that it stands for."""
    sizes = arrays.numbers(firsts["size"])
    cuts = even_cuts(sizes, int(sizes.sum()) // _QUANTILES + 1)
    return np.stack([arrays.numbers(firsts["place"])[cuts[:-1]], np.diff(arrays.offsets_of(sizes)[cuts])])


def _by_first_place(documents: pa.Table, parts: Iterable[pa.Table], bounds: np.ndarray, n: int) -> Buckets:
    table = pa.concat_tables(parts)
    firsts = arrays.numbers(table["first"])[np.argsort(arrays.numbers(table["place"]))]
    return by_bucket(documents, np.searchsorted(bounds, firsts, side="right"), n)


def _batch(parts: Iterable[pa.Table], accounts: Iterable[Batch]) -> Batch:
    """Parts come in input order, and so each id's first row comes where its document belongs."""
    every = list(accounts)
    rejects = pa.concat_tables(account.rejects for account in every)
    return Batch(_merged(pa.concat_tables(parts)), sum(account.filtered for account in every), rejects)
