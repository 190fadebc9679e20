"""Which files a transform's output holds, so that a run adds new rows and replaces only stale ones."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, groupby, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from lsa_dask import arrays
from lsa_dask.blocks.sparse import Csr
from lsa_dask.blocks.tall import concatenate
from lsa_dask.corpus import Corpus, Partition, superseded
from lsa_dask.corpus.catalog import IDENTITY, positions
from lsa_dask.corpus.columns import Request
from lsa_dask.corpus.duplicates import RepeatedIdsError
from lsa_dask.corpus.pieces import runs
from lsa_dask.digests import digest
from lsa_dask.errors import InputError
from lsa_dask.pipeline.job import Job
from lsa_dask.pipeline.parse import document_ids
from lsa_dask.runtime import Stream, task
from lsa_dask.storage import Location
from lsa_dask.store import shards
from lsa_dask.store.model import Entry, StoredDocuments
from lsa_dask.store.shards import Shard

# Files count in the order of their first arrival, their rank: a corrected old day must not undo a later one.
_NO_SOURCES = pa.Table.from_batches([], IDENTITY.append(pa.field("rank", pa.int64())))


class Ledger:
    """An entry that loses rows loses its parts too, to be projected again. New ones number from `first`.

    `sources` has the files of each entry, `files` those of all, and `done` those that were read as now.
    """

    def __init__(self, job: Job, earlier: StoredDocuments | None) -> None:
        self.job, self.entries = job, list(earlier.entries) if earlier else []
        self.sources = [table or _NO_SOURCES for table in earlier.read_sources()] if earlier else []
        self.first = max((entry.number for entry in self.entries), default=-1) + 1
        self.replaced = 0
        self._reading = digest(job.settings.of("input") | {"on_duplicate": None})
        self._where = Request(job.settings).conditions
        done = [i for i, entry in enumerate(self.entries) if entry.partition["reading"] == self._reading]
        self._keys = {self.entries[i].partition["key"] for i in done}
        self.files = pa.concat_tables([_NO_SOURCES, *self.sources])
        self.done = pa.concat_tables([_NO_SOURCES, *(self.sources[i] for i in done)])

    def lacks(self, partition: Partition) -> bool:
        return partition.key is None or partition.key not in self._keys

    def add(self, corpus: Corpus, partitions: Sequence[Partition], found: Sequence[Shard]) -> None:
        must_check = bool(found) and (bool(self.entries) or not corpus.unique_ids)
        self._forget(corpus)
        self.sources += self._ranked([partition.sources().select(IDENTITY.names) for partition in partitions])
        for number, (shard, partition) in enumerate(zip(found, partitions, strict=True), self.first):
            origin = {"key": partition.key, "reading": self._reading, "where": self._where}
            self.entries.append(Entry(number, shard, origin, []))
        if not must_check:
            return
        try:
            self._drop_repeated_ids()
        except RepeatedIdsError:
            if len(corpus.files) or not corpus.unique_ids:
                raise
            # The usual remedy, to keep the last, would delete other documents.
            raise InputError(
                f"Texts without ids are numbered from 0, and {self.job.out.location} has those ids already. "
                "Pass a table or dict with ids of your own, or choose another output."
            ) from None

    def _ranked(self, sources: list[pa.Table]) -> list[pa.Table]:
        fresh = [(number << 32) + np.arange(len(table)) for number, table in enumerate(sources, self.first)]
        ranks = np.concatenate([arrays.numbers(self.files["rank"]), *fresh])
        places = pa.concat_tables([table.select(["place"]) for table in (self.files, *sources)])["place"]
        ranks = ranks[positions(places[len(self.files) :], places)]
        pairs = zip(sources, _by_table(ranks, sources), strict=True)
        return [table.append_column("rank", arrays.to_arrow(some)) for table, some in pairs]

    def _forget(self, corpus: Corpus) -> None:
        """Forget the rows of files that were read again, and keep those of the files in the same shards."""
        kept, sources, stale = [], [], {}
        before = sum(entry.shard.documents for entry in self.entries)
        again = _by_table(positions(self.files["place"], corpus.files["place"]) >= 0, self.sources)
        for entry, table, gone in zip(self.entries, self.sources, again, strict=True):
            if not gone.any() or _disjoint(entry.partition["where"], self._where):
                kept.append(entry)
                sources.append(table)
            elif not gone.all():
                if not _is_traced(entry.shard, table):
                    raise InputError(
                        "A file of --counts input has changed, and its rows cannot be told from the others'. "
                        "Add --overwrite, and transform all of the files."
                    )
                stale[len(kept)] = np.flatnonzero(gone.repeat(entry.shard.origins)), ~gone
                kept.append(replace(entry, partition=entry.partition | {"key": None}))
                sources.append(table.filter(arrays.to_arrow(~gone)))
        self.entries, self.sources = kept, sources
        self._drop({i: rows for i, (rows, _) in stale.items()}, superseded=False)
        for i, (_, stays) in stale.items():
            shard = self.entries[i].shard
            self.entries[i] = replace(
                kept[i], shard=replace(shard, origins=list(compress(shard.origins, stays)))
            )
        self.replaced = before - sum(entry.shard.documents for entry in self.entries)

    def _drop_repeated_ids(self) -> None:
        job, spans = self.job, self._in_order_of_arrival()
        sentences = job.settings.unit == "sentence"
        whole = [task(document_ids, job.out.location, entry.shard, sentences) for entry in self.entries]
        ids = [task(_slice, whole[i], start, stop) for i, start, stop in spans]
        stale = superseded(job.runtime, ids, sum(stop - start for _, start, stop in spans), job.settings)
        shifted = [(i, task(np.add, rows, at)) for (i, at, _), rows in zip(spans, stale, strict=True) if rows]
        by_entry = groupby(sorted(shifted, key=lambda pair: pair[0]), lambda pair: pair[0])
        self._drop({i: task(concatenate, Stream(rows for _, rows in pairs)) for i, pairs in by_entry}, True)

    def _in_order_of_arrival(self) -> list[tuple[int, int, int]]:
        """Stretches of documents: each one's entry, start and stop."""
        found = []
        for i, (entry, table) in enumerate(zip(self.entries, self.sources, strict=True)):
            if _is_traced(entry.shard, table):
                rank, bounds = arrays.numbers(table["rank"]), arrays.offsets_of(entry.shard.origins)
            else:
                rank, bounds = np.array([entry.number << 32]), np.array([0, entry.shard.documents])
            found.append(np.stack([rank, np.full(len(rank), i), bounds[:-1], bounds[1:]]))
        ranks, entries, starts, stops = np.concatenate(found, axis=1)
        order = np.argsort(ranks, kind="stable")
        entries, starts, stops = (
            column[order[(stops > starts)[order]]] for column in (entries, starts, stops)
        )
        gaps = np.cumsum(starts != np.roll(stops, 1))
        return [(int(entries[a]), int(starts[a]), int(stops[b - 1])) for a, b in runs(entries, gaps)]

    def _drop(self, stale: dict[int, Any], superseded: bool) -> None:
        """`stale` has, for some of the entries, the documents to drop."""
        out = self.job.out
        nodes = [
            task(_rewrite, out.location, self.entries[i].shard, rows, out.generation, superseded)
            for i, rows in stale.items()
        ]
        for i, shard in zip(stale, self.job.runtime.compute(nodes), strict=True):
            self.entries[i] = replace(self.entries[i], shard=shard, parts=[])


