"""--counts: gathers the cells of each document, wherever they lie, into one row."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lsa_dask.corpus.batch import Batch
from lsa_dask.corpus.listing import digest
from lsa_dask.corpus.partition import Corpus, Partition
from lsa_dask.corpus.schema import CELL
from lsa_dask.corpus.shuffle import Buckets, bucket, by_bucket, comparable, hashes
from lsa_dask.corpus.spans import even_cuts
from lsa_dask.runtime import Node, Runtime, task

_PLACE = "\0place"
_QUANTILES = 64


def by_document(cells: Corpus, runtime: Runtime) -> Corpus:
    """Documents come in the order of their first cells. Every partition depends on all the input."""

    def split() -> list[Partition]:
        parts = cells.partitions
        n, nbytes = len(parts), sum(part.nbytes for part in parts)
        sources = {name: fingerprint for part in parts for name, fingerprint in part.sources.items()}
        shuffled = cache(partial(_shuffle, parts, runtime))

        def load(number: int) -> Node:
            documents, accounts = shuffled()
            return task(in_order, runtime.pick(bucket, documents, number, nbytes=nbytes), accounts[number])

        keys = [part.key for part in parts]
        key = digest(keys) if all(keys) else None
        return [Partition(key and digest(key, i), nbytes // n, partial(load, i), sources) for i in range(n)]

    schema = cells.schema.set(1, pa.field("text", pa.list_(CELL)))
    return replace(cells, split=split, schema=schema, unique_ids=True)


def _shuffle(parts: list[Partition], runtime: Runtime) -> tuple[list[Node], list[Node]]:
    """Documents in buckets by final partition, and each input partition's batch without its rows."""
    n, nbytes = len(parts), sum(part.nbytes for part in parts)
    batches = [part.load() for part in parts]
    spread = [task(spread_cells, batch, number, n) for number, batch in enumerate(batches)]
    kept = runtime.persist(spread + [task(_without_rows, batch) for batch in batches])
    gathered = [task(gather_cells, runtime.pick(bucket, kept[:n], b, nbytes=nbytes)) for b in range(n)]
    gathered, samples = runtime.run(gathered, [task(_sample, node) for node in gathered])
    places, weights = np.concatenate(samples, axis=1)
    order = np.argsort(places, kind="stable")
    cuts = even_cuts(weights[order], max(1, -(-int(weights.sum()) // n)))[1:-1]
    return runtime.persist([task(_by_place, node, places[order][cuts], n) for node in gathered]), kept[n:]


def spread_cells(batch: Batch, number: int, n: int) -> Buckets:
    table = batch.table.append_column(_PLACE, pa.array((number << 32) + np.arange(len(batch.table))))
    return by_bucket(table, hashes(table["id"]) % np.uint64(n), n)


def _without_rows(batch: Batch) -> Batch:
    return replace(batch, table=pa.Table.from_batches([], batch.table.schema), origins=[])


def gather_cells(parts: Iterable[pa.Table]) -> pa.Table:
    """A row for each id, with the kept columns of its first cell. Zero counts are left out."""
    table = pa.concat_tables(parts)
    ids = comparable(table["id"]).unique()
    documents = pc.index_in(comparable(table["id"]), ids).to_numpy()
    cells = table["text"].combine_chunks()
    used = np.flatnonzero(cells.field("count").to_numpy() > 0)
    used = used[np.argsort(documents[used], kind="stable")]
    offsets = np.concatenate([[0], np.cumsum(np.bincount(documents[used], minlength=len(ids)))])
    firsts = table.take(np.unique(documents, return_index=True)[1])
    return firsts.set_column(1, "text", pa.ListArray.from_arrays(offsets.astype(np.int32), cells.take(used)))


def _sample(documents: pa.Table) -> np.ndarray:
    """A few places, each with the number of cells that it stands for."""
    sizes = pc.list_value_length(documents["text"]).to_numpy().astype(np.int64) + 1
    cuts = even_cuts(sizes, int(sizes.sum()) // _QUANTILES + 1)
    totals = np.concatenate([[0], np.cumsum(sizes)])
    return np.stack([documents[_PLACE].to_numpy()[cuts[:-1]], np.diff(totals[cuts])])


def _by_place(documents: pa.Table, boundaries: np.ndarray, n: int) -> Buckets:
    return by_bucket(documents, np.searchsorted(boundaries, documents[_PLACE].to_numpy(), side="right"), n)


def in_order(parts: Iterable[pa.Table], account: Batch) -> Batch:
    table = pa.concat_tables(parts)
    return replace(account, table=table.take(np.argsort(table[_PLACE].to_numpy())).drop_columns(_PLACE))