def _disjoint(earlier: dict[str, list[str]], now: dict[str, list[str]]) -> bool:
    """Whether two filters choose different rows of a file, as `day=1` and `day=2` do."""
    return any(set(values).isdisjoint(now[name]) for name, values in earlier.items() if name in now)


def _by_table(values: np.ndarray, tables: Sequence[pa.Table]) -> list[np.ndarray]:
    return [values[start:stop] for start, stop in pairwise(arrays.offsets_of(list(map(len, tables))))]


def _is_traced(shard: Shard, sources: pa.Table) -> bool:
    """Whether each document is known to come from one of the files."""
    return len(shard.origins) == len(sources) > 0


def _slice(ids: pa.ChunkedArray, start: int, stop: int) -> pa.ChunkedArray:
    return ids[start:stop]


def _rewrite(folder: Location, shard: Shard, stale: np.ndarray, generation: str, superseded: bool) -> Shard:
    rows, cells = shards.read_rows(folder, shard), shards.read_cells(folder, shard)
    stays = np.ones(shard.documents, bool)
    stays[stale] = False
    origins = shards.origins_of(shard.origins, stays)
    if shard.rows != shard.documents:
        stays = stays.repeat(np.diff(shards.first_rows(rows), append=shard.rows))
    lengths = cells.row_lengths
    in_use = stays.repeat(lengths)
    return shards.write(
        folder,
        digest(shard.name, generation),
        rows.filter(arrays.to_arrow(stays)),
        Csr(arrays.offsets_of(lengths[stays]), cells.indices[in_use], cells.data[in_use]),
        shards.read_tally(folder, shard),  # only its keys are of use here, and spare ones do no harm
        rejects=shards.read_rejects(folder, shard),
        documents=shard.documents - len(stale),
        filtered=shard.filtered,
        superseded=shard.superseded + len(stale) * superseded,
        origins=origins,
    )
